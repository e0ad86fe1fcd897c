"""A profile of stripped programs is named later, by build id."""

import shutil
from pathlib import Path

import pytest
from support import Profile, wcprof
from support.debug_files import (
    WITH_DWARF,
    by_build_id,
    chunked_debuginfod,
    install,
    names_in,
    separate,
)
from support.dumps import settle


def record_program(spawn, program, path):
    wcprof("-p", settle(spawn(program, ready=True).pid), "-d", "50ms", "-o", path)
    return Profile(path)


def places(profile):
    return {tuple((f.name, f.file, f.line) for f in sample.frames) for sample in profile.samples}


def is_flagged_as_named(profile):
    return profile.message.mapping[0].has_functions


@pytest.mark.parametrize("flags", ["", "-no-pie", "-fuse-ld=lld", "-fuse-ld=mold", "-static"])
def test_names_lines_and_inlines_equal_those_of_the_unstripped_program(spawn, flags):
    expected = record_program(spawn, install("whole/nap", *flags.split()), "whole.prof")
    program = install("nap", *flags.split())
    separate(program, "symbols/nap.debug")
    stripped = record_program(spawn, program, "nap.prof")
    assert not WITH_DWARF & names_in(stripped) and not is_flagged_as_named(stripped)
    program.unlink()

    wcprof("report", "nap.prof", "--debug-dir", "symbols", "-o", "nap.prof")
    named = Profile("nap.prof")
    assert WITH_DWARF <= names_in(named) and places(named) == places(expected)
    assert is_flagged_as_named(named)
    assert (named.seconds(), named.comments) == (stripped.seconds(), stripped.comments)


@pytest.fixture
def stripped(spawn):
    program = install("nap")
    separate(program, "nap.debug")
    record_program(spawn, program, "nap.prof")
    Path("symbols").mkdir()
    return program


@pytest.mark.parametrize("place", [by_build_id, lambda _: "release/1.2/any-name"])
def test_the_file_is_found_whatever_its_name(stripped, place):
    path = Path("symbols") / place(stripped)
    path.parent.mkdir(parents=True)
    shutil.move("nap.debug", path)
    install("symbols/nap", "-DNAME=impostor")
    assert "private_nap" in wcprof("report", "nap.prof", "--debug-dir", "symbols").stdout


def test_a_file_of_another_build_is_refused(stripped):
    install("symbols/nap", "-DNAME=impostor")
    before = Path("nap.prof").read_bytes()
    result = wcprof("report", "nap.prof", "--debug-dir", "symbols", "-o", "nap.prof", status=1)
    assert f"symbols/nap does not match {stripped}" in result.stderr
    assert Path("nap.prof").read_bytes() == before


def test_a_missing_file_is_named_by_its_build_id(stripped):
    result = wcprof("report", "nap.prof", "--debug-dir", "symbols")
    assert f"found no debug file for {stripped}, build id " in result.stderr
    assert "nap+0x" in result.stdout


def test_debuginfod(stripped):
    with chunked_debuginfod("nap.debug") as environment:
        result = wcprof("report", "nap.prof", "--debuginfod", "--format=folded", env=environment)
    assert "main;enter;inlined_step;private_nap;poll" in result.stdout
