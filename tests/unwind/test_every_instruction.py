"""Single-steps programs and compares each walk with the calls that were really made."""

import subprocess

import pytest
from support import BUILD, build
from support.paths import IS_ARM64

PROBES = ["-fno-omit-frame-pointer", "-fstack-clash-protection"]
# On arm64, a blocked thread does not show a return address that is still in its register.
LEAST_WHOLE_IF_BLOCKED = 0.5 if IS_ARM64 else 0.8


# musl starts in a few hundred instructions, and its lack of tables leaves its code to be traced.
@pytest.mark.skipif(IS_ARM64, reason="there its atomic operations cannot be single-stepped")
@pytest.mark.parametrize("flags", [["-O0"], ["-O2", *PROBES]], ids=["O0", "O2-frame-pointers"])
def test_no_walk_is_wrong_at_any_instruction(flags):
    program = build("stacks/shapes.c", "-static", *flags, compiler="musl-gcc")
    check_steps(program)


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_no_walk_is_wrong_in_lazy_binding(linker):
    program = build("stacks/first_call.c", f"-fuse-ld={linker}", "-Wl,-z,lazy")
    check_steps("--from-trap", program)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_no_walk_is_wrong_in_a_throw(level):
    """A walk is truncated while libgcc rewrites the stack, which is more of a throw on arm64."""
    program = build("stacks/throws.cc", level, compiler="g++")
    check_steps("--from-trap", program, least_whole=0.9 if IS_ARM64 else 0.95)


def check_steps(*arguments, least_whole=0.995):
    command = [BUILD / "tests/unwind/stepper", *arguments]
    output = subprocess.check_output(command, text=True, timeout=120)
    totals = {name: counts for name, *counts in map(str.split, output.splitlines()[-3:])}
    assert totals["no-red-zone"] == totals["running"], output
    for name, least_share in [("running", least_whole), ("blocked", LEAST_WHOLE_IF_BLOCKED)]:
        whole, truncated, wrong = map(int, totals[name])
        assert wrong == 0, [line for line in output.splitlines() if "wrong" in line]
        assert whole > 500 and whole / (whole + truncated) >= least_share, totals
