"""graft's Python module beside other Python packages, on models in memory."""

from __future__ import annotations

import statistics
import timeit
from collections.abc import Callable
from typing import Any

import onnx
import onnx.inliner
import onnx.printer
import onnx_ir
from onnxscript.rewriter import pattern

import graft

from . import peers
from .bench import BERT, ROOT, Bench, best_seconds
from .page import Figures, duration, table, times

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
HEADER = ["Job", "graft", "Peer", "Its time", "graft's lead"]


def _row(job: str, ours: float, peer: str, theirs: float) -> list[str]:
    return [job, duration(ours), peer, duration(theirs), times(theirs / ours)]


def _percentiles(action: Callable[[], object], runs: int) -> list[float]:
    """The median and the 99th."""
    seconds = timeit.repeat(action, number=1, repeat=runs)
    return statistics.quantiles(seconds, n=100, method="inclusive")[49::49]


def python(bench: Bench) -> Figures:
    bert, runs = BERT.read_bytes(), 2 if bench.is_quick else 50
    ours = _percentiles(lambda: graft.load(bert).optimize().to_bytes(), 20 * runs)
    theirs = _percentiles(lambda: peers.basic_session(bert), runs)
    jobs = ("Load, optimize and save BERT: median", "The same: 99th percentile")
    rows = [_row(job, a, "onnxruntime", b) for job, a, b in zip(jobs, ours, theirs)]

    nested = (ROOT / "examples/bert_functions.onnx").read_bytes()
    inline = onnx.inliner.inline_local_functions
    rows.append(
        _row(
            "Load, inline and save BERT",
            best_seconds(lambda: graft.load(nested).inline().to_bytes()),
            "`onnx.inliner`",
            best_seconds(lambda: inline(onnx.load_from_string(nested)).SerializeToString()),
        )
    )
    model, proto = graft.load(bert), onnx.load(BERT)
    printer = best_seconds(lambda: onnx.printer.to_text(proto))
    rows.append(_row("Print a loaded BERT", best_seconds(model.to_text), "`onnx.printer`", printer))
    return {"python": table(HEADER, rows)}


def _near_misses() -> list[str]:
    """99 rules, many of which match in their last two nodes."""
    return [
        RULE.format(name=f"{root}{number}", nodes=f"t = Tanh(x) u = {inner} y = {root}(u, x)")
        for root in ROOTS
        for number, inner in enumerate(INNER)
    ]


def rules(bench: Bench) -> Figures:
    def whole_job(**options: Any) -> float:
        return best_seconds(lambda: graft.load(bench.mixtral).optimize(**options).to_bytes())

    one_rule: dict[str, Any] = {"rules": graft.Rules(SILU), "passes": "Silu"}
    copies = [graft.load(bench.mixtral) for _ in range(5)]
    alone = min(timeit.repeat(lambda: copies.pop().optimize(**one_rule), number=1, repeat=5))

    silu = pattern.RewriteRule(
        lambda op, x: op.Mul(x, op.Sigmoid(x)), lambda op, x: op.Silu(x, _domain="acme")
    )
    start = timeit.default_timer()
    model = onnx_ir.load(bench.mixtral)
    loaded = timeit.default_timer()
    fired = pattern.RewriteRuleSet([silu], commute=True).apply_to_model(model)
    rewritten = timeit.default_timer()
    onnx_ir.to_proto(model).SerializeToString()
    end = timeit.default_timer()
    if fired != graft.load(bench.mixtral).optimize(**one_rule).report.counts["Silu"]:
        raise RuntimeError("graft and onnxscript did not do the same work")

    rows = [
        _row("Load, apply one rule and save", whole_job(**one_rule), "onnxscript", end - start),
        _row("The rule alone", alone, "onnxscript", rewritten - loaded),
    ]
    plain, many = whole_job(), whole_job(rules=graft.Rules("".join([*_near_misses(), SILU])))
    note = (
        f"Loading, optimizing and saving takes {duration(plain)} without rules of your own, and "
        f"{duration(many)} with 100 of them: {times(many / plain)} as long.\n"
    )
    return {"rules": f"{table(HEADER, rows)}\n{note}"}
