"""What profiling Python costs at 100 Hz, beside py-spy and austin where they are on the PATH: the
medians of repeats that take turns. Then wcprof's memory while code objects come and go."""

import argparse
import contextlib
import json
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import WCPROF_COMMAND, cpu_seconds, profiling, running
from support import Profile, status_of
from support.python import PYTHON

PROGRAM = Path(__file__).parent / "programs" / "timed_python.py"
PEERS = {
    "py-spy": "py-spy record --native --idle -r {rate} -p {pid} -f raw -o peer.txt",
    "austin": "austin -i 10ms -p {pid} -o peer.txt",
}

CASES = {"one": "0 spin", "idle": "50 spin", "scattered": "0 spin scattered"}


@contextlib.contextmanager
def target(arguments):
    with running(PYTHON, PROGRAM, *arguments.split(), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def report_of(process):
    process.send_signal(signal.SIGUSR1)
    return json.loads(process.stdout.readline())


def measure(command, case, seconds):
    """The median pause in µs, and the share of a CPU in percent."""
    with target(CASES[case]) as process, profiling(command, process.pid, 100) as profiler:
        report_of(process)
        began, cpu = time.monotonic(), cpu_seconds(profiler.pid)
        time.sleep(seconds)
        share = 100 * (cpu_seconds(profiler.pid) - cpu) / (time.monotonic() - began)
        pauses = report_of(process)["pauses"]
    if command == WCPROF_COMMAND:
        profile = Profile("out.prof")
        assert profile.share("function_0") > 0.98, profile
    return statistics.median(pauses or [0]), share


def compare(commands, case, options):
    runs = {name: [] for name in commands}
    for _ in range(options.repeats):
        for name, command in commands.items():
            runs[name].append(measure(command, case, options.seconds))
    medians = {name: list(map(statistics.median, zip(*some))) for name, some in runs.items()}
    print(f"\n{case:30}pause µs    CPU %   wcprof's pause, CPU as ratio")
    for name, row in medians.items():
        ratios = [f"{own / peer:.3f}" if peer else "-" for own, peer in zip(medians["wcprof"], row)]
        print(f"  {name:24}{row[0]:12.0f}{row[1]:9.2f}  ", *ratios * (name != "wcprof"))


def memory():
    with target("0 churn") as process, profiling(WCPROF_COMMAND, process.pid, 1000, 2) as wcprof:
        first, before = report_of(process)["compiled"], status_of(wcprof.pid)["RssAnon"]
        while (count := report_of(process)["compiled"] - first) < 100_000:
            time.sleep(0.1)
        after = status_of(wcprof.pid)["RssAnon"]
    print(f"\nwcprof's heap over {count} short-lived code objects: {before}, then {after}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, "memory"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    commands = {"wcprof": WCPROF_COMMAND}
    for name, command in PEERS.items():
        if shutil.which(name):
            commands[name] = command
        else:
            print(f"{name} is not installed, and is left out")
    for case in options.cases:
        memory() if case == "memory" else compare(commands, case, options)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        main()
