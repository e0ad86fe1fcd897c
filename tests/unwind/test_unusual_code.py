"""Call chains that lie on several stacks, and code that is not where its mappings suggest."""

import os
import signal
import time

import pytest
from support import build, wait_until
from support.live import Recording, cpu_seconds, suspend
from support.methods import refuse_mapping_queries
from support.paths import IS_ARM64
from support.stacks import CGO_CHAINS, STACKS, assert_chains, compile_with, stacks_of, start


def test_a_chain_on_three_stacks_is_whole(spawn, method):
    pid = start(spawn, build("stacks/places.c"), "stacks")
    chain = r"rest runtime_function \S+ on_second_stack \S+ on_three_stacks run_"
    assert_chains(pid, {"r-stacks": chain, "b-stacks": chain})


def test_go_and_c_call_each_other(spawn, method):
    program = compile_with("go", "build", "-o", "program", STACKS / "cgo.go", CGO_ENABLED="1")
    # On arm64, only a blocked thread's stack is followed, and only from C to Go.
    chains = {"b-c": CGO_CHAINS["b-c"]} if IS_ARM64 else CGO_CHAINS
    assert_chains(start(spawn, program), chains)


def assert_moved_code(pid, chain):
    for samples in stacks_of(pid, ["r-moved", "b-moved"]).values():
        for sample in samples:
            assert sample.whole and chain in " ".join(sample.names), sample.names


@pytest.mark.parametrize("flag", ["-pie", "-fuse-ld=lld", "-Wl,-z,noseparate-code"])
def test_code_that_was_copied_to_anonymous_memory_keeps_its_file(spawn, flag):
    pid = start(spawn, build("stacks/moved_code.c", flag), "copy")
    assert_moved_code(pid, "stay rest enter run_")


@pytest.mark.parametrize("container", ["archive", "program"])
def test_a_library_inside_another_file_is_found(spawn, tmp_path, container):
    program = build("stacks/moved_code.c")
    library = build("stacks/moved_code.c", "-DLIBRARY", "-shared", "-Wl,-e,embedded_entry")
    before = program.read_bytes() if container == "program" else b"PK"
    before += bytes(-len(before) % 4096)
    (tmp_path / "bundle").write_bytes(before + library.read_bytes() + bytes(1 << 16))
    pid = start(spawn, program, tmp_path / "bundle", str(len(before)))
    assert_moved_code(pid, "rest embedded_inner embedded_entry enter run_")


def start_plugins(spawn, *arguments):
    libraries = [build("stacks/plugins.c", f"-DWORK=work_{x}", "-shared", "-fPIC") for x in "ab"]
    return spawn(build("stacks/plugins.c"), *libraries, *arguments, ready=True).pid


def plugins_named(profile):
    """Such as "ab", for library a under the function that calls b."""
    return {
        "".join(name[-1] for name in sample.names if name[:-1] in ("work_", "call_"))
        for sample in profile.samples
    }


@pytest.mark.parametrize("pause, can_query", [(0, True), (0.005, True), (0.005, False)])
def test_a_library_loaded_in_the_place_of_another_gets_its_own_names(
    spawn, monkeypatch, method, pause, can_query
):
    """In a pause of wcprof, what it has just learnt of the mappings goes out of date."""
    if not can_query:
        refuse_mapping_queries(monkeypatch, method)
    pid = start_plugins(spawn)
    seen = set()

    def has_seen_both():
        recording = Recording(spawn, "-p", pid, "-f", 5000 if pause else 500, ticks=200)
        for _ in range(200 if pause else 0):
            recording.process.send_signal(signal.SIGSTOP)
            time.sleep(pause)
            recording.process.send_signal(signal.SIGCONT)
            time.sleep(0.001)
        seen.update(plugins_named(recording.finish()))
        return {"aa", "bb"} <= seen

    wait_until(has_seen_both)
    assert not {"ab", "ba"} & seen


@pytest.mark.root("opens perf events on every CPU")
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_library_whose_record_a_full_ring_dropped_gets_no_other_name(spawn):
    """It is loaded on a CPU whose ring is full, and then sampled on another."""
    pid = start_plugins(spawn, "keep")
    first, second = sorted(os.sched_getaffinity(0))[:2]

    def run_on(cpu, seconds):
        os.sched_setaffinity(pid, {cpu})
        goal = cpu_seconds(pid) + seconds
        wait_until(lambda: cpu_seconds(pid) > goal)

    os.sched_setaffinity(pid, {first})
    recording = Recording(spawn, "-p", pid, "-f", 200)
    suspend(recording.pid)
    run_on(first, 0.7)
    os.kill(pid, signal.SIGUSR1)
    run_on(first, 0.1)
    run_on(second, 0.1)
    os.kill(recording.pid, signal.SIGCONT)
    recording.await_ticks(2)
    run_on(second, 0.3)
    profile = recording.finish()
    assert any("ran full" in comment for comment in profile.comments)
    assert "ab" not in plugins_named(profile)
    assert profile.seconds("work_b", mode="user") > 0
