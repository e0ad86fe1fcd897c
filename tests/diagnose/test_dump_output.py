"""What `wcprof dump` prints, to people and to programs."""

import os
import re
import shutil
import subprocess
import tempfile

import pexpect
import pytest
from support import ROOT, WCPROF, build, wcprof
from support.dumps import Dump, settle
from support.live import NOBODY, await_ticks

GUIDE = (ROOT / "docs/hangs.md").read_text()


@pytest.fixture
def play(spawn):
    def start(scenario, source="hangs/locks.c"):
        return settle(spawn(build(source), scenario, ready=True).pid)

    return start


def documented_fields(kind):
    """For each field of an object: whether it is optional, and the kind of object that it holds."""
    table = GUIDE.split(f"### {kind}\n\n")[1].split("\n\n")[0]
    fields = {}
    for names, value in re.findall(r"^\| (`.*?) \| (.*) \|$", table, re.MULTILINE):
        inner = re.search(r"\[(\w+)\]\(#\1\)", value)
        for name in re.findall(r"`(\w+)`", names):
            fields[name] = "†" in names, inner and inner[1]
    return fields


def check_shape(value, kind, seen):
    fields = documented_fields(kind)
    assert {name for name in fields if not fields[name][0]} <= set(value) <= set(fields)
    seen.setdefault(kind, set()).update(value)
    for name, held in value.items():
        if fields[name][1] and held is not None:
            for each in held if isinstance(held, list) else [held]:
                check_shape(each, fields[name][1], seen)


def test_json_has_the_documented_shape(play):
    pids = [play("deadlock"), play("dead_owner")]
    pids += [play(scenario, "hangs/descriptors.c") for scenario in ("polls", "flock_of_parent")]
    seen = {}
    check_shape(Dump(",".join(map(str, pids)), "--children", "-d", "0"), "dump", seen)
    kinds = re.findall(r"^### (\w+)$", GUIDE.split("\n## JSON")[1], re.MULTILINE)
    assert seen == {kind: set(documented_fields(kind)) for kind in kinds}


@pytest.mark.root("to become another user")
def test_without_root_wchan_stands_for_the_kernel_stack(spawn):
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o755)
        tool, target = (shutil.copy(path, home) for path in (WCPROF, build("hangs/locks.c")))
        pid = settle(spawn(target, "deadlock", ready=True, cwd=home, **NOBODY).pid)
        command = [tool, "dump", "-d", "0", "-p", str(pid)]
        run = subprocess.run(command, capture_output=True, text=True, cwd=home, **NOBODY)
    if "ptrace_scope" in run.stderr:
        pytest.skip("Yama lets only root attach")
    assert re.match(r"Deadlock: 2 threads, for \d", run.stdout), run.stderr
    assert re.search(r"wchan: \w*futex", run.stdout) and "kernel:" not in run.stdout


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_on_a_terminal(play, no_color, coloured):
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    output = pexpect.run(f"{WCPROF} dump -d 0 -p {play('relock')}", env=environment)
    assert b"Deadlock" in output
    assert (b"\033[" in output) == coloured


def test_names_stay_text(spawn, tmp_path):
    program = tmp_path / "\033[2J\n\udcff"
    program.symlink_to(build("hangs/locks.c"))
    pid = settle(spawn(program, "shared_between_processes", ready=True).pid)
    assert "\033" not in wcprof("dump", "-p", pid, "-d", "0").stdout
    assert Dump(pid, "-d", "0")["threads"][0]["wait"]["parties"][0]["name"].startswith(r"\x1b[2J")


def test_target_that_exits_meanwhile_gets_no_verdict(spawn):
    target = spawn("cat")
    dump = spawn(WCPROF, "dump", "-d", "1m", "-p", target.pid, stderr=subprocess.PIPE)
    await_ticks(dump.pid, 2)
    target.stdin.close()
    output, errors = dump.communicate(timeout=20)
    assert (dump.returncode, output) == (1, "") and "exited while it was watched" in errors


def test_failure_to_write_is_reported(play):
    with open("/dev/full", "w") as full:
        options = dict(capture_output=False, stdout=full, stderr=subprocess.PIPE, status=1)
        assert "No space left" in wcprof("dump", "-p", play("relock"), "-d", "0", **options).stderr


def test_reader_that_has_gone_is_no_error(play):
    reader, writer = os.pipe()
    os.close(reader)
    options = dict(capture_output=False, stdout=writer, stderr=subprocess.PIPE)
    assert wcprof("dump", "-p", play("relock"), "-d", "0", **options).stderr == ""
    os.close(writer)


def test_idle_threads_are_folded_unless_they_are_asked_for(play):
    pid = play("polls", "hangs/descriptors.c")
    arguments = "dump", "-d", "0", "-p", f"{pid},{play('deadlock')}"
    folded = wcprof(*arguments).stdout.partition("\nThe other threads")[2]
    assert re.search(r"^  sleep \(\d+\) sleeps for 30 min +at in_sleep", folded, re.MULTILINE)
    assert "The other threads" not in wcprof(*arguments, "--thread", "*").stdout

    chosen = wcprof(*arguments, "--thread", "sl*").stdout
    assert chosen.startswith("Deadlock")
    assert re.findall(r"^(\S+) \(.*: sleeping for", chosen, re.MULTILINE) == ["sleep"]
    assert [each["name"] for each in Dump(pid, "-d0", "--thread", "sl*")["threads"]] == ["sleep"]
    assert "15 characters" in wcprof(*arguments, "--thread", "nobody", status=1).stderr
