"""wcprof never hangs, whatever the target does, and its profile stays true."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import WCPROF, Profile, build, record, status_of, wait_until
from support.filesystems import jammed_memory, memory_to_jam, stalling_filesystem
from support.live import Recording, assert_untouched, samplers_of, state_of, threads_of


def both_endings(spawn, pid, *options, rate=2000):
    """Profiles of a run that -d ends and of one that Ctrl-C ends, each within two seconds."""
    arguments = ["-p", pid, "-f", rate, *options]
    start = time.monotonic()
    timed = record(*arguments, "-d", "400ms")
    assert time.monotonic() - start < 0.4 + 2
    assert timed.duration == pytest.approx(0.4)
    recording = Recording(spawn, *arguments, ticks=1)
    return timed, recording.finish(timeout=2)


def churn(spawn, mode):
    return spawn(build("safety/churn.c"), mode, ready=True)


def assert_gets_on(target):
    """It still writes dots."""
    os.read(target.stdout.fileno(), 1 << 16)
    assert os.read(target.stdout.fileno(), 1)


def test_thousands_of_short_threads(spawn):
    target = churn(spawn, "short_threads")
    profile, _ = both_endings(spawn, target.pid)
    assert profile.seconds(tid=target.pid) == pytest.approx(0.4)
    assert profile.select("work_briefly") and profile.whole_share() > 0.9
    assert_untouched(target.pid)


@pytest.mark.parametrize(
    "mode", ["exec_from_leader", "exec_from_thread", "exec_after_leader_exits"]
)
def test_exec_in_the_middle_of_samples(spawn, mode):
    target = churn(spawn, mode)
    profile, _ = both_endings(spawn, target.pid, rate=5000)
    # On a busy machine, much of the time is spent queueing in the middle of an exec.
    assert profile.select("exec_again") and profile.share("[truncated]") < 0.1
    assert_gets_on(target)


def test_exit_from_a_thread_in_the_middle_of_samples(spawn):
    target = churn(spawn, "exits_from_thread")
    profile, _ = both_endings(spawn, target.pid, "--children", rate=5000)
    assert len({sample.labels["pid"] for sample in profile.samples}) > 2
    assert_gets_on(target)


def test_a_leader_that_exited_first(spawn):
    target = churn(spawn, "leader_exits")
    wait_until(lambda: state_of(target.pid) == "Z")
    profile, _ = both_endings(spawn, target.pid)
    assert profile.seconds() == profile.seconds("work_for_ever") == pytest.approx(0.4)


def test_vfork_and_posix_spawn_storm(spawn):
    target = churn(spawn, "spawn_storm")
    profile, _ = both_endings(spawn, target.pid, "--children")
    assert profile.seconds("main", pid=target.pid) > 0.9 * 0.4
    assert profile.select(process="true") and target.poll() is None


def test_a_thread_in_d_state_for_good(spawn):
    target = churn(spawn, "stuck")
    wait_until(lambda: state_of(target.pid) == "D")
    for mode in "running", "all":
        profile, _ = both_endings(spawn, target.pid, "--stop", mode)
        assert profile.share("stuck", state="uninterruptible") == 1
    assert_untouched(target.pid)


@contextlib.contextmanager
def frozen(pid, hierarchy, file, freeze, thaw, is_frozen):
    group = Path(hierarchy) / f"wcprof-test-{pid}"
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    try:
        (group / "cgroup.procs").write_text(str(pid))
        (group / file).write_text(freeze)
        wait_until(lambda: is_frozen(group))
        yield
    finally:
        (group / file).write_text(thaw)
        (group.parent / "cgroup.procs").write_text(str(pid))
        group.rmdir()


FREEZERS = {
    "cgroup2": (
        "cgroup.freeze",
        "1",
        "0",
        lambda g: "frozen 1" in (g / "cgroup.events").read_text(),
    ),
    "freezer": (
        "freezer.state",
        "FROZEN",
        "THAWED",
        lambda g: "FROZEN" in (g / "freezer.state").read_text(),
    ),
}


@pytest.mark.root("makes a cgroup")
@pytest.mark.parametrize("kind", FREEZERS)
def test_a_frozen_cgroup(spawn, kind):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    hierarchy = next((m[1] for m in mounts if kind in [m[2], *m[3].split(",")]), None)
    if not hierarchy:
        pytest.skip(f"no {kind} hierarchy is mounted")
    target = spawn(build("record/crowd.c"), 1, 0, ready=True)
    across = Recording(spawn, "-p", target.pid, "-f", 5000, output="across.prof")
    with frozen(target.pid, hierarchy, *FREEZERS[kind]):
        across.await_ticks(5)
        across.finish(timeout=2)
        profile, _ = both_endings(spawn, target.pid)
    assert profile.seconds("spin") == pytest.approx(0.4) and not profile.select(state="running")
    assert_untouched(target.pid)


@pytest.mark.root("mounts a FUSE filesystem")
def test_a_binary_on_a_mount_that_stops_answering(spawn):
    with stalling_filesystem() as mount:
        shutil.copy(build("record/crowd.c"), "source")
        target = spawn(mount / "crowd", 0, 2, ready=True)
        wait_until(lambda: all(state_of(target.pid, t) == "S" for t in threads_of(target.pid)))
        Path("source/stall").touch()
        profile, _ = both_endings(spawn, target.pid)
        assert profile.seconds("pause", state="sleeping") == pytest.approx(0.8)


@pytest.mark.root("mounts a FUSE filesystem")
def test_memory_that_is_locked_behind_such_a_mount(spawn):
    with jammed_memory(spawn) as pid:
        timed = record("-p", pid, "-d", "100ms")
    with jammed_memory(spawn) as pid:
        interrupted = Recording(spawn, "-p", pid).finish(timeout=2)
    for thread in "holder", "queuer":
        assert timed.seconds(thread=thread, state="uninterruptible") == pytest.approx(0.1)
    assert timed.select(thread="queuer", syscall="munmap")
    assert interrupted.select(thread="queuer", syscall="munmap")


@pytest.mark.root("mounts a FUSE filesystem")
def test_a_pause_and_a_resume_during_a_jam(spawn):
    with jammed_memory(spawn) as pid:
        recording = Recording(spawn, "-p", pid, ticks=1)
        for words in "Paused", "Sampling":
            recording.process.send_signal(signal.SIGUSR2)
            assert words in recording.process.stderr.readline()
    recording.await_ticks(20)
    assert recording.finish().seconds("main", state="sleeping") > 0.1


@pytest.mark.root("mounts a FUSE filesystem")
def test_sampling_goes_on_through_a_jam_that_begins_later(spawn, method):
    other = spawn(build("record/crowd.c"), 1, 0, ready=True)
    with memory_to_jam(spawn) as (pid, jam):
        recording = Recording(spawn, "-p", pid, other.pid)
        jam()
        recording.await_ticks(30)
        assert state_of(pid, threads_of(pid)[-1]) == "D", "the jam ended first"
    wait_until(lambda: len(threads_of(pid)) == 1 and len(samplers_of(recording.pid)) == 1)
    recording.await_ticks(10)
    profile = recording.finish()
    assert profile.seconds(thread="queuer", syscall="munmap") > 0.2
    assert profile.seconds(pid=other.pid, where=lambda sample: not sample.whole) < 0.1
    assert profile.select("main", pid=pid, syscall="pause"), "it has stacks again"


@pytest.mark.parametrize("tracer", ["strace", "gdb"])
def test_a_target_under_another_tracer(spawn, tracer, method):
    command = {
        "strace": ["strace", "-f", "-o", "/dev/null"],
        "gdb": ["gdb", "-nx", "-batch-silent", "-ex", "run", "--args"],
    }[tracer]
    script = f"echo $$; exec {build('record/crowd.c')} 1 2"
    outer = spawn(*command, "sh", "-c", script)
    pid = int(outer.stdout.readline())
    try:
        assert outer.stdout.readline() == "ready\n"
        wait_until(lambda: [state_of(pid, tid) for tid in threads_of(pid)] == list("SSSRS"))
        profile, _ = both_endings(spawn, pid)
        assert profile.seconds("wait_for_ever") == pytest.approx(0.8)
        assert profile.seconds("spin" if method == "perf" else "[running]") > 0.3
        assert ("debugger" in profile.run.stderr) == (method == "ptrace")
        assert status_of(pid)["TracerPid"] != "0"
    finally:
        os.kill(pid, signal.SIGKILL)


def test_two_wcprofs_at_once(spawn):
    target = spawn(build("record/crowd.c"), 1, 2, ready=True)
    first = Recording(spawn, "-p", target.pid, "-f", 500, output="first.prof")
    for profile in both_endings(spawn, target.pid, rate=500)[0], first.finish():
        busy = profile.select(thread="busy-2")
        assert sum(sample.seconds for sample in busy) == pytest.approx(profile.duration)
        assert all("spin" in s.names or s.names == ["[running]"] for s in busy)
    assert_untouched(target.pid)


def test_more_threads_than_the_descriptor_limit(spawn):
    target = spawn(build("record/crowd.c"), 1, 300, ready=True)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    profile = record("-p", target.pid, "-d", "200ms", preexec_fn=limit)
    assert profile.seconds("wait_for_ever") == pytest.approx(300 * 0.2, rel=0.01)
    assert profile.seconds("spin") == pytest.approx(0.2, rel=0.1)


@pytest.mark.root("makes a PID namespace")
def test_a_reused_process_id_is_not_followed():
    script = f"""
        sleep 60 & anchor=$!
        sleep 60 & first=$!
        sleep 0.02  # start times, which tell the two processes apart, are in hundredths
        {WCPROF} -f 1000 -o out.prof -p $anchor,$first & tool=$!
        until grep -qs sampler /proc/$tool/task/*/comm; do :; done
        sleep 0.05; kill -STOP $tool; kill $first; wait $first
        echo $((first - 1)) > /proc/sys/kernel/ns_last_pid
        md5sum /dev/zero & [ $! = $first ] || exit 1  # it runs, so the kernel samples it
        sleep 0.02; kill -CONT $tool; sleep 0.1; kill $tool; wait $tool
    """
    subprocess.run(["unshare", "-pf", "--mount-proc", "bash", "-c", script], check=True, timeout=30)
    assert {sample.labels["process"] for sample in Profile("out.prof").samples} == {"sleep"}
