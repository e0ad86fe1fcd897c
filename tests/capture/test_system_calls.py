"""No call fails, is cut short or stretched, whichever method takes the samples."""

import hashlib
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import WCPROF, Profile, build, record, wait_until
from support.filesystems import slow_filesystem
from support.live import state_of, threads_of
from support.paths import IS_ARM64
from support.safety import assert_sampled_running

RATES = pytest.mark.parametrize("rate", [99, 2000])


@pytest.mark.alone
@pytest.mark.parametrize("stop, rate", [("auto", 2000), ("running", 2000), ("all", 500)])
def test_waits_neither_fail_nor_stretch(stop, rate):
    profile = record("-f", rate, "--stop", stop, "--", build("safety/waits.c"), 0.05)
    assert_sampled_running(profile, "wait_in_tight_loop")
    assert profile.select("wait_for_timeouts", state="sleeping")


@RATES
def test_endless_reads_come_back_whole(method, rate):
    assert_sampled_running(record("-f", rate, "--", build("safety/endless_reads.c")), "main")


def test_dd_reports_no_partial_record(method):
    dd = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=5000"]
    profile = record("-f", 2000, "--", *dd, env={})
    assert_sampled_running(profile, "read")
    assert "5000+0 records in" in profile.run.stderr


@RATES
def test_every_kind_of_transfer_comes_back_whole(method, rate):
    how_long = "finished" if method == "ptrace" else "timed"
    profile = record("-f", rate, "--", build("safety/transfers.c"), how_long)
    assert_sampled_running(profile, "move")
    assert "cut short by a stop" not in profile.run.stderr


@pytest.mark.parametrize("stop", ["auto", "running", "all"])
def test_blocked_transfers_are_never_cut(spawn, stop):
    target = spawn(build("safety/transfers.c"), "blocked", ready=True)
    wait_until(lambda: [state_of(target.pid, t) for t in threads_of(target.pid)] == ["S"] * 23)
    profile = record("-p", target.pid, "-f", 2000, "-d", "200ms", "--stop", stop)
    assert profile.seconds("move") == pytest.approx(11 * 0.2, rel=0.05)
    target.stdin.close()
    assert target.wait() == 0


def test_calls_that_are_short_by_themselves_stay_so(method):
    unsampled = {
        "wait_for_all_of_a_datagram",
        "splice_what_a_pipe_holds",
        "write_to_a_peer_that_leaves",
        "do_so_with_sigpipe_blocked",
        "write_until_a_reset",
        "write_past_the_size_limit",
        "write_through_an_ignored_signal",
        "write_until_a_caught_signal",
    }

    def all_have_been_sampled():
        profile = record("-f", 5000, "--", build("safety/short_calls.c"))
        unsampled.difference_update(*(s.names for s in profile.select(state="running")))
        return not unsampled

    wait_until(all_have_been_sampled, timeout=60)


def test_one_call_still_lists_a_whole_folder(method):
    for number in range(500):
        Path(f"file-{number}").touch()
    profile = record("-f", 2000, "--", build("safety/listing.c"), ".", 502)
    assert_sampled_running(profile, "main")


def test_a_long_call_is_neither_failed_nor_sent_back_for_ever(method):
    profile = record("-f", 2000, "--", build("safety/long_calls.c"))
    assert_sampled_running(profile, "allocate")


@pytest.mark.parametrize("stop", ["auto", "running", "all"])
def test_a_sandboxed_program_makes_no_call_but_its_own(stop):
    profile = record("-f", 5000, "--stop", stop, "--", build("safety/sandboxed.c"))
    assert_sampled_running(profile, "wait_for")


def test_a_32_bit_child_is_neither_stopped_nor_mislabelled(method):
    program = build("safety/narrow_waits.c", "-m32", "-nostdlib", "-static", "-Wl,-e,start")
    try:
        subprocess.run([program], check=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    profile = record("-f", 5000, "--", "sh", "-c", f"{program} || exit")
    sleeping = profile.select(process="narrow_waits", state="sleeping")
    assert sum(sample.seconds for sample in sleeping) > 0.05
    assert all("syscall" not in s.labels and s.names == ["[lost]"] for s in sleeping)
    assert "32-bit" in profile.run.stderr


@pytest.mark.skipif(not IS_ARM64, reason="only arm64 forgets a call's first argument")
def test_a_program_that_may_have_a_signal_stack_is_not_stopped(spawn):
    target = spawn("sh", "-c", "trap : SEGV USR1; echo ready; while :; do :; done", ready=True)
    assert record("-p", target.pid, "-d", 0.2, "--stop=running").share("[running]") == 1


def test_a_real_signal_still_interrupts(method):
    assert_sampled_running(record("-f", 5000, "--", build("safety/real_signal.c")), "epoll_pwait")


@pytest.mark.root("mounts a FUSE filesystem")
def test_file_calls_on_fuse(method):
    with slow_filesystem(20) as mount:
        profile = record("-f", 5000, "--", build("safety/file_calls.c"), mount / "uncached")
    assert_sampled_running(profile, "main")


PYTHON = "import sys\nfor _ in range(8): sys.stdout.buffer.write(open('data', 'rb').read())"
JAVA = """class Copy { public static void main(String[] unused) throws Exception {
    byte[] data = java.nio.file.Files.readAllBytes(java.nio.file.Path.of("data"));
    for (int i = 0; i < 8; i++) System.out.write(data);
    System.out.flush();
}}"""
WRITERS = {
    "python": ["/usr/bin/python3", "-c", PYTHON],
    "python -u": ["/usr/bin/python3", "-Iu", "-c", PYTHON],
    "perl": ["perl", "-0777", "-ne", "$| = 1; $d = $_; print $d for 1..8", "data"],
    "perl syswrite": ["perl", "-0777", "-ne", "$d = $_; syswrite STDOUT, $d for 1..8", "data"],
    "node": ["node", "-e", "for (i = 8; i--;) process.stdout.write(fs.readFileSync('data'))"],
    "java": ["java", "Copy.java"],
    "cat": ["cat", *["data"] * 8],
    "tar": ["tar", "--hard-dereference", "-b", "1024", "-cf", "-", *["data"] * 8],
}


@pytest.mark.parametrize("writer", WRITERS)
def test_real_programs_write_megabytes_to_a_slow_pipe(spawn, method, writer):
    command = WRITERS[writer]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    data = random.Random(1).randbytes(1 << 20)
    Path("data").write_bytes(data)
    Path("Copy.java").write_text(JAVA)
    expected = subprocess.check_output(command) if writer == "tar" else data * 8

    run = spawn(WCPROF, "-q", "-f", 2000, "-o", "out.prof", "--", *command, text=False)
    digest = hashlib.sha256()
    while chunk := os.read(run.stdout.fileno(), 1 << 16):
        digest.update(chunk)
        time.sleep(0.0005)
    assert run.wait() == 0
    assert digest.digest() == hashlib.sha256(expected).digest()
    assert_sampled_running(Profile("out.prof"))


def test_unbuffered_python_is_sampled_like_any_program(method):
    profile = record("--", "/usr/bin/python3", "-u", "-c", "sum(range(10**7))")
    assert_sampled_running(profile)
    assert profile.share("[running]") < 0.5
