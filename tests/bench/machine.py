"""Watches 2,000 mostly idle processes with --all, beside top and ps, which read no stack."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import cpu_seconds, profiling, running  # noqa: E402
from support import WCPROF, build, status_of  # noqa: E402

PROCESSES = 2000
WAKERS = 10
SECONDS = 6
WATCHERS = {
    "wcprof --all, 99 looks a second": f"{WCPROF} -q --all -o out.prof",
    "wcprof top, 99 looks a second": f"{WCPROF} top",
    "top -H, 1 look a second": "top -b -H -d 1",
}
LOOKS = {
    "wcprof dump": [WCPROF, "dump"],
    "ps -eLo stat,wchan": ["ps", "-eLo", "stat,wchan"],
}


def watch(command):
    """The share of a core once it has attached, and the peak resident megabytes."""
    with profiling(command, 0, warm_up=3) as watcher:
        before = cpu_seconds(watcher.pid)
        time.sleep(SECONDS)
        share = (cpu_seconds(watcher.pid) - before) / SECONDS
        return share, int(status_of(watcher.pid)["VmHWM"].split()[0]) / 1024


def look(command):
    """Seconds on the clock, and on a CPU."""
    began = os.times()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    ended = os.times()
    return ended.elapsed - began.elapsed, sum(ended[2:4]) - sum(began[2:4])


def main():
    assert os.getpid() == 1, "run it with `make bench-machine`, in a PID namespace of its own"
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with running(build("long_runs/idlers.c"), PROCESSES - WAKERS, WAKERS, **pipes) as idlers:
        assert idlers.stdout.readline() == b"ready\n"
        for name, command in WATCHERS.items():
            share, megabytes = watch(command)
            print(f"{name:34} {share:6.1%} of a core {megabytes:5.0f} MB")
        for name, command in LOOKS.items():
            wall, cpu = map(statistics.median, zip(*(look(command) for _ in range(5))))
            print(f"{name:34} {wall:6.2f} s, and {cpu:.2f} s of CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()
