"""The PEP 517 backend that pyproject.toml names: it builds with Bazel and packs the result.

GRAFT_BAZEL_FLAGS adds options to `bazel build`, such as a cache.
"""

from __future__ import annotations

import base64
import gzip
import hashlib
import io
import os
import platform
import re
import shlex
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from fnmatch import fnmatchcase
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r'version = "(.+)"', (ROOT / "MODULE.bazel").read_text())[0]
STEM = f"graft_onnx-{VERSION}"
METADATA = (
    f"""\
Metadata-Version: 2.2
Name: graft-onnx
Version: {VERSION}
Summary: Loads an ONNX or Caffe2 model, rewrites its graph and writes it back
License: Apache-2.0
Requires-Python: >=3.9
Provides-Extra: numpy
Requires-Dist: numpy; extra == "numpy"
Requires-Dist: ml_dtypes; extra == "numpy"
Provides-Extra: onnx
Requires-Dist: onnx; extra == "onnx"
Provides-Extra: verify
Requires-Dist: onnxruntime; extra == "verify"
Description-Content-Type: text/markdown

""".encode()
    + (ROOT / "README.md").read_bytes()
)
COMMAND = "graft/bin/graft"
EARLIEST_ZIP_TIME = 315_619_200  # 2 January 1980, which any tool can repack.


def _bazel(*arguments: str) -> None:
    subprocess.run([ROOT / "bazelw", *arguments], cwd=ROOT, check=True)


def _build(target: str, *flags: str) -> Path:
    own_flags = shlex.split(os.environ.get("GRAFT_BAZEL_FLAGS", ""))
    # The C library stays outside, so that the wheel holds nothing under the LGPL.
    _bazel("build", target, "--define=cxx_runtime=shared", *flags, *own_flags)
    return ROOT / "bazel-bin" / target.lstrip("/").replace(":", "/")


def _stripped(binary: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["strip", "-S", "-x", "-o", f"{folder}/stripped", binary], check=True)
        return Path(folder, "stripped").read_bytes()


def _compiled_files() -> dict[str, bytes]:
    files = {COMMAND: _stripped(_build("//cli:graft"))}
    # Debian's Abseil archives cannot go into a shared object, so its shared libraries come along.
    extension = _build(
        "//python:_native.so", "--define=abseil=shared", f"--repo_env=GRAFT_PYTHON={sys.executable}"
    )
    files["graft/_native" + sysconfig.get_config_var("EXT_SUFFIX")] = _stripped(extension)
    if sys.platform == "linux":
        needed = subprocess.check_output(["ldd", extension], text=True)
        for name, path in re.findall(r"(libabsl\S+) => (/\S+)", needed):
            files[f"graft/lib/{name}"] = Path(path).read_bytes()
    return files


def _tag() -> str:
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    # .bazelrc asks for macOS 13.3, and a tag has whole versions only.
    system = "macosx_14_0" if sys.platform == "darwin" else sys.platform
    return f"{python}-{python}{sys.abiflags}-{system}_{platform.machine()}"


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    was_built_before = (ROOT / "bazel-bin").exists()
    try:
        files = _compiled_files()
    finally:
        # pip deletes its checkout, which would leave Bazel's server and outputs behind.
        if not was_built_before:
            _bazel("clean", "--expunge")
    for source in sorted((ROOT / "python" / "graft").iterdir()):
        if source.suffix in (".py", ".pyi", ".typed"):
            files[f"graft/{source.name}"] = source.read_bytes()

    tag = _tag()
    info = f"{STEM}.dist-info"
    wheel = f"Wheel-Version: 1.0\nGenerator: graft\nRoot-Is-Purelib: false\nTag: {tag}\n"
    for source in (ROOT / "LICENSE", *sorted(ROOT.glob("third_party/licenses/*"))):
        files[f"{info}/licenses/{source.name}"] = source.read_bytes()
    files[f"{info}/METADATA"] = METADATA
    files[f"{info}/WHEEL"] = wheel.encode()
    files[f"{info}/entry_points.txt"] = b"[console_scripts]\ngraft = graft.__main__:main\n"
    record = "".join(_record_line(*item) for item in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()

    path = Path(wheel_directory, f"{STEM}-{tag}.whl")
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # Without a date, so that builds agree.
            entry.external_attr = (0o100755 if name == COMMAND else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path.name


def _unignored(folder: Path, patterns: list[str]) -> list[Path]:
    found = []
    for path in folder.iterdir():
        names = (path.name, f"/{path.relative_to(ROOT)}")
        if not any(fnmatchcase(name, pattern) for name in names for pattern in patterns):
            found += _unignored(path, patterns) if path.is_dir() else [path]
    return found


def _sources() -> list[Path]:
    if (ROOT / ".git").exists():
        tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
        return [ROOT / name for name in tracked.split("\0")[:-1]]
    # An unpacked archive. A repository around it is someone else's, and is not asked.
    ignored = [line.rstrip("/") for line in (ROOT / ".gitignore").read_text().splitlines()]
    return _unignored(ROOT, ignored)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory, f"{STEM}.tar.gz")
    files = {
        str(source.relative_to(ROOT)): (source.read_bytes(), source.stat().st_mode & 0o100)
        for source in _sources()
    }
    files["PKG-INFO"] = (METADATA, 0)
    with gzip.GzipFile(path, "wb", mtime=0) as zipped, tarfile.open(None, "w", zipped) as archive:
        for name, (data, is_program) in sorted(files.items()):
            entry = tarfile.TarInfo(f"{STEM}/{name}")
            entry.size, entry.mtime = len(data), EARLIEST_ZIP_TIME
            entry.mode = 0o755 if is_program else 0o644
            archive.addfile(entry, io.BytesIO(data))
    return path.name
