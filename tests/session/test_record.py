"""What a user of `wcprof -p` and `wcprof -- program` sees."""

import os
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pexpect
import pytest
from support import WCPROF, Profile, build, record, wait_until, wcprof
from support.dumps import settle
from support.live import (
    NOBODY,
    Recording,
    assert_untouched,
    cpu_seconds,
    launched_by,
    state_of,
    threads_of,
)
from support.steps import STEP, run_in_steps


@pytest.fixture
def crowd(spawn):
    process = spawn(build("record/crowd.c"), 1, 3, ready=True)
    await_spinning(process)
    settle(process.pid, but="busy-3")
    return process


def await_spinning(crowd):
    """Until its busy thread has had a CPU for several ticks."""
    goal = cpu_seconds(crowd.pid) + 0.05
    wait_until(lambda: cpu_seconds(crowd.pid) > goal)


def test_default_file_and_summary(spawn):
    target = spawn(build("record/crowd.c"), 1, 500, ready=True)
    wait_until(lambda: [state_of(target.pid, t) for t in threads_of(target.pid)].count("R") == 1)
    run = wcprof("-p", target.pid, "-d", "300 MS")
    name = f"wcprof-crowd-{target.pid}.prof"
    assert os.listdir() == [name]
    assert Profile(name).duration == pytest.approx(0.3)
    assert run.stdout == ""
    lines = run.stderr.splitlines()
    assert len(lines) <= 24
    assert len([line for line in lines if "idle-" in line]) == 1
    assert run.stderr.index("busy-500") < run.stderr.index("idle-")
    assert f"wcprof report {name}" in lines[-1]


def test_a_targets_name_cannot_steer_the_default_file(spawn):
    script = "printf '../\\033[2Jx' > /proc/$$/comm; echo ready; read line"
    target = spawn("sh", "-c", script, ready=True)
    run = wcprof("-p", target.pid, "-d", "50ms")
    assert os.listdir() == [f"wcprof-..__x1b_2Jx-{target.pid}.prof"]
    assert "\033" not in run.stderr


def test_quiet_prints_nothing(crowd):
    assert record("-q", "-p", crowd.pid, "-d", "50ms").run.stderr == ""


def test_progress_line_on_a_terminal(crowd):
    terminal = pexpect.spawn(str(WCPROF), ["-p", str(crowd.pid)], env={"TERM": "xterm"})
    terminal.expect(r"Recording crowd \(pid \d+\): \d+ s, 6 threads")
    assert b"\n" not in terminal.before
    terminal.sendintr()
    terminal.expect("Wrote wcprof-crowd")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, None])
def test_every_ending_leaves_a_complete_profile(spawn, crowd, how):
    recording = Recording(spawn, "-p", crowd.pid)
    await_spinning(crowd)
    recording.await_ticks(10)
    if not how:
        crowd.stdin.close()
    profile = recording.finish(how)
    assert profile.count("wait_for_ever") >= 3 and profile.count("spin") >= 1
    if how:
        assert_untouched(crowd.pid)


def test_several_processes_and_a_thread_id(spawn, crowd):
    other = spawn("sleep", 60)
    ids = f"{threads_of(crowd.pid)[-1]}, {other.pid}"
    profile = record("-p", ids, crowd.pid, "-d", "100ms")
    assert profile.seconds(pid=crowd.pid, process="crowd") == pytest.approx(0.6)
    assert profile.seconds(pid=other.pid) == pytest.approx(0.1)


def test_filters(crowd):
    profile = record("-p", crowd.pid, "-d", "100ms", "--thread", "IDLE-[01]", "--thread", "busy*")
    assert {s.labels["thread"] for s in profile.samples} == {"idle-0", "idle-1", "busy-3"}
    profile = record("-p", crowd.pid, "-d", "100ms", "--state", "Running, D")
    assert {s.labels["state"] for s in profile.samples} == {"running"}


@pytest.mark.parametrize("option", ["--stop=never", "--state=sleeping", "--thread=idle*"])
def test_no_thread_is_stopped_for_nothing(crowd, option, method):
    def times_blocked():
        path = f"/proc/{crowd.pid}/task/{threads_of(crowd.pid)[4]}/status"
        return Path(path).read_text().split("voluntary_ctxt_switches:")[1].split()[0]

    before = times_blocked()
    profile = record("-p", crowd.pid, "-d", "100ms", option)
    assert times_blocked() == before
    assert profile.seconds("wait_for_ever") > 0
    if option == "--stop=never":
        frame = "spin" if method == "perf" else "[running]"
        assert all({frame, "[running]"} & set(s.names) for s in profile.select(thread="busy-3"))


@pytest.mark.root("kernel stacks need CAP_SYS_ADMIN")
def test_kernel_frames(crowd):
    (sample,) = record("-p", crowd.pid, "-d", "50ms", "--kernel").select(thread="idle-0")
    kernel = [frame.name for frame in sample.frames if frame.file == "[kernel]"]
    assert any("pause" in name for name in kernel)
    assert sample.names[: len(kernel)] == kernel and "wait_for_ever" in sample.names


def test_launched_program_inherits_what_it_would_without_wcprof():
    def unusual_state():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        for ignored in signal.SIGCHLD, signal.SIGHUP:
            signal.signal(ignored, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 900))

    def show(*command):
        options = dict(input="in", capture_output=True, text=True, preexec_fn=unusual_state)
        run = subprocess.run(command, env=os.environ | {"X": "a b"}, **options)
        assert run.returncode == 0, run.stderr
        return run.stdout

    for program in (
        ["grep", "-E", "^(Sig(Blk|Ign)|Umask|Cpus_allowed:|NoNewPrivs)", "/proc/self/status"],
        ["cat", "-", "/proc/self/limits", "/proc/self/environ", "/proc/self/timerslack_ns"],
        ["ls", "/proc/self/fd"],
    ):
        assert show(WCPROF, "-q", "--", *program) == show(*program)


@pytest.mark.parametrize(
    "program, status",
    [
        (["sh", "-c", "exit 42"], 42),
        (["sh", "-c", "kill -KILL $$"], -signal.SIGKILL),
        (["sh", "-c", "ulimit -c 0; kill -SEGV $$"], -signal.SIGSEGV),
        (["sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE),
        (["sh", "-c", "kill -INT $$"], -signal.SIGINT),
        (["no-such-program"], 127),
        (["/etc/passwd"], 126),
    ],
)
def test_exit_status(program, status):
    wcprof("-o", "out.prof", "--", *program, status=status)
    assert os.path.exists("out.prof") == (status not in (126, 127))


def test_exit_status_of_a_program_that_dies_while_held():
    for _ in range(20):
        wcprof("-q", "-f", 10000, "-o", "/dev/null", "--", "sh", "-c", "exit 7", status=7)


def test_bad_output_is_refused_before_the_program_runs():
    run = wcprof("-o", "missing/out.prof", "--", "touch", "ran", status=125)
    assert "missing" in run.stderr and os.listdir() == []


def test_duration_writes_the_profile_and_then_waits(spawn):
    run = spawn(WCPROF, "-q", "-d", "100ms", "-o", "out.prof", "--", "sh", "-c", "read x; exit 5")
    wait_until(lambda: os.path.exists("out.prof"))
    assert Profile("out.prof").duration == pytest.approx(0.1)
    assert run.poll() is None
    run.stdin.close()
    assert run.wait() == 5


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_signals_to_wcprof_are_passed_on(spawn, how):
    script = "trap 'exit 9' TERM HUP INT; echo ready; while :; do sleep 0.01; done"
    recording = Recording(spawn, "--", "sh", "-c", script, ready=True)
    recording.await_ticks(3)
    assert recording.finish(how, status=9).seconds(process="sh") > 0


def test_children_are_followed_across_fork_exec_and_orphaning(spawn):
    program = build("long_runs/service.c")
    script = f"(sleep 60 >/dev/null 2>&1 &); sh -c 'exec {program} spin'; true"
    run_in_steps(spawn, "-o", "all.prof", "--", "sh", "-c", script, ticks=40)
    profile = Profile("all.prof")
    assert profile.seconds("spin", process="service") > 0
    assert profile.seconds(process="sleep", syscall="clock_nanosleep") > 0.1
    assert not [s for s in profile.samples if s.labels["process"].startswith("wcprof")]
    run_in_steps(spawn, "-o", "alone.prof", "--no-children", "--", "sh", "-c", script)
    assert {sample.labels["process"] for sample in Profile("alone.prof").samples} == {"sh"}


def test_no_orphan_is_missed_however_briefly_its_parent_lived(spawn, method):
    script = "for i in $(seq 100); do (sleep 60 >/dev/null 2>&1 &); done"
    script += f"; until [ $(pgrep -cx -g 0 sleep) = 100 ]; do :; done; {STEP}"
    run_in_steps(spawn, "-f", 2000, "-o", "out.prof", "--", "sh", "-c", script, ticks=300)
    profile = Profile("out.prof")
    assert len({s.labels["pid"] for s in profile.select(process="sleep")}) == 100


def test_a_thread_that_matches_nothing_is_an_error_with_near_names(crowd):
    run = wcprof("-q", "-p", crowd.pid, "-d", "50ms", "--thread", "busy-3-of-the-pool", status=1)
    assert "15 characters. The nearest: busy-3\n" in run.stderr and os.listdir() == []
    assert not record("-p", crowd.pid, "-d", "50ms", "--thread", "idle*", "--state", "R").samples


def test_a_parent_whose_children_do_the_work_gets_a_hint(spawn, crowd):
    parent = spawn("sh", "-c", "sleep 60 & echo ready; wait", ready=True)

    def hints(*options):
        return "add --children" in record("-d", "50ms", "-p", *options).run.stderr

    wait_until(lambda: state_of(parent.pid) == "S")
    assert hints(parent.pid) and not hints(crowd.pid)
    assert not hints(parent.pid, "--children") and not hints(parent.pid, "--no-children")


def test_arguments_are_saved_and_shown_only_on_request(spawn):
    command = ["sh", "-c", "echo ready; read line || sleep 0.05", "--password=private"]
    outputs = ["a.prof", "a.txt", "a.html", "a.json", "a.folded"]
    for target in ["--", *command], ["-d", "50ms", "-p", spawn(*command, ready=True).pid]:
        run = wcprof(*(f"-o{name}" for name in outputs), *target)
        saved = subprocess.check_output(["zcat", "-f", *outputs])
        assert b"password" not in saved + run.stderr.encode()
        shown = record("--args", *target)
        assert any(line.startswith(f"command: {' '.join(command)}") for line in shown.comments)


def test_children_of_an_attached_process(spawn):
    target = spawn("sh", "-c", "sleep 60 & echo ready; read x; tail -f /dev/null", ready=True)
    assert record("-p", target.pid, "-d", "50ms").seconds() == pytest.approx(0.05)
    recording = Recording(spawn, "-p", target.pid, "--children")
    print(file=target.stdin, flush=True)
    wait_until(lambda: subprocess.run(["pgrep", "-P", str(target.pid), "tail"]).returncode == 0)
    recording.await_ticks(5)
    assert {s.labels["process"] for s in recording.finish().samples} == {"sh", "sleep", "tail"}


def test_a_launched_program_outlives_wcprof(spawn):
    recording = Recording(spawn, "--", build("record/crowd.c"), 1, 0, ready=True)
    program = launched_by(recording.pid)
    recording.process.kill()
    recording.process.wait()
    assert_untouched(program)


@pytest.mark.root("to become another user")
def test_an_ordinary_user_profiles_their_own_process(spawn):
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o777)
        tool, program = (shutil.copy(path, home) for path in (WCPROF, build("record/crowd.c")))
        target = spawn(program, 1, 2, ready=True, **NOBODY)
        yama = Path("/proc/sys/kernel/yama/ptrace_scope")
        ways = [["--", "timeout", "1", program, "1", "2"]]
        if not yama.exists() or yama.read_text() == "0\n":
            ways.append(["-d", "1", "-p", str(target.pid)])
        for way in ways:
            with subprocess.Popen([tool, "-o", "p", *way], cwd=home, stdin=-1, **NOBODY) as run:
                assert run.wait() in (0, 124)
            profile = Profile(f"{home}/p")
            assert profile.seconds("spin", state="running") > 0.1
            assert profile.seconds("wait_for_ever", state="sleeping") > 0.2
        refused = subprocess.run([tool, "--kernel", "--", "true"], stderr=-1, text=True, **NOBODY)
        assert refused.returncode == 125 and "--kernel needs root" in refused.stderr
