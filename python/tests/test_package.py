import doctest
import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

import graft

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_examples_in_the_docs(bert, tmp_path, monkeypatch):
    shutil.copy(bert, tmp_path)
    (tmp_path / "examples").symlink_to(bert.parent)
    monkeypatch.chdir(tmp_path)
    runner, commands = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), []
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))):
        names = {}
        for code in blocks(page, "python"):
            if code.startswith(">>>"):
                test = doctest.DocTestParser().get_doctest(code, names, page.name, None, None)
                assert runner.run(test, clear_globs=False).failed == 0
                names = test.globs
            else:
                exec(code, names)
        commands += re.findall(r"^graft verify.*", "".join(blocks(page, "sh")), re.MULTILINE)
    assert runner.tries > 0 and commands and (tmp_path / "out.onnx").exists()
    for command in commands:
        subprocess.run(command, shell=True, env={"PATH": Path(sys.executable).parent}, check=True)


def test_it_needs_no_other_package_and_no_abseil(bert):
    script = f"""
import sys, graft
graft.load({str(bert)!r}).optimize().to_text()
assert not {{"numpy", "onnx", "onnxruntime"}} & set(sys.modules)
print(open("/proc/self/maps").read())
"""
    maps = subprocess.check_output([sys.executable, "-c", script], text=True)
    package = Path(graft.__file__).resolve().parent
    assert str(package) in maps
    assert all(package in Path(path).parents for path in re.findall(r"/\S*libabsl\S*", maps))


def test_the_stub_lists_the_functions_of_the_extension():
    stub = Path(graft.__file__).with_name("_native.pyi").read_text()
    functions = {name for name in dir(graft._native) if not name.startswith("_")}
    assert set(re.findall(r"^def (\w+)", stub, re.MULTILINE)) == functions


def test_the_wheel_names_its_version_and_its_python_and_has_the_licences():
    wheel = importlib.metadata.distribution("graft-onnx")
    shown = subprocess.check_output([sys.executable, "-m", "graft", "--version"], text=True)
    assert shown == f"graft {wheel.version}\n"
    assert "Tag: cp{}{}-".format(*sys.version_info) in wheel.read_text("WHEEL")
    for name in (
        "LICENSE",
        "abseil",
        "cli11",
        "gcc-runtime",
        "nanopb",
        "nlohmann-json",
        "pybind11",
    ):
        assert wheel.read_text(f"licenses/{name}"), name
