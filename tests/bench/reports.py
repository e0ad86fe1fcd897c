"""Compares `wcprof report`, in each format, with `go tool pprof -top` on large profiles.

    python3 tests/bench/reports.py [STACKS...]           the comparison, by default at two sizes
    python3 tests/bench/reports.py --save FILE STACKS    only the profile
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import WCPROF  # noqa: E402
from support.synthetic import SyntheticProfile  # noqa: E402

FORMATS = ["text", "pprof", "folded", "gperftools", "html"]
REPEATS = 3


def save_large_profile(path, stacks):
    """Distinct stacks of 10 to 50 frames, each branching from an earlier one, in 64 threads."""
    chance = random.Random(1)
    functions = max(stacks // 10, 100)

    def frame():
        number = chance.randrange(functions)
        name = f"engine::module{number % 97}::Component{number}::handle(Request const&)"
        return f"{name}@/src/engine/module{number % 97}.cc:{10 + chance.randrange(4)}"

    profile = SyntheticProfile(duration=600)
    earlier, seen = [("main",)], set()
    while len(seen) < stacks:
        depth = chance.randint(10, 50)
        stack = chance.choice(earlier)[: depth - chance.randint(1, 4)]
        stack += tuple(frame() for _ in range(depth - len(stack)))
        if stack in seen:
            continue
        seen.add(stack)
        earlier.append(stack)
        thread = chance.randrange(64)
        labels = dict(thread=f"worker-{thread}", tid=101 + thread)
        if chance.random() < 0.4:
            labels |= dict(state="sleeping", syscall="read", wait=f"10.0.0.{thread % 8}:5432")
        profile.add(stack, 0.01 * int(chance.paretovariate(1.5)), **labels)
    profile.save(path)


def cpu_seconds(command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime


def compare(stacks):
    """Returns the seconds of each command."""
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/large.prof"
        save_large_profile(path, stacks)
        commands = {"go tool pprof -top": ["go", "tool", "pprof", "-top", path]}
        for name in FORMATS:
            commands[name] = [WCPROF, "report", path, "--format", name, "-o", f"{path}.{name}"]
        rounds = [[cpu_seconds(command) for command in commands.values()] for _ in range(REPEATS)]
    medians = [statistics.median(column) for column in zip(*rounds)]
    print(f"{stacks:,} distinct stacks: CPU time, and its ratio to the first")
    for name, seconds in zip(commands, medians):
        print(f"  {name:20}{seconds:7.3f} s{seconds / medians[0]:7.2f}")
    return dict(zip(commands, medians))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--save")
    parser.add_argument("stacks", nargs="*", type=int, default=[10_000, 100_000])
    arguments = parser.parse_args()
    if arguments.save:
        return save_large_profile(arguments.save, arguments.stacks[-1])
    results = [compare(stacks) for stacks in arguments.stacks]
    if len(results) > 1:
        print(f"Growth, for {arguments.stacks[-1] / arguments.stacks[0]:g} times the stacks")
        for name in results[0]:
            print(f"  {name:20}{results[-1][name] / results[0][name]:7.1f}")


if __name__ == "__main__":
    main()
