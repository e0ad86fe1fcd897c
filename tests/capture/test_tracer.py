"""However wcprof ends, a call in hand is seen to its end, and then no tracer stays behind."""

import os
import random
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import WCPROF, Profile, build, record, status_of, wait_until
from support.live import Recording, assert_untouched, await_ticks, schedstat_of, threads_of
from support.safety import assert_sampled_running, has_ended, tracer_of


@pytest.fixture
def transfers(spawn):
    """A program that checks each byte and each count, and that must end well."""
    target = spawn(build("safety/transfers.c"), "endless", ready=True)
    yield target
    target.stdin.close()
    assert target.wait(20) == 0


def toggle_stall(target):
    print(file=target.stdin, flush=True)


def has_stalled(target, timeout=0):
    readable = select.select([target.stdout], [], [], timeout)[0]
    return readable and target.stdout.readline() == "stalled\n"


def stall_a_transfer(target):
    toggle_stall(target)
    assert has_stalled(target, timeout=20)


def is_traced_by(pid, tracer):
    return any(status_of(pid, tid)["TracerPid"] == str(tracer) for tid in threads_of(pid))


def assert_outlives_by_one_call(target, tracer):
    assert is_traced_by(target.pid, tracer)
    toggle_stall(target)
    wait_until(lambda: has_ended(tracer))
    assert_untouched(target.pid)


def kill_wcprof_over_and_over(spawn, target, times, stalls=False):
    chance = random.Random(3)
    for kill in range(times):
        command = [WCPROF, "-q", "-f", 10000, "-o", "/dev/null", "-p", target.pid]
        tool = spawn(*command, stdin=None, stdout=None)
        await_ticks(tool.pid, 1)
        tracer = tracer_of(tool.pid)
        in_transfer = stalls and kill % 4 == 0
        if in_transfer:
            stall_a_transfer(target)
        else:
            time.sleep(chance.uniform(0, 0.002))
        os.killpg(tool.pid, signal.SIGKILL)
        tool.wait()
        if in_transfer:
            assert_outlives_by_one_call(target, tracer)
        wait_until(lambda: has_ended(tracer))
        assert_untouched(target.pid)


def test_no_byte_is_lost_over_hundreds_of_kills(spawn, transfers, method):
    stops = method == "ptrace"
    kill_wcprof_over_and_over(spawn, transfers, 400 if stops else 10, stalls=stops)


def test_no_signal_is_lost_over_a_hundred_kills(spawn, method):
    target = spawn(build("safety/queued_signals.c"), 0, ready=True)
    kill_wcprof_over_and_over(spawn, target, 100 if method == "ptrace" else 10)
    before = schedstat_of(target.pid)
    wait_until(lambda: schedstat_of(target.pid) != before)
    target.stdin.close()
    assert target.wait() == 0


@pytest.mark.parametrize("rate", [99, 2000])
def test_ctrl_c_in_the_middle_of_a_transfer(spawn, transfers, method, rate):
    recording = Recording(spawn, "-p", transfers.pid, "-f", rate, ticks=30)
    tracer = tracer_of(recording.pid)
    if method == "ptrace":
        stall_a_transfer(transfers)
    assert_sampled_running(recording.finish(timeout=2), "move")
    if method == "ptrace":
        assert recording.process.stdout.read() == "", "the tracer holds wcprof's output open"
        assert_outlives_by_one_call(transfers, tracer)
    assert has_ended(tracer)


def test_the_time_is_up_in_the_middle_of_a_transfer(transfers, method):
    def record_briefly():
        return record("-p", transfers.pid, "-f", 2000, "-d", "100ms", timeout=2.1)

    if method == "perf":
        assert_sampled_running(record_briefly(), "move")
        return
    toggle_stall(transfers)
    wait_until(lambda: record_briefly() and has_stalled(transfers))
    tracers = {int(status_of(transfers.pid, t)["TracerPid"]) for t in threads_of(transfers.pid)}
    assert_outlives_by_one_call(transfers, max(tracers))


COPIER = """import os, time
source, copy, size = os.memfd_create("source"), os.memfd_create("copy"), 16 << 20
os.ftruncate(source, size)
end = time.monotonic() + 0.6
while time.monotonic() < end:
    assert os.copy_file_range(source, copy, size, 0, 0) == size
"""


def test_a_thread_that_keeps_being_cut_is_left_alone():
    profile = record("-f", 2000, "--stop=running", "--", "/usr/bin/python3", "-c", COPIER)
    assert_sampled_running(profile, "copy_file_range")
    assert profile.select("[running]") and "keeps making calls" in profile.run.stderr


def test_a_stopped_wcprof_holds_no_thread(spawn):
    target = spawn(build("record/crowd.c"), 3, 0, ready=True)
    recording = Recording(spawn, "-p", target.pid, "-f", 10000, "--stop=running")
    tracer = tracer_of(recording.pid)
    for _ in range(20):
        recording.await_ticks(5)
        os.killpg(recording.pid, signal.SIGSTOP)
        wait_until(lambda: not is_traced_by(target.pid, tracer))
        os.killpg(recording.pid, signal.SIGCONT)
    assert_sampled_running(recording.finish(), "spin")


def test_the_tracer_keeps_no_file_and_not_the_name_of_wcprof(spawn):
    target = spawn(build("record/crowd.c"), 1, 0, ready=True)
    with open("users-file", "w") as file:
        options = dict(pass_fds=[file.fileno()])
        recording = Recording(spawn, "-p", target.pid, "--stop=running", **options)
    tracer = Path(f"/proc/{tracer_of(recording.pid)}")
    links = [os.readlink(link) for link in (tracer / "fd").iterdir()]
    assert sum(link.startswith("pipe:") for link in links) == 2
    assert all(link.startswith(("pipe:", f"/proc/{target.pid}/")) for link in links)
    assert os.readlink(tracer / "cwd") == "/" and b"wcprof" not in (tracer / "cmdline").read_bytes()


def test_wcprof_goes_on_if_its_tracer_is_killed(spawn):
    target = spawn(build("record/crowd.c"), 1, 0, ready=True)
    recording = Recording(spawn, "-p", target.pid, "-f", 1000, "--stop=running", ticks=50)
    os.kill(tracer_of(recording.pid), signal.SIGKILL)
    recording.await_ticks(50)
    profile = recording.finish()
    assert_sampled_running(profile, "spin")
    assert profile.select("[running]") and "was killed" in recording.process.stderr.read()
    assert_untouched(target.pid)


@pytest.mark.root("makes a mount namespace")
def test_under_yama_the_tracer_is_the_parent_of_a_launched_program():
    """A mock of the setting, which most test machines lack."""
    spin = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"
    Path("program").write_text(f"cat /proc/$PPID/comm; (sh -c '{spin}' &) | cat; exit 7")
    script = f"""
        mount -t tmpfs none /proc/sys/kernel && cd /proc/sys/kernel && mkdir yama &&
        echo 1 > yama/ptrace_scope && cd "$OLDPWD" &&
        setpriv --bounding-set -sys_ptrace {WCPROF} --stop=running -f 500 -o out.prof -- sh program
    """
    run = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (7, "wcp-tracer\n"), run.stderr
    profile = Profile("out.prof")
    assert profile.seconds(state="running", where=lambda sample: sample.whole) > 0.02
    assert not any(sample.labels["process"].startswith("wcp-") for sample in profile.samples)
