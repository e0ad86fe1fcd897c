"""Profiles real programs at a high rate for as long as asked, and checks their results."""

import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import WCPROF, Profile, servers, status_of  # noqa: E402
from support.live import assert_untouched  # noqa: E402

ARCHIVE = "tar -cf - -C /usr include | gzip -1 | gzip -d | sha256sum"
# Both swing with each interval, so the medians of two spans are compared.
MEMORY_SLACK_MB, DESCRIPTOR_SLACK = 2, 10
SETTLING_S = SPAN_S = 120


@contextlib.contextmanager
def archiver():
    """A shell that runs the pipeline for each line of input."""
    expected = subprocess.check_output(ARCHIVE, shell=True, text=True)

    def load(seconds):
        began, rounds = time.monotonic(), 0
        while time.monotonic() < began + seconds:
            print(file=shell.stdin, flush=True)
            assert shell.stdout.readline() == expected
            rounds += 1
        return servers.Load(rounds / (time.monotonic() - began))

    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with subprocess.Popen(f"while read x; do {ARCHIVE}; done", shell=True, **pipes) as shell:
        yield servers.Server(shell.pid, load)


def footprint(pid):
    return int(status_of(pid)["VmRSS"].split()[0]) / 1024, len(os.listdir(f"/proc/{pid}/fd"))


def median_footprint(footprints, start):
    span = [each for at, each in footprints.items() if start <= at < start + SPAN_S]
    return [statistics.median(column) for column in zip(*span)]


def soak(targets, tool, seconds):
    began, footprints = time.monotonic(), {}
    while time.monotonic() < began + seconds:
        rates = [f"{name} {target.load(4).per_second:.1f}/s" for name, target in targets.items()]
        assert tool.poll() is None, "wcprof ended"
        footprints[time.monotonic() - began] = latest = footprint(tool.pid)
        held = "wcprof: {:.1f} MB, {} descriptors".format(*latest)
        print(f"{time.monotonic() - began:5.0f} s", *rates, held, sep="   ", flush=True)
    settled = median_footprint(footprints, SETTLING_S)
    last = median_footprint(footprints, seconds - SPAN_S)
    print(f"Once settled {settled[0]:.1f} MB, and at the end {last[0]:.1f} MB.")
    assert last[0] <= settled[0] + MEMORY_SLACK_MB, "memory grows"
    assert last[1] <= settled[1] + DESCRIPTOR_SLACK, "descriptors grow"


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("minutes", type=float)
    parser.add_argument("--rate", default="1000", metavar="HZ")
    options = parser.parse_args()
    if 60 * options.minutes < SETTLING_S + SPAN_S:
        parser.error(f"it takes at least {(SETTLING_S + SPAN_S) // 60} minutes")
    kinds = {"tar": archiver, "nginx": servers.nginx, "postgres": servers.postgres}
    with contextlib.ExitStack() as stack:
        output = Path(stack.enter_context(tempfile.TemporaryDirectory()), "soak.prof")
        targets = {name: stack.enter_context(start()) for name, start in kinds.items()}
        pids = ",".join(str(target.pid) for target in targets.values())
        command = [WCPROF, "-q", "--children", "-f", options.rate, "-p", pids, "-o", output]
        # Within one profile, memory rightly follows the distinct stacks, which would hide a leak.
        with subprocess.Popen([*command, "--every", "20s"]) as tool:
            try:
                soak(targets, tool, 60 * options.minutes)
            finally:
                tool.send_signal(signal.SIGINT)
        assert tool.returncode == 0
        for target in targets.values():
            assert_untouched(target.pid)
        merge = [WCPROF, "report", "-o", output, *output.parent.iterdir()]
        subprocess.run(merge, check=True, capture_output=True)
        profile = Profile(output)
    print(f"No error in {profile.count()} samples, {profile.whole_share():.2%} of them whole.")


if __name__ == "__main__":
    main()
