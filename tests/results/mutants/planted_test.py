"""The mutator reports each kind of fault that a broken stand-in for graft plants."""

import os
import signal
import tempfile
import unittest
from argparse import Namespace
from pathlib import Path
from unittest import mock

import onnx
from run import Search, Subject
from trial import Trial

MODEL = """<ir_version: 10, opset_import: ["" : 18]>
planted (float[2,3] x, float[2,3] w) => (float[?,?] y) { t = Abs(x) y = Add(t, w) }"""


class PlantedTest(unittest.TestCase):
    def search(self, old, new, status=0):
        """Tries the model twice, with a graft that changes its text in this way."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        onnx.save(onnx.parser.parse_model(MODEL.replace(old, new)), folder / "planted.onnx")
        graft = folder / "graft"
        graft.write_text(
            f'#!/bin/sh\n[ "$1" = convert ] && exec touch "$3"\n'
            f'cp "{folder}/planted.onnx" "$3"\nexit {status}\n'
        )
        graft.chmod(0o755)
        subject = Subject("planted", "here", onnx.parser.parse_model(MODEL), ["optimize"])
        arguments = Namespace(graft=graft, findings=folder, count=2, minutes=None)
        search = Search(Namespace(subjects=lambda _: [subject]), arguments)
        with mock.patch("builtins.print"):
            search.run()
        return search

    def test_an_equivalent_output_is_no_finding(self):
        search = self.search("Add(t, w)", "Add(w, t)")
        self.assertEqual((search.compared, search.kinds), (2, {}))

    def test_each_kind_is_found_and_written(self):
        for kind, *fault in (
            ("wrong-values", "Add", "Sub"),
            ("wrong-shape", "Add(t, w)", "Concat<axis = 0>(t, w)"),
            ("invalid", "Add(t, w)", "Add(t, missing)"),
            ("interface", "float[2,3] w", "float[2,3] w, float extra"),
            ("does-not-run", "float[2,3]", "float[3,2]"),
            ("refused", "", "", 1),
            ("graft-crashes", "", "", 134),
        ):
            with self.subTest(kind):
                search = self.search(*fault)
                self.assertEqual(search.kinds, {kind: 2})
                written = (search.folder / kind / "planted.onnxtxt").read_text()
                self.assertIn("# run: optimize\n", written)

    def test_an_open_finding_excuses_only_itself(self):
        listed = self.search("Add", "Sub").folder
        with mock.patch("run.OPEN", listed):
            again = self.search("Add", "Sub")
            self.assertEqual((again.kinds, len(again.still_open)), ({}, 1))
            self.assertEqual(self.search("Add", "Mul").kinds, {"wrong-values": 2})

    def test_the_search_outlives_its_judge(self):
        def die(*_):
            os.kill(os.getpid(), signal.SIGKILL)

        with mock.patch.object(Trial, "run_feeds", die):
            search = self.search("Add", "Sub")
        self.assertEqual((search.lost, search.kinds), (2, {}))
        with mock.patch.object(Trial, "check_output", die):
            self.assertEqual(self.search("Add", "Sub").kinds, {"runtime-dies": 2})


if __name__ == "__main__":
    unittest.main()
