"""How long the work on a graph takes, and what is left of the graph."""

from __future__ import annotations

import json
import os
import subprocess
from functools import partial

import onnx

from . import chart, peers
from .architectures import Decoder, decoder, resnet
from .bench import BERT, Bench, count_nodes, in_child
from .page import Figures, duration, lead, size, table, taken, times

# A peer is stopped once it has taken this many times as long as graft, within these seconds.
PATIENCE, LEAST_WAIT, LONGEST_WAIT = 400, 15, 45


def simplify(bench: Bench) -> Figures:
    output, rows, bars = bench.scratch / "out.onnx", [], {}
    for name, model in {"BERT": BERT, **bench.large_graphs}.items():
        ours = bench.cost("optimize", model, output)
        limit = 1 if bench.is_quick else min(max(PATIENCE * ours.seconds, LEAST_WAIT), LONGEST_WAIT)
        theirs = {
            tool: in_child(partial(peer, model, output), output, limit)
            for tool, peer in peers.SIMPLIFIERS.items()
        }
        nodes, fastest = f"{count_nodes(model):,}", min(theirs.values())
        costs = bars[f"{name}, {nodes} nodes"] = {"graft": ours, **theirs}
        peak = size(ours.peak_bytes)
        rows.append([name, nodes, *map(taken, costs.values()), lead(ours, fastest), peak])
        if model == bench.llama:
            headline = (
                f"A Llama graph of {nodes} nodes takes {taken(ours)}. The fastest of onnxslim, "
                f"onnxscript and onnxruntime takes {lead(ours, fastest)} as long."
            )
    header = ["Model", "Nodes", "graft", *peers.SIMPLIFIERS, "graft's lead", "graft's memory"]
    return {
        "simplify": table(header, rows),
        "simplify-headline": headline,
        "speed.svg": chart.draw("Time to simplify, file to file", bars),
    }


def nodes(bench: Bench) -> Figures:
    models = {
        "Llama, 2 layers": bench.save("short_llama", decoder(Decoder(layers=2))),
        "Mixtral, 1 layer": bench.save("short_mixtral", decoder(Decoder(layers=1, experts=8))),
        "ResNet-18": bench.save("narrow_resnet", resnet(width=8, side=32)),
    }
    optimize: peers.Peer = partial(bench.graft, "optimize")
    output, rows = bench.scratch / "out.onnx", []
    for name, model in (models if bench.is_quick else {"BERT": BERT, **models}).items():
        left = []
        for tool in (optimize, *peers.SIMPLIFIERS.values()):
            tool(model, output)
            left.append(count_nodes(output))
        counts = (f"{count:,}" for count in (count_nodes(model), *left))
        rows.append([name, *counts, f"{left[0] / min(left[1:]):.2f}"])
    header = ["Model", "Before", "graft", *peers.SIMPLIFIERS, "graft ÷ best peer"]
    return {"nodes": table(header, rows)}


def verbs(bench: Bench) -> Figures:
    infer = peers.with_onnx(partial(onnx.shape_inference.infer_shapes, data_prop=True))
    jobs = [
        ("`optimize`", "optimize", "out.onnx", "`onnx.load` and `save` alone", peers.load_and_save),
        ("`convert`", "convert", "out.onnx", "`onnx.load` and `save`", peers.load_and_save),
        ("`convert` to text", "convert", "out.onnxtxt", "`onnx.printer`", peers.load_and_save),
        ("`infer`", "infer", "out.onnx", "`onnx.shape_inference`", infer),
    ]
    rows = []
    for job, verb, file, peer_name, peer in jobs:
        output = bench.scratch / file
        for name, model in bench.large_graphs.items():
            ours = bench.cost(verb, model, output)
            theirs = in_child(partial(peer, model, output), output)
            rows.append([job, name, taken(ours), peer_name, taken(theirs), lead(ours, theirs)])
    return {"verbs": table(["Job", "Model", "graft", "Peer", "Its time", "graft's lead"], rows)}


def libprotobuf(bench: Bench) -> Figures:
    rows = []
    for name, model in bench.large_graphs.items():
        flags = ["--benchmark_format=json", "--benchmark_repetitions=15"]
        flags.append("--benchmark_enable_random_interleaving=true")
        flags.append(f"--benchmark_min_time={0.01 if bench.is_quick else 0.2}")
        report = subprocess.check_output([os.environ["GRAFT_LIBPROTOBUF"], model, *flags])
        runs = [run for run in json.loads(report)["benchmarks"] if run["run_type"] == "iteration"]
        for job, our_run, their_job, their_run in (
            ("Read", "read", "Parse", "read"),
            ("Read and write", "read_and_write", "Parse and serialize", "read_and_write"),
            ("Read, optimize and write", "optimize", "Parse and serialize", "read_and_write"),
        ):
            ours, theirs = (
                min(run["real_time"] for run in runs if run["name"].endswith(ending)) / 1e3
                for ending in (f"/{our_run}/graft", f"/{their_run}/libprotobuf")
            )
            rows.append(
                [name, job, duration(ours), their_job, duration(theirs), times(theirs / ours)]
            )
    header = ["Model", "graft's job", "Time", "libprotobuf's job", "Time", "graft's lead"]
    return {"libprotobuf": table(header, rows)}
