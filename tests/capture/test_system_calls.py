"""A correct program cannot tell: its system calls do what they would without wcprof."""

import hashlib
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import WCPROF, build, record, wait_until
from support.filesystems import slow_filesystem
from support.live import state_of, threads_of

RATES = pytest.mark.parametrize("rate", [99, 2000])


@pytest.mark.alone
@RATES
def test_waits_neither_fail_nor_stretch(rate):
    record("-f", rate, "--", build("safety/waits.c"), 0.1)


@pytest.mark.alone
def test_waits_survive_the_classic_method_too():
    record("-f", 500, "--stop=all", "--", build("safety/waits.c"), 0.02)


@RATES
def test_endless_reads_come_back_whole(rate):
    profile = record("-f", rate, "--", build("safety/endless_reads.c"))
    assert profile.share("main") > 0.5


def test_dd_reports_no_partial_record():
    dd = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=5000"]
    assert "5000+0 records in" in record("-f", 2000, "--", *dd, env={}).run.stderr


@RATES
def test_streams_lose_and_repeat_no_byte(rate):
    record("-f", rate, "--", build("safety/streams.c"))


def test_cut_transfers_are_counted():
    run = record("-f", 5000, "--stop=running", "--", build("safety/streams.c")).run
    assert "short" in run.stderr


@pytest.mark.parametrize("mode", ["running", "all"])
def test_blocked_transfers_are_never_cut(spawn, mode):
    target = spawn(build("safety/streams.c"), "blocked", ready=True)
    wait_until(lambda: all(state_of(target.pid, tid) == "S" for tid in threads_of(target.pid)))
    profile = record("-p", target.pid, "-f", 2000, "-d", "200ms", "--stop", mode)
    assert profile.seconds("send_all") == pytest.approx(6 * 0.2, rel=0.05)
    target.stdin.close()
    assert target.wait() == 0


def test_a_real_signal_still_interrupts():
    record("-f", 5000, "--", build("safety/real_signal.c"))


@pytest.mark.root("mounts a FUSE filesystem")
def test_file_calls_on_fuse():
    with slow_filesystem(20) as mount:
        record("-f", 5000, "--", build("safety/file_calls.c"), mount / "uncached")


PYTHON = "import sys\nfor _ in range(8): sys.stdout.buffer.write(open('data', 'rb').read())"
JAVA = """class Copy { public static void main(String[] unused) throws Exception {
    byte[] data = java.nio.file.Files.readAllBytes(java.nio.file.Path.of("data"));
    for (int i = 0; i < 8; i++) System.out.write(data);
    System.out.flush();
}}"""
WRITERS = {
    "python": ["/usr/bin/python3", "-c", PYTHON],
    "python -u": ["/usr/bin/python3", "-Iu", "-c", PYTHON],
    "PYTHONUNBUFFERED": ["env", "PYTHONUNBUFFERED=1", "/usr/bin/python3", "-c", PYTHON],
    "perl": ["perl", "-0777", "-ne", "$| = 1; $d = $_; print $d for 1..8", "data"],
    "node": ["node", "-e", "for (i = 8; i--;) process.stdout.write(fs.readFileSync('data'))"],
    "java": ["java", "Copy.java"],
    "cat": ["cat", *["data"] * 8],
    "tar": ["tar", "--hard-dereference", "-b", "1024", "-cf", "-", *["data"] * 8],
}


@pytest.mark.parametrize("writer", WRITERS)
def test_real_programs_write_megabytes_to_a_slow_pipe(spawn, writer):
    command = WRITERS[writer]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    data = random.Random(1).randbytes(1 << 20)
    Path("data").write_bytes(data)
    Path("Copy.java").write_text(JAVA)
    expected = subprocess.check_output(command) if writer == "tar" else data * 8

    run = spawn(WCPROF, "-q", "-f", 2000, "-o", "/dev/null", "--", *command, text=False)
    digest = hashlib.sha256()
    while chunk := os.read(run.stdout.fileno(), 1 << 16):
        digest.update(chunk)
        time.sleep(0.0005)
    assert run.wait() == 0
    assert digest.digest() == hashlib.sha256(expected).digest()


def test_unbuffered_python_is_spared_only_while_its_output_is_a_stream():
    command = ["--stop=running", "--", "/usr/bin/python3", "-u", "-c", "sum(range(10**7))"]
    piped = record(*command)
    assert piped.share("[running]") > 0.5 and "unbuffered Python" in piped.run.stderr
    with open("log", "w") as log:
        assert not record(*command, capture_output=False, stdout=log, stderr=log).select(
            "[running]"
        )
