import subprocess
import sys

import pytest

import graft

NET = """
<ir_version: 10, opset_import: ["": 18]>
net (float[n,2] x) => (float[n,2] y) <float[2] p = {1, 2}, float[2] q = {3, 4}> {
  a = LeakyRelu<alpha = 0.5>(x)
  b = Mul(a, p)
  c = LeakyRelu(b)
  y = Mul(q, c)
}"""
PATTERN = "R (x, s) => (y) { a = LeakyRelu<alpha = @alpha>(x) y = Mul(a, s) }"


def rules(replacement="y = acme.F<k = @alpha>(x, s)", pattern=PATTERN):
    imports = 'opset_import: ["": 18, "acme": 1]'
    return f"""<domain: "match", {imports}> {pattern}
        <domain: "replace", {imports}> R (x, s) => (y) {{ {replacement} }}"""


def operators(model):
    return [node.op_type for node in model.graph.nodes]


def test_rules_come_as_text_or_as_files(tmp_path):
    path = tmp_path / "my.rules"
    path.write_text(rules())
    for source in (rules(), path, str(path), [graft.Rules(path)]):
        model = graft.parse(NET).optimize(rules=source)
        assert operators(model) == ["F", "F"]
        assert (model.report.counts["R"], model.opsets["acme"]) == (2, 1)
        assert not model.report.misses


def test_faulty_rules_are_refused(tmp_path):
    with pytest.raises(graft.ParseError, match=r"^2:\d+: ONNX has no operator"):
        graft.Rules(rules("y = Sine(x)"))
    with pytest.raises(FileNotFoundError):
        graft.parse(NET).optimize(rules=tmp_path / "absent.rules")
    with pytest.raises(TypeError, match="'rules'"):
        graft.parse(NET).optimize(rules=3)


def test_a_condition_reads_the_match():
    def condition(match):
        assert "Mul" in str(match.nodes[-1]) and match.values["x"].shape == ("n", 2)
        return match.attributes["alpha"] == 0.5 and match.values["s"].constant[1] == 2

    model = graft.parse(NET).optimize(rules=graft.Rules(rules(), condition))
    assert operators(model) == ["F", "LeakyRelu", "Mul"]
    assert model.report.misses["R"].endswith("the condition is false")


@pytest.mark.parametrize(
    "condition, error, text",
    [
        (lambda match: 1 / 0, ZeroDivisionError, "division"),
        (lambda match: match.nodes[0].erase(), graft.Error, "may only read"),
        (lambda match: match.nodes[0].model.optimize(), graft.Error, "may only read"),
    ],
)
def test_a_condition_that_fails_leaves_a_usable_model(condition, error, text):
    model = graft.parse(NET)
    with pytest.raises(error, match=text):
        model.optimize(rules=graft.Rules(rules(), condition))
    assert operators(model.check().optimize(rules=rules())) == ["F", "F"]


def test_a_replacement_of_another_type_leaves_the_nodes():
    model = graft.parse(NET)
    with pytest.raises(graft.Error, match="in the replacement"):
        model.optimize(rules=rules("t = Transpose(x) y = Relu(t)"))
    assert not model.diff(graft.parse(NET))


def test_find_rewrites_nothing():
    model = graft.parse(NET)
    first, second = model.graph.find(PATTERN)
    assert (first.rule, first.nodes) == ("R", model.graph.nodes[:2])
    assert (first.attributes, second.values["s"].name) == ({"alpha": 0.5}, "q")
    assert model.graph.find(rules()) == [first, second]
    assert not model.graph.find(PATTERN.replace("(x, s)", "(double[] x, s)"))
    assert not model.diff(graft.parse(NET))


def test_verify_tells_right_rules_from_wrong_ones():
    assert graft.verify_rules(rules("a = LeakyRelu<alpha = @alpha>(x) y = Mul(s, a)"))["R"]
    for replacement, cause in [
        ("a = LeakyRelu(x) y = Mul(s, a)", "differ"),
        ("y = acme.F(x, s)", "cannot load"),
        ("y = Shape(x)", "in the replacement"),
    ]:
        verdict = graft.verify_rules(rules(replacement))["R"]
        assert not verdict and cause in verdict.message


def test_verify_takes_attributes_from_the_header():
    pattern = "R {} (x, s) => (y) {{ y = Concat<axis = @axis>(x, s) }}"
    swapped = "y = Concat<axis = @axis>(s, x)"
    assert "header" in graft.verify_rules(rules(swapped, pattern.format("")))["R"].message
    assert "differ" in graft.verify_rules(rules(swapped, pattern.format("<axis = 1>")))["R"].message


def test_the_command_fails_on_a_wrong_rule(tmp_path):
    (tmp_path / "my.rules").write_text(rules("y = Mul(x, s)"))
    command = [sys.executable, "-m", "graft", "verify", "--rules", tmp_path / "my.rules"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and done.stdout.startswith("R: output 'y' differs")
