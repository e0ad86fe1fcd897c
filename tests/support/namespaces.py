"""A PID namespace of a test's own, in which --all and --name can meet nothing else."""

import contextlib
import os
import subprocess

from .live import children_of
from .paths import WCPROF
from .processes import status_of, wait_until


class PidNamespace:
    """Its first process is a bash that reaps orphans. All in it end with the test."""

    def __init__(self, spawn, setup="true"):
        self.spawn = spawn
        private = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
        keeper = spawn(*private, "bash", "-ec", f"{setup}; echo ready; read line", ready=True)
        (first,) = children_of(keeper.pid)
        self.enter = ["nsenter", f"--target={first}", "--pid", "--mount", f"--wd={os.getcwd()}"]

    def start(self, *command, **options):
        """Returns nsenter's process, with the command's ids as `outer_pid` and `inner_pid`."""
        process = self.spawn(*self.enter, *command, **options)
        (process.outer_pid,) = wait_until(lambda: children_of(process.pid))
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            process.inner_pid = int(status_of(process.outer_pid)["NSpid"].split()[-1])
        return process

    def run(self, *command, status=0):
        process = self.spawn(*self.enter, *command, stderr=subprocess.PIPE)
        output = process.communicate(timeout=60)
        assert process.returncode == status, output[1]
        return subprocess.CompletedProcess(command, status, *output)

    def wcprof(self, *arguments, status=0):
        return self.run(WCPROF, *arguments, status=status)
