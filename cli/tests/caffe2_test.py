"""The verbs on Caffe2 nets. tests/results/caffe2/ compares results with real Caffe2."""

import json
import re
import unittest

from harness import CommandTest


def op(kind, inputs, outputs, extra=""):
    blobs = [f'input: "{name}"' for name in inputs.split()]
    blobs += [f'output: "{name}"' for name in outputs.split()]
    return f'op {{ {" ".join(blobs)} type: "{kind}" {extra} }}\n'


def ports(inputs, outputs):
    listed = [f'external_input: "{name}"' for name in inputs.split()]
    return " ".join(listed + [f'external_output: "{name}"' for name in outputs.split()])


def fill(name, *dims):
    count = dims[0] * (dims[1] if len(dims) > 1 else 1)
    shape = " ".join(f"ints: {dim}" for dim in dims)
    values = f'arg {{ name: "values" {"floats: 0.5 " * count} }}'
    return op("GivenTensorFill", "", name, f'arg {{ name: "shape" {shape} }} {values}')


def nested(name, *ops):
    return f'arg {{ name: "{name}" n {{ {"".join(ops)} }} }}'


INIT = fill("w", 2, 2) + fill("b", 2)
LAYERS = (
    op("FC", "x w b", "y") + op("Softsign", "y", "y") + op("Relu", "y", "y") + ports("x w b", "y")
)


class Caffe2Test(CommandTest):
    def run_on(self, verb, net, *arguments, init=INIT, status=0):
        files = [self.write("net.pbtxt", net), *arguments, "--init", self.write("init.pbtxt", init)]
        return self.graft(verb, *files, status=status)

    def outline(self, name):
        """The blobs and types of a text net, as "a b>c Add"."""
        found = re.findall(
            r'^ *(input|output|control_input|type): "(.*)"$', self.read(name).decode(), re.M
        )
        marks = {"input": "{} ", "output": ">{} ", "control_input": "^{} ", "type": "{}; "}
        return "".join(marks[field].format(text) for field, text in found).strip()

    def ssa(self, net):
        self.run_on("ssa", net, "out.pbtxt")
        return self.outline("out.pbtxt")

    def test_every_field_survives_both_forms(self):
        odd = 'name: "" engine: "E" control_input: "c" arg { name: "both" f: 1 i: 0 } arg { name: "none" }'
        self.run_on(
            "convert",
            op("Mine", "x", "y y", odd) + ports("x w x", "y"),
            "a.pb",
            "--init-out",
            "i.pb",
        )
        self.graft("convert", "a.pb", "b.pbtxt", "--init", "i.pb")
        self.graft("convert", "b.pbtxt", "c.pb", "--from", "caffe2")
        self.assertEqual(self.read("a.pb"), self.read("c.pb"))
        for field in (b'name: ""', b'engine: "E"', b'control_input: "c"', b"i: 0", b'"none"'):
            self.assertIn(field, self.read("b.pbtxt"))
        self.assertEqual(self.read("b.pbtxt").count(b'external_input: "x"'), 2)

    def test_a_net_without_the_flag_says_so(self):
        self.run_on("convert", LAYERS, "net.pb")
        for name in ("net.pb", "net.pbtxt"):
            self.assertIn("--from caffe2", self.graft("info", name, status=1).err)
        self.write("cut.pb", self.read("net.pb")[:30])
        self.assertIn(
            "cut.pb: malformed at byte",
            self.graft("info", "cut.pb", "--from", "caffe2", status=1).err,
        )

    def test_an_empty_net_survives_both_forms(self):
        self.run_on("convert", "", "a.pb", init="")
        self.graft("convert", "a.pb", "b.pbtxt", "--init", "a.pb")
        self.assertEqual(self.read("b.pbtxt").strip(), b"")

    def test_an_empty_init_net_is_written_and_an_absent_one_is_not(self):
        self.run_on("convert", LAYERS, "a.pb", "--init-out", "i.pb", init="")
        self.assertEqual(self.read("i.pb"), b"")
        flags = ["--from", "caffe2", "--init-out", "j.pb"]
        self.assertIn("no init net", self.graft("convert", "a.pb", "b.pb", *flags, status=1).err)

    def test_export_refuses_layers_without_an_equivalent(self):
        mirror = 'arg { name: "pad" i: -1 } arg { name: "mode" s: "reflect" }'
        net = op("LayerNorm", "x", "y m d") + op("PadImage", "x", "z", mirror) + ports("x", "y z")
        done = self.run_on("convert", net, "out.onnx", "--input-shape", "x:1,2,h,4", status=1)
        self.assertIn("LayerNorm (it normalizes over a dynamic dim)", done.err)
        self.assertIn("PadImage (it crops and has the mode reflect)", done.err)

    def test_a_fill_must_fit_its_shape(self):
        done = self.run_on(
            "info", LAYERS, init=INIT.replace("ints: 2 ints: 2", "ints: 3"), status=1
        )
        self.assertIn(
            "init.pbtxt: the GivenTensorFill of 'w': it has 4 values, but its shape needs 3",
            done.err,
        )

    def test_views(self):
        self.assertIn("Softsign", self.run_on("print", LAYERS).out)
        self.assertIn('type: "Softsign"', self.run_on("print", LAYERS, "--full").out)
        self.run_on("check", LAYERS)
        self.assertIn("FC", self.run_on("check", LAYERS, "--input-shape", "x:1,3", status=1).err)
        self.run_on("diff", LAYERS, "net.pbtxt", "--init-b", "init.pbtxt")
        other = self.write("other.pbtxt", LAYERS.replace("Relu", "Tanh"))
        self.assertIn(
            "Tanh", self.run_on("diff", LAYERS, other, "--init-b", "init.pbtxt", status=1).out
        )

    def test_ssa_skips_taken_names_and_keeps_in_place_chains(self):
        net = op("Relu", "x", "a") + op("ScatterAssign", "a i a_0", "a") + op("Exp", "a", "a")
        net += op("Neg", "x", "y", 'control_input: "a"') + ports("x", "y")
        expected = "x >a_1 Relu; a_1 i a_0 >a_1 ScatterAssign; a_1 >a_2 Exp; x >y Neg; ^a_2"
        self.assertEqual(self.ssa(net), expected)

    def test_ssa_copies_in_the_branch_that_does_not_write(self):
        branch = nested("then_net", op("Exp", "a", "t"), op("Add", "t w", "a"))
        net = (
            op("Relu", "x", "a")
            + op("If", "c", "", branch)
            + op("Neg", "a", "y")
            + ports("x c", "y")
        )
        expected = (
            "x >a_0 Relu; c a_0 w >a_1 If; a_0 >t_0 Exp; t_0 w >a_1 Add; a_0 >a_1 Copy; a_1 >y Neg;"
        )
        self.assertEqual(self.ssa(net), expected)

    def test_ssa_gives_a_carried_blob_one_name(self):
        loop = nested("loop_net", op("Exp", "a", "a"), op("Neg", "a", "a"), op("LT", "a w", "go"))
        net = op("Relu", "x", "a") + op("LT", "a w", "go") + op("While", "go", "", loop)
        net += op("Neg", "a", "y") + ports("x", "y")
        expected = (
            "go_0 a_0 w >a_0 >go_0 While; a_0 >a_1 Exp; a_1 >a_0 Neg; a_0 w >go_0 LT; a_0 >y Neg;"
        )
        self.assertTrue(self.ssa(net).endswith(expected), self.outline("out.pbtxt"))

    def test_ssa_copies_no_blob_onto_itself(self):
        branch = op("If", "c", "", nested("then_net", op("Exp", "a", "a")))
        net = op("Relu", "x", "a") + op("While", "go", "", nested("loop_net", branch))
        self.assertNotIn("Copy", self.ssa(net + op("Neg", "a", "y") + ports("x c go", "y")))
        self.assertNotIn("Copy", self.ssa(branch + ports("a c", "a")))

    def test_ssa_copies_no_blob_that_may_be_empty(self):
        branch = op("If", "c", "", nested("then_net", op("Exp", "x", "t")))
        expected = "c x If; x >t_0 Exp; c x If; x >t_1 Exp; c x If; x >t_2 Exp;"
        self.assertEqual(self.ssa(3 * branch + ports("x c", "x")), expected)
        reader = op("If", "c", "", nested("then_net", op("Neg", "t", "y")))
        self.assertNotIn("Copy", self.ssa(2 * branch + reader + ports("x c", "y")))

    def test_ssa_copies_an_input_into_a_loop(self):
        net = op("While", "go", "", nested("loop_net", op("Exp", "x", "x"))) + op("Neg", "x", "x")
        expected = "x >x_0 Copy; go x_0 >x_0 While; x_0 >x_0 Exp; x_0 >x Neg;"
        self.assertEqual(self.ssa(net + ports("x go", "x")), expected)

    def test_ssa_carries_what_only_the_first_round_initializes(self):
        start = op("If", "c", "", nested("then_net", op("Relu", "x", "h")))
        loop = nested("loop_net", start, op("Exp", "h", "h"), op("LT", "h w", "go"))
        self.assertIn("h >h Exp;", self.ssa(op("While", "go", "", loop) + ports("x c go", "go")))

    def test_ssa_does_not_carry_a_temporary(self):
        branch = op("If", "c", "", nested("then_net", op("Exp", "x", "t"), op("Neg", "t", "x")))
        net = op("Relu", "x", "t") + op("While", "go", "", nested("loop_net", branch))
        self.assertIn("x >t_1 Exp;", self.ssa(net + ports("x c go", "x")))

    def test_ssa_refuses_other_nested_nets(self):
        net = op("Do", "x", "y", nested("net", op("Relu", "a", "b")))
        self.assertIn("only within If and While", self.run_on("ssa", net, "out.pb", status=1).err)

    def test_bounds_follow_the_first_dim(self):
        flat = op("Reshape", "y", "flat old", 'arg { name: "shape" ints: -1 }')
        net = op("FC", "x w b", "y") + op("Relu", "w", "r") + flat + op("Mine", "y", "lost")
        blobs = json.loads(self.run_on("bounds", net, "--max-batch-size", 4).out)["blobs"]
        found = {name: (blob["dim_type"], blob["dims"]) for name, blob in blobs.items()}
        self.assertEqual(found["x"], ("BATCH", [4, 2]))
        self.assertEqual(found["r_0"], ("CONSTANT", [2, 2]))
        self.assertEqual(found["flat_0"], ("UNKNOWN", [8]))
        self.assertNotIn("lost_0", found)

    def test_both_payloads_with_and_without_padding(self):
        plain = "x >y_0 Onnxifi; y_0 >y_1 Softsign; y_1 >y Onnxifi;"
        padded = (
            "x >x_post_adjust_batch >real_batch_size AdjustBatch; "
            "x_post_adjust_batch >y_0_pre_adjust_batch Onnxifi; "
            "y_0_pre_adjust_batch real_batch_size >y_0 AdjustBatch; y_0 >y_1 Softsign; "
        )
        for payload, extension in (("onnx", "onnx_txt"), ("caffe2", "pb_txt")):
            flags = [
                "--max-batch-size",
                4,
                "--block-nodes",
                1,
                "--payload",
                payload,
                "--debug-dir",
                payload,
            ]
            self.run_on("partition", LAYERS, "out.pbtxt", *flags, "--no-adjust-batch")
            self.assertEqual(self.outline("out.pbtxt"), plain)
            self.run_on("partition", LAYERS, "out.pbtxt", *flags)
            self.assertTrue(self.outline("out.pbtxt").startswith(padded), self.outline("out.pbtxt"))
            self.assertNotIn(b'external_input: "w"', self.read("out.pbtxt"))
            self.assertIn(b'"unnamed_0"', self.read("out.pbtxt"))
            self.assertIn(b"Relu", self.read(f"{payload}/debug_onnxifi_net_1.{extension}"))
            self.assertIn(b"Relu", self.read(f"{payload}/debug_original_net_1.pb_txt"))
            self.assertIn(b"AdjustBatch", self.read(f"{payload}/debug_optimized_net_1.pb_txt"))

    def test_lowering_keeps_readers_ahead_of_an_overwrite(self):
        net = op("Relu", "x", "a") + op("Softsign", "a", "s") + op("Add", "s x", "y")
        net += op("Tanh", "w", "x") + ports("x", "x y")
        flags = ["--max-batch-size", 2, "--input-shape", "x:2,2", "--block-ops", "Softsign"]
        self.run_on("partition", net, "out.pbtxt", *flags, "--no-adjust-batch")
        self.assertTrue(self.outline("out.pbtxt").endswith("s_0 x >y Onnxifi; w >x Tanh;"))

    def test_lowering_keeps_readers_ahead_of_a_nested_overwrite(self):
        net = op("FC", "x w b", "y")
        net += op("If", "c", "", nested("then_net", op("ScatterAssign", "w i b", "w")))
        self.run_on("partition", net + ports("x c i", "y"), "out.pbtxt", "--max-batch-size", 2)
        self.assertRegex(self.outline("out.pbtxt"), "Onnxifi.*ScatterAssign")

    def test_hinted_indices_are_integers(self):
        flags = ["--max-batch-size", 4, "--input-shape", "i:4"]
        done = self.run_on("bounds", op("Gather", "w i", "y") + ports("i", "y"), *flags)
        self.assertEqual(json.loads(done.out)["blobs"]["i"]["data_type"], "INT64")

    def test_padding_leaves_out_what_mixes_rows(self):
        net = (
            op("FC", "x w b", "a")
            + op("Softmax", "a", "y", 'arg { name: "axis" i: 0 }')
            + ports("x", "y")
        )
        self.run_on("partition", net, "out.pbtxt", "--max-batch-size", 4)
        self.assertTrue(self.outline("out.pbtxt").endswith("a_0 >y Softmax;"))

    def test_export_names_all_that_is_in_the_way(self):
        net = (
            op("Mine", "x", "a") + op("Other", "a", "c") + op("Dropout", "w", "y") + ports("x", "y")
        )
        done = self.run_on("convert", net, "out.onnx", status=1)
        for cause in ("Mine", "Other", "is_test = 0", "--input-shape"):
            self.assertIn(cause, done.err)
        self.assertFalse((self.folder / "out.onnx").exists())

    def test_export_asks_for_a_shape_that_is_implied_too_late(self):
        net = op("Relu", "x", "a") + op("FC", "x w b", "y") + ports("x", "a y")
        self.assertRegex(self.run_on("convert", net, "out.onnx", status=1).err, "input-shape.*'x'")

    def test_export_asks_about_a_placeholder(self):
        init = INIT + fill("x", 1, 2)
        done = self.run_on("convert", LAYERS, "out.onnx", init=init, status=1)
        self.assertRegex(done.err, "placeholder.*'x'")
        self.run_on("convert", LAYERS, "OUT.ONNX", "--input-shape", "x:batch,2", init=init)
        self.assertEqual(self.info("OUT.ONNX")["outputs"][0]["shape"], ["batch", 2])

    def test_optimize_removes_only_what_is_safe(self):
        net = op("Relu", "x", "a") + op("Dropout", "a", "a mask", 'arg { name: "is_test" i: 1 }')
        net += (
            op("Exp", "a", "dead")
            + op("Mine", "a", "kept")
            + op("Exp", "w", "w")
            + op("Tanh", "a", "y")
        )
        self.run_on("optimize", net + ports("x", "y"), "out.pbtxt")
        self.assertEqual(self.outline("out.pbtxt"), "x >a Relu; a >kept Mine; w >w Exp; a >y Tanh;")


if __name__ == "__main__":
    unittest.main()
