"""partition, bounds, extract, and check against a back end."""

import json
import unittest

from harness import BERT, CommandTest

LAYERS = """
net (float[batch,2] x) => (float[batch,2] y) <float[2,2] w = {1, 2, 3, 4}> {
  a = MatMul(x, w)
  b = Softmax(a)
  y = Add(a, b)
}"""


class PartitionTest(CommandTest):
    def test_parts_and_manifest_say_how_they_connect(self):
        flags = ["--block-ops", "Softmax", "--max-batch-size", 4, "--parts-dir", "new/parts"]
        done = self.graft("partition", self.model(LAYERS), "cut.onnx", *flags)
        self.assertIn("lowered 2 of 3 nodes (66%) into 2 parts", done.err)
        self.assertRegex(done.err, r"1 +Softmax +it is blocked")
        manifest = json.loads(self.read("new/parts/manifest.json"))
        self.assertEqual((manifest["model_id"], manifest["max_batch_size"]), ("net", 4))
        sources = [
            [(port["name"], port["from"]) for port in part["inputs"]] for part in manifest["parts"]
        ]
        self.assertEqual(sources, [[("x", "input")], [("a", "part_0"), ("b", "host")]])
        first = self.info("new/parts/" + manifest["parts"][0]["file"])
        self.assertEqual((first["inputs"][0]["shape"], first["initializers"]), ([4, 2], 1))

    def test_debug_dumps_have_one_id_for_each_group(self):
        flags = ["--max-batch-size", 4, "--debug-dir", "debug"]
        self.graft("partition", self.model(LAYERS), "cut.onnx", *flags)
        self.assertIn(b"float[batch,2] x", self.read("debug/part_0.before.onnxtxt"))
        self.assertIn(b"float[4,2] x", self.read("debug/part_0.after.onnxtxt"))

    def test_a_folder_that_cannot_be_made_leaves_no_result(self):
        self.write("taken", "a file")
        done = self.graft(
            "partition", self.model(LAYERS), "cut.onnx", "--parts-dir", "taken/parts", status=1
        )
        self.assertIn("taken/parts", done.err)
        self.assertFalse((self.folder / "cut.onnx").exists())

    def test_a_failed_save_leaves_the_parts_folder_as_it_was(self):
        model = self.model(LAYERS)
        self.graft("partition", model, "absent/cut.onnx", "--parts-dir", "new/parts/", status=1)
        self.assertFalse((self.folder / "new").exists())
        self.graft("partition", model, "cut.onnx", "--parts-dir", "parts")
        before = self.files()
        flags = ["--block-ops", "Softmax", "--parts-dir", "parts"]
        self.graft("partition", model, "absent/cut.onnx", *flags, status=1)
        self.assertEqual(self.files(), before)
        names = sorted(path.name for path in (self.folder / "parts").iterdir())
        self.assertEqual(names, ["manifest.json", "part_0.onnx"])

    def test_parts_replace_nothing_that_the_input_or_the_output_needs(self):
        place = '["location": "part_0.onnx.data", "offset": "0", "length": "2400"]'
        text = f"g (float[600] x) => (float[600] y) <float[600] a = {place}> {{ y = Max(x, a) }}"
        self.write("parts/part_0.onnx.data", bytes(range(200)) * 12)
        self.write("parts/in.onnxtxt", self.read(self.model(text)))
        self.graft("convert", "parts/in.onnxtxt", "whole.onnx", "--embed-data")
        self.graft("convert", "whole.onnx", "parts/part_0.onnx")
        before = self.files()
        for source, target, *flags in (
            ("parts/in.onnxtxt", "parts/cut.onnx", "--keep-data"),
            ("parts/part_0.onnx", "cut.onnx"),
            ("whole.onnx", "./parts/../parts/part_0.onnx"),
            ("whole.onnx", "parts/cut.onnx", "--external-data", "--data-file", "manifest.json"),
        ):
            done = self.graft("partition", source, target, *flags, "--parts-dir", "parts", status=1)
            self.assertIn("a file of --parts-dir would replace", done.err)
            self.assertEqual(self.files(), before)

    def test_a_rerun_deletes_only_the_earlier_parts(self):
        self.write("w.bin", bytes(range(200)) * 12)
        weight = 'float[600] w = ["location": "w.bin"]'
        body = "a = Sin(x) b = Softmax(a) y = Max(b, w)"
        model = self.model(f"g (float[600] x) => (float[600] y) <{weight}> {{ {body} }}")
        parts = self.folder / "parts"
        first = ["partition", model, "cut.onnx", "--block-ops", "Softmax", "--parts-dir", "parts"]
        self.graft(*first)
        self.assertTrue((parts / "part_1.onnx.data").exists())
        self.write("parts/part_7.onnx", "mine")
        manifest = json.loads(self.read("parts/manifest.json"))
        manifest["parts"].append({"id": 2, "file": "../w.bin"})
        self.write("parts/manifest.json", json.dumps(manifest))
        self.graft("partition", model, "cut.onnx", "--parts-dir", "parts")
        self.assertEqual(
            sorted(path.name for path in parts.iterdir()),
            ["manifest.json", "part_0.onnx", "part_0.onnx.data", "part_7.onnx"],
        )
        self.graft(*first)
        self.graft("partition", "parts/part_1.onnx", "cut.onnx", "--parts-dir", "parts")
        self.graft("check", "parts/part_1.onnx")
        self.write("parts/manifest.json", "[not JSON")
        self.graft(*first)

    def test_a_folder_in_place_of_a_part_leaves_no_result(self):
        (self.folder / "parts/part_0.onnx").mkdir(parents=True)
        flags = ["--parts-dir", "parts"]
        done = self.graft("partition", self.model(LAYERS), "cut.onnx", *flags, status=1)
        self.assertIn("parts/part_0.onnx: it is a folder", done.err)
        self.assertFalse((self.folder / "cut.onnx").exists())

    def test_a_transformer_is_lowered_once_its_sequence_is_fixed(self):
        done = self.graft("partition", BERT, "cut.onnx", "--max-batch-size", 4)
        self.assertIn("--dim sequence=N would free it", done.err)
        self.graft(
            "partition",
            BERT,
            "cut.onnx",
            "--max-batch-size",
            4,
            "--dim",
            "sequence=8",
            "--parts-dir",
            "parts",
        )
        parts = json.loads(self.read("parts/manifest.json"))["parts"]
        products = [self.operators("parts/" + part["file"]).get("MatMul", 0) for part in parts]
        self.assertEqual(max(products), self.operators(BERT)["MatMul"])

    def test_bounds_keep_odd_names_as_text(self):
        model = self.model('g (float[n,m] "a\\"b") => (float[n,m] y) { y = Relu("a\\"b") }')
        blobs = json.loads(self.graft("bounds", model, "--max-batch-size", 8).out)["blobs"]
        self.assertEqual(
            blobs['a"b'], {"data_type": "FLOAT", "dims": [8, None], "dim_type": "BATCH"}
        )
        self.graft("bounds", model, status=2)

    def test_extract(self):
        self.graft("extract", self.model(LAYERS), "tail.onnx", "--inputs", "a")
        self.assertEqual(self.operators("tail.onnx"), {"Softmax": 1, "Add": 1})
        done = self.graft("extract", "in.onnxtxt", "tail.onnx", "--inputs", "b", status=1)
        self.assertIn("in.onnxtxt: the cut is incomplete", done.err)

    def test_check_names_what_a_back_end_refuses(self):
        model = self.model(LAYERS)
        done = self.graft("check", model, "--ops", "MatMul, Add", status=1)
        self.assertIn("Softmax node with the result 'b': the operator is not in the list", done.out)
        self.assertIn("past opset 13", self.graft("check", model, "--opset", 13, status=1).out)
        self.assertIn("input 'x'", self.graft("check", model, "--static", status=1).out)
        self.graft("check", model, "--static", "--dim", "batch=1", "--opset", 14)


if __name__ == "__main__":
    unittest.main()
