"""What a user of NumPy would run in place of systole: "COMMAND OUTPUT INPUT...".

conv is padded by half the window.
"""

import sys

import numpy as np


def main() -> None:
    command, output, *paths = sys.argv[1:]
    first, *others = map(np.load, paths)
    if command == "sort":
        first.sort()
        np.save(output, first)
    elif command == "matmul":
        np.save(output, first @ others[0])
    else:
        side = others[0].shape[-1]
        padded = np.pad(first, [(0, 0)] * 2 + [(side // 2, side // 2)] * 2)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (2, 3))
        np.save(output, np.einsum("ncpqrs,kcrs->nkpq", windows, others[0], optimize=True))


if __name__ == "__main__":
    main()
