"""Programs whose threads stay in known places, and the stacks recorded there."""

import os
import re
import subprocess
from pathlib import Path

from .paths import CACHE, IS_ARM64, ROOT
from .processes import record, status_of, wait_until

STACKS = ROOT / "tests/targets/stacks"
IN_C = "in_c .*runtime.asmcgocall .*main.outer .*runtime.goexit$"
IN_GO = f"main.inner .*runtime.cgocallback .*{IN_C}"
CGO_CHAINS = {"r-c": IN_C, "b-c": IN_C, "r-go": IN_GO, "b-go": IN_GO}  # of cgo.go


def compile_with(*command, **environment):
    """For the compilers that take none of gcc's options."""
    cache = {"GOCACHE": str(CACHE / "go"), "CGO_ENABLED": "0"}
    subprocess.run(command, check=True, env=os.environ | cache | environment)
    return Path("program").absolute()


def threads_by_name(pid):
    return {status_of(pid, tid)["Name"]: tid for tid in os.listdir(f"/proc/{pid}/task")}


def start(spawn, program, *arguments):
    """Returns once each thread named b-* is blocked in read."""
    environment = os.environ | {"GODEBUG": "asyncpreemptoff=1", "GOMAXPROCS": "4"}
    pid = spawn(program, *arguments, ready=True, env=environment).pid
    read = "63 " if IS_ARM64 else "0 "
    for name, tid in threads_by_name(pid).items():
        if name.startswith("b-"):
            wait_until(lambda: Path(f"/proc/{tid}/syscall").read_text().startswith(read))
    return pid


def stacks_of(pid, threads, *options, may_be_cut=()):
    """The walked samples of each thread. A busy machine may take long to give a thread its turn.
    Truncated samples of the threads in `may_be_cut` do not count."""
    found = {thread: [] for thread in threads}

    def record_more():
        for sample in record("-p", pid, "-f", 500, "-d", "60ms", *options).samples:
            excused = not sample.whole and sample.labels["thread"] in may_be_cut
            if sample.names[-1] not in ("[lost]", "[running]") and not excused:
                found.get(sample.labels["thread"], []).append(sample)
        return all(found.values())

    wait_until(record_more)
    return found


def assert_chains(pid, expected, *options):
    """Most of each named thread's time is in whole stacks that match its pattern, leaf first. The
    rest is a runtime's own work, or the first samples, before wcprof knows what to copy."""

    def has_them():
        profile = record("-p", pid, "-d", "400ms", *options)
        for thread, pattern in expected.items():
            samples = profile.select(thread=thread)
            right = [s for s in samples if s.whole and re.search(pattern, " ".join(s.names))]
            cut = [s for s in samples if s.names[-1] == "[truncated]"]
            if sum(s.seconds for s in right) <= 2 * sum(s.seconds for s in cut):
                print(thread, [s.names for s in samples])
                return False
        return True

    wait_until(has_them)
