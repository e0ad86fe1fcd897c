"""wcprof report: what it shows of saved profiles, and which it refuses."""

import gzip
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import ROOT, WCPROF, Profile, build, wait_until, wcprof
from support.live import Recording
from support.paths import CACHE
from support.steps import STEP, STEP_IN_CHILD, run_in_steps
from support.synthetic import SyntheticProfile

READING = dict(state="sleeping", syscall="read", wait="db:5432")


def usual():
    profile = SyntheticProfile(comments=["command: app", "ticks due: 1000", "note: Mind this."])
    profile.add("main@m.c:1 walk@w.c:2 walk@w.c:2 walk@w.c:3 leaf@/src/l.c:4", 6)
    profile.add("main@m.c:1 query@q.c:5", 4, **READING)
    return profile.add("loop save", 10, state="uninterruptible", thread="saver", tid=101)


def report(*arguments, **options):
    return wcprof("report", *arguments, **options).stdout


def table(text, title):
    """From each function's name to the columns before it."""
    rows = text.split(title + "\n")[1].split("\n\n")[0].splitlines()[1:]
    cells = [row.rsplit("  ", 1) for row in rows]
    return {name.split(" (")[0]: " ".join(columns.split()) for columns, name in cells}


def folded(*arguments):
    lines = report(*arguments, "--format", "folded").splitlines()
    return {stack: int(us) / 1e6 for stack, us in (line.rsplit(" ", 1) for line in lines)}


def test_functions_by_self_and_total_time_count_recursion_once():
    text = report(usual().save())
    assert list(table(text, "Functions by self time")) == ["save", "leaf", "query"]
    totals = table(text, "Functions by total time")
    assert totals["walk"] == "0 0.0% 6.00 s 30.0%"
    assert totals["main"] == "0 0.0% 10.0 s 50.0%"
    assert totals["query"] == "4.00 s 20.0% 4.00 s 20.0%"


def test_heaviest_stacks_are_whole_with_file_and_line():
    stacks = report(usual().save()).split("Heaviest stacks\n")[1].split("\n\n")
    assert [[line.strip() for line in stack.splitlines()] for stack in stacks[1:]] == [
        [
            "30% (6.00 s), running; thread app",
            *["leaf  /src/l.c:4", "walk  w.c:3", "walk  w.c:2", "... 2 times in all"],
            "main  m.c:1",
        ],
        [
            "20% (4.00 s), sleeping in read, reading from db:5432; thread app",
            "query  q.c:5",
            "main  m.c:1",
        ],
    ]


def test_filters():
    path = usual().save()
    assert folded(path, "--state", "S, d") == {"main;query": 4, "loop;save": 10}
    assert folded(path, "--thread", "SAV*") == folded(path, "--thread", 101) == {"loop;save": 10}
    assert "no sample matches" in wcprof("report", path, "--thread", "none", status=1).stderr


@pytest.mark.parametrize(
    "by, titles",
    [
        ("thread", ["saver (thread 101)", "app (thread 100)"]),
        ("process", ["app (process 100)"]),
        (" State", ["uninterruptible", "running", "sleeping"]),
        ("wait", ["uninterruptible", "running", "reading from db:5432"]),
    ],
)
def test_split(by, titles):
    path = usual().save()
    sections = report(path, "--by", by).split("\n== ")[1:]
    assert [section.split(": ")[0] for section in sections] == titles
    share = 50.0 if by == "process" else 100.0
    assert (
        table(sections[0], "Functions by self time")["save"] == f"10.0 s {share}% 10.0 s {share}%"
    )
    assert {stack.split(";")[0] for stack in folded(path, "--by", by)} == set(titles)


def test_a_wait_is_one_section_whatever_the_call_and_state():
    profile = usual().add("f", 1, state="uninterruptible", syscall="recvfrom", wait="db:5432")
    profile.add("g", 1, state="sleeping", syscall="epoll_wait", wait="eventpoll")
    assert re.findall(r"== (.*), \S+ of all", report(profile.save(), "--by", "wait"))[2:] == [
        "reading from db:5432: 5.00 s",
        "sleeping in epoll_wait: 1.00 s",
    ]


def test_files_are_merged():
    other = SyntheticProfile(duration=5, comments=["ticks due: 500", "note: Mind this."])
    other.add("other", 1).add("main@m.c:1 query@q.c:5", 3, **READING)
    report(usual().save("a.prof"), other.save("b.prof"), "-o", "both.prof")
    both = Profile("both.prof")
    assert (both.duration, both.seconds()) == (15, 24)
    # The two files have this stack at different addresses.
    assert "29% (7.00 s), sleeping in read" in report("both.prof").split("Heaviest stacks")[1]
    assert both.seconds("query", wait="db:5432") == 7
    assert "ticks due: 1500" in both.comments and both.comments.count("note: Mind this.") == 1


def test_a_base_is_scaled_to_equal_duration():
    base = SyntheticProfile(duration=2).add("main same", 1).add("main gone", 1).save("base.prof")
    now = SyntheticProfile().add("main same", 5).add("main new", 5, **READING).save()
    text = report(now, "--diff", base)
    assert table(text, "Change in self time") == {
        "new": "+5.00 s new 0 5.00 s",
        "gone": "-5.00 s gone 5.00 s 0",
    }
    assert "The base covers 2.00 s, and this profile 10.0 s. Its times are multiplied by 5" in text
    assert "main" not in table(text, "Change in total time")
    assert table(text, "Change in time by state")["running"] == "-5.00 s -50% 10.0 s 5.00 s"
    assert sorted(report(now, "--diff", base, "--format", "folded").splitlines()) == [
        "main;gone 5000000 0",
        "main;new 0 5000000",
        "main;same 5000000 5000000",
    ]


def test_two_whole_runs_are_compared_as_they_are(spawn):
    for name, ticks in ("old.prof", 3), ("new.prof", 15):
        run_in_steps(spawn, "-o", name, "--", build("long_runs/service.c"), ticks=ticks)
    old, new = Profile("old.prof"), Profile("new.prof")

    def serving(*options):
        rows = report("new.prof", "--diff", "old.prof", "--format", "folded", *options).splitlines()
        times = [row.split()[-2:] for row in rows if ";serving;" in row]
        return [sum(int(pair[side]) for pair in times) / 1e6 for side in (0, 1)]

    as_they_are = [old.seconds("serving"), new.seconds("serving")]
    assert serving() == serving("--scale", " None") == pytest.approx(as_they_are, abs=1e-4)
    scaled = as_they_are[0] * new.duration / old.duration
    assert serving("--scale", "duration")[0] == pytest.approx(scaled, abs=1e-4)
    text = report("new.prof", "--diff", "old.prof")
    assert re.search(r"The base ran for \S+ m?s, and this run for \S+ m?s. Times .* as they", text)


def test_a_run_that_was_cut_short_is_a_window(spawn):
    spawn(WCPROF, "-q", "-o", "cut.prof", "-d", "100ms", "--", "cat")
    wait_until(Path("cut.prof").exists)
    assert "whole runs: 0" in Profile("cut.prof").comments


def test_a_run_with_a_pause_in_it_is_a_window(spawn):
    recording = Recording(spawn, "--", "cat")
    for word in "Paused", "Sampling":
        recording.process.send_signal(signal.SIGUSR2)
        assert recording.process.stderr.readline().startswith(word)
    recording.process.stdin.close()
    assert "whole runs: 0" in recording.finish(None).comments


def test_focus_and_ignore_take_functions_or_files():
    path = usual().save()
    assert folded(path, "--focus", "^(query|save)$") == {"main;query": 4, "loop;save": 10}
    assert folded(path, "--focus", "main", "--ignore", r"l\.c$") == {"main;query": 4}


def test_a_filter_says_what_its_shares_are_of_and_the_file_remembers():
    report(usual().save(), "--state", "running", "-o", "part.prof")
    text = report("part.prof", "--thread", "app")
    assert "--state running --thread app keeps 30% of the time (6.00 s of 20.0 s)" in text
    assert "app (thread 100), of the 6.00 s kept: 100% running" in text


def test_frames_that_lead_to_everything_stay_out_of_the_totals():
    profile = SyntheticProfile()
    profile.add("_start libc.so.6!__libc_start_main main run parse", 3)
    profile.add("libc.so.6!clone3 libc.so.6!start_thread run save libc.so.6!fsync", 1, tid=101)
    totals = table(report(profile.save()), "Functions by total time")
    assert set(totals) == {"main", "parse", "save", "fsync"}


def with_modes():
    profile = SyntheticProfile()
    for mode, seconds in dict(user=1, kernel=2, queued=3, throttled=4).items():
        profile.add("main work" if seconds < 3 else "main libc.so.6!poll", seconds, mode=mode)
    return profile.save()


def test_running_time_is_split_by_mode():
    path = with_modes()
    text = report(path)
    assert "poll (43% queued, 57% throttled)" in text and "work (67% kernel)" in text
    assert "30% (3.00 s), queued for a CPU; thread app" in text
    assert re.findall(r"== (\w+): (\d)", report(path, "--by", "mode")) == [
        *[("throttled", "4"), ("queued", "3"), ("kernel", "2"), ("user", "1")]
    ]
    assert folded(path) == {
        "main;work": 1,
        "main;work;[kernel]": 2,
        "main;poll;[queued]": 3,
        "main;poll;[throttled]": 4,
    }
    assert folded(path, "--state", "Queued") == {"main;poll;[queued]": 3}


def test_holders_have_sections_with_their_stacks():
    profile = usual()
    for stack, seconds in ("main;flush;evict", 3), ("main;put;evict", 1):
        held = dict(state="sleeping", syscall="futex", wait="cache_lock", holder="evict")
        profile.add("worker get", seconds, holder_stack=stack, **held)
    report(profile.save(), "-o", "again.prof")
    (section,) = report("again.prof", "--by", "holder").split("\n== ")[1:]
    assert section.startswith("held by evict: 4.00 s")
    assert (
        "75% (3.00 s) of others waiting for cache_lock\n    evict\n    flush\n    main" in section
    )
    assert "No thread waited for a lock" in report(usual().save(), "--by", "holder")


def test_the_longest_processes_of_a_launched_tree(spawn):
    script = f"{STEP}; {STEP_IN_CHILD}; {STEP}; '{build('long_runs/service.c')}'; {STEP}"
    run_in_steps(spawn, "-o", "out.prof", "--", "sh", "-c", script)
    rows = report("out.prof").split("Longest processes\n")[1].split("\n\n")[0]
    units = {"": 0, "us": 1e-6, "ms": 1e-3, "s": 1}
    found = {
        name: (float(start) * units[unit], float(length) * units[other])
        for start, unit, length, other, name in re.findall(
            r"([\d.]+) ?(\w*) +([\d.]+) (\w+) +\d+  (\w+)", rows
        )
    }
    profile = Profile("out.prof")
    assert list(found)[0] == "sh" and found["sh"][1] == pytest.approx(profile.duration, rel=0.1)
    pid = profile.select("serving")[0].labels["pid"]
    assert found["service"][1] == pytest.approx(profile.seconds(tid=pid), rel=0.02)
    assert found["service"][0] > found["head"][0] + found["head"][1]


def test_folded_joins_equal_stacks_and_keeps_names_in_one_frame():
    profile = SyntheticProfile().add(["main", "f@a.c:1"], 1).add(["main", "f@a.c:2"], 2, tid=5)
    profile.add(["main", "<[u8; 4]>::eq\n"], 0.5)
    assert folded(profile.save()) == {"main;f": 3, "main;<[u8: 4]>::eq\\x0a": 0.5}


@pytest.mark.parametrize("arguments", [[], ["--by", "wait"], ["--format", "folded"]])
def test_names_never_steer_the_terminal(arguments):
    name = "\x1b]0;x\x07\u202e\udcff"
    profile = SyntheticProfile(comments=[f"command: {name}", f"note: {name}"])
    profile.add([f"f{name}@{name}:1"], 1, state="sleeping", thread=name, syscall=name, wait=name)
    text = report(profile.save(), *arguments)
    assert "\\x1b]0" in text and "x\\x07\\u202e" in text
    assert text.replace("\n", "").isprintable()


FIRST_RELEASE = ROOT / "tests/fixtures/wcprof-0.1.0.prof"


def test_a_profile_from_the_first_release_still_opens():
    assert {"wcprof version: 0.1.0", "wcprof format: 1"} < set(Profile(FIRST_RELEASE).comments)
    text = report(FIRST_RELEASE)
    assert text.startswith("Profile of ./service 3 1: ")
    assert re.search(r"Waiting for a CPU: \d+% of the running time \(429 ms\)", text)
    assert "service (3 threads): 100% sleeping in pause at wait_for_work (service.c:13)" in text
    assert re.search(r"\d+% reading from 127.0.0.1:\d+", text)


def test_a_profile_from_the_first_release_converts_whole():
    old = Profile(FIRST_RELEASE)
    report(FIRST_RELEASE, "-o", "again.prof")
    again = Profile("again.prof")
    assert (again.samples, again.duration) == (old.samples, old.duration)
    assert set(old.comments[1:]) < set(again.comments)

    stacks = [sample.names for sample in old.samples]
    assert folded(FIRST_RELEASE) == {
        ";".join(reversed(names)): pytest.approx(
            old.seconds(where=lambda sample: sample.names == names), abs=1e-6
        )
        for names in stacks
    }
    report(FIRST_RELEASE, "--format", "gperftools", "-o", "cpu")
    assert sum(folded("cpu").values()) == pytest.approx(old.seconds(), abs=0.02)


def test_standard_input_without_compression():
    text = report("-", input=usual().message.SerializeToString(), text=False)
    assert text.decode() == report(usual().save())


def test_profiles_that_go_wrote():
    source = ROOT / "tests/targets/reports/profiled.go"
    go = {"GOCACHE": str(CACHE / "go"), "CGO_ENABLED": "0"}
    subprocess.run(["go", "run", source], check=True, env=os.environ | go)
    assert next(iter(table(report("cpu.prof"), "Functions by self time"))) == "main.churn"
    assert re.search(r"sleeping in \S+ at main.await \(profiled.go:\d+\)", report("block.prof"))
    assert "inuse_space, not time" in wcprof("report", "heap.prof", status=1).stderr


def test_a_profile_that_pprof_rewrote():
    path = usual().save()
    subprocess.run(["go", "tool", "pprof", "-proto", "-output=copy.prof", path], check=True)
    assert report("copy.prof") == report(path)


def test_sparse_ids_other_units_and_addresses_with_no_symbol():
    profile = SyntheticProfile().add("main", 1)
    message = profile.message
    message.sample_type[1].unit = profile.string("milliseconds")
    message.mapping[0].file_offset = 0x1000
    message.location.add(id=1 << 60, mapping_id=1, address=(1 << 32) + 0x234)
    message.sample[0].location_id.insert(0, 1 << 60)
    message.sample[0].value[1] = 1500
    message.sample.add(value=[1, 500])
    assert folded(profile.save()) == {"main;app+0x1234": 1.5, "[lost]": 0.5}


def test_counts_alone_stand_for_periods():
    profile = SyntheticProfile().add("main", 1.5)
    del profile.message.sample_type[1], profile.message.sample[0].value[1]
    assert folded(profile.save()) == {"main": 1.5}


def changed(change):
    profile = usual()
    change(profile.message, profile)
    return profile.message.SerializeToString()


def whole():
    return gzip.compress(usual().message.SerializeToString())


REFUSED = {
    "is empty": lambda: b"",
    "is truncated": lambda: whole()[:-9],
    "is damaged": lambda: whole()[:-8] + bytes(8),
    "not a pprof profile": lambda: b"main;work 12\n",
    "limit of 256 MB, after decompression": lambda: gzip.compress(bytes(1 << 20)) * 300,
    "uses the id 0": lambda: changed(lambda m, _: m.function.add()),
    "go tool pprof -proto": lambda: b"--- contentionz 1 ---\n",
    "joined with cat": lambda: whole() * 2,
    "a string that it does not": lambda: changed(lambda m, _: m.comment.append(-1)),
    "a location or function": lambda: changed(lambda m, _: m.sample[0].location_id.append(99)),
    "number of values": lambda: changed(lambda m, _: m.sample[0].value.pop()),
    "negative times": lambda: changed(lambda m, _: m.sample.add(value=[1, -1])),
    "146 years": lambda: changed(lambda m, _: m.sample.add(value=[1, 1 << 62])),
    "limit of 1 MB": lambda: changed(lambda _, p: p.string("x" * (2 << 20))),
    "later wcprof": lambda: changed(lambda m, p: m.comment.append(p.string("wcprof format: 2"))),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_bad_files_are_refused(reason):
    Path("bad.prof").write_bytes(REFUSED[reason]())
    run = wcprof("report", "bad.prof", "-o", "out.txt", status=1)
    assert "cannot read bad.prof: " in run.stderr and reason in run.stderr
    assert not Path("out.txt").exists()


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("", 2, "name the profiles"),
        ("missing.prof", 1, "cannot read missing.prof: No such file"),
        (".", 1, "cannot read .: Is a directory"),
        ("in.prof --by colour", 2, "thread, process, state, mode, wait"),
        ("in.prof --format svg", 2, "pprof, gperftools, text, folded, html or trace"),
        ("in.prof -o out.json", 2, "while recording"),
        ("in.prof -o out.prof --diff in.prof", 2, "cannot show --diff; choose among text, folded"),
        ("in.prof -o out.html --by state", 2, "cannot show --by"),
        ("in.prof --scale none", 2, "needs --diff"),
        ("in.prof --scale half --diff in.prof", 2, "auto, duration"),
        ("in.prof --focus (", 2, "--focus takes a regular expression"),
        ("in.prof --ignore .", 1, "no sample matches --ignore ."),
        ("in.prof --by state --diff in.prof", 2, "cannot be split"),
    ],
)
def test_bad_usage_is_refused(arguments, status, message):
    usual().save()
    assert message in wcprof("report", *arguments.split(), status=status).stderr
    assert os.listdir() == ["in.prof"]
