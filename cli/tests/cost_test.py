"""graft cost. Each figure is worked out by hand."""

import json
import unittest

from harness import BERT, BERT_FUNCTIONS, CommandTest

HEADER = '<ir_version: 11, opset_import: ["": 23, "lib": 1, "com.microsoft": 1]>\n'
SCALED = "float s, uint8 z"
CACHE = "float[2,2,7,4] p"
# The inputs, the node, and its multiply-adds.
OPERATORS = (
    ("float[2,4,5,5] x, float[6,2,3,3] w", "Conv<group = 2>(x, w)", 2 * 6 * 9 * 18),
    ("float[1,4,5,5] x, float[4,3,2,2] w", "ConvTranspose<strides = [2,2]>(x, w)", 100 * 12),
    ("uint8[1,2,3,3] x, uint8[4,2,3,3] w", "ConvInteger(x, w)", 4 * 18),
    (f"uint8[1,2,3,3] x, uint8[4,2,3,3] w, {SCALED}", "QLinearConv(x,s,z,w,s,z,s,z)", 4 * 18),
    ("float[7,1,2,3] x, float[5,3,4] w", "MatMul(x, w)", 35 * 24),
    ("float[3] x, float[3] w", "MatMul(x, w)", 3),
    ("uint8[2,3] x, uint8[3,4] w", "MatMulInteger(x, w)", 24),
    (f"uint8[2,3] x, uint8[3,4] w, {SCALED}", "QLinearMatMul(x,s,z,w,s,z,s,z)", 24),
    ("float[3,2] x, float[4,3] w, float[4] b", "Gemm<transA = 1, transB = 1>(x, w, b)", 24),
    ("float[5,2,3] x, float[3,4] w", 'Einsum<equation = "...ik,kj">(x, w)', 120),
    ("float[2,3] x, float[3,4] w, float[4,5] v", 'Einsum<equation="ij,jk,kl->il">(x, w, v)', 64),
    ("float[2,3] x", 'Einsum<equation = "ij->j">(x)', 0),
    ("float[5,2,3] x, float[1,16,3] w, float[1,16,4] r", "LSTM<hidden_size=4>(x, w, r)", 10 * 112),
    ("float[2,4,3,8] q, float[2,2,5,8] k, float[2,2,5,6] v", "Attention(q, k, v)", 120 * 14),
    (
        f"float[2,3,8] x, {CACHE}",
        'com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x, "", "", "", p, p)',
        2 * 48 * 10,
    ),
    (
        f"float[2,3,32] x, {CACHE}, int32[2] l, int32 t",
        'com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(x,"","",p,p,l,t)',
        2 * 96 * 10,
    ),
    ("float[2,3,8] x, float[8,24] w", "com.microsoft.Attention<num_heads=2>(x, w)", 6 * 192 + 288),
    (
        "float[3,32] x, uint8[6,1,16] w, float[6] s",
        "com.microsoft.MatMulNBits<K = 32, N = 6, bits = 4, block_size = 32>(x, w, s)",
        3 * 32 * 6,
    ),
    ("float[5,3,2] x, float[4,3] w", "com.microsoft.FusedMatMul<transA=1, transB=1>(x, w)", 120),
    ("float[3,2] x, float[3,4] w", "com.microsoft.FusedGemm<transA = 1>(x, w)", 24),
    ("float[1,2,3,3] x, float[4,2,3,3] w", "com.microsoft.FusedConv(x, w)", 4 * 18),
    ("float[2,3] x, uint8[3,4] w, float s", "com.microsoft.DynamicQuantizeMatMul(x, w, s)", 24),
    ("float[b,s,4] x, float[b,4,s] k", "MatMul(x, k)", "4*b*s*s"),
    ("float[?,4] x, float[4,2] w", "MatMul(x, w)", "8*x_dim0"),
    ("float[1,1,h] x, float[2,1,3] w", "Conv(x, w)", "-12 + 6*h"),
)


class CostTest(CommandTest):
    def cost(self, graph, *flags):
        path = self.write("in.onnxtxt", (HEADER + graph).encode())
        return json.loads(self.graft("cost", path, "--json", *flags).out)

    def test_operators(self):
        for inputs, node, macs in OPERATORS:
            with self.subTest(node):
                cost = self.cost(f"g ({inputs}) => (float[] y) {{ y = {node} }}")
                self.assertEqual((cost["macs"], cost["uncounted"]), (macs, []))

    def test_a_formula_agrees_with_the_number(self):
        for model in (BERT, BERT_FUNCTIONS):
            formula = json.loads(self.graft("cost", model, "--json").out)["macs"]
            self.assertRegex(formula, r"\A(\d+\*batch \+ )?\d+\*batch\*sequence \+ \d+[*a-z]+\Z")
            fixed = self.graft("cost", model, "--json", "--dim", "batch=3,sequence=7").out
            self.assertEqual(json.loads(fixed)["macs"], eval(formula, {"batch": 3, "sequence": 7}))

    def test_a_mask_that_is_cut_to_length_leaves_the_formula_short(self):
        graph = """g (float[n] x, float[total] mask) => (float[] y) <int64[1] zero = {0}> {
          n = Shape(x) cut = Slice(mask, zero, n) sum = Add(x, cut) y = MatMul(sum, sum) }"""
        self.assertEqual(self.cost(graph)["macs"], "n")

    def test_weights_and_memory(self):
        graph = """g (float[n,2] x) => (float[] y)
          <float[2,2] w = {1,2,3,4}, int64[1] s = {-1}, float half = {0.5}> {
          [first] a = MatMul(x, w)
          b = MatMul(a, w)
          c = Add(b, a)
          d = Reshape(c, s)
          y = Mul(d, half)
        }"""
        cost = self.cost(graph, "--nodes")
        self.assertEqual((cost["parameters"], cost["weight_bytes"]), (4, 28))
        self.assertEqual(cost["peak_activation_bytes"], "24*n")
        self.assertEqual([cost["operators"][0][key] for key in ("op", "count")], ["MatMul", 2])
        keys = ("name", "macs", "parameters", "peak_activation_bytes")
        self.assertEqual(
            [[row[key] for key in keys] for row in cost["nodes"]],
            [
                ["first", "4*n", 4, "16*n"],
                ["b", "4*n", 0, "16*n"],
                ["c", 0, 0, "24*n"],
                ["d", 0, 0, "8*n"],
                ["y", 0, 0, "16*n"],
            ],
        )

    def test_a_weight_counts_for_the_node_that_uses_it(self):
        graph = """g (float[1,2] x) => (float[] y) <int8[1,2] w = {1,2}, float[1] s = {1}> {
          d = DequantizeLinear<axis = 0>(w, s) t = Transpose(d) y = MatMul(x, t) }"""
        rows = self.cost(graph, "--nodes")["nodes"]
        figures = [(row["parameters"], row["weight_bytes"]) for row in rows]
        self.assertEqual(figures, [(0, 0), (0, 0), (2, 6)])

    def test_packed_weights_count_by_their_elements(self):
        graph = """g (float[1,16] x) => (float[] y) <uint8[1,1,8] w = {0,0,0,0,0,0,0,0},
          float[1] s = {1}> {
          y = com.microsoft.MatMulNBits<K = 16, N = 1, bits = 4, block_size = 16>(x, w, s) }"""
        cost = self.cost(graph)
        self.assertEqual((cost["parameters"], cost["weight_bytes"]), (16, 12))

    def test_control_flow(self):
        loop = """g (float[2,2] x, int64 open) => (float[] y) <int64 five = {5}> {
          y = Loop(%s, "", x) <body = b (int64 i, bool c, float[2,2] p) => (bool d, float[2,2] q) {
            d = Identity(c) [inner] q = MatMul(p, p) }>
        }"""
        self.assertEqual(self.cost(loop % "five")["macs"], 40)
        self.assertRegex(self.cost(loop % "open")["uncounted"][0], "'inner'.*how often")
        branches = """g (float[2,2] x, bool c) => (float[] y) {
          y = If(c) <then_branch = a () => (float[2,2] p) { [cheap] p = MatMul(x, x) },
            else_branch = b () => (float[2,2] r) { q = MatMul(x, x) r = MatMul(q, x) }>
        }"""
        cost = self.cost(branches)
        self.assertEqual(cost["macs"], 16)
        self.assertRegex(cost["uncounted"][0], "'cheap'.*cheaper branch")

    def test_it_lists_what_it_could_not_count(self):
        graph = "g (float[2,2] x) => (float[] y) { [a] u = lib.Mine(x) [b] y = MatMul(u, x) }"
        first, second, memory = self.cost(graph)["uncounted"]
        self.assertRegex(first, "'a'.*does not know the operator")
        self.assertRegex(second, "'b'.*shapes are not known")
        self.assertIn("the memory of 'u' and 1 more", memory)
        self.assertIn(f"not counted\n  {first}\n", self.graft("cost", "in.onnxtxt").out)

    def test_the_summary_of_optimize(self):
        twice = "g (float[n,2] x, float[2,2] w) => (float[n,2] y) {%s}"
        path = self.model(twice % "a = MatMul(x, w) b = MatMul(x, w) y = Add(a, b)")
        fixed = self.graft("optimize", path, "out.onnx", "--dim", "n=3").err
        self.assertRegex(fixed, r"multiply-adds +24 +12\n")
        self.assertNotIn("multiply-adds", self.graft("optimize", path, "out.onnx").err)


if __name__ == "__main__":
    unittest.main()
