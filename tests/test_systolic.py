"""systole systolic, from outside. The argument is the build folder.

SCALE-Sim's own files and results are checked too, if they are in ../shared/data/scalesim.
"""

import csv
import json
import subprocess
import sys
import tempfile
import unittest
import xml.etree.ElementTree as Xml
from pathlib import Path

import numpy as np

BUILD = Path(sys.argv.pop(1)).resolve()
REFERENCE = Path(__file__).resolve().parents[2] / "shared/data/scalesim"
RANDOM = np.random.default_rng(1)
HEADER = (
    "Layer name,IFMAP Height,IFMAP Width,Filter Height,Filter Width,Channels,Num Filter,Strides"
)
LAYERS = "first,16,12,3,2,5,20,2\nsecond,8,8,1,1,20,12,1\n"
SETTINGS = {
    "run_name": "trial",
    "ArrayHeight": 8,
    "ArrayWidth": 16,
    "IfmapSramSzkB": 64,
    "FilterSramSzkB": 64,
    "OfmapSramSzkB": 64,
    "Dataflow": "ws",
}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines(), skipinitialspace=True))


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_it(self, *words):
        words = [BUILD / "systole", "systolic", *map(str, words)]
        return subprocess.run(words, capture_output=True, text=True, timeout=200)

    def succeeds(self, *words):
        result = self.run_it(*words)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def report(self, *words):
        return json.loads(self.succeeds(*words, "--json"))

    def fails(self, status, text, *words):
        result = self.run_it(*words)
        self.assertEqual((result.returncode, result.stdout), (status, ""))
        self.assertIn(text, result.stderr)

    def file(self, text, name="layers.csv"):
        (self.folder / name).write_bytes(text.encode())
        return self.folder / name

    def config(self, **changes):
        lines = [f"{key}: {value}" for key, value in (SETTINGS | changes).items() if value != ""]
        return self.file("\n".join(["[general]", *lines]), "array.cfg")


class Watching(Case):
    def test_the_first_example(self):
        states = self.report()["states"]
        self.assertEqual(states, [[5, 0, 0, 0], [19, 6, 15, 0], [19, 22, 43, 18], [19, 22, 43, 50]])
        frame = self.succeeds().split("Cycle 1")[1].split("Cycle 2")[0]
        lines = [line.replace("|", " ").split() for line in frame.splitlines() if "|" in line]
        self.assertEqual(lines[0], [">", "2", "x", "7", "1", "x", "6"])
        self.assertEqual(lines[1::2], [["19", "6"], ["15", "0"]])

    def test_typed_matrices(self):
        for a in "[[-1, 2], [3, 4]]", "[-1 2; 3 4]", " -1,2;3,4;":
            self.assertEqual(self.report(a, "0.5,1")["product"], [[1.5], [5.5]])
        self.fails(2, "row 2 has 1 numbers, but row 1 has 2", "1,2;3", "1")
        self.fails(2, '"x" is not a number', "1,x", "1")
        self.fails(1, "a has 2 columns but b has 3 rows", "1,2", "1;2;3")
        self.fails(1, "2^53", "100000000", "100000000")

    def test_files_fold_in_each_dataflow(self):
        a, b = RANDOM.integers(-99, 99, (37, 21)), RANDOM.integers(-99, 99, (21, 30))
        paths = [self.folder / f"{name}.npy" for name in "abc"]
        np.save(paths[1], np.asfortranarray(b))
        odd = np.where(a == a[3, 4], np.inf, a / 8)
        for dataflow in "os", "ws", "is":
            for first in a, odd:
                np.save(paths[0], first)
                self.succeeds(*paths[:2], "-o", paths[2], "--array", "5x7", "--dataflow", dataflow)
                with np.errstate(invalid="ignore"):
                    expected = (first[:, :, None] * b).sum(1)
                np.testing.assert_array_equal(np.load(paths[2]), expected)
                self.assertEqual(np.load(paths[2]).dtype, expected.dtype)
        self.fails(1, "too many to record", *paths[:2], "--array=256", "--html", self.folder / "x")

    def test_sorting_stops_early(self):
        report = self.report("--sort", "2,1,3,4", 5, 6)
        self.assertEqual((report["sorted"], report["cycles"]), ([1, 2, 3, 4, 5, 6], 3))
        self.assertIn("1 <-> 2", self.succeeds("--sort", "2,1"))

    def test_the_dump_has_every_state(self):
        path = self.folder / "waves.vcd"
        states = self.report("[[1,-2],[3,4]]", "[[5,6],[7,8]]", "--vcd", path)["states"]
        head, changes = path.read_text().split("$enddefinitions $end")
        codes = [line.split()[3] for line in head.splitlines() if line.endswith(" sum $end")]
        values, found = {}, []
        for line in changes.splitlines():
            if line.startswith("b") and "x" not in line.split()[0]:
                bits, code = line[1:].split()
                values[code] = int(bits, 2) - (len(bits) == 64) * 2**64
            if line.startswith("#") and line.endswith("5"):
                found.append([values[code] for code in codes])
        self.assertEqual(found, states)

    def test_the_page_needs_nothing_else(self):
        self.succeeds("--html", self.folder / "page.html")
        page = (self.folder / "page.html").read_text()
        self.assertIn('["4","8","50",1]', page)
        self.assertNotRegex(page, "https?:|src=")


class Networks(Case):
    def layers(self, text, *options):
        return self.report("-t", self.file(text), *options)["layers"]

    def test_topologies_as_people_save_them(self):
        clean = f"{HEADER}\n{LAYERS}"
        expected = self.layers(clean)
        self.assertEqual([each["macs"] for each in expected], [8 * 6 * 20 * 30, 64 * 12 * 20])
        rows = [line.split(",") for line in clean.splitlines()]
        for text in [
            "\ufeff" + clean.replace("\n", ",\r\n").rstrip(),
            clean.replace("\n", "\r"),
            *(clean.replace(",", separator) for separator in ["\t", ";", "\u00a0,\t ", "|"]),
            f"Mine, 2024\n\n{HEADER.upper()}\n,,,,\nStage 1,,,\n# old,1,1,1,1,1,1,1\n{LAYERS}",
            f"{HEADER},,Eh\n" + LAYERS.replace("2\n", "2,,7\n").replace("1\n", "1 #dw\n"),
            f"Name,a,b,c2,d,e,f,g\n{LAYERS}",
            LAYERS,
            f"#Conv2/3x3,8,8,3,3,4,4,1\n{LAYERS}#POOL/2,8,8,2,2,4,4,2",
            LAYERS.replace(",", "  "),
            "\n".join(",".join(f'"{cell}"' for cell in reversed(row)) for row in rows),
            "\n".join(",".join([str(i or ""), *row]) for i, row in enumerate(rows)),
            clean.replace("20", "20.0").replace("16", "1.6E+01"),
        ]:
            self.assertEqual(self.layers(text), expected, text)

    def test_kinds_batches_and_depthwise_layers(self):
        for text in "Layer,M,N,K,Sparsity\nDP,2,3,4,1:4", "DP,2,3,4", "Layer,K,M,N\nDP,4,2,3":
            self.assertEqual(
                [[each[key] for key in "mnk"] for each in self.layers(text)], [[2, 3, 4]]
            )
        found = self.layers(f"{HEADER},Batch Size\nDP1,4,4,3,3,2,1,1,5", "-i", "conv", "--simulate")
        self.assertEqual(
            [(each["name"], each["m"], each["k"]) for each in found],
            [("DP1Channel_0", 20, 9), ("DP1Channel_1", 20, 9)],
        )

    def test_bad_rows_are_never_skipped(self):
        for row, cause in [
            ("x,8,8,1,1,20,12", "Strides is missing"),
            ("x,8,8,1,,20,12,1", "Filter Width is missing"),
            ("x,8", "IFMAP Width is missing"),
            ("x,8,8,1,1,2O,12,1", 'Channels is "2O"'),
            ("x,8,8,1,1,#REF!,12,1", 'Channels is "#REF!"'),
            ("x,8,8,1,1,20,12,0", 'Strides is "0"'),
            ("x,8,8,1,1,1.000,12,1", 'Channels is "1.000"'),
            ("x,8,8,1,1,1,024,12,1", 'Num Filter is "024"'),
            ("x,a,b,c,d,e,f,g", 'IFMAP Height is "a"'),
            ("x;8;8;1;1;20;12;1", "it looks like a layer"),
            ("Total,24,20,4,3,25,32,3", '"Total" may be no layer'),
            ("x,2,8,3,1,20,12,1", "the filter's height is 3"),
            (f"x,8,8,1,1,{2**31},{2**31},1", "its multiply-accumulates overflow"),
            (f"DP,8,8,1,1,{2**40},1,1", "a network has at most"),
        ]:
            self.fails(1, f"line 4: {cause}", "-t", self.file(f"{HEADER}\n{LAYERS}{row}"))
        self.fails(1, "has no layers", "-t", self.file(HEADER))
        self.fails(
            1, "not the kind asked for", "-t", self.file(f"{HEADER}\n{LAYERS}"), "-i", "gemm"
        )
        self.fails(1, "overflow", "-t", self.file(f"x,1,{2**31},{2**31}"), "--array", "4096x1")
        self.fails(1, "overflow", "-t", self.file(f"x,{2**20},{2**21},{2**21}\n" * 2))
        self.fails(1, "the limit", "-t", self.file("x,100000,100000,100000"), "--simulate")

    def test_configurations(self):
        topology = self.file(LAYERS)
        clean = self.config(InterfaceBandwidth="USER", Bandwidth=1, IfmapSramSzkB=1).read_text()
        expected = self.report("-c", self.folder / "array.cfg", "-t", topology)["layers"]
        self.assertGreater(expected[1]["stall_cycles"], 0)
        untidy = "\ufeff; mine\r\n" + clean.upper().replace(":", " =").replace(
            "\n", " # note\r\n  "
        )
        found = self.report("-c", self.file(untidy, "other.cfg"), "-t", topology)["layers"]
        self.assertEqual(found, expected)
        for changes, cause in [
            *(
                ({name: "True"}, f'{name} is "True", but that is not modelled')
                for name in [
                    "SparsitySupport",
                    "IfmapCustomLayout",
                    "FilterCustomLayout",
                    "UseRamulatorTrace",
                ]
            ),
            ({"ArrayWidth": ""}, "has no ArrayWidth"),
            ({"ArrayWidth": "wide"}, 'line 4: ArrayWidth is "wide"'),
            ({"arraywidth": 2}, "another value on line 4"),
            ({"Dataflow": "rs"}, "not os, ws or is"),
            ({"InterfaceBandwidth": "USER"}, "Bandwidth is missing"),
            ({"run_name": "../elsewhere"}, "cannot be the name of a folder"),
        ]:
            self.fails(1, cause, "-c", self.config(**changes), "-t", topology)
        self.fails(2, "needs its topology", "-c", self.config())
        self.fails(2, "--vcd does not go with", "-t", topology, "--vcd", self.folder / "x")

    def test_reports_and_names_that_stay_text(self):
        topology = self.file('"=cmd|""x""",9,9,9\n<script>&,5,7,3\n')
        words = "-c", self.config(), "-t", topology, "-p", self.folder / "new/out"
        layers = self.report(*words, "--html", self.folder / "page.html")["layers"]
        self.assertEqual(layers, self.report(*words, "--simulate")["layers"])
        out = self.folder / "new/out/trial"
        self.assertEqual(rows_of(out / "LAYERS.csv")[0]["Name"], '\'=cmd|"x"')
        self.assertNotIn("<script", (self.folder / "page.html").read_text())
        first = rows_of(out / "COMPUTE_REPORT.csv")[0]
        self.assertEqual((layers[0]["cycles"], first["Total Cycles"]), (2 * 39, "77"))
        self.assertEqual(rows_of(out / "DETAILED_ACCESS_REPORT.csv")[1]["SRAM Filter Reads"], "21")

    def test_a_sweep_ranks_every_design(self):
        words = "-c", self.config(IfmapSramSzkB=1), "-t", self.file(LAYERS * 2), "--bandwidth", 2
        designs = self.report(*words, "--sweep", 24, "-p", self.folder)["designs"]
        self.assertCountEqual(
            [(each["rows"], each["columns"], each["dataflow"]) for each in designs],
            [
                (r, c, d)
                for r in range(1, 25)
                for c in range(1, 24 // r + 1)
                for d in ("os", "ws", "is")
            ],
        )
        cycles = [each["cycles"] for each in designs]
        self.assertEqual(cycles, sorted(cycles))
        self.assertEqual(
            [int(row["Cycles"]) for row in rows_of(self.folder / "trial/SWEEP.csv")], cycles
        )
        for each in designs[::40]:
            shape = f"{each['rows']}x{each['columns']}"
            alone = self.report(*words, "--array", shape, "--dataflow", each["dataflow"])
            self.assertEqual({key: alone[key] for key in each}, each)
        plot = Xml.parse(self.folder / "trial/SWEEP.svg")
        self.assertEqual(len(plot.findall(".//{*}polyline")), 3)


@unittest.skipUnless(REFERENCE.exists(), "SCALE-Sim's files are absent")
class BesideScaleSim(Case):
    def test_its_topologies_and_configurations_load(self):
        for each in rows_of(REFERENCE / "index.csv"):
            for config in REFERENCE.glob("*.cfg"):
                report = self.report("-c", config, "-t", REFERENCE / each["file"])
                found = len(report["layers"]), report["macs"]
                self.assertEqual(found, (int(each["layers"]), int(each["total_macs"])))

    def test_its_counts(self):
        for each in rows_of(REFERENCE / "expected.csv"):
            keys = "M N K" if each["kind"] == "gemm" else "H W Fh Fw C filters stride"
            topology = self.file(",".join(["x", *(each[key] for key in keys.split())]))
            config = self.config(
                ArrayHeight=each["rows"], ArrayWidth=each["cols"], Dataflow=each["dataflow"]
            )
            [layer] = self.report("-c", config, "-t", topology, "--simulate")["layers"]
            self.assertEqual(layer["cycles"] - 1, int(each["total_cycles"]))
            self.assertAlmostEqual(layer["mapping_efficiency"], float(each["mapping_eff"]), 6)
            fits = max(layer["m"], layer["n"]) * layer["k"] <= 32768
            for key in "ifmap_reads", "filter_reads":
                for memory in ["sram_", "dram_"][: 1 + fits]:
                    self.assertEqual(layer[memory + key], int(each[memory + key]))

    def test_its_reports(self):
        theirs = REFERENCE / "reports"
        self.succeeds("-c", theirs / "ref.cfg", "-t", theirs / "topology.csv", "-p", self.folder)
        same = "Total Cycles", "Stall Cycles", "Mapping Efficiency %", "SRAM IFMAP Reads"
        for path in theirs.glob("*_REPORT.csv"):
            ours = self.folder / "ref" / path.name
            self.assertEqual(ours.read_text().split("\n")[0], path.read_text().split("\n")[0])
            for found, expected in zip(rows_of(ours), rows_of(path), strict=True):
                self.assertEqual([*map(found.get, same)], [*map(expected.get, same)])


if __name__ == "__main__":
    unittest.main()
