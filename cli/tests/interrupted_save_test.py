"""After a kill or a full disk at any step of a save, OUT is a whole model, old or new."""

import itertools
import os
import signal
import subprocess
import unittest

from harness import ROOT, CommandTest

WITH_FAULTS = ROOT / "cli/tests/graft_with_faults"
# Past this, the data gets a second name in place of a second copy.
LARGE = 17 << 20


class InterruptedSaveTest(CommandTest):
    def write_model(self, size):
        """Optimizing drops `a` and turns `b`, so neither model suits the other's data."""

        def at(offset):
            return f'["location": "m.onnx.data", "offset": "{offset}"]'

        for path in self.folder.iterdir():
            path.unlink()
        self.write("m.onnx.data", bytes(range(251)) * 100)
        os.truncate(self.folder / "m.onnx.data", 8192 + size)
        text = self.model(
            f"g (uint8[] x) => (uint8[] y, uint8[] z) <uint8[4096] a = {at(0)}, "
            f"uint8[64,64] b = {at(4096)}, uint8[{size}] c = {at(8192)}> "
            "{ t = Transpose(b) y = Add(x, t) z = Add(x, c) }"
        )
        self.graft("convert", text, "m.onnx", "--keep-data")

    def whole(self, path):
        """The model with its weights."""
        return self.graft("convert", path, "-").stdout

    def interrupt(self, fault, prepare, target, flags, environment):
        def run(**faults):
            prepare()
            command = [WITH_FAULTS, "optimize", "m.onnx", target, *flags]
            env = {**environment, **faults}
            return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)

        prepare()
        source = self.whole("m.onnx")
        old = self.whole(target) if (self.folder / target).exists() else None
        self.assertEqual(run().returncode, 0)
        new = self.whole(target)
        self.assertTrue(old != new)
        for step in itertools.count(1):
            done = run(**{fault: str(step)})
            found = self.whole(target) if (self.folder / target).exists() else None
            self.assertTrue(found in (old, new), step)
            self.assertTrue(target == "m.onnx" or self.whole("m.onnx") == source, step)
            if fault == "KILL_AT" and done.returncode != 0:
                self.assertEqual(done.returncode, -signal.SIGKILL)
                continue
            if done.returncode == 0 or found == old:
                self.assertEqual(list(self.folder.glob("*.tmp")), [], step)
            if done.returncode == 0:
                self.assertTrue(found == new)
                self.assertGreater(step, 3)
                return
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.stderr, r"\Agraft: cannot write \S+: No space left on device\n\Z")

    def survives(self, prepare, target, *flags, **environment):
        for fault in ("KILL_AT", "FULL_AT"):
            with self.subTest(fault):
                self.interrupt(fault, prepare, target, flags, environment)

    def test_in_place(self):
        self.survives(lambda: self.write_model(100), "m.onnx")

    def test_in_place_with_large_data(self):
        self.survives(lambda: self.write_model(LARGE), "m.onnx")

    def test_in_place_without_links(self):
        self.survives(lambda: self.write_model(LARGE), "m.onnx", FAT="1")

    def test_in_place_with_the_data_going_elsewhere(self):
        for flag in ("--embed-data", "--keep-data", "--data-file=other.bin"):
            self.survives(lambda: self.write_model(100), "m.onnx", flag)

    def test_new_output(self):
        self.survives(lambda: self.write_model(100), "out.onnx")

    def test_over_an_older_output(self):
        def prepare():
            self.write_model(100)
            self.graft("convert", "m.onnx", "out.onnx")

        self.survives(prepare, "out.onnx")


if __name__ == "__main__":
    unittest.main()
