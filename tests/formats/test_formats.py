"""Each format of a real recording, read by the tool that it is for."""

import json
import re
import shutil
import signal
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By
from support import ROOT, WCPROF, Profile, build, status_of, wait_until, wcprof
from support.steps import run_in_steps

SOURCE = (ROOT / "tests/targets/reports/service.c").read_text().splitlines()


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A directory with a recording in three formats, of a program that is gone."""
    directory = tmp_path_factory.mktemp("formats")
    program = Path(shutil.copy(build("reports/service.c"), directory))
    outputs = ["-o", "out.prof", "-o", "out.json", "-o", "out.folded"]
    wcprof(*outputs, "--", program, 2, 2, cwd=directory)
    program.unlink()
    return directory


def pprof(path, *options):
    return output_of("go", "tool", "pprof", "-unit=ms", "-nodefraction=0", *options, path)


def pprof_top(path, *options):
    """From each function to its self and total seconds."""
    rows = re.findall(
        r"([\d.]+)(?:ms)? +\S+% +\S+% +([\d.]+)ms +\S+% +(\S+)", pprof(path, "-top", *options)
    )
    return {name: (float(own) / 1e3, float(total) / 1e3) for own, total, name in rows}


def near(seconds):
    return pytest.approx(seconds, abs=1e-4)


def test_pprof_reads_it_without_the_program(recorded):
    path, profile = recorded / "out.prof", Profile(recorded / "out.prof")
    top = pprof_top(path)
    for name in "main", "compute", "query", "wait_for_work":
        own = profile.seconds(where=lambda sample: sample.names[0] == name)
        assert top[name] == (near(own), near(profile.seconds(name)))

    lines = re.findall(r" ([\d.]+)ms +(\d+):(.*)", pprof(path, "-list=^query$"))
    _, number, text = max(lines, key=lambda line: float(line[0]))
    assert text == SOURCE[int(number) - 1] and "waits here" in text

    tags = pprof(path, "-tags")
    assert set(re.findall(r"(\w+): Total", tags)) == set(
        "state mode thread tid process pid syscall wait".split()
    )
    sleeping = float(re.search(r"([\d.]+)ms \(.*\): sleeping", tags)[1]) / 1e3
    assert sleeping == near(profile.seconds(state="sleeping"))

    peer = profile.select("answer_slowly")[0].labels["tid"]
    assert {"answer_slowly", "main"} & set(pprof_top(path, f"-tagfocus=tid={peer}")) == {
        "answer_slowly"
    }
    comments = pprof(path, "-comments")
    assert re.search(
        r"wcprof format: 1\ncommand: service\nmethod: .*\nticks due: \d+\nticks taken",
        comments,
    )


def test_pprof_focuses_on_uninterruptible_time(spawn):
    program = Path(shutil.copy(build("reports/vfork_wait.c"), "."))
    run_in_steps(spawn, "-o", "out.prof", "--no-children", "--", program.resolve(), ticks=15)
    program.unlink()
    top = pprof_top("out.prof", "-tagfocus=state=uninterruptible")
    expected = Profile("out.prof").seconds("wait_for_child", state="uninterruptible")
    assert top["wait_for_child"][1] == near(expected) and expected > 0.1
    assert "nap" in pprof_top("out.prof") and "nap" not in top


def test_the_shape_that_other_readers_rely_on(recorded):
    profile = Profile(recorded / "out.prof")
    message, text = profile.message, profile.strings
    types = [(text[kind.type], text[kind.unit]) for kind in message.sample_type]
    assert types == [("samples", "count"), ("wall", "nanoseconds")]
    assert (text[0], text[message.default_sample_type]) == ("", "wall")
    for items in message.mapping, message.location, message.function:
        assert [item.id for item in items] == list(range(1, len(items) + 1))
    assert text[message.mapping[0].filename].endswith("/service") and message.mapping[0].build_id
    assert message.time_nanos and message.duration_nanos and message.period == 10**9 // 99


def test_a_saved_profile_converts_to_the_same_bytes(recorded):
    wcprof("report", recorded / "out.prof", "-o", "out.prof", "-o", "out.folded")
    for name in "out.prof", "out.folded":
        assert Path(name).read_bytes() == (recorded / name).read_bytes()


def google_pprof(program, path):
    """From each function to its self and total counts."""
    text = output_of("google-pprof", "--text", program, path)
    rows = re.findall(r"(\d+) +\S+% +\S+% +(\d+) +\S+% (\S+)", text)
    return {name: (int(own), int(total)) for own, total, name in rows}


def test_google_pprof_gives_the_same_functions(recorded):
    wcprof("report", recorded / "out.prof", "--format", "gperftools", "-o", "out")
    # It finds the program by the path that was recorded.
    program = shutil.copy(build("reports/service.c"), recorded)
    top, profile = google_pprof(program, "out"), Profile(recorded / "out.prof")
    Path(program).unlink()
    for name in "main", "compute", "query", "wait_for_work", "answer_slowly":
        rounding = len(profile.select(name))
        assert top[name][1] == pytest.approx(profile.seconds(name) * 99, abs=rounding)
    assert sum(own for own, _ in top.values()) == pytest.approx(profile.seconds() * 99, abs=1)


def test_gperftools_has_a_file_for_each_process_and_keeps_a_caller_that_all_share(spawn):
    program = build("reports/vfork_wait.c")
    run_in_steps(spawn, "--format", "gperftools", "-o", "out", "--state", "D", "--", program)
    assert {"wait_for_child", "main"} <= set(google_pprof(program, "out"))
    run = run_in_steps(spawn, "--format", "gperftools", "-o", "out", "--", program)
    (child,) = Path().glob("out_*")
    assert f"Wrote out, {child}." in run.stderr
    assert "hold_parent" in google_pprof(program, child)


def slices(text):
    """From each thread id to its slices, as (path from the root, start, end) in seconds."""
    stacks, found, clock = defaultdict(list), defaultdict(list), Counter()
    for event in json.loads(text)["traceEvents"]:
        if event["ph"] == "M":
            continue
        tid, stack = event["tid"], stacks[event["tid"]]
        assert event["ts"] >= clock[tid]
        clock[tid] = event["ts"]
        if event["ph"] == "B":
            assert not found[tid] or found[tid][-1][2] < event["ts"] / 1e6, "speedscope needs a gap"
            stack.append(event)
        else:
            path, begin = tuple(each["name"] for each in stack), stack.pop()
            assert (event["ph"], event["name"]) == ("E", begin["name"])
            found[tid].append((path, begin["ts"] / 1e6, event["ts"] / 1e6))
    assert not any(stacks.values())
    return found


def test_the_trace_holds_the_profiles_time_in_order(recorded):
    profile, tracks = Profile(recorded / "out.prof"), slices((recorded / "out.json").read_text())
    assert {str(tid) for tid in tracks} == {sample.labels["tid"] for sample in profile.samples}
    for tid, track in tracks.items():
        roots = sum(end - start for path, start, end in track if len(path) == 1)
        assert roots == near(profile.seconds(tid=tid))
        ends = {(path, round(end * 1e9) + 1) for path, _, end in track}
        starts = {(path, round(start * 1e9)) for path, start, _ in track}
        assert starts.isdisjoint(ends), "neighbours are merged"
    main = tracks[int(profile.select("main")[0].labels["tid"])]
    for name in "compute", "query":
        times = [end - start for path, start, end in main if path[-1] == name]
        assert len(times) > 2 and sum(times) == near(profile.seconds(name))
    assert any(path[-1].startswith("[sleeping in read: 127.0.0.1:") for path, _, _ in main)


def test_the_trace_streams_and_obeys_filters(spawn):
    service = spawn(build("reports/service.c"), 0, 600, ready=True)
    options = ["--format", "trace", "-o", "-", "--state", "sleeping", "--thread", "peer"]
    recorder = spawn(WCPROF, "-p", service.pid, "-q", *options)
    first = recorder.stdout.readline()
    recorder.send_signal(signal.SIGTERM)
    (track,) = slices(first + recorder.stdout.read()).values()
    states = {
        path[-1].split()[0]
        for path, _, _ in track
        if path[-1].startswith("[sl") or path[-1].startswith("[ru")
    }
    assert states == {"[sleeping"}


def test_a_trace_written_midway_is_whole_and_goes_on(spawn):
    name = 'a"b\\\x1b'
    program = shutil.copy(build("reports/service.c"), name)
    recorder = spawn(WCPROF, "-q", "-o", "out.json", "--", f"./{program}", 0, 600, ready=True)

    def seconds_written():
        recorder.send_signal(signal.SIGUSR1)
        tracks = slices(Path("out.json").read_text()) if Path("out.json").exists() else {}
        return max((end for track in tracks.values() for _, _, end in track), default=0)

    midway = wait_until(seconds_written)
    wait_until(lambda: seconds_written() > midway + 0.1)
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    assert {"name": 'a"b\\\\x1b'} in [event.get("args") for event in events]


def test_speedscope_opens_the_trace(recorded, chromium):
    page = ROOT / "tests/web/node_modules/speedscope/dist/release/index.html"
    profile = Profile(recorded / "out.prof")
    main = profile.select("main")[0].labels["tid"]
    chromium.get(page.as_uri())
    body = chromium.find_element(By.TAG_NAME, "body")
    (chooser,) = wait_until(lambda: chromium.find_elements(By.ID, "file"))
    chooser.send_keys(str(recorded / "out.json"))
    wait_until(lambda: f"tid {main}) (1/4)" in body.text)
    body.send_keys("3")
    wait_until(lambda: "compute" in body.text)
    rows = dict(
        (name, share)
        for share, name in re.findall(r"\(([\d.]+)%\)\s+\S+ \(\S+%\)\s+(\S+)", body.text)
    )
    warnings = [entry["message"] for entry in chromium.get_log("browser")]
    for name in "compute", "query":
        share = 100 * profile.seconds(name) / profile.seconds(tid=main)
        assert float(rows[name]) == pytest.approx(share, abs=1)
    assert not [warning for warning in warnings if "ts=" in warning or "frame" in warning.lower()]


def test_a_trace_stays_within_the_depth_that_perfetto_shows(spawn):
    program = spawn(build("views/deep.c"), ready=True)
    wait_until(lambda: status_of(program.pid)["State"][0] == "S")
    wcprof("-o", "out.json", "-p", program.pid, "-d", "100ms")
    (track,) = slices(Path("out.json").read_text()).values()
    deepest = max((path for path, _, _ in track if path[-1].startswith("[sleeping")), key=len)
    assert 500 < len(deepest) <= 512
    assert {"main", "[frames left out]", "descend"} <= set(deepest) and "pause" in deepest[-2]
