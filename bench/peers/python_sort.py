"""Times the sort of the library that its argument names: numpy, or torch on a GPU.

Each line of input is "AXIS INDICES FILE", and is answered by the median seconds of sorting a copy
of that .npy file; or, if INDICES is 1, of finding its stable indices. torch always finds indices.
"""

import importlib
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np


def sorter(library: str, axis: int, with_indices: bool, path: str) -> Callable[[], object]:
    keys = np.load(path)
    copy = keys.copy()

    def by_numpy() -> None:
        np.copyto(copy, keys)
        copy.sort(axis)

    if library == "numpy":
        return (lambda: keys.argsort(axis, kind="stable")) if with_indices else by_numpy
    torch = importlib.import_module("torch")
    resident = torch.from_numpy(keys).cuda()
    return lambda: (resident.sort(dim=axis, stable=with_indices), torch.cuda.synchronize())


def measure(sort: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.02:
        start = time.perf_counter()
        sort()
        times.append(time.perf_counter() - start)
    return statistics.median_low(times)


def main() -> None:
    importlib.import_module(sys.argv[1])
    print("ready", flush=True)
    for line in sys.stdin:
        axis, with_indices, path = line.rstrip("\n").split(" ", 2)
        print(measure(sorter(sys.argv[1], int(axis), with_indices == "1", path)), flush=True)


if __name__ == "__main__":
    main()
