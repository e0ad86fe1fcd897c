"""Every thread, every tick: the profile against what the target measures of itself."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from support import ROOT, build, record, status_of, wait_until
from support.filesystems import slow_filesystem, stalling_filesystem
from support.live import Recording, cpu_seconds, schedstat_of, state_of, threads_of

# Under emulation, a launched program has run for some 50 ms when wcprof takes its first sample.
TOLERANCE = 0.03 if "WCPROF_TEST_EMULATED" in os.environ else 0.01
# From the timer's expiry until a thread has been read, on a virtual CPU that was idle.
SAMPLE_DELAY_S = 100e-6


def profile_one_fread(spawn, *arguments):
    target = spawn(build("record/one_fread.c", "-O0"), *arguments, ready=True)
    recording = Recording(spawn, "-p", target.pid)
    print(file=target.stdin, flush=True)
    assert target.stdout.readline() == "ready\n"
    return recording.finish()


def check_one_fread(profile):
    source = (ROOT / "tests/targets/record/one_fread.c").read_text().split("\n")

    def line_in_main(sample):
        return next((source[f.line - 1] for f in sample.frames if f.name == "main"), "")

    def at_the_line(sample):
        return "the line" in line_in_main(sample)

    due, taken = profile.ticks()
    assert profile.count() == taken >= 0.95 * due
    assert profile.whole_share() == 1
    inside = profile.count(where=at_the_line)
    assert inside >= 10
    assert profile.count(where=lambda s: at_the_line(s) and s.names[0] == "read") >= 0.95 * inside
    # The rest is the wait for us, on either side.
    assert profile.count(where=lambda s: "getchar" in line_in_main(s)) + inside >= taken - 1
    return profile.seconds(where=at_the_line, state="uninterruptible") / profile.seconds(
        where=at_the_line
    )


@pytest.mark.alone
def test_one_large_fread_from_the_page_cache(spawn):
    with open("large", "wb") as file:
        file.truncate(1 << 30)
    try:
        assert check_one_fread(profile_one_fread(spawn, "large")) < 0.5
    finally:
        os.remove("large")


@pytest.mark.alone
@pytest.mark.root("mounts a FUSE filesystem")
def test_one_large_fread_that_waits_for_io(spawn):
    with slow_filesystem(90000) as mount:
        assert check_one_fread(profile_one_fread(spawn, mount / "file")) > 0.5


# Each case lasts until chance accounts for well under half a point.
@pytest.mark.alone
@pytest.mark.parametrize(
    "rate, cycle, seconds, one_cpu",
    [
        pytest.param(1000, 0.047, 2, False, id="long phases"),
        pytest.param(250, 0.004, 10, False, id="cycle equals period"),
        pytest.param(199, 1.01, 3, True, id="one shared CPU"),
        pytest.param(
            *(2000, 0.0233, 2, True),
            id="one shared CPU at a high rate",
            marks=pytest.mark.root("takes a real-time priority"),
        ),
    ],
)
def test_shares_match_the_programs_own_measure(rate, cycle, seconds, one_cpu, method):
    def pin():
        if one_cpu:
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    program = build("record/phases.c")
    profile = record("-f", rate, "--no-children", "--", program, cycle, seconds, preexec_fn=pin)
    truth = json.loads(profile.run.stdout)
    margin = TOLERANCE + SAMPLE_DELAY_S / cycle
    for function in "compute", "crunch", "stall", "rest":
        assert profile.share(function) == pytest.approx(truth[function], abs=margin), function
    for state in "running", "uninterruptible", "sleeping":
        assert profile.share(state=state) == pytest.approx(truth[state], abs=margin), state
    assert profile.seconds() == pytest.approx(truth["seconds"], rel=TOLERANCE)


@pytest.mark.parametrize(
    "busy, idle",
    [(0, 0), (1, 1000), pytest.param(4 * os.cpu_count(), 0, marks=pytest.mark.alone)],
)
def test_each_threads_total_is_the_time_watched(spawn, busy, idle, method):
    target = spawn(build("record/crowd.c"), busy, idle, ready=True)
    profile = record("-p", target.pid, "-d", 1)
    totals = dict.fromkeys(map(str, threads_of(target.pid)), 0)
    for sample in profile.samples:
        totals[sample.labels["tid"]] += sample.seconds
    assert list(totals.values()) == pytest.approx([1] * len(totals), rel=0.01)
    assert profile.seconds("spin", state="running") == pytest.approx(busy, rel=0.01)
    assert profile.seconds("wait_for_ever", syscall="pause") == pytest.approx(idle, rel=0.01)
    if busy > os.cpu_count():
        assert profile.share("spin", mode="queued") > 0.5 and "queued" in profile.run.stderr


def start_idle_crowd(spawn, count):
    target = spawn(build("record/crowd.c"), 0, count, ready=True)
    wait_until(lambda: all(state_of(target.pid, tid) == "S" for tid in threads_of(target.pid)))
    return target


def test_idle_threads_are_never_woken(spawn, method):
    target = start_idle_crowd(spawn, 100)
    before = [schedstat_of(target.pid, tid) for tid in threads_of(target.pid)]
    assert record("-p", target.pid, "-d", 0.3).whole_share() == 1
    assert [schedstat_of(target.pid, tid) for tid in threads_of(target.pid)] == before


@pytest.mark.alone
def test_a_thread_taken_for_idle_loses_no_running_time(spawn, method):
    target = start_idle_crowd(spawn, 200)
    rare = next(t for t in threads_of(target.pid) if status_of(target.pid, t)["Name"] == "rare")
    before = sum(schedstat_of(target.pid, rare)[:2])
    recording = Recording(spawn, "-p", target.pid, "-f", 1000)
    for _ in range(8):
        recording.await_ticks(50)
        print(file=target.stdin, flush=True)
        assert target.stdout.readline() == "ready\n"
    profile = recording.finish()
    ran = sum(schedstat_of(target.pid, rare)[:2]) - before
    # A stop counts as running time, though the scheduler leaves it out.
    stopped = profile.count(thread="rare", state="running") * SAMPLE_DELAY_S * (method == "ptrace")
    assert 0.97 * ran < profile.seconds(thread="rare", state="running") < 1.03 * ran + stopped
    assert profile.seconds("burst") > 0.8 * ran
    assert profile.seconds(thread="rare") == pytest.approx(profile.duration)


@pytest.mark.alone
def test_short_runs_of_many_threads_are_seen(spawn, method):
    target = spawn(build("capture/running.c"), *["bursts"] * 200, ready=True)
    recording = Recording(spawn, "-p", target.pid, "-f", 499)
    start, before = time.monotonic(), cpu_seconds(target.pid)
    recording.await_ticks(1000)
    load = (cpu_seconds(target.pid) - before) / (time.monotonic() - start)
    profile = recording.finish()
    ran = profile.seconds(state="running", where=lambda sample: not sample.queued)
    assert ran / profile.duration == pytest.approx(load, rel=0.05)
    assert profile.seconds("burst", where=lambda sample: not sample.queued) > 0.7 * ran


@pytest.mark.root("mounts a FUSE filesystem")
def test_what_runs_during_a_slow_start_is_not_counted(spawn, method):
    with stalling_filesystem() as mount:
        shutil.copy(build("capture/running.c"), "source")
        target = spawn(mount / "running", *["bursts"] * 50, ready=True)
        wait_until(lambda: cpu_seconds(target.pid) > 0.01)
        Path("source/stall").touch()
        start, before = time.monotonic(), cpu_seconds(target.pid)
        profile = record("-p", target.pid, "-f", 1000, "-d", 0.3)
        load = (cpu_seconds(target.pid) - before) / (time.monotonic() - start)
    ran = profile.seconds(state="running", where=lambda sample: not sample.queued)
    assert 0 < ran / profile.duration < 1.5 * load
    assert not profile.select("[lost]")


@pytest.mark.alone
@pytest.mark.root("lowers its nice value")
def test_wcprof_keeps_a_share_of_an_overloaded_machine(spawn):
    target = spawn(build("record/crowd.c"), 0, 0, ready=True)
    recording = Recording(spawn, "-p", target.pid)

    def nice():
        return max(os.getpriority(os.PRIO_PROCESS, tid) for tid in threads_of(recording.pid))

    one_cpu = {max(os.sched_getaffinity(0))}
    load = spawn(
        build("record/crowd.c"), 200, 0, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)
    )
    wait_until(lambda: nice() <= -4)
    load.kill()
    wait_until(lambda: nice() > -4)
    recording.finish()


def test_a_renice_of_wcprof_stays(spawn):
    target = spawn(build("record/crowd.c"), 0, 0, ready=True)
    recording = Recording(spawn, "-p", target.pid)
    os.setpriority(os.PRIO_PROCESS, recording.pid, 19)
    recording.await_ticks(150)
    assert os.getpriority(os.PRIO_PROCESS, recording.pid) == 19
    recording.finish()
