"""Times one look at a process of 1,000 blocked threads: wcprof dump, eu-stack and gdb in turn."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import running  # noqa: E402
from support import WCPROF, build  # noqa: E402
from support.dumps import settle  # noqa: E402

THREADS = 1000
ROUNDS = 9
ENVIRONMENT = os.environ | {"DEBUGINFOD_URLS": ""}
TARGETS = {
    "in pause": ("record/crowd.c", 0, THREADS),
    "behind a deadlock": ("hangs/locks.c", "deadlock", THREADS),
}
# The command, which takes the process id last, and how many of the rounds it is in.
TOOLS = {
    "wcprof dump -d 0": ([WCPROF, "dump", "-d", "0", "-p"], ROUNDS),
    "eu-stack": (["eu-stack", "-p"], ROUNDS),
    "eu-stack -i -s": (["eu-stack", "-i", "-s", "-p"], 3),
    "gdb": (["gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p"], 3),
}


def cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(command, pid):
    """Seconds on the clock, and on a CPU."""
    settle(pid)
    wall, cpu = time.perf_counter(), cpu_of_children()
    run = subprocess.run([*command, str(pid)], capture_output=True, env=ENVIRONMENT, check=True)
    wall, cpu = time.perf_counter() - wall, cpu_of_children() - cpu
    assert b"start_thread" in run.stdout or b"libc.so" in run.stdout, run
    return wall, cpu


def compare(pid):
    runs = {name: [] for name, (command, _) in TOOLS.items() if shutil.which(command[0])}
    for turn in range(ROUNDS):
        for name in runs:
            command, rounds = TOOLS[name]
            if turn < rounds:
                runs[name].append(measure(command, pid))
    medians = {name: [statistics.median(column) for column in zip(*runs[name])] for name in runs}
    print(f"  {'median':18}{'runs':>5}{'wall ms':>9}{'CPU ms':>9}{'wall / wcprof':>15}")
    for name, (wall, cpu) in medians.items():
        ratio = wall / medians["wcprof dump -d 0"][0]
        print(f"  {name:18}{len(runs[name]):5}{wall * 1e3:9.1f}{cpu * 1e3:9.1f}{ratio:15.1f}")


for title, (source, *arguments) in TARGETS.items():
    with running(
        build(source), *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as target:
        target.stdout.readline()
        print(f"{THREADS} threads {title}")
        compare(target.pid)
