"""What a JVM with 200 threads costs at 99 Hz, and how long a dump of it takes beside jstack.

Runs with and without wcprof take turns, and the noise is two standard errors of the mean loss.

    make bench-jvm [BENCH_FLAGS='--repeats 10 CASE...']
"""

import argparse
import contextlib
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import WCPROF_COMMAND, cpu_seconds, profiling, running
from support import WCPROF
from support.java import tool
from support.servers import Load, Server
from support.tomcat import tomcat

SECONDS = 2
DUMPS = {
    "wcprof dump -d 0": [WCPROF, "dump", "-d", "0", "-p"],
    "wcprof dump": [WCPROF, "dump", "-p"],
    "jstack": [tool("jstack")],
}


@contextlib.contextmanager
def crowd():
    def done():
        print(file=jvm.stdin, flush=True)
        return int(jvm.stdout.readline())

    def load(seconds):
        before, began = done(), time.monotonic()
        time.sleep(seconds)
        return Load((done() - before) / (time.monotonic() - began))

    source = Path(__file__).resolve().parent / "programs/Crowd.java"
    subprocess.run([tool("javac"), "-d", ".", source], check=True)
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with running(tool("java"), "-XX:+PerfDisableSharedMem", "Crowd", **pipes) as jvm:
        yield Server(jvm.pid, load)


def run(server, command):
    """The work done in a second, and the profiler's share of a core meanwhile."""
    with profiling(command, server.pid) as profiler:
        if not profiler:
            return server.load(SECONDS).per_second, 0
        cpu, began = cpu_seconds(profiler.pid), time.monotonic()
        rate = server.load(SECONDS).per_second
        return rate, (cpu_seconds(profiler.pid) - cpu) / (time.monotonic() - began)


def compare_recording(server, repeats):
    losses, costs = [], []
    for repeat in range(repeats):
        order = [None, WCPROF_COMMAND][:: 1 if repeat % 2 else -1]
        runs = {command: run(server, command) for command in order}
        losses.append(100 - 100 * runs[WCPROF_COMMAND][0] / runs[None][0])
        costs.append(100 * runs[WCPROF_COMMAND][1])
    noise = 2 * statistics.stdev(losses) / repeats**0.5
    print(f"  recording uses {statistics.median(costs):.1f}% of a core", end=", ")
    print(f"and the JVM loses {statistics.mean(losses):.1f}% ± {noise:.1f}")


def time_dump(command, pid):
    began = time.perf_counter()
    output = subprocess.check_output([*command, str(pid)])
    assert b"ThreadPoolExecutor.getTask" in output or b"java.lang.Thread.run" in output
    return time.perf_counter() - began


def compare_dumps(pid, repeats):
    rounds = [[time_dump(command, pid) for command in DUMPS.values()] for _ in range(repeats)]
    medians = dict(zip(DUMPS, map(statistics.median, zip(*rounds))))
    for name, seconds in medians.items():
        print(f"  {name:18}{seconds * 1e3:7.1f} ms{seconds / medians['jstack']:6.2f} of jstack's")


CASES = {"crowd": crowd, "tomcat": tomcat}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--warm-up", type=int, default=30, metavar="SECONDS")
    options = parser.parse_args()
    for case in options.cases:
        print(case)
        with CASES[case]() as server:
            server.load(options.warm_up)
            compare_recording(server, options.repeats)
            compare_dumps(server.pid, options.repeats)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        main()
