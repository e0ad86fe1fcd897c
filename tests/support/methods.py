"""Makes wcprof use its ptrace method, as a container's seccomp filter does."""

import subprocess

from .paths import WCPROF
from .processes import build


def without_perf_events(*command):
    return [build("capture/refuse_perf.c"), *command]


def refuse_perf_events(monkeypatch):
    """For every process whose command starts with WCPROF, until the test ends."""
    wrapper = without_perf_events()
    start = subprocess.Popen.__init__

    def start_refused(self, command, *arguments, **options):
        if not isinstance(command, str) and str(command[0]) == str(WCPROF):
            command = [*wrapper, *command]
        start(self, command, *arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", start_refused)
