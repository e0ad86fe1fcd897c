"""While no thread changes its state, the sampler sleeps through ticks and misses nothing."""

import os
import statistics
from pathlib import Path

import pytest
from support import build, wait_until
from support.live import Recording, sampler_wakeups

pytestmark = pytest.mark.root("opens perf events on every CPU")


def thread_events(recording):
    """How many rings it has besides those of the CPUs."""
    return Path(f"/proc/{recording.pid}/maps").read_text().count("[perf_event]") - os.cpu_count()


@pytest.mark.alone
@pytest.mark.parametrize("kind", ["spin", "wait"])
def test_each_change_is_seen_for_as_long_as_it_lasts(spawn, kind):
    target = spawn(build("capture/calm.c"), kind, ready=True)
    recording = Recording(spawn, "-p", target.pid, "-f", 1000)
    lengths = []
    for _ in range(5):
        wait_until(lambda: thread_events(recording))
        recording.await_ticks(6)
        print(file=target.stdin, flush=True)
        lengths.append(float(target.stdout.readline()))
    wakeups = sampler_wakeups(recording.pid)
    profile = recording.finish()
    assert profile.count() - wakeups > 100
    assert profile.seconds() == pytest.approx(profile.duration)
    # The target's answer wakes this test, which may then keep it queued after the time it measured.
    unqueued = [sample for sample in profile.samples if sample.labels.get("mode") != "queued"]
    errors = [
        abs(sum(s.seconds for s in unqueued if s.names.count("descend") == depth) - length)
        for depth, length in enumerate(lengths, 1)
    ]
    assert statistics.median(errors) < 0.003


def test_a_thread_that_begins_to_switch_often_is_rid_of_its_event(spawn):
    target = spawn("sh", "-c", "echo ready; read line; while :; do sleep 0.001; done", ready=True)
    recording = Recording(spawn, "-p", target.pid, "-f", 1000, "--no-children")
    wait_until(lambda: thread_events(recording))
    print(file=target.stdin, flush=True)
    wait_until(lambda: not thread_events(recording))
    assert recording.finish().seconds(syscall="read") > 0.05
