"""What a target loses to wcprof at 99 Hz. Runs with and without it take turns, and the noise is
two standard errors of the mean loss.

    make bench-throughput [BENCH_FLAGS='--repeats 10 CASE...']
"""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import tempfile
import time

from harness import WCPROF_COMMAND, profiling, workload
from support import ROOT, WCPROF, servers
from support.servers import Load


@contextlib.contextmanager
def busy_threads():
    def run(profiled):
        with profiling(profiled and WCPROF_COMMAND, target.pid):
            target.report()
            began = time.monotonic()
            time.sleep(2)
            return Load(target.report()["work"] / (time.monotonic() - began))

    with workload("busy=64") as target:
        yield run


@contextlib.contextmanager
def make():
    def run(profiled):
        shutil.rmtree("objects", ignore_errors=True)
        command = ["make", "-s", "-j2", "-C", ROOT, f"BUILD={os.getcwd()}/objects"]
        began = time.monotonic()
        subprocess.run([WCPROF, "-q", "--"] * profiled + command, check=True, capture_output=True)
        return Load(1 / (time.monotonic() - began))

    yield run


@contextlib.contextmanager
def under_load(start_server):
    def run(profiled):
        with profiling(profiled and WCPROF_COMMAND + " --children", server.pid):
            return server.load(2)

    with start_server() as server:
        yield run


CASES = {
    "busy": busy_threads,
    "make": make,
    "redis": lambda: under_load(servers.redis),
    "nginx": lambda: under_load(servers.nginx),
}


def compare(case, repeats):
    loads = {False: [], True: []}
    with CASES[case]() as run:
        for repeat in range(repeats):
            for profiled in (False, True)[:: 1 if repeat % 2 else -1]:
                loads[profiled].append(run(profiled))
    losses = [100 - 100 * b.per_second / a.per_second for a, b in zip(*loads.values())]
    noise = 2 * statistics.stdev(losses) / repeats**0.5
    line = f"{case:6} loses {statistics.mean(losses):5.1f}% ± {noise:.1f}"
    if loads[True][0].p99_ms:
        alone, profiled = (statistics.median(x.p99_ms for x in some) for some in loads.values())
        line += f"   p99 latency {alone:.2f} ms alone, {profiled:.2f} ms with wcprof"
    print(line)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    for case in options.cases:
        compare(case, options.repeats)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        main()
