"""Times rules that are written as text: 100 beside none, and one beside onnxscript's rewriter.

    python benchmarks/text_rules.py MODEL [RUNS]

The model should have x * Sigmoid(x), as Mixtral does. Times are CPU time in this process.
"""

from __future__ import annotations

import collections
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import onnx_ir
from onnxscript.rewriter import pattern

import graft

Loaded = TypeVar("Loaded")

RULE = """
<domain: "match", opset_import: ["": 17]>
{name} (x) => (y) {{ {nodes} }}
<domain: "replace", opset_import: ["acme": 1]>
{name} (x) => (y) {{ y = acme.{name}(x) }}
"""
SILU = RULE.format(name="Silu", nodes="s = Sigmoid(x) y = Mul(x, s)")
# The commonest operators of language models, so that each rule has many nodes to look at.
ROOTS = ("Mul", "Add", "MatMul", "Div", "Reshape", "Gather", "Expand", "Unsqueeze", "Pow")
INNER = (
    *(f"{op}(t)" for op in ("Sigmoid", "Sqrt", "Neg", "Transpose", "Softmax", "Shape")),
    *(f"{op}(t, x)" for op in ("Mul", "Add", "MatMul", "Reshape", "Gather")),
)


def near_misses() -> list[str]:
    """99 rules, many of which match in their last two nodes."""
    return [
        RULE.format(name=f"{root}{number}", nodes=f"t = Tanh(x) u = {inner} y = {root}(u, x)")
        for root in ROOTS
        for number, inner in enumerate(INNER)
    ]


def least_seconds(load: Callable[[], Loaded], act: Callable[[Loaded], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        model = load()
        start = time.process_time()
        act(model)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    path, runs = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5
    fired: collections.Counter[str] = collections.Counter()

    def ours(**options: Any) -> float:
        def act(model: graft.Model) -> None:
            fired["graft"] = model.optimize(**options).report.counts.get("Silu", 0)

        return least_seconds(lambda: graft.load(path), act, runs)

    def whole_job(**options: Any) -> float:
        return least_seconds(
            lambda: path, lambda source: graft.load(source).optimize(**options).to_bytes(), runs
        )

    hundred = graft.Rules("".join([*near_misses(), SILU]))
    for job, timed in [("load, optimize, save", whole_job), ("optimize alone", ours)]:
        plain, many = timed(), timed(rules=hundred)
        print(
            f"{job}: {plain * 1e3:.0f} ms, with 100 rules {many * 1e3:.0f} ms: {many / plain:.2f}x"
        )

    def silu(op: Any, x: Any) -> Any:
        return op.Mul(x, op.Sigmoid(x))

    def fused(op: Any, x: Any) -> Any:
        return op.Silu(x, _domain="acme")

    theirs = pattern.RewriteRuleSet([pattern.RewriteRule(silu, fused)], commute=True)
    one_rule: dict[str, Any] = {"rules": graft.Rules(SILU), "passes": "Silu"}

    start = time.process_time()
    model = onnx_ir.load(path)
    loaded = time.process_time()
    fired["onnxscript"] = theirs.apply_to_model(model)
    rewritten = time.process_time()
    onnx_ir.to_proto(model).SerializeToString()
    end = time.process_time()
    for job, own, peer in [
        ("load, one rule, save", whole_job(**one_rule), end - start),
        ("the rule alone", ours(**one_rule), rewritten - loaded),
    ]:
        print(f"{job}: graft {own * 1e3:.1f} ms, onnxscript {peer * 1e3:.0f} ms: {peer / own:.0f}x")
    print(f"rewrites: {dict(fired)}")
    if fired["graft"] != fired["onnxscript"]:
        sys.exit("the two did not do the same work")


if __name__ == "__main__":
    main()
