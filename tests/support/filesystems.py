"""FUSE filesystems for tests that need root, mounted in the current folder."""

import contextlib
import os
import subprocess
from pathlib import Path
from unittest import mock

from .live import state_of, threads_of
from .processes import build, wait_until

FUSE = ["-I/usr/include/fuse3", "-lfuse3"]


@contextlib.contextmanager
def mounted(*command):
    os.makedirs("mounted", exist_ok=True)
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


def stalling_filesystem(seconds=60):
    """Shows the folder `source`, and answers nothing while `source/stall` exists.

    It ends itself once it has kept a request for so many seconds.
    """
    os.makedirs("source", exist_ok=True)
    server = build("fuse/stalling_fs.c", *FUSE)
    return mounted(server, "source", Path("mounted").resolve(), seconds)


@contextlib.contextmanager
def memory_to_jam(spawn):
    """The id of a process, and a function after which its thread "holder" keeps its mmap_lock and
    "queuer" waits for it.

    That also blocks `ps` and the like, so it lasts for ten seconds at most.
    """

    def jam():
        Path("source/stall").touch()
        for tid in threads_of(target.pid)[1:]:
            print(file=target.stdin, flush=True)
            wait_until(lambda: state_of(target.pid, tid) == "D")

    program = build("safety/stuck_memory.c")
    with stalling_filesystem(seconds=10) as mount:
        Path("source/data").write_bytes(bytes(4096))
        target = spawn(program, mount / "data", ready=True)
        # LeakSanitizer would wait at exit for wcprof's stuck thread to stop.
        with mock.patch.dict(os.environ, LSAN_OPTIONS="detect_leaks=0"):
            yield target.pid, jam


@contextlib.contextmanager
def jammed_memory(spawn):
    with memory_to_jam(spawn) as (pid, jam):
        jam()
        yield pid
        assert state_of(pid, threads_of(pid)[-1]) == "D", "the jam ended first"
