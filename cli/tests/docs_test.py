"""The manual agrees with the command and with the examples."""

import re
import shlex
import unittest

from harness import BERT, ROOT, CommandTest

PREDICT_NET = (
    """op { input: "data" input: "slope" output: "y" type: "PRelu" } external_output: "y" """
)
INIT_NET = """op { output: "slope" type: "ConstantFill" arg { name: "shape" ints: 3 } }"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


class DocsTest(CommandTest):
    def make_the_files_that_examples_name(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        for name in ("model.onnx", "in.onnx"):
            self.write(name, BERT.read_bytes())
        self.write("npu_ops.txt", "\n".join(self.operators(BERT)))
        self.write("predict_net.pb", PREDICT_NET)
        self.write("init_net.pb", INIT_NET)

    def test_the_commands_run(self):
        self.make_the_files_that_examples_name()
        pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
        # `graft verify` is the wheel's, and has its test there.
        lines = [
            line
            for page in pages
            for line in "".join(blocks(page, "sh")).splitlines()
            if line.startswith("graft ") and not line.startswith("graft verify")
        ]
        self.assertGreater(len(lines), 25)
        for line in lines:
            with self.subTest(line):
                arguments = shlex.split(line.split(" | ")[0], comments=True)[1:]
                differs = arguments == ["diff", "model.onnx", "small.onnx"]
                self.graft(*arguments, status=int(differs))

    def test_every_verb_and_flag_is_described(self):
        manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
        for verb in self.verbs():
            self.assertRegex((ROOT / "docs/cli.md").read_text(), rf"\| \[?`{verb}\b")
            flags = set(re.findall(r"--[a-z][a-z-]+", self.graft(verb, "--help").out))
            self.assertEqual({flag for flag in flags if flag not in manual}, set(), verb)

    def test_embedding_quotes_the_examples(self):
        files = [path for path in (ROOT / "examples").glob("*/*") if path.is_file()]
        examples = "".join(path.read_text() for path in files)
        for language in ("cpp", "starlark", "cmake"):
            quotes = blocks("docs/embedding.md", language)
            self.assertTrue(quotes)
            for quote in quotes:
                self.assertTrue(quote in examples, quote)


if __name__ == "__main__":
    unittest.main()
