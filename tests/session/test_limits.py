"""A shortage of descriptors, or a file that /proc lacks, is never taken for an answer."""

import os
import resource
import signal
from collections import Counter

import pytest
from support import Profile, build, record, wait_until, wcprof
from support.dumps import settle
from support.filesystems import jammed_memory
from support.live import Recording, children_of, schedstat_of, state_of
from support.steps import STEP_IN_CHILD, run_in_steps


def descriptors(most):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def test_1500_processes_under_1024_descriptors(spawn):
    parent = spawn(build("long_runs/idlers.c"), 1500, ready=True)
    everyone = [parent.pid, *children_of(parent.pid)]
    wait_until(lambda: all(state_of(pid) == "S" for pid in everyone))
    for targets in [parent.pid, "--children"], everyone:
        profile = record("-d", "0.1", "-p", *targets, preexec_fn=descriptors(1024))
        seconds = Counter()
        for sample in profile.select("idle", where=lambda sample: sample.whole):
            seconds[int(sample.labels["pid"])] += sample.seconds
        assert seconds == pytest.approx(dict.fromkeys(everyone, 0.1))


def test_a_process_that_wakes_among_idle_ones_is_seen(spawn, method):
    parent = spawn(build("long_runs/idlers.c"), 300, ready=True)
    worker, victim, *_ = children_of(parent.pid)
    recording = Recording(spawn, "-p", parent.pid, "--children")
    recording.await_ticks(20)
    os.kill(victim, signal.SIGKILL)
    os.kill(worker, signal.SIGUSR1)
    wait_until(lambda: schedstat_of(worker)[0] > 0.1 and state_of(worker) == "S")
    recording.await_ticks(20)
    profile = recording.finish()
    assert profile.seconds(pid=worker) == pytest.approx(profile.duration)
    due, taken = profile.ticks()  # it cannot be seen while wcprof has no CPU
    assert profile.seconds("work", state="running") > 0.07 - (due - taken) / 99
    assert profile.seconds("work", syscall="read") > 0 < profile.seconds("idle", pid=victim)
    assert profile.seconds(pid=victim) < profile.duration - 0.1


@pytest.mark.root("to mount a FUSE file system")
def test_a_process_whose_memory_is_locked_up_hides_no_other(spawn):
    healthy = spawn(build("long_runs/service.c"), ready=True)
    settle(healthy.pid)
    with jammed_memory(spawn) as jammed:
        profile = record("-p", jammed, healthy.pid, "-d", "0.1")
    assert profile.seconds("idle", pid=healthy.pid) == pytest.approx(0.1)
    assert profile.seconds(thread="queuer", state="uninterruptible") == pytest.approx(0.1)
    assert "its memory is locked up" in profile.run.stderr


def test_too_few_descriptors_are_refused(spawn):
    run = wcprof("-p", spawn("cat").pid, status=1, preexec_fn=descriptors(12))
    assert "ulimit -n" in run.stderr


def test_running_out_of_descriptors_ends_no_process(spawn):
    target = spawn(build("long_runs/service.c"), ready=True)
    recording = Recording(spawn, "-p", target.pid, preexec_fn=descriptors(100))
    resource.prlimit(recording.pid, resource.RLIMIT_NOFILE, (3, 100))
    recording.await_ticks(30)
    resource.prlimit(recording.pid, resource.RLIMIT_NOFILE, (100, 100))
    recording.await_ticks(3)
    profile = recording.finish()
    assert profile.seconds(thread="idle") == pytest.approx(profile.duration)
    assert any("Too many open files" in comment for comment in profile.comments)


def test_children_are_found_on_a_kernel_that_does_not_list_them(spawn):
    shim = build("long_runs/no_children.c", "-shared", "-fPIC", "-U_FORTIFY_SOURCE")
    env = os.environ | {"LD_PRELOAD": str(shim), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    script = "exec 3<&0; (cat <&3; true) | tr a b & echo ready; sleep 60"
    target = spawn("sh", "-c", script, ready=True)
    spawn("tail", "-f", "/dev/null")

    def names(*options):
        return {sample.labels["process"] for sample in record(*options, env=env).samples}

    family = {"sh", "cat", "tr", "sleep"}
    wait_until(lambda: names("-p", target.pid, "--children", "-d", "50ms") == family)
    script = f"(tail -f /dev/null >/dev/null 2>&1 &); {STEP_IN_CHILD}"
    run_in_steps(spawn, "-o", "out.prof", "--", "sh", "-c", script, ticks=60, env=env)
    assert {each.labels["process"] for each in Profile("out.prof").samples} == {
        "sh",
        "tail",
        "head",
    }
