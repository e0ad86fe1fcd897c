"""Options as people type them."""

import os

import pytest
from support import Profile, record, wcprof
from support.dumps import settle


@pytest.mark.parametrize(
    "options",
    [
        ["-d=100ms", "-f=1k", "--state=Sleeping, D", "--stop= NEVER "],
        ["--duration", "0.1 S", "--rate", "1 kHz", "--thread", "SH", "--format", " PPROF"],
    ],
)
def test_case_spaces_and_units(spawn, options):
    target = spawn("sh", "-c", "echo ready; read line", ready=True)
    settle(target.pid)
    profile = record("-p", f"{target.pid}, {target.pid}", *options)
    assert (profile.duration, profile.message.period) == (0.1, 10**6)
    assert f"command: sh (pid {target.pid})" in profile.comments and profile.samples


def test_an_equals_sign_is_dropped_only_right_after_a_letter():
    wcprof("-o=a.prof", "-o", "=b.prof", "--output==c.prof", "--", "true")
    assert sorted(os.listdir()) == ["=b.prof", "=c.prof", "a.prof"]


def test_the_stamp_of_every_goes_before_a_double_extension(spawn):
    wcprof("-p", spawn("cat").pid, "-d", "50ms", "--every", "1m", "-o", "a.pb.gz")
    (name,) = os.listdir()
    assert name.startswith("a-") and name.endswith("Z.pb.gz") and Profile(name).samples


def test_help_and_version_work_as_commands():
    assert wcprof("help").stdout == wcprof("--help").stdout
    assert wcprof("help", "dump").stdout == wcprof("dump", "--help").stdout
    assert wcprof("version").stdout == wcprof("--version").stdout


def test_a_flag_takes_no_value():
    assert "--children takes no value" in wcprof("--children=yes", status=2).stderr
