"""`wcprof dump` and the `wait` label on pipes, sockets, files and children."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import build, record, status_of, wcprof
from support.dumps import Dump, family, in_and_out_of_namespaces, schedules, settle
from support.filesystems import jammed_memory, stalling_filesystem


@pytest.fixture
def play(spawn):
    def start(scenario, prefix=()):
        process = spawn(*prefix, build("hangs/descriptors.c"), scenario, ready=True)
        start.output = process.stdout
        return family(settle(process.pid))[1 if prefix else 0]

    return start


def look(pid):
    return Dump(pid, "-d", "0", "--children")


def sees_unix_peers(prefix):
    """Only sock_diag knows them, and it takes root to enter a namespace for it."""
    return not prefix or os.geteuid() == 0


@in_and_out_of_namespaces
def test_parent_waits_for_a_child_that_fills_its_pipe(play, prefix):
    pid = play("full_pipe", prefix)
    dump = look(pid)
    assert (dump.verdict, sorted(dump.names())) == ("deadlock", ["descriptors", "flooder"])
    assert (dump.wait("flooder")["kind"], dump.parties("flooder")) == ("pipe", ["descriptors"])
    text = wcprof("dump", "-d", "0", "-p", ",".join(map(str, family(pid)))).stdout
    assert text.startswith("Deadlock") and "top secret" not in text


def test_child_outside_the_dump_is_named(play):
    dump = Dump(play("full_pipe"))
    assert (dump.verdict, dump.parties("descriptors")) == ("waiting", ["flooder"])
    assert "--children" in dump["notes"][-1]


@pytest.mark.parametrize(
    "scenario, verdict",
    [
        ("full_pipe_with_helper", "chain"),
        ("full_pipe_with_alarm", "circular_wait"),
        ("both_read", "circular_wait"),
        ("own_pipe", "unknown"),
    ],
)
def test_cycle_that_something_can_break_is_no_deadlock(play, scenario, verdict):
    assert Dump(play(scenario), "--children").verdict == verdict


@pytest.mark.parametrize("scenario", ["busy_with_sockets", "busy_with_files"])
def test_thread_that_moves_data_without_blocking_does_not_spin(play, scenario):
    dump = Dump(play(scenario))
    assert (dump.verdict, dump.names()) == ("working", ["spinner"])


def test_fifo(play):
    dump = look(play("fifo"))
    assert dump.wait("descriptors")["object"] == os.path.abspath("queue")
    assert dump.parties("descriptors") == ["producer"]


def test_fifo_that_nobody_else_opens(spawn):
    os.mkfifo("queue")
    text = Dump(settle(spawn("cat", "queue").pid), "-d", "0").wait("cat")["text"]
    assert text.endswith(f"{os.path.abspath('queue')}, a FIFO whose other end nobody has open")


@in_and_out_of_namespaces
def test_sockets(play, prefix):
    dump = look(play("sockets", prefix))
    tcp, udp = (f"127.0.0.1:{int(play.output.readline())}" for _ in range(2))
    assert dump.wait("tcp-server")["text"] == f"accepts on TCP listener {tcp}"
    assert dump.wait("unix-server")["text"] == "accepts on Unix listener control.sock"
    assert (dump.wait("tcp")["object"], dump.parties("tcp")) == (tcp, ["descriptors"])
    assert dump.wait("udp")["object"] == udp
    if sees_unix_peers(prefix):
        assert dump.wait("unix")["object"] == "control.sock"
        assert dump.parties("unix") == ["descriptors"]


def test_polled_descriptors_and_sleeps(play):
    pid = play("polls")
    before = schedules(pid)
    dump = look(pid)
    listener = f"TCP listener 127.0.0.1:{int(play.output.readline())}"
    for name, timeout in [("poll", "set"), ("select", "none"), ("epoll", "none")]:
        wait = dump.wait(name)
        assert sorted(each["text"] for each in wait["descriptors"]) == [listener, "eventfd"]
        assert wait["timeout"] == timeout
    assert dump.wait("sleep")["text"] == "sleeps for 30 min"
    assert dump.verdict == "idle"
    assert schedules(pid) == before


def test_poll_of_one_peer_is_a_wait_for_its_answer(play):
    pid = play("polls_for_answer")
    peer = f"127.0.0.1:{int(play.output.readline())}"
    dump = Dump(pid)
    assert (dump.verdict, sorted(dump.names())) == ("waiting", ["alone", "poll", "select"])
    assert dump.wait("alone")["text"] == f"waits to read from TCP peer {peer}, with a timeout"
    profile = record("-d", "50ms", "-p", pid)
    assert waits_by_thread(profile)["alone"] == {peer}
    assert f"waiting for {peer}" in profile.run.stderr


def test_sleep_until_a_deadline(spawn):
    script = "import time; print('ready', flush=True); time.sleep(600)"
    dump = look(settle(spawn(sys.executable, "-c", script, ready=True).pid))
    assert 500 < dump["threads"][0]["wait"]["sleep_ns"] / 1e9 <= 600


@in_and_out_of_namespaces
def test_flock(play, prefix):
    dump = look(play("flock_of_parent", prefix))
    assert (dump.verdict, dump.parties("locker")) == ("deadlock", ["descriptors"])
    assert dump.wait("locker")["object"] == os.path.abspath("state.lock")


def test_flock_is_held_by_who_has_the_file_and_not_by_who_took_it(spawn):
    holder = spawn("sh", "-c", "exec 9>lock; flock 9; echo ready; exec cat", ready=True)
    dump = Dump(settle(spawn("flock", "lock", "true").pid))
    assert [party["pid"] for party in dump.wait("flock")["parties"]] == [holder.pid]
    assert dump.verdict == "chain"


@pytest.mark.parametrize("scenario", ["posix_lock", "ofd_lock"])
def test_fcntl_lock_names_only_who_has_the_range(play, scenario):
    assert look(play(scenario)).parties("descriptors") == ["holder"]


def test_uninterruptible_thread(play):
    pid = play("held_by_vfork")
    dump = Dump(pid)
    thread = dump.thread("descriptors")
    assert (dump.verdict, thread["state"]) == ("stuck", "uninterruptible")
    assert thread["wait"]["parties"][0]["pid"] == family(pid)[1]
    assert dump.stack("descriptors")["frames"][0]["function"].endswith("clone")
    assert int(status_of(pid)["SigPnd"], 16) == int(status_of(pid)["ShdPnd"], 16) == 0


@pytest.fixture
def stalled(spawn):
    """Plays a scenario on a file whose filesystem has stopped answering."""

    def start(scenario):
        process = spawn(build("hangs/descriptors.c"), scenario, "mounted/data", ready=True)
        assert process.stdout.readline() == "opened\n"
        Path("source/stall").touch()
        print(file=process.stdin, flush=True)
        return Dump(settle(process.pid))

    with stalling_filesystem():
        Path("source/data").write_text("x" * 4096)
        yield start


@pytest.mark.root("mounts a FUSE filesystem")
@pytest.mark.parametrize(
    "scenario, words",
    [
        ("read_file", "reads from"),
        ("open_file", "waits in openat"),
        ("touch_mapped_file", "waits in a page fault, probably on"),
    ],
)
def test_dead_mount(stalled, scenario, words):
    dump = stalled(scenario)
    assert dump.finding["headline"].startswith("Stuck in I/O")
    path = os.path.abspath("mounted/data")
    # The program's own file is a suspect too, if it is on a shared folder of a virtual machine.
    text = re.sub(r"\S+ \(9p\) or ", "", dump.wait("descriptors")["text"])
    assert text == f"{words} {path} (fuse)"


@pytest.mark.root("mounts a FUSE filesystem")
def test_stuck_mmap_lock(spawn):
    with jammed_memory(spawn) as pid:
        dump = Dump(pid)
    assert dump.verdict == "stuck"
    assert {each["name"] for each in dump["threads"]} == {"stuck_memory", "holder", "queuer"}
    assert dump.thread("queuer")["state"] == "uninterruptible"
    assert any("memory" in note for note in dump["notes"])


def waits_by_thread(profile):
    found = {}
    for sample in profile.samples:
        found.setdefault(sample.labels["thread"], set()).add(sample.labels.get("wait"))
    return found


@in_and_out_of_namespaces
def test_label_names_peers_but_no_ephemeral_port(play, prefix):
    waits = waits_by_thread(record("-d", "50ms", "--children", "-p", play("sockets", prefix)))
    port = int(play.output.readline())
    assert waits["tcp"] == waits["tcp-server"] == {f"127.0.0.1:{port}"}
    assert waits["handler"] == {f"clients of port {port}", "control.sock"}
    assert waits["unix"] == {"control.sock" if sees_unix_peers(prefix) else "Unix socket"}


def test_label_names_global_locks(spawn):
    pid = settle(spawn(build("hangs/locks.c"), "deadlock", ready=True).pid)
    profile = record("-d", "50ms", "-p", pid)
    assert waits_by_thread(profile)["flusher"] == {"log_lock"}
    assert "waiting for index_lock" in profile.run.stderr


def test_label_follows_a_reused_descriptor():
    samples = record("--", build("hangs/reuse.c"), stdin=subprocess.DEVNULL).samples
    for function, label in [("read_first", "first"), ("read_second", "second")]:
        reads = [each for each in samples if function in each.names]
        waits = {each.labels.get("wait") for each in reads if each.labels.get("syscall") == "read"}
        assert waits - {None} == {os.path.abspath(label)}
