"""Draws the README's table of speeds: python3 scripts/chart.py > docs/images/speed.svg"""

import math
import re
from html import escape
from pathlib import Path

ROW = re.compile(r"^\| (.+) \| (.+) \| ([\d.]+)(?: to ([\d.]+))? \|$", re.MULTILINE)
LEFT, DOUBLING, PITCH = 520, 64, 24


def place(ratio: float) -> int:
    return round(LEFT + DOUBLING * math.log2(ratio))


def bar(y: int, ratio: float, colour: str) -> str:
    x, width = min(LEFT, place(ratio)), abs(place(ratio) - LEFT)
    return f'<rect x="{x}" y="{y - 12}" width="{width}" height="15" fill="{colour}"/>'


def main() -> None:
    rows = ROW.findall((Path(__file__).parent.parent / "README.md").read_text())
    bottom = PITCH * (len(rows) + 1)
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 920 {bottom + 12}"'
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    )
    for ratio in 1, 2, 4, 8, 16, 32:
        print(f'<path d="M{place(ratio)} 26V{bottom + 8}" stroke="#ddd"/>')
        print(f'<text x="{place(ratio)}" y="20" text-anchor="middle">{ratio}x</text>')
    for y, (case, peer, least, most) in zip(range(2 * PITCH, bottom + 1, PITCH), rows, strict=True):
        print(
            f'<text x="{LEFT - 16}" y="{y}" text-anchor="end">{escape(case)}'
            f' <tspan fill="#666">beside {escape(peer)}</tspan></text>'
        )
        print(bar(y, float(most or least), "#a9c8e8"))
        print(bar(y, float(least), "#1f5fa8" if float(least) >= 1 else "#c0392b"))
        label = f"{least} to {most}" if most else least
        print(f'<text x="{place(float(most or least)) + 6}" y="{y}">{label}</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
