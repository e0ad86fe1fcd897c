"""Python frames: right in every thread, among the native ones, and never mixed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import build, record, status_of, wait_until, wcprof
from support.dumps import family, settle
from support.pauses import record_pauses
from support.python import PYTHON, SCRIPTS, debian_only, has_gil, python_frames

STOPS = int(os.environ.get("WCPROF_TEST_STOPS", 1500))


def own_view(target):
    """Each thread's frames, by the target's sys._current_frames()."""
    print(file=target.stdin, flush=True)
    return json.loads(target.stdout.readline())


def blocked(spawn, *arguments, prefix=()):
    target = spawn(*prefix, PYTHON, SCRIPTS / "blocked.py", *arguments, ready=True)
    return target, family(settle(target.pid))[-1]


def assert_frames_match(target, profile):
    stacks = {sample.labels["thread"]: python_frames(sample) for sample in profile.samples}
    assert profile.whole_share() == 1
    assert all(python_frames(s) == stacks[s.labels["thread"]] for s in profile.samples)
    assert "main" in [name for name, _, _ in stacks.pop("first")]
    assert stacks == own_view(target)


@pytest.mark.parametrize("stop", ["auto", "never", "all"])
def test_blocked_threads_have_the_frames_and_names_that_python_gives(spawn, stop):
    target, pid = blocked(spawn)
    assert_frames_match(target, record("-p", pid, "-d", "50ms", "--stop", stop))


def test_perf_trampolines_add_no_frames(spawn):
    target = spawn(PYTHON, "-X", "perf", SCRIPTS / "troubles.py", "blocked_loop", ready=True)
    try:
        [sample] = record("-p", settle(target.pid), "-d", "50ms").select(thread="loop")
    finally:
        Path(f"/tmp/perf-{target.pid}.map").unlink(missing_ok=True)
    assert "handler" in sample.names and not [name for name in sample.names if "py::" in name]


def test_after_a_fork_from_a_thread(spawn):
    target, pid = blocked(spawn, "fork")
    assert_frames_match(target, record("-p", pid, "-d", "50ms"))


@pytest.mark.root("makes a PID namespace")
def test_in_a_container(spawn):
    target, pid = blocked(spawn, prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    assert_frames_match(target, record("-p", pid, "-d", "50ms"))


@pytest.mark.skipif(not shutil.which("py-spy"), reason="needs py-spy")
@pytest.mark.skipif(not has_gil(), reason="py-spy cannot read a free-threaded Python")
def test_py_spy_agrees(spawn):
    _, pid = blocked(spawn)
    profile = record("-p", pid, "-d", "50ms")
    peer = subprocess.run(["py-spy", "dump", "-j", "-p", str(pid)], capture_output=True, text=True)
    if peer.returncode:
        pytest.skip(f"py-spy cannot read this Python: {peer.stderr.strip()}")
    threads = {thread["thread_name"]: thread["frames"] for thread in json.loads(peer.stdout)}
    for name in "through_c", "recursive", "on_reentrant":
        own = [frame[1:] for frame in python_frames(*profile.select(thread=name))]
        assert own == [[frame["filename"], frame["line"]] for frame in threads[name]]


def test_native_frames_stay_in_order_and_blocked_threads_are_not_woken(spawn):
    _, pid = blocked(spawn)

    def switches():
        tids = os.listdir(f"/proc/{pid}/task")
        return [status_of(pid, tid)["voluntary_ctxt_switches"] for tid in tids]

    before = switches()
    [sample] = record("-p", pid, "-d", "50ms").select(thread="through_c")
    assert switches() == before
    order = "(sleep|select).*compare .*qsort.*ffi.* through_c .*_bootstrap .*start"
    assert re.search(order, " ".join(sample.names))
    interpreter = os.path.realpath(PYTHON)
    assert not [frame for frame in sample.frames if frame.binary == interpreter]


def test_no_runtimes_gives_the_native_stacks(spawn):
    _, pid = blocked(spawn)
    profile = record("-p", pid, "-d", "50ms", "--no-runtimes")
    assert profile.share("_PyEval_EvalFrameDefault") == 1
    assert not any(map(python_frames, profile.samples))
    assert max(len(sample.labels["thread"]) for sample in profile.samples) < 16


@debian_only
def test_a_greenlet_shows_its_own_frames(spawn):
    pid = settle(spawn(PYTHON, SCRIPTS / "troubles.py", "in_greenlet", ready=True).pid)
    [sample] = record("-p", pid, "-d", "50ms").select("legacy_lookup")
    assert len(python_frames(sample)) == 2 and sample.labels["thread"] == "switched"


@debian_only
def test_a_thread_is_followed_into_a_subinterpreter():
    profile = record_pauses("--", PYTHON, SCRIPTS / "troubles.py", "subinterpreter", pauses=2)
    assert profile.select("subinterpreter") and profile.select("inside"), profile


@debian_only
@pytest.mark.root("uses userfaultfd")
def test_a_page_that_never_comes_does_not_hold_the_thread(spawn, method):
    pid = spawn(PYTHON, SCRIPTS / "lazy_page.py", ready=True).pid
    assert record("-p", pid, "-d", "0.2").select("spin", state="running")
    assert status_of(pid)["State"].startswith("R")


def chain_of(sample):
    """The generated functions of chains.py on a stack, outermost first."""
    return [frame for frame in python_frames(sample) if re.match("[ab]_", frame[0])][::-1]


def is_one_chain(sample, caller):
    chain = chain_of(sample)
    prefix, generation = chain[0][0][:4], int(chain[0][0][2:4])
    expected = [[f"{prefix}_{n}", f"{prefix}.py", generation + n + 1] for n in range(len(chain))]
    # An instruction may have no line.
    chain[-1][2] = chain[-1][2] or expected[-1][2]
    outer = [name for name, _, _ in python_frames(sample)[len(chain) :]]
    return chain == expected and outer == [caller, "<module>"]


@pytest.mark.parametrize("mode", ["alternate", "churn"])
def test_two_chains_are_never_mixed(spawn, method, mode):
    pid = spawn(PYTHON, SCRIPTS / "chains.py", mode, ready=True).pid

    def stops():
        return int(status_of(pid)["voluntary_ctxt_switches"])

    wanted, samples = stops() + STOPS, []

    def has_been_stopped_enough():
        samples.extend(record("-p", pid, "-f", 10000, "-d", min(STOPS / 5000, 5)).samples)
        return stops() >= wanted

    wait_until(has_been_stopped_enough, timeout=STOPS / 25)
    chains = [sample for sample in samples if chain_of(sample)]
    assert not [python_frames(s)[:9] for s in chains if not is_one_chain(s, mode)]
    assert {chain_of(s)[0][0][0] for s in chains if len(chain_of(s)) == 6} == {"a", "b"}
    # One long wait for a CPU could give a single stop any weight.
    ran = [s for s in samples if s.labels.get("mode") != "queued"]
    native = [s for s in ran if s.whole and not python_frames(s)]
    assert sum(s.count for s in native) < 0.02 * sum(s.count for s in ran)


def test_a_launched_program_keeps_its_names_after_it_has_gone(method):
    script = """if True:
        import select
        def work():
            print("ready", flush=True)
            while not select.select([0], [], [], 0)[0]: sum(range(9999))
        work()"""
    profile = record_pauses("--", PYTHON, "-c", script)
    assert profile.select("work", thread="MainThread", state="running"), profile


def test_a_running_thread_is_chosen_by_its_python_name(spawn, method):
    pid = spawn(PYTHON, SCRIPTS / "troubles.py", "shared_gil", ready=True).pid
    wait_until(
        lambda: record("-p", pid, "-d", "0.2", "--thread=spinner-1").select("spin", state="running")
    )


def test_a_corrupt_interpreter_gives_native_frames_and_a_note(spawn):
    pid = settle(spawn(PYTHON, SCRIPTS / "troubles.py", "corrupt", ready=True).pid)
    profile = record("-p", pid, "-d", "50ms")
    [sample] = profile.select(thread="corrupt")
    assert "_PyEval_EvalFrameDefault" in sample.names and not python_frames(sample)
    assert "makes no sense" in profile.run.stderr
    assert python_frames(*profile.select(thread="MainThread"))


@debian_only
@pytest.mark.parametrize(
    "version, note",
    [(0x036300F0, "Python 3.99 shows"), (0x030F00A1, "alpha"), (0x030B02F0, "makes no sense")],
)
def test_an_unknown_interpreter_gives_native_frames_and_a_note(spawn, version, note):
    program = build("python/impostor.c", f"-DVERSION={version}", "-rdynamic")
    output = wcprof("dump", "-p", settle(spawn(program, ready=True).pid)).stdout
    assert "_PyEval_EvalFrameDefault" in output and note in " ".join(output.split())


@debian_only
@pytest.mark.parametrize("linking", ["shared", "static"])
def test_an_embedding_program_keeps_its_own_frames(spawn, linking):
    def configuration(*options):
        return subprocess.check_output([f"{PYTHON}-config", *options], text=True).split()

    libraries = configuration("--embed", "--ldflags")
    if linking == "static":
        if sys.version_info[:2] == (3, 13):
            pytest.skip("Debian's archive of this version lacks its hash functions")
        archive = [
            word.replace("-lpython", "-l:libpython") + ".a" * ("-lpy" in word) for word in libraries
        ]
        libraries = [*archive, "-lz", "-lexpat", "-no-pie", "-rdynamic"]
    program = build("python/embedder.c", *configuration("--includes"), *libraries)
    [sample] = record("-p", settle(spawn(program, ready=True).pid), "-d", "50ms").samples
    assert re.search(
        "host_wait (cfunction.* )?script <module> (.* )?main ", " ".join(sample.names)
    ), sample.names
    assert not [name for name in sample.names if re.fullmatch("_?Py\\w+", name)]
