"""Each row of docs/limits.md: the command works at the limit, and is quick and clear past it."""

import os
import re
import resource
import subprocess
import unittest
from pathlib import Path

from harness import GRAFT, CommandTest, binary_model, field, node, tensor, varint

IS_SANITIZED = re.search(rb"__[at]san_init", Path(GRAFT).read_bytes()) is not None
# A sanitizer reserves terabytes of addresses.
MAX_MEMORY = resource.RLIM_INFINITY if IS_SANITIZED else 512 << 20
MAX_CPU_SECONDS = 60
# Deep enough to overflow the stack of a reader that recursed first.
FAR = 20_000
RELU = binary_model([node("Relu", ["x"], "y")])
FUNCTION = '<domain: "lib", opset_import: ["": 18, "lib": 1]>'


def nested(numbers, depth, core=b""):
    """`core` within the fields `numbers`, outermost first, `depth` times over."""
    heads, size = [], len(core)
    for number in reversed(numbers * depth):
        heads.append(varint(number << 3 | 2) + varint(size))
        size += len(heads[-1])
    return b"".join(reversed(heads)) + core


def with_input(type_fields):
    return RELU + field(7, field(11, field(1, "v") + field(2, type_fields)))


def calls(depth, body):
    """F1 to F<depth>, each of which has `body` with NEXT for the one after it."""
    text = "g (float[2] x) => (float[] y) { y = lib.F1(x) }\n"
    for i in range(1, depth + 1):
        nodes = body.replace("NEXT", f"lib.F{i + 1}") if i < depth else "y = Sin(x)"
        text += f"{FUNCTION} F{i} (x) => (y) {{ {nodes} }}\n"
    return text


def ifs(depth, core):
    head = "y = If(c) <else_branch = e () => (float[] y) { y = Cos(x) }, then_branch = t () => (float[] y) {"
    return head * depth + core + "}>" * depth


class LimitsTest(CommandTest):
    def graft(self, *arguments, max_files=256, **options):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
            resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
            resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, max_files))

        return super().graft(*arguments, preexec_fn=cap, **options)

    def file(self, source):
        return self.model(source) if isinstance(source, str) else self.write("in.onnx", source)

    def accepts(self, source, *flags):
        self.graft("optimize", self.file(source), "out.onnx", *flags)
        found = self.operators("out.onnx")
        (self.folder / "out.onnx").unlink()
        return found

    def refuses_file(self, name, pattern, *flags, **options):
        done = self.graft("optimize", name, "out.onnx", *flags, status=1, **options)
        self.assertRegex(done.err.splitlines()[0], pattern)
        self.assertLess(len(done.err), 4000)
        self.assertFalse((self.folder / "out.onnx").exists())

    def refuses(self, source, pattern, *flags):
        name = self.file(source)
        self.refuses_file(name, rf"\Agraft: {name}{pattern}", *flags)

    def inferred(self, text, name="y"):
        """The type that `graft print` shows for a value."""
        shown = self.graft("print", self.model(text)).out
        return re.search(rf"\b{name} = .*# (\S+)", shown).group(1)

    def write_sparse(self, size):
        """A model of `size` bytes, most of them the hole that is its one weight."""
        count = size - len(RELU) - 29
        head = field(1, count) + field(2, 2) + field(8, "w") + varint(9 << 3 | 2) + varint(count)
        for number in (5, 7):
            head = varint(number << 3 | 2) + varint(len(head) + count) + head
        self.assertEqual(len(RELU + head) + count, size)
        os.truncate(self.folder / self.write("in.onnx", RELU + head), size)
        return "in.onnx"

    def test_size_of_a_file(self):
        self.graft("optimize", self.write_sparse(2**31 - 1), "small.onnx")
        self.assertEqual(self.operators("small.onnx"), {"Relu": 1})
        large = self.write_sparse(2**31)
        self.refuses_file(large, "in.onnx: it has 2 GiB or more")
        self.refuses_file(large, "in.onnx: it has 2 GiB or more", "--from", "caffe2")
        self.refuses_file(
            self.write("net.pb", 'op { type: "Relu" }'),
            "in.onnx: it has 2 GiB or more",
            "--init",
            large,
        )

    @unittest.skipIf(IS_SANITIZED, "it would take gigabytes")
    def test_endless_pipe(self):
        with subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE) as source:
            self.refuses_file("-", "standard input: out of memory", stdin=source.stdout)

    def test_messages_within_messages(self):
        def groups(depth):
            return RELU + varint(99 << 3 | 3) * depth + varint(99 << 3 | 4) * depth

        self.accepts(groups(400))
        for depth in (401, FAR):
            self.refuses(groups(depth), r": malformed at byte \d+: .*nested")
        name = self.write(
            "in.txtpb", "graph { node { attribute { " + "g { node { attribute { " * FAR
        )
        self.refuses_file(name, r"in.txtpb:1:\d+: .*nested")

    def test_open_data_files(self):
        names = [self.write(f"w{i}", bytes([i, 0, 0, 0])) for i in range(200)]
        weights = [tensor(name, 1, location=name) for name in names]
        source = self.file(binary_model([node("Sum", ["x", *names], "y")], weights))
        self.graft("optimize", source, "out.onnx", max_files=48)
        self.assertEqual(self.read("out.onnx.data")[::4096], bytes(range(200)))

    def test_subgraphs_within_subgraphs(self):
        def text(depth):
            return f"g (float[2] x, bool c) => (float[] y) {{ {ifs(depth, 'y = Sin(x)')} }}"

        self.assertEqual(self.accepts(text(64))["If"], 64)
        for depth in (65, FAR):
            self.refuses(text(depth), r":2:\d+: subgraphs are nested more than 64 deep")
        deep = field(1, "g") + field(20, 5)
        for _ in range(65):
            owner = field(4, "If") + field(5, deep)
            deep = field(1, "g") + field(20, 5) + field(6, field(1, owner))
        deep = RELU + field(7, field(1, field(3, "top") + field(4, "If") + field(5, deep)))
        self.refuses(deep, ": node 'top'.*subgraphs are nested more than 64 deep")

    def test_subgraphs_that_inlining_nests(self):
        def text(depth):
            return calls(depth + 1, "c = Cast <to = 9> (x) " + ifs(1, "y = NEXT(x)")).replace(
                "float[2] x", "float x"
            )

        self.assertIn("If", self.accepts(text(64)))
        self.refuses(text(65), ": .*lib.F1.*nest subgraphs more than 64 deep")

    def test_inlining_stays_within_what_protobuf_reads(self):
        source = self.model(calls(41, "c = Cast <to = 9> (x) " + ifs(1, "y = NEXT(x)")))
        done = self.graft("inline", source, "out.onnx")
        self.assertIn("function 'lib:F31' stays: inlining it would nest", done.err)
        self.assertNotIn("will refuse", done.err)

    def test_a_model_too_deep_for_protobuf_gets_a_warning(self):
        for depth, is_too_deep in ((31, False), (32, True)):
            body = ifs(depth, "y = Sin(x)").replace("float[]", "float[2]")
            source = self.model(f"g (float[2] x, bool c) => (float[2] y) {{ {body} }}")
            done = self.graft("convert", source, "out.onnx")
            self.assertEqual("too deep for protobuf" in done.err, is_too_deep)

    def test_bytes_that_inlining_copies(self):
        long, many = "n" * 4000, ",".join(["1"] * 2000)
        results = ",".join(f"r{i}" for i in range(500))
        leaves = {
            "operands": f"y = Sum({','.join('x' * 2000)})",
            "results": f"y, {results} = lib.Op(x)",
            "value name": f"{long} = Sin(x) y = Sin({long})",
            "node name": f"[{long}] y = Sin(x)",
            "operator": f"y = lib.{long}(x)",
            "list": f"y = lib.Op <a = [{many}]> (x)",
            "string": f'y = lib.Op <a = "{long}"> (x)',
            "tensor": f"y = Constant <value = float[2000] {{{many}}}> ()",
            "type": f"y = lib.Op <a = b () => (float[{long}] z) {{ z = Sin(x) }}> (x)",
            "weight": f"y = lib.Op <a = b () => (z) <float[2000] z = {{{many}}}> {{}}> (x)",
        }
        twice = calls(17, "h = NEXT(x) y = NEXT(h)")
        texts = {kind: twice.replace("y = Sin(x)", leaf) for kind, leaf in leaves.items()}
        texts["argument"] = twice.replace("x) =>", f"{long}) =>", 1).replace("F1(x)", f"F1({long})")
        texts["reference"] = (
            calls(17, "h = NEXT <a: ints = @a> (x) y = NEXT <a: ints = @a> (h)")
            .replace(" (x) => (y)", " <a> (x) => (y)")
            .replace("Sin(x)", "lib.Op <a: ints = @a> (x)")
            .replace("F1(x)", f"F1 <a = [{many}]> (x)")
        )
        for kind, text in texts.items():
            with self.subTest(kind):
                done = self.graft("inline", self.model(text), "out.onnx", status=1)
                self.assertRegex(done.err, r"lib.F1.*would copy more than \d+ MiB")
        done = self.graft("optimize", self.model(texts["tensor"]), "out.onnx")
        self.assertIn("the functions stay", done.err)

    def test_types_within_types(self):
        def binary(depth):
            return with_input(nested([4, 1], depth, field(1, field(1, 1))))

        def text(depth):
            return (
                f"g (float x, {'seq(' * depth}float{')' * depth} v) => (float y) {{ y = Sin(x) }}"
            )

        self.accepts(binary(32))
        self.accepts(text(32))
        for depth in (33, FAR):
            self.refuses(binary(depth), ": value 'v': its type is nested more than 32 deep")
            self.refuses(text(depth), r":2:\d+: types are nested more than 32 deep")

    def test_rank(self):
        def shape(rank):
            return with_input(field(1, field(1, 1) + field(2, field(1, field(1, 1)) * rank)))

        def weight(rank):
            ones = field(1, 1) * (rank - 1) + tensor("w", 1, raw=bytes(4))
            return binary_model([node("Pow", ["x", "w"], "y")], [ones])

        def text(rank):
            return f"g (float[{','.join('1' * rank)}] x) => (float[] y) {{ y = Sin(x) }}"

        for make in (shape, weight, text):
            self.accepts(make(64))
        for rank in (65, FAR):
            self.refuses(shape(rank), ": value 'v': its shape has more than 64 dims")
            self.refuses(weight(rank), f": tensor 'w': it has {rank} dims, more than 64")
            self.refuses(text(rank), r":2:\d+: more than 64 dims")

    def test_elements(self):
        def model(count):
            return binary_model([node("Add", ["x", "w"], "y")], [tensor("w", count, location="w")])

        self.write("w", bytes(4))
        self.assertEqual(self.operators(self.file(model(2**55))), {"Add": 1})
        self.refuses(model(2**55), ": tensor 'w': .* past the end of w")
        self.refuses(model(2**55 + 1), f": tensor 'w': its shape has more than {2**55} elements")
        for count in (2**55, 2**55 + 1):
            text = f"g (float x) => (float y) <float[{count}] w = {{1}}> {{ y = Add(x, w) }}"
            self.refuses(text, r":2:\d+: .*(elements|numbers)")

    @unittest.skipIf(IS_SANITIZED, "counting them takes too long")
    def test_nodes(self):
        nodes = field(7, field(1, b"") * 50_000_000)
        self.refuses(RELU + nodes, ": the model has more than 50000000 nodes")

    def test_nodes_that_inlining_makes(self):
        twice = "t = NEXT(x) y = NEXT(t)"
        self.assertEqual(self.accepts(calls(11, twice)), {"Sin": 1024})
        # 26 levels make 2^25 nodes through 2^26 - 1 calls.
        for depth in (26, 100):
            self.refuses(calls(depth, twice), ": .*lib.F1.* more than 50000000 nodes")

    def test_calls_within_calls(self):
        self.assertEqual(self.accepts(calls(100, "y = NEXT(x)")), {"Sin": 1})
        for depth in (101, FAR):
            self.refuses(calls(depth, "y = NEXT(x)"), ":.* more than 100 deep at function 'lib:F")

    def test_opsets(self):
        for opset in (7, 27):
            self.assertEqual(self.accepts(RELU, "--opset", opset), {"Relu": 1})
        for opset in (6, 28):
            done = self.graft("optimize", self.file(RELU), "out.onnx", "--opset", opset, status=2)
            self.assertIn(f"7 to 27, not to {opset}", done.err)

    def test_tracked_contents(self):
        def text(count):
            return (
                f"g (float[n] x) => (float[] r) <int64[1] last = {{-1}}> {{ s = Shape(x) "
                f"all = Concat <axis = 0> ({', '.join('s' * count)}) one = Gather(all, last)\n"
                "y = ConstantOfShape(one)\nr = Sin(y) }"
            )

        self.assertEqual(self.inferred(text(64)), "float[n]")
        self.assertRegex(self.inferred(text(65)), r"\Afloat\[\?\d*\]\Z")

    def test_size_of_a_dim(self):
        def text(count):
            inputs = ", ".join(f"float[n{i}] x{i}" for i in range(count))
            parts = ", ".join(f"x{i}" for i in range(count))
            return f"g ({inputs}) => (float[] r) {{\ny = Concat <axis = 0> ({parts})\nr = Sin(y) }}"

        self.assertEqual(self.inferred(text(63)).count("+"), 62)
        self.assertRegex(self.inferred(text(64)), r"\Afloat\[\?\d*\]\Z")

    def test_loops_within_loops(self):
        def text(depth):
            nodes = f"\ninner = Sin(s{depth})\nr{depth} = Cos(inner)\n"
            for i in range(depth, 0, -1):
                ports = f"(int64 i{i}, bool c{i}, float[] s{i}) => (bool c{i}, float[] r{i})"
                nodes = f'r{i - 1} = Loop("", c{i - 1}, s{i - 1}) <body = b {ports} {{ {nodes} }}>'
            return f"g (float[2] s0, bool c0) => (float[] r0) {{ {nodes} }}"

        self.assertEqual(self.inferred(text(3), "inner"), "float[2]")
        for depth in (4, 64):
            self.assertEqual(self.inferred(text(depth), "inner"), "float[]")

    def test_work_in_calls(self):
        def text(depth):
            """No two calls have arguments of one shape."""
            body = (
                "one = Constant <value_ints = [0, 1]> () a = Concat <axis = 0> (x, x) "
                "b = Pad(a, one) t = NEXT(a) u = NEXT(b) y = Concat <axis = 0> (t, u)"
            )
            return calls(depth, body).replace("y = lib.F1(x)", "\nz = lib.F1(x)\ny = Sin(z)\n")

        self.assertEqual(self.inferred(text(3), "z"), "float[38]")
        self.assertNotRegex(self.inferred(text(50), "z"), r"\[\d")

    def test_growth_by_folding(self):
        def text(count):
            return (
                f"g (float[1] x) => (float[] y) <int64[1] n = {{{count}}}> "
                "{ c = ConstantOfShape(n) y = Concat <axis = 0> (x, c) }"
            )

        self.assertNotIn("ConstantOfShape", self.accepts(text(2**18)))
        for count in (2**18 + 3, 2**55):
            self.assertIn("ConstantOfShape", self.accepts(text(count)))


if __name__ == "__main__":
    unittest.main()
