"""What `Model.cost` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class CostRow:
    """The cost of the node `name`, or of all `count` nodes of the operator `op`."""

    name: str
    op: str
    count: int
    macs: int | str
    parameters: int
    weight_bytes: int
    peak_activation_bytes: int | str


@dataclass(frozen=True)
class Cost:
    """What a run takes. A figure that depends on a dynamic dim is a formula."""

    macs: int | str
    parameters: int
    weight_bytes: int
    peak_activation_bytes: int | str
    operators: tuple[CostRow, ...] = field(repr=False)
    nodes: tuple[CostRow, ...] = field(repr=False)
    uncounted: tuple[str, ...]


def cost_of(report: Mapping[str, Any]) -> Cost:
    total = CostRow(**report["total"])
    return Cost(
        total.macs,
        total.parameters,
        total.weight_bytes,
        total.peak_activation_bytes,
        tuple(CostRow(**row) for row in report["operators"]),
        tuple(CostRow(**row) for row in report["nodes"]),
        tuple(report["uncounted"]),
    )
