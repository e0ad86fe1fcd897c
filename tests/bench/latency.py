"""How long a user waits: for a program that exits at once, and from the end of a recording of
clang++ to the finished file, beside `perf script` on as many samples. And the CPU time from
start to named stacks, beside `perf record` and `perf script`."""

import contextlib
import resource
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import running, workload
from support import WCPROF, Profile
from support.methods import without_perf_events

RATE, SECONDS = 999, 3
QUIET = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def seconds_of(*command):
    began = time.monotonic()
    subprocess.run(command, check=True, **QUIET)
    return time.monotonic() - began


def start_to_exit():
    runs = [(seconds_of("true"), seconds_of(WCPROF, "--", "true")) for _ in range(31)]
    alone, profiled = (1000 * statistics.median(column) for column in zip(*runs))
    print(
        f"true: {alone:.1f} ms alone, {profiled:.1f} ms under wcprof: {profiled - alone:.1f} more"
    )


@contextlib.contextmanager
def compiler():
    """A clang++ with more work than a recording lasts."""
    lines = [f"template class std::map<std::array<int, {n}>, std::regex>;" for n in range(1, 900)]
    Path("large.cc").write_text("\n".join(["#include <bits/stdc++.h>", *lines]))
    with running("clang++", "-O2", "-c", "large.cc") as process:
        yield process.pid
        assert process.poll() is None


def finish_with_wcprof():
    with compiler() as pid, running(
        WCPROF, "-p", pid, "-f", RATE, "-o", "out.prof", **QUIET
    ) as run:
        time.sleep(SECONDS)
        began = time.monotonic()
        run.send_signal(signal.SIGINT)
        assert run.wait() == 0
        return time.monotonic() - began, Profile("out.prof").count()


def finish_with_perf():
    with compiler() as pid:
        record = f"perf record -N --call-graph dwarf -F {RATE} -p {pid} -- sleep {SECONDS}"
        seconds_of(*record.split())
        seconds = seconds_of("perf", "script", "--no-inline")  # its fastest way
    return seconds, len(subprocess.check_output("perf script -G -F tid".split()).split())


def end_to_file():
    runs = [finish_with_wcprof() + finish_with_perf() for _ in range(3)]
    own, own_samples, peer, peer_samples = map(statistics.median, zip(*runs))
    print(
        f"clang++, end to file: wcprof {own:.2f} s for {own_samples} samples, "
        f"perf script {peer:.2f} s for {peer_samples}: ratio {own / peer:.3f}"
    )


def cpu_of(*commands):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for command in commands:
        seconds_of(*map(str, command))
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def start_to_names(seconds=20):
    with workload("depth=30") as target:
        own = [WCPROF, "-q", "-p", target.pid, "-d", seconds, "-o", "out.prof"]
        peer = f"perf record -N --call-graph dwarf -F 99 -p {target.pid} -- sleep {seconds}".split()
        tools = {
            "wcprof": [own],
            "wcprof, ptrace": [without_perf_events(*own)],
            "perf record and script": [peer, ["perf", "script"]],
            "the same, --no-inline": [peer, ["perf", "script", "--no-inline"]],
        }
        runs = [[cpu_of(*commands) for commands in tools.values()] for _ in range(3)]
    medians = list(map(statistics.median, zip(*runs)))
    print(f"One busy thread for {seconds} s, CPU from start to named stacks:")
    for name, cpu in zip(tools, medians):
        print(f"  {name:24}{1000 * cpu:6.0f} ms   wcprof's ratio {medians[0] / cpu:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        start_to_exit()
        end_to_file()
        start_to_names()
