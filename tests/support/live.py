"""Recording in the background, and looking at targets while it goes on."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from .paths import WCPROF
from .processes import status_of, wait_until
from .profiles import Profile

NOBODY = dict(user=65534, group=65534, extra_groups=[])


def threads_of(pid):
    """Oldest first, as the kernel lists them. Ids wrap round, so their order can be another."""
    return [int(tid) for tid in os.listdir(f"/proc/{pid}/task")]


def state_of(pid, tid=None):
    return status_of(pid, tid)["State"][0]


def schedstat_of(pid, tid=None):
    """Seconds on a CPU, seconds waiting for one, and times scheduled."""
    run, wait, count = Path(f"/proc/{pid}/task/{tid or pid}/schedstat").read_text().split()
    return int(run) / 1e9, int(wait) / 1e9, int(count)


def cpu_seconds(pid):
    return sum(schedstat_of(pid, tid)[0] for tid in threads_of(pid))


def children_of(pid, tid=None):
    return [
        int(word) for word in Path(f"/proc/{pid}/task/{tid or pid}/children").read_text().split()
    ]


def launched_by(pid):
    """The program that the wcprof with this id runs, or None."""
    for child in children_of(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a worker that ended
            if not status_of(child)["Name"].startswith("wcp"):
                return child
    return None


def samplers_of(pid):
    """The status of each sampler thread of the wcprof with this id, oldest first."""
    found = []
    for tid in threads_of(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found.append(status_of(pid, tid))
    return [status for status in found if status["Name"] == "wcprof-sampler"]


def sampler_wakeups(pid):
    """How often its newest sampler thread has slept; 0 if it has none."""
    return next((int(x["voluntary_ctxt_switches"]) for x in reversed(samplers_of(pid))), 0)


def has_begun_to_tick(pid):
    """The first look at the targets is over once the sampler has set its timer."""
    with contextlib.suppress(FileNotFoundError):
        return any(
            "settime flags: 01" in x.read_text() for x in Path(f"/proc/{pid}/fdinfo").iterdir()
        )


def await_ticks(pid, count):
    wait_until(lambda: has_begun_to_tick(pid))
    goal = sampler_wakeups(pid) + count
    wait_until(lambda: sampler_wakeups(pid) >= goal)


def assert_untouched(pid):
    """The process lives, and none of its threads is traced or stopped."""
    for tid in threads_of(pid):
        try:
            status = status_of(pid, tid)
        except (FileNotFoundError, ProcessLookupError):
            continue
        assert status["TracerPid"] == "0" and status["State"][0] not in "Tt", status


def suspend(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(state_of(pid, tid) == "T" for tid in threads_of(pid)))


class Recording:
    """A wcprof in the background, which is sampling once this returns."""

    def __init__(self, spawn, *arguments, output="live.prof", ticks=2, **options):
        self.output = output
        self.process = spawn(WCPROF, "-o", output, *arguments, stderr=subprocess.PIPE, **options)
        self.pid = self.process.pid
        wait_until(lambda: sampler_wakeups(self.pid))
        if ticks > 1:  # the first look counts as one, and may never end
            await_ticks(self.pid, ticks - 1)

    def await_ticks(self, count):
        await_ticks(self.pid, count)

    def finish(self, how=signal.SIGINT, status=0, timeout=30):
        if how:
            self.process.send_signal(how)
        assert self.process.wait(timeout) == status, self.process.stderr.read()
        return Profile(self.output)
