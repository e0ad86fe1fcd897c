"""Stalls, in a real program that times its own."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import WCPROF, Profile, build, wcprof

CAUSES = {"c": "rotate_log", "s": "look_up", "l": "update_table"}


def record_stalls(spawn, orders, *options):
    """Returns how long the program says that each stall took, and the summary."""
    program = build("views/stalling.c")
    run = spawn(
        WCPROF, "-o", "out.prof", *options, "--", program, ready=True, stderr=subprocess.PIPE
    )
    lengths = {}
    for order in orders:
        run.stdin.write(order)
        run.stdin.flush()
        lengths[CAUSES[order]] = float(run.stdout.readline())
        assert run.stdout.readline() == "ready\n"
    return lengths, run.communicate()[1]


def test_each_stall_is_listed_whether_it_ran_or_was_blocked(spawn, method):
    lengths, summary = record_stalls(spawn, "csl")
    profile = Profile("out.prof")
    for cause, seconds in lengths.items():
        (stall,) = [stall for stall in profile.stalls if cause in stall.names]
        assert int(stall.labels["stall_length"]) / 1e9 == pytest.approx(seconds, rel=0.35)
        after = (int(stall.labels["stall_start"]) - profile.message.time_nanos) / 1e9
        assert 0.3 < after < profile.duration - 0.5 and "stall_unfinished" not in stall.labels
    assert profile.seconds(thread="steady") > 2 and profile.seconds(thread="idle") > 2
    assert {stall.labels["thread"] for stall in profile.stalls} == {"stalling"}

    row = r"^  \d+ ms at \d\d:\d\d:\d\d\.\d \(\+\S+ m?s\), stalling \(thread \d+\): .* at \w+ \(.*"
    listed = re.findall(row, summary, re.MULTILINE)
    report = wcprof("report", "out.prof").stdout
    assert listed and listed == re.findall(row, report, re.MULTILINE)
    assert "rotate_log" in report.split("Stacks of the longest stalls")[1]
    assert "stalls" not in wcprof("report", "out.prof", "--thread", "idle").stdout.lower()


def test_slower_than_keeps_only_stalls(spawn):
    lengths, summary = record_stalls(spawn, "s", "--slower-than", "300 ms", "-o", "out.json")
    profile = Profile("out.prof")
    assert profile.seconds("look_up") == pytest.approx(lengths["look_up"], rel=0.35)
    assert profile.share("look_up") > 0.8
    assert re.search(r"--slower-than 300 ms keeps [\d.]+% of the time", summary)
    names = {event["name"] for event in json.loads(Path("out.json").read_text())["traceEvents"]}
    assert "look_up" in names and not {"wait_for_work", "work_steadily"} & names
