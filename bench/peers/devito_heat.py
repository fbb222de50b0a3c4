"""Times Devito's 7-point stencil in f64, with OpenMP and its autotuned cache blocking.

Each line of input is "NZ NY NX STEPS", and is answered by the seconds of those steps. The halo is
left fixed, which spares Devito the periodic wrap.
"""

import functools
import sys
from typing import Any

import numpy as np
from devito import Eq, Grid, Operator, TimeFunction, configuration


@functools.lru_cache(maxsize=1)
def tuned(shape: tuple[int, ...]) -> tuple[Any, dict[str, int]]:
    grid = Grid(shape=shape, extent=tuple(n - 1.0 for n in shape), dtype=np.float64)
    u = TimeFunction(name="u", grid=grid, space_order=2)
    u.data[:] = 1 + np.random.default_rng(1).random(shape)
    operator = Operator(Eq(u.forward, u + 0.1 * u.laplace), subs=grid.spacing_map)
    arguments = operator.arguments(time_M=1000, autotune=("aggressive", "preemptive"))
    return operator, {
        name: size for name, size in arguments.items() if name.endswith("_size") and "_blk" in name
    }


def main() -> None:
    configuration["language"] = "openmp"
    configuration["log-level"] = "ERROR"
    print("ready", flush=True)
    for line in sys.stdin:
        *shape, steps = map(int, line.split())
        operator, blocks = tuned(tuple(shape))
        configuration["log-level"] = "ERROR"
        summary = operator.apply(time_M=steps - 1, **blocks)
        print(sum(section.time for section in summary.values()), flush=True)


if __name__ == "__main__":
    main()
