"""The one screen that ends a recording and starts a report."""

import re

import pytest
from support import build, record, wait_until, wcprof
from support.live import state_of, threads_of
from support.synthetic import SyntheticProfile

IDLE = dict(state="sleeping", syscall="futex")
RESTING = "worker@pool.c:5 next_job@pool.c:12 libc.so.6!pthread_cond_wait"


def summary(profile):
    text = wcprof("report", profile.save()).stdout
    return re.split(r"\n\n(?:Idle threads|Functions by)", text)[0].splitlines()


def with_pool(name, size=500):
    profile = SyntheticProfile()
    for i in range(size):
        profile.add(RESTING, 10, thread=name.format(i), tid=1000 + i, **IDLE)
    return profile


def test_a_real_pool_takes_one_line_and_the_wait_is_named(spawn):
    service = spawn(build("reports/service.c"), 500, 600, ready=True)
    others = set(threads_of(service.pid)) - {service.pid}
    wait_until(lambda: all(state_of(service.pid, tid) == "S" for tid in others))
    lines = record("-p", service.pid, "-d", "1s").run.stderr.splitlines()
    assert len(lines) <= 23
    assert ", 502 threads" in lines[0]
    (pool,) = [line for line in lines if "wait_for_work" in line]
    assert re.match(r"service \(500 threads\): [\d.]+% sleeping in pause at wait_for_work", pool)
    main = "\n".join(lines[: lines.index(pool)])
    assert f"service (thread {service.pid}): " in main
    assert re.search(r"% +(running|queued for a CPU) +compute \(service.c:\d+\)", main)
    assert re.search(r"% +sleeping in read +query \(service.c:38\)", main)
    assert re.search(r"\d+% reading from 127.0.0.1:\d+", main)


@pytest.mark.parametrize("name, shown", [("worker-{}", "worker-*"), ("app", "app")])
def test_the_whole_screen(name, shown):
    profile = with_pool(name)
    profile.add("main parse@a.c:7", 5).add("main parse@a.c:9 libc.so.6!memcpy", 1.2)
    waiting = dict(state="sleeping", syscall="recvfrom", wait="10.0.0.5:5432")
    profile.add("main query@/src/db.c:42 libc.so.6!recv", 3.8, **waiting)
    assert summary(profile) == [
        "Profile: 10.0 s at 100 Hz, 501 threads",
        "Time by state: running 0.1% (6.20 s), sleeping 99.9% (83 min)",
        "",
        "app (thread 100): 62% running, 38% sleeping",
        "    50%  running               parse (a.c:7)",
        "    38%  sleeping in recvfrom  query (db.c:42)",
        "    12%  running in memcpy     parse (a.c:9)",
        "  waits: 38% reading from 10.0.0.5:5432",
        f"{shown} (500 threads): 100% sleeping in futex at next_job (pool.c:12)",
    ]


def test_the_one_worker_that_differs_stands_apart():
    profile = with_pool("worker-{}")
    profile.add(RESTING, 9, thread="worker-777", tid=7, **IDLE)
    profile.add("worker job@job.c:3", 1, thread="worker-777", tid=7)
    profile.add("worker lock@job.c:8", 10, thread="worker-888", tid=8, wait="table_lock", **IDLE)
    text = "\n".join(summary(profile))
    assert "worker-777 (thread 7): 10% running, 90% sleeping" in text
    assert re.search(r"worker-888 \(thread 8\): .* lock \(job.c:8\); 100% waiting for table_", text)
    assert "worker-* (500 threads)" in text


def test_a_thread_counts_once_under_its_usual_name():
    profile = with_pool("worker-{}", size=3).add("start", 0.01, tid=1000).add("main", 10)
    assert [line.split(":")[0] for line in summary(profile)[3:]] == [
        "app (thread 100)",
        "worker-* (3 threads)",
    ]


def test_any_number_of_threads_and_places_fits_the_screen():
    profile = SyntheticProfile(comments=["cpu wait ns: 1000", "ticks late: 1", "calls cut: 1"])
    for thread in range(60):
        labels = dict(thread=chr(65 + thread // 8) + chr(65 + thread % 8), tid=thread + 1)
        for place in range(30):
            profile.add(f"main f{place}", (thread + 1) / 200, **labels)
    lines = summary(profile)
    assert len(lines) <= 21
    assert lines[4].startswith("HD (thread 60): 100% running")
    shown = sum("(thread " in line for line in lines)
    assert f"{60 - shown} other threads: 100% running" in lines


@pytest.mark.parametrize(
    "runtime",
    [
        "libstdc++.so.6!wait libc.so.6!libc.so.6+0x85f16",
        "std::mutex::lock() pthread_mutex_lock __lll_lock_wait",
        "lock_guard@/usr/include/c++/12/mutex:3 read",
        "os.(*File).Read internal/poll.(*FD).Read syscall.Syscall",
        "libc.so.6!read [ksys_read@[kernel]",
    ],
)
def test_the_place_is_the_programs_own_frame(runtime):
    profile = SyntheticProfile().add(f"main mine@m.c:4 {runtime}", 10, **IDLE)
    assert summary(profile)[3].endswith("sleeping in futex at mine (m.c:4)")


def test_what_limited_the_recording_is_said():
    facts = ["ticks due: 1000", "ticks late: 7", "calls cut: 3", "cpu wait ns: 2500000000"]
    profile = SyntheticProfile(comments=[*facts, "note: The rate was lowered.", "command: app -x"])
    text = "\n".join(summary(profile.add("main", 9).add("[truncated] deep", 1)))
    assert text.startswith("Profile of app -x: ")
    assert "Waiting for a CPU: 25% of the running time (2.50 s)" in text
    assert "7 of 1000 ticks came late" in text
    assert "3 calls may have been cut short" in text and "--stop=never" in text
    assert re.search(r"10% of the time .*\[truncated\]", text)
    assert text.endswith("\nThe rate was lowered.")


def test_only_files_that_matter_are_said_to_lack_symbols():
    profile = with_pool("worker-{}").add("main /lib/hot.so!hot.so+0x10", 9.9)
    profile.add("main /lib/cold.so!cold.so+0x10", 0.1)
    profile.add("/lib/libc.so.6!libc.so.6+0x1 main /lib/libc.so.6!libc.so.6+0x2", 10, **IDLE)
    lines = summary(profile)
    assert lines[-2] == "No symbols for /lib/hot.so."
    assert "--debuginfod" in lines[-1] and "--debug-dir" in lines[-1]


def test_waiting_for_a_cpu_is_no_fault_of_the_place():
    profile = SyntheticProfile(comments=["method: perf events"])
    profile.add("main work@w.c:1", 1, mode="user").add("main work@w.c:1", 2, mode="kernel")
    profile.add("main@m.c:2 libc.so.6!poll", 3, mode="queued")
    profile.add("main work@w.c:1", 2, mode="throttled").add("main more", 2, mode="throttled")
    assert summary(profile)[2:] == [
        "Running time: user 10% (1.00 s), kernel 20% (2.00 s), queued 30% (3.00 s), "
        "throttled 40% (4.00 s)",
        "",
        "app (thread 100): 100% running (20% kernel, 30% queued, 40% throttled)",
        "    40%  throttled by its quota  work (w.c:1) and other places",
        "    30%  queued for a CPU        main (m.c:2)",
        "    20%  running in the kernel   work (w.c:1)",
        "    10%  running                 work (w.c:1)",
        "",
        "Throttled for 40% of the running time: its cgroup's CPU quota is too small.",
        "Method: perf events",
    ]


def test_who_held_the_lock():
    profile = with_pool("spare-{}", size=9)
    for n in range(3):
        held = dict(wait="cache_lock", holder="evict", thread=f"worker-{n}", tid=n + 1, **IDLE)
        profile.add("worker get@c.c:3", 3.1, **held)
    lines = summary(profile)
    assert lines[3].startswith("worker-* (3 threads)")
    assert lines[-1] == "worker-* (3 threads) waited 9.30 s for cache_lock while evict held it."


WAIT = "wait_event@latch.c:9 libc.so.6!epoll_wait"
EPOLL = dict(state="sleeping", syscall="epoll_wait")


def test_idle_threads_of_one_place_are_apart_if_their_callers_are():
    profile = SyntheticProfile()
    for tid in range(1, 7):
        callers = "run_query take_lock wait_latch" if tid > 4 else "read_command"
        profile.add(f"main {callers} {WAIT}", 10, tid=tid, **EPOLL)
    assert [line.split(" at ")[1] for line in summary(profile)[3:]] == [
        "wait_event (latch.c:9) < wait_latch",
        "wait_event (latch.c:9) < read_command",
    ]


def test_a_place_is_divided_where_its_callers_part_and_a_scattered_caller_is_named():
    profile = SyntheticProfile()
    profile.add(f"main read_command {WAIT}", 3.2, **EPOLL).add(f"main run lock {WAIT}", 2, **EPOLL)
    profile.add(f"main run rare {WAIT}", 0.1, **EPOLL)
    profile.add("main run commit flush_log sleep_on@sem.c:3", 2.8, **IDLE)
    profile.add("main run commit flush_log write_log sync@f.c:4", 1.9, state="uninterruptible")
    assert [re.sub(r"  +", "|", line.strip()) for line in summary(profile)[4:]] == [
        "32%|sleeping in epoll_wait|wait_event (latch.c:9) < read_command",
        "28%|sleeping in futex|sleep_on (sem.c:3)",
        "20%|sleeping in epoll_wait|wait_event (latch.c:9) < lock",
        "19%|uninterruptible|sync (f.c:4)",
        "1.0%|sleeping in epoll_wait|wait_event (latch.c:9) < other callers",
        "under: 47% flush_log",
    ]


def test_a_place_with_no_name_gets_the_nearest_caller_that_has_one():
    profile = SyntheticProfile().add("main flush_log app+0x20 app+0x10", 10)
    assert summary(profile)[3].endswith("at app+0x10 < flush_log")


def test_callers_start_from_the_place_whatever_lies_inside_it():
    profile = SyntheticProfile()
    for caller in "load", "save":
        profile.add(f"main {caller} fetch@f.c:1 libc.so.6!qsort", 5)
    assert [line.split("qsort  ")[1] for line in summary(profile)[4:]] == [
        "fetch (f.c:1) < load",
        "fetch (f.c:1) < save",
    ]


def test_threads_whose_number_is_a_kind_are_no_pool():
    profile = SyntheticProfile()
    for tid, name in enumerate(["C1 CompilerThre", "C2 CompilerThre", "G1 Conc#0", "G1 Conc#1"]):
        profile.add("compile", 10, thread=name, tid=tid + 1)
    names = {line.split(" (")[0] for line in summary(profile)[3:]}
    assert names == {"C1 CompilerThre", "C2 CompilerThre", "G1 Conc#*"}


def test_an_empty_profile_says_so():
    assert summary(SyntheticProfile())[1:] == ["It holds no samples."]
