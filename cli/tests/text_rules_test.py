"""Rules as text: what fires, what declines and why, and what is refused."""

import re
import unittest

from harness import CommandTest

FUSED = "y = acme.F(x)"
LEAKY = "a = LeakyRelu<alpha = @alpha>(x) y = Mul(a, s)"
XY = "(float[2,3] x) => (float[2,3] y)"


def rule(pattern, replacement=FUSED, inputs="x", outputs="y", opset=18, name="R", kept=None):
    imports = f'opset_import: ["": {opset}, "acme": 1]'
    return (
        f'<domain: "match", {imports}>\n{name} ({inputs}) => ({outputs}) {{ {pattern} }}\n'
        f'<domain: "replace", {imports}>\n{name} ({kept or "x"}) => ({outputs}) {{ {replacement} }}\n'
    )


class TextRulesTest(CommandTest):
    def apply(self, rules, graph, *flags, opset=18, imports="", status=0):
        self.write(
            "in.onnxtxt", f'<ir_version: 10, opset_import: ["": {opset}{imports}]> g {graph}'
        )
        self.write("my.rules", rules)
        arguments = ["in.onnxtxt", "out.onnxtxt", "--rules", "my.rules", "--verify-each", "--stats"]
        return self.graft("optimize", *arguments, *flags, status=status).err

    def fires(self, rules, graph, *wanted, flags=("--passes", "text-rules"), **options):
        said = self.apply(rules, graph, *flags, **options)
        self.assertRegex(said, r"(?m)^R +[1-9]")
        self.graft("check", "out.onnxtxt")
        text = self.read("out.onnxtxt").decode()
        for piece in wanted:
            self.assertIn(piece, text)
        return text

    def misses(self, rules, graph, reason, *flags, **options):
        said = self.apply(rules, graph, "--passes", "R", *flags, **options)
        self.assertRegex(said, r"(?m)^R +0")
        self.assertRegex(said, f"nearest miss of R: .*{re.escape(reason)}")

    def test_it_fuses_binds_a_default_and_imports_the_domain(self):
        rules = rule(LEAKY, "y = acme.F<slope = @alpha>(s, x)", "x, s", kept="s, x")
        graph = "(float[2] p, float[2] q) => (float[2] y) {{ a = LeakyRelu{}(p) y = Mul({}) }}"
        self.fires(
            rules, graph.format("", "a, q"), "y = acme.F <slope = 0.01> (q, p)", '"acme" : 1'
        )
        self.fires(rules, graph.format("<alpha = 0.5>", "q, a"), "<slope = 0.5> (q, p)")

    def test_defaults_are_filled_in_on_both_sides(self):
        self.fires(rule("y = Softmax<axis = -1>(x)"), XY + "{ y = Softmax(x) }")
        self.fires(rule("y = Softmax(x)"), XY + "{ y = Softmax<axis = 1>(x) }")
        self.misses(rule("y = Softmax(x)"), XY + "{ y = Softmax<axis = 0>(x) }", "it has axis = 0")
        conv = "(float[1,1,4] x, float[1,1,1] w) => (float[1,1,?] y) {{ y = Conv<{}>(x, w) }}"
        plain = rule("y = Conv(x, w)", inputs="x, w")
        self.fires(plain, conv.format("strides = [1], pads = [0, 0], kernel_shape = [1]"))
        self.misses(plain, conv.format("strides = [2]"), "strides = [2]")

    def test_constants_match_exactly(self):
        rules = rule("c = Constant<value = float {2}>() y = Mul(x, c)")
        self.fires(rules, XY + "<float c = {2}> { y = Mul(c, x) }")
        self.fires(rules, XY + "{ c = Constant<value_float = 2.0>() y = Mul(x, c) }")
        for other in ("float c = {2.000001}", "float[1] c = {2}"):
            self.misses(rules, XY + f"<{other}> {{ y = Mul(x, c) }}", "it reads")
        overridable = "(float[2] x, float c = {2}) => (float[2] y) { y = Mul(x, c) }"
        self.misses(rules, overridable, "is not a constant")

    def test_a_constant_can_become_an_attribute(self):
        rules = rule("c = Constant<value_float = @k>() y = Mul(x, c)", "y = acme.F<k = @k>(x)")
        self.fires(rules, XY + "<float c = {3}> { y = Mul(x, c) }", "<k = 3.0>")
        self.misses(rules, XY + "<float[1] c = {3}> { y = Mul(x, c) }", "no value_float")

    def test_orders_are_tried_again_when_a_later_node_fails(self):
        rules = rule("s = Add(x, z) t = Sin(x) y = Sub(s, t)", inputs="x, z")
        graph = (
            "(float[2] p, float[2] q) => (float[2] y) {{ t = Sin(q) s = Add(p, q) y = Sub({}) }}"
        )
        self.fires(rules, graph.format("s, t"), "acme.F(q)")
        self.misses(rules, graph.format("t, s"), "does not come from Add")

    def test_many_commutative_nodes_need_no_copies(self):
        steps = range(40)
        pattern = " ".join(f"v{i + 1} = Add(v{i}, x)" for i in steps)
        graph = " ".join(f"v{i + 1} = Add(x, v{i})" for i in steps)
        rules = rule(f"v0 = Sin(x) {pattern} y = Cos(v40)")
        self.fires(rules, XY + f"{{ v0 = Sin(x) {graph} y = Cos(v40) }}", "y = acme.F(x)")

    def test_an_inner_value_must_have_no_other_reader(self):
        rules = rule("a = Sin(x) y = Cos(a)")
        ports = "(float[2] x, bool c) => (float[2] y, float[2] z)"
        branch = "b () => (float[2] r) { r = Tan(a) }"
        for other, reason in [
            ("z = Tan(a)", "'a' is also read by Tan"),
            (f"z = If<then_branch = {branch}, else_branch = {branch}>(c)", "also read by Tan"),
        ]:
            self.misses(rules, f"{ports} {{ a = Sin(x) y = Cos(a) {other} }}", reason)
        self.misses(rules, ports + "{ z = Sin(x) y = Cos(z) }", "'z' is also an output")
        inner = rule("a = Sin(x) y = Mul(a, s)", inputs="x, s")
        self.misses(inner, XY + "{ a = Sin(x) y = Mul(a, a) }", "computed within the match")

    def test_an_inner_value_may_be_an_output_of_the_rule(self):
        rules = rule("a = Sin(x) y = Mul(a, s)", "y, a = acme.F(x, s)", "x, s", "y, a", kept="x, s")
        ports = "(float[2] x, float[2] s) => (float[2] y, float[2] z)"
        self.fires(rules, ports + "{ a = Sin(x) z = Tan(a) y = Mul(a, s) }", "y, a = acme.F(x, s)")
        self.misses(rules, ports + "{ a = Sin(x) z = Tan(a) y = Mul(a, z) }", "computed after")

    def test_declared_types_are_conditions(self):
        rules = rule("y = MatMul(x, w)", inputs="float[N,N] x, float[?,3] w")
        graph = "({0}[{1}] x, {0}[n,3] w) => ({0}[?,3] y) {{ y = MatMul(x, w) }}"
        self.fires(rules, graph.format("float", "n,n"))
        for element, dims in [("double", "n,n"), ("float", "m,n"), ("float", "?,?")]:
            self.misses(rules, graph.format(element, dims), "does not fit float[N,N]")

    def test_subgraphs_and_functions(self):
        rules = rule("a = Sin(x) y = Cos(a)")
        graph = """(float[2] x, bool c) => (float[2] y) {{ {} y = If(c) <
            then_branch = t () => (float[2] p) {{ {} p = Cos(a) }},
            else_branch = e () => (float[2] q) {{ q = Tan(x) }}> }}"""
        self.fires(rules, graph.format("", "a = Sin(x)"), "p = acme.F(x)")
        self.misses(rules, graph.format("a = Sin(x)", ""), "outside the subgraph")
        called = (
            XY
            + """{ y = acme.G(x) }
            <domain: "acme", opset_import: ["": 18]> G (x) => (y) { a = Sin(x) y = Cos(a) }"""
        )
        text = self.fires(rules, called, imports=', "acme": 1')
        self.assertEqual(text.count('"acme" : 1'), 2)
        self.misses(rules, called.replace("G", "F"), "recursion", imports=', "acme": 1')

    def test_arguments_match_wherever_the_opset_has_them(self):
        ports = "(float[2,3] x) => (float[?,?] y)"
        old = ports + "{ y = ReduceSum<axes = [1]>(x) }"
        new = ports + "<int64[1] axes = {1}> { y = ReduceSum(x, axes) }"
        bound = rule("y = ReduceSum<axes = @a>(x)", "y = acme.F<a = @a>(x)", opset=11)
        self.fires(bound, new, "<a = [1]>")
        self.misses(rule("y = ReduceSum<axes = [0]>(x)", opset=11), new, "axes = [1]")
        self.misses(rule("y = ReduceSum(x)"), old, "not in the pattern", opset=11)
        variable = rule("y = ReduceSum(x, a)", "y = acme.F(x, a)", "x, a", kept="x, a")
        self.fires(variable, old, "int64[1]", opset=11)
        idle = ports + "{ y = ReduceSum<noop_with_empty_axes = 1>(x) }"
        self.misses(rule("y = ReduceSum(x)", opset=11), idle, "noop_with_empty_axes = 1")

    def test_a_change_of_meaning_declines(self):
        graph = "(float[2,3,4] x) => (float[2,3,4] y) {{ y = Softmax<axis = {}>(x) }}"
        rules = rule("y = Softmax<axis = @axis>(x)")
        self.fires(rules, graph.format(2), opset=11)
        self.misses(rules, graph.format(1), "in opset 11", opset=11)

    def test_the_replacement_comes_to_the_opset_of_the_model(self):
        rules = rule(
            "a = Abs(x) y = ReduceSum(a, axes)", "y = ReduceL1(x, axes)", "x, axes", kept="x, axes"
        )
        graph = "(float[2,3] x) => (float[2,1] y) { a = Abs(x) y = ReduceSum<axes = [1]>(a) }"
        self.fires(rules, graph, "y = ReduceL1 <axes = [1]> (x)", opset=11)
        late = "(float[2,3] x, int64[1] n) => (float[?,?] y) { a = Abs(x) y = ReduceSum(a, n) }"
        rules = rules.replace("ReduceL1", "ReduceMax")
        self.misses(rules, late, "has no form in opset 13", opset=13)

    def test_custom_operators_match_by_version_and_attributes(self):
        rules = rule("a = acme.G<k = 1>(x) y = acme.H(a)")
        graph = XY + "{{ a = acme.G<{}>(x) y = acme.H(a) }}"
        text = self.fires(rules, graph.format("k = 1"), imports=', "acme": 1')
        self.assertNotRegex(text, "acme.[GH]")
        self.misses(rules, graph.format("k = 1, m = 2"), "m = 2", imports=', "acme": 1')
        self.misses(rules, graph.format("k = 1"), "in opset 2", imports=', "acme": 2')

    def test_what_the_model_cannot_take_declines(self):
        rules, graph = rule("y = Sin(x)"), XY + "{ y = Sin(x) }"
        self.misses(rules, graph, "version 2 of the domain 'acme'", imports=', "acme": 2')
        self.misses(rules, graph, "the target lacks acme.F", "--target-ops", "Sin")
        self.misses(rules, graph, "kept", "--keep-nodes", "Sin")
        self.misses(rules, XY + "{ y = Cos(x) }", "it met no Sin node")

    def test_a_pattern_may_describe_the_input_or_the_optimized_model(self):
        graph = XY + "{ a = Sin(x) b = Identity(a) y = Cos(b) }"
        for pattern in ("a = Sin(x) b = Identity(a) y = Cos(b)", "a = Sin(x) y = Cos(a)"):
            self.fires(rule(pattern), graph, "y = acme.F(x)", flags=())
        self.assertNotRegex(self.apply(rule("y = Cos(x)"), graph, "--skip", "R"), "(?m)^R ")

    def test_a_replacement_of_another_type_is_an_error(self):
        graph = "(float[n,m] x) => (float[n,m] y) { [sine] y = Sin(x) }"
        for replacement, cause in [
            ("y = Cast<to = 7>(x)", "is float[n,m] in the match, but int64[n,m]"),
            ("y = Transpose(x)", "but float[m,n] in the replacement"),
            ("y = Not(x)", "the replacement's Not"),
        ]:
            said = self.apply(rule("y = Sin(x)", replacement), graph, status=1)
            self.assertIn("the rule 'R' at node 'sine' (Sin)", said)
            self.assertIn(cause, said)
            self.assertFalse((self.folder / "out.onnxtxt").exists())

    def test_rules_that_undo_each_other_are_named(self):
        rules = rule("y = Sin(x)", "y = Cos(x)") + rule("y = Cos(x)", "y = Sin(x)", name="Back")
        self.assertRegex(self.apply(rules, XY + "{ y = Sin(x) }"), "budget.*'Back', 'R'")

    def test_a_file_as_editors_save_it(self):
        text = "\ufeff# A comment.\n\n" + rule("y = Sin(x) # Another.\n")
        self.fires(text.replace("\n", "\r\n"), XY + "{ y = Sin(x) }")
        said = self.apply(text.encode("utf-16"), XY + "{ y = Sin(x) }", status=1)
        self.assertIn("my.rules: it is UTF-16", said)

    def test_a_faulty_file_gets_line_and_column(self):
        good = rule("y = Sin(x)")
        for rules, fault in [
            (rule("y = Sin(z)"), "2:24: nothing defines 'z'"),
            (rule("y = Sine(x)"), "2:20: ONNX has no operator 'Sine'"),
            (rule("y = Sin<a = 1>(x)"), "2:20: Sin in opset 18: it takes no attribute 'a'"),
            (rule("y = Gelu(x)"), "2:20: graft knows no Gelu in opset 18"),
            (rule("y = other.G(x)"), "2:20: the function's opset_import lacks the domain 'other'"),
            (rule("a = Cos(x) y = Sin(x)"), "2:20: every node of a pattern must lead"),
            (rule("y = Sin(x)", inputs="x, z"), "2:7: the pattern does not read 'z'"),
            (rule("y = Sin(x)", "y = Cos(z)", kept="z"), "4:4: the pattern has no input"),
            (rule("y = Sin(x)", "y = Elu<alpha = @a>(x)"), "4:20: the pattern does not bind"),
            (good.replace("replace", "replaec"), "2:1: the domain 'replace' has no function 'R'"),
            (good + good, "6:1: the function 'R' is defined twice"),
            ("", "1:1: there is no function in the domain 'match'"),
        ]:
            said = self.apply(rules.replace("\n", "\r\n"), XY + "{ y = Sin(x) }", status=1)
            self.assertIn("my.rules:" + fault, said)
        said = self.apply(good, XY + "{ y = Sin(x) }", "--rules", "my.rules", status=1)
        self.assertIn("my.rules:2:1: there is a rule 'R' already", said)


if __name__ == "__main__":
    unittest.main()
