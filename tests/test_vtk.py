"""heat3d's VTKHDF files, through ParaView's reader. The argument is the build folder."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOHDF import vtkHDFReader

BUILD = Path(sys.argv.pop(1)).resolve()


class Reader(unittest.TestCase):
    def check(self, path, step, expected):
        reader = vtkHDFReader()
        reader.SetFileName(str(path))
        reader.UpdateInformation()
        reader.SetStep(step)
        reader.Update()
        image = reader.GetOutputDataObject(0)
        self.assertEqual(image.GetDimensions(), tuple(n + 1 for n in expected.shape[::-1]))
        self.assertEqual((image.GetSpacing(), image.GetOrigin()), ((1, 2, 3), (0, 0, 0)))
        values = vtk_to_numpy(image.GetCellData().GetArray("temperature"))
        np.testing.assert_array_equal(values, expected.ravel())
        return reader

    def test_series_and_checkpoints_of_any_shape(self):
        for shape in (5, 6, 7), (1, 6, 7), (1, 1, 7), (5, 1, 7), (5, 6, 1), (5, 1, 1), (1, 6, 1):
            with self.subTest(shape), tempfile.TemporaryDirectory() as name:
                folder, start = Path(name), np.random.default_rng(3).random(shape)
                np.save(folder / "u.npy", start)
                line = (
                    "--init u.npy --spacing 1,2,3 --diffusivity 1 --wall all=fixed:2 --nbiter 7 "
                    "--frame-every 3 --series s.vtkhdf --checkpoint c.vtkhdf -o v.npy --json"
                )
                output = subprocess.check_output([BUILD / "heat3d", *line.split()], cwd=folder)
                last = np.load(folder / "v.npy")
                self.check(folder / "c.vtkhdf", 0, last)
                self.check(folder / "s.vtkhdf", 0, start)
                reader = self.check(folder / "s.vtkhdf", 3, last)
                self.assertEqual(reader.GetNumberOfSteps(), 4)
                self.assertEqual(reader.GetTimeValue(), json.loads(output)["time"])


if __name__ == "__main__":
    unittest.main()
