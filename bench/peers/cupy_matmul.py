"""Times CuPy's product of resident matrices.

Each line of input is "DEVICE TYPE N", and is answered by the median seconds of one product and the
wait for it.
"""

import statistics
import sys
import time

import cupy


def measure(kind: str, n: int) -> float:
    if kind == "i32":
        a, b = cupy.random.randint(-(2**31), 2**31 - 1, (2, n, n), dtype=cupy.int32)
    else:
        a, b = cupy.random.uniform(-1, 1, (2, n, n), dtype=f"float{kind[1:]}")
    c = cupy.empty_like(a)
    times = []
    for _ in range(8):
        cupy.cuda.Device().synchronize()
        start = time.perf_counter()
        cupy.matmul(a, b, out=c)
        cupy.cuda.Device().synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def main() -> None:
    print("ready", flush=True)
    for line in sys.stdin:
        device, kind, n = line.split()
        with cupy.cuda.Device(int(device)):
            print(measure(kind, int(n)), flush=True)


if __name__ == "__main__":
    main()
