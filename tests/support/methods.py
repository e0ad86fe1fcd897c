"""Takes a feature of the kernel from wcprof, as a container's seccomp filter does."""

import subprocess

from .paths import WCPROF
from .processes import build


def without_perf_events(*command):
    return [build("capture/refuse.c"), *command]


def refuse_perf_events(monkeypatch):
    wrap_wcprof(monkeypatch, without_perf_events())


def refuse_mapping_queries(monkeypatch, method):
    wrapper = [build("capture/refuse.c", "-DMAPPING_QUERIES")]
    wrap_wcprof(monkeypatch, without_perf_events(*wrapper) if method == "ptrace" else wrapper)


def wrap_wcprof(monkeypatch, wrapper):
    """For every process whose command starts with WCPROF, until the test ends."""
    start = subprocess.Popen.__init__

    def start_refused(self, command, *arguments, **options):
        if not isinstance(command, str) and str(command[0]) == str(WCPROF):
            command = [*wrapper, *command]
        start(self, command, *arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", start_refused)
