"""What wcprof cannot do, it refuses with the cause and the cure, and writes nothing."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import WCPROF, build, status_of, wait_until, wcprof
from support.live import NOBODY, state_of


def assert_refused(run, *words, status=1):
    assert run.returncode == status and run.stdout == ""
    assert all(word in run.stderr for word in words), run.stderr
    assert not list(Path().glob("*.prof"))


def attach(pid):
    return wcprof("-p", pid, "-d", 5, status=None)


def test_no_such_process():
    assert_refused(attach(4194304), "no process 4194304", "pgrep")


def test_a_zombie(spawn):
    target = spawn("true")
    wait_until(lambda: state_of(target.pid) == "Z")
    assert_refused(attach(target.pid), "zombie", "parent")


def test_a_kernel_thread():
    if not os.path.exists("/proc/2") or status_of(2)["Name"] != "kthreadd":
        pytest.skip("no kernel thread is visible in this PID namespace")
    assert_refused(attach(2), "kernel thread", "perf")


def test_wcprof_itself():
    run = subprocess.run(["sh", "-c", f"exec {WCPROF} -p $$"], capture_output=True, text=True)
    assert_refused(run, "this very wcprof")


def test_a_32_bit_program(spawn):
    flags = "-m32 -nostdlib -static -fno-pic -Wl,-estart".split()
    try:
        target = spawn(build("safety/narrow.c", *flags), ready=True)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    assert_refused(attach(target.pid), "32-bit")


@pytest.fixture
def tool():
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, NOBODY["user"], -1)
        yield shutil.copy(WCPROF, home)


def as_nobody(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **NOBODY)


@pytest.mark.root("to become another user")
def test_another_users_process(spawn, tool):
    assert_refused(as_nobody(tool, "-p", spawn("sleep", 60).pid), "another user", "sudo")


@pytest.mark.root("to become another user")
def test_a_process_that_is_not_dumpable(spawn, tool):
    script = "import ctypes; ctypes.CDLL(None).prctl(4, 0); print('ready', flush=True); input()"
    target = spawn("/usr/bin/python3", "-c", script, ready=True, cwd="/", **NOBODY)
    assert_refused(as_nobody(tool, "-p", target.pid), "not dumpable", "sudo")


@pytest.mark.root("to drop a capability")
def test_root_without_cap_sys_ptrace(spawn):
    target = spawn("sleep", 60, cwd="/", **NOBODY)
    command = ["setpriv", "--bounding-set=-sys_ptrace", WCPROF, "-p", str(target.pid)]
    run = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env={"PATH": os.defpath, "ASAN_OPTIONS": "detect_leaks=0"},
    )
    assert_refused(run, "CAP_SYS_PTRACE", "--cap-add=SYS_PTRACE")


@pytest.mark.root("to make a setuid program")
def test_wcprof_does_not_run_setuid(tool):
    if os.statvfs(tool).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    os.chmod(tool, 0o4755)
    run = as_nobody(tool, "-o", "/dev/null", "--", "echo", "ran")
    assert run.returncode != 0 and run.stdout == "" and "must not be setuid" in run.stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("-f 0", "from 1 to 10000"),
        ("-f 10001", "from 1 to 10000"),
        ("-f fast", "from 1 to 10000"),
        ("-d -1", "such as 30, 1.5s"),
        ("-d 1,5", "such as 30, 1.5s"),
        ("-d 0", "above 0"),
        ("-d", "-d needs a value"),
        ("--state asleep", "running, sleeping"),
        ("--stop some", "running, all or never"),
        ("--json", "does not apply"),
        ("--colour", "unknown option '--colour'"),
        ("-p nginx", "pgrep"),
        ("./program", "wcprof -- ./program"),
        ("-- true", "not both"),
    ],
)
def test_wrong_usage(arguments, words):
    assert_refused(wcprof("-p", 4194304, *arguments.split(), status=None), words, status=2)


def test_help_starts_with_examples():
    for command in [], ["dump"], ["top"], ["report"], ["serve"]:
        lines = wcprof(*command, "--help").stdout.splitlines()
        assert lines[2] == "Examples:" and max(map(len, lines)) <= 80
