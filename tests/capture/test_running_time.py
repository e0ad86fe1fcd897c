"""Running threads: their stacks with no stop, and what their time goes to."""

import json
import os
import signal
import time
from pathlib import Path

import pytest
from support import build, record, status_of, wait_until, wcprof
from support.cgroups import cpu_quota
from support.live import (
    Recording,
    children_of,
    cpu_seconds,
    launched_by,
    schedstat_of,
    state_of,
    suspend,
    threads_of,
)

needs_perf = pytest.mark.root("opens perf events on every CPU")


def start(spawn, *kinds, **options):
    return spawn(build("capture/running.c"), *kinds, ready=True, **options).pid


def on_one_cpu():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def times_stopped(pid, name):
    """A thread that never blocks gives up its CPU of its own accord only at a stop."""
    (status,) = [s for tid in threads_of(pid) if (s := status_of(pid, tid))["Name"] == name]
    return int(status["voluntary_ctxt_switches"])


def record_until_it_has_run(spawn, pid, seconds, *options):
    recording = Recording(spawn, "-p", pid, *options)
    goal = cpu_seconds(pid) + seconds
    wait_until(lambda: cpu_seconds(pid) > goal)
    return recording.finish()


@needs_perf
def test_a_pool_that_is_watched_through_counters_is_seen_to_move_and_to_stop(spawn):
    target = spawn(build("capture/pool.c"), ready=True)
    recording = Recording(spawn, "-p", target.pid, "--thread", "pool")
    maps = Path(f"/proc/{recording.pid}/maps")
    wait_until(lambda: maps.read_text().count("[perf_event]") >= 20)

    def watched_seconds():
        recording.await_ticks(5)
        began = time.monotonic()
        recording.await_ticks(30)
        return time.monotonic() - began

    print(file=target.stdin, flush=True)
    assert target.stdout.readline() == "ready\n"
    moved = watched_seconds()
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: all(state_of(target.pid, tid) == "T" for tid in threads_of(target.pid)))
    stopped = watched_seconds()
    profile = recording.finish()
    for tid in set(threads_of(target.pid)) - {target.pid}:
        assert profile.select("before", tid=tid, state="sleeping")
        assert profile.seconds("after", tid=tid, state="sleeping") > moved / 2
        assert profile.seconds("after", tid=tid, state="stopped") > stopped / 2


def test_the_method_and_its_reason_are_told(spawn, method):
    profile = record("-p", start(spawn, "compute"), "-d", "50ms")
    words = {"perf": "perf events, which need no stop", "ptrace": "ptrace stops, because perf"}
    assert any(comment.startswith(f"method: {words[method]}") for comment in profile.comments)


def test_only_the_ptrace_method_stops_a_running_thread(spawn, method):
    pid = start(spawn, "compute")
    before = times_stopped(pid, "compute")
    profile = record_until_it_has_run(spawn, pid, 0.1)
    assert profile.seconds("count") > 0.95 * profile.duration
    assert (times_stopped(pid, "compute") > before) == (method == "ptrace")


@needs_perf
@pytest.mark.alone
@pytest.mark.parametrize("duration", ["0", "100ms"])
def test_a_dump_stops_no_thread_that_is_on_a_cpu(spawn, duration):
    pid = start(spawn, "compute")
    wait_until(lambda: cpu_seconds(pid) > 0.01)
    before = times_stopped(pid, "compute")
    assert '"count"' in json.dumps(
        json.loads(wcprof("dump", "-p", pid, "-d", duration, "--json").stdout)
    )
    assert times_stopped(pid, "compute") == before


@needs_perf
def test_another_process_leaves_nothing_in_the_profile(spawn):
    start(spawn, "faults")
    profile = record_until_it_has_run(spawn, start(spawn, "compute"), 0.1, "-f", 1000)
    assert len({sample.labels["pid"] for sample in profile.samples}) == 1
    assert "touch_pages" not in profile.strings


@needs_perf
def test_page_faults_are_kernel_time_with_the_kernels_frames(spawn):
    pid = start(spawn, "faults", "compute")
    profile = record_until_it_has_run(spawn, pid, 0.4, "-f", 500, "--kernel")

    def kernel_share(thread):
        kernel, user = (profile.seconds(thread=thread, mode=mode) for mode in ("kernel", "user"))
        return kernel / (kernel + user)

    assert kernel_share("faults") > 0.6 and kernel_share("compute") < 0.2
    faults = profile.select("handle_mm_fault", mode="kernel", thread="faults")
    assert faults and all(sample.whole and "touch_pages" in sample.names for sample in faults)
    assert all(frame.file != "[kernel]" for s in profile.select(mode="user") for frame in s.frames)


def test_a_wait_for_a_cpu_is_not_time_in_the_call_that_it_follows(spawn, method):
    pid = start(spawn, "compute", "poll", preexec_fn=on_one_cpu)
    tid = threads_of(pid)[-1]
    began, before = time.monotonic(), schedstat_of(pid, tid)[1]
    profile = record("-p", pid, "-d", 1, "--thread", "poll")
    counted = schedstat_of(pid, tid)[1] - before
    unwatched = time.monotonic() - began - profile.duration
    # How long it queues depends on what else runs. The count leaves out a wait that has not ended.
    assert profile.seconds("poll_often", mode="queued") > max(counted - unwatched - 0.05, 0.2)
    assert profile.share(state="running", where=lambda sample: not sample.queued) < 0.05


@pytest.mark.alone
@pytest.mark.root("makes a cgroup")
def test_time_held_back_by_a_quota_is_throttled(spawn, method):
    with cpu_quota(0.1) as join:
        pid = start(spawn, "compute", preexec_fn=join)
        profile = record("-p", pid, "-d", 1, "--thread", "compute")
    assert profile.share("count", mode="throttled") > 0.75
    assert profile.share(where=lambda sample: not sample.queued) == pytest.approx(0.1, abs=0.04)


def test_state_chooses_among_the_modes(spawn, method):
    pid = start(spawn, "compute", "compute", preexec_fn=on_one_cpu)
    profile = record("-p", pid, "-d", 0.3, "--state", "Queued")
    assert {sample.labels["mode"] for sample in profile.samples} == {"queued"}
    assert profile.seconds() > 0.25


@pytest.mark.parametrize("kind, frame", [("holes", "past_untouched_pages"), ("deep", "go_deep")])
def test_stacks_that_the_kernel_cuts_short_are_whole(spawn, kind, frame, method):
    pid = start(spawn, kind, "compute")
    wait_until(lambda: all(schedstat_of(pid, tid)[0] > 0.01 for tid in threads_of(pid)[1:]))
    before = times_stopped(pid, "compute")
    profile = record_until_it_has_run(spawn, pid, 0.4)
    assert all(sample.whole and frame in sample.names for sample in profile.select(thread=kind))
    assert method == "ptrace" or times_stopped(pid, "compute") == before


def test_waits_of_microseconds_have_their_own_stack(spawn, method):
    profile = record_until_it_has_run(spawn, start(spawn, "ping", "pong"), 0.3, "-f", 1000)
    waits = profile.select("pass_back_and_forth", state="sleeping")
    assert waits and all("read" in sample.names for sample in waits)


def test_a_brief_wait_never_has_the_stack_of_another_call_with_its_arguments(spawn, method):
    profile = record_until_it_has_run(spawn, start(spawn, "ask", "answer"), 0.5, "-f", 2000)
    waits = profile.select("exchange", state="sleeping", syscall="read")
    assert waits and all("take_byte" in sample.names for sample in waits)


def test_a_brief_wait_in_d_state_has_its_own_stack(spawn, method):
    pid = start(spawn, "stalls")
    stalls = []

    def has_seen_enough():
        profile = Recording(spawn, "-p", pid, "-f", 2000, "--thread", "stalls", ticks=2000).finish()
        for sample in profile.select(state="uninterruptible"):
            stalls.extend([sample] * sample.count)
        return len(stalls) >= 100

    wait_until(has_seen_enough)
    # A thread's state and its place are two reads, and wcprof can be preempted between them.
    assert sum("usleep" in sample.names for sample in stalls) <= 0.03 * len(stalls)
    assert sum(sample.names[0] == "clone" for sample in stalls) >= 0.9 * len(stalls)


@needs_perf
def test_processes_that_live_for_a_millisecond_have_stacks():
    program = build("capture/brief.c")
    script = f"i=0; while [ $i -lt 300 ]; do {program}; i=$((i+1)); done"
    profile = record("-f", 299, "--", "sh", "-c", script)
    assert profile.seconds("work_briefly", mode="user") == pytest.approx(0.3, rel=0.4)
    assert all(sample.whole for sample in profile.select("work_briefly"))
    assert profile.share("[lost]") < 0.02


@needs_perf
def test_a_child_whose_samples_come_before_any_tick_has_its_programs_name(spawn):
    script = f"echo ready; read line; {build('capture/running.c')} compute; true"
    recording = Recording(spawn, "-f", 20, "--", "sh", "-c", script, ready=True)
    suspend(recording.pid)
    print(file=recording.process.stdin, flush=True)
    assert recording.process.stdout.readline() == "ready\n"
    (child,) = children_of(launched_by(recording.pid))
    wait_until(lambda: cpu_seconds(child) > 0.3)
    os.kill(recording.pid, signal.SIGCONT)
    recording.await_ticks(2)
    recording.process.stdin.close()
    samples = recording.finish(None).select("compute")
    assert {sample.labels["process"] for sample in samples} == {"running"}


@needs_perf
def test_a_full_ring_loses_stacks_but_no_time(spawn):
    pid = start(spawn, "compute")
    recording = Recording(spawn, "-p", pid, "-f", 2000, "--thread", "compute")
    suspend(recording.pid)
    goal = cpu_seconds(pid) + 1  # more than the rings of several CPUs hold
    wait_until(lambda: cpu_seconds(pid) > goal)
    os.kill(recording.pid, signal.SIGCONT)
    recording.await_ticks(10)
    profile = recording.finish()
    assert profile.seconds() == pytest.approx(profile.duration)
    assert profile.seconds("[lost]") > 0.1 and profile.seconds("count") > 0
    assert any("ran full" in comment for comment in profile.comments)


@pytest.mark.alone
def test_time_on_a_cpu_is_no_more_than_the_cores_have(spawn, method):
    target = spawn(build("record/crowd.c"), 100, 0, ready=True, preexec_fn=on_one_cpu)
    began = time.monotonic()
    profile = record("-p", target.pid, "-d", 1.5, "--thread", "busy-*")
    assert time.monotonic() - began < 1.5 + 2
    assert profile.seconds(state="running") == pytest.approx(150, rel=0.01)
    assert 0.7 < profile.seconds(where=lambda sample: not sample.queued) / 1.5 < 1.15
    assert profile.share("spin") > 0.95


@needs_perf
def test_the_rings_take_none_of_the_targets_locked_memory(spawn):
    """They would on Linux 5.10, which scripts/test-vm boots."""
    limited = "prlimit", "--memlock=262144", "setpriv", "--bounding-set=-ipc_lock"
    target = spawn(*limited, build("safety/locked_memory.c"), ready=True)
    recording = Recording(spawn, "-p", target.pid)
    assert "[perf_event]" in Path(f"/proc/{recording.pid}/maps").read_text()
    print(file=target.stdin, flush=True)
    assert target.stdout.readline() == "ready\n"
    recording.finish()
