"""bazelw on made-up machines, whose PATH has stand-ins for every installer."""

import hashlib
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BAZELW = Path("bazelw").absolute()
VERSION = Path(".bazelversion").read_text().strip()
BAZEL = f'#!/bin/sh\n[ "$1" = --version ] && echo bazel {VERSION} || printf "<%s>" "$@"\n'
# Every package is installed, but for those that the file `missing` lists.
DPKG = 'for p; do grep -qx -- "$p" "$HOME/missing" || printf " installed:%s " "$p"; done'
REAL_TOOLS = "bash cat chmod cp cut dirname env grep mkdir mv shasum tr uname"


class BazelwTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.home)
        (self.home / "bin").mkdir()
        for name in REAL_TOOLS.split():
            (self.home / "bin" / name).symlink_to(shutil.which(name))
        self.tool("cc", "")
        self.tool("sudo", 'shift; exec "$@"')
        self.tool("dpkg-query", DPKG)
        self.missing()
        (self.home / "release").write_text(BAZEL)

    def tool(self, name, script):
        path = self.home / "bin" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def missing(self, *packages):
        (self.home / "missing").write_text("\n".join(packages))

    def bazelw(self, status=0, **environment):
        environment.update(HOME=str(self.home), PATH=str(self.home / "bin"))
        command = [BAZELW, "run", "a b"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def test_the_route(self):
        self.tool("bazel", BAZEL)
        self.assertRegex(self.bazelw(), r"^<--bazelrc=.*/system.bazelrc><run><a b>$")
        self.assertEqual(self.bazelw(GRAFT_DEPS="registry"), "<run><a b>")
        self.assertIn("must be 'system' or 'registry'", self.bazelw(1, GRAFT_DEPS="debian"))
        self.missing("libabsl-dev", "libcli11-dev")
        self.assertEqual(self.bazelw(), "<run><a b>")
        self.assertIn("install libabsl-dev libcli11-dev\n", self.bazelw(1, GRAFT_DEPS="system"))

    def test_it_installs_missing_packages(self):
        self.tool("bazel", BAZEL)
        self.missing("libnanopb-dev")
        self.tool("apt-get", 'echo "$*" >>"$HOME/apt"')
        self.assertIn("system.bazelrc", self.bazelw())
        self.assertRegex((self.home / "apt").read_text(), r"install -y [-a-z ]* libnanopb-dev\n$")
        self.tool("apt-get", '[ "$1" = update ]')  # A distribution without the package.
        self.assertEqual(self.bazelw(), "<run><a b>")
        self.tool("apt-get", "exit 100")
        self.assertIn("missing: libnanopb-dev", self.bazelw(1))

    def test_bazel_from_conda_in_place_of_another_version(self):
        self.tool("bazel", "echo bazel 4.2.3")
        self.assertIn(f"Bazel {VERSION} is missing", self.bazelw(1))
        install = 'mkdir -p "$5/bin" "$5/conda-meta"; cp "$HOME/release" "$5/bin/bazel-real"'
        self.tool("micromamba", install + '; chmod +x "$5/bin/bazel-real"')
        self.assertRegex(self.bazelw(), r"^<--output_user_root=.*<run><a b>$")

    def test_a_download_must_match_its_checksum(self):
        curl = 'if [ "$2" = -o ]; then cp "$HOME/release" "$3"; else echo "{}  bazel"; fi'
        self.tool("curl", curl.format("0" * 64))
        self.assertIn("could not be installed", self.bazelw(1))
        self.tool("curl", curl.format(hashlib.sha256(BAZEL.encode()).hexdigest()))
        self.assertRegex(self.bazelw(), r"<run><a b>$")


if __name__ == "__main__":
    unittest.main()
