"""Reasons to decline that need files, or what ONNX text cannot say."""

import unittest

from harness import CommandTest

PINNED_BRANCH = """
ir_version: 10 opset_import { version: 18 }
graph {
  name: "g"
  node {
    op_type: "If" input: "yes" output: "y"
    attribute { name: "then_branch" type: GRAPH g {
      name: "t" node { op_type: "Sin" input: "x" output: "a" } output { name: "a" }
      quantization_annotation { tensor_name: "a" } } }
    attribute { name: "else_branch" type: GRAPH g {
      name: "e" node { op_type: "Cos" input: "x" output: "b" } output { name: "b" } } }
  }
  initializer { name: "yes" data_type: 9 int32_data: 1 }
  input { name: "x" type { tensor_type { elem_type: 1 } } }
  output { name: "y" type { tensor_type { elem_type: 1 } } }
}"""
EXTERNAL = '["location": "w.bin"]'


class DeclinesTest(CommandTest):
    def require_declined(self, source, rule, reason):
        flags = ["--passes", rule, "--stats", "--keep-data"]
        done = self.graft("optimize", source, "out.onnx", *flags)
        self.assertIn(reason, done.err)
        self.assertEqual(self.operators("out.onnx"), self.operators(source))

    def require_unread(self, source, rule, node):
        """The rule leaves `node`, and then the model cannot be saved."""
        flags = ["--passes", rule, "--print-after", "clean-up"]
        done = self.graft("optimize", source, "out.onnx", *flags, status=1)
        self.assertIn(node, done.err)
        self.assertIn("cannot read the data file w.bin", done.err)
        self.write("w.bin", bytes(8))
        self.assertNotIn(node, self.graft("optimize", source, "out.onnx", *flags).err)
        (self.folder / "w.bin").unlink()

    def test_a_branch_with_an_annotated_value_stays(self):
        source = self.write("in.pbtxt", PINNED_BRANCH)
        self.require_declined(source, "inline-known-if", "a value that is named outside the graph")

    def test_constants_that_cannot_be_read_are_not_merged(self):
        for element, rule in (
            ("float", "merge-float-constants"),
            ("int32", "merge-integer-constants"),
        ):
            source = self.model(f"""
                g ({element}[2] x) => ({element}[2] y) <{element}[2] a = {EXTERNAL}, {element} b = {{2}}> {{
                  t = Add(x, a)
                  y = Add(t, b)
                }}""")
            self.require_unread(source, rule, "Add(t, b)")

    def test_weights_that_cannot_be_read_are_not_joined(self):
        source = self.model(f"""
            g (float[1,2] x) => (float[1,1] y, float[1,1] z)
                <float[2,1] v = {EXTERNAL}, float[2,1] w = {{1, 2}}, float[1] a = {{1}}, float[1] b = {{2}}> {{
              p = MatMul(x, v)
              y = Add(p, a)
              q = MatMul(x, w)
              z = Add(q, b)
            }}""")
        self.require_unread(source, "merge-projections", "MatMul(x, w)")

    def test_a_matrix_past_16_mib_is_not_scaled(self):
        self.write("w.bin", bytes(2048 * 2049 * 4))
        source = self.model(f"""
            g (float[1,2048] x) => (float[1,2049] y) <float[2048,2049] w = {EXTERNAL}, float s = {{2}}> {{
              p = MatMul(x, w)
              y = Mul(p, s)
            }}""")
        self.require_declined(source, "affine-into-matmul", "too large to be worth rewriting")

    def test_folding_stops_when_the_graph_has_grown_enough(self):
        names = [f"y{i}" for i in range(40)]
        outputs = ", ".join(f"float[4096] {name}" for name in names)
        fills = " ".join(f"y{i} = ConstantOfShape<value = float[1] {{{i}}}>(n)" for i in range(40))
        source = self.model(f"g () => ({outputs}) <int64[1] n = {{4096}}> {{ {fills} }}")
        done = self.graft("optimize", source, "out.onnx", "--fold-limit", "16K", "--stats")
        self.assertIn("the budget for growth is used up", done.err)
        self.assertEqual(self.info("out.onnx")["weight_bytes"] // 16384, 16 + 40 * 1024 // 16384)


if __name__ == "__main__":
    unittest.main()
