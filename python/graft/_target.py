"""What the consumer of a model can take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from graft._arguments import listed


@dataclass(frozen=True)
class Target:
    """A consumer, described by how it differs from the target named `base`.

    With a `base` of None it takes all that the standard allows.
    """

    base: str | None = "standard"
    ops: Sequence[str] = ()
    """If not empty, no other operator is created."""
    kernels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The types for which an operator may be created: `{"com.acme.Gelu": ["float"]}`."""
    keeps: Sequence[str] = ()
    """Further patterns that it wants left whole."""
    mishandles: Sequence[str] = ()
    """Further forms that it refuses, gets wrong or runs slowly."""
    without: Sequence[str] = ()
    """The patterns and forms of the base that do not apply to it."""


def _kernel(label: str, types: Sequence[str]) -> dict[str, object]:
    domain, _, op = label.replace(":", ".").rpartition(".")
    return {"domain": domain, "op": op, "types": listed(types)}


def described(target: str | Target) -> dict[str, object]:
    """As python/targets.cc reads it."""
    if isinstance(target, str):
        target = Target(target)
    return {
        "base": target.base,
        "ops": listed(target.ops),
        "kernels": [_kernel(label, types) for label, types in target.kernels.items()],
        "keeps": listed(target.keeps),
        "mishandles": listed(target.mishandles),
        "without": listed(target.without),
    }
