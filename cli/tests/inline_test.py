"""inline, and the flags for opsets and IR versions. The rewrites are tested in passes/."""

import unittest

from harness import BERT_FUNCTIONS, CommandTest, field, node

CALLER = "g (float[2] x) => (float[2] y) { [layer] h = lib.Wave(x) y = lib.Wave(h) }\n"
WAVE = '<domain: "lib", opset_import: ["": 18]>\nWave (u) => (r) { s = Sin(u) r = Neg(s) }\n'


class InlineTest(CommandTest):
    def inlined(self, source, *flags):
        self.graft("inline", source, "out.onnxtxt", *flags)
        return self.read("out.onnxtxt").decode()

    def test_names_tell_where_they_came_from(self):
        text = self.inlined(self.model(CALLER + WAVE))
        for name in ("Wave_0/s", "layer/Sin_0", "Wave_1/s", "Wave_1/Neg_1"):
            self.assertIn(f'"{name}"', text)
        self.assertNotIn("lib", text)

    def test_declared_shapes_of_a_function_are_not_copied(self):
        typed = WAVE.replace("(r) {", "(r) <float[77] s> {")
        self.assertNotIn("77", self.inlined(self.model(CALLER + typed)))

    def test_functions_from_text_or_a_model(self):
        self.graft("convert", self.model(CALLER + WAVE, "whole.onnxtxt"), "whole.onnx")
        self.write("bare.onnxtxt", "\ufeff# Waves.\r\n" + WAVE.replace("\n", "\r\n"))
        for library in ("whole.onnxtxt", "whole.onnx", "bare.onnxtxt"):
            self.inlined(self.model(CALLER), "--functions-from", library)
            self.assertEqual(self.operators("out.onnxtxt"), {"Sin": 2, "Neg": 2})

    def test_every_list_of_operators_notes_a_misspelling(self):
        source = self.model(CALLER + WAVE)
        for verb, flag in (
            ("optimize", "--target-ops"),
            ("partition", "--ops"),
            ("check", "--ops"),
        ):
            files = [source] if verb == "check" else [source, "out.onnx"]
            done = self.graft(verb, *files, flag, "Sin,Neg,Mull")
            self.assertRegex(done.err, "'Mull' .* did you mean 'Mul'")

    def test_own_definition_wins(self):
        library = self.write("other.onnxtxt", WAVE.replace("Sin", "Cos"))
        source = self.model(CALLER + WAVE)
        done = self.graft("inline", source, "out.onnx", "--functions-from", library)
        self.assertIn("defines 'lib:Wave' itself", done.err)
        self.assertEqual(self.operators("out.onnx"), {"Sin": 2, "Neg": 2})

    def test_training_keeps_functions_and_the_opset(self):
        self.graft("convert", self.model(CALLER + WAVE), "plain.onnx")
        training = field(20, field(2, field(1, node("Wave", ["y"], "loss", "lib"))))
        source = self.write("training.onnx", self.read("plain.onnx") + training)
        for verb in ("inline", "optimize"):
            self.graft(verb, source, "out.onnx")
            text = self.graft("print", "out.onnx").out
            self.assertNotIn("lib.Wave", text)
            self.assertIn("Wave (u)", text)
            self.assertIn('"lib" : 1', text)
        done = self.graft("convert", source, "old.onnx", "--opset", 13, status=1)
        self.assertIn("training information", done.err)

    def test_bad_library(self):
        flags = ["--functions-from", self.write("bad.onnxtxt", WAVE.replace("Neg(s)", "Neg(t)"))]
        done = self.graft("inline", self.model(CALLER), "out.onnx", *flags, status=1)
        self.assertIn("bad.onnxtxt:2:", done.err)

    def test_unknown_name_lists_the_functions(self):
        source = self.model(CALLER + WAVE)
        done = self.graft("inline", source, "out.onnx", "--only", "lib:Wav", status=2)
        self.assertIn("\n  lib:Wave", done.err)

    def test_calls_that_multiply_are_refused(self):
        text = CALLER.replace("Wave", "F60") + WAVE.replace("Wave", "F0")
        for i in range(60):
            text += '<domain: "lib", opset_import: ["lib": 1]>\n'
            text += f"F{i + 1} (u) => (r) {{ h = lib.F{i}(u) r = lib.F{i}(h) }}\n"
        done = self.graft("inline", self.model(text), "out.onnx", status=1)
        self.assertIn("more than 50000000 nodes", done.err)

    def test_other_opsets_are_reported(self):
        older = self.model(CALLER + WAVE.replace("18", "11"))
        self.assertIn("converted 1 function", self.graft("inline", older, "out.onnx").err)
        newer = self.model(CALLER + WAVE.replace("18", "27").replace("Neg(s)", "BitCast<to=1>(s)"))
        self.assertIn("from opset 18 to 26", self.graft("optimize", newer, "out.onnx").err)


class OpsetTest(CommandTest):
    def versions(self, *flags):
        self.graft("inline", BERT_FUNCTIONS, "flat.onnx")
        self.graft("convert", "flat.onnx", "out.onnx", *flags)
        info = self.info("out.onnx")
        return info["opsets"][0]["version"], info["ir_version"]

    def test_ir_version_follows_the_opset(self):
        self.assertEqual(self.versions("--opset", 23), (23, 11))
        self.assertEqual(self.versions("--opset", 13), (13, 7))
        self.assertEqual(self.versions("--opset", 23, "--ir-version", 9), (23, 9))

    def test_every_node_in_the_way_is_named(self):
        text = "g (int32[2] x) => (int32[2] y) { [a] h = BitwiseNot(x) [b] y = BitwiseOr(h, x) }"
        done = self.graft("convert", self.model(text), "out.onnx", "--opset", 17, status=1)
        self.assertIn("node 'a' (BitwiseNot)", done.err)
        self.assertIn("node 'b' (BitwiseOr)", done.err)
        self.assertFalse((self.folder / "out.onnx").exists())


if __name__ == "__main__":
    unittest.main()
