"""A JVM's stacks, with its default flags: against known chains of calls, and against jstack."""

import os
import signal
from pathlib import Path

import pytest
from support import record
from support.dumps import settle
from support.java import IS_CHOSEN, each_variant, java, jstack, source_line, version

WORKER = "http-nio-8080-exec-1"


def own_frames(sample, program):
    """Outermost first."""
    return [frame for frame in reversed(sample.frames) if frame.file == f"{program}.java"]


def assert_calls_are_in_the_source(samples, program):
    for sample in samples:
        frames = own_frames(sample, program)
        for caller, callee in zip(frames, frames[1:]):
            called = callee.name.rpartition(".")[2]
            if caller.name != "Calls.throughC" and called != "<init>":
                assert f"{called}(" in source_line(caller), frames


def whole_share(samples):
    return sum(s.seconds for s in samples if s.whole) / sum(s.seconds for s in samples)


@each_variant
def test_running_stacks_are_whole_and_follow_the_source(spawn, method, variant):
    jvm = spawn(*java(variant, "Calls"), ready=True)
    profile = record("-p", jvm.pid, "-f", 2000, "-d", 1)
    # ZGC does not tell where it has moved a name to.
    names = {WORKER, WORKER[:15]} if "ZGC" in variant else {WORKER}
    assert {sample.labels["thread"] for sample in profile.select("Calls.serve")} <= names
    samples = profile.select(
        state="running", where=lambda s: s.labels["thread"] in names and s.names != ["[lost]"]
    )
    assert_calls_are_in_the_source(samples, "Calls")
    assert whole_share(samples) > 0.9, profile
    for sample in (sample for sample in samples if sample.whole):
        assert own_frames(sample, "Calls")[0].name == "Calls.serve", sample.names
        assert sample.names.index("Calls.serve") < sample.names.index("java.lang.Thread.run")
    for sample in profile.select("Calls.fromC", where=lambda sample: sample.whole):
        callers = sample.names[sample.names.index("Calls.fromC") :]
        assert callers.index("Java_Calls_throughC") + 1 == callers.index("Calls.throughC")
    assert profile.select("Calls.fromC") and profile.select("Calls.dispatch")


@pytest.mark.parametrize("stop", ["running", "all"])
def test_stops_find_a_thread_by_its_whole_name(spawn, stop):
    jvm = spawn(*java("Calls"), ready=True)
    profile = record("-p", jvm.pid, "-d", 0.5, "--stop", stop, "--thread", WORKER)
    assert profile.select("Calls.round", where=lambda sample: sample.whole), profile


def test_an_inlined_loop_has_its_own_frame(spawn):
    flags = ["-XX:-TieredCompilation", "-Xbatch", "-XX:CompileThreshold=200", "-Dloop=true"]
    jvm = spawn(*java(*flags, "Calls"), ready=True)
    profile = record("-p", jvm.pid, "-f", 2000, "-d", 0.3)
    looping = profile.select("Calls.wrapLoop", state="running")
    inside = [sample for sample in looping if sample.names[:2] == ["Calls.loop", "Calls.wrapLoop"]]
    assert sum(s.seconds for s in inside) > 0.8 * sum(s.seconds for s in looping), profile
    assert all("for (long i" in source_line(sample.frames[0]) for sample in inside)


@pytest.mark.parametrize("flag", ["-Xbatch", "-Xint", "-XX:-UsePerfData"][: 3 if IS_CHOSEN else 1])
def test_no_frame_is_wrong_while_code_is_replaced_and_unloaded(spawn, flag):
    eager = ["-XX:-TieredCompilation", "-XX:CompileThreshold=500", "-XX:+UseSerialGC"]
    jvm = spawn(*java(flag, *eager, "-XX:ReservedCodeCacheSize=3m", "Churn"), ready=True)
    recorder = ["-p", jvm.pid, "-f", 2000, "-d", 5 if IS_CHOSEN else 1.5]
    samples = record(*recorder).select(thread="main")
    assert jvm.stdout.readline() == "churned\n"
    assert_calls_are_in_the_source(samples, "Churn")
    for sample in samples:
        names = " ".join(sample.names).lower()
        assert not ("pink" in names and "blue" in names), sample.names
    assert any("Churn.main" in sample.names and sample.whole for sample in samples)


def java_frames(sample):
    frames = [frame for frame in sample.frames if not frame.address]
    return [(frame.name, Path(frame.file).name, frame.line) for frame in frames]


@each_variant
def test_blocked_stacks_are_those_of_jstack_though_the_jvm_is_stopped(spawn, variant):
    groups = "monitors locks native notified queue others pool".split()
    jvm = spawn(*java(variant, "Waits", *groups), ready=True)
    expected = jstack(settle(jvm.pid))
    os.kill(jvm.pid, signal.SIGSTOP)
    profile = record("-p", jvm.pid, "-d", 0.1)
    assert [sample.names for sample in profile.samples if not sample.whole] == []
    found = {int(sample.labels["tid"]): java_frames(sample) for sample in profile.samples}
    assert len(expected) > 30
    names = {sample.labels["thread"] for sample in profile.samples}
    assert {"a sleeper with a long name, café", "поток 🧵 with a long name"} < names
    assert {"Reference Handler", "Signal Dispatcher", "DestroyJavaVM"} < names
    for tid, frames in expected.items():
        frames = [(m, file if line else "", line) for m, file, line in frames]
        assert [(m, file if line else "", line) for m, file, line in found[tid]] == frames


@pytest.mark.parametrize("yields", [False, True])
def test_a_virtual_thread_shows_on_its_carrier(spawn, yields):
    if version() < 21:
        pytest.skip("needs JDK 21")
    jvm = spawn(*java("-Dvirtual=true", f"-Dyield={yields}", "Calls"), ready=True)
    samples = record("-p", jvm.pid, "-f", 2000, "-d", 1).select("Calls.round", state="running")
    assert_calls_are_in_the_source(samples, "Calls")
    assert whole_share(samples) > 0.9 or yields
    for sample in (sample for sample in samples if sample.whole):
        assert {"Calls.serve", "java.lang.VirtualThread.runContinuation"} < set(sample.names)
