"""Times NumPy's sort.

Each line of input is "AXIS INDICES FILE", and is answered by the median seconds of sorting a copy
of that .npy file; or, if INDICES is 1, of finding its stable indices.
"""

import statistics
import sys
import time

import numpy as np


def measure(axis: int, with_indices: bool, path: str) -> float:
    keys = np.load(path)
    copy = keys.copy()
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.02:
        start = time.perf_counter()
        if with_indices:
            keys.argsort(axis, kind="stable")
        else:
            np.copyto(copy, keys)
            copy.sort(axis)
        times.append(time.perf_counter() - start)
    return statistics.median_low(times)


def main() -> None:
    print("ready", flush=True)
    for line in sys.stdin:
        axis, with_indices, path = line.rstrip("\n").split(" ", 2)
        print(measure(int(axis), with_indices == "1", path), flush=True)


if __name__ == "__main__":
    main()
