"""Models as ONNX text, each aimed at a place where a rule or a table could turn quadratic.

Each has about `size` nodes or, where it has few, that many operands, ports or attributes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

FAMILIES: dict[str, Callable[[int], str]] = {}
IMPORTS = '"": 18, "lib": 1'


def family(make: Callable[[int], str]) -> Callable[[int], str]:
    FAMILIES[make.__name__] = make
    return make


def each(pattern: str, count: int, separator: str = "\n") -> str:
    """`pattern` with each number below `count` for #, and the next one for @."""
    return separator.join(
        pattern.replace("#", str(i)).replace("@", str(i + 1)) for i in range(count)
    )


def listed(pattern: str, count: int) -> str:
    return each(pattern, count, ", ")


def numbers(values: Iterable[float]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def model(
    nodes: str,
    result: str,
    *,
    constants: str = "",
    inputs: str = "float[4,6] v0",
    outputs: str = "",
    imports: str = IMPORTS,
    element: str = "float",
) -> str:
    return (
        f"<ir_version: 10, opset_import: [{imports}]>\n"
        f"g ({inputs}, bool flag) => ({outputs}{element}[] y) <{constants}> {{\n"
        f"{nodes}\ny = Exp({result})\n}}\n"
    )


def function(text: str, domain: str = "lib") -> str:
    return f'<domain: "{domain}", opset_import: ["": 18]>\n{text}\n'


def branches(then: str, otherwise: str, outputs: str = "float[] t") -> str:
    return (
        f"<then_branch = a () => ({outputs}) {{ {then} }}, "
        f"else_branch = b () => ({outputs}) {{ {otherwise} }}>"
    )


# Names.


@family
def numbered_names(size: int) -> str:
    """The branches' `t`, and nodes named `n`, need new names, and t_1, t_2... are taken."""
    n = size // 5
    choice = branches("[n] t = Sin(t_#) r = Add(t, v0)", "r = Cos(t_#)", "float[] r")
    nodes = "t_0 = Sin(v0)\n" + each(f"u# = If(yes) {choice}\n[n_@] t_@ = Tanh(u#)", n)
    return model(nodes, f"t_{n}", constants="bool yes = {1}")


@family
def names_of_the_inliner(size: int) -> str:
    """The caller has the names that inlining makes, and those that it would try next."""
    n = size // 4
    step = '"Step_#/t" = lib.Step(v#)\n"Step_#/t_@" = Cos("Step_#/t")\nv@ = Tanh("Step_#/t_@")'
    body = "Step (x) => (r) { t = Sin(x) r = Add(t, x) }"
    return model(each(step, n), f"v{n}") + function(body)


@family
def alike_names(size: int) -> str:
    """Names that differ only in the middle, and in each position modulo eight."""
    names = ["v0"] + [f"{'p' * (64 + i % 8)}{i:x}{'s' * 64}" for i in range(size)]
    return model("\n".join(f"{b} = Sin({a})" for a, b in zip(names, names[1:])), names[-1])


@family
def permuted_names(size: int) -> str:
    """Names of the same two words in another order, which a sum or an xor of words confuses."""
    words = str.maketrans({"0": "aaaaaaaa", "1": "bbbbbbbb"})
    names = ["v0"] + [f"{i:020b}".translate(words) for i in range(size)]
    return model("\n".join(f"{b} = Sin({a})" for a, b in zip(names, names[1:])), names[-1])


# Functions and operators.


@family
def many_functions(size: int) -> str:
    n = size // 2
    bodies = each(function("F# (x) => (r) { t = Sin(x) r = Add(t, x) }"), n)
    return model(each("v@ = lib.F#(v#)", n), f"v{n}") + bodies


@family
def kept_functions(size: int) -> str:
    """They disagree with the model on a version, so each stays and is rewritten by itself."""
    n = size // 10
    choice = branches("t = Sin(x)", "t = Cos(x)")
    body = (
        '<domain: "lib", opset_import: ["": 18, "acme": 2]>\n'
        f"F# (x) => (r) {{ yes = Constant <value = bool {{1}}> () u = If(yes) {choice} "
        "f = Flatten(u) i = NonZero(f) s = Shape(i) o = ConstantOfShape(s) r = acme.Op(o) }"
    )
    nodes = each("v@ = lib.F#(v#)", n) + f"\nr = acme.Op(v{n})"
    return model(nodes, "r", imports=f'{IMPORTS}, "acme": 1') + each(body, n)


@family
def many_operators(size: int) -> str:
    return model(each("v@ = lib.Custom#(v#)", size), f"v{size}")


@family
def many_domains(size: int) -> str:
    """Functions with a domain each, as exporters give one to each Python module."""
    n = size // 2
    bodies = each(function("F (x) => (r) { t = Sin(x) r = Add(t, x) }", "d#"), n)
    imports = '"": 18, ' + listed('"d#": 1', n)
    return model(each("v@ = d#.F(v#)", n), f"v{n}", imports=imports) + bodies


@family
def many_attributes(size: int) -> str:
    """A call with an attribute for each node of its function."""
    nodes = each("v@ = Elu <alpha: float = $a#> (v#)", size).replace("$", "@")
    body = f"F <{listed('a#', size)}> (v0) => (v{size}) {{ {nodes} }}"
    return model(f"r = lib.F <{listed('a# = 0.5', size)}> (v0)", "r") + function(body)


@family
def kept_attributes(size: int) -> str:
    """The same call stays, as in kept_functions, so inference looks each attribute up."""
    nodes = each("v@ = Elu <alpha: float = $a#> (v#)", size).replace("$", "@")
    body = (
        '<domain: "lib", opset_import: ["": 18, "acme": 2]>\n'
        f"F <{listed('a#', size)}> (v0) => (r) {{ {nodes} r = acme.Op(v{size}) }}"
    )
    call = f"c = lib.F <{listed('a# = 0.5', size)}> (v0)\nr = acme.Op(c)"
    return model(call, "r", imports=f'{IMPORTS}, "acme": 1') + body


# Width.


@family
def many_ports(size: int) -> str:
    """Inputs with a symbol each, whose dims all broadcast, and as many outputs."""
    inputs = "float[4,6] v0, " + listed("float[n#,6] x#", size)
    outputs = each("float[] v@, ", size, "")
    return model(each("v@ = Add(v#, x#)", size), "v0", inputs=inputs, outputs=outputs)


@family
def equal_outputs(size: int) -> str:
    return model(each("o# = Sin(v0)", size), "v0", outputs=each("float[] o#, ", size, ""))


@family
def wide_split(size: int) -> str:
    """Each part wakes both wide nodes as its no-op goes."""
    nodes = f"{listed('p#', size)} = Split <num_outputs = {size}> (v0)\n"
    nodes += each("q# = Identity(p#)", size) + f"\nr = Concat <axis = 0> ({listed('q#', size)})"
    return model(nodes, "r", inputs=f"float[{size},6] v0")


@family
def wide_if(size: int) -> str:
    """Results of which half are unused, from branches that capture as many values."""
    n = size // 3
    choice = branches(each("t# = Sin(v@)", n), each("t# = Cos(v@)", n), listed("float[] t#", n))
    nodes = each("v@ = Tanh(v#)", n) + f"\n{listed('r#', n)} = If(flag) {choice}"
    return model(f"{nodes}\ns = Sum({listed('r#', n // 2)})", "s")


@family
def cascading_invariants(size: int) -> str:
    """Each carried value is seen to be invariant only when the one before it is."""
    n = size // 2
    body = (
        f"b (int64 i, bool go, float[] c0, {listed('float[] c@', n)}) => "
        f"(bool go, float[] d0, {listed('float[] d@', n)}) "
        f"{{ d0 = Identity(c0) {each('d@ = Sin(c#)', n)} }}"
    )
    loop = f'r0, {listed("r@", n)} = Loop("", flag, v0, {listed("v@", n)}) <body = {body}>'
    return model(each("v@ = Sin(v#)", n) + "\n" + loop, f"r{n}")


@family
def long_sequence(size: int) -> str:
    n = size // 3
    nodes = "s0 = SequenceEmpty()\n" + each("v@ = Sin(v#)\ns@ = SequenceInsert(s#, v@)", n)
    nodes += "\n" + each(f"e# = SequenceAt(s{n}, i#)", n) + f"\nr = Sum({listed('e#', n)})"
    return model(nodes, "r", constants=listed("int64 i# = {#}", n))


@family
def captures_from_afar(size: int) -> str:
    """The innermost of 30 subgraphs reads every value of the main graph."""
    nodes = f"t30 = Sum({listed('v@', size)})"
    for depth in reversed(range(30)):
        inner = f"t{depth + 1}"
        nodes = f"t{depth} = If(flag) " + branches(nodes, f"{inner} = Cos(v0)", f"float[] {inner}")
    return model(each("v@ = Sin(v#)", size) + "\n" + nodes, "t0")


@family
def nested_loops(size: int) -> str:
    """Loops 30 deep whose state grows, so that each guess at its shape fails."""
    nodes = "d30 = Concat <axis = 0> (c29, c29)"
    for depth in reversed(range(30)):
        ports = f"(int64 i{depth}, bool g{depth}, float[] c{depth}) => (bool g{depth}, float[] d{depth + 1})"
        result, source = (f"d{depth}", f"c{depth - 1}") if depth else ("v@", "v#")
        nodes = f'{result} = Loop("", flag, {source}) <body = b {ports} {{ {nodes} }}>'
    return model(each(nodes, size // 31), f"v{size // 31}")


# Chains that merge link by link.


@family
def hub_passed_along(size: int) -> str:
    """A value with many readers, behind no-ops that come to light from the last to the first."""
    n = size // 3
    nodes = each("v@ = Transpose(v#)", n) + "\n" + each(f"u# = Elu <alpha = #.5> (v{n})", n)
    nodes += "\n" + each("w# = Mul(u#, one)", n) + f"\nr = Sum({listed('w#', n)})"
    return model(nodes, "r", constants="float one = {1}")


@family
def growing_constant(size: int) -> str:
    """Each fold copies the result of the one before."""
    nodes = each("c@ = Concat <axis = 0> (c#, c0)", size) + f"\nr = Add(v0, c{size})"
    return model(nodes, "r", constants="float[1,1,6] c0 = {1, 2, 3, 4, 5, 6}")


@family
def alike_constants(size: int) -> str:
    """Weights that differ only where no sample looks."""
    zeros = "0, " * 20
    constants = listed(f"float[64] c# = {{{zeros}#, {zeros * 2}0, 0, 0}}", size // 2)
    nodes = each("a# = Add(v#, c#)\nv@ = Sin(a#)", size // 2)
    return model(nodes, f"v{size // 2}", constants=constants, inputs="float[64] v0")


@family
def scales_after_one_conv(size: int) -> str:
    """Each Mul could rewrite the same weight, which grows with the model."""
    weight = f"float[4,{size},1,1] w = {numbers(i % 7 + 1 for i in range(4 * size))}"
    constants = f"{weight}, float[4,1,1] k = {{1, -1, 1, -1}}, float[4,1,1] b = {{1, 2, 3, 4}}"
    nodes = "u0 = Conv(v0, w)\n" + each("m# = Mul(u#, k)\nu@ = Add(m#, b)", size // 2)
    return model(nodes, f"u{size // 2}", constants=constants, inputs=f"float[1,{size},2,2] v0")


@family
def one_large_operand(size: int) -> str:
    """Every node reads a constant that grows with the model."""
    step = (
        "d# = DequantizeLinear <axis = 0> (v#, s)\nq# = QuantizeLinear <axis = 0> (d#, s)\n"
        "g# = Gather(q#, i)\nv@ = BitwiseXor(g#, k)"
    )
    constants = (
        f"float[{size}] s = {numbers(i + 1 for i in range(size))}, "
        f"int64[{size}] i = {numbers(reversed(range(size)))}, "
        f"uint8[{size}] k = {numbers(i % 251 for i in range(size))}"
    )
    nodes = each(step, size // 4) + f"\nr = Cast <to = 1> (v{size // 4})"
    return model(nodes, "r", constants=constants, inputs=f"uint8[{size}] v0")


@family
def chains_of_one_operator(size: int) -> str:
    steps = (
        "Pad(x, pads)",
        "Slice(x, one, end)",
        "Cast <to = 11> (x)",
        "Clip(x, low)",
        "Neg(x)",
        "Add(x, low)",
        "Flatten(x)",
        "ReduceMax(x, one)",
    )
    n = size // len(steps)
    nodes = (f"v{i + 1} = " + steps[i // n].replace("(x", f"(v{i}") for i in range(n * len(steps)))
    constants = (
        "int64[4] pads = {1, 0, 0, 0}, int64[1] one = {1}, int64[1] end = {1000000000}, "
        "double low = {0.5}"
    )
    return model("\n".join(nodes), f"v{n * len(steps)}", constants=constants, element="double")
