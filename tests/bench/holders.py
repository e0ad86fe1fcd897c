"""Compares the shares of a lock's holders with those that the program measures itself."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import running  # noqa: E402
from support import build, record  # noqa: E402


def own_sums(program):
    print(file=program.stdin, flush=True)
    return [float(word) for word in program.stdout.readline().split()]


def compare(how, stop, seconds):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with running(build("hangs/holding.c"), how, **pipes) as program:
        program.stdout.readline()
        before = own_sums(program)
        profile = record("-d", seconds, "-f", 499, "--stop", stop, "-p", program.pid)
        in_evict, in_look_up = (end - start for start, end in zip(before, own_sums(program)))
    labelled = profile.seconds(where=lambda sample: "holder" in sample.labels)
    own, seen = in_evict / (in_evict + in_look_up), profile.seconds(holder="evict") / labelled
    print(f"{how:8}{stop:9}{own:10.1%}{seen:10.1%}{in_evict + in_look_up:12.1f}{labelled:10.1f}")


print("The share of the waiting in which evict held the lock, and all waiting while it was held")
print(f"{'holders':8}{'--stop':9}{'program':>10}{'wcprof':>10}{'program s':>12}{'wcprof s':>10}")
for how in "sleep", "spin":
    for stop in "auto", "running":
        compare(how, stop, sys.argv[1] if len(sys.argv) > 1 else 10)
