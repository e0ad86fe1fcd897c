"""What a target loses to wcprof at 99 Hz. Runs with and without it take turns, and the noise is
two standard errors of the mean loss. The servers also run under the floor, which only stops the
thread that serves.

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

from harness import BENCH, WCPROFS, profiling, workload
from support import ROOT, WCPROF, servers
from support.live import children_of
from support.methods import without_perf_events
from support.servers import Load


@contextlib.contextmanager
def counted_work(settings):
    def run(command):
        with profiling(command, target.pid):
            target.report()
            began = time.monotonic()
            time.sleep(2)
            return Load(target.report()["work"] / (time.monotonic() - began))

    with workload(settings) as target:
        yield run, WCPROFS


@contextlib.contextmanager
def make():
    def run(launcher):
        shutil.rmtree("objects", ignore_errors=True)
        command = ["make", "-s", "-j2", "-C", ROOT, f"BUILD={os.getcwd()}/objects"]
        began = time.monotonic()
        subprocess.run((launcher or []) + command, check=True, capture_output=True)
        return Load(1 / (time.monotonic() - began))

    launcher = [WCPROF, "-q", "--"]
    yield run, {"wcprof": launcher, "wcprof, ptrace": without_perf_events(*launcher)}


@contextlib.contextmanager
def under_load(start_server):
    def run(command):
        with profiling(command, server.pid):
            return server.load(2)

    with start_server() as server:
        server.load(1)
        worker = [server.pid, *children_of(server.pid)][-1]
        own = {name: command + " --children" for name, command in WCPROFS.items()}
        yield run, own | {"floor": f"{BENCH}/floor {worker} 99"}


CASES = {
    "busy": lambda: counted_work("busy=64"),
    "switches": lambda: counted_work("switchers=2"),
    "make": make,
    "redis": lambda: under_load(servers.redis),
    "nginx": lambda: under_load(servers.nginx),
}


def print_loss(title, alone, profiled):
    losses = [100 - 100 * b.per_second / a.per_second for a, b in zip(alone, profiled)]
    noise = 2 * statistics.stdev(losses) / len(losses) ** 0.5
    line = f"{title:30} loses {statistics.mean(losses):5.1f}% ± {noise:.1f}"
    line += f" of {statistics.median(x.per_second for x in alone):.6g} a second"
    if alone[0].p99_ms:
        before, after = (statistics.median(x.p99_ms for x in some) for some in (alone, profiled))
        line += f"   p99 latency {before:.2f} ms alone, {after:.2f} ms profiled"
    print(line)


def compare(case, repeats):
    with CASES[case]() as (run, profilers):
        loads = {name: [] for name in (None, *profilers)}
        for repeat in range(repeats):
            for name in list(loads)[:: 1 if repeat % 2 else -1]:
                loads[name].append(run(profilers.get(name)))
    for name in profilers:
        print_loss(f"{case} under {name}", loads[None], loads[name])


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
