"""Launches a program that waits at each of its steps until wcprof has seen it there.

A program that slept instead could come and go while wcprof waits for a CPU.
"""

import subprocess

from .dumps import settle
from .live import await_ticks, launched_by
from .paths import WCPROF

# A step of a shell script. The second form waits in a child, which is named head.
STEP = "echo ready; read line"
STEP_IN_CHILD = "echo ready; head -n 1 >/dev/null"


def run_in_steps(spawn, *arguments, status=0, ticks=5, **options):
    """At each step, the program prints a line and then reads one. Returns the finished wcprof."""
    tool = spawn(WCPROF, *arguments, stderr=subprocess.PIPE, **options)
    while tool.stdout.readline():
        settle(launched_by(tool.pid), but="spin")
        await_ticks(tool.pid, ticks)
        print(file=tool.stdin, flush=True)
    errors = tool.stderr.read()
    assert tool.wait(30) == status, errors
    return subprocess.CompletedProcess(tool.args, status, stderr=errors)
