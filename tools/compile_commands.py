#!/usr/bin/env python3
"""Writes compile_commands.json for clangd and editors, from Bazel's own commands.

Arguments go to `bazel aquery`, as in `tools/compile_commands.py --config=dev`.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def bazel(*arguments: str) -> str:
    command = [str(ROOT / "bazelw"), *arguments]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    query = 'mnemonic("CppCompile", //...)'
    actions = json.loads(
        bazel("aquery", "--output=jsonproto", "--build_manual_tests", query, *sys.argv[1:])
    )["actions"]
    # Bazel makes its links to headers only while it builds. This one stands in for them all, and
    # leads an editor to the real files.
    output_base = Path(bazel("info", "output_base").strip())
    link = output_base / "editor_include" / "graft"
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(ROOT)

    entries = {}
    for action in actions:
        compiler, *flags = action["arguments"]
        source = flags[flags.index("-c") + 1]
        flags = [
            flag.replace("external/", f"{output_base}/external/", 1)
            if flag.startswith(("external/", "-Iexternal/"))
            else flag
            for flag in flags
            if flag != "-fno-canonical-system-headers"  # GCC's alone; clangd refuses it.
        ]
        arguments = [compiler, f"-I{link.parent}", *flags]
        entries[source] = {"directory": str(ROOT), "file": source, "arguments": arguments}
    (ROOT / "compile_commands.json").write_text(json.dumps([*entries.values()], indent=1) + "\n")
    print(f"compile_commands.json: {len(entries)} files")


if __name__ == "__main__":
    main()
