exports_files(["bert.onnx"])
