"""`wcprof dump` names the cause, and calls nothing idle that is not."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support import WCPROF, build, wait_until
from support.dumps import IN_NAMESPACES, Dump, family, in_and_out_of_namespaces, settle


@pytest.fixture
def play(spawn):
    def start(scenario, prefix=()):
        pid = settle(spawn(*prefix, build("hangs/causes.c"), scenario, ready=True).pid)
        return family(pid)[1] if prefix else pid

    return start


@in_and_out_of_namespaces
def test_lock_that_another_thread_held_at_a_fork(play, prefix):
    dump = Dump(play("fork_while_held", prefix), "--children", "-d", "0")
    assert dump.verdict == "dead_owner"
    assert dump.finding["headline"].startswith("Lock left behind by a fork")
    assert dump.wait("helper")["text"] == (
        f"waits for mutex log_lock, which logger ({dump.thread('logger')['tid']}) of the parent "
        "held when this process was forked"
    )


@in_and_out_of_namespaces
def test_shared_mutex_whose_holder_died(play, prefix):
    dump = Dump(play("shared_holder_dies", prefix), "-d", "0")
    assert dump.verdict == "dead_owner"
    assert dump.wait("causes")["text"].endswith("which has exited")


@pytest.mark.parametrize(
    "scenario", ["once_within_itself", "malloc_in_handler", "malloc_in_handler_beside_thread"]
)
def test_thread_that_waits_for_itself(play, scenario):
    dump = Dump(play(scenario), "-d", "0")
    assert (dump.verdict, dump.names()) == ("deadlock", ["causes"])


def test_static_that_needs_itself(spawn):
    pid = settle(spawn(build("hangs/static_guard.cc", compiler="g++"), ready=True).pid)
    dump = Dump(pid, "-d", "0")
    assert dump.verdict == "deadlock"
    assert "guard variable for settings()" in dump.wait("static_guard")["text"]


def test_terminal_that_is_stopped_or_not_read(play):
    dump = Dump(family(play("terminal_stopped"))[1])
    assert dump.finding["headline"].startswith("Waiting for a terminal")
    assert re.search(
        r"/dev/pts/\d+, whose output is stopped, as by Ctrl-S;", dump.wait("job")["text"]
    )
    dump = Dump(play("terminal_unread"), "--children")
    assert (dump.verdict, dump.parties("job")) == ("chain", ["causes"])
    assert "Ctrl-S" not in dump.wait("job")["text"]


@pytest.mark.root("to enter an IPC namespace")
def test_system_v_semaphore(play):
    dump = Dump(play("system_v_semaphore", IN_NAMESPACES), "--children")
    assert (dump.verdict, dump.names()) == ("chain", ["causes", "holder"])
    assert dump.wait("causes")["text"] == (
        "waits for System V semaphore 2 of set 0 (key 0x00005eed), "
        f"last used by holder ({dump.thread('holder')['pid']})"
    )


def test_rare_calls(play):
    dump = Dump(play("rare_calls"), "-d", "0")
    texts = {thread["name"]: thread["wait"]["text"] for thread in dump["threads"]}
    beginnings = {
        "to-socket": "writes to a Unix socket",
        "from-pipe": "reads from pipe:",
        "to-pipe": "writes to pipe:",
        "aio": "waits in io_pgetevents",
    }
    newer = {
        "from-socket": "reads from a Unix socket",
        "vector": "waits for futex first_word, or for 1 more",
        "futex2": "waits for futex second_word",
    }
    beginnings |= {name: text for name, text in newer.items() if name in texts}
    assert {name: texts[name][: len(text)] for name, text in beginnings.items()} == beginnings


def test_waits_that_were_restarted(play):
    pid = play("timed_waits")
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED)
    os.kill(pid, signal.SIGCONT)
    dump = Dump(settle(pid), "-d", "0")
    assert dump.thread("sleep")["syscall"] == "restart_syscall"
    assert 900 < dump.wait("sleep")["sleep_ns"] / 1e9 <= 1000
    assert dump.wait("poll")["timeout"] == "set" and dump.wait("poll")["kind"] in ("poll", "pipe")
    if os.geteuid() == 0:
        assert "it sleeps for 1" in dump_without_kernel_names(pid)


def test_no_cause_is_not_idle(play, spawn):
    dump = Dump(play("lost_wake_up"))
    assert (dump.verdict, dump.names()) == ("unknown", ["causes"])
    assert dump.finding["headline"].startswith("No cause found")
    assert Dump(settle(spawn("sleep", "1000").pid)).verdict == "unknown"


def test_git_waits_for_a_hook_that_sleeps(spawn):
    subprocess.run(["git", "init", "-q", "."], check=True)
    hook = Path(".git/hooks/pre-commit")
    hook.write_text("#!/bin/sh\nsleep 1000\nexit\n")
    hook.chmod(0o755)
    git = spawn("git", "-c", "user.name=a", "-c", "user.email=b", "commit", "--allow-empty", "-mc")
    wait_until(lambda: len(family(git.pid)) == 3)
    dump = Dump(settle(git.pid), "--children")
    assert (dump.verdict, dump.names()) == ("chain", ["git", "pre-commit", "sleep"])


def test_server_that_neglects_a_client(spawn):
    script = (
        "import socket, threading, time\n"
        "server = socket.create_server(('127.0.0.1', 0))\n"
        "print(server.getsockname()[1], flush=True)\n"
        "def handle(client): client.recv(9); print('ready', flush=True); time.sleep(1000)\n"
        "while True: threading.Thread(target=handle, args=server.accept()[:1]).start()"
    )
    server = spawn(sys.executable, "-c", script)
    address = "127.0.0.1", int(server.stdout.readline())
    assert Dump(settle(server.pid)).verdict == "idle"
    with socket.create_connection(address) as client:
        client.send(b"request")
        server.stdout.readline()
        dump = Dump(settle(server.pid))
        assert dump.verdict == "unknown"
        assert f"client 127.0.0.1:{client.getsockname()[1]} " in dump.finding["details"][0]


def test_queue_for_a_mutex(spawn, method):
    pid = spawn(build("hangs/holding.c"), ready=True).pid
    # On a busy machine, a holder may wait for a CPU for long enough to make a chain.
    finding = wait_until(
        lambda: (dump := Dump(pid, "-d", "1s")).verdict != "chain" and dump
    ).finding
    assert finding["kind"] == "contention"
    assert "8 threads queue for lock in serve" in finding["headline"]
    assert any("holder was in evict, calling usleep" in line for line in finding["details"])


def test_process_that_gets_no_cpu(spawn):
    cpu = min(os.sched_getaffinity(0))
    spin = "taskset", "-c", cpu, build("hangs/locks.c"), "spin"
    rival, victim = spawn(*spin, ready=True), spawn("nice", "-n19", *spin, ready=True)
    wait_until(lambda: len(os.listdir(f"/proc/{victim.pid}/task")) == 2)
    dump = Dump(victim.pid, "-d", "300ms", starved=True)
    assert dump.verdict == "starved"
    assert f"it shares CPU {cpu}, at nice 19, with " in dump.finding["headline"]
    assert re.search(rf"\({rival.pid}\)| more$", dump.finding["headline"])


@contextlib.contextmanager
def cpu_quota(pid, microseconds):
    mounts = Path("/proc/mounts").read_text()
    old = re.search(r"^\S+ (\S+) cgroup \S*\bcpu\b", mounts, re.M)
    mount = old or re.search(r"^\S+ (\S+) cgroup2 ", mounts, re.M)
    if not mount or not os.access(mount[1], os.W_OK):
        pytest.skip("no cgroup can be made here")
    group = Path(mount[1]) / f"wcprof-test-{pid}"
    group.mkdir()
    try:
        limit = group / ("cpu.cfs_quota_us" if old else "cpu.max")
        if not limit.exists():
            pytest.skip("new cgroups have no CPU controller here")
        limit.write_text(str(microseconds))
        (group / "cgroup.procs").write_text(str(pid))
        yield group
    finally:
        (group.parent / "cgroup.procs").write_text(str(pid))
        group.rmdir()


@pytest.mark.root("makes a cgroup")
def test_process_at_its_quota(spawn, method):
    pid = spawn(build("hangs/locks.c"), "spin", ready=True).pid
    with cpu_quota(pid, 2000) as group:
        wait_until(lambda: re.search(r"nr_throttled [1-9]", (group / "cpu.stat").read_text()))
        dump = Dump(pid, "-d", "500ms", starved=True)
    assert dump.verdict == "starved"
    assert dump.finding["headline"].endswith(f"cgroup {group} has used up its quota of 0.02 CPU")


@pytest.mark.root("to drop a capability")
def test_unknown_unix_peer_is_admitted(spawn):
    """Without CAP_SYS_ADMIN, another network namespace is as if unix_diag were missing."""
    process = spawn("unshare", "--net", build("hangs/descriptors.c"), "both_read", ready=True)
    command = "setpriv", "--bounding-set=-sys_admin", WCPROF, "dump", "-p", settle(process.pid)
    text = subprocess.check_output(list(map(str, command)), text=True)
    assert text.startswith("No cause found") and "unix_diag" in text


def test_dump_of_everything_is_short():
    """It sees only the processes of its own PID namespace."""
    locks = build("hangs/locks.c")
    script = (
        f"for i in $(seq 30); do {locks} resting >/dev/null & done; {locks} deadlock & "
        'read -r line; exec "$0" dump'
    )
    command = [*IN_NAMESPACES, "--kill-child", "sh", "-c", script, WCPROF]
    options = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with subprocess.Popen(command, **options) as shell:
        assert shell.stdout.readline() == "ready\n"
        settle(shell.pid)
        print(file=shell.stdin, flush=True)
        lines = shell.stdout.read().splitlines()
    assert lines[0].startswith("Deadlock: 2 threads") and len(lines) < 14
    assert "  30 idle" in lines


def dump_without_kernel_names(pid):
    """As on a kernel whose `wchan` reads 0, for a user who may not read `stack`."""
    files = [
        task / name
        for member in family(pid)
        for task in Path(f"/proc/{member}/task").iterdir()
        for name in ("wchan", "stack")
    ]
    hide = "".join(f"mount --bind /dev/null {file} && " for file in files)
    command = ["unshare", "--mount", "sh", "-c", f"{hide} exec {WCPROF} dump -d0 -p {pid}"]
    text = subprocess.check_output(command, text=True)
    assert "  kernel:" not in text and "  wchan:" not in text
    return text


@pytest.mark.root("hides files of /proc in a mount namespace")
@pytest.mark.parametrize(
    "scenario, words",
    [
        ("held_by_vfork", "to exec or exit after vfork"),
        ("fifo", "queue, whose other end is in producer"),
    ],
)
def test_waits_are_known_where_the_kernel_names_none(spawn, scenario, words):
    pid = settle(spawn(build("hangs/descriptors.c"), scenario, ready=True).pid)
    assert words in dump_without_kernel_names(pid)
