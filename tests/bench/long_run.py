"""Prints wcprof's memory over an hour's worth of ticks from a server that churns threads and
children. The rate is raised, and the requests are shortened to match.

    /usr/bin/python3 tests/bench/long_run.py [RATE]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import WCPROF, Profile, build, status_of  # noqa: E402

TICKS_IN_AN_HOUR = 99 * 3600
READINGS = 10


def watch(server, rate, output):
    seconds = TICKS_IN_AN_HOUR / rate
    options = ["-q", "--children", "-f", rate, "-d", seconds, "-o", output, "-p", server.pid]
    # time reports the peak, which may come while the profile is written.
    timed = ["/usr/bin/time", "-f", "peak %M kB", WCPROF, *map(str, options)]
    with subprocess.Popen(timed) as timer:
        for reading in range(1, READINGS + 1):
            try:
                timer.wait(seconds / (READINGS + 0.1))
                break
            except subprocess.TimeoutExpired:
                pid = int(Path(f"/proc/{timer.pid}/task/{timer.pid}/children").read_text())
                descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
                memory = status_of(pid)["VmRSS"]
                print(f"{60 * reading // READINGS:3} min {memory:>10} {descriptors:4} descriptors")


def main(rate=2000):
    command = [build("long_runs/churn.c"), str(5_000_000 // rate)]
    with tempfile.TemporaryDirectory() as directory:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                watch(server, rate, f"{directory}/hour.prof")
            finally:
                server.kill()
        profile = Profile(f"{directory}/hour.prof")
    print(f"{profile.count()} samples in {len(profile.samples)} rows", *profile.comments, sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
