"""The command line and the examples, with NumPy as the outside reference.

The argument is the build folder. Jobs run on the device that SYSTOLE_DEVICE names.
"""

import json
import os
import pty
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

BUILD = Path(sys.argv.pop(1)).resolve()
BACKEND = os.environ.get("SYSTOLE_DEVICE", "cpu")
DEVICE = "cpu" if BACKEND == "cpu" else f"{BACKEND}:0"
RANDOM = np.random.default_rng(1)


def run(*words, program="systole"):
    return subprocess.run([BUILD / program, *map(str, words)], capture_output=True, text=True)


def integers(shape, kind):
    limits = np.iinfo(kind)
    return RANDOM.integers(limits.min, limits.max, shape, dtype=kind, endpoint=True)


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.a, self.b, self.c = (self.folder / f"{name}.npy" for name in "abc")

    def succeeds(self, *words, program="systole"):
        result = run(*words, program=program)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def fails(self, status, text, *words):
        result = run(*words)
        self.assertEqual((result.returncode, result.stdout), (status, ""))
        self.assertIn(text, result.stderr)

    def multiply(self, a, b, *options):
        np.save(self.a, a)
        np.save(self.b, b)
        self.succeeds("matmul", self.a, self.b, "-o", self.c, *options)
        return np.load(self.c)

    def assert_same(self, found, expected):
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        np.testing.assert_array_equal(found, expected)


class Products(Case):
    def test_integers_wrap_as_in_numpy(self):
        for kind in np.int32, np.int64:
            a, b = integers((70, 90), kind), integers((90, 80), kind)
            self.assert_same(self.multiply(a, b), a @ b)

    def test_floats_are_within_the_bound_for_a_sum(self):
        for kind in np.float32, np.float64:
            a, b = (RANDOM.normal(size=shape).astype(kind) for shape in [(33, 300), (300, 21)])
            found = self.multiply(a, b)
            self.assertEqual(found.dtype, kind)
            exact = a.astype(np.longdouble) @ b.astype(np.longdouble)
            bound = 300 * np.finfo(kind).eps / 2 * (abs(a) @ abs(b))
            self.assertTrue((abs(found - exact) <= bound).all())

    def test_narrow_and_mixed_types_widen_exactly(self):
        for left, right, result in [
            ("i1", "i1", "i4"),
            ("i2", "u1", "i4"),
            ("?", "u2", "i4"),
            ("u4", "i4", "i8"),
            ("f2", "f2", "f4"),
            ("i8", "f4", "f8"),
            (">i4", ">f8", "f8"),
        ]:
            a = RANDOM.integers(-100, 100, (6, 7)).astype(left)
            b = RANDOM.integers(-100, 100, (7, 5)).astype(right)
            self.assert_same(self.multiply(a, b), a.astype(result) @ b.astype(result))

    def test_every_float16_is_read_exactly(self):
        a = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 1)
        self.assert_same(self.multiply(a, np.ones((1, 1), "f2")), a.astype("f4"))

    def test_shapes_and_orders_as_in_numpy(self):
        for left, right in [
            ((5,), (5,)),
            ((5,), (5, 3)),
            ((3, 5), (5,)),
            ((0, 3), (3, 2)),
            ((2, 0), (0, 3)),
            ((4, 2, 3), (3, 5)),
            ((1, 2, 3), (4, 3, 5)),
            ((3,), (4, 3, 5)),
        ]:
            a, b = np.asfortranarray(integers(left, np.int32)), integers(right, np.int32)
            self.assert_same(self.multiply(a, b), np.asarray(a @ b))

    def test_a_long_header_of_format_2(self):
        header = "{'descr': '<i4', 'fortran_order': False, 'shape': (1, 1)}".ljust(70003) + "\n"
        size = len(header).to_bytes(4, "little")
        self.a.write_bytes(b"\x93NUMPY\2\0" + size + header.encode() + b"\7\0\0\0")
        self.succeeds("matmul", self.a, self.a, "-o", self.a)
        self.assert_same(np.load(self.a), np.array([[49]], "i4"))

    def test_size_verifies_and_reports(self):
        for kind in "i32", "i64", "f32", "F64":
            words = "matmul", "--size", 130, "--type", kind, "--repeat", 2, "--threads", 3
            report = json.loads(self.succeeds(*words, "--json", "--dot", self.folder / "g.dot"))
            self.assertEqual((report["device"], report["threads"]), (DEVICE, 3))
            self.assertTrue(report["verified"] and report["algorithm"])
            self.assertTrue(report["seconds"] > 0 and report["resident_seconds"] > 0)
        self.assertIn("matmul", (self.folder / "g.dot").read_text())


class Failures(Case):
    def test_bad_input_leaves_the_output_as_it_was(self):
        np.save(self.b, np.ones((3, 3)))
        self.c.write_text("precious")
        words = "matmul", self.a, self.b, "-o", self.c
        self.fails(1, "a.npy: No such file", *words)
        for array, text in [
            (np.ones((3, 4)), "a.npy has 4 columns but"),
            (np.float64(1), "a.npy has 0 axes"),
            (np.ones((3, 3), complex), "complex numbers"),
            (np.array([None]), "Python objects"),
            (np.zeros(3, [("x", "i4")]), "structured type"),
            (np.full((3, 3), 2**53 + 1), "f64 cannot hold exactly"),
        ]:
            np.save(self.a, array)
            self.fails(1, text, *words)
        for content, text in [
            (self.b.read_bytes()[:-1], "truncated"),
            (b"1,2\n3,4\n", "not a .npy file"),
            (b"PK\3\4", ".npz"),
            (b"", "it is empty"),
        ]:
            self.a.write_bytes(content)
            self.fails(1, text, *words)
        self.fails(1, "cuda:99 is not available", *words, "--device", "cuda:99")
        self.fails(1, "GiB of memory", "matmul", "--size", 5000000, "-o", self.c)
        self.assertEqual(self.c.read_text(), "precious")
        self.assertEqual(len(list(self.folder.iterdir())), 3)

    def test_bad_usage(self):
        self.fails(2, "usage: systole COMMAND")
        self.fails(2, 'no command "mutmul"', "mutmul")
        self.fails(2, "needs two .npy files", "matmul")
        self.fails(2, "needs -o", "matmul", self.a, self.b)
        self.fails(2, '--size is "1e3"', "matmul", "--size", "1e3")
        self.fails(2, "--size needs a value", "matmul", "--size")
        self.fails(2, "no option --fast", "matmul", "--fast")
        self.fails(2, '--type is "f16"', "matmul", "--size", 1, "--type", "f16")
        self.fails(2, 'the device is "tpu"', "matmul", "--size", 1, "--device", "tpu")
        self.fails(2, 'algorithm is "magic"', "matmul", "--size", 1, "--algorithm", "magic")
        self.assertIn("--device", self.succeeds("matmul", "--help"))


def convolve(x, w, pad=(0, 0), stride=(1, 1)):
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), pad[:1] * 2, pad[1:] * 2])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1]]
    return np.einsum("nchwrs,kcrs->nkhw", windows, w, optimize=True)


@unittest.skipIf("fake_cuda" in os.environ.get("LD_LIBRARY_PATH", ""), "it runs no kernels")
class Convolutions(Case):
    def convolved(self, x, w, *options):
        np.save(self.a, x)
        np.save(self.b, w)
        report = json.loads(self.succeeds("conv", self.a, self.b, "-o", self.c, "--json", *options))
        found = np.load(self.c)
        self.assertEqual((found.dtype, list(found.shape)), (np.float32, report["shape"]))
        return found, report

    def test_each_algorithm_with_a_bias_and_relu(self):
        x, w, bias = (RANDOM.normal(size=shape) for shape in [(2, 30, 9, 11), (40, 30, 3, 3), 40])
        np.save(self.folder / "bias.npy", bias)
        expected = np.maximum(convolve(x, w, (1, 1)) + bias[:, None, None], 0)
        for algorithm, phase in ("winograd", "inverse transform"), ("direct", "pack filters"):
            drawing, trace = self.folder / "graph.dot", self.folder / "trace.json"
            options = "--pad", 1, "--relu", "--bias", self.folder / "bias.npy", "--repeat", 2
            options += "--algorithm", algorithm, "--dot", drawing, "--trace", trace
            found, report = self.convolved(x, np.asfortranarray(w), *options)
            self.assertEqual((report["device"], report["algorithm"]), (DEVICE, algorithm))
            self.assertLess(np.linalg.norm(found - expected), 3e-6 * np.linalg.norm(expected))
            self.assertIn(phase, drawing.read_text())
            self.assertIn(phase, trace.read_text())

    def test_bytes_and_integers_with_unequal_axes(self):
        x, w = integers((1, 3, 20, 17), np.uint8), RANDOM.integers(-9, 9, (5, 3, 5, 2))
        found, _ = self.convolved(x, w, "--pad", "2,0", "--stride", "3,2")
        np.testing.assert_array_equal(found, convolve(x, w, (2, 0), (3, 2)))
        self.assertEqual(self.convolved(x[:0], w)[0].shape, (0, 5, 16, 16))

    def test_bad_input_is_named(self):
        np.save(self.a, np.zeros((1, 3, 4, 4)))
        for status, text, w, options in [
            (1, "has 3 channels, but the filters have 2", np.zeros((1, 2, 3, 3)), []),
            (1, "span 5 rows, but the input has 4", np.zeros((1, 3, 5, 5)), []),
            (1, "has 2 axes, not 4", np.zeros((3, 3)), []),
            (1, "too large for f32", np.full((1, 3, 1, 1), 1e300), []),
            (1, "these are 2 x 2", np.zeros((1, 3, 2, 2)), ["--algorithm", "winograd"]),
            (1, "GiB of memory", np.zeros((1, 3, 1, 1)), ["--pad", 10**7]),
            (2, '--pad is "-1"', np.zeros((1, 3, 1, 1)), ["--pad", -1]),
        ]:
            np.save(self.b, w)
            self.fails(status, text, "conv", self.a, self.b, "-o", self.c, *options)
        self.assertFalse(self.c.exists())

    def test_the_example_agrees_with_numpy(self):
        output = self.succeeds(32, program="examples/vgg")
        self.assertIn("###", output)
        v, u = np.mgrid[:32, :32] / 32
        disc = (u - 0.35) ** 2 + (v - 0.45) ** 2 < 0.07
        ground = np.where((v > 0.6) & (v < 0.85) & (u > 0.45), 0.6, 0.1)
        x = np.array([[np.where(disc, 1 - 0.2 * c, ground) for c in range(3)]])
        layers = [64, 64, 0, 128, 128, 0, 256, 256, 256, 0] + [512, 512, 512, 0] * 2
        for i, filters in enumerate(layers):
            _, channels, side, _ = x.shape
            if not filters:
                x = x.reshape(1, channels, side // 2, 2, side // 2, 2).max((3, 5))
                continue
            k, c, tap = np.ogrid[:filters, :channels, :9]
            bits = np.uint32((i << 24) + (k * 512 + c) * 9 + tap) * np.uint32(2654435761)
            bits = (bits ^ bits >> 15) * np.uint32(2246822519)
            w = (bits ^ bits >> 13).view(np.int32) / 2**31 * np.sqrt(6 / 9 / channels)
            x = np.maximum(convolve(x, w.reshape(filters, channels, 3, 3), (1, 1)), 0)
        found = float(output.split("add up to ")[1].split(",")[0])
        self.assertAlmostEqual(found / x.sum(), 1, delta=1e-4)


@unittest.skipIf("fake_cuda" in os.environ.get("LD_LIBRARY_PATH", ""), "it runs no such kernels")
class Sorting(Case):
    def sorted(self, keys, *options):
        np.save(self.a, keys)
        words = "sort", self.a, "-o", self.b, "--indices", self.c, "--json", *options
        report = json.loads(self.succeeds(*words))
        return np.load(self.b), np.load(self.c), report

    def sorted_text(self, text, *options):
        path = self.folder / "numbers.txt"
        path.write_bytes(text.encode())
        return self.succeeds("sort", path, *options).split()

    def test_each_type_along_each_axis(self):
        for kind in np.uint8, np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64:
            keys = integers((5, 33, 7 * np.dtype(kind).itemsize), np.uint8).view(kind)
            if keys.dtype.kind == "f":
                keys[1:3] = RANDOM.choice([0.0, -0.0, np.nan, -np.nan, np.inf], keys[1:3].shape)
            for axis in 0, 1, -1:
                found, indices, report = self.sorted(np.asfortranarray(keys), "--axis", axis)
                self.assert_same(indices, keys.argsort(axis, kind="stable"))
                self.assertEqual(found.tobytes(), np.take_along_axis(keys, indices, axis).tobytes())
                self.assertEqual((report["device"], report["length"]), (DEVICE, keys.shape[axis]))

    def test_descending_is_stable_with_nan_last(self):
        keys = RANDOM.choice([1.5, -2, 0, np.nan], 5000)
        self.assert_same(self.sorted(keys, "--descending")[1], (-keys).argsort(kind="stable"))
        self.assertEqual(self.sorted(np.zeros((0, 3)))[0].shape, (0, 3))

    def test_odd_even_reports_its_phases(self):
        for keys, phases in ([1, 2, 3, 4], 0), ([2, 1, 3, 4], 1), ([4, 3, 2, 1], 4):
            found, _, report = self.sorted(keys, "--algorithm", "odd-even")
            self.assertEqual((list(found), report["phases"]), ([1, 2, 3, 4], phases))

    def test_a_long_odd_even_sort_advises_and_can_be_interrupted(self):
        np.save(self.a, np.arange(1 << (25 if BACKEND == "cuda" else 22), 0, -1, dtype=np.int32))
        words = [BUILD / "systole", "sort", self.a, "-o", self.b, "--algorithm", "odd-even"]
        with subprocess.Popen([*words, "--threads=1"], stderr=subprocess.PIPE, text=True) as job:
            advice = job.stderr.readline()
            job.send_signal(signal.SIGINT)
            self.assertIn("--algorithm auto", advice)
            self.assertIn("interrupted", job.stderr.read())
        self.assertEqual((job.returncode, self.b.exists()), (1, False))

    def test_text_keeps_its_spellings(self):
        text = '\ufeff# note\r\n1e3\r\n\r\n nan\r\n"0.50";\r\n-inf,\r\n+7'
        self.assertEqual(self.sorted_text(text), ["-inf", "0.50", "+7", "1e3", "nan"])
        for near in 2**63 - 2, 2**64 - 2:
            self.assertEqual(self.sorted_text(f"{near + 1}\n{near}"), [str(near), str(near + 1)])
        self.assertEqual(self.sorted_text(""), [])
        order = self.folder / "order.txt"
        self.sorted_text("5\n9\n7\n", "--descending", "-o", self.b, "--indices", order)
        self.assertEqual((list(np.load(self.b)), order.read_text()), ([9, 7, 5], "1\n2\n0\n"))

    def test_bad_input_is_named(self):
        path = self.folder / "numbers.txt"
        for text, cause in [
            (b"1\n\ntwo\n", 'line 3, is "two", not a number'),
            (b"1,5\n", "a decimal mark must be a point"),
            (b"1 2\n", "line 1"),
            (b"1e999\n", "beyond the range"),
            ("1\n".encode("utf-16"), "UTF-16"),
        ]:
            path.write_bytes(text)
            self.fails(1, cause, "sort", path, "-o", path)
            self.assertEqual(path.read_bytes(), text)
        np.save(self.a, np.zeros((2, 2)))
        self.fails(1, "axis is 2, but", "sort", self.a, "-o", self.b, "--axis", 2)
        self.fails(2, "needs -o", "sort", self.a)

    def test_the_example_agrees_with_numpy(self):
        before, after = (
            np.array([[" .o#".index(shade) for shade in line] for line in picture.split("\n")])
            for picture in self.succeeds(program="examples/median_filter").split("\n\n")[:2]
        )
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(before, 2, "edge"), (5, 5))
        np.testing.assert_array_equal(after, np.median(windows, (2, 3)))


class Others(Case):
    def test_devices(self):
        names = [each["name"] for each in json.loads(self.succeeds("devices", "--json"))["devices"]]
        self.assertTrue(names[0] == "cpu" and DEVICE in names)
        self.assertIn(DEVICE, self.succeeds("devices"))

    def test_a_terminal_shows_progress(self):
        os.mkfifo(self.a)
        np.save(self.b, np.ones((1, 1)))
        ours, theirs = pty.openpty()
        words = [BUILD / "systole", "matmul", self.a, self.b, "-o", self.c]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=theirs) as process:
            os.close(theirs)
            shown = b""
            while b"reading" not in shown:
                shown += os.read(ours, 100)
            self.a.write_bytes(self.b.read_bytes())
        os.close(ours)
        self.assertEqual(process.returncode, 0)

    def test_a_trace_is_json_with_spans_in_named_lanes(self):
        path = self.folder / "trace.json"
        self.succeeds("matmul", "--size", 200, "--repeat", 3, "--trace", path)
        events = json.loads(path.read_text())["traceEvents"]
        lanes = {
            each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"
        }
        products = [lanes[each["tid"]] for each in events if each["name"] == "matmul"]
        self.assertGreaterEqual(products.count("systole"), 3)
        self.assertEqual(
            sum(lane.startswith(f"{BACKEND}:0") for lane in products), 3 * (DEVICE != "cpu")
        )

    def test_examples(self):
        for name in "wavefront", "cholesky", "recursion":
            self.assertIn("is right", self.succeeds(program=f"examples/{name}"))
        self.succeeds(self.folder, program="examples/frames")
        self.assertEqual(len(list(self.folder.glob("*.npy"))), 23)
        self.assertLess(np.load(self.folder / "frame-05.npy").max(), 1)
        self.assertEqual(self.succeeds(program="examples/first_graph"), "19 22\n43 50\n")

    @unittest.skipIf("fake_cuda" in os.environ.get("LD_LIBRARY_PATH", ""), "it runs no kernels")
    def test_kernel_examples(self):
        self.assertEqual(
            self.succeeds(program="examples/first_kernel"),
            f"12 + 24 + 36 + 48 = 120, on {DEVICE}\n",
        )
        self.assertIn("is right", self.succeeds(program="examples/kmeans"))
        report = self.succeeds("21", program="examples/conjugate_gradient")
        self.assertLess(float(report.split()[-1]), 1e-9)

    def test_matmul_by_hand(self):
        self.assertIn(f"on {DEVICE} is right", self.succeeds(program="examples/matmul_by_hand"))


if __name__ == "__main__":
    if run("matmul", "--size", 1).stderr.count("is not available"):
        sys.exit(77)
    unittest.main()
