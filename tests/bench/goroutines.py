"""Dumps a Go program with 100,000 goroutines, beside the program's own dump of its stacks."""

import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import WCPROF  # noqa: E402
from support.go import build_go  # noqa: E402

COUNT = 100_000
REPEATS = 5


def dump(pid):
    """Seconds by the clock and of CPU, and megabytes."""
    began = time.monotonic()
    process = subprocess.Popen([WCPROF, "dump", "-p", str(pid)], stdout=subprocess.PIPE, text=True)
    assert f"{COUNT} goroutines, " in process.stdout.read()
    usage = os.wait4(process.pid, 0)[2]
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


if __name__ == "__main__":
    command = [build_go("go/waits.go", "-ldflags=-s -w"), "idle", str(COUNT)]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with subprocess.Popen(command, **pipes) as target:
        target.stdout.readline()
        time.sleep(1)
        runs = [dump(target.pid) for _ in range(REPEATS)]
        began = time.monotonic()
        target.send_signal(signal.SIGQUIT)
        target.wait()
        own = time.monotonic() - began
    clock, cpu, megabytes = map(statistics.median, zip(*runs))
    print(f"{COUNT:,} goroutines, stripped: medians")
    print(f"  wcprof dump  {clock:.2f} s, {cpu:.2f} s of CPU, {megabytes:.0f} MB")
    print(f"  SIGQUIT      {own:.2f} s, and it ends the program")
    print(f"  ratio: {clock / own:.2f}")
