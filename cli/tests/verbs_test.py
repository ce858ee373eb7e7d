"""optimize, convert, info, check and passes."""

import re
import struct
import unittest

from harness import BERT, BERT_FUNCTIONS, TWINS, CommandTest, binary_model, node, tensor


def row(table, label):
    return re.search(rf"^ *{label}  +(.*)$", table, re.MULTILINE)[1].split()


class OptimizeTest(CommandTest):
    def test_fused_weights_stay_where_their_source_was(self):
        weights = ", ".join(map(str, range(4096)))
        self.model(
            f"g (float[1,4096,1] x) => (float[1,1,1] y) <float[1,4096,1] w = {{{weights}}}, "
            "float s = {2}> { c = Conv(x, w) y = Mul(c, s) }"
        )
        self.graft("convert", "in.onnxtxt", "inline.onnx")
        self.graft("convert", "in.onnxtxt", "external.onnx", "--external-data")
        self.graft("optimize", "inline.onnx", "a.onnx")
        self.graft("optimize", "external.onnx", "b.onnx")
        self.assertEqual(self.operators("b.onnx"), {"Conv": 1})
        self.assertEqual(self.read("b.onnx.data"), struct.pack("<4096f", *range(0, 8192, 2)))
        self.assertFalse((self.folder / "a.onnx.data").exists())

    def test_a_real_export_shrinks_and_the_table_says_so(self):
        done = self.graft("optimize", BERT, "out.onnx")
        before, after = self.info(BERT), self.info("out.onnx")
        self.assertLess(after["nodes"], before["nodes"])
        self.assertEqual((after["inputs"], after["outputs"]), (before["inputs"], before["outputs"]))
        self.assertEqual(row(done.err, "nodes"), [f"{before['nodes']:,}", f"{after['nodes']:,}"])
        self.assertEqual(done.out, "")
        self.graft("check", "out.onnx")

    def test_the_table(self):
        table = self.graft("optimize", self.model(TWINS), "out.onnx").err
        rows = [row(table, label) for label in ("nodes", "Identity", "Sin", "others")]
        self.assertEqual(rows, [["4", "2"], ["1", "0"], ["2", "1"], ["1", "1"]])
        sizes = [str(len(self.read(name))) for name in ("in.onnxtxt", "out.onnx")]
        self.assertEqual(row(table, "model file"), [sizes[0], "B", sizes[1], "B"])
        self.assertRegex(table, r"time +[\d.]+ m?s\n\Z")

    def test_in_place_gives_the_same_bytes(self):
        self.graft("optimize", BERT, "out.onnx")
        self.graft("optimize", self.write("own.onnx", BERT.read_bytes()), "own.onnx")
        self.assertEqual(self.read("own.onnx"), self.read("out.onnx"))

    def test_quiet(self):
        self.assertEqual(self.graft("optimize", self.model(TWINS), "out.onnx", "--quiet").err, "")

    def test_no_inline(self):
        self.graft("optimize", BERT_FUNCTIONS, "kept.onnx", "--no-inline")
        self.graft("optimize", BERT_FUNCTIONS, "flat.onnx")
        self.assertEqual(
            [self.info(name)["functions"] for name in ("kept.onnx", "flat.onnx")], [8, 0]
        )

    def test_the_table_counts_a_function_once_for_each_call(self):
        source = self.model("""g (float x) => (float y) { t = lib.Four(x) y = lib.Four(t) }
            <domain: "lib", opset_import: ["": 18, "lib": 1]>
            Four (x) => (y) { t = lib.Two(x) y = lib.Two(t) }
            <domain: "lib", opset_import: ["": 18]>
            Two (x) => (y) { t = Sin(x) y = Cos(t) }""")
        table = self.graft("optimize", source, "out.onnx").err
        rows = [row(table, label) for label in ("nodes", "nodes if all is inlined")]
        self.assertEqual(rows, [["6", "8"], ["8", "8"]])

    def test_max_rewrites(self):
        self.graft("optimize", self.model(TWINS), "out.onnx", "--max-rewrites", 0, "--verify-each")
        self.assertEqual(self.info("out.onnx")["nodes"], 4)

    def test_stats(self):
        shown = self.graft("optimize", self.model(TWINS), "out.onnx", "--stats", "--quiet").err
        self.assertEqual(row(shown, "all rules"), ["2"])
        self.assertRegex(shown, r"pass +time\n\S+ +[\d.]+ m?s")

    def test_print_after_changes_nothing(self):
        self.graft("optimize", self.model(TWINS), "plain.onnx")
        done = self.graft("optimize", "in.onnxtxt", "out.onnx", "--print-after", "merge-twins")
        self.assertRegex(done.err, r"(?s)# After \S+\n.*= Sin ?\(x\)")
        self.assertEqual(self.read("out.onnx"), self.read("plain.onnx"))

    def test_fold_limit_takes_units(self):
        source = self.model("""g (int64[2000] x) => (int64[2000] y)
            <int64 start = {0}, int64 end = {2000}, int64 step = {1}> {
              steps = Range(start, end, step)
              y = Add(x, steps)
            }""")
        for limit, folds in [("0", False), ("15kB", False), ("15 KiB", False), ("16k", True)]:
            self.graft("optimize", source, "out.onnx", "--fold-limit", limit)
            self.assertEqual("Range" not in self.operators("out.onnx"), folds, limit)

    def test_freeze_initializers(self):
        source = self.model("g (float x, float w) => (float y) <float w = {2}> { y = Pow(w, x) }")
        defaults = [entry["has_default"] for entry in self.info(source)["inputs"]]
        self.assertEqual(defaults, [False, True])
        self.graft("optimize", source, "out.onnx", "--freeze-initializers")
        self.assertEqual([entry["name"] for entry in self.info("out.onnx")["inputs"]], ["x"])

    def test_every_listed_name_can_be_skipped(self):
        listing = self.graft("passes").out.split("\n\n")[0]
        names = [line.split()[0] for line in listing.splitlines()[1:]]
        self.assertIn("merge-twins", names)
        self.graft("optimize", self.model(TWINS), "out.onnx", "--skip", ",".join(names))
        self.assertEqual(self.info("out.onnx")["nodes"], 4)


class ConvertTest(CommandTest):
    def test_a_real_export_comes_back_as_it_was(self):
        self.assertEqual(self.graft("convert", BERT, "out.onnx").err, "")
        self.assertEqual(self.read("out.onnx"), BERT.read_bytes())

    def test_the_extension_chooses_the_format(self):
        self.graft("convert", self.model(TWINS), "a.TXTPB")
        self.assertIn(b'op_type: "Sin"', self.read("a.TXTPB"))
        self.graft("convert", "a.TXTPB", "b.onnxtxt")
        self.assertRegex(self.read("b.onnxtxt"), rb"a = Sin ?\(x\)")

    def test_weights_move_out_stay_and_move_in(self):
        self.graft("convert", BERT, "split.onnx", "--external-data", "--data-file", "w.bin")
        self.graft("convert", "split.onnx", "kept.onnx", "--keep-data")
        self.graft("convert", "kept.onnx", "whole.onnx", "--embed-data")
        found = [
            self.info(name)["data_files"] for name in ("split.onnx", "kept.onnx", "whole.onnx")
        ]
        self.assertEqual(found, [["w.bin"], ["w.bin"], []])
        self.assertEqual(len(self.files()), 4)
        self.assertEqual(self.info("whole.onnx"), self.info(BERT))


class InfoTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.source = self.model("""
            net (float[batch,?,3] x, bool c) => (float[] y) <float[3] w = {1, 2, 3}> {
              t = lib.Twice(x)
              y = If(c) <then_branch = a () => (float[] p) { p = Add(t, w) },
                         else_branch = b () => (float[] q) { q = Neg(t) }>
            }
            <domain: "lib", opset_import: ["": 18]>
            Twice (x) => (y) { y = Add(x, x) }""")

    def test_json(self):
        info = self.info(self.source)
        counts = [info[key] for key in ("nodes", "subgraphs", "functions", "weight_bytes")]
        self.assertEqual(counts, [5, 2, 1, 12])
        self.assertEqual(info["opsets"][1], {"domain": "lib", "version": 1})
        shapes = [entry["shape"] for entry in info["inputs"] + info["outputs"]]
        self.assertEqual(shapes, [["batch", None, 3], [], None])
        self.assertEqual(info["operators"][0], {"domain": "", "type": "Add", "count": 2})

    def test_text(self):
        shown = self.graft("info", self.source).out
        rows = [row(shown, label) for label in ("nodes", "x", "lib:Twice")]
        self.assertEqual(rows, [["5"], ["float[batch,?,3]"], ["1"]])

    def test_it_needs_no_data_file(self):
        weights = [tensor("w", 1 << 20, location="absent.bin")]
        self.write("in.onnx", binary_model([node("Add", ["x", "w"], "y")], weights))
        self.assertIn("4.0 MiB in absent.bin", self.graft("info", "in.onnx").out)


class CheckTest(CommandTest):
    def test_a_good_model(self):
        self.assertEqual(self.graft("check", self.model(TWINS)).err, "in.onnxtxt: ok\n")
        self.assertEqual(self.graft("check", BERT, "-q").err, "")

    def test_a_reference_outside_a_function_loads_and_is_reported(self):
        node = 'node { op_type: "Op" attribute { name: "a" type: INT ref_attr_name: "b" } }'
        path = self.write("in.txtpb", f"ir_version: 10 graph {{ {node} }}")
        self.graft("convert", path, "out.onnx")
        self.assertIn("reference outside a function", self.graft("check", path, status=1).err)


if __name__ == "__main__":
    unittest.main()
