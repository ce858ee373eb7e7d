"""Draws times as bars on a logarithmic scale."""

from __future__ import annotations

import math
from html import escape

from .bench import Cost
from .page import duration

LEFT, WIDTH, ROW = 150, 760, 22
PIXELS_PER_DECADE = 105


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def _bar(y: int, tool: str, cost: Cost) -> str:
    length = max(1, math.log10(cost.seconds * 1e3) * PIXELS_PER_DECADE)
    colour = "#1f6feb" if tool == "graft" else "#afb8c1"
    label = "stopped at " * cost.was_stopped + duration(cost.seconds)
    return (
        _text(LEFT - 8, y + 12, tool, 'text-anchor="end"')
        + f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="16" fill="{colour}"/>'
        + _text(LEFT + length + 6, y + 12, label)
    )


def draw(title: str, models: dict[str, dict[str, Cost]]) -> str:
    parts = [_text(10, 20, f"{title} (logarithmic, from 1 ms)", 'font-size="15"')]
    y = 34
    for model, costs in models.items():
        parts.append(_text(10, y + 14, model, 'font-weight="bold"'))
        for tool, cost in costs.items():
            y += ROW
            parts.append(_bar(y, tool, cost))
        y += ROW + 6
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="13">'
    return "\n".join([start, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
