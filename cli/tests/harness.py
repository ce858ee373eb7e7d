"""Runs the real command in a folder of its own. GRAFT names another binary than Bazel's."""

import json
import os
import pty
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path.cwd()
GRAFT = os.path.abspath(os.environ.get("GRAFT", "cli/graft"))
BERT = ROOT / "examples/bert.onnx"
BERT_FUNCTIONS = ROOT / "examples/bert_functions.onnx"
HEADER = '<ir_version: 10, opset_import: ["": 18, "lib": 1]>\n'
TWINS = "g (float[2] x) => (float[2] y) { a = Sin(x) b = Sin(x) c = Identity(b) y = Add(a, c) }"


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=os.environ.get("TEST_TMPDIR")))
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def model(self, text, name="in.onnxtxt"):
        """Writes ONNX text under a header, and returns the file's name."""
        return self.write(name, HEADER + text)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def graft(self, *arguments, status=0, **options):
        """Requires the exit status. The result has `stdout` as bytes, and `out` and `err` as text."""
        options = {"stdout": subprocess.PIPE, "cwd": self.folder, "timeout": 120, **options}
        done = subprocess.run([GRAFT, *map(str, arguments)], stderr=subprocess.PIPE, **options)
        done.out, done.err = (done.stdout or b"").decode(errors="replace"), done.stderr.decode()
        self.assertEqual(done.returncode, status, done.err)
        return done

    def info(self, path, *flags):
        return json.loads(self.graft("info", path, "--json", *flags).out)

    def verbs(self):
        return re.findall(r"^  (\w+)  ", self.graft("--help").out, re.MULTILINE)

    def operators(self, path):
        return {entry["type"]: entry["count"] for entry in self.info(path)["operators"]}

    def start_on_terminal(self, *arguments):
        """Returns the process, and the descriptor that gives what its terminal shows."""
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        command = [GRAFT, *map(str, arguments)]
        process = subprocess.Popen(command, cwd=self.folder, stdout=terminal, stderr=terminal)
        self.addCleanup(process.kill)
        os.close(terminal)
        return process, screen

    def on_terminal(self, *arguments, status=0):
        process, screen = self.start_on_terminal(*arguments)
        shown = read_screen(screen)
        self.assertEqual(process.wait(), status, shown)
        return shown


def read_screen(screen, until=None):
    shown = b""
    while until is None or until not in shown:
        try:
            more = os.read(screen, 1 << 16)
        except OSError:  # How Linux says that the other side has closed.
            break
        if not more:
            break
        shown += more
    return shown


# Just enough of the wire format to write what no ONNX text can say.


def varint(number):
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(rest) if rest else bytes([low])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def node(op_type, inputs, output, domain=""):
    operands = b"".join(field(1, name) for name in inputs)
    return operands + field(2, output) + field(4, op_type) + field(7, domain)


def tensor(name, count, raw=None, location=None):
    """`count` floats, inline or at the start of a data file."""
    head = field(1, count) + field(2, 1) + field(8, name)
    if location is None:
        return head + field(9, raw)
    return head + field(13, field(1, "location") + field(2, location)) + field(14, 1)


def binary_model(nodes, initializers=(), functions=(), source="x", result="y"):
    """A model from the float tensor `source` to the float tensor `result`."""
    float_type = field(2, field(1, field(1, 1)))
    graph = b"".join(field(1, entry) for entry in nodes) + field(2, "g")
    graph += b"".join(field(5, entry) for entry in initializers)
    graph += field(11, field(1, source) + float_type) + field(12, field(1, result) + float_type)
    imports = field(8, field(1, "") + field(2, 18)) + field(8, field(1, "lib") + field(2, 1))
    return field(1, 10) + field(7, graph) + imports + b"".join(field(25, f) for f in functions)
