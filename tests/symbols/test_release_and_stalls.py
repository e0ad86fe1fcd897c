"""wcprof lets go of the target's files, and no disk or server holds up a recording."""

import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from support import ROOT, WCPROF, Profile, build, wait_until, wcprof
from support.debug_files import (
    LIBRARY,
    NAPPER,
    WITH_DWARF,
    chunked_debuginfod,
    install,
    names_in,
    run,
    separate,
)
from support.dumps import settle
from support.filesystems import stalling_filesystem
from support.pauses import record_pauses

# It fails, and so does the recording, if the mount stays busy.
UNMOUNT = "for i in $(seq 400); do umount m 2>/dev/null && exit; sleep .05; done; exit 9"


def record_on_own_mount(script):
    Path("m").mkdir()
    whole = f"mount -t tmpfs none m; {script}; {UNMOUNT}"
    return record_pauses("--", "unshare", "-rm", "sh", "-ec", whole)


def test_a_program_that_has_exited_is_let_go_and_still_named(method):
    profile = record_on_own_mount(f"cp {build(NAPPER)} m/nap; m/nap")
    assert WITH_DWARF <= names_in(profile)


def test_so_are_its_debug_file_and_split_dwarf():
    source = ROOT / "tests/targets" / NAPPER
    flags = ["-g", "-O2", "-gsplit-dwarf", "-D_GNU_SOURCE", f"-fdebug-prefix-map={Path.cwd()}=."]
    run("gcc", *flags, f"-I{ROOT}/tests/targets", source, "-o", "nap")
    separate("nap", "nap.debug")
    run("objcopy", "--add-gnu-debuglink=nap.debug", "nap")
    profile = record_on_own_mount("mv nap nap.debug *.dwo m; m/nap")
    assert WITH_DWARF <= names_in(profile)


def test_a_library_that_is_unloaded_is_let_go():
    """Its host lives on in the second library."""
    library, host = build(NAPPER, *LIBRARY, "-DNAME=first"), build("symbols/library_host.c")
    script = f"cp {library} m/a.so; mkfifo out; exec 3<&0; {host} -1 m/a.so {library} <&3 >out &"
    script += ' trap "kill $!" EXIT; exec 4<out; read _ <&4; echo ready; read _ <&4'
    assert "first" in names_in(record_on_own_mount(script))


def test_a_root_directory_is_let_go():
    program = build(NAPPER, "-static")
    profile = record_on_own_mount(f"cp {program} m/nap; unshare -R m /nap")
    assert WITH_DWARF <= names_in(profile)


def test_the_map_of_generated_code_is_let_go():
    program = build("symbols/generator.c", "-fno-omit-frame-pointer", "-static")
    script = f"mkdir m/tmp; cp {program} m/jit; mkfifo in out; unshare -R m /jit <in >out & p=$!"
    script += "; exec 3>in; read at <out; echo $at 8 made >m/tmp/perf-$p.map"
    script += "; echo ready; read _; exec 3>&-; wait"
    assert "made" in names_in(record_on_own_mount(script))


def test_a_program_that_returns_keeps_its_frames():
    program = install("nap")
    profile = record_pauses("--", "sh", "-c", f"{program}; sleep .4; {program}", pauses=2)
    assert len({sample.labels["pid"] for sample in profile.select("private_nap")}) == 2
    paths = [profile.strings[mapping.filename] for mapping in profile.message.mapping]
    assert paths.count(str(program)) == 1


def callers_of(pid):
    dump = json.loads(wcprof("dump", "--json", "-d", "0", "-p", pid).stdout)
    stack = next(thread["stack"] for thread in dump["threads"] if thread["tid"] == pid)
    return [frame["function"] for frame in dump["stacks"][stack]["frames"]]


@pytest.mark.root("mounts filesystems")
def test_a_disk_that_stalls_under_a_mapped_file(spawn):
    """An overlay is mapped like any local disk. The symbols lie far from all that is read early."""
    padding = "".join(f"padding_{i}: ret\n" for i in range(40000))
    Path("padding.s").write_text(padding + '.section .note.GNU-stack,""\n')
    for folder in "source", "empty", "disk":
        os.mkdir(folder)
    run("cp", build(NAPPER, *LIBRARY, str(Path("padding.s").resolve())), "source/nap.so")
    with stalling_filesystem():
        run("mount", "-t", "overlay", "none", "-o", "lowerdir=mounted:empty", "disk")
        try:
            library = Path("disk/nap.so").resolve()
            target = spawn(build("symbols/library_host.c"), -1, library, ready=True)
            profiler = spawn(
                WCPROF, "-p", settle(target.pid), "-o", "out.prof", stderr=subprocess.PIPE
            )
            wait_until(lambda: str(library) in Path(f"/proc/{profiler.pid}/maps").read_text())
            # Back in its event loop, it has finished loading.
            wait_until(lambda: "event_base_loop" in callers_of(profiler.pid)[:4])
            with open("mounted/nap.so") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            Path("source/stall").touch()
            profiler.send_signal(signal.SIGTERM)
            profiler.communicate(timeout=20)
        finally:
            Path("source/stall").unlink(missing_ok=True)
            run("umount", "-l", "disk")
    names = names_in(Profile("out.prof"))
    assert "poll" in names and "inlined_step" not in names


def test_a_download_holds_up_neither_sampling_nor_interval_files(spawn):
    program = install("nap")
    separate(program, "nap.debug")
    target, may_answer = spawn(program, ready=True), threading.Event()
    with chunked_debuginfod("nap.debug", before_answer=may_answer.wait) as environment:
        options = ["--debuginfod", "--every", "1s", "-o", "out.prof"]
        profiler = spawn(WCPROF, "-p", target.pid, *options, env=environment)
        try:
            first = wait_until(lambda: sorted(Path().glob("out*.prof")), timeout=8)[0]
        finally:
            may_answer.set()
        assert "private_nap" not in names_in(Profile(first))
        wait_until(lambda: WITH_DWARF <= names_in(Profile(sorted(Path().glob("out*.prof"))[-1])))
        profiler.terminate()
        profiler.wait()


def test_a_slow_download_of_unknown_size_is_awaited_after_the_program_has_gone():
    program = install("nap")
    separate(program, "nap.debug")
    with chunked_debuginfod("nap.debug", seconds=11.5) as environment:
        profile = record_pauses("--debuginfod", "--", program, env=environment)
    assert WITH_DWARF <= names_in(profile)
    assert "MB so far" in profile.run.stderr
