"""Checks that includes point down the layers, and that programs use only the public headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["base", "sched", "device", "array", "graph", "ops", "io", "mpi"]
INCLUDE = re.compile(r'^\s*#\s*include "([^"]+)"', re.MULTILINE)
SOURCES = {".c", ".h", ".inc", ".cu", ".cuh", ".cpp"}


def includes(folder: str) -> Iterator[tuple[Path, Path]]:
    for path in sorted(Path(folder).rglob("*")):
        if path.suffix in SOURCES:
            for name in INCLUDE.findall(path.read_text()):
                yield path, Path(name)


def backends_of(path: Path) -> set[str]:
    return {"cuda", "opencl"}.intersection(path.parts)


def faults() -> Iterator[str]:
    for path, header in includes("src"):
        if header.parts[0] not in LAYERS[: LAYERS.index(path.parts[1]) + 1]:
            yield f"{path} includes {header}, which is not in its layer or below"
        elif backends_of(header) - backends_of(path):
            yield f"{path} includes {header}, which is for one backend"
    for folder in "include", "cli", "examples", "bench":
        for path, header in includes(folder):
            if header.parts[0] in [*LAYERS, ".."]:
                yield f"{path} includes {header}, which is not public"
    for path, header in includes("apps"):
        if header.parts[0] in [*LAYERS[1:], ".."]:
            yield f"{path} includes {header}, which is neither public nor in base"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
