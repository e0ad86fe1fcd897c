"""Signals, job control and setuid programs work as they do without wcprof."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile

import pexpect
import pytest
from support import WCPROF, Profile, build, record, wait_until
from support.live import (
    NOBODY,
    Recording,
    assert_untouched,
    await_ticks,
    children_of,
    launched_by,
    state_of,
    threads_of,
)
from support.safety import assert_sampled_running

STOPS = pytest.mark.parametrize("stop", ["auto", "running"])


def test_half_a_million_queued_signals_all_arrive_once(method):
    profile = record("-f", 5000, "--", build("safety/queued_signals.c"), 500_000)
    assert_sampled_running(profile, "on_signal")


@pytest.mark.parametrize("arguments", [[], ["with a second thread"]])
def test_an_ignored_sigchld_wakes_nobody(method, arguments):
    program = build("safety/ignored_sigchld.c")
    profile = record("-f", 5000, "--no-children", "--", program, *arguments)
    if method == "ptrace" and arguments:
        assert profile.select("[running]") and "while it has children" in profile.run.stderr
    else:
        assert_sampled_running(profile, "wait_ms")


def test_a_stopped_target_stays_stopped_and_a_continued_one_runs(spawn, method):
    target = spawn(build("record/crowd.c"), 2, 30, ready=True)

    def states():
        return {state_of(target.pid, tid) for tid in threads_of(target.pid)}

    recording = Recording(spawn, "-p", target.pid, "-f", 5000)
    for _ in range(10):
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: states() == {"T"})
        recording.await_ticks(20)
        assert states() == {"T"}
        target.send_signal(signal.SIGCONT)
        wait_until(lambda: "T" not in states())
        recording.await_ticks(5)
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: states() == {"T"})
    profile = recording.finish()
    assert profile.select("spin", state="stopped") and profile.select("spin", state="running")
    assert record("-p", target.pid, "-d", "50ms").share(state="stopped") == 1
    assert states() == {"T"}


@pytest.fixture
def shell():
    environment = os.environ | {"PS1": "prompt> ", "TERM": "dumb", "LC_ALL": "C"}
    terminal = pexpect.spawn("bash", ["--norc", "-i"], env=environment, encoding="utf-8")
    terminal.expect("prompt> ")
    yield terminal
    jobs = children_of(terminal.pid)
    terminal.close(force=True)
    for job in jobs:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job, signal.SIGKILL)


@STOPS
def test_ctrl_z_fg_and_ctrl_c_around_a_launched_program(shell, stop):
    shell.sendline(f"{WCPROF} -f 2000 --stop {stop} -o out.prof -- {build('record/crowd.c')} 1 0")
    shell.expect("ready")
    (tool,) = children_of(shell.pid)
    program = launched_by(tool)
    for _ in range(2):
        await_ticks(tool, 5)
        shell.sendcontrol("z")
        shell.expect("Stopped.*prompt> ")
        assert {state_of(program, tid) for tid in threads_of(program)} == {"T"}
        shell.sendline("fg")
        wait_until(lambda: state_of(program) == "S")
    await_ticks(tool, 5)
    shell.sendintr()
    shell.expect("Wrote out.prof.*prompt> ")
    shell.sendline("echo status $?")
    shell.expect("status 130")
    assert Profile("out.prof").select("spin")


def test_a_program_that_survives_ctrl_c_and_ctrl_z_gets_each_once(shell):
    traps = 'trap "echo got INT" INT; trap "echo got TSTP" TSTP'
    script = f"{traps}; echo ready$1; until read x; do :; done; exit 3"
    shell.sendline(f"{WCPROF} -o out.prof -- sh -c '{script}' sh 1")
    shell.expect("ready1")
    shell.sendintr()
    shell.expect("got INT")
    shell.sendcontrol("z")
    shell.expect("got TSTP")
    await_ticks(children_of(shell.pid)[0], 20)
    shell.sendline("line")
    shell.expect("Wrote out.prof")
    assert not re.search(r"got (INT|TSTP)\r|Stopped", shell.before)
    shell.sendline("echo status $?")
    shell.expect("status 3")


@pytest.mark.parametrize("ending", ["Ctrl-C", "hang-up"])
def test_as_session_leader(ending):
    arguments = ["-o", "out.prof", "--", str(build("record/crowd.c")), "1", "0"]
    terminal = pexpect.spawn(str(WCPROF), arguments)
    try:
        terminal.expect("ready")
        program = launched_by(terminal.pid)
        # With no shell to resume it, Linux drops Ctrl-Z.
        terminal.sendcontrol("z")
        await_ticks(terminal.pid, 20)
        assert state_of(program) == "S"
        if ending == "Ctrl-C":
            terminal.sendintr()
            terminal.expect(pexpect.EOF)
        else:
            terminal.ptyproc.fileobj.close()
        wait_until(lambda: not terminal.isalive())
        assert not os.path.exists(f"/proc/{program}")
        assert Profile("out.prof").select("spin")
    finally:
        terminal.terminate(force=True)


@STOPS
def test_ctrl_z_on_an_attached_wcprof_leaves_the_target_running(spawn, shell, stop):
    target = spawn(build("record/crowd.c"), 3, 0, ready=True)
    shell.sendline(f"{WCPROF} -f 5000 --stop {stop} -o out.prof -p {target.pid}")
    (tool,) = wait_until(lambda: children_of(shell.pid))
    for _ in range(5):
        await_ticks(tool, 10)
        shell.sendcontrol("z")
        shell.expect("Stopped.*prompt> ")
        assert_untouched(target.pid)
        shell.sendline("fg")
    await_ticks(tool, 10)
    shell.sendintr()
    shell.expect("Wrote out.prof")
    assert not Profile("out.prof").select("[running]")


@pytest.mark.root("to make a setuid program")
def test_a_setuid_program_keeps_its_privileges():
    with tempfile.TemporaryDirectory() as home:
        if os.statvfs(home).f_flag & os.ST_NOSUID:
            pytest.skip("the temporary folder is mounted nosuid")
        os.chown(home, NOBODY["user"], -1)
        tool, program = (shutil.copy(x, home) for x in (WCPROF, build("safety/privileges.c")))
        os.chmod(program, 0o4755)
        command = [tool, "-f", "10000", "-o", "out.prof", "--", program, "0.02"]
        for _ in range(10):
            run = subprocess.run(command, cwd=home, capture_output=True, text=True, **NOBODY)
            assert run.returncode == 0
        assert "setuid" in run.stderr
        launcher = shutil.copy(shutil.which("env"), f"{home}/launcher")
        further_down = f"for i in $(seq 300); do {program} && {launcher} {program} || exit; done"
        run = subprocess.run([*command[:-2], "sh", "-c", further_down], cwd=home, **NOBODY)
        assert run.returncode == 0
