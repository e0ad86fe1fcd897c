"""What a JVM's threads wait for, and who holds that, in dumps and in recordings."""

import os
import signal

import pytest
from support import record, wait_until, wcprof
from support.dumps import Dump, family, settle
from support.java import each_variant, java

CYCLES = ["monitors", "locks", "mixed", "native", "notified", "classes"]
LOCKS = "java.util.concurrent.locks."


def start(spawn, *arguments):
    return settle(spawn(*java(*arguments), ready=True).pid)


def cycles(dump):
    names = {thread["tid"]: thread["name"] for thread in dump["threads"]}
    found = [finding["threads"] for finding in dump["findings"] if finding["kind"] == "deadlock"]
    return sorted(sorted(names[tid] for tid in cycle) for cycle in found)


@each_variant
def test_dump_names_each_owner_and_finds_each_cycle(spawn, variant):
    if variant == "-XX:+UseZGC":
        pytest.skip("ZGC keeps stale references, so it hides owners")
    dump = Dump(start(spawn, variant, "Waits", *CYCLES, "queue", "abandoned", "others", "pool"))
    assert dump.verdict == "deadlock"
    assert cycles(dump) == [[f"{name}-a", f"{name}-b"] for name in sorted(CYCLES)]
    for waiter, lock, owners in [
        ("monitors-a", "Waits$Ledger", ["monitors-b"]),
        ("locks-a", LOCKS + "ReentrantReadWriteLock", ["locks-b"]),
        ("classes-a", "Waits$Egg", ["classes-b"]),
        ("class-waiter", "Waits.class", ["class-holder"]),
        ("lock-waiter", LOCKS + "ReentrantLock", ["lock-holder"]),
        ("abandoned", LOCKS + "ReentrantLock", []),
        ("future", "java.util.concurrent.CompletableFuture", []),
    ]:
        assert (dump.wait(waiter)["object"], dump.parties(waiter)) == (lock, owners)
    assert "has exited" in dump.wait("abandoned")["text"]
    assert dump.parties("joiner") == ["a sleeper with a long name, café"]


def test_a_stopped_jvm_still_shows_its_deadlock(spawn):
    pid = start(spawn, "Waits", "mixed")
    os.kill(pid, signal.SIGSTOP)
    dump = Dump(settle(pid))
    assert cycles(dump) == [["mixed-a", "mixed-b"]]
    assert "stopped" in [finding["kind"] for finding in dump["findings"]]


@pytest.mark.root("a PID namespace")
def test_owners_are_found_in_a_container(spawn):
    container = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    outer = spawn(*container, *java("Waits", "mixed"), ready=True)
    assert cycles(Dump(settle(family(outer.pid)[-1]))) == [["mixed-a", "mixed-b"]]


def test_the_jvms_own_idle_threads_take_one_line(spawn):
    pid = start(spawn, "Waits", "pool")
    assert Dump(pid).verdict == "idle"
    lines = wcprof("dump", "-p", pid).stdout.split("\n")
    assert sum("idle threads of the runtime" in line for line in lines) == 1
    assert len(lines) < 50, lines


def test_a_recording_labels_waits_with_the_class_of_the_lock(spawn, method):
    profile = record("-p", start(spawn, "Waits", "mixed", "queue"), "-d", 0.5)
    for thread, lock in [
        ("mixed-a", LOCKS + "ReentrantLock"),
        ("mixed-b", "Waits$Account"),
        ("class-waiter", "Waits.class"),
    ]:
        assert profile.select(thread=thread, wait=lock), profile.select(thread=thread)
    for thread, holder in ("class-waiter", "Waits.sleep"), ("lock-waiter", "Waits.sleep"):
        assert any(holder in s.labels.get("holder", "") for s in profile.select(thread=thread))


def test_time_stopped_for_a_collection_is_called_that(spawn):
    jvm = spawn(*java("-XX:+UseSerialGC", "Pauses", "collect"), ready=True)
    profile = record("-p", jvm.pid, "-f", 499, "-d", 0.7)
    for thread in "main", "bystander":
        paused = profile.seconds(thread=thread, wait="garbage collection")
        assert paused > 0.5 * profile.seconds(thread=thread, state="sleeping"), profile


def test_a_thread_that_never_reaches_a_safepoint_is_blamed(spawn):
    jvm = spawn(*java("-XX:+UseSerialGC", "-Xbatch", "Pauses", "stuck"), ready=True)

    def blame():
        dump = Dump(jvm.pid)
        return dump.wait("bystander") and dump.parties("bystander") == ["straggler"] and dump

    dump = wait_until(blame)
    assert "Pauses.count" in str(dump.stack("straggler"))
    assert dump.wait("bystander")["object"] == "garbage collection"
