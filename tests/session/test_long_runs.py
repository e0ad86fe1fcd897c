"""--every, --keep, the two user signals, --paused and --delay."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import WCPROF, Profile, build, record, wait_until, wcprof
from support.dumps import settle


@pytest.fixture
def service(spawn):
    process = spawn(build("long_runs/service.c"), ready=True)
    settle(process.pid)
    return process


def move_on(service):
    print(file=service.stdin, flush=True)
    assert service.stdout.readline() == "ready\n"


def start(spawn, *options, **more):
    return spawn(WCPROF, *options, stderr=subprocess.PIPE, **more)


def await_line(recorder, words):
    while words not in (line := recorder.stderr.readline()):
        assert line, f"wcprof ended without saying: {words}"
    return line


def next_file(recorder):
    return Path(re.match(r"Wrote (\S+)\. ", await_line(recorder, "Wrote "))[1])


def snapshot(recorder):
    recorder.send_signal(signal.SIGUSR1)
    return Profile(next_file(recorder))


def await_sampler(recorder):
    wait_until(lambda: len(os.listdir(f"/proc/{recorder.pid}/task")) > 1)


def toggle(recorder, words):
    recorder.send_signal(signal.SIGUSR2)
    await_line(recorder, words)


def finish(recorder):
    recorder.terminate()
    recorder.stderr.read()
    assert recorder.wait(30) == 0


def profiles(pattern):
    return [Profile(path) for path in sorted(Path().glob(pattern))]


def ticks_taken(profile):
    return int(re.search(r"ticks taken: (\d+)", "\n".join(profile.comments))[1])


def test_no_tick_is_lost_or_counted_twice_at_the_seams(spawn):
    service = spawn(build("long_runs/service.c"), "spin", ready=True)
    wcprof("-p", service.pid, "-f", 500, "-d", 3, "--every", 1, "-o", "a.prof", "-o", "b.folded")
    names = sorted(os.listdir())
    assert all(re.fullmatch(r"[ab]-\d{8}T\d{6}Z(_2)?\.(prof|folded)", name) for name in names)
    parts = profiles("a-*")
    assert len(parts) == len(names) / 2 and len(parts) in (2, 3)
    assert sum(part.message.duration_nanos for part in parts) == 3 * 10**9
    for part in parts:
        assert part.count(thread="idle") == ticks_taken(part)
        assert part.seconds(thread="idle") == pytest.approx(part.duration, abs=1e-9)

    wcprof("report", *Path().glob("a-*"), "-o", "merged.prof")
    merged = Profile("merged.prof")
    assert merged.duration == 3
    for thread in "service", "idle", "spin":
        assert merged.seconds(thread=thread) == pytest.approx(3, abs=1e-9)
        assert merged.count(thread=thread) == sum(map(ticks_taken, parts))


def test_keep_removes_only_files_that_this_run_wrote(spawn, service):
    older = Path("a-20000101T000000Z.prof")
    older.write_text("an earlier run's")
    recorder = start(spawn, "-p", service.pid, "--every", "1s", "--keep", 2, "-o", "a.prof")
    taken_over = next_file(recorder)
    Path("new").write_text("somebody else's")
    Path("new").rename(taken_over)
    removed = next_file(recorder)
    next_file(recorder)
    next_file(recorder)
    finish(recorder)
    assert not removed.exists() and len(os.listdir()) == 4
    assert (older.read_text(), taken_over.read_text()) == ("an earlier run's", "somebody else's")


def test_two_runs_never_overwrite_each_other(spawn):
    targets = [spawn("cat").pid for _ in range(2)]
    options = ["--paused", "--every", "1h", "-o", "a.prof"]
    recorders = [start(spawn, "-p", pid, *options) for pid in targets]
    for recorder in recorders:
        await_line(recorder, "Paused")
    for recorder in recorders:
        toggle(recorder, "Sampling")
    for recorder in recorders:
        wait_until(lambda: snapshot(recorder).samples)
        finish(recorder)
    assert sorted(int(*pids_in(part.samples)) for part in profiles("a-*")) == sorted(targets)


def test_keep_1_never_trades_a_whole_interval_for_part_of_one(spawn, service):
    recorder = start(spawn, "-p", service.pid, "--every", 2, "--keep", 1, "-o", "a.prof")
    next_file(recorder)
    wait_until(lambda: snapshot(recorder).samples)
    assert max(part.duration for part in profiles("a-*")) > 1.2
    finish(recorder)
    assert max(part.duration for part in profiles("a-*")) > 1.2 and len(os.listdir()) <= 2


def test_each_interval_has_a_trace_of_its_own(service):
    wcprof("-p", service.pid, "-d", 2, "--every", 1, "-o", "a.json")
    traces = [json.loads(path.read_text())["traceEvents"] for path in sorted(Path().iterdir())]
    times = [[event["ts"] for event in events if "ts" in event] for events in traces]
    assert sum(max(each) - min(each) for each in times) == pytest.approx(2e6, rel=1e-3)


def test_an_interval_that_cannot_be_written_joins_the_next(spawn, service):
    os.mkdir("out")
    recorder = start(spawn, "-p", service.pid, "--paused", "--every", 1, "-o", "out/a.prof")
    await_line(recorder, "Paused")
    shutil.rmtree("out")
    toggle(recorder, "Sampling")
    await_line(recorder, "cannot write")
    move_on(service)
    os.mkdir("out")
    profile = Profile(next_file(recorder))
    assert profile.seconds("starting") > 0 and profile.seconds("serving") > 0
    finish(recorder)


def test_sigusr1_writes_the_profile_so_far_and_goes_on(spawn, service):
    recorder = start(spawn, "-p", service.pid, "-o", "a.prof")
    await_sampler(recorder)
    early = wait_until(lambda: snapshot(recorder).seconds("starting"))
    move_on(service)
    wait_until(lambda: snapshot(recorder).seconds("serving"))
    finish(recorder)
    profile = Profile("a.prof")
    assert profile.seconds("starting") >= early
    assert profile.seconds(thread="service") == pytest.approx(profile.duration)


def test_sigusr1_does_not_write_to_a_stream_twice(spawn, service):
    with open("stream.prof", "w") as stream:
        recorder = start(spawn, "-p", service.pid, "-o", "a.prof", "-o", "-", stdout=stream)
    await_sampler(recorder)
    snapshot(recorder)
    finish(recorder)
    assert Path("stream.prof").read_bytes() == Path("a.prof").read_bytes()


def test_sigusr2_pauses_and_the_pause_is_in_no_sample(spawn):
    service = spawn(build("long_runs/service.c"), "spin", ready=True)
    recorder = start(spawn, "-p", service.pid, "-o", "a.prof")
    await_sampler(recorder)
    wait_until(lambda: snapshot(recorder).seconds("starting"))
    toggle(recorder, "Paused")
    before = snapshot(recorder)
    move_on(service)
    assert snapshot(recorder).duration == before.duration
    toggle(recorder, "Sampling")
    wait_until(lambda: snapshot(recorder).seconds("serving"))
    finish(recorder)
    profile = Profile("a.prof")
    assert profile.seconds("starting") == before.seconds("starting")
    assert profile.seconds() == pytest.approx(3 * profile.duration)


def test_paused_skips_the_start_of_a_launched_program(spawn):
    recorder = start(spawn, "--paused", "-o", "a.prof", "--", build("long_runs/service.c"))
    assert f"kill -USR2 {recorder.pid}" in await_line(recorder, "Paused")
    assert recorder.stdout.readline() == "ready\n"
    move_on(recorder)
    resumed_at = time.time_ns()
    toggle(recorder, "Sampling")
    wait_until(lambda: snapshot(recorder).seconds("serving"))
    recorder.stdin.close()
    assert recorder.wait(30) == 0
    profile = Profile("a.prof")
    assert not profile.seconds("starting") and profile.message.time_nanos >= resumed_at


def test_delay_comes_before_the_duration(service):
    began = time.time_ns()
    profile = record("-p", service.pid, "--delay", "300ms", "-d", "200ms")
    assert profile.message.time_nanos - began > 0.29e9
    assert profile.duration == 0.2 == pytest.approx(profile.seconds("idle"))


def test_a_program_that_ends_within_the_delay_keeps_its_status():
    profile = record("--delay", "1h", "--", "sh", "-c", "exit 3", status=3)
    assert not profile.samples and "never began" in profile.run.stderr


@pytest.mark.parametrize("output", ["-", ".", "/dev/null"])
def test_every_needs_a_name_for_its_files(service, output):
    result = wcprof("-p", service.pid, "--every", "1m", "-o", output, status=2)
    assert "DIR/NAME.prof" in result.stderr


def pids_in(samples):
    return {sample.labels.get("pid") for sample in samples}


def test_churn_leaves_no_descriptors_behind(spawn):
    server = spawn(build("long_runs/churn.c"), 5000, ready=True)
    recorder = start(spawn, "-p", server.pid, "--children", "-f", 500, "-o", "a.prof")
    await_sampler(recorder)
    wait_until(lambda: len(pids_in(snapshot(recorder).samples)) > 300, 60)
    assert len(os.listdir(f"/proc/{recorder.pid}/fd")) < 150
    finish(recorder)
    assert not Profile("a.prof").select(where=lambda sample: "[jit]" in "".join(sample.names))


def test_children_that_ran_generated_code_leave_no_descriptors_behind(spawn):
    generator = build("symbols/generator.c", "-fno-omit-frame-pointer")
    loop = 'while :; do sleep 0.01 | "$0" >/dev/null; done'
    recorder = start(spawn, "-f", 500, "-o", "a.prof", "--", "sh", "-c", loop, generator)
    await_sampler(recorder)
    wait_until(lambda: len(pids_in(snapshot(recorder).select("called_back"))) > 70, 60)
    assert len(os.listdir(f"/proc/{recorder.pid}/fd")) < 70
