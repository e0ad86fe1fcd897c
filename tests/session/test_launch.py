"""A launched program's signals and descriptors are as they would be without wcprof."""

import ctypes
import fcntl
import os
import select
import signal
import subprocess
from pathlib import Path
from signal import SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2

import pytest
from support import WCPROF, Profile, build, status_of, wait_until
from support.live import await_ticks, children_of, launched_by, state_of

MARKER = signal.SIGRTMAX


class Launched:
    def __init__(self, spawn, *arguments):
        program = build("long_runs/signal_log.c")
        self.tool = spawn(WCPROF, "-q", "-o", "out.prof", "--", program, *arguments, ready=True)
        self.pid = self.tool.pid
        self.program = launched_by(self.pid)

    def arrivals(self):
        """What has come so far. wcprof passes the marker on after all else."""
        self.tool.send_signal(MARKER)
        lines = iter(self.tool.stdout.readline, f"{MARKER} 0\n")
        return [int(line.split()[0]) for line in lines]

    def end(self):
        os.kill(self.program, signal.SIGKILL)
        assert self.tool.wait(30) == -signal.SIGKILL


@pytest.mark.parametrize("own_group", [[], ["in a group of its own"]])
def test_each_signal_arrives_once(spawn, own_group):
    launched = Launched(spawn, *own_group)
    await_ticks(launched.pid, 2)
    others = [SIGALRM, signal.SIGWINCH, SIGCONT, signal.SIGRTMIN + 3]
    for number in *others, SIGINT, SIGQUIT, SIGHUP, SIGTERM:
        for send in os.killpg, os.kill, os.killpg:
            send(launched.pid, number)
            assert launched.arrivals() == [number], send
    launched.end()
    assert Profile("out.prof").seconds() > 0


def test_the_groups_user_signals_are_the_programs(spawn):
    launched = Launched(spawn)
    for number in SIGUSR1, SIGUSR2:
        os.killpg(launched.pid, number)
        assert launched.arrivals() == [number]
    await_ticks(launched.pid, 5)
    assert not os.path.exists("out.prof")
    os.kill(launched.pid, SIGUSR1)
    assert launched.arrivals() == [] and os.path.exists("out.prof")


def signal_from_two_senders(launched, number):
    """Another process signals wcprof, and this one the group, before wcprof can read either."""
    os.kill(launched.pid, signal.SIGSTOP)
    wait_until(lambda: state_of(launched.pid) == "T")
    subprocess.run(["sh", "-c", f"kill -{number:d} {launched.pid}"], check=True)
    os.killpg(launched.pid, number)
    assert launched.tool.stdout.readline() == f"{number:d} 0\n"
    os.kill(launched.pid, SIGCONT)
    return [arrival for arrival in launched.arrivals() if arrival != SIGCONT]


@pytest.mark.parametrize("number", [signal.SIGRTMIN + 3, SIGALRM], ids=["queued", "merged"])
def test_two_senders_signals_arrive_once_each_and_hide_no_later_one(spawn, number):
    launched = Launched(spawn)
    assert signal_from_two_senders(launched, number) == [number]
    os.kill(launched.pid, number)
    assert launched.arrivals() == [number]


def test_a_queued_signal_keeps_its_value(spawn):
    launched = Launched(spawn)
    ctypes.CDLL(None).sigqueue(launched.pid, signal.SIGRTMIN, ctypes.c_void_p(42))
    assert launched.tool.stdout.readline() == f"{signal.SIGRTMIN} 42\n"


def test_signalling_each_process_in_turn_counts_as_the_group(spawn):
    launched = Launched(spawn)
    for pid in *children_of(launched.pid), launched.pid:
        os.kill(pid, SIGTERM)
    assert launched.arrivals() == [SIGTERM]


def test_the_witness_does_not_go_by_wcprofs_name(spawn):
    launched = Launched(spawn)
    launched.arrivals()  # the witness has answered, so it has renamed itself
    (witness,) = [x for x in children_of(launched.pid) if status_of(x)["Name"] == "witness"]
    words = Path(f"/proc/{witness}/cmdline").read_text().split("\0")
    assert list(filter(None, words)) == ["witness", str(build("long_runs/signal_log.c"))]


def test_stopping_and_continuing_wcprof_alone_does_so_to_the_program(spawn):
    tool = spawn(WCPROF, "-q", "--", "sh", "-c", "echo ready; read line", ready=True)
    program = launched_by(tool.pid)
    for stop, number in (os.kill, signal.SIGTSTP), (os.killpg, signal.SIGSTOP):
        stop(tool.pid, number)
        wait_until(lambda: state_of(tool.pid) == state_of(program) == "T")
        tool.send_signal(SIGCONT)
        wait_until(lambda: state_of(program) == "S")


def test_any_fatal_signal_ends_an_attached_recording_with_its_profile(spawn):
    tool = spawn(WCPROF, "-q", "-o", "out.prof", "-p", spawn("cat").pid)
    await_ticks(tool.pid, 3)
    tool.send_signal(SIGALRM)
    assert tool.wait(30) == 0 and Profile("out.prof").seconds() > 0


def is_closed(end):
    watcher = select.poll()
    watcher.register(end, 0)
    return watcher.poll(0)


def test_what_the_program_closes_is_closed(spawn):
    reader, writer = os.pipe()
    with open("lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        script = f"exec {lock.fileno()}>&-; exec <&- >&- 2>&- {writer}>&-; sleep 60"
        options = dict(stderr=subprocess.PIPE, pass_fds=[writer, lock.fileno()])
        tool = spawn(WCPROF, "-q", "--", "bash", "-c", script, **options)
    os.close(writer)
    with open(reader) as extra, open("lock") as lock:
        wait_until(lambda: all(map(is_closed, (tool.stdin, tool.stdout, tool.stderr, extra))))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert tool.poll() is None


def test_an_error_still_reaches_a_reader_of_standard_error_that_listens(spawn, monkeypatch):
    monkeypatch.setenv("TMPDIR", ".")
    options = ["-q", "-o", "/dev/full", "--", "sh", "-c", "exec 2>&-; read line"]
    tool = spawn(WCPROF, *options, stderr=subprocess.PIPE)
    wait_until(lambda: is_closed(tool.stderr))
    tool.stdin.close()
    assert tool.wait(30) == 125 and "No space left" in tool.stderr.read()
