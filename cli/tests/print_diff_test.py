"""graft print and graft diff."""

import os
import subprocess
import unittest

from harness import BERT, GRAFT, TWINS, CommandTest


class PrintTest(CommandTest):
    def test_shows_inferred_types(self):
        model = self.model("g (float[n,2] x) => (y) { t = Transpose(x) y = Shape(t) }")
        self.assertIn("  t = Transpose(x)  # float[2,n]\n", self.graft("print", model).out)

    def test_abridged_text_does_not_pass_for_the_model(self):
        self.write("short.onnxtxt", self.graft("print", BERT).stdout)
        self.assertIn("--full", self.graft("convert", "short.onnxtxt", "o.onnx", status=1).err)

    def test_full_text_is_the_model(self):
        text = self.graft("print", BERT, "--full").stdout
        self.graft("convert", BERT, "o.onnxtxt")
        self.assertEqual(text, self.read("o.onnxtxt"))
        self.graft("diff", "-", BERT, "--types", input=text)

    def test_ends_quietly_when_the_reader_leaves(self):
        command = [GRAFT, "print", "--full", BERT]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            self.assertEqual(os.read(process.stdout.fileno(), 1), b"<")
            process.stdout.close()
            self.assertEqual(process.stderr.read(), b"")

    def test_names_stay_text(self):
        model = self.model('g (float "\x1b[2J") => () {}')
        self.assertIn('"\\x1b[2J"', self.graft("print", model).out)
        self.assertIn('"\x1b[2J"', self.graft("print", model, "--full").out)
        self.assertIn(b'"\\x1b[2J"', self.on_terminal("print", model, "--full"))

    def test_draws(self):
        drawing = self.graft("print", self.model(TWINS), "--dot").out
        self.assertEqual(drawing.count("[label=< float[2]>]"), 6)
        self.graft("print", "in.onnxtxt", "--dot", "--full", status=2)


class DiffTest(CommandTest):
    def test_is_silent_on_the_same_model(self):
        self.graft("convert", BERT, "split.onnx", "--external-data")
        self.assertEqual(self.graft("diff", BERT, "split.onnx").out, "")

    def test_reports_a_difference(self):
        first, second = self.model(TWINS), self.model(TWINS.replace("Add", "Mul"), "b.onnxtxt")
        done = self.graft("diff", first, second, status=1)
        wanted = "--- in.onnxtxt\n+++ b.onnxtxt\n@ graph: the nodes differ\n"
        self.assertEqual(done.out, wanted + "- y = Add(a, c)\n+ y = Mul(a, c)\n")
        self.assertEqual(done.err, "")

    def test_names_a_missing_data_file(self):
        self.graft("convert", BERT, "split.onnx", "--external-data")
        (self.folder / "split.onnx.data").unlink()
        self.assertIn("split.onnx.data", self.graft("diff", BERT, "split.onnx", status=1).err)

    def test_reads_standard_input_once(self):
        self.graft("diff", "-", "-", status=2)


if __name__ == "__main__":
    unittest.main()
