"""A JVM of an unknown version, or whose memory makes no sense, still has its native frames."""

import os
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import record, wcprof
from support.dumps import settle
from support.java import IS_CHOSEN, java


class StoppedJvm:
    def __init__(self, pid):
        os.kill(settle(pid), signal.SIGSTOP)
        self.pid = settle(pid)
        self.maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
        self.memory = os.open(f"/proc/{pid}/mem", os.O_RDWR)

    def overwrite(self, symbol, data):
        first = next(row for row in self.maps if row[-1].endswith("/libjvm.so"))
        symbols = subprocess.check_output(["nm", first[-1]], text=True)
        offset = re.search(rf"^(\w+) . {symbol}$", symbols, re.M)[1]
        os.pwrite(self.memory, data, int(first[0].split("-")[0], 16) + int(offset, 16))

    def pages_in_use(self):
        """Those that are writable and in memory: the VM's data, code, classes and stacks."""
        with open(f"/proc/{self.pid}/pagemap", "rb") as pagemap:
            for row in (row for row in self.maps if row[1].startswith("rw")):
                start, end = (int(address, 16) // 4096 for address in row[0].split("-"))
                flags = os.pread(pagemap.fileno(), 8 * (end - start), 8 * start)[7::8]
                yield from ((start + i) * 4096 for i, flag in enumerate(flags) if flag & 0x80)


@pytest.fixture
def jvm(spawn):
    groups = "monitors locks notified classes queue others".split()
    stopped = StoppedJvm(spawn(*java("-XX:CompileThreshold=10", "Waits", *groups), ready=True).pid)
    yield stopped
    os.close(stopped.memory)


@pytest.mark.parametrize(
    "symbol, data, reason",
    [
        ("_ZN19Abstract_VM_Version17_vm_major_versionE", bytes([99, 0, 0, 0]), "reads 8 to 25"),
        ("gHotSpotVMStructs", bytes(8), "its tables could not be read"),
    ],
    ids=["version", "tables"],
)
def test_a_jvm_that_cannot_be_read_has_native_frames_and_a_note(jvm, symbol, data, reason):
    jvm.overwrite(symbol, data)
    profile = record("-p", jvm.pid, "-d", 0.1)
    assert any(reason in comment for comment in profile.comments), profile.comments
    assert profile.select("ObjectMonitor::enter") or profile.select("Unsafe_Park")
    assert not profile.select("java.lang.Thread.run")
    assert reason in wcprof("dump", "-d", 0, "-p", jvm.pid).stdout


def test_scrambled_memory_ends_in_a_dump(jvm):
    """Each round spoils more words: with noise, with small numbers, and with their neighbours."""
    chance, pages = random.Random(16), list(jvm.pages_in_use())
    for _ in range(40 if IS_CHOSEN else 8):
        for page in chance.choices(pages, k=len(pages) // 2):
            words = os.pread(jvm.memory, 4096, page)
            source = chance.randrange(0, 4096, 8)
            small = chance.randrange(-2, 300).to_bytes(8, "little", signed=True)
            word = chance.choice([chance.randbytes(8), small, words[source : source + 8]])
            os.pwrite(jvm.memory, word, page + chance.randrange(0, 4096, 8))
        assert "threads in java" in wcprof("dump", "-d", 0, "-p", jvm.pid, timeout=30).stdout
