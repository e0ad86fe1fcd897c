"""Goroutines in dumps and recordings. The oracle is the program's own runtime.Stack."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support import build, record, wait_until, wcprof
from support.go import build_go

BUILDS = {
    "plain": [],
    "stripped": ["-ldflags=-s -w"],
    "pie": ["-ldflags=-s -w", "-buildmode=pie"],
}


@pytest.fixture
def start(spawn):
    def start(*arguments, kind="plain"):
        return spawn(build_go("go/waits.go", *BUILDS[kind]), *arguments, ready=True)

    return start


def is_own(function):
    return function.startswith("main.") and not re.search(r"\.(gowrap|func)\d+$", function)


def own_account(target):
    """For each goroutine but the main one: its reason, its own frames, and its go statement."""
    print(file=target.stdin, flush=True)
    account = {}
    for block in "".join(iter(target.stdout.readline, "end\n")).strip().split("\n\n")[1:]:
        id, reason = re.match(r"goroutine (\d+) \[([^],]*)", block).groups()
        *calls, creator = re.findall(
            r"^(?:created by )?(\S+?)(?:\([^*].*|\(\)| in .*)?\n\t(\S+)", block, re.M
        )
        account[int(id)] = reason, [call for call in calls if is_own(call[0])], creator
    return account


def settled_account(target):
    def if_all_are_parked():
        account = own_account(target)
        return all(reason != "runnable" for reason, _, _ in account.values()) and account

    return wait_until(lambda: (account := if_all_are_parked()) == own_account(target) and account)


def dump_of(target, *options):
    return json.loads(wcprof("dump", "--json", "-p", target.pid, *options).stdout)


def place(frame):
    return frame["function"], f"{frame['file']}:{frame['line']}"


@pytest.mark.parametrize("kind", BUILDS)
@pytest.mark.parametrize("mode", ["idle", "deadlock"])
def test_dump_agrees_with_the_programs_own_account(start, kind, mode):
    target = start(mode, kind=kind)
    expected = settled_account(target)
    seen = {}
    for group in dump_of(target, "-d", "0")["goroutines"]:
        calls = [place(frame) for frame in group["frames"] if is_own(frame["function"])]
        for id in set(group["ids"]) - {1}:
            assert group["frames"][-1]["function"] == "runtime.goexit"
            seen[id] = group["reason"], calls, place(group["created_by"])
    assert len(seen) >= 3 and seen == expected


def test_like_goroutines_are_folded_and_an_idle_runtime_is_no_finding(start):
    target = start("idle", 50)
    settled_account(target)
    text = wcprof("dump", "-p", target.pid).stdout
    assert re.search(r"^50 goroutines, [\d ]+ \.\.\.: chan receive", text, re.M)
    assert text.count("main.awaitOrders ") == 1 and "main.receive (inlined)" in text
    assert re.search(r"created by main.startIdle at waits.go:\d+", text)
    assert "runtime.sched" not in text and "runtime.m0" not in text
    assert not re.search("^(Stuck|Contention)", text, re.M)


@pytest.mark.parametrize("kind", ["plain", "stripped"])
def test_goroutines_that_stay_on_a_lock_are_the_verdict(start, kind):
    target = start("deadlock", kind=kind)
    settled_account(target)
    dump = dump_of(target)
    assert dump["verdict"] == "stuck" and "3 goroutines" in dump["findings"][0]["headline"]
    assert any("at main.cross (waits.go:" in line for line in dump["findings"][0]["details"])
    locks = {group["lock"] for group in dump["goroutines"] if group["stuck"]}
    assert locks == ({"main.left", "main.right", "main.table"} if kind == "plain" else {None})


def test_a_queue_that_moves_is_contention(start):
    target = start("queue", 200)
    wait_until(lambda: sum("runnable" != r for r, _, _ in own_account(target).values()) > 190)
    dump = dump_of(target, "-d", "2s")
    assert "contention" in [finding["kind"] for finding in dump["findings"]]
    assert not any(group["stuck"] for group in dump["goroutines"])


def test_parked_goroutines_are_recorded_under_the_code_that_waits(start, method):
    target = start("idle", 10, kind="stripped")
    settled_account(target)
    profile = record("-p", target.pid, "-d", "500ms", "--goroutines")
    waited = profile.seconds("main.awaitOrders", thread="goroutines", wait="chan receive")
    assert waited == pytest.approx(10 * profile.duration, rel=0.01)
    assert profile.seconds("main.readPipe", wait="IO wait") == pytest.approx(waited / 10)
    assert re.search(r"goroutines were sampled at [\d.]+ Hz", profile.run.stderr)


def test_without_the_option_the_summary_offers_it(start):
    profile = record("-p", start("idle").pid, "-d", "100ms")
    assert "--goroutines" in profile.run.stderr and not profile.select(thread="goroutines")


def test_no_stack_is_wrong_while_goroutines_run_and_their_stacks_move(start):
    target = start("churn", 50)
    wait_until(lambda: sum(len(calls) > 2 for _, calls, _ in own_account(target).values()) > 30)
    profile = record("-p", target.pid, "-d", "1s", "--goroutines")
    samples = profile.select("main.churn", lambda s: "time.Sleep" in s.names, thread="goroutines")
    assert len(samples) > 10
    for sample in samples:
        calls = " ".join(name for name in sample.names if is_own(name))
        assert sample.whole and re.fullmatch(r"(main.ping main.pong )*main.ping main.churn", calls)


def test_an_unknown_version_gets_a_note_and_native_frames(spawn):
    program = Path(shutil.copy(build_go("go/waits.go"), "future"))
    program.write_bytes(re.sub(rb"go1\.\d\d\b", b"go1.99", program.read_bytes()))
    dump = dump_of(spawn("./future", "idle", ready=True))
    assert not dump["goroutines"] and any("another version" in note for note in dump["notes"])
    assert "main.main" in [frame["function"] for s in dump["stacks"] for frame in s["frames"]]


def test_memory_that_makes_no_sense_gets_a_note(spawn):
    target = spawn(build("go/impostor.c"), ready=True)
    dump = dump_of(target)
    assert not dump["goroutines"] and any("could not be read" in note for note in dump["notes"])
    assert record("-p", target.pid, "-d", "300ms", "--goroutines").select("main")
