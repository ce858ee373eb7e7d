"""Draws the `optimize` lines of the speed scoreboard: chart.py < OUTPUT > docs/speed.svg"""

from __future__ import annotations

import math
import re
import sys
from html import escape

LINE = re.compile(r"(\S+) optimize: graft ([\d.]+) ms, (.+) (>?)(\d+) ms:")
LEFT, WIDTH, ROW = 150, 760, 22
PIXELS_PER_DECADE = 105


def x_of(milliseconds: float) -> float:
    return LEFT + math.log10(milliseconds) * PIXELS_PER_DECADE


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def bar(y: int, tool: str, milliseconds: float, over: bool) -> str:
    time = f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"
    colour = "#1f6feb" if tool == "graft" else "#afb8c1"
    return (
        text(LEFT - 8, y + 12, tool, 'text-anchor="end"')
        + f'<rect x="{LEFT}" y="{y}" width="{x_of(milliseconds) - LEFT:.0f}" height="16" fill="{colour}"/>'
        + text(x_of(milliseconds) + 6, y + 12, f"stopped at {time}" if over else time)
    )


def main() -> None:
    models: dict[str, dict[str, tuple[float, bool]]] = {}
    for model, ours, peer, over, theirs in LINE.findall(sys.stdin.read()):
        models.setdefault(model, {"graft": (float(ours), False)})[peer] = (
            float(theirs),
            bool(over),
        )
    parts = [
        text(10, 20, "Time to optimize, file to file (logarithmic, from 1 ms)", 'font-size="15"')
    ]
    y = 34
    for model, times in models.items():
        parts.append(text(10, y + 14, model, 'font-weight="bold"'))
        for tool, (milliseconds, over) in times.items():
            y += ROW
            parts.append(bar(y, tool, milliseconds, over))
        y += ROW + 6
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="13">'
    )
    print('<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
