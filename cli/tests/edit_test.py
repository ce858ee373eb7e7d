"""The flags of edit and compose, and their files. passes/edit tests what they do to a graph."""

import struct
import unittest

from harness import CommandTest, binary_model, field, node, tensor

NET = (
    "g (float[2] a, float[2] b) => (float[2] y, float[2] z) { h = Sub(a, b) y = Neg(h) z = Abs(h) }"
)


def npy(descr, shape, data):
    header = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


class EditTest(CommandTest):
    def test_flags_as_people_type_them(self):
        self.write("B.NPY", npy("<f4", (2,), struct.pack("<2f", 1.5, 2)))
        self.write("names.txt", "\ufeff# swap\r\na = y\r\n\r\ny=a\r\n")
        flags = ["--rename", "@names.txt", "--bind", "b=B.NPY", "--metadata", "k=1,2=3"]
        flags += ["--remove-outputs", "z", "--add-outputs", "h", "--port-type", "h=Float64"]
        self.graft("edit", self.model(NET), "out.onnxtxt", *flags)
        text = self.read("out.onnxtxt").decode()
        for part in ("(float[2] y) => (float[2] a, double[2] h)", "b = {1.5, 2}", '"1,2=3"'):
            self.assertIn(part, text)

    def test_mistakes_write_nothing(self):
        self.write("short.npy", npy("<f4", (2,), b"1234"))
        self.write("words.npy", npy("<U1", (2,), bytes(8)))
        self.write("wide.npy", npy("<f8", (2,), bytes(16)))
        self.write("shapeless.npy", npy("<f4", (-2,), bytes(8)))
        self.write("text.npy", "1, 2")
        source = self.model(NET)
        before = self.files()
        for flag, value, status, cause in [
            ("--rename", "a", 2, "'a' is not OLD=NEW"),
            ("--rename", "A=x", 2, "similar names are 'a'"),
            ("--rename", "a=b", 1, "another value has that name"),
            ("--bind", "a=short.npy", 1, "short.npy: it has 4 bytes of data"),
            ("--bind", "a=words.npy", 1, "not numbers or bools"),
            ("--bind", "a=wide.npy", 1, "it is float[2], but the constant is double[2]"),
            ("--bind", "a=shapeless.npy", 1, "no valid shape"),
            ("--bind", "a=text.npy", 1, "not a .npy file"),
            ("--bind", "a=absent.npy", 1, "absent.npy"),
        ]:
            self.assertIn(cause, self.graft("edit", source, source, flag, value, status=status).err)
        self.assertEqual(self.files(), before)

    def test_strip_removes_documentation_at_every_level(self):
        trace = field(9, field(1, "stack_trace") + field(2, "SECRET"))
        add = field(1, node("Add", ["x", "w"], "y") + field(6, "SECRET") + trace)
        weight = tensor("w", 1, raw=bytes(4)) + field(12, "SECRET")
        model = (
            binary_model([], [weight]) + field(6, "SECRET") + field(7, add + field(10, "SECRET"))
        )
        self.write("in.onnx", model + field(14, field(1, "kept") + field(2, "1")))
        self.graft("edit", "in.onnx", "same.onnx", "--rename", "x=in")
        self.assertEqual(self.read("same.onnx").count(b"SECRET"), 5)
        self.graft("edit", "in.onnx", "out.onnx", "--strip")
        self.assertNotIn(b"SECRET", self.read("out.onnx"))
        self.assertIn(b"kept", self.read("out.onnx"))
        self.graft("diff", "in.onnx", "out.onnx")

    def test_strip_reaches_sparse_tensors_and_training_graphs(self):
        source = self.write(
            "in.pbtxt",
            """ir_version: 10 opset_import { version: 18 }
            graph { name: "g" output { name: "w" }
              sparse_initializer { dims: 2
                values { name: "w" data_type: 1 dims: 1 float_data: 1 doc_string: "SECRET" }
                indices { data_type: 7 dims: 1 int64_data: 0 doc_string: "SECRET" } } }
            training_info { algorithm { name: "kept" doc_string: "SECRET" } }""",
        )
        self.graft("edit", source, "out.onnx", "--strip")
        self.assertNotIn(b"SECRET", self.read("out.onnx"))
        self.assertIn(b"kept", self.read("out.onnx"))

    def test_a_port_type_may_hold_commas(self):
        source = self.model("g (float x) => (float y) { h = lib.F(x) y = lib.G(h) }")
        flags = ("--add-outputs", "h", "--port-type", "h=float[n, 4], x=double")
        self.graft("edit", source, "out.onnx", *flags)
        info = self.info("out.onnx")
        types = [port["type"] for port in info["inputs"] + info["outputs"]]
        self.assertEqual(types, ["double", "float", "float[n,4]"])


class ComposeTest(CommandTest):
    def stage(self, folder, source, result, count, start):
        """A model whose weight is `start` and then a hole in a sparse file."""
        weight = tensor("w", count, location="weights")
        nodes = [node("Add", [source, "w"], result)]
        self.write(f"{folder}/m.onnx", binary_model(nodes, [weight], (), source, result))
        with open(self.folder / folder / "weights", "wb") as file:
            file.write(start)
            file.truncate(4 * count)
        return f"{folder}/m.onnx"

    def test_data_from_two_folders(self):
        a, b = self.stage("a", "x", "h", 1024, b"AAAA"), self.stage("b", "h", "y", 1024, b"BBBB")
        self.graft("compose", a, b, "out.onnx")
        self.assertEqual(
            self.read("out.onnx.data"), self.read("a/weights") + self.read("b/weights")
        )
        self.graft("compose", a, b, "kept.onnx", "--keep-data")
        self.graft("diff", "out.onnx", "kept.onnx")

        before = self.files()
        done = self.graft("compose", a, b, "b/out.onnx", "--data-file", "weights", status=1)
        self.assertIn("holds the weights of b/m.onnx", done.err)
        done = self.graft("compose", a, b, "a/out.onnx", "--keep-data", status=1)
        self.assertIn("must lie below", done.err)
        self.assertEqual(self.files(), before)

    def test_equal_weights_are_stored_once(self):
        a, b = self.stage("a", "x", "h", 1024, b"SAME"), self.stage("b", "p", "y", 1024, b"SAME")
        self.assertIn("say which to connect", self.graft("compose", a, b, "o.onnx", status=2).err)
        self.assertIn("4.0 KiB", self.graft("compose", a, b, "o.onnx", "--connect", "h=p").err)
        self.assertEqual(self.read("o.onnx.data"), self.read("a/weights"))

    def test_weights_far_above_2_gib_stay_in_their_files(self):
        count = 1 << 34
        a, b = self.stage("a", "x", "h", count, b"AAAA"), self.stage("b", "h", "y", count, b"BBBB")
        self.graft("compose", a, b, "out.onnx", "--keep-data")
        self.graft("edit", "out.onnx", "out.onnx", "--keep-data", "--rename", "x=in", "--strip")
        self.graft("check", "out.onnx")
        self.assertIn("128.0 GiB", self.graft("info", "out.onnx").out)


if __name__ == "__main__":
    unittest.main()
