"""Spells figures, and puts them into the manual."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from .bench import ROOT, Cost

# By the name in a page's `<!-- figure NAME -->`, or by the name of a file in docs/.
Figures = dict[str, str]

PAGES = (ROOT / "README.md", ROOT / "docs/performance.md")
PLACE = re.compile(r"(<!-- figure (\S+) -->).*?(<!-- end -->)", re.DOTALL)


def _rounded(number: float) -> str:
    return f"{number:,.{0 if number >= 10 else 1 if number >= 2 else 2}f}"


def duration(seconds: float) -> str:
    return f"{_rounded(seconds * 1e3)} ms" if seconds < 1 else f"{_rounded(seconds)} s"


def taken(cost: Cost) -> str:
    return "over " * cost.was_stopped + duration(cost.seconds)


def size(count: int) -> str:
    return f"{count / 2**20:,.0f} MiB" if count < 2**30 else f"{count / 2**30:.1f} GiB"


def times(ratio: float) -> str:
    return f"{_rounded(ratio)}×"


def lead(ours: Cost, theirs: Cost) -> str:
    return "over " * theirs.was_stopped + times(theirs.seconds / ours.seconds)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    return "\n".join(lines) + "\n"


def write(figures: Figures) -> None:
    """A figure of whole lines gets a paragraph of its own. Any other stays within its line."""

    def filled(place: re.Match[str]) -> str:
        text = figures.get(place[2])
        if text is None:
            return place[0]
        return place[1] + (f"\n\n{text}\n" if text.endswith("\n") else text) + place[3]

    for page in PAGES:
        page.write_text(PLACE.sub(filled, page.read_text()))
    for name, text in figures.items():
        if name.endswith(".svg"):
            (ROOT / "docs" / name).write_text(text)
