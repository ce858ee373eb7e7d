"""Types into real shells, and sees what Tab offers."""

import itertools
import os
import pty
import re
import shutil
import subprocess
import unittest

from harness import GRAFT, CommandTest, read_screen


class Completion:
    def setUp(self):
        super().setUp()
        (self.folder / "bin").mkdir()
        (self.folder / "bin/graft").symlink_to(GRAFT)
        self.write("some model.onnx", "")
        self.turns = itertools.count(1)
        self.screen, terminal = pty.openpty()
        self.addCleanup(os.close, self.screen)
        shell = subprocess.Popen(
            self.SHELL,
            cwd=self.folder,
            env={"HOME": self.folder, "PATH": f"{self.folder}/bin:/usr/bin:/bin", "TERM": "vt100"},
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
            start_new_session=True,
        )
        os.close(terminal)
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)
        self.type(f'{self.SET_UP}; eval "$(graft completion {self.SHELL[0]})"\n')

    def type(self, keys):
        """Returns what the shell shows. It then clears the line."""
        # Only once it shows its prompt does a shell take single keys.
        turn = next(self.turns)
        os.write(self.screen, f"{keys}\x15PS1=$(({turn}))done:\n".encode())
        shown = read_screen(self.screen, until=f"{turn}done:".encode()).decode()
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]|\0", " ", shown)

    def offers(self, line):
        return set(self.type(line + self.LIST).split())

    def completed(self, line):
        """The arguments that the line has after a Tab."""
        shown = self.type(f"{line}\t\x01printf '<%s>' \n")
        return re.findall(r"<([^%>]*)>", shown)[1:]

    def test_every_verb_and_flag(self):
        self.assertLessEqual({*self.verbs(), "optimize", "--version"}, self.offers("graft "))
        for verb in self.verbs():
            declared = re.findall(r"^  (?:-\w,)?(--\S+)", self.graft(verb, "--help").out, re.M)
            if declared == ["--help"]:
                self.assertEqual(self.completed(f"graft {verb} --"), [verb, "--help"])
            else:
                self.assertLessEqual({*declared, "--help"}, self.offers(f"graft {verb} --"), verb)

    def test_a_word_is_completed(self):
        for line, last in [
            ("graft opt", "optimize"),
            ("~/bin/graft help opt", "optimize"),
            ("graft optimize a b --qui", "--quiet"),
            ("graft info --from caf", "caffe2"),
            ("graft info --from=caf", "--from=caffe2"),
            ("graft info --init so", "some model.onnx"),
            ("graft info so", "some model.onnx"),
            ("graft info --fold-l", "--fold-l"),  # Another verb's.
        ]:
            self.assertEqual(self.completed(line)[-1], last, line)


class BashTest(Completion, CommandTest):
    SHELL = ["bash", "--norc", "-i"]
    SET_UP = "bind 'set page-completions off'; bind 'set completion-query-items 999'"
    LIST = "\x1b?"

    def test_another_shell_is_refused(self):
        self.assertIn("neither bash nor zsh", self.graft("completion", "fish", status=2).err)


@unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
class ZshTest(Completion, CommandTest):
    SHELL = ["zsh", "-f", "-i"]
    SET_UP = "bindkey -e; LISTMAX=999; autoload compinit; compinit -u -D"
    LIST = "\x04"


if __name__ == "__main__":
    unittest.main()
