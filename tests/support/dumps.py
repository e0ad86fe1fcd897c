"""Running `wcprof dump` on the scenarios of tests/targets/hangs."""

import json
from pathlib import Path

import pytest

from .processes import wait_until, wcprof

IN_NAMESPACES = "unshare --user --map-root-user --pid --net --ipc --fork --mount-proc".split()
in_and_out_of_namespaces = pytest.mark.parametrize(
    "prefix", [[], IN_NAMESPACES], ids=["plain", "namespaces"]
)
# Threads of a JVM that wake all the time.
TIMERS = "VM Periodic Tas", "ZDirector", "XDirector", "G1 Service", "Monitor Deflati"


def family(pid):
    """A process and its descendants."""
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return [pid] + [member for child in children for member in family(child)]


def schedules(pid, but=None):
    """How often each thread of a family has run, or None for one that runs now."""
    found = {}
    for task in (task for member in family(pid) for task in Path(f"/proc/{member}/task").iterdir()):
        name = (task / "comm").read_text(errors="replace").strip()
        if name != but and name not in TIMERS:
            running = (task / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R")
            found[task.name] = None if running else (task / "schedstat").read_text().split()[2]
    return found


def settle(pid, but="spinner"):
    """Waits until no thread of the family runs, or has run since the look before."""
    looks = []

    def still():
        try:
            looks.append(schedules(pid, but))
        except (FileNotFoundError, ProcessLookupError):
            return False
        return looks[-3:] == [looks[-1]] * 3 and None not in looks[-1].values()

    wait_until(still)
    return pid


class Dump(dict):
    """On a busy machine any thread may be starved, so that finding counts only if `starved`."""

    def __init__(self, pid, *options, starved=False):
        super().__init__(json.loads(wcprof("dump", "--json", "-p", pid, *options).stdout))
        assert self["verdict"] == self["findings"][0]["kind"]
        counted = [each for each in self["findings"] if starved or each["kind"] != "starved"]
        self.finding = (counted or self["findings"])[0]
        self.verdict = self.finding["kind"]

    def thread(self, name):
        return next(thread for thread in self["threads"] if thread["name"] == name)

    def wait(self, name):
        return self.thread(name)["wait"]

    def parties(self, name):
        return [party["name"] for party in self.wait(name)["parties"]]

    def names(self, role="threads"):
        """The threads of the verdict."""
        names = {thread["tid"]: thread["name"] for thread in self["threads"]}
        return [names[tid] for tid in self.finding[role]]

    def stack(self, name):
        return self["stacks"][self.thread(name)["stack"]]
