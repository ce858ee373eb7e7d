import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import graft

DOCS = Path(__file__).resolve().parents[2] / "docs" / "python.md"


def test_the_examples_in_the_docs(bert, tmp_path, monkeypatch):
    shutil.copy(bert, tmp_path)
    monkeypatch.chdir(tmp_path)
    page = DOCS.read_text()
    examples = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(examples, {}, DOCS.name, None, None)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert outcome.attempted > 0 and outcome.failed == 0
    for script in re.findall(r"```sh\n(.*?)```", page, re.DOTALL):
        subprocess.run(
            ["sh", "-ec", script],
            env={"PATH": Path(sys.executable).parent},
            executable="/bin/sh",
            check=True,
        )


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
