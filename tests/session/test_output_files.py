"""Where output goes: a file is replaced whole or not at all, and a stream is written in place."""

import fcntl
import gzip
import json
import os
import pty
import re
import resource
import select
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from support import WCPROF, Profile, build, wait_until, wcprof
from support.live import await_ticks
from support.steps import STEP, STEP_IN_CHILD, run_in_steps
from support.synthetic import SyntheticProfile

FOLDED = "main;work 1000000\n"


@pytest.fixture(autouse=True)
def saved_profile(in_tmp_path, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("spare")))
    SyntheticProfile().add("main work", 1).save("in.prof")


def write(path, **options):
    return wcprof("report", "in.prof", "--format", "folded", "-o", path, **options)


@pytest.mark.parametrize(
    "name, start",
    [
        ("a.htm", b"<!"),
        ("a.collapsed", b"main;"),
        ("a.prof.gz", b"\x1f\x8b"),
        ("a.TXT", b"Profile"),
        ("a.folded", b"main;"),
        ("a.html", b"<!"),
        ("a.x", b"\x1f\x8b"),
    ],
)
def test_the_extension_chooses_the_format(name, start):
    wcprof("report", "in.prof", "-o", name)
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["out.svg", "out.PNG", "out.json.gz", "app.py"])
def test_a_name_that_promises_another_kind_of_file_is_refused(name):
    run = wcprof("-o", name, "--", "touch", "ran", status=2)
    assert all(word in run.stderr for word in (".html", ".prof", ".txt", ".folded", ".json"))
    assert os.listdir() == ["in.prof"]
    assert write(name) and Path(name).read_text() == FOLDED


def test_a_program_is_never_replaced(spawn):
    shutil.copy("/bin/cat", "binary")
    Path("script").write_text("#!/bin/sh\n")
    Path("input").write_text("true\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for name, target in [
        ("binary", ["--", "./binary"]),
        ("binary", ["-d", "50ms", "-p", spawn("./binary").pid]),
        ("script", ["--", "true"]),
        ("./input", ["--", "sh", "input"]),
    ]:
        run = wcprof("-o", name, *target, status=125 if "--" in target else 1)
        assert f"will not replace {name}" in run.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_second_run_leaves_the_first_ones_default_file(spawn):
    pid = spawn("cat").pid
    wcprof("-p", pid, "-d", "50ms")
    assert f"Wrote wcprof-cat-{pid}_2.prof" in wcprof("-p", pid, "-d", "20ms").stderr
    durations = [Profile(f"wcprof-cat-{pid}{serial}.prof").duration for serial in ("", "_2")]
    assert durations == [0.05, 0.02]


@pytest.mark.parametrize("removal", ["rm -r build", "mv build old"])
def test_a_folder_that_is_made_again_gets_the_files(spawn, removal):
    os.mkdir("build")
    script = f"{removal}; mkdir build; {STEP}"
    run_in_steps(spawn, "-o", "build/a.prof", "-o", "build/a.json", "--", "sh", "-c", script)
    assert Profile("build/a.prof").seconds() > 0
    assert json.loads(Path("build/a.json").read_text())["traceEvents"]


def rescued(run):
    return [Path(path) for path in re.findall(r"Saved it as (\S+) instead", run.stderr)]


@pytest.mark.parametrize("then", ["true", "ln -s elsewhere build"])
def test_what_has_lost_its_place_is_saved_elsewhere(spawn, then):
    os.mkdir("build")
    os.mkdir("elsewhere")
    script = f"rmdir build; {then}; {STEP}"
    outputs = ["-o", "build/a.prof", "-o", "build/a.json"]
    run = run_in_steps(spawn, "-q", *outputs, "--", "sh", "-c", script, status=125)
    profile, trace = rescued(run)
    assert Profile(profile).seconds() > 0 and json.loads(trace.read_text())["traceEvents"]
    assert profile.parent == Path(os.environ["TMPDIR"]) and profile.stat().st_mode & 0o077 == 0
    assert not os.listdir("elsewhere")


@pytest.fixture
def full_pipe():
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    yield writer
    os.close(reader)
    os.close(writer)


def test_a_stalled_reader_is_given_up_and_costs_no_profile(spawn, full_pipe):
    options = ["-d", "50ms", "-o", "-", "-o", "kept.prof", "-p", spawn("cat").pid]
    run = wcprof(*options, status=1, capture_output=False, stdout=full_pipe, stderr=subprocess.PIPE)
    assert "its reader has stalled" in run.stderr
    assert Profile(*rescued(run)).duration == Profile("kept.prof").duration == 0.05


def test_signals_get_past_a_stalled_trace_and_stalled_messages(spawn, full_pipe):
    target = spawn(build("long_runs/churn.c"), 5000, ready=True)
    os.symlink("/dev/stdout", "live.json")
    options = ["-p", target.pid, "-f", 1000, "-o", "live.json", "-o", "kept.prof"]
    recorder = spawn(WCPROF, *options, stdout=full_pipe, stderr=full_pipe)
    await_ticks(recorder.pid, 300)
    recorder.terminate()
    wait_until(lambda: os.path.exists("kept.prof"))
    recorder.terminate()
    assert recorder.wait(30) == 1 and Profile("kept.prof").seconds() > 0


def test_a_reader_that_pauses_gets_the_whole_trace(spawn):
    target = spawn(build("long_runs/churn.c"), 5000, ready=True)
    options = ["-q", "-p", target.pid, "-f", 1000, "--format", "trace", "-o", "-"]
    recorder = spawn(WCPROF, *options, pipesize=4096)
    wait_until(lambda: select.select([recorder.stdout], [], [], 0)[0])
    await_ticks(recorder.pid, 200)
    recorder.terminate()
    assert json.load(recorder.stdout)["traceEvents"] and recorder.wait(30) == 0


def test_a_recording_ends_when_its_only_reader_has_gone(spawn):
    recorder = spawn(WCPROF, "-q", "-p", spawn("cat").pid, "-o", "-", stderr=subprocess.PIPE)
    await_ticks(recorder.pid, 2)
    recorder.stdout.close()
    assert recorder.wait(30) == 1 and "Broken pipe" in recorder.stderr.read()
    assert not os.listdir(os.environ["TMPDIR"])


@pytest.mark.parametrize("error", ["EISDIR", "EOPNOTSUPP"])
def test_a_file_system_without_nameless_files(spawn, error):
    shim = build("long_runs/no_nameless_files.c", "-shared", "-fPIC", f"-DREFUSAL={error}")
    env = os.environ | {"LD_PRELOAD": str(shim), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    pid = spawn("cat").pid
    for options in [], [], ["-o", "in.prof"]:
        assert "refused" in wcprof("-p", pid, "-d", "20ms", *options, env=env).stderr
    assert [Profile(name).duration for name in os.listdir()] == [0.02] * 3


def test_a_new_file_follows_the_umask():
    write("out", umask=0o027)
    assert stat.S_IMODE(os.stat("out").st_mode) == 0o640


def test_a_file_is_replaced_and_keeps_its_mode():
    Path("out").write_text("old")
    os.chmod("out", 0o604)
    with open("out") as reader:
        write("out")
        assert reader.read() == "old"
    assert Path("out").read_text() == FOLDED and stat.S_IMODE(os.stat("out").st_mode) == 0o604
    assert sorted(os.listdir()) == ["in.prof", "out"]


@pytest.mark.parametrize("exists", [True, False])
def test_own_links_are_followed(exists):
    os.mkdir("far")
    os.symlink("far/second", "first")
    os.symlink("real", "far/second")
    if exists:
        Path("far/real").touch()
    write("first")
    assert Path("first").is_symlink() and Path("far/real").read_text() == FOLDED


@pytest.mark.root("to give files to another user")
def test_another_users_link_is_refused_and_their_file_stays_theirs():
    Path("theirs").write_text("old")
    os.symlink("theirs", "link")
    for path in "theirs", "link":
        os.lchown(path, 1234, 1234)
    assert "another user's symbolic link" in write("link", status=1).stderr
    assert Path("theirs").read_text() == "old"
    write("theirs")
    assert os.stat("theirs").st_uid == 1234


def under_sudo(user):
    return os.environ | {"SUDO_UID": str(user)}


@pytest.mark.root("to give files to another user")
@pytest.mark.parametrize("path", ["link/out", "via/out", "last", "link/../folder/out"])
@pytest.mark.parametrize(
    "link_owner, folder_owner, sudo_user, followed",
    [(0, 1234, 0, True), (1234, 1234, 1234, True), (1234, 0, 1234, False), (1234, 0, 99, False)],
)
def test_every_link_in_a_path_is_judged(path, link_owner, folder_owner, sudo_user, followed):
    os.mkdir("folder")
    os.chown("folder", folder_owner, -1)
    Path("folder/out").write_text("old")
    os.symlink(os.path.abspath("folder"), "link")
    os.lchown("link", link_owner, -1)
    os.symlink("link", "via")
    os.symlink("link/out", "last")
    run = write(path, env=under_sudo(sudo_user), status=0 if followed else 1)
    assert Path("folder/out").read_text() == (FOLDED if followed else "old")
    assert followed or "link is another user's symbolic link" in run.stderr


def test_each_processs_file_goes_to_the_folder_that_was_checked(spawn):
    os.mkdir("first")
    os.mkdir("second")
    os.symlink("first", "link")
    script = f"ln -sfn second link; {STEP_IN_CHILD}; true"
    run = run_in_steps(spawn, "--format", "gperftools", "-o", "link/out", "--", "sh", "-c", script)
    assert len(os.listdir("first")) > 1 and not os.listdir("second")
    assert "first/out_" in run.stderr


@pytest.fixture
def shared_folder():
    os.mkdir("shared")
    os.chmod("shared", 0o1777)


@pytest.mark.root("to give files to another user")
@pytest.mark.parametrize("create", ["touch", "mkfifo"])
def test_a_name_that_another_user_took_in_a_shared_folder_is_refused(spawn, shared_folder, create):
    plant = f"{create} shared/out; chown 1234 shared/out; {STEP}"
    during = run_in_steps(spawn, "-o", "shared/out", "--", "sh", "-c", plant, status=125)
    before = write("shared/out", status=1)
    assert all("another user's, in a shared directory" in run.stderr for run in (during, before))
    assert os.stat("shared/out").st_size == 0 and Profile(*rescued(during)).seconds() > 0


@pytest.mark.root("to give files to another user")
@pytest.mark.parametrize("folder_owner, sudo_user", [(1234, 0), (0, 1234)])
def test_a_shared_folders_owner_and_the_sudo_user_are_trusted(
    shared_folder, folder_owner, sudo_user
):
    os.chown("shared", folder_owner, -1)
    Path("shared/out").touch()
    os.chown("shared/out", 1234, -1)
    write("shared/out", env=under_sudo(sudo_user))
    assert Path("shared/out").read_text() == FOLDED


@pytest.mark.parametrize(
    "path, cause",
    [
        ("missing/out.prof", "No such file or directory"),
        ("in.prof/out.prof", "Not a directory"),
        (".", "Is a directory"),
        ("./", "Is a directory"),
        ("loop", "Too many levels of symbolic links"),
        ("x" * 300, "File name too long"),
        ("locked", "Permission denied"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_program_runs(path, cause):
    if path == "locked" and os.geteuid() == 0:
        pytest.skip("root may write a read-only file")
    os.symlink("loop", "loop")
    Path("locked").touch(0o444)
    run = wcprof("-o", path, "--", "touch", "ran", status=125)
    assert f"cannot write {path}: {cause}" in run.stderr and not Path("ran").exists()


@pytest.mark.parametrize("path", ["-", "/dev/stdout"])
def test_standard_output_is_written_in_place(path):
    assert write(path).stdout == FOLDED
    Path("log").write_text("before\n")
    with open("log", "a") as log:
        write(path, capture_output=False, stdout=log)
    assert Path("log").read_text() == "before\n" + FOLDED


def record_cat(spawn, *outputs, **options):
    """Returns wcprof's exit status, its output and its messages."""
    recorder = spawn(WCPROF, *outputs, "--", "cat", stderr=subprocess.PIPE, text=False, **options)
    await_ticks(recorder.pid, 3)
    output, messages = recorder.communicate(timeout=30)
    return recorder.returncode, output, messages.decode()


def test_a_recording_to_standard_output_holds_nothing_else(spawn):
    status, output, messages = record_cat(spawn, "-o", "-")
    Path("out.prof").write_bytes(output)
    assert status == 0 and Profile("out.prof").seconds() > 0 and "Time by state" in messages


def test_a_named_pipe_is_written_in_place(spawn):
    os.mkfifo("pipe")
    reader = spawn("cat", "pipe")
    write("pipe")
    assert reader.stdout.read() == FOLDED and Path("pipe").is_fifo()


def test_a_named_pipe_that_nobody_reads_is_refused():
    os.mkfifo("pipe")
    assert "nothing reads this pipe" in write("pipe", status=1).stderr


def test_devices_are_written_in_place():
    write("/dev/null")
    assert "No space left on device" in write("/dev/full", status=1).stderr


@pytest.mark.parametrize("format, status", [("pprof", 2), ("gperftools", 2), ("folded", 0)])
def test_only_text_goes_to_a_terminal(format, status):
    with open((ends := pty.openpty())[0]), open(ends[1], "w") as terminal:
        streams = dict(capture_output=False, stdout=terminal, stderr=subprocess.PIPE)
        run = wcprof("report", "in.prof", "--format", format, status=status, **streams)
    assert ("to a terminal" in run.stderr) == bool(status)


def test_a_reader_that_left_ends_a_report_quietly_and_costs_a_recording_no_other_output(spawn):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        streams = dict(capture_output=False, stdout=pipe, stderr=subprocess.PIPE)
        assert not wcprof("report", "in.prof", status=-signal.SIGPIPE, **streams).stderr
        status, _, messages = record_cat(spawn, "-o", "-", "-o", "kept.prof", stdout=pipe)
    assert status == 125 and "cannot write to standard output: Broken pipe" in messages
    assert Profile("kept.prof").seconds() > 0


def test_being_killed_leaves_the_old_files_and_no_litter(spawn):
    Path("old.json").write_text("old")
    outputs = ["-o", "old.json", "-o", "new.prof"]
    recorder = spawn(WCPROF, *outputs, "--", "sh", "-c", "echo ready; read line", ready=True)
    recorder.kill()
    recorder.wait()
    assert sorted(os.listdir()) == ["in.prof", "old.json"] and Path("old.json").read_text() == "old"


def test_dying_in_the_middle_of_a_write_leaves_the_old_file_and_no_litter():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    Path("out").write_text("old")
    write("out", status=-signal.SIGXFSZ, preexec_fn=limit_files)
    assert sorted(os.listdir()) == ["in.prof", "out"] and Path("out").read_text() == "old"


@pytest.mark.parametrize("name", ["out.prof", "out.json", "out.html"])
def test_a_full_disk_leaves_the_old_file_and_says_so(name):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    os.mkdir("disk")
    fill = f"mount -t tmpfs -o size=4k none disk; cd disk; printf old > {name}"
    if subprocess.run([*private, fill], capture_output=True).returncode:
        pytest.skip("needs a mount namespace, for a tiny file system")
    script = f'{fill}; "$0" -q -o {name} -- sleep 0.1 || echo $?; ls -A; cat {name}'
    run = subprocess.run([*private, script, WCPROF], capture_output=True, text=True)
    assert run.stdout.split() == ["125", name, "old"]
    assert f"{name}: No space left on device; the old file is unchanged" in run.stderr


def test_a_link_planted_during_the_recording_is_replaced_and_not_followed():
    Path("victim").write_text("old")
    wcprof("-o", "out.prof", "--", "ln", "-s", "victim", "out.prof")
    assert Path("victim").read_text() == "old" and gzip.decompress(Path("out.prof").read_bytes())


def test_a_failed_write_is_reported_while_the_program_still_runs(spawn):
    options = ["-q", "-d", "50ms", "--format", "folded", "-o", "/dev/full"]
    recorder = spawn(WCPROF, *options, "--", "cat", stderr=subprocess.PIPE)
    assert select.select([recorder.stderr], [], [], 30)[0]
    assert "No space left on device" in recorder.stderr.readline()
    assert recorder.communicate("alive\n", timeout=30) == ("alive\n", "")
    assert recorder.returncode == 125
