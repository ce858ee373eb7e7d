"""infer, --input-shape, --dim, and what check says of types."""

import unittest

from harness import BERT, CommandTest

HEADER = '<ir_version: 10, opset_import: ["": 18, "lib": 1]>\n'
PAIR = """g (float[batch,4] "in:0", float[batch,n] other) => (float[batch,wide] y) <float[batch,4] a> {
  a = Neg("in:0")
  y = Concat<axis = 1>(a, other)
}"""


class ShapesTest(CommandTest):
    def source(self, graph):
        return self.write("in.onnxtxt", (HEADER + graph).encode())

    def shapes(self, graph, *flags):
        self.graft("convert", self.source(graph), "out.onnx", *flags)
        info = self.info("out.onnx")
        return [port["shape"] for port in info["inputs"] + info["outputs"]]

    def refusal(self, graph, *flags, status=2):
        return self.graft("convert", self.source(graph), "out.onnx", *flags, status=status).err

    def faults(self, graph):
        return self.graft("check", self.source(graph), status=1).err

    def test_a_real_export_is_known_throughout(self):
        summary = self.graft("infer", BERT, "out.onnx").err
        self.assertRegex(summary, r"\A\d+ values: .*, 0 other\n\Z")
        self.graft("check", "out.onnx")

    def test_infer_says_where_it_stopped(self):
        graph = """g (float[n] x) => (float[] y) {
          [first] a = NonZero(x)
          b = NonZero(x)
          [custom] c = lib.Mine(a, b)
          y = Neg(c)
        }"""
        lines = self.graft("infer", self.source(graph), "out.onnx").err.splitlines()
        self.assertEqual(len(lines), 3)
        self.assertIn("stopped at node 'first' (NonZero) and 1 like it: a dim", lines[1])
        self.assertRegex(lines[2], "'custom' .*: graft does not know the operator")

    def test_dim(self):
        self.assertEqual(self.shapes(PAIR, "--dim", "batch=2"), [[2, 4], [2, "n"], [2, "n+4"]])
        self.assertEqual(self.shapes(PAIR, "--dim", "batch = 0, n=3"), [[0, 4], [0, 3], [0, 7]])
        self.graft("convert", "out.onnx", "out.onnxtxt")
        self.assertNotIn(b"batch", self.read("out.onnxtxt"))

    def test_input_shape(self):
        for spec in ("in:0:3,5", "in:0: 3, 5", "in:0:[3,5]", "in:0:(3, 5)", "i*0:FLOAT32[3,5]"):
            shapes = self.shapes(PAIR, "--input-shape", spec)
            self.assertEqual(shapes, [[3, 5], ["batch", "n"], [3, "n+5"]])

    def test_patterns_symbols_and_dims_that_stay(self):
        shapes = self.shapes(PAIR, "--input-shape", "*:rows,?", "--dim", "n=1")
        self.assertEqual(shapes, [["rows", 4], ["rows", 1], ["rows", 5]])

    def test_an_output_that_cannot_be_derived_keeps_what_still_holds(self):
        graph = "g (float[n,4] x) => (float[n,4] y) { y = lib.Mine(x) }"
        self.assertEqual(self.shapes(graph, "--dim", "n=2")[1], [2, 4])
        self.assertEqual(self.shapes(graph, "--input-shape", "x:2,8")[1], [None, None])

    def test_bad_flags(self):
        for flag, value, message in (
            ("--dim", "batch", "is not SYMBOL=SIZE"),
            ("--dim", "batch=-1", "is not SYMBOL=SIZE"),
            ("--dim", "btach=1", "no input has a dim named 'btach'; the names are: 'batch', 'n'"),
            ("--input-shape", "other", "is not NAME:DIMS"),
            ("--input-shape", "other:", "has no dims"),
            ("--input-shape", "other:1x3", "commas separate the dims"),
            ("--input-shape", "other:1,99999999999999999999", "is not a size"),
            ("--input-shape", "other:[1,3", "bracket"),
            ("--input-shape", "other:real[1,3]", "'real' is not an element type"),
            ("--input-shape", "other:int64[1,3]", "not of int64"),
            ("--input-shape", "other:1", "not of rank 1"),
            ("--input-shape", "z*:1", "no input matches 'z*'; the inputs are: 'in:0', 'other'"),
        ):
            self.assertIn(message, self.refusal(PAIR, flag, value))

    def test_shapes_that_the_graph_cannot_take(self):
        flags = ("--input-shape", "in:0:1,4", "--input-shape", "other:2,4")
        self.assertIn("extents 1 and 2 must be equal", self.refusal(PAIR, *flags, status=1))

    def test_check_reports_each_fault_at_its_node(self):
        faults = self.faults("""g (float[2] x, float[3] z) => (int64[2] y) <float[5] d> {
          [clash] a = Add(x, z)
          [short] b = Add(x)
          [new] c = Gelu(x)
          [stale] d = Neg(x)
          [foreign] e = other.Op(x)
          [last] y = Neg(x)
        }""").splitlines()
        expected = (
            "in.onnxtxt: node 'clash' (Add): extents 2 and 3 do not broadcast",
            "node 'short' (Add): it lacks input 1 (B)",
            "node 'new' (Gelu): opset 18 has no such operator",
            "result 'd' is float[2], but is declared as float[5]",
            "its domain 'other' is not imported",
            "node 'last' (Neg): output 'y' is float[2], but is declared as int64[2]",
        )
        self.assertEqual(len(faults), len(expected))
        for line, part in zip(faults, expected):
            self.assertIn(part, line)

    def test_check_passes_over_a_branch_that_is_never_taken(self):
        graph = """g (float[2] x, float[3] z) => (float[2] y) <bool c = {%d}> {
          y = If(c) <then_branch = t () => (float[2] a) { a = Neg(x) },
                     else_branch = e () => (float[2] b) { b = Add(x, z) }>
        }"""
        self.graft("check", self.source(graph % 1))
        self.assertIn("do not broadcast", self.faults(graph % 0))


if __name__ == "__main__":
    unittest.main()
