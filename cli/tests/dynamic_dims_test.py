"""What --input-shape says where it changes a static dim. python/tests compares the results."""

import unittest

from harness import BERT, CommandTest

FLAT = "g (float[1,2,3] x) => (float[1,6] y) <int64[2] s = {1,-1}> { y = Reshape(x, s) }"


class DynamicDimsTest(CommandTest):
    def convert(self, graph, shape, status=0):
        flags = ("--input-shape", f"x:{shape}")
        return self.graft("convert", "-q", self.model(graph), "out.onnx", *flags, status=status).err

    def output_shape(self):
        self.graft("check", "out.onnx")
        return self.info("out.onnx")["outputs"][0]["shape"]

    def test_the_outputs_declare_the_new_dim(self):
        for given, declared in (("n", "n"), ("-1", "batch"), ("4", 4), ("?", 1)):
            self.assertEqual(self.convert(FLAT, f"{given},2,3"), "")
            self.assertEqual(self.output_shape(), [declared, 6])

    def test_a_folded_export(self):
        self.graft("optimize", BERT, "static.onnx", "--dim", "batch=2,sequence=8")
        self.graft("optimize", "static.onnx", "out.onnx", "--input-shape", "*:batch,8")
        self.assertEqual(self.output_shape()[:2], ["batch", 8])

    def test_a_model_that_needs_no_repair_keeps_its_nodes_and_functions(self):
        graph = """g (float[1,6] x) => (float[1,2,3] y) { y = lib.F(x) }
          <domain: "lib", opset_import: ["": 18]>
          F (p) => (q) {
            n = Shape<end = 1>(p) r = Constant<value_ints = [2,3]>()
            s = Concat<axis = 0>(n, r) q = Reshape(p, s)
          }"""
        self.assertEqual(self.convert(graph, "batch,6"), "")
        self.assertEqual(self.output_shape(), ["batch", 2, 3])
        self.assertEqual([self.info("out.onnx")[key] for key in ("functions", "nodes")], [1, 5])

    def test_warnings(self):
        for node, message in (
            ("Softmax<axis = 0>(x)", "mixes the samples"),
            ("ReduceMax(x)", "mixes the samples"),
            ('Einsum<equation = "ik,jk->ij">(x, x)', "mixes the samples"),
            ("lib.Mine(x)", "is not known to keep the samples"),
        ):
            said = self.convert(f"g (float[1,4] x) => (float[] y) {{ [it] y = {node} }}", "batch,4")
            self.assertRegex(said, f"node 'it' .* {message}")

    def test_refusals_name_the_node(self):
        for old, new, constants, nodes, message in (
            ("2,2", "batch,2", "float[2,2] p = {1,2,3,4}", "y = Add(x, p)", "a batch of 2"),
            ("4,1", "batch,1", "int64[2] s = {2,2}", "y = Reshape(x, s)", "old size 4"),
            ("2,2", "batch,2", "int64[1,2] i = {1,0}", "y = GatherND(x, i)", "its indices"),
            ("1,4", "1,seq", "float[4] p = {1,2,3,4}", "y = Add(x, p)", "for the size 4"),
            ("1,2", "1,seq", "float[2,1] w = {1,1}", "y = MatMul(x, w)", "for the size 2"),
            ("1,4", "1,seq", "int64[3] s = {1,2,2}", "y = Reshape(x, s)", "old size 4"),
            ("1,4", "1,seq", "int64[2] s = {1,3}", "y, z = Split<axis = 1>(x, s)", "old size 4"),
            ("1,4", "batch,4", "int64[2] s = {1,-1}", "y = Reshape(u, s)", "shape is unknown"),
        ):
            with self.subTest(nodes):
                body = f"u = lib.Mine(x) [it] {nodes}"
                graph = f"g (float[{old}] x) => (float[] y) <{constants}> {{ {body} }}"
                self.assertRegex(self.convert(graph, new, status=1), f"node 'it' .*{message}")
                self.assertNotIn("out.onnx", self.files())

    def test_fixed_indices_of_unknown_shape_are_refused(self):
        graph = """g (float[1,4] x) => (float[] y) <int64[1] s = {-1}> {
          f = Reshape(x, s) i = lib.Indices() [it] y = Gather(f, i) }"""
        self.assertRegex(self.convert(graph, "batch,4", status=1), "node 'it' .*its indices")

    def test_a_branch_is_repaired_unless_the_samples_choose_it(self):
        graph = """g (float[1,1] x, bool given) => (float[1,1] y) <int64[2] s = {1,1}> {
          c = Cast<to = 9>(%s)
          [it] y = If(c) <then_branch = a () => (float[1,1] p) { p = Reshape(x, s) },
                          else_branch = b () => (float[1,1] q) { q = Neg(x) }>
        }"""
        self.assertEqual(self.convert(graph % "given", "batch,1"), "")
        self.assertEqual(self.output_shape(), ["batch", 1])
        self.assertRegex(self.convert(graph % "x", "batch,1", status=1), "node 'it' .*one path")


if __name__ == "__main__":
    unittest.main()
