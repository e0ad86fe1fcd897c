"""Times one look at a process of 1,000 blocked threads: wcprof dump, eu-stack and gdb in turn."""

import os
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
ROUNDS = 15
ENVIRONMENT = os.environ | {"DEBUGINFOD_URLS": ""}
TARGETS = {
    "in pause": ("record/crowd.c", 0, THREADS),
    "behind a deadlock": ("hangs/locks.c", "deadlock", THREADS),
}
# The command, which takes the process id last, and how many of the rounds it is in.
TOOLS = {
    "wcprof dump -d 0": ([WCPROF, "dump", "-d", "0", "-p"], ROUNDS),
    "eu-stack": (["eu-stack", "-p"], ROUNDS),
    "eu-stack -i -s": (["eu-stack", "-i", "-s", "-p"], 1),
    "gdb": (["gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p"], 1),
}


def seconds(command, pid):
    settle(pid)
    start = time.perf_counter()
    run = subprocess.run([*command, str(pid)], capture_output=True, env=ENVIRONMENT, check=True)
    elapsed = time.perf_counter() - start
    assert b"start_thread" in run.stdout or b"libc.so" in run.stdout, run
    return elapsed


def compare(pid):
    times = {name: [] for name, (command, _) in TOOLS.items() if shutil.which(command[0])}
    for turn in range(ROUNDS):
        for name in times:
            command, rounds = TOOLS[name]
            if turn < rounds:
                times[name].append(seconds(command, pid))
    own = statistics.median(times["wcprof dump -d 0"])
    for name, runs in times.items():
        median = statistics.median(runs)
        print(f"  {name:18}{median * 1000:9.1f} ms{median / own:8.1f}x   median of {len(runs)}")


for title, (source, *arguments) in TARGETS.items():
    with running(
        build(source), *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as target:
        target.stdout.readline()
        print(f"{THREADS} threads {title}")
        compare(target.pid)
