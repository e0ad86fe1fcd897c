"""Where names come from: debug files, debuginfod, and files that change, hide or hang."""

import os
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest
from support import WCPROF, build, record, wait_until
from support.debug_files import (
    LIBRARY,
    NAPPER,
    WITH_DWARF,
    build_id_of,
    by_build_id,
    debuginfod_environment,
    install,
    names_in,
    run,
    separate,
)
from support.dumps import settle
from support.filesystems import stalling_filesystem
from support.pauses import record_pauses
from support.servers import free_port

# Root reaches every mapped file through map_files. This takes that, and no other right, away.
NO_MAP_FILES = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"] * (os.geteuid() == 0)


def names_of(pid, *options, **more):
    return names_in(record("-p", settle(pid), "-d", "100ms", *options, **more))


def names_without_map_files(pid):
    result = run(*NO_MAP_FILES, WCPROF, "-p", str(settle(pid)), "-d100ms", "-o-", "--format=folded")
    return set(result.replace(" ", ";").split(";"))


@pytest.mark.parametrize("place", ["nap.debug", ".debug/nap.debug"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debuglink(spawn, place, build_id):
    program = install("nap", f"-Wl,--build-id={build_id}")
    separate(program, place)
    run("objcopy", f"--add-gnu-debuglink={place}", program)
    target = spawn(program, ready=True)
    assert WITH_DWARF <= names_of(target.pid)

    install(place, f"-Wl,--build-id={build_id}", "-DNAME=impostor")
    assert not {"impostor", "enter"} & names_of(target.pid)
    os.unlink(place)
    os.mkfifo(place)
    assert "poll" in names_of(target.pid)


@pytest.mark.parametrize("layout", [by_build_id, lambda _: "nap.debug", lambda _: "nap"])
def test_debug_dir(spawn, layout):
    program = install("nap")
    separate(program, Path("symbols") / layout(program))
    target = spawn(program, ready=True)
    assert WITH_DWARF <= names_of(target.pid, "--debug-dir", "symbols")


def test_mini_debug_info(spawn):
    program = install("nap")
    separate(program, "mini")
    run("objcopy", "-S", "--keep-symbol=private_nap", "mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", program)
    names = names_of(spawn(program, ready=True).pid)
    assert "private_nap" in names and "enter" not in names


def test_debuginfod_is_asked_only_on_request(spawn):
    program = install("nap")
    separate(program, "served/nap.debug")
    port = free_port()
    spawn("debuginfod", "-p", port, "-d", ":memory:", "-F", "served", env={"PATH": os.defpath})
    build_id = build_id_of(program)

    def is_served():
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return direct.open(f"http://127.0.0.1:{port}/buildid/{build_id}/debuginfo").read()
        except OSError:
            return False

    wait_until(is_served)
    target, environment = spawn(program, ready=True), debuginfod_environment(port)
    assert "private_nap" not in names_of(target.pid, env=environment)
    assert not Path("cache").exists()
    assert WITH_DWARF <= names_of(target.pid, "--debuginfod", env=environment)


def test_a_silent_debuginfod_is_reported_and_can_be_interrupted(spawn):
    program = install("nap", "-s")
    pid = settle(spawn(program, ready=True).pid)
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = [WCPROF, "-p", pid, "-d100ms", "--debuginfod", "-o-", "--format=folded"]
        environment = debuginfod_environment(server.getsockname()[1])
        profiler = spawn(*command, env=environment, stderr=subprocess.PIPE)
        assert any("asking debuginfod" in line for line in profiler.stderr)
        profiler.send_signal(signal.SIGINT)
        assert "gave up on debuginfod" in profiler.stderr.read()
        assert "poll" in profiler.stdout.read()


@pytest.mark.parametrize("replaced", [False, True])
def test_a_program_deleted_or_replaced(spawn, replaced):
    target = spawn(install("nap"), ready=True)
    os.unlink("nap")
    if replaced:
        install("nap", "-DNAME=impostor")
    assert WITH_DWARF <= names_of(target.pid)
    assert WITH_DWARF <= names_without_map_files(target.pid)


def test_a_replaced_library_is_recovered_from_memory(spawn):
    library = install("nap.so", *LIBRARY)
    target = spawn(build("symbols/library_host.c"), -1, library, ready=True)
    library.unlink()
    install("nap.so", *LIBRARY, "-DNAME=impostor")
    names = names_without_map_files(target.pid)
    assert {"enter", "main"} <= names and not {"impostor", "[truncated]"} & names
    assert any(name.startswith("nap.so+0x") for name in names)


def test_a_library_in_a_memfd(spawn):
    library = f"memfd:{build(NAPPER, *LIBRARY)}"
    target = spawn(build("symbols/library_host.c"), -1, library, ready=True)
    assert WITH_DWARF <= names_without_map_files(target.pid)


def test_another_library_at_the_same_address():
    libraries = [build(NAPPER, *LIBRARY, f"-DNAME={name}") for name in ("first", "later")]
    profile = record_pauses("--", build("symbols/library_host.c"), -1, *libraries, pauses=2)
    frames = [f for s in profile.samples for f in s.frames if f.name in ("first", "later")]
    assert {(f.name, Path(f.binary)) for f in frames} == set(zip(["first", "later"], libraries))


@pytest.mark.parametrize("name", [b"a b", b"new\nline", b"\xff\xfe", b"x (deleted)", b"back\\012"])
def test_odd_paths(spawn, name):
    library = install(Path(os.fsdecode(name)) / "nap.so", *LIBRARY)
    target = spawn(build("symbols/library_host.c"), -1, library, ready=True)
    wanted = {"enter"} if b"\\" in name else WITH_DWARF  # maps spells a newline just so
    assert wanted <= names_without_map_files(target.pid)


def test_programs_that_are_gone_before_they_are_named():
    first, later = (build(NAPPER, f"-DNAME={name}") for name in ("first", "later"))
    script = f"cp {first} x; ./x; rm x; cp {later} x; ./x; rm x"
    assert {"first", "later"} <= names_in(record_pauses("--", "sh", "-c", script, pauses=2))


def test_a_program_overwritten_in_place_lends_no_names():
    first, later = (build(NAPPER, f"-DNAME={name}") for name in ("first", "later"))
    script = f"cp {first} x; ./x; cp {later} x; ./x"
    profile = record_pauses("--", "sh", "-c", script, pauses=2)
    assert len({sample.labels["pid"] for sample in profile.select("later")}) == 1


def test_a_library_truncated_under_the_profiler():
    library = install("nap.so", *LIBRARY)
    script = f"{build('symbols/library_host.c')} -1 {library}; : > {library}"
    assert "main" in names_in(record_pauses("--", "sh", "-c", script))


def contained(spawn, script):
    """Runs a script in new user, mount and PID namespaces, and returns the id of its process."""
    outer = spawn("unshare", "-rmpf", "sh", "-ec", script, ready=True)
    return int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())


@pytest.mark.parametrize(
    "mount",
    ["--bind inside here", "-t overlay none -o lowerdir=inside:here here"],
    ids=["bind", "overlay"],
)
def test_a_container_with_another_file_at_the_same_path(spawn, mount):
    separate(install("inside/nap.so", *LIBRARY), "inside/nap.so.debug")
    run("objcopy", "--add-gnu-debuglink=inside/nap.so.debug", "inside/nap.so")
    impostor = install("here/nap.so", *LIBRARY, "-DNAME=impostor")
    pid = contained(spawn, f"mount {mount}; exec {build('symbols/library_host.c')} -1 {impostor}")
    assert WITH_DWARF <= names_of(pid)
    assert WITH_DWARF <= names_without_map_files(pid)


def test_a_chroot_has_its_own_debug_files_and_no_way_out(spawn):
    program = install("jail/nap", "-static")
    debug_file = Path("jail/usr/lib/debug") / by_build_id(program)
    separate(program, debug_file)
    pid = contained(spawn, "exec unshare -R jail /nap")
    assert WITH_DWARF <= names_of(pid)

    debug_file.symlink_to(debug_file.rename("outside.debug").resolve())
    assert "private_nap" not in names_of(pid)


@pytest.mark.root("mounts a FUSE filesystem")
def test_a_mount_that_stops_answering(spawn):
    install("source/nap.so", *LIBRARY)
    with stalling_filesystem() as mount:
        target = spawn(build("symbols/library_host.c"), -1, mount / "nap.so", ready=True)
        assert WITH_DWARF <= names_of(target.pid)

        Path("source/stall").touch()
        names = names_of(target.pid)  # which also waits for wcprof's pipes to close
    assert "poll" in names and any(name.startswith("nap.so+0x") for name in names)
