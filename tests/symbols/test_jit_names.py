"""Generated code is named from perf-PID.map."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import ROOT, Profile, build, record, wait_until, wcprof
from support.dumps import settle
from support.live import Recording
from support.pauses import record_pauses
from support.synthetic import SyntheticProfile


@pytest.fixture
def generator(spawn):
    """A process in generated code: its id, the code's address, and the path of its map."""
    target = spawn(build("symbols/generator.c", "-fno-omit-frame-pointer"))
    path = Path(f"/tmp/perf-{target.pid}.map")
    address = target.stdout.readline().strip()
    yield settle(target.pid), address, path
    path.unlink(missing_ok=True)


def test_the_latest_line_names_the_frame(generator):
    pid, address, path = generator
    path.write_bytes(f"{address} 8 old\n\0junk\n{address} 8 new name\n".encode())
    assert record("-p", pid, "-d", "100ms").select("new name")


def test_a_line_that_comes_late_names_a_frame_that_was_shown_unnamed(generator, spawn):
    pid, address, path = generator
    recording = Recording(spawn, "-p", pid, ticks=5)
    recording.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: os.path.exists(recording.output))
    assert Profile(recording.output).select("[jit]")
    path.write_text(f"{address} 8 late\n")
    profile = recording.finish()
    assert profile.select("late") and not profile.select("[jit]")


def test_a_map_written_at_exit_names_a_childs_first_moments(method):
    program = build("symbols/generator.c", "-fno-omit-frame-pointer")
    samples = record("--", "sh", "-c", f"sleep 0.1; {program} compute; true").select(
        "compute_and_write_map"
    )
    Path(f"/tmp/perf-{samples[0].labels['pid']}.map").unlink()
    assert all("named at exit" in sample.names for sample in samples)


def test_a_fifo_in_place_of_the_map(generator):
    pid, _, path = generator
    os.mkfifo(path)
    assert record("-p", pid, "-d", "100ms").select("[jit]")


@pytest.mark.root("gives a file to another user")
def test_another_users_map_is_ignored(generator):
    pid, address, path = generator
    path.write_text(f"{address} 8 planted\n")
    os.chown(path, 12345, 12345)
    profile = record("-p", pid, "-d", "100ms")
    assert profile.select("called_back") and not profile.select("planted")


def test_unnamed_code_is_one_function_and_the_summary_gives_nodes_flag(spawn):
    script = """
        function burn(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
        burn(1e7); fs.writeSync(1, "ready\\n"); for (;;) burn(1e7);
    """
    profile = record("-p", spawn("node", "-e", script, ready=True).pid, "-d", "500ms")
    frames = [f for sample in profile.samples for f in sample.frames if "jit" in f.name.lower()]
    assert {f.name for f in frames if not f.binary} == {"[jit]"}
    assert "start node with --perf-basic-prof" in profile.run.stderr


@pytest.mark.parametrize(
    "library, process, cure",
    [
        ("/jdk/lib/server/libjvm.so", "shop", "`jcmd 100 Compiler.perfmap`"),
        ("/dotnet/libcoreclr.so", "shop", "DOTNET_PerfMapEnabled=1"),
        ("/lib/libc.so.6", "beam.smp", "+JPperf map"),
        ("/lib/libc.so.6", "shop", "/tmp/perf-100.map"),
    ],
)
def test_the_hint_fits_the_runtime(library, process, cure):
    profile = SyntheticProfile().add("[truncated] [jit]", 9, process=process)
    profile.add(f"{library}!wait", 1, process=process).add("/bin/node!main", 1, pid=200, tid=200)
    assert cure in wcprof("report", profile.save()).stdout


def test_node_in_a_container_that_is_gone_before_the_end():
    """Its map has another process id, in a /tmp of its own."""
    script = """
        function work() { fs.writeSync(1, "ready\\n"); fs.readSync(0, Buffer.alloc(1)); }
        work();
    """
    shell = 'mount -t tmpfs none /tmp; cd /tmp; exec node "$@"'
    options = "--perf-basic-prof", "--interpreted-frames-native-stack", "-e", script
    profile = record_pauses("--", "unshare", "-rmpf", "sh", "-ec", shell, "sh", *options)
    stacks = [sample.names for sample in profile.select("work")]
    assert any("node::Start" in names for names in stacks), profile


def test_a_jvm_that_keeps_frame_pointers_has_no_frame_added_or_left_out():
    subprocess.run(["javac", "-d", ".", ROOT / "tests/targets/stacks/Chain.java"], check=True)
    options = "+PreserveFramePointer +UnlockDiagnosticVMOptions +DumpPerfMapAtExit -Inline"
    options += " -BackgroundCompilation TieredStopAtLevel=1 +UseSerialGC"
    command = ["java", *(f"-XX:{option}" for option in options.split()), "Chain", 1200]
    profile = record("--no-runtimes", "-f", 1000, "--", *command)
    Path(f"/tmp/perf-{profile.samples[0].labels['pid']}.map").unlink()

    expected = ["level1", "level2", "take", "level3"]
    compiled = []
    for sample in profile.samples:
        calls = [re.sub(r".*\.(\w+)\(.*", r"\1", name) for name in reversed(sample.names)]
        if "level1" in calls and "level3" in calls:
            compiled.append((sample.whole, calls[calls.index("level1") :][:4]))
    compiled = [stack for stack in compiled if "Interpreter" not in stack[1]]
    assert compiled and [stack for stack in compiled if stack != (True, expected)] == []
