"""The manual agrees with the command and with the examples."""

import re
import shlex
import unittest

from harness import ROOT, CommandTest


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


class DocsTest(CommandTest):
    def test_the_commands_run(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        lines = "".join(blocks("docs/cli.md", "sh")).splitlines()
        self.assertTrue(lines)
        for line in lines:
            with self.subTest(line):
                program, *arguments = shlex.split(line, comments=True)
                self.assertEqual(program, "graft")
                self.graft(*arguments)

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
