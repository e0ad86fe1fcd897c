"""Pauses, CPU and ticks of wcprof and its peers, as medians of repeats that take turns.

    make bench-sampling [BENCH_FLAGS='--peer NAME=COMMAND --repeats 3 --seconds 3 CASE...']

A peer's command holds {pid} and may hold {rate}. It must sample until Ctrl-C.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from harness import BENCH, WCPROFS, cpu_seconds, profiling, workload
from support import Profile, status_of


def again_and_again(command):
    return f"sh -c 'while :; do {command}; sleep 0.01; done'"


PROFILERS = {
    **WCPROFS,
    "plain loop": f"{BENCH}/plain_loop {{pid}} {{rate}}",
    "floor": f"{BENCH}/floor {{pid}} {{rate}}",
    "perf": "perf record --call-graph dwarf,65528 -e cpu-clock -F {rate} -p {pid} -o perf.data",
    "eu-stack": again_and_again("eu-stack -n 0 -p {pid}"),
    "gdb": again_and_again('gdb -nx -batch -p {pid} -ex "thread apply all bt"'),
}
LOOPS = *WCPROFS, "plain loop", "floor"
CASES = {  # the workload, the rate and the profilers
    "one": ("depth=30", 99, PROFILERS),
    "deep": ("depth=500", 99, (*LOOPS, "perf")),
    "idle": ("depth=30 idle=1000", 99, LOOPS),
    "wakers": ("wakers=200", 99, LOOPS[:3]),
    "rare": ("idle=990 rare=10", 99, WCPROFS),
    "many": ("depth=30 idle=10000", 99, WCPROFS),
    "fast": ("depth=30", 10000, LOOPS),
    "saturated": (f"depth=30 busy={2 * os.cpu_count()}", 99, LOOPS),
    "quota": ("depth=30 idle=1000", 99, LOOPS),
}
COLUMNS = {  # how each is printed
    "lost µs": ".1f",  # for each sample, beyond what the thread loses alone
    "pause µs": ".0f",
    "p99": ".0f",
    "max": ".0f",
    "stops/s": ".0f",
    "CPU %": ".2f",
    "MB": ".0f",
    "idle woken": ".0f",
    "ticks %": ".1f",
}


@contextlib.contextmanager
def cpu_quota(pid, percent=5):
    """Keeps a process to a share of one CPU, as a container's limit does."""
    version_1 = Path("/sys/fs/cgroup/cpu").exists()
    group = Path(tempfile.mkdtemp(dir="/sys/fs/cgroup/cpu" if version_1 else "/sys/fs/cgroup"))
    try:
        (group / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text(f"{percent}000")
        (group / "cgroup.procs").write_text(str(pid))
        yield
    finally:
        (group.parent / "cgroup.procs").write_text(str(pid))
        group.rmdir()


def observe(target, profiler, seconds):
    woken = target.schedstat("idle")[2]
    target.report()
    began, cpu = time.monotonic(), cpu_seconds(profiler.pid)
    time.sleep(seconds)
    cpu, seconds = cpu_seconds(profiler.pid) - cpu, time.monotonic() - began
    report = target.report()
    pauses = sorted(report["pauses"])
    figures = {"lost µs": report["lost"] / 1e3 / seconds, "CPU %": 100 * cpu / seconds}
    figures["MB"] = int(status_of(profiler.pid)["VmHWM"].split()[0]) / 1024
    if target.threads("idle"):
        figures["idle woken"] = target.schedstat("idle")[2] - woken
    if pauses:
        figures["stops/s"] = len(pauses) / seconds
        for name, rank in ("pause µs", 0.5), ("p99", 0.99), ("max", 1):
            figures[name] = pauses[round(rank * (len(pauses) - 1))]
    return figures


def runnable_time(target, name):
    return sum(target.schedstat(name)[:2])


def check_profile(target, runnable_before, began):
    """The share of ticks that wcprof took, and how well it measured threads that seldom run."""
    after = {name: runnable_time(target, name) for name in runnable_before}
    elapsed = time.monotonic() - began
    profile = Profile("out.prof")
    watched_share = profile.duration / elapsed  # the counts include wcprof's start and end
    due, taken = profile.ticks()
    figures = {"ticks %": 100 * taken / due}
    for name, before in runnable_before.items():
        truth = (after[name] - before) * watched_share
        running = profile.seconds(thread=name, state="running")
        figures["running, % of schedstat's"] = 100 * running / truth
        figures["of which with stacks, %"] = (
            100 * profile.seconds(thread=name, state="running", where=lambda s: s.whole) / running
        )
        figures["running share, points off"] = (
            100 * (running - truth) / profile.seconds(thread=name)
        )
    return figures


def measure(case, command, seconds):
    settings, rate, _ = CASES[case]
    with workload(settings) as target:
        target.report()
        time.sleep(1)
        lost_alone = target.report()["lost"] / 1e3
        seldom = [name for name in ("wakers", "rare") if target.threads(name)]
        runnable = {name: runnable_time(target, name) for name in seldom}
        began = time.monotonic()
        with profiling(command, target.pid, rate, 0.7 + len(target.names) / 5000) as profiler:
            with cpu_quota(profiler.pid) if case == "quota" else contextlib.nullcontext():
                figures = observe(target, profiler, seconds * (7 if case == "rare" else 1))
        lost = figures.pop("lost µs")
        if lost and case != "saturated":
            figures["lost µs"] = (lost - lost_alone) / rate
        return figures | (
            check_profile(target, runnable, began) if command in WCPROFS.values() else {}
        )


def print_case(case, runs):
    settings, rate, _ = CASES[case]
    print(f"\n{case}: {settings}, at {rate} Hz" + ", on 5% of a CPU" * (case == "quota"))
    print(
        " " * 18 + "".join(f"{column:>11}" for column in COLUMNS), "  wcprof's loss, CPU as ratio"
    )
    medians = {
        name: {key: statistics.median(run[key] for run in some if key in run) for key in some[0]}
        for name, some in runs.items()
    }
    own = medians["wcprof"]
    for name, row in medians.items():
        cells = [format(row[key], form) if key in row else "-" for key, form in COLUMNS.items()]
        ratios = [f"{own[k] / row[k]:.3f}" if row.get(k) else "-" for k in ("lost µs", "CPU %")]
        print(f"  {name:16}" + "".join(f"{cell:>11}" for cell in cells + ratios * (row is not own)))
    for key in [key for key in own if key not in COLUMNS]:
        print(f"  {key}:", *(f"{name} {medians[name][key]:.1f};" for name in WCPROFS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    peers = dict(peer.split("=", 1) for peer in options.peer)
    missing = [name for name in ("perf", "eu-stack", "gdb") if not shutil.which(name)]
    for name in missing:
        print(f"{name} is not installed, and is left out")
    for case in options.cases:
        if case == "quota" and os.geteuid():
            print("\nquota: needs root, to make a cgroup")
            continue
        commands = {name: PROFILERS[name] for name in CASES[case][2] if name not in missing}
        commands |= peers if "plain loop" in commands else {}
        runs = {name: [] for name in commands}
        for _ in range(options.repeats):
            for name, command in commands.items():
                runs[name].append(measure(case, command, options.seconds))
        print_case(case, runs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        main()
