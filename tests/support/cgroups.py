"""A cgroup of the test's own, with a CPU quota."""

import contextlib
import os
from pathlib import Path

import pytest

from .processes import wait_until


@contextlib.contextmanager
def cpu_quota(cpus):
    """Yields a function that moves the calling process into it. Its members end with it."""
    root = Path("/sys/fs/cgroup")
    is_version_1 = (root / "cpu/cpu.cfs_quota_us").exists()
    folder = (root / "cpu" if is_version_1 else root) / f"wcprof-test-{os.getpid()}"
    members = folder / "cgroup.procs"
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("needs to make a cgroup")
    try:
        quota = folder / ("cpu.cfs_quota_us" if is_version_1 else "cpu.max")
        if not quota.exists():
            pytest.skip("needs the CPU controller of cgroups")
        quota.write_text(str(round(cpus * 100000)))
        yield lambda: members.write_text("0")
    finally:
        for pid in members.read_text().split():
            os.kill(int(pid), 9)
        wait_until(lambda: not members.read_text())
        folder.rmdir()
