"""What all verbs share: help, usage errors, lists, streams and terminals."""

import os
import re
import signal
import unittest

from harness import BERT, ROOT, TWINS, CommandTest, binary_model, node, read_screen


class UsageTest(CommandTest):
    def test_every_verb_has_help(self):
        verbs = self.verbs()
        self.assertLessEqual({"optimize", "convert", "info", "check", "passes"}, set(verbs))
        for verb in verbs:
            shown = self.graft(verb, "--help").out
            self.assertIn(f"Usage: graft {verb}", shown)
            self.assertEqual(self.graft("help", verb).out, shown)
            self.assertLessEqual(max(map(len, shown.splitlines())), 100, shown)

    def test_version_is_the_modules(self):
        version = re.search(r'version = "(.*?)"', (ROOT / "MODULE.bazel").read_text())[1]
        self.assertEqual(self.graft("--version").out, f"graft {version}\n")

    def test_usage_errors_name_the_cause_and_write_nothing(self):
        job = ["optimize", BERT, "out.onnx"]
        for arguments, cause in [
            ([], "a verb is required"),
            (["optimise"], "'optimise' is not a verb"),
            (["verify", BERT, BERT], "pip install '.[verify]'"),
            ([*job, "--precision", "half"], "'half' is not float16, bfloat16 or float32"),
            ([*job, "--convert-ports"], "--convert-ports needs --precision"),
            (["optimize", BERT], "OUT is required"),
            (["optimize", BERT, ""], "OUT: it is empty"),
            ([*job, "third.onnx"], "unexpected argument 'third.onnx'"),
            ([*job, "--stat"], "unknown option '--stat'"),
            ([*job, "--opset"], "--opset"),
            ([*job, "--opset", "17", "--opset", "18"], "--opset: it is given twice"),
            ([*job, "--opset", "new"], "--opset: 'new' is not a whole number"),
            ([*job, "--max-rewrites", "-1"], "'-1' is not a whole number from 0 up"),
            ([*job, "--fold-limit", "1.5M"], "'1.5M' is not a size"),
            ([*job, "--fold-limit", "99999999999G"], "is not a size"),
            ([*job, "--from", "tensorflow"], "neither onnx nor caffe2"),
            ([*job, "--embed-data", "--keep-data"], "excludes"),
            ([*job, "--passes", " , "], "lists nothing"),
            ([*job, "--passes", "@absent.txt"], "absent.txt: cannot open"),
            ([*job, "--skip", "no-such-rule"], "'no-such-rule'"),
            ([*job, "--print-after", "no-such-rule"], "'no-such-rule'"),
        ]:
            with self.subTest(arguments):
                done = self.graft(*arguments, status=2)
                self.assertIn(cause, done.err)
                self.assertEqual((done.out, self.files()), ("", {}))

    def test_a_file_may_start_with_a_dash(self):
        self.graft("check", "--", self.model(TWINS, "-in.onnxtxt"))


class ListTest(CommandTest):
    def optimized(self, *flags):
        self.graft("optimize", self.model(TWINS), "out.onnx", *flags)
        return self.operators("out.onnx")

    def test_spellings_of_one_list(self):
        self.assertEqual(self.optimized(), {"Sin": 1, "Add": 1})
        self.write(
            "list.txt", "\ufeff# To leave out\r\n\r\n  merge-twins  # twins\r\nremove-identity,\r\n"
        )
        self.write("mac.txt", "merge-twins # twins\rremove-identity")
        for flags in [
            ["--skip", "merge-twins,remove-identity"],
            ["--skip", " merge-twins , remove-identity, "],
            ["--skip=merge-twins remove-identity"],
            ["--skip", "merge-twins", "--skip", "remove-identity"],
            ["--skip", "@list.txt"],
            ["--skip", "@mac.txt"],
        ]:
            with self.subTest(flags):
                self.assertEqual(self.optimized(*flags), {"Sin": 2, "Identity": 1, "Add": 1})

    def test_a_list_that_cannot_be_read_says_why(self):
        for contents, cause in [
            ("merge-twins\n".encode("utf-16"), "list.txt: it is UTF-16"),
            ('merge-twins\r\n"remove-identity"\r\n', "list.txt:2: "),
            ("# Nothing yet\n", "lists nothing"),
        ]:
            flag = "@" + self.write("list.txt", contents)
            self.assertIn(cause, self.graft("optimize", BERT, "o", "--skip", flag, status=2).err)


class StreamTest(CommandTest):
    def test_standard_streams_carry_a_model(self):
        self.graft("optimize", BERT, "out.onnx")
        piped = self.graft("optimize", "-", "-", input=BERT.read_bytes())
        self.assertEqual(piped.stdout, self.read("out.onnx"))

    def test_a_closed_pipe_ends_quietly_even_if_the_parent_ignores_it(self):
        reader, writer = os.pipe()
        os.close(reader)
        options = {"stdout": writer, "restore_signals": False}
        self.assertEqual(
            self.graft("convert", BERT, "-", status=-signal.SIGPIPE, **options).err, ""
        )
        os.close(writer)

    def test_a_flag_that_names_nothing_is_the_command_lines_fault(self):
        source = self.model(TWINS)
        for verb, flag, value in [
            ("optimize", "--skip", "absent"),
            ("optimize", "--opset", 99),
            ("convert", "--opset", 3),
            ("convert", "--ir-version", 99),
            ("convert", "--dim", "absent=1"),
            ("inline", "--only", "absent"),
            ("extract", "--outputs", "absent"),
            ("partition", "--block-nodes", "absent"),
            ("partition", "--print-after", "absent"),
        ]:
            done = self.graft(verb, source, "out.onnx", flag, value, status=2)
            self.assertIn(str(value).partition("=")[0], done.err)

    def test_absent_weights_are_not_the_command_lines_fault(self):
        weight = 'float[300] w = ["location": "absent.bin"]'
        source = self.model(f"g (float[300] x) => (float[300] y) <{weight}> {{ y = Add(x, w) }}")
        done = self.graft("partition", source, "out.onnx", "--parts-dir", "parts", status=1)
        self.assertIn("absent.bin", done.err)

    def test_a_terminal_gets_no_binary_model(self):
        self.assertIn(b"terminal", self.on_terminal("convert", BERT, "-", status=2))

    def test_names_stay_text(self):
        name = "a\x1b[2J\u009b\n".encode() + b"\xff"
        self.write("in.onnx", binary_model([node(name, [name], "y", "lib")], source=name))
        self.write("bad.onnx", binary_model([node("Relu", [name], "y")]))
        for status, *arguments in [
            (0, "info", "in.onnx"),
            (0, "info", "in.onnx", "--json"),
            (1, "check", "bad.onnx"),
            (1, "check", "absent\x1b[2J.onnx"),
        ]:
            shown = self.on_terminal(*arguments, status=status).decode("ascii")
            self.assertIn("[2J", shown)
            self.assertNotIn("\x1b[2J", shown)

    def test_long_work_shows_progress_on_a_terminal_and_erases_it(self):
        os.mkfifo(self.folder / "slow.onnx")
        process, screen = self.start_on_terminal("optimize", "slow.onnx", "out.onnx")
        self.assertIn(b"reading... ", read_screen(screen, until=b"reading... "))
        self.write("slow.onnx", binary_model([node("Relu", ["x"], "y")]))
        self.assertRegex(read_screen(screen), rb"\r\x1b\[K +before")
        self.assertEqual(process.wait(), 0)

    def test_only_bazel_run_changes_the_folder(self):
        self.model(TWINS, "users/in.onnxtxt")
        environment = {**os.environ, "BUILD_WORKING_DIRECTORY": str(self.folder / "users")}
        runfiles = self.folder / "graft.runfiles/_main"
        runfiles.mkdir(parents=True)
        self.graft("check", "in.onnxtxt", env=environment, cwd=runfiles)
        self.graft("check", "in.onnxtxt", env=environment, status=1)


class FlagNamesTest(CommandTest):
    def test_options_show_as_flags_and_names_stay(self):
        path = self.model('g (float[n] "a `dim` b") => (float[n] y) { y = Relu("a `dim` b") }')
        shown = self.graft("check", path, "--static", status=1).out
        self.assertIn("input 'a `dim` b' is", shown)
        self.assertIn("; --input-shape or --dim fixes it", shown)


if __name__ == "__main__":
    unittest.main()
