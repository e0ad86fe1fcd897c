"""Whole stacks from every kind of build and place, compared with gdb's frame by frame."""

import json
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import ROOT, build, record, status_of, wait_until
from support.paths import IS_ARM64
from support.stacks import STACKS, compile_with, stacks_of, start, threads_by_name

FP = "-fno-omit-frame-pointer"
HARDENING = "-O2 -fstack-protector-strong -fstack-clash-protection -fcf-protection -Wl,-z,now"
UBUNTU = f"{HARDENING} {FP} -mno-omit-leaf-frame-pointer -D_FORTIFY_SOURCE=3 -flto=auto"
FEDORA = f"{UBUNTU} -fexceptions -fno-plt -mtls-dialect=gnu2"
ONLY_DEBUG_FRAME = "-fno-asynchronous-unwind-tables -fno-unwind-tables"


@dataclass
class Case:
    how: str  # the compiler and its flags
    source: str
    expected: dict  # for each place, a pattern for its frames' names, leaf first
    arguments: tuple = ()
    gdb_can: bool = True  # walk all of these stacks

    def program(self):
        compiler, *flags = self.how.split()
        if compiler in ("rustc", "go"):
            return compile_with(compiler, *flags, "-o", "program", STACKS / self.source)
        return build(f"stacks/{self.source}", *flags, compiler=compiler)


def c_build(how, **options):
    expected = {
        "plain": "stay inner inlined outer run_",
        "alloca": "stay sized_at_run_time with_alloca run_",
        "array": "stay with_array in_array run_",
    }
    return Case(how, "builds.c", expected, **options)


def place(name, expected, how="gcc", **options):
    return Case(how, "places.c", {name: expected}, (name,), **options)


CPP = {"plain": r"stay shop::Queue<int>::inner\S* shop::Queue<int>::inlined\S* shop::outer"}
RUST = {"plain": "rust::inner rust::inlined rust::outer "}
GO = {"plain": "main.inner main.inlined main.outer .*runtime.goexit"}
SIGNAL = r"stay rest handler \S+ "
# A perf event copies at most 64 KiB of one stack, and stops at an untouched page. A later sample
# makes up for that, unless the recording has ended by then.
BEYOND_ONE_COPY = ["r-alloca", "r-megabytes", "r-altstack"]
CASES = [
    c_build("gcc -O0"),
    c_build("gcc -O2 -no-pie -gdwarf-4 -fuse-ld=gold"),
    c_build(f"gcc -O2 {FP} -fcf-protection -fstack-clash-protection -gz -fuse-ld=mold"),
    c_build(f"gcc {UBUNTU}"),
    c_build(f"gcc {FEDORA}"),
    c_build("gcc -O0 -fstack-clash-protection"),
    c_build(f"clang {HARDENING}"),
    c_build("gcc -O2 -gsplit-dwarf"),
    c_build("gcc -O2 -static -Wl,--no-eh-frame-hdr"),
    c_build(f"gcc -O2 {ONLY_DEBUG_FRAME} -gz"),
    c_build("clang -O0 -fuse-ld=lld"),
    c_build(f"clang -O2 {FP} -flto -fuse-ld=lld"),
    c_build(f"clang -O2 {ONLY_DEBUG_FRAME} -gdwarf-5"),
    c_build("musl-gcc -O0", gdb_can=False),
    c_build("musl-gcc -O2 -static", gdb_can=False),
    Case("g++", "methods.cc", CPP),
    Case("rustc -g -O", "rust.rs", RUST),
    Case("go build", "goroutines.go", GO, gdb_can=False),
    place("signal", SIGNAL + ".*raise in_handler run_"),
    place("altstack", SIGNAL + ".*raise on_alternate_stack run_"),
    place("altstack", SIGNAL + ".*raise on_alternate_stack run_", "musl-gcc", gdb_can=False),
    place("trap", SIGNAL + "trap_at_once after_trap run_"),
    place("context", r"stay rest \S+$", gdb_can=False),
    place("aligned", "stay realigned in_realigned run_"),
    place("exception", "stay rest .*_Unwind_ForcedUnwind in_exception run_"),
    place("assembly", "(rest|frame_in_rax) in_assembly run_", gdb_can=False),
    place("megabytes", "stay rest in_megabytes run_"),
    place("deep", "stay rest (descend ){1000}deep run_"),
    place("vdso", "(rest|spin_until) in_vdso run_", gdb_can=False),
    place("jit", r"rest runtime_function \S+ \S+ call_generated in_generated run_", gdb_can=False),
    place("jit-frameless", r"runtime_function \S+ \S+ call_generated in_", gdb_can=False),
    place("jit-leftovers", r"runtime_function \S+ call_generated in_", gdb_can=False),
    place("jit-coroutine", r"runtime_function \S+ \S+$", gdb_can=False),
    place("stub", "stay rest lock_stub with_stub in_stub run_", gdb_can=False),
    place("shared-stacks", "stay rest run_", "musl-gcc", gdb_can=False),
]


def gdb_stacks(pid):
    settings = ["backtrace past-main on", "debug-file-directory /none", "debuginfod enabled off"]
    command = ["gdb", "-nx", "-batch", "-iex=set auto-load off", "-p", str(pid)]
    command += [f"-iex=set {setting}" for setting in settings]
    command += ["-x", ROOT / "tests/unwind/gdb_stacks.py"]
    output = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "\nSTACKS " in output.stdout, output.stderr
    return json.loads(output.stdout.split("\nSTACKS ")[1].splitlines()[0])


def bare(name):
    """A name without the parameters that only some tools print."""
    return re.sub(r"\(.*", "", name)


def callers(sample):
    return [
        (frame.name, frame.line)
        for frame in sample.frames
        if frame.address != sample.frames[0].address
    ]


HAS_CANCEL_FRAMES = tuple(map(int, platform.libc_ver()[1].split("."))) >= (2, 41)


def assert_same_as_gdb(sample, oracle, program, blocked):
    # gdb gets no debug files here, so it knows the inlines and lines of the program alone.
    ours = [
        frame
        for frame, outer in zip(sample.frames, sample.frames[1:] + [None])
        if frame.binary == str(program) or not outer or outer.address != frame.address
    ]
    if not blocked:  # it has moved on within its innermost function
        ours = [f for f in ours if f.address != ours[0].address or f == ours[-1]]
        oracle = [frame for frame in oracle if frame[0] != oracle[0][0]]
    elif HAS_CANCEL_FRAMES and len(oracle) <= len(ours) + 3:  # which wcprof leaves out
        oracle = oracle[-len(ours) :]
    assert len(ours) == len(oracle), (sample.names, oracle)
    for frame, (pc, name, line, _) in zip(ours, oracle):
        # On arm64, a stop puts PC back on the call that it will restart.
        assert pc - frame.address in (0, 1, *[-3] * IS_ARM64), (frame, name)
        if frame.binary == str(program) and line:
            assert frame.line == line, (frame, name)
            if STACKS in Path(frame.file).parents and "{" not in name:
                assert bare(frame.name) == bare(name)


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join([case.how, *case.arguments]))
def test_stacks_are_whole_and_right(spawn, case):
    program = case.program().resolve()
    pid = start(spawn, program, *case.arguments)
    threads = [f"{state}-{name}" for name in case.expected for state in "rb"]
    found = stacks_of(pid, threads + [program.name], may_be_cut=BEYOND_ONE_COPY)
    may_be_stopped = not (IS_ARM64 and case.expected is GO)
    held = stacks_of(pid, threads, "--stop=all") if may_be_stopped else found
    oracle = gdb_stacks(pid) if case.gdb_can else None

    assert all(sample.whole for sample in found[program.name])
    for thread in threads:
        blocked = thread.startswith("b-")
        for sample in found[thread] + held[thread]:
            assert sample.whole, sample.names
            assert re.search(case.expected[thread[2:]], " ".join(sample.names)), sample.names
            if blocked and sample.labels["state"] == "running":
                continue  # a stop has woken it, and its call is about to restart
            if oracle:
                assert_same_as_gdb(sample, oracle[sample.labels["tid"]], program, blocked)
            if blocked:
                first = found[thread][0]
                assert (sample.names, callers(sample)) == (first.names, callers(first))


@pytest.mark.parametrize(
    "name, expected",
    [
        ("too-deep", "stay rest (descend ){1019,1023}"),
        ("smashed", "stay rest smash "),
        ("jit-no-fp", r"rest runtime_function \S+ "),
    ],
)
@pytest.mark.parametrize("stop", ["running", "all"])
def test_what_cannot_be_whole_keeps_its_leaf_end_and_is_marked(spawn, name, expected, stop):
    pid = start(spawn, build("stacks/places.c"), name)
    for samples in stacks_of(pid, [f"r-{name}", f"b-{name}"], f"--stop={stop}").values():
        for sample in samples:
            assert re.search(expected + r"\[truncated\]$", " ".join(sample.names)), sample.names


def test_the_copy_of_a_large_coroutine_grows_until_it_is_whole(spawn):
    pid = start(spawn, build("stacks/places.c"), "big-context")
    profile = record("-p", pid, "-d", "1s")
    for thread in ["r-big-context", "b-big-context"]:
        assert profile.select(
            "large_coroutine", lambda sample: sample.whole, thread=thread
        ), profile


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("wait", ["page_fault", "vfork", "spawn"])
def test_waits_in_the_kernel_are_whole(spawn, wait, level):
    target = spawn(build("stacks/kernel_waits.c", level), wait)
    if target.stdout.readline() != "ready\n":
        pytest.skip("userfaultfd is not allowed here")
    pids = [target.pid]
    if wait != "page_fault":
        pids.append(int(wait_until(Path(f"/proc/{pids[0]}/task/{pids[0]}/children").read_text)))
    wait_until(lambda: all(status_of(pid)["State"][0] in "SD" for pid in pids))

    profile = record("-p", target.pid, "--children", "-d", "100ms")
    assert profile.whole_share() == 1, profile
    assert {int(sample.labels["pid"]) for sample in profile.samples} == set(pids)
    for sample in profile.select(pid=target.pid):
        assert f"wait_in_{wait} main" in " ".join(sample.names)


@pytest.mark.parametrize("flag", ["-fplt", "-fno-plt"])
def test_an_import_proves_the_caller_of_a_frame_of_unknown_size(spawn, flag):
    library = build("stacks/imported.c", "-DLIBRARY", "-shared", "-fPIC")
    pid = spawn(build("stacks/imported.c", flag, library), ready=True).pid
    wait_until(lambda: status_of(pid)["State"][0] == "S")
    for sample in stacks_of(pid, ["imported"])["imported"]:
        assert sample.whole and "wait_in_library importer main" in " ".join(sample.names)


def test_the_common_waits_of_the_c_library_are_whole(spawn):
    pid = start(spawn, build("stacks/blocking_calls.c"))
    threads = threads_by_name(pid)
    del threads["blocking_calls"]
    wait_until(lambda: all(status_of(pid, tid)["State"][0] == "S" for tid in threads.values()))
    for name, samples in stacks_of(pid, threads).items():
        assert samples[-1].whole and f"wait_in_{name} run_{name}" in " ".join(samples[-1].names)


def test_short_programs_are_whole_from_their_first_instruction(method):
    profile = record("-f", 2000, "--", "sh", "-c", "for i in $(seq 200); do /bin/true; done")
    in_loader = profile.select(where=lambda sample: "/ld-" in sample.frames[0].binary)
    assert in_loader
    cut = [sample for sample in in_loader if not sample.whole]
    # A perf event's copy ends at a page of the stack that has not been touched yet.
    allowed = 0.1 * len(in_loader) if method == "perf" else 0
    assert len(cut) <= allowed, [sample.names for sample in cut]
