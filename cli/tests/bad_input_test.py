"""A bad input gives one message and exit status 1, and leaves every file as it was."""

import io
import pickle
import resource
import unittest
import zipfile

from harness import BERT, CommandTest, binary_model, field, node, tensor

ADD_WEIGHT = [node("Add", ["x", "w"], "y")]


class BadInputTest(CommandTest):
    def refuses(self, source, *words, verbs=("optimize", "convert", "check"), **options):
        self.write("out.onnx", b"an older result")
        before = self.files()
        for verb in verbs:
            with self.subTest(verb):
                target = [] if verb == "check" else ["out.onnx"]
                done = self.graft(verb, source, *target, status=1, **options)
                self.assertRegex(done.err, r"\Agraft: [^\n]*\n\Z")
                for word in words:
                    self.assertRegex(done.err, word)
                self.assertEqual(done.out, "")
                self.assertEqual(self.files(), before)

    def refuses_bytes(self, contents, *words):
        self.refuses(self.write("in.onnx", contents), "in.onnx", *words)

    def test_missing_file(self):
        self.refuses("absent.onnx", "absent.onnx", "No such file")

    def test_folder(self):
        (self.folder / "saved_model").mkdir()
        self.refuses("saved_model", "saved_model", "folder|directory")

    def test_empty_file(self):
        self.refuses_bytes(b"", "empty")

    def test_truncated_file(self):
        whole = BERT.read_bytes()
        for size in (5, 1000, len(whole) // 2, len(whole) - 1):
            self.refuses_bytes(whole[:size], "truncated|cut short")

    def test_git_lfs_pointer(self):
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 99\n"
        self.refuses_bytes(pointer, "Git LFS")

    def test_pytorch_checkpoint(self):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as checkpoint:
            checkpoint.writestr("archive/data.pkl", pickle.dumps({"weight": [1.0]}, protocol=2))
        self.refuses_bytes(archive.getvalue(), "PyTorch")

    def test_undefined_name(self):
        self.refuses_bytes(binary_model([node("Add", ["x", "ghost"], "y")]), "'ghost'")

    def test_cycle(self):
        nodes = [node("Add", ["x", "y"], "t"), node("Relu", ["t"], "y")]
        self.refuses_bytes(binary_model(nodes), "cycle")

    def test_recursive_function(self):
        call = node("Again", ["x"], "y", domain="lib")
        function = field(1, "Again") + field(4, "x") + field(5, "y") + field(7, call)
        function += field(9, field(1, "lib") + field(2, 1)) + field(10, "lib")
        self.refuses_bytes(binary_model([call], functions=[function]), "Again", "itself|recurs")

    def test_data_that_does_not_fit_its_shape(self):
        self.refuses_bytes(binary_model(ADD_WEIGHT, [tensor("w", 4, raw=bytes(12))]), "'w'", "12")

    def external(self, location):
        return self.write(
            "m/in.onnx", binary_model(ADD_WEIGHT, [tensor("w", 4, location=location)])
        )

    def test_missing_data_file(self):
        self.refuses(self.external("weights.bin"), "weights.bin", "No such file|missing")

    def test_short_data_file(self):
        self.write("m/weights.bin", bytes(15))
        self.refuses(self.external("weights.bin"), "weights.bin")

    def test_data_file_outside_the_folder(self):
        self.write("other.bin", bytes(16))
        for location in ("../other.bin", str(self.folder / "other.bin")):
            self.refuses(self.external(location), "other.bin", "outside")
        (self.folder / "m/link.bin").symlink_to("../other.bin")
        self.refuses(self.external("link.bin"), "link.bin", "--trust-external-paths")
        self.graft("check", "m/in.onnx", "--trust-external-paths")

    def test_no_room_for_the_result(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        verbs = ("optimize", "convert")
        self.refuses(BERT, "out.onnx", "too large", verbs=verbs, preexec_fn=limit_file_size)

    def test_full_standard_output(self):
        with open("/dev/full", "wb") as full:
            for arguments in (["convert", BERT, "-"], ["info", BERT], ["--help"]):
                self.assertIn("No space left", self.graft(*arguments, status=1, stdout=full).err)

    def test_missing_folder_for_the_result(self):
        self.assertIn(
            "absent/out.onnx", self.graft("convert", BERT, "absent/out.onnx", status=1).err
        )

    def test_error_in_text_shows_its_line(self):
        source = self.model("g (float x) => (float y) {\n  y = Relu(x\n}\n")
        self.assertRegex(self.graft("check", source, status=1).err, r"in.onnxtxt:4:1: .*\n.*\n *\^")


if __name__ == "__main__":
    unittest.main()
