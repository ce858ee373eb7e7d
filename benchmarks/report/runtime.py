"""How fast the rewritten models run in onnxruntime, on one thread."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime as ort

from . import peers
from .architectures import Decoder, decoder, encoder, resnet
from .bench import Bench
from .page import Figures, duration, table, times

Feed = dict[str, Any]
STEP = "Decoder, one step with a cache of 4096"
MAX_ERROR = 1e-3


class Workload(NamedTuple):
    model: Path
    kind: str  # As onnxruntime's transformer optimizer calls it.
    feeds: dict[str, Feed]


def _transformers(bench: Bench) -> Iterator[Workload]:
    random = np.random.default_rng(0)
    # The full size has the widths of Qwen2.5-0.5B, and of BERT-base.
    layers, heads, inner = (1, 4, 256) if bench.is_quick else (2, 14, 4864)
    config = Decoder(layers, heads, 2, 64, inner, 4000, has_cache=True, folds_constants=True)

    def text(tokens: int, past: int = 0) -> Feed:
        ids = random.integers(0, 4000, (1, tokens))
        return {"input_ids": ids, "attention_mask": np.ones((1, past + tokens), np.int64)}

    def decoding(tokens: int, past: int) -> Feed:
        cache = {
            f"past_key_values.{layer}.{kind}": random.standard_normal((1, 2, past, 64), np.float32)
            for layer in range(layers)
            for kind in ("key", "value")
        }
        return {**text(tokens, past), **cache, "position_ids": np.arange(past, past + tokens)[None]}

    feeds = {STEP: decoding(1, 4096), "Decoder, a prompt of 256 tokens": decoding(256, 0)}
    yield Workload(bench.save("decoder", decoder(config)), "gpt2", feeds)
    bert = bench.save("encoder", encoder(layers, heads=2 if bench.is_quick else 12))
    yield Workload(bert, "bert", {"BERT at full width, 256 tokens": text(256)})


def _images(bench: Bench) -> Workload:
    width, side = (8, 32) if bench.is_quick else (64, 224)
    image = np.random.default_rng(0).standard_normal((1, 3, side, side), np.float32)
    model = bench.save("resnet", resnet(width, side))
    return Workload(model, "vit", {"ResNet-18, one image": {"image": image}})


def _session(model: Path) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _rewritten(bench: Bench, tool: peers.Peer, model: Path) -> ort.InferenceSession:
    tool(model, bench.scratch / "out.onnx")
    return _session(bench.scratch / "out.onnx")


def _graft(bench: Bench, *flags: str) -> peers.Peer:
    return lambda source, output: bench.graft("optimize", source, output, *flags)


def _error(session: ort.InferenceSession, export: ort.InferenceSession, feed: Feed) -> float:
    """Relative, in the worst output."""
    pairs = zip(session.run(None, feed), export.run(None, feed))
    return float(np.max([np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs]))


def _race(bench: Bench, sessions: dict[str, ort.InferenceSession], feed: Feed) -> dict[str, float]:
    """The fastest run of each. Taking turns spreads the machine's noise over all."""
    runs: dict[str, list[float]] = {name: [] for name in sessions}
    rounds, seconds = (2, 0) if bench.is_quick else (30, 3)
    deadline = time.perf_counter() + seconds
    while len(runs["export"]) < rounds or time.perf_counter() < deadline:
        for name, session in sessions.items():
            start = time.perf_counter()
            session.run(None, feed)
            runs[name].append(time.perf_counter() - start)
    return {name: min(each) for name, each in runs.items()}


def runtime(bench: Bench) -> Figures:
    ours = {
        "graft": _graft(bench),
        "graft for onnxruntime": _graft(bench, "--target", "onnxruntime"),
    }
    rows, shares = [], {}
    for model, kind, feeds in (*_transformers(bench), _images(bench)):
        theirs: dict[str, peers.Peer] = {
            "onnxslim": peers.SIMPLIFIERS["onnxslim"],
            "onnxscript": peers.fuse_with_onnxscript,
            "onnxruntime": partial(peers.fuse_with_onnxruntime, kind),
        }
        export = _session(model)
        sessions, faults = {"export": export}, {}
        for name, tool in {**ours, **theirs}.items():
            try:
                session = _rewritten(bench, tool, model)
                if all(_error(session, export, feed) <= MAX_ERROR for feed in feeds.values()):
                    sessions[name] = session
                else:
                    faults[name] = "wrong"
            except Exception as error:
                print(f"{name} fails on {model.name}: {error}", file=sys.stderr)
                faults[name] = "fails"
        if faults.keys() & ours.keys():
            raise RuntimeError(f"graft's result for {model.name} is no good: {faults}")
        for job, feed in feeds.items():
            seconds = _race(bench, sessions, feed)
            share = shares[job] = {name: each / seconds["export"] for name, each in seconds.items()}
            cells = (faults.get(name) or f"{share[name]:.2f}" for name in (*ours, *theirs))
            best_peer = min(each for name, each in share.items() if name not in ours)
            gain = times(best_peer / share["graft for onnxruntime"])
            rows.append([job, duration(seconds["export"]), *cells, gain])
    step = shares.pop(STEP)
    least = min(share["graft"] for share in shares.values())
    return {
        "runtime": table(["Run", "Export", *ours, *theirs, "graft's lead"], rows),
        "decoding-headline": (
            f"A decoding step with a cache of 4096 tokens runs in {step['graft']:.2f} of the "
            f"export's time, and in {step['graft for onnxruntime']:.2f} with `--target onnxruntime`."
        ),
        "no-gain-headline": (
            "The best that graft does for BERT, ResNet-18 or a decoder's prompt is "
            f"{least:.2f} of the export's time."
        ),
    }


def quantized(bench: Bench) -> Figures:
    rows = []
    for model, _, feeds in _transformers(bench):
        (job, feed), export = next(iter(feeds.items())), _session(model)
        simple = bench.scratch / "simple.onnx"
        bench.graft("optimize", model, simple)
        for scheme, quantizer in peers.QUANTIZERS.items():
            flags = ("--quantize", scheme)
            sessions = {
                "graft": _rewritten(bench, _graft(bench, *flags), model),
                "target": _rewritten(bench, _graft(bench, *flags, "--target=onnxruntime"), model),
                "peer": _rewritten(bench, quantizer, simple),
            }
            seconds = _race(bench, {"export": export, **sessions}, feed)
            cells = (
                f"{seconds[name] / seconds['export']:.2f} ({_error(session, export, feed):.1%})"
                for name, session in sessions.items()
            )
            rows.append([job, f"`{scheme}`", *cells, times(seconds["peer"] / seconds["target"])])
    header = ["Run", "Scheme", "graft", "graft for onnxruntime", "onnxruntime", "graft's lead"]
    return {"quantized": table(header, rows)}
