"""heat3d and heat3d_mpi, with NumPy, h5py and Pillow as outside readers and references.

The argument is the build folder. Jobs run on the device that SYSTOLE_DEVICE names, and those with
several ranks under the command in MPIEXEC, if there is one.
"""

import json
import os
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import h5py
import numpy as np
from PIL import Image, ImageSequence

BUILD = Path(sys.argv.pop(1)).resolve()
BACKEND = os.environ.get("SYSTOLE_DEVICE", "cpu")
MPIEXEC = shlex.split(os.environ.get("MPIEXEC", ""))
TEMPERATURE = "VTKHDF/CellData/temperature"

# Steel, with every kind of wall.
K, CAPACITY, SPACING = 45.0, 7800 * 460.0, (0.004, 0.003, 0.002)
WALLS = (
    "--wall x-=fixed:100 --wall X+=Insulated --wall y-=flux:2e4 --wall y+=convective:3000,15 "
    "--wall all=periodic"
)
STEEL = (
    "--init u.npy --source q.npy --spacing 0.002,0.003,0.004 --conductivity 45 "
    f"--heat-capacity 460 --density 7800 {WALLS}"
)
SMALL = "--init 20 --grid 9,8,7 --spacing 0.01 --diffusivity 1e-4 --wall all=fixed:80"


def l2_norm(nx, ny, nz, steps):
    dt = 0.1 / max(nx, ny, nz) ** 2
    g = 1 - 4 * dt * sum(n * n * np.sin(np.pi / n) ** 2 for n in (nx, ny, nz))
    return np.sqrt(nx * ny * nz / 2) * abs(g**steps - np.exp(-12 * np.pi**2 * dt * steps))


def step_steel(u, q, dt, steps):
    """By the heat that flows through each cell's faces, and not by ghost cells."""
    dz, dy, dx = SPACING
    for _ in range(steps):
        power = q + K * (np.roll(u, 1, 0) - 2 * u + np.roll(u, -1, 0)) / dz**2
        low, high = np.full_like(u[:, :1], 2e4), (u[:, -1:] - 15) / (1 / 3000 + dy / 2 / K)
        power -= np.diff(np.concatenate([low, -K * np.diff(u, axis=1) / dy, high], 1), axis=1) / dy
        low, high = K * (100 - u[..., :1]) / (dx / 2), np.zeros_like(u[..., :1])
        power -= np.diff(np.concatenate([low, -K * np.diff(u) / dx, high], 2)) / dx
        u = u + dt * power / CAPACITY
    return u


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def start(self, line, ranks=0, **more):
        program = [*MPIEXEC, str(ranks), BUILD / "heat3d_mpi"] if ranks else [BUILD / "heat3d"]
        pipe = subprocess.PIPE
        job = subprocess.Popen(
            [*program, *line.split()], stdout=pipe, stderr=pipe, text=True, **more
        )
        self.addCleanup(job.terminate)
        return job

    def succeeds(self, line, ranks=0):
        job = self.start(line, ranks)
        output, errors = job.communicate(timeout=120)
        self.assertEqual((job.returncode, errors), (0, ""))
        return json.loads(output) if "--json" in line else output

    def fails(self, status, text, line, ranks=0, **more):
        job = self.start(line, ranks, **more)
        output, errors = job.communicate(timeout=60)
        self.assertEqual((job.returncode, output, errors.count(text)), (status, "", 1), errors)

    def save_steel(self, shape=(11, 14, 17)):
        random = np.random.default_rng(2)
        u, q = random.uniform(0, 50, shape), random.uniform(0, 1e7, shape).astype(np.float32)
        np.save("u.npy", u)
        np.save("q.npy", np.asfortranarray(q))
        return u, q.astype(float)

    def assert_same_files(self, first, second):
        self.assertEqual(Path(first).read_bytes(), Path(second).read_bytes())

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)


def youngest_descendant(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return youngest_descendant(int(children[-1])) if children else pid


def stored_step(path):
    with h5py.File(path) as file:
        return file["Systole"].attrs["step"]


def series_of(path):
    with h5py.File(path, locking=False) as file:
        count = file["VTKHDF/Steps"].attrs["NSteps"]
        return file["VTKHDF/Steps/Values"][:count], file[TEMPERATURE][:count]


class Reference(Case):
    def test_the_published_norms(self):
        for sides, steps, norm in [
            ((32, 32, 32), 50, "0.107106"),
            ((64, 64, 64), 100, "0.0504263"),
            ((64, 32, 32), 100, "0.0378386"),
        ]:
            line = "--nx {} --ny {} --nz {} --nbiter {} --freq_diag 0".format(*sides, steps)
            self.assertIn(f"\nL2_norm: {norm}\n", self.succeeds(line))
        self.assertFalse(Path("data").exists())

    def test_the_report(self):
        name = {"cpu": "CPU", "cuda": "CUDA", "opencl": "OpenCL"}[BACKEND]
        self.assertRegex(
            self.succeeds("--nx 9 --ny 8 --nz 7 --nbiter 25"),
            r"\A\(nx, ny, nz\) = 9, 8, 7\nL2_norm: \S+\nProgramming model: Systole\n"
            rf"Backend: {name}"
            r"\nElapsed time: \S+ \[s\]\nBandwidth: \S+ \[GB/s\]\nFlops: \S+ \[GFlops\]\n"
            r"total \S+ \[s\], 1 calls\nMainLoop \S+ \[s\], 1 calls\nHeat \S+ \[s\], 25 calls\n"
            r"IO \S+ \[s\], 3 calls\n\Z",
        )

    def test_any_size_through_the_subcommand(self):
        line = "heat3d --grid 37,21,13 --nbiter 33 --freq_diag 0 --json --repeat 2 --dot g.dot"
        report = json.loads(subprocess.check_output([BUILD / "systole", *line.split()]))
        self.assertAlmostEqual(report["l2_norm"], l2_norm(37, 21, 13, 33), delta=1e-11)
        self.assertGreater(report["glups"], 0)
        self.assertIn("stencil", Path("g.dot").read_text())

    def test_slices_come_before_their_steps(self):
        self.succeeds("--nx 15 --ny 6 --nz 5 --nbiter 20")
        names = sorted(path.name for path in Path("data/heat3d").iterdir())
        self.assertEqual(names, ["u_xy_it000000.csv", "u_xy_it000010.csv"])
        rows = Path("data/heat3d", names[1]).read_text().splitlines()
        y, x = np.ogrid[:6, :15]
        g = 1 - 0.4 / 225 * sum(n * n * np.sin(np.pi / n) ** 2 for n in (15, 6, 5))
        expected = g**10 * np.cos(2 * np.pi * ((x - 7) / 15 + (y - 3) / 6))
        found = [[float(cell) for cell in row.split(", ")] for row in rows]
        np.testing.assert_allclose(found, expected, atol=1e-8)

    def test_the_example_agrees(self):
        output = subprocess.check_output([BUILD / "examples/heat_kernel", "32", "50"], text=True)
        self.assertEqual(output, "L2_norm: 0.107106\n")


class OwnProblem(Case):
    def test_every_wall_and_a_source(self):
        u, q = self.save_steel()
        report = self.succeeds(f"{STEEL} --time 2 -o out/v.npy --json")
        self.assertAlmostEqual(report["time"], 2, delta=1e-12)
        expected = step_steel(u, q, report["dt"], report["steps"])
        np.testing.assert_allclose(np.load("out/v.npy"), expected, rtol=1e-12)
        energy = expected.sum() * CAPACITY * np.prod(SPACING)
        np.testing.assert_allclose(
            [report[name] for name in ("minimum", "maximum", "mean", "energy")],
            [expected.min(), expected.max(), expected.mean(), energy],
            rtol=1e-12,
        )
        self.assertFalse(Path("data").exists())

    def test_the_default_step_does_not_overshoot(self):
        line = "--init 20 --grid 2,2,1 --spacing 1 --diffusivity 1 --wall all=fixed:80"
        self.assertLessEqual(self.succeeds(f"{line} --nbiter 1 --json")["maximum"], 80)

    def test_a_rod_settles_into_a_line(self):
        rod = "--init 0 --grid 10,1,1 --spacing 0.1 --conductivity 2 --heat-capacity 4 --wall "
        rod += "all=insulated --wall x-=flux:20"
        self.assertIn("reached", self.succeeds(f"{rod} --wall x+=fixed:0 --steady 1e-30 -o v.npy"))
        np.testing.assert_allclose(np.load("v.npy").ravel(), 9.5 - np.arange(10), atol=1e-10)
        self.assertIn("not reached", self.succeeds(f"{rod} --steady 1e-9 --nbiter 250"))
        self.fails(2, "changes by 5 K/s", f"{rod} --steady 1e-9")

    def test_bad_input_is_named(self):
        self.save_steel()
        np.save("flat.npy", np.zeros((4, 4)))
        np.save("nan.npy", np.full((11, 14, 17), np.nan))
        np.save("turned.npy", np.zeros((17, 14, 11)))
        for status, text, line in [
            (2, "largest stable one is 0.166666 s", f"{SMALL} --dt 0.17"),
            (1, "GiB of memory", "--grid 100000,100000,100000"),
            (
                1,
                "(17, 14, 11), but the grid's (nz, ny, nx) is (11,",
                f"{STEEL} --source turned.npy",
            ),
            (1, "has 2 axes", f"{STEEL} --init flat.npy"),
            (1, "not finite", f"{STEEL} --init nan.npy"),
            (1, "cannot read none.npy", f"{STEEL} --init none.npy"),
            (2, "--nx makes 5 cells", f"{STEEL} --nx 5"),
            (
                2,
                "the face y- needs a wall",
                "--init 1 --spacing 1 --diffusivity 1 --wall x=periodic",
            ),
            (2, "opposite one is not", f"{SMALL} --wall z+=periodic"),
            (2, "needs --conductivity", f"{SMALL} --wall z=flux:1"),
            (2, "whose rule is not", f"{SMALL} --wall z=fixed:1,5"),
            (2, "not FACES=RULE", f"{SMALL} --wall top=insulated"),
            (2, "needs --init", "--wall all=insulated"),
            (2, "not both", "--nbiter 5 --time 1"),
            (2, "--nx is", "--nx 0"),
            (2, "for heat3d_mpi", "--px 2"),
            (2, "z goes from 0 to 6", f"{SMALL} --slice z=7 --png p.png"),
            (2, "two outputs", f"{SMALL} -o same --png ./same"),
            (1, "No space left", f"{SMALL} -o /dev/full"),
        ]:
            with self.subTest(line):
                self.fails(status, text, line)
        self.succeeds(f"{SMALL} --dt 0.166666")


class Outputs(Case):
    def test_pictures_keep_one_scale(self):
        self.succeeds(f"{SMALL} --wall x=insulated --nbiter 40 --frame-every 10 --gif a.gif")
        with Image.open("a.gif") as animation:
            frames = [np.array(frame.convert("L")) for frame in ImageSequence.Iterator(animation)]
        middles = [frame[240, 270] for frame in frames]
        self.assertEqual((len(frames), middles), (5, sorted(set(middles))))
        np.testing.assert_array_equal(frames[0][:470, 540:], frames[-1][:470, 540:])

    def test_a_picture_has_its_second_axis_upwards(self):
        line = f"{SMALL} --wall z+=fixed:500 --slice x --scale 20,500 --png a.png"
        self.succeeds(line)
        with Image.open("a.png") as picture:
            brightness = np.array(picture.convert("L"))
        self.assertGreater(brightness[20, 270], brightness[450, 270] + 100)

    def test_a_series_grows_and_is_trimmed(self):
        report = self.succeeds(
            f"{SMALL} --steady 1e-6 --frame-every 3 --series s.h5 -o v.npy --json"
        )
        times, fields = series_of("s.h5")
        self.assertGreater(len(times), 50)
        np.testing.assert_allclose(times[:-1], 3 * report["dt"] * np.arange(len(times) - 1))
        np.testing.assert_array_equal(fields[[0, -1]], [np.full((7, 8, 9), 20), np.load("v.npy")])
        with h5py.File("s.h5") as file:
            self.assertEqual(len(file[TEMPERATURE]), len(times))


class Checkpoints(Case):
    def test_a_resumed_run_gives_the_same_bits(self):
        self.save_steel()
        outputs = "--frame-every 10 --gif a.gif --series"
        self.succeeds(f"{STEEL} --nbiter 45 -o whole.npy --frame-every 10 --series whole.h5")
        self.succeeds(f"{STEEL} --nbiter 13 --checkpoint c.h5 {outputs} parts.h5")
        self.succeeds(f"{STEEL} --nbiter 20 --resume c.h5 --checkpoint c.h5 {outputs} parts.h5")
        self.succeeds(f"--resume c.h5 --nbiter 45 -o parts.npy {outputs} parts.h5")
        self.assert_same_files("whole.npy", "parts.npy")
        for whole, parts in zip(series_of("whole.h5"), series_of("parts.h5"), strict=True):
            np.testing.assert_array_equal(whole, parts)
        names = sorted(path.name for path in Path().glob("*.gif"))
        self.assertEqual(names, ["a.gif", "a_it000013.gif", "a_it000020.gif"])

    def test_conflicts_are_refused_and_nothing_is_overwritten(self):
        self.succeeds(f"{SMALL} --nbiter 10 --checkpoint c.h5")
        before = Path("c.h5").read_bytes()
        for option in [
            "--init 21",
            "--nx 8",
            "--spacing 0.02",
            "--diffusivity 1",
            "--dt 0.01",
            "--wall x-=fixed:0",
            "--source 1",
        ]:
            self.fails(2, option.split()[0], f"--resume c.h5 {option}")
        self.fails(2, "is at step 10", "--resume c.h5 --nbiter 9")
        self.fails(1, "not overwritten", f"{SMALL} --checkpoint c.h5")
        self.fails(1, "not overwritten", f"{SMALL} -o c.h5")
        self.assertEqual(Path("c.h5").read_bytes(), before)

    def test_damage_is_found(self):
        def spoil(change):
            Path("d.h5").write_bytes(Path("c.h5").read_bytes())
            with h5py.File("d.h5", "r+") as file:
                change(file)

        self.succeeds(f"{SMALL} --nbiter 10 --checkpoint c.h5")
        spoil(lambda file: file[TEMPERATURE].__setitem__((1, 2, 3), 50))
        self.fails(1, "checksum does not match", "--resume d.h5")
        spoil(lambda file: file["Systole"].attrs.modify("dt", 0.01))
        self.fails(1, "description is damaged", "--resume d.h5")
        spoil(lambda file: file["Systole"].attrs.modify("format_version", 2))
        self.fails(1, "needs a later Systole", "--resume d.h5")
        Path("d.h5").write_bytes(Path("c.h5").read_bytes()[:-100])
        self.fails(1, "truncated", "--resume d.h5")

    @unittest.skipUnless(BACKEND == "cpu", "a compiler's files would meet the limit first")
    def test_a_full_disk_leaves_the_last_one(self):
        self.succeeds("--grid 64 --nbiter 5 --freq_diag 0 --checkpoint c.h5")
        for limit in 1500000, 1000:
            self.fails(
                1,
                "cannot write c.h5: File too large",
                "--resume c.h5 --checkpoint c.h5 --nbiter 9 --freq_diag 0",
                preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)),
            )
        self.assertEqual((os.listdir(), stored_step("c.h5")), (["c.h5"], 5))

    def test_signals_save_and_stop(self):
        job = self.start(f"{SMALL} --nbiter 1000000000000 --checkpoint c.h5 --freq_diag 1000000000")
        self.wait_for(Path("data/heat3d/u_xy_it000000.csv").exists)
        job.send_signal(signal.SIGUSR1)
        self.wait_for(Path("c.h5").exists)
        self.assertIsNone(job.poll())
        job.terminate()
        _, errors = job.communicate(timeout=60)
        self.assertIn(f"stopped at step {stored_step('c.h5')};", errors)

    def test_a_kill_leaves_what_was_written(self):
        line = "--checkpoint c.h5 --checkpoint-every 2 --series s.h5 --gif a.gif --frame-every 1"
        job = self.start(f"--grid 24 --freq_diag 0 --nbiter 100000 {line}")
        self.wait_for(lambda: Path("c.h5").exists() and stored_step("c.h5") > 4)
        job.kill()
        job.communicate()
        step = stored_step("c.h5")
        self.succeeds(f"--resume c.h5 --nbiter {step} -o v.npy")
        np.testing.assert_array_equal(series_of("s.h5")[1][step], np.load("v.npy"))
        with Image.open("a.gif") as animation:
            self.assertGreaterEqual(animation.n_frames, step - 1)


@unittest.skipUnless(MPIEXEC, "there is no MPI")
class Ranks(Case):
    def test_eight_ranks_make_a_cube(self):
        output = self.succeeds("--nx 16 --ny 16 --nz 16 --nbiter 50", 8)
        self.assertRegex(
            output,
            r"\AParallelization \(px, py, pz\) = 2, 2, 2\nLocal \(nx, ny, nz\) = 16, 16, 16\n"
            r"Global \(nx, ny, nz\) = 32, 32, 32\nL2_norm: 0.107106\n(.*\n){3}Bandwidth/GPU: .*\n"
            r"Flops/GPU: .*\ntotal .*\nMainLoop .*\nHeat .*\nHaloPack .*\nHaloUnpack .*\n"
            r"HaloComm .*\nIO .*\n\Z",
        )
        self.succeeds("--nx 32 --ny 32 --nz 32 --nbiter 50")
        self.assert_same_files("data/heat3d/u_xy_it000040.csv", "data/heat3d_mpi/u_xy_it000040.csv")

    def test_any_division_gives_the_same_bits(self):
        self.save_steel((50, 9, 501))
        self.succeeds(f"{STEEL} --nbiter 23 -o one.npy --png one.png --slice y=1")
        for ranks, options in [
            (1, ""),
            (2, "--pz 2 --overlap yes"),
            (2, "--px 2 --overlap yes"),
            (4, "--px 4"),
            (3, "--py 3"),
            (8, "--px 2 --py 2 --pz 2 --overlap yes"),
        ]:
            with self.subTest(options):
                line = f"{STEEL} --nbiter 23 -o many.npy --png many.png --slice y=1 {options}"
                self.succeeds(line, ranks)
                self.assert_same_files("one.npy", "many.npy")
                self.assert_same_files("one.png", "many.png")

    def test_a_run_resumes_on_other_ranks(self):
        self.save_steel()
        outputs = "--frame-every 7 --series"
        self.succeeds(f"{STEEL} --nbiter 30 -o whole.npy {outputs} whole.h5")
        self.succeeds(f"{STEEL} --nbiter 11 --checkpoint c.h5 {outputs} parts.h5", 4)
        self.succeeds(f"--resume c.h5 --nbiter 30 -o parts.npy {outputs} parts.h5", 3)
        self.assert_same_files("whole.npy", "parts.npy")
        np.testing.assert_array_equal(series_of("whole.h5")[1], series_of("parts.h5")[1])

    def test_a_signal_to_one_rank_stops_all_at_one_step(self):
        job = self.start(
            "--grid 40 --nbiter 1000000000 --checkpoint c.h5 --freq_diag 1000000000", 2
        )
        self.wait_for(Path("data/heat3d_mpi/u_xy_it000000.csv").exists)
        os.kill(youngest_descendant(job.pid), signal.SIGTERM)
        _, errors = job.communicate(timeout=60)
        step = stored_step("c.h5")
        self.assertIn(f"stopped at step {step};", errors)
        self.succeeds(f"--resume c.h5 --nbiter {step} -o saved.npy")
        self.succeeds(f"--grid 40 --nbiter {step} --freq_diag 0 -o direct.npy")
        self.assert_same_files("saved.npy", "direct.npy")

    def test_bad_input_is_refused_once(self):
        self.save_steel()
        for status, text, line in [
            (2, "px * py * pz is 8, but the number of ranks is 4", "--px 2 --py 2 --pz 2"),
            (2, "3 planes cannot be divided among 4 ranks", "--grid 9,9,3 --pz 4"),
            (1, "GiB of memory", "--nx 90000 --ny 90000 --nz 90000"),
            (1, "has the shape", f"{STEEL} --grid 8"),
            (2, "has no option", "--fast"),
            (1, "cannot write", "--grid 8 -o u.npy/v.npy"),
        ]:
            with self.subTest(line):
                self.fails(status, text, line, 4)


if __name__ == "__main__":
    trial = subprocess.run([BUILD / "systole", "matmul", "--size", "1"], capture_output=True)
    if b"is not available" in trial.stderr:
        sys.exit(77)
    unittest.main()
