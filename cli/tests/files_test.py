"""What moving weights, replacing files and editing around unknown operators must not damage."""

import os
import struct
import subprocess
import unittest

from harness import BERT, GRAFT, CommandTest, binary_model, field, node, tensor

DATA = bytes(range(200)) * 6
ACL = "system.posix_acl_access"


def key(name, value):
    return field(13, field(1, name) + field(2, value))


class MovedWeightsTest(CommandTest):
    def write_model(self, weight):
        self.write("w.bin", DATA)
        return self.write("in.onnx", binary_model([node("Max", ["x", "w"], "y")], [weight]))

    def test_keys_of_the_old_file_stay_only_with_that_file(self):
        keys = key("prepacked_0", "MatMul+1|4096;8;0") + key("checksum", "0")
        model = self.write_model(tensor("w", 300, location="w.bin") + keys)
        self.graft("convert", model, "kept.onnx", "--keep-data")
        self.assertIn(keys, self.read("kept.onnx"))
        for moved in ("moved.onnx", "moved.onnxtxt"):
            self.graft("optimize", model, moved)
            self.assertNotRegex(self.read(moved), b"prepacked|checksum")

    def test_embedding_drops_the_stale_data_of_an_external_tensor(self):
        stale = field(9, b"old!" * 300) + field(4, b"old!")
        model = self.write_model(tensor("w", 300, location="w.bin") + stale)
        self.graft("convert", model, "out.onnx", "--embed-data")
        self.assertIn(DATA, self.read("out.onnx"))
        self.assertNotIn(b"old!", self.read("out.onnx"))

    def test_moving_out_drops_the_stale_reference_of_an_inline_tensor(self):
        model = self.write_model(tensor("w", 300, DATA) + key("old!", "7") + field(4, b"old!"))
        self.graft("convert", model, "out.onnx", "--external-data")
        self.assertEqual(self.read("out.onnx.data"), DATA)
        self.assertNotIn(b"old!", self.read("out.onnx"))

    def test_a_length_of_zero_is_none(self):
        model = self.write_model(tensor("w", 300, location="w.bin") + key("length", "0"))
        self.graft("convert", model, "out.onnx", "--embed-data")
        self.assertIn(DATA, self.read("out.onnx"))


class UnknownOperatorTest(CommandTest):
    SEARCH = """
      made = lib.Make(x)
      seen = Identity(made)
      y = lib.Search(x) <body = b (float[n,4] x) => (float[n,4] y) <float[7] seen> {
        y = lib.Step(x, seen)
      }>"""

    def text_after(self, verb, model, *flags):
        self.graft(verb, model, "out.onnx", *flags)
        return self.graft("print", "out.onnx", "--full").out

    def test_its_subgraph_keeps_its_interface_and_declarations(self):
        model = self.model(f"g (float[n] x) => (float[n] y) {{ {self.SEARCH} }}")
        self.graft("convert", model, "in.onnx")
        self.graft("convert", "in.onnx", "again.onnx")
        self.assertEqual(self.read("in.onnx"), self.read("again.onnx"))
        for source in (model, "in.onnx"):
            for verb, name, *flags in (
                ("convert", "seen"),
                ("optimize", "made"),
                ("infer", "seen", "--input-shape", "x:3"),
            ):
                text = self.text_after(verb, source, *flags)
                self.assertRegex(
                    text, rf"b \(float\[n,4\] x\) => \(float\[n,4\] y\) <float\[7?\] {name}>"
                )

    def test_inlining_keeps_them_too(self):
        model = self.model(f"""g (float[n] x) => (float[n] y) {{ y = lib.F(x) }}
            <domain: "lib", opset_import: ["": 18, "lib": 1]> F (x) => (y) {{ {self.SEARCH} }}""")
        self.assertRegex(
            self.text_after("inline", model),
            r"b \(float\[n,4\] x\) => \(float\[n,4\] y\) <float\[7\] .*seen",
        )


class OutputFileTest(CommandTest):
    def test_a_dangling_link_is_followed_and_a_loop_is_refused(self):
        (self.folder / "sub").mkdir()
        (self.folder / "out.onnx").symlink_to("sub/next.onnx")
        (self.folder / "sub/next.onnx").symlink_to("real.onnx")
        self.graft("convert", BERT, "out.onnx")
        self.assertEqual(self.read("sub/real.onnx"), BERT.read_bytes())
        (self.folder / "loop.onnx").symlink_to("loop.onnx")
        self.assertIn("loop.onnx", self.graft("convert", BERT, "loop.onnx", status=1).err)

    def test_the_access_control_list_is_kept(self):
        path = self.folder / self.write("out.onnx", "old")
        anyone = 0xFFFFFFFF
        # The owner, a named user, the group, the mask and the others.
        entries = [
            (1, 6, anyone),
            (2, 6, os.getuid()),
            (4, 0, anyone),
            (16, 6, anyone),
            (32, 0, anyone),
        ]
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
        try:
            os.setxattr(path, ACL, acl)
        except OSError:
            self.skipTest("the file system has no access control lists")
        self.graft("convert", BERT, "out.onnx")
        self.assertEqual(os.getxattr(path, ACL), acl)

    def test_pipes_that_do_not_block_carry_everything(self):
        model = self.write(
            "in.onnx",
            binary_model([node("Max", ["x", "w"], "y")], [tensor("w", 60_000, DATA * 200)]),
        )
        for arguments in (["convert", "-", "-"], ["print", "-", "--full"]):
            expected = self.graft(*arguments, input=self.read(model)).stdout

            def unblock():
                os.set_blocking(0, False)
                os.set_blocking(1, False)

            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "preexec_fn": unblock}
            with subprocess.Popen([GRAFT, *arguments], **pipes) as process:
                self.assertEqual(process.communicate(self.read(model))[0], expected)
            self.assertEqual(process.returncode, 0)

    def test_misleading_names_and_empty_nets_get_a_warning(self):
        for name in ("out.json", "out.ORT"):
            self.assertIn(f"{name} holds binary protobuf", self.graft("convert", BERT, name).err)
        self.assertNotIn("binary", self.graft("convert", BERT, "out.onnx").err)
        done = self.graft("info", self.write("net.pb", ""), "--from", "caffe2")
        self.assertIn("net.pb: it is empty", done.err)

    def test_a_name_cannot_turn_the_text_around(self):
        name = "\u00e9\u202e\u2066"
        model = self.write("in.onnx", binary_model([node("Relu", [name], "y")], source=name))
        for verb in (["info"], ["print"], ["print", "--full"]):
            shown = self.on_terminal(*verb, model).decode()
            self.assertIn("\u00e9\\xe2\\x80\\xae\\xe2\\x81\\xa6", shown)


if __name__ == "__main__":
    unittest.main()
