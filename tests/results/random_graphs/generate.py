"""Chains patterns into a model, also within If, Loop, Scan and functions."""

import arithmetic
import idioms
import movement
from graphs import BOOL, I64, Builder, Value, is_static, sizes_of
from onnx import helper

PATTERNS = arithmetic.PATTERNS + movement.PATTERNS + idioms.PATTERNS
FOR_IMAGES = {arithmetic.conv, arithmetic.pool, idioms.padded_pool, idioms.resize}
MAX_ELEMENTS = 3000
MAX_NESTING = 2


def chain(g, x, length):
    """Applies `length` patterns, each to the result of the one before."""
    nested = [branch, branch, loop, scan, call] * (len(g.scopes) <= MAX_NESTING)
    for _ in range(10 * length):
        y = g.pick(*(g.favourites if g.chance(0.6) else PATTERNS + nested))(g, x)
        if y is not None and y.size <= MAX_ELEMENTS and y.rank <= 5:
            x, length = y, length - 1
        if length == 0:
            break
    return x


def same_shape_chain(g, x):
    for _ in range(g.pick(0, 1, 2, 3)):
        y = chain(g, x, 1)
        x = y if (y.shape, y.dtype) == (x.shape, x.dtype) else x
    return x


def results(g, values):
    """A subgraph's outputs are its own nodes' results."""
    return [g.op("Identity", value, listed=False).info() for value in values]


def parameter(g, dtype, shape):
    return Value(g.name("p"), dtype, tuple(shape), noisy=True)


def branch_condition(g, x):
    if x.rank and g.chance(0.4):
        dim = g.dim_of(x, g.random.randrange(x.rank))
        test = g.either_way(g.pick("Equal", "Less"), dim, g.const([g.pick(0, 1, 2)]), dtype=BOOL)
    else:
        test = g.const(g.chance(0.5), BOOL) if g.chance(0.4) else g.input((), BOOL)
    return g.op("Not", test) if g.chance(0.3) else test


def branch(g, x):
    test, count = branch_condition(g, x), g.pick(1, 2, 3)
    branches = {}
    for name in ("then_branch", "else_branch"):
        with g.scope() as scope:
            outputs = results(g, [same_shape_chain(g, x) for _ in range(count)])
        branches[name] = scope.graph(name, [], outputs)
    return g.pick(*g.node("If", [test], [(x.dtype, x.shape)] * count, **branches))


def carried_on(g, current):
    """Each carried value stays, changes, or takes in another."""
    following = []
    for value in current:
        if g.chance(0.3) and arithmetic.is_number(value):
            value = g.op("Sub", value, g.pick(*current))
        following.append(same_shape_chain(g, g.pick(value, value, value, *current)))
    return following


def loop(g, x):
    initial = [x] + [g.other(x.shape, x.dtype) for _ in range(g.pick(0, 1, 2))]
    trips = g.pick(0, 1, 2, 3)
    index, going = parameter(g, I64, ()), parameter(g, BOOL, ())
    current = [parameter(g, x.dtype, x.shape) for _ in initial]
    with g.scope() as scope:
        following = carried_on(g, current)
        if g.chance(0.3) and arithmetic.is_number(x):
            following[0] = g.op("Add", following[0], g.cast(index, x.dtype))
        stacked = [chain(g, g.pick(*current), 1) for _ in range(g.pick(0, 1, 2) if trips else 0)]
        outputs = results(g, [going, *following, *stacked])
    body = scope.graph("body", [value.info() for value in (index, going, *current)], outputs)
    types = [(x.dtype, x.shape)] * len(initial) + [(y.dtype, (trips, *y.shape)) for y in stacked]
    return g.pick(
        *g.node("Loop", [g.const(trips), g.const(True, BOOL), *initial], types, body=body)
    )


def scan(g, x):
    if not x.rank or not is_static(x.shape[0]) or any(0 in sizes_of(dim) for dim in x.shape):
        return None
    initial = [g.other(x.shape[1:], x.dtype) for _ in range(g.pick(0, 1, 2))]
    *current, row = (parameter(g, x.dtype, x.shape[1:]) for _ in range(len(initial) + 1))
    with g.scope() as scope:
        stacked = [same_shape_chain(g, g.pick(row, *current)) for _ in range(g.pick(1, 2))]
        outputs = results(g, [*carried_on(g, current), *stacked])
    body = scope.graph("body", [value.info() for value in (*current, row)], outputs)
    types = [(x.dtype, row.shape)] * len(initial) + [(x.dtype, x.shape)] * len(stacked)
    directions = [g.pick(0, 1) for _ in stacked]
    attributes = {"body": body, "num_scan_inputs": 1, "scan_output_directions": directions}
    return g.pick(*g.node("Scan", [*initial, x], types, **attributes))


def free_names(nodes, bound=()):
    free, bound = set(), set(bound)
    for node in nodes:
        free.update(node.input)
        bound.update(node.output)
        for graph in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            free |= free_names(graph.node, [value.name for value in graph.input])
    return free - bound - {""}


def call(g, x):
    with g.scope(in_function=True) as scope:
        y = g.op("Identity", chain(g, x, g.pick(1, 2, 3)))
    arguments = [g.read[name] for name in sorted(free_names(scope.nodes))]
    name, formals = g.name("Function"), [value.name for value in arguments]
    opsets = [helper.make_opsetid("", g.opset), helper.make_opsetid("local", 1)]
    g.functions.append(helper.make_function("local", name, formals, [y.name], scope.nodes, opsets))
    return g.op(name, *arguments, shape=y.shape, dtype=y.dtype, domain="local")


def generate(seed):
    """The builder, which has the feeds, the model, and the values that are its outputs."""
    g = Builder(seed)
    # A few patterns prevail in each model, so that they meet each other often.
    g.favourites = g.random.sample(PATTERNS, 3)
    wants_image = not FOR_IMAGES.isdisjoint(g.favourites)
    ends, values = [], g.scopes[0].values
    for _ in range(g.pick(1, 2, 4)):
        start = g.pick(*values) if values and g.chance(0.4) else g.random_input(wants_image)
        ends.append(g.op("Identity", chain(g, start, g.pick(1, 2, 4, 6))))
    # An inner result that is also an output makes a near miss of its pattern.
    leak = g.pick(0, 0, 0.05)
    outputs = [v for v in values if v in ends or g.chance(leak if v.used else 0.6)]
    return g, g.model(outputs), outputs
