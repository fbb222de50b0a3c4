"""Runs SCALE-Sim on a topology of one convolution, with its traces off.

The arguments are the configuration, the topology, a folder and a limit in seconds. It prints the
seconds taken, without Python's start, its peak memory in KiB, and its Total Cycles.
"""

import resource
import signal
import sys
import time
from pathlib import Path

from scalesim.scale_sim import scalesim


def main() -> None:
    config, topology, folder, limit = sys.argv[1:]
    layout = Path(folder) / "layout.csv"
    layout.write_text("It needs a layout, even one that is not used\n")
    signal.alarm(int(limit))
    start = time.perf_counter()
    simulator = scalesim(
        save_disk_space=True, verbose=False, config=config, topology=topology, layout=str(layout)
    )
    simulator.run_scale(top_path=folder)
    seconds = time.perf_counter() - start
    report = Path(folder) / simulator.config.get_run_name() / "COMPUTE_REPORT.csv"
    cycles = report.read_text().splitlines()[1].split(",")[2]
    print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, cycles)


if __name__ == "__main__":
    main()
