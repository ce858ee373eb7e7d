"""What --quantize takes, leaves and says. python/tests/test_quantize.py runs the results."""

import math
import os
import resource
import signal
import struct
import unittest

from harness import CommandTest, read_screen

SIDE = 64


def matrix(name, rows=SIDE, columns=SIDE, element="float", first="1"):
    rest = (f"{math.sin(i * len(name) + ord(name[0])):.3f}" for i in range(1, rows * columns))
    return f"{element}[{rows},{columns}] {name} = {{{first}, {', '.join(rest)}}}"


class QuantizeTest(CommandTest):
    def net(self, nodes, *weights, inputs="float[n,64] x", element="float", rest=""):
        return self.model(
            f"g ({inputs}) => ({element}[] y) <{', '.join(weights)}> {{ {nodes} }} {rest}"
        )

    def quantize(self, source, *flags, scheme="int4", **options):
        return self.graft("convert", source, "out.onnx", "--quantize", scheme, *flags, **options)

    def large(self):
        """Two weights of 4 MiB, one behind a Transpose."""
        row = struct.pack("1031f", *(math.sin(i) for i in range(1031)))
        self.write("w.bin", row * 2100)
        return self.net(
            "t = Transpose(a) h = MatMul(x, t) y = MatMul(h, b)",
            'float[1024,1024] a = ["location": "w.bin"]',
            'float[1024,1024] b = ["location": "w.bin", "offset": "4194304"]',
            inputs="float[1,1,1024] x",
        )

    def test_the_summary(self):
        source = self.net(
            "h = MatMul(x, even) y = MatMul(h, spiky)", matrix("even"), matrix("spiky", first="20")
        )
        self.assertRegex(
            self.quantize(source).err,
            r"\AQuantized 2 weights from 32.0 KiB to 5.1 KiB, which saves 26.9 KiB. "
            r"The largest errors:\n +\d.\d\d% +spiky\n +\d.\d\d% +even\n\Z",
        )
        self.assertEqual(self.operators("out.onnx"), {"DequantizeLinear": 2, "MatMul": 2})
        self.assertEqual(self.quantize(source, "--quiet").err, "")

    def test_a_second_run_changes_nothing(self):
        source = self.net("y = Gemm<transB = 1>(x, w)", matrix("w"))
        for scheme in ("int4", "int8", "dynamic-int8"):
            self.quantize(source, scheme=scheme)
            self.graft("convert", "out.onnx", "again.onnx", "--quantize", scheme)
            self.assertEqual(self.read("out.onnx"), self.read("again.onnx"))

    def test_what_stays_float(self):
        product, w = "y = MatMul(x, w)", matrix("w")
        function = '<domain: "lib", opset_import: ["": 18]> F (a, b) => (c) { c = MatMul(a, b) }'
        cases = [
            ("it is small", product, matrix("w", columns=2), {}),
            ("a NaN", product, matrix("w", first="nan"), {}),
            ("an infinity", product, matrix("w", first="-inf"), {}),
            ("close to one", product, matrix("w", first="3e38"), {}),
            ("--freeze-init", product, w, {"inputs": "float[n,64] x, float[64,64] w"}),
            ("left operand", "y = MatMul(w, x)", w, {"inputs": "float[64,n] x"}),
            ("not a matrix", product, w.replace("[64,64]", "[2,64,32]"), {}),
            ("another reader", "h = MatMul(x, w) y = Add(h, w)", w, {}),
            ("different axes", "h = MatMul(x, w) y = Gemm<transB = 1>(h, w)", w, {}),
            ("--quantize-embed", "h = Gather(w, x) y = MatMul(h, w)", w, {"inputs": "int64[n] x"}),
            ("a function", "y = lib.F(x, w)", w, {"rest": function}),
            (
                "its type",
                product,
                matrix("w", element="double"),
                {"inputs": "double[n,64] x", "element": "double"},
            ),
        ]
        for reason, nodes, weight, options in cases:
            for scheme in ("int4", "dynamic-int8"):
                with self.subTest(reason, scheme=scheme):
                    source = self.net(nodes, weight, **options)
                    summary = self.quantize(source, scheme=scheme).err
                    self.assertRegex(summary, f"Left 1 weight in float:\n  w: .*{reason}")
                    self.graft("diff", source, "out.onnx")

    def test_keep_float(self):
        source = self.net("[first] h = MatMul(x, a) y = Gemm(h, b)", matrix("a"), matrix("b"))
        for entry in ("first", "h", "a", "MatMul", "Softmax, a"):
            self.assertIn("\n  a: --keep-float", self.quantize(source, "--keep-float", entry).err)
            self.assertEqual(self.operators("out.onnx"), {"MatMul": 2, "DequantizeLinear": 1})
        self.assertIn("'frist'", self.quantize(source, "--keep-float", "frist", status=2).err)

    def test_flags_that_do_not_fit(self):
        source = self.net("y = MatMul(x, w)", matrix("w"))
        for message, *flags in [
            ("--block-size must be", "--quantize", "int4", "--block-size", 512),
            ("--block-size must be", "--quantize", "int8", "--block-size", 48),
            ("--block-size needs", "--quantize", "dynamic-int8", "--block-size", 32),
            ("needs --quantize", "--quantize-embeddings"),
            ("is not int4", "--quantize", "int3"),
            ("needs opset 21", "--quantize", "int4", "--opset", 17),
        ]:
            self.assertIn(message, self.graft("convert", source, "o.onnx", *flags, status=2).err)
        narrow = ("--quantize", "int4", "--target-ops", "MatMul")
        done = self.graft("optimize", source, "o.onnx", *narrow, status=1)
        self.assertIn("needs DequantizeLinear", done.err)
        self.assertFalse((self.folder / "o.onnx").exists())

    def test_threads_and_pipes_give_the_same_bytes(self):
        source = self.large()
        for flags in ((), ("--quantize", "int4"), ("--quantize", "dynamic-int8")):
            piped = self.graft("optimize", source, "-", *flags).stdout
            for threads in (1, 3):
                self.graft("optimize", source, "o", "--embed-data", "--threads", threads, *flags)
                self.assertTrue(self.read("o") == piped, flags)

    def test_a_terminal_shows_a_bar(self):
        os.mkfifo(self.folder / "pipe")
        process, screen = self.start_on_terminal("optimize", self.large(), "pipe")
        with open(self.folder / "pipe", "rb") as pipe:
            pipe.read(5 << 20)
            shown = read_screen(screen, until=b"s left")
            pipe.read()
        self.assertRegex(shown, rb"writing... .* \[#+-+\] \d.\d MiB of 8.0 MiB, \d+ s left")
        self.assertEqual(process.wait(), 0)

    def test_a_full_disk_or_a_short_source_leaves_the_output(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        source = self.large()
        self.quantize(source)
        before = self.files()
        done = self.quantize(source, scheme="int8", status=1, preexec_fn=limit)
        self.assertIn("cannot write out.onnx.data", done.err)
        self.assertTrue(self.files() == before)
        os.truncate(self.folder / "w.bin", 5 << 20)
        before = self.files()
        self.assertIn("w.bin", self.quantize(source, scheme="int8", status=1).err)
        self.assertTrue(self.files() == before)


if __name__ == "__main__":
    unittest.main()
