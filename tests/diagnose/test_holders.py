"""The `holder` label of a recording, and the names of locks on the heap."""

import pytest
from support import build, record
from support.dumps import family, in_and_out_of_namespaces, settle


def holders_by_thread(profile):
    found = {}
    for sample in profile.samples:
        found.setdefault(sample.labels["thread"], set()).add(sample.labels.get("holder"))
    return found


@in_and_out_of_namespaces
def test_each_waiter_gets_the_place_of_its_holder(spawn, prefix):
    pid = settle(spawn(*prefix, build("hangs/locks.c"), "chain", 40, ready=True).pid)
    profile = record("-d", "100ms", "-p", family(pid)[-1])
    assert holders_by_thread(profile) == {
        "locks": {None},
        "loader": {None},
        "flusher": {"load"},
        "reader": {"rotate"},
    }
    (stack,) = {each.labels["holder_stack"] for each in profile.select(thread="flusher")}
    assert ";load;sleep;" in stack


def test_holder_in_another_process(spawn):
    pid = settle(spawn(build("hangs/locks.c"), "shared_between_processes", ready=True).pid)
    profile = record("-d", "50ms", "--children", "-p", pid)
    waits = profile.select(pid=str(family(pid)[1]))
    (stack,) = {each.labels["holder_stack"] for each in waits}
    assert ";main;" in stack and "wait" in stack.split(";")[-1]


def test_holder_that_runs(spawn, method):
    pid = settle(spawn(build("hangs/locks.c"), "spin_with_lock", ready=True).pid)
    profile = record("-d", "1s", "-p", pid)
    assert holders_by_thread(profile)["locks"] - {"[running]"} == {"spin_on_flag"}


@pytest.mark.parametrize("how", ["sleep", "spin"])
def test_shares_agree_with_the_programs_own(spawn, method, how):
    """tests/bench/holders.py measures this closely, on a quiet machine."""
    program = spawn(build("hangs/holding.c"), how, ready=True)
    profile = record("-d", "2s", "-f", "300", "-p", program.pid)
    print(file=program.stdin, flush=True)
    in_evict, in_look_up = map(float, program.stdout.readline().split())
    evict, look_up = profile.seconds(holder="evict"), profile.seconds(holder="look_up")
    assert evict / (evict + look_up) == pytest.approx(in_evict / (in_evict + in_look_up), abs=0.25)
    assert {each.labels["wait"] for each in profile.select(holder="evict")} == {"lock in serve"}
