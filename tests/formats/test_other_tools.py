"""Profiles that other tools wrote, or that are shaped like theirs."""

import random
import re
import struct
from pathlib import Path

import pytest
from support import wcprof
from support.synthetic import SyntheticProfile


def report(*arguments, **options):
    return wcprof("report", *arguments, **options)


def folded(*arguments):
    lines = report(*arguments, "--format", "folded").stdout.splitlines()
    return {stack: int(us) / 1e6 for stack, us in (line.rsplit(" ", 1) for line in lines)}


def foreign(types, values, period=("cpu", "nanoseconds", 10**7), duration=10):
    profile = SyntheticProfile(duration=duration).add("main work", 0)
    message, string = profile.message, profile.string
    del message.sample_type[:], message.sample[0].label[:]
    for kind, unit in (each.split("/") for each in types.split()):
        message.sample_type.add(type=string(kind), unit=string(unit))
    message.sample[0].value[:] = values
    message.period_type.type, message.period_type.unit = map(string, period[:2])
    message.period = period[2]
    return profile.save()


def test_an_empty_last_column_hides_nothing_and_any_can_be_named():
    types = "cpu/nanoseconds alloc/bytes wall/milliseconds lock_time/nanoseconds"
    path = foreign(types, [2 * 10**9, 5, 0, 0])
    assert folded(path) == {"main;work": 2}
    path = foreign(types, [2 * 10**9, 5, 3000, 0])
    assert folded(path) == {"main;work": 3}
    assert folded(path, "--sample-type", " CPU") == {"main;work": 2}
    assert "alloc, not time" in report(path, "--sample-type", "alloc", status=1).stderr
    assert "among cpu, alloc, wall" in report(path, "--sample-type", "x", status=1).stderr


def test_wall_clock_time_with_no_states_is_not_called_running():
    report(foreign("wall/microseconds", [10**6]), "-o", "again.prof")
    text = report("again.prof").stdout
    assert "not recorded 100% (1.00 s)" in text and "running" not in text
    assert "running 100%" in report(foreign("cpu/microseconds", [10**6])).stdout


@pytest.mark.parametrize("period", [("nanoseconds", 1), ("us", 1), ("nanoseconds", 10**9)])
def test_placeholders_stay_out_of_the_header(period):
    path = foreign("cpu/nanoseconds", [10**9], ("cpu", *period), duration=1.7e9)
    assert report(path).stdout.startswith("Profile\n")


@pytest.mark.parametrize("period", [0, 10**9])
def test_counts_with_no_real_period_are_refused_for_that(period):
    path = foreign("samples/count", [500], ("", "milliseconds", period))
    assert "gives no real period" in report(path, status=1).stderr


def gperftools(word, kind, stacks, text):
    words = [0, 3, kind, 10000, 0]
    for count, addresses in [*stacks, (0, [0])]:
        words += [count, len(addresses), *addresses]
    return struct.pack(f"<{len(words)}{word}", *words) + text.encode()


MAPS = "00400000-00500000 r-xp 00001000 08:01 77   /bin/my app\n00600000-00700000 rw-p 0 0:0 0\n"


@pytest.mark.parametrize("word", "IQ")
def test_gperftools_files_of_both_word_sizes(word):
    stacks = [(30, [0x400010, 0x400010, 0x400021]), (20, [0x600000])]
    Path("cpu").write_bytes(gperftools(word, 0, stacks, MAPS))
    assert folded("cpu") == {"my app+0x1020;my app+0x1010": 0.3, "[unknown]+0x600000": 0.2}
    names = " 0x03 a.B.run (B.java:7)\n 0x04 GC\n"
    Path("cpu").write_bytes(gperftools(word, 1, [(5, [4, 3])], names))
    assert folded("cpu") == {"a.B.run;GC": 0.05}
    assert "B.java:7" in report("cpu").stdout


def test_its_own_gperftools_files_keep_their_time_and_are_not_called_running():
    path = SyntheticProfile().add("main work", 1).add("main nap", 2, state="sleeping").save()
    report(path, "--format", "gperftools", "-o", "cpu")
    assert sorted(folded("cpu").values()) == [1, 2]
    assert re.search("Time by state: not recorded 100%", report("cpu").stdout)


def test_a_damaged_gperftools_file_is_read_or_refused():
    whole = gperftools("Q", 0, [(3, [0x400010, 0x400021]), (2, [0x400030])], MAPS)
    Path("cut").write_bytes(whole[:70])
    assert "truncated" in report("cut", status=1).stderr
    chance = random.Random(18)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[chance.randrange(16, len(damaged))] = chance.choice([0, 1, 0x7F, 0xFF])
        Path("bad").write_bytes(damaged)
        run = report("bad", status=None)
        assert run.returncode == 0 or (run.returncode == 1 and "cannot read bad" in run.stderr)
