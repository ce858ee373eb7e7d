"""The manual agrees with the command, and a test runs each of its examples.

The language of a code block says which test that is:

  sh       A line that starts with `graft` runs here. Any other is listed in RUN_BY_CI.
  python   python/tests/test_package.py runs it, and `graft verify` too.
  text     It is output or a synopsis, and no example.
  others   It stands in a file of //examples:quoted, whatever the layout.
"""

import re
import shlex
import unittest

from harness import BERT, ROOT, CommandTest

PREDICT_NET = (
    """op { input: "data" input: "slope" output: "y" type: "PRelu" } external_output: "y" """
)
INIT_NET = """op { output: "slope" type: "ConstantFill" arg { name: "shape" ints: 3 } }"""


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(.*)\n((?s:.*?))^ *```", re.M)
# By the stage of .ci/run that runs them, on its own files.
RUN_BY_CI = {
    "tests": [
        "./bazelw run //:graft -- optimize examples/bert.onnx out.onnx",
        "./bazelw test //...",
        "tools/compile_commands.py",
    ],
    "results": [
        "./bazelw build //cli:graft",
        ".ci/run results",
        "tests/results/run random --first 0 --count 5000 --keep /tmp/faults",
        "tests/results/run mutants --seed 7 --minutes 30 --findings /tmp/findings",
    ],
    "python": ["pip install git+file:///path/to/graft", "pip wheel /path/to/graft"],
    "embedding": [
        "./bazelw build //package:sdk //package:graft",
        "c++ -std=c++17 main.cc "
        "$(PKG_CONFIG_PATH=graft/lib/pkgconfig pkg-config --cflags --libs graft)",
    ],
    "lint": ["tools/lint ir/graph.cc"],
}


def blocks():
    """The language and the code of each."""
    return [block for page in PAGES for block in FENCED.findall(page.read_text())]


def shell_lines():
    return [line for language, code in blocks() if language == "sh" for line in code.splitlines()]


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def without_layout(code):
    return "".join(code.split())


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
        lines = [line for line in shell_lines() if re.match("graft (?!verify)", line)]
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

    def test_ci_runs_the_other_commands(self):
        others = {line.split(" #")[0].strip() for line in shell_lines() if line[:6] != "graft "}
        self.assertEqual(others, {line for lines in RUN_BY_CI.values() for line in lines})

    def test_code_is_quoted_from_the_examples(self):
        files = [path for path in (ROOT / "examples").rglob("*") if path.is_file()]
        sources = [without_layout(path.read_text()) for path in files if path.suffix != ".onnx"]
        for language, code in blocks():
            if language in ("sh", "python", "text"):
                continue
            # A blank line may stand for code that is left out.
            pieces = [without_layout(piece) for piece in code.split("\n\n")]
            is_quoted = any(all(piece in source for piece in pieces) for source in sources)
            self.assertTrue(is_quoted, f"no example has this, and it is not marked 'text':\n{code}")

    def test_no_code_is_without_a_fence(self):
        for page in PAGES:
            if page.name != "operators.md":  # A test writes it.
                prose = FENCED.sub("", page.read_text())
                self.assertEqual(re.findall(r"\n\n    .*", prose), [], page.name)

    def test_links_lead_to_a_page_and_a_heading(self):
        prose = {page.name: FENCED.sub("", page.read_text()) for page in PAGES}
        for page, text in prose.items():
            for name, anchor in re.findall(
                r"\]\((?:docs/)?([a-z0-9-]+\.md)?(?:#([\w-]+))?\)", text
            ):
                with self.subTest(f"{page}: {name}#{anchor}"):
                    self.assertIn(name or page, prose.keys())
                    self.assertIn(anchor, {"", *anchors(prose[name or page])})


if __name__ == "__main__":
    unittest.main()
