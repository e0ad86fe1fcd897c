"""FUSE filesystems for tests that need root, mounted in the current folder."""

import contextlib
import os
import subprocess
from pathlib import Path

from .processes import build, wait_until

FUSE = ["-I/usr/include/fuse3", "-lfuse3"]


@contextlib.contextmanager
def mounted(*command):
    os.mkdir("mounted")
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as daemon:
        try:
            wait_until(lambda: os.path.ismount("mounted"))
            yield Path("mounted").resolve()
        finally:
            Path("source/stall").unlink(missing_ok=True)
            daemon.terminate()


def slow_filesystem(microseconds):
    """Every name in it is a file of zeros."""
    return mounted(build("safety/slow_fs.c", *FUSE), Path("mounted").resolve(), microseconds)


def stalling_filesystem():
    """Shows the folder `source`, and answers nothing while `source/stall` exists."""
    os.mkdir("source")
    return mounted(build("fuse/stalling_fs.c", *FUSE), "source", Path("mounted").resolve())
