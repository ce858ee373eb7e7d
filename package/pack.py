"""pack.py TARBALL MODULE.bazel LINK_FLAGS [FILE NAME]...: packs the files, the same way each time.

A file that ends in .in is a template, with @VERSION@ and @LINK_FLAGS@.
"""

import gzip
import io
import re
import sys
import tarfile
from pathlib import Path


def pack(tarball: str, module: str, link_flags: str, *files: str) -> None:
    version = re.findall(r'version = "(.+)"', Path(module).read_text())[0]
    zipped = gzip.GzipFile(tarball, "wb", compresslevel=6, mtime=0)
    with zipped, tarfile.open(fileobj=zipped, mode="w") as archive:
        for name, source in sorted(zip(files[1::2], files[::2])):
            data = Path(source).read_bytes()
            if name.endswith(".in"):
                text = data.decode().replace("@VERSION@", version)
                data = text.replace("@LINK_FLAGS@", link_flags).encode()
            entry = tarfile.TarInfo(name.removesuffix(".in"))
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


if __name__ == "__main__":
    pack(*sys.argv[1:])
