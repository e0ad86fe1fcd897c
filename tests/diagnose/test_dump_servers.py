"""`wcprof dump` finds nothing wrong with healthy servers.

For the long version, run it with `DUMP_SECONDS=30` and `-s`.
"""

import collections
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, servers, wait_until
from support.dumps import Dump

SECONDS = int(os.environ.get("DUMP_SECONDS", 0))
HANGS = {"deadlock", "circular_wait", "dead_owner", "stopped", "frozen"}
PROGRAMS = ROOT / "tests/targets/servers"


def need(*programs):
    for program in programs:
        if not shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin"):
            pytest.skip(f"{program} is not installed")


def look(pid):
    return Dump(pid, "--children")


def assert_never_hung(title, pid, goes_on):
    dumps = [look(pid)]
    while goes_on():
        dumps.append(look(pid))
    print(title, dict(collections.Counter(dump.verdict for dump in dumps)))
    assert not {finding["kind"] for dump in dumps for finding in dump["findings"]} & HANGS


def watch(title, pid, verdict):
    wait_until(lambda: look(pid).verdict == verdict)
    deadline = time.monotonic() + SECONDS
    assert_never_hung(title, pid, lambda: time.monotonic() < deadline)


@pytest.mark.parametrize(
    "name, programs, least_seconds",
    [
        ("redis", ["redis-server", "redis-benchmark"], 0.2),
        ("nginx", ["nginx", "wrk"], 1),
        ("postgres", ["pg_ctlcluster"], 1),
    ],
    ids=["redis", "nginx", "postgres"],
)
def test_server(name, programs, least_seconds):
    need(*programs)
    with getattr(servers, name)() as server, ThreadPoolExecutor() as pool:
        watch(f"{name} at rest", server.pid, "idle")
        load = pool.submit(server.load, SECONDS or least_seconds)
        assert_never_hung(f"{name} under load", server.pid, lambda: not load.done())
        assert load.result().per_second > 0


@pytest.mark.parametrize(
    "compiler, command",
    [
        ("node", ["node", PROGRAMS / "pool.js"]),
        ("javac", ["java", "-Xmx64m", PROGRAMS / "Pool.java"]),
    ],
    ids=["node", "java"],
)
def test_runtime(spawn, compiler, command):
    need(compiler)
    server = spawn(*command, ready=True)
    watch(f"{command[0]} at rest", server.pid, "idle")
    print(file=server.stdin, flush=True)
    watch(f"{command[0]} under load", server.pid, "working")
