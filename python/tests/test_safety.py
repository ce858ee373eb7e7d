"""No sequence of calls crashes the interpreter or leaves a model that breaks the IR's rules."""

import contextlib
import copy
import gc
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graft


def test_a_handle_keeps_its_model_alive(text):
    node = graft.parse(text).graph.nodes[0]
    gc.collect()
    assert node.inputs[0].name == "w"


def test_an_erased_part_raises_even_after_its_slot_is_reused(model):
    transpose, function = model.graph.nodes[0], model.functions[0]
    branch = model.graph.nodes[-1].subgraphs[0]
    inner = branch.nodes[0].output
    del model.graph.nodes[-1].attributes["then_branch"]
    model.optimize()
    for _ in range(50):
        model.graph.add_node("Neg", model.graph.inputs[:1]).output  # noqa: B018
    for handle in (transpose, function, branch, inner):
        assert handle.is_erased and "erased" in repr(handle)
        with pytest.raises(graft.ErasedError):
            handle.name  # noqa: B018


def test_edits_that_would_break_the_graph_change_nothing(model):
    graph, before = model.graph, model.to_bytes()
    h, twice = graph.value("h"), graph.value("twice")
    inner = graph.nodes[-1].subgraphs[0].nodes[0]
    edits = {
        "cannot read": [
            lambda: h.producer.set_input(0, h),
            lambda: h.producer.set_input(0, twice),
            lambda: inner.set_input(0, graph.outputs[0]),
            lambda: graph.set_output(0, inner.output),
            lambda: graph.add_node("Neg", model.functions[0].body.inputs),
            lambda: h.replace_all_uses_with(twice),
        ],
        "another model": [lambda: h.producer.set_input(0, model.copy().graph.inputs[0])],
        "another graph": [lambda: graph.add_node("Neg", [h], before=inner)],
        "still in use": [h.producer.erase, graph.inputs[0].erase],
        "no (in|out)put": [lambda: h.producer.set_input(2**40, h), lambda: graph.remove_output(-1)],
    }
    for message, attempts in edits.items():
        for attempt in attempts:
            with pytest.raises(graft.Error, match=message):
                attempt()
    assert model.to_bytes() == before


def test_recursion_and_nesting_are_refused(model):
    graph = model.graph
    with pytest.raises(graft.Error, match="64 deep"):
        while True:
            graph = graph.add_node("If").add_subgraph("then_branch")
    body = model.functions[0].body
    body.add_node("Twice", body.inputs, domain="lib")
    assert "lib.Twice(p)" in model.to_text()
    for verb in (model.inline, model.optimize, model.infer_shapes, model.to_bytes):
        with pytest.raises(graft.Error, match="Twice"):
            verb()


def test_a_reference_is_not_taken_for_a_list(model):
    with pytest.raises(TypeError, match="alpha"):
        model.functions[0].body.nodes[0].attributes["alpha"] = graft.Reference("slope")


def test_handles_cannot_be_forged(model):
    for key in (-5, 10**6, 1 << 40):
        assert graft.Node(model, key).is_erased
    with pytest.raises(TypeError):
        copy.copy(model.graph)
    with pytest.raises(ValueError):
        graft.Model(object(), False).optimize()


OPS = [
    "Add",
    "Relu",
    "Reshape",
    "Concat",
    "If",
    "Loop",
    "Scan",
    "Constant",
    "Identity",
    "Split",
    "Transpose",
    "Conv",
    "Twice",
    "Return",
    "Cast",
]
NAMES = ["", "x", "y", "h", "axis", "to", "value", "perm", "body", "then_branch", "else_branch"]
ITEMS = [0, -1, 2**62, 1.5, "a", [], [1, 0], np.int64([2, -1]), np.float32(1), np.array(True)]


def edit_at_random(model, seed, steps):
    """Returns how many edits were accepted. Handles are kept, so many are stale."""
    rng = random.Random(seed)
    pick = rng.choice
    graphs, nodes = [model.graph], [model.graph.add_node("Neg")]
    values = [model.graph.add_initializer(1)]

    def look():
        for root in (model.graph, *(function.body for function in model.functions)):
            graphs.append(root)
            values.extend((*root.inputs, *root.initializers))
            for node in root.walk():
                nodes.append(node)
                graphs.extend(node.subgraphs)
                values.extend(filter(None, node.outputs))

    def some_values():
        return [pick([None, *values[-30:]]) for _ in range(rng.randrange(4))]

    def add_node():
        op, before = pick(OPS), pick([None, pick(nodes)])
        graph, domain = before.graph if before else pick(graphs), "lib" if op == "Twice" else ""
        outputs = [pick([None, *NAMES]) for _ in range(rng.randrange(3))]
        nodes.append(
            graph.add_node(op, some_values(), outputs=outputs, before=before, domain=domain)
        )
        values.extend(filter(None, nodes[-1].outputs))

    edits = [
        add_node,
        add_node,
        lambda: pick(nodes).erase(),
        lambda: pick(values).erase(),
        lambda: pick(nodes).set_input(rng.randrange(3), pick(values)),
        lambda: setattr(pick(nodes), "inputs", some_values()),
        lambda: setattr(pick(nodes), "op_type", pick(OPS)),
        lambda: setattr(pick(values), "name", pick(NAMES)),
        lambda: setattr(pick(values), "type", pick([None, "int64[2]", "float[n]", "seq(bool)"])),
        lambda: setattr(pick(values), "initializer", pick(ITEMS)),
        lambda: pick(nodes).attributes.update({pick(NAMES): pick(ITEMS)}),
        lambda: pick(nodes).attributes.pop(pick(NAMES), None),
        lambda: graphs.append(pick(nodes).add_subgraph(pick(NAMES))),
        lambda: pick(values).replace_all_uses_with(pick(values)),
        lambda: values.append(pick(graphs).add_input(pick(NAMES), "float[2]")),
        lambda: values.append(pick(graphs).add_initializer(pick(ITEMS), pick(NAMES))),
        lambda: pick(graphs).add_output(pick(values)),
        lambda: pick(graphs).set_output(0, pick(values)),
        lambda: pick(graphs).remove_output(1),
        lambda: pick(graphs).import_opset(pick(["", "lib"]), pick([1, 9, 18, 2**62])),
        lambda: (str(pick(nodes)), pick(values).uses, pick(values).constant),
    ]
    verbs = [
        model.optimize,
        model.inline,
        model.infer_shapes,
        model.to_bytes,
        model.to_text,
        model.check,
        lambda: model.copy().partition(max_batch_size=pick([None, 4])),
        lambda: model.extract(outputs=[pick(values).name]),
        lambda: model.convert_opset(pick([11, 21])),
        lambda: model.bounds(4),
        lambda: model.fix_inputs({pick(NAMES): [1, 2]}),
        lambda: setattr(model, "ir_version", pick([3, 10])),
    ]
    accepted = 0
    for step in range(steps):
        with contextlib.suppress(graft.Error):
            if step % 20 == 0:
                look()
            pick(verbs if step % 10 == 9 else edits)()
            accepted += 1
    return accepted


def require_sound(model):
    """Reading checks that each value is defined once, and before it is used."""
    try:
        data = model.to_bytes()
    except graft.Error as error:
        assert "Twice" in str(error)  # It has come to call itself.
    else:
        assert len(graft.load(data).graph.nodes) == len(model.graph.nodes)


@pytest.mark.filterwarnings("ignore")
def test_random_edits(text):
    accepted = 0
    for seed in range(200):
        model = graft.parse(text)
        accepted += edit_at_random(model, seed, 100)
        require_sound(model)
    assert accepted > 5000


@pytest.mark.filterwarnings("ignore")
def test_threads_may_share_a_model(model):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(lambda seed: edit_at_random(model, seed, 500), range(4)))
    finally:
        sys.setswitchinterval(interval)
    require_sound(model)


def test_a_pass_releases_the_gil(bert):
    """With no forced switches, the main thread runs before the other ends only if that lets it."""
    model, done, interval = graft.load(bert), [], sys.getswitchinterval()

    def work():
        for _ in range(1000):
            if not done:
                model.infer_shapes()
        done.append("worker")

    worker = threading.Thread(target=work)
    sys.setswitchinterval(1000)
    try:
        worker.start()
        done.append("main")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert done == ["main", "worker"]


def test_exit_while_a_daemon_thread_works(bert):
    script = f"""
import graft, threading, time
model = graft.load({str(bert)!r})
def work():
    while True:
        model.to_bytes()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
