"""Prints wcprof's memory over an hour's worth of ticks from a server that churns threads and
children. The rate is raised, and the requests are shortened to match. Each reading follows a
SIGUSR1, which tells how many ticks have been taken, so the peak includes writing the profile.

    /usr/bin/python3 tests/bench/long_run.py [RATE]
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import WCPROF, Profile, build, status_of  # noqa: E402

TICKS_IN_AN_HOUR = 99 * 3600
READINGS = 10


def watch(recorder, rate, output):
    print("ticks taken  as minutes  resident MB  peak MB  descriptors")
    ticks = 0
    while ticks < TICKS_IN_AN_HOUR:
        time.sleep(TICKS_IN_AN_HOUR / rate / READINGS)
        recorder.send_signal(signal.SIGUSR1)
        said = recorder.stderr.readline()
        assert said.startswith("Wrote"), said
        status = status_of(recorder.pid)
        resident, peak = (int(status[key].split()[0]) / 1024 for key in ("VmRSS", "VmHWM"))
        descriptors = len(os.listdir(f"/proc/{recorder.pid}/fd"))
        profile = Profile(output)
        ticks = int(re.search(r"ticks taken: (\d+)", "\n".join(profile.comments))[1])
        print(f"{ticks:11} {ticks / 99 / 60:11.0f} {resident:12.1f} {peak:8.1f} {descriptors:12}")
    print(f"{profile.count()} samples")


def main(rate=2000):
    churn = [build("long_runs/churn.c"), str(5_000_000 // rate)]
    with tempfile.TemporaryDirectory() as directory:
        output = f"{directory}/hour.prof"
        server = subprocess.Popen(churn, stdout=subprocess.DEVNULL)
        command = [WCPROF, "--children", f"-f{rate}", f"-o{output}", f"-p{server.pid}"]
        recorder = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            watch(recorder, rate, output)
        finally:
            for process in recorder, server:
                process.kill()
                process.wait()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
