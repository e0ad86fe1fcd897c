"""`wcprof dump` on threads that wait for each other."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import build, status_of, wait_until, wcprof
from support.dumps import IN_NAMESPACES, Dump, family, schedules, settle


@pytest.fixture
def play(spawn):
    def start(*arguments, flags=(), compiler="gcc", prefix=()):
        program = build("hangs/locks.c", *flags, compiler=compiler)
        pid = settle(spawn(*prefix, program, *arguments, ready=True).pid)
        return family(pid)[1] if prefix else pid

    return start


def assert_crossed(dump):
    assert dump.verdict == "deadlock"
    assert sorted(dump.names()) == ["flusher", "writer"]
    assert dump.names("behind") == ["reader"] * 5
    assert dump.wait("writer")["parties"][0]["tid"] == dump.thread("flusher")["tid"]
    assert dump.parties("flusher") == ["writer"]


def test_deadlock_is_told_first_and_wakes_nobody(play):
    pid = play("deadlock")
    before = schedules(pid)
    text = wcprof("dump", "-p", pid).stdout
    expected = [
        r"Deadlock: 2 threads, for [\d.]+ m?s",
        r"  writer \(\d+\) waits for mutex index_lock, held by flusher \(\d+\) +"
        r"at commit  locks.c:\d+",
        r"  flusher \(\d+\) waits for mutex log_lock, held by writer \(\d+\) +"
        r"at rotate  locks.c:\d+",
        r"  5 more threads wait for index_lock",
    ]
    assert re.match("\n".join(expected), text), text
    titles = re.findall(r"^(\S.*?) \(.*: sleeping for", text, re.MULTILINE)
    assert titles == ["writer", "flusher", "5 threads, reader", "locks"]
    assert "rest (inlined)" in text
    assert re.search(r"(kernel|wchan): .*futex", text)
    assert "\033" not in text
    assert schedules(pid) == before


@pytest.mark.parametrize("scenario", ["checked_and_recursive", "robust_and_inheriting"])
def test_every_type_of_mutex_has_an_owner(play, scenario):
    assert_crossed(Dump(play(scenario), "-d", "0"))


@pytest.mark.parametrize("flags", [["-static"], ["-static", "-s"]], ids=" ".join)
def test_static_programs(play, flags):
    assert_crossed(Dump(play("deadlock", flags=flags), "-d", "0"))
    joined = Dump(play("write_locked", flags=flags), "-d", "0")
    assert (joined.verdict, sorted(joined.names())) == ("deadlock", ["locks", "reader"])


def test_musl_names_an_owner_only_where_it_records_one(play):
    assert_crossed(Dump(play("checked_and_recursive", compiler="musl-gcc"), "-d", "0"))
    plain = Dump(play("deadlock", compiler="musl-gcc"))
    assert plain.verdict == "waiting"
    assert (plain.wait("writer")["object"], plain.parties("writer")) == ("index_lock", [])
    assert Dump(play("idle", compiler="musl-gcc"), "-d", "0").parties("locks") == ["producer"]


def test_std_mutex(spawn):
    dump = Dump(settle(spawn(build("hangs/std_mutex.cc", compiler="g++"), ready=True).pid), "-d0")
    assert dump.verdict == "deadlock"
    locks = {each["wait"]["object"] for each in dump["threads"]}
    assert locks == {"bank::savings", "bank::checking"}


def test_owners_in_another_pid_namespace(play):
    assert_crossed(Dump(play("deadlock", prefix=IN_NAMESPACES), "-d", "0"))
    assert (
        Dump(play("dead_owner", prefix=IN_NAMESPACES), "-d", "0").wait("locks")["dead_owner"] == 2
    )
    pid = play("shared_between_processes", prefix=IN_NAMESPACES)
    assert Dump(pid, "-d", "0", "--children").verdict == "deadlock"


def test_cycle_with_a_timeout_is_no_deadlock_also_after_a_stop(play):
    pid = play("timed_cycle")
    assert "deadlock" not in wcprof("dump", "-p", pid, "-d", "0").stdout.lower()
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED)
    os.kill(pid, signal.SIGCONT)
    dump = Dump(settle(pid), "-d", "0")
    assert (dump.verdict, dump.wait("flusher")["timeout"]) == ("circular_wait", "set")


def test_lock_taken_twice(play):
    dump = Dump(play("relock"), "-d", "0")
    assert dump.verdict == "deadlock"
    assert dump.wait("locks")["text"] == "waits for mutex index_lock, held by itself"


def test_dead_owner(play):
    dump = Dump(play("dead_owner"), "-d", "0")
    assert dump.verdict == "dead_owner"
    assert dump.wait("locks")["text"].endswith("which has exited")


def test_lock_of_the_thread_that_forked_passes_to_the_child(play):
    dump = Dump(play("held_across_fork"), "--children")
    assert dump.verdict == "chain"
    assert dump.wait("reader")["parties"][0]["tid"] == dump.thread("reader")["pid"]


def test_memory_that_only_looks_like_a_mutex_has_no_owner(play):
    wait = Dump(play("look_alike"), "-d", "0").wait("locks")
    assert (wait["kind"], wait["parties"]) == ("futex", [])


def test_chain_runs_to_its_root(play):
    dump = Dump(play("chain"))
    assert (dump.verdict, dump.names()) == ("chain", ["reader", "flusher", "loader"])
    assert "its root is loader" in dump.finding["headline"]
    assert dump.wait("loader")["sleep_ns"] == 3600 * 10**9


def test_threads_parked_on_a_mutex_raise_a_doubt(play):
    dump = Dump(play("parked"))
    assert dump.verdict == "chain" and "parks spare threads" in dump["notes"][-1]


def test_rwlocks(play):
    dump = Dump(play("write_locked"), "-d", "0")
    assert (dump.verdict, dump.names("behind")) == ("deadlock", ["writer"])
    for name in "reader", "writer":
        assert (dump.wait(name)["object"], dump.parties(name)) == ("table_lock", ["locks"])
    text = Dump(play("read_locked"), "-d", "0").wait("writer")["text"]
    assert text == "waits for rwlock table_lock, held by 1 reader"


def test_mutex_shared_between_processes(play):
    pid = play("shared_between_processes")
    assert Dump(pid, "-d", "0", "--children").verdict == "deadlock"
    alone = Dump(family(pid)[1])
    assert (alone.verdict, alone.wait("locks")["parties"][0]["pid"]) == ("chain", pid)
    assert f"({pid}) is not in this dump" in alone["notes"][-1]


def test_pool_folds_into_one_stack_and_the_odd_thread_is_no_proof_of_idleness(play):
    dump = Dump(play("idle", 300))
    assert (dump.verdict, dump.names()) == ("unknown", ["producer"])
    assert (len(dump["threads"]), len(dump["stacks"])) == (302, 3)
    assert dump.wait("worker")["text"] == "waits for condition variable work_ready"
    assert dump.wait("producer")["text"] == "waits for semaphore free_slots"
    assert (dump.wait("locks")["kind"], dump.parties("locks")) == ("join", ["producer"])


def test_age_is_that_of_the_wait_and_not_of_the_watch(play):
    started = time.monotonic()
    pid = play("relock")
    settled = time.monotonic()
    Dump(pid, "-d", "300ms")
    least = time.monotonic() - settled
    age = Dump(pid, "-d", "0").thread("locks")["blocked_ns"] / 1e9
    # The scheduler's clock leaves out the time that a hypervisor steals.
    assert least / 2 < age < time.monotonic() - started + 0.005


def test_spinning(play):
    dump = Dump(play("spin"), "-d", "1s")
    assert (dump.verdict, dump.names()) == ("spinning", ["spinner"])
    assert dump.stack("spinner")["frames"][0]["function"] == "spin_on_flag"
    dump = Dump(play("spin_with_lock"), "-d", "1s")
    assert (dump.verdict, dump.names()) == ("chain", ["locks", "spinner"])


def test_process_that_a_debugger_holds(spawn):
    target = spawn("cat")
    settle(target.pid)
    debugger = spawn("gdb", "-nx", "-q", "-readnever", "-p", target.pid, stderr=subprocess.DEVNULL)
    wait_until(lambda: status_of(target.pid)["State"].startswith("t"))
    dump = Dump(target.pid, "-d", "0")
    assert dump.verdict == "stopped" and "kill -CONT" not in dump.finding["headline"]
    assert [party["pid"] for party in dump.wait("cat")["parties"]] == [debugger.pid]


def test_stopped_process_stays_stopped(play):
    pid = play("idle")
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED)
    dump = Dump(settle(pid), "-d", "0")
    assert (dump.verdict, len(dump.names())) == ("stopped", 7)
    assert f"kill -CONT {pid}" in dump.finding["headline"]
    assert status_of(pid)["State"].startswith("T")


@pytest.mark.root("makes a cgroup")
@pytest.mark.parametrize(
    "kind, control, freeze, thaw, state, frozen",
    [
        ("cgroup2 ", "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"),
        ("cgroup .*freezer", "freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN"),
    ],
    ids=["v2", "v1"],
)
def test_frozen_process(play, kind, control, freeze, thaw, state, frozen):
    mount = re.search(rf"^\S+ (\S+) {kind}", Path("/proc/mounts").read_text(), re.MULTILINE)
    if not mount or not os.access(mount[1], os.W_OK):
        pytest.skip("this kind of cgroup cannot be made here")
    pid = play("deadlock")
    controller = "freezer" if "freezer" in kind else ""
    own = re.search(rf"^\d+:{controller}:/(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
    group = Path(mount[1]) / own / f"wcprof-test-{pid}"
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(pid))
        (group / control).write_text(freeze)
        wait_until(lambda: frozen in (group / state).read_text())
        dump = Dump(pid, "-d", "0")
        assert (dump.verdict, dump.wait("writer")["object"]) == ("frozen", str(group))
    finally:
        (group / control).write_text(thaw)
        (group.parent / "cgroup.procs").write_text(str(pid))
        group.rmdir()


def test_contention_is_never_a_hang(spawn):
    """Set DUMPS=1000 for the long version."""
    pid = spawn(build("hangs/locks.c"), "contended", ready=True).pid

    def sees_a_lock():
        dump = Dump(pid, "-d", "0")
        kinds = {finding["kind"] for finding in dump["findings"]}
        assert not kinds & {"deadlock", "circular_wait", "dead_owner"}
        waits = [each["wait"] for each in dump["threads"] if each["wait"]]
        return any(wait["kind"] in ("mutex", "rwlock") for wait in waits)

    # On a slow machine, most of the threads that a dump has listed are gone before it reads them.
    if not sum(sees_a_lock() for _ in range(int(os.environ.get("DUMPS", 15)))):
        wait_until(sees_a_lock, timeout=120)
