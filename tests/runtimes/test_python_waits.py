"""What Python's threads wait for, in recordings and in dumps."""

import pytest
from support import record, wait_until, wcprof
from support.dumps import Dump, settle
from support.python import PYTHON, SCRIPTS, has_gil, line_with

needs_gil = pytest.mark.skipif(not has_gil(), reason="this Python is free-threaded")


@pytest.fixture
def trouble(spawn):
    return lambda name: spawn(PYTHON, SCRIPTS / "troubles.py", name, ready=True).pid


def finding(dump, *threads):
    """The first finding about one of these threads."""
    tids = {dump.thread(name)["tid"] for name in threads}
    return next(each for each in dump["findings"] if tids & set(each["threads"]))


def test_recordings_label_each_kind_of_wait(spawn):
    pid = settle(spawn(PYTHON, SCRIPTS / "blocked.py", ready=True).pid)
    samples = record("-p", pid, "-d", "50ms").samples
    labels = {sample.labels["thread"]: sample.labels.get("wait") for sample in samples}
    expected = {
        "on_reentrant": "threading.RLock",
        "on_plain": "threading.Lock",
        "consumer": "queue.Queue",
        "simple consumer": "queue.SimpleQueue",
        "event": "threading.Event",
        "future": "Future",
        "holder": None,
    }
    assert {name: labels[name] for name in expected} == expected


def test_a_dump_names_holders_and_leaves_idle_threads_alone(spawn):
    dump = Dump(settle(spawn(PYTHON, SCRIPTS / "blocked.py", ready=True).pid))
    assert dump.parties("on_reentrant") == dump.parties("joiner") == ["holder"]
    troubled = {
        tid for each in dump["findings"] if each["kind"] != "idle" for tid in each["threads"]
    }
    assert dump.thread("future")["tid"] in troubled
    assert not troubled & {dump.thread(name)["tid"] for name in ("idle loop", "pool_0")}


@pytest.mark.parametrize("name", ["reentrant_locks", "native_mutex", "join"])
def test_deadlocks(trouble, name):
    dump = Dump(settle(trouble(name)))
    assert dump.verdict == "deadlock" and sorted(dump.names()) == ["one", "other"]
    assert dump.parties("one") == ["other"] and dump.parties("other") == ["one"]


@pytest.mark.root("makes a PID namespace")
def test_a_deadlock_in_a_container(spawn):
    command = "unshare", "--pid", "--fork", "--mount-proc", PYTHON, SCRIPTS / "troubles.py", "join"
    dump = Dump(settle(spawn(*command, ready=True).pid), "--children")
    assert dump.verdict == "deadlock" and sorted(dump.names()) == ["one", "other"]


def test_threads_that_stay_on_a_lock_are_a_finding_with_their_line(trouble):
    pid = settle(trouble("locks"))
    found = finding(Dump(pid), "one")
    assert found["kind"] != "idle" and len(found["threads"]) == 2
    place = f"at take_both  troubles.py:{line_with('troubles.py', '# waits here')}"
    assert place in wcprof("dump", "-p", pid).stdout


def test_a_lock_whose_holder_has_exited(trouble):
    assert "has exited" in Dump(settle(trouble("abandoned"))).wait("one")["text"]


def test_a_writer_behind_another_on_a_buffered_file(trouble):
    assert Dump(settle(trouble("full_pipe"))).parties("other") == ["one"]


def test_a_blocking_call_under_an_event_loop_names_the_coroutine(trouble):
    dump = Dump(settle(trouble("blocked_loop")))
    assert "Event loop blocked" in finding(dump, "loop")["headline"]
    assert "coroutine handler" in dump.wait("loop")["text"]


@needs_gil
def test_a_dump_names_the_holder_of_the_gil(trouble):
    pid = trouble("held_gil")

    def names_hog():
        wait = Dump(pid).wait("ticker")
        return wait and "GIL, held by hog" in wait["text"]

    wait_until(names_hog)


@needs_gil
def test_waits_for_the_gil_are_labelled(trouble, method):
    pid = trouble("shared_gil")

    def all_have_begun():
        dump = Dump(pid, "-d", "0")
        stacks = [dump["stacks"][each["stack"]]["frames"] for each in dump["threads"]]
        return sum("spin" in [frame["function"] for frame in stack] for stack in stacks) == 3

    wait_until(all_have_begun)
    profile = record("-p", pid, "-d", "0.3", "--thread", "spinner-*")
    assert profile.seconds("spin", wait="GIL") == profile.seconds(state="sleeping") > 0, profile
