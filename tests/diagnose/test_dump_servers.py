"""`wcprof dump` on real servers: it finds nothing wrong with healthy ones, and the cause in others.

For the long version, run it with `DUMP_SECONDS=30` and `-s`.
"""

import collections
import os
import shutil
import socket
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, servers, wait_until
from support.dumps import Dump, family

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


def watch(title, pid, *verdicts):
    wait_until(lambda: look(pid).verdict in verdicts)
    deadline = time.monotonic() + SECONDS
    assert_never_hung(title, pid, lambda: time.monotonic() < deadline)


def check_healthy(name, server, least_seconds):
    watch(f"{name} at rest", server.pid, "idle")
    with ThreadPoolExecutor() as pool:
        load = pool.submit(server.load, SECONDS or least_seconds)
        assert_never_hung(f"{name} under load", server.pid, lambda: not load.done())
        assert load.result().per_second > 0


@pytest.mark.parametrize(
    "name, programs, least_seconds",
    [("redis", ["redis-server", "redis-benchmark"], 0.2), ("nginx", ["nginx", "wrk"], 1)],
    ids=["redis", "nginx"],
)
def test_server(name, programs, least_seconds):
    need(*programs)
    with getattr(servers, name)() as server:
        check_healthy(name, server, least_seconds)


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
    watch(f"{command[0]} under load", server.pid, "working", "contention")


def look_until(pid, verdict):
    return wait_until(lambda: (dump := look(pid)).verdict == verdict and dump)


def test_gunicorn_at_rest(spawn):
    need("gunicorn")
    port = servers.free_port()
    options = "-w2", "--threads=2", "--log-level=error", f"-b127.0.0.1:{port}"
    server = spawn("gunicorn", *options, "wsgiref.simple_server:demo_app")
    wait_until(lambda: len(family(server.pid)) == 3)
    assert b"Hello" in urllib.request.urlopen(f"http://127.0.0.1:{port}/").read()
    look_until(server.pid, "idle")
    wait_until(lambda: Dump(server.pid).verdict == "idle")  # the master, without its workers


def test_nginx_with_a_silent_upstream():
    need("nginx")
    with socket.create_server(("127.0.0.1", 0)) as upstream:
        address = f"127.0.0.1:{upstream.getsockname()[1]}"
        with servers.nginx(f"location /api {{ proxy_pass http://{address}; }}") as server:
            with socket.create_connection(("127.0.0.1", server.port)) as client:
                client.send(b"GET /api HTTP/1.1\r\nHost: shop\r\n\r\n")
                dump = look_until(server.pid, "waiting")
                (worker,) = dump.finding["threads"]
                wait = next(each["wait"] for each in dump["threads"] if each["tid"] == worker)
                assert wait["text"].startswith(f"waits for an answer from TCP peer {address}")

                with upstream.accept()[0] as backend:
                    backend.recv(1000)
                    backend.send(b"HTTP/1.0 204 No Content\r\n\r\n")
                assert b" 204 " in client.recv(1000)
                look_until(server.pid, "idle")


def test_postgres_in_health_and_behind_an_idle_transaction(spawn):
    need("pg_ctlcluster")
    with servers.postgres() as server:
        check_healthy("postgres", server, 1)

        def start_update():
            client = spawn("psql", "-XqAt", "-h", "127.0.0.1", "-p", server.port, "-U", "postgres")
            update = "select pg_backend_pid(); begin; update pgbench_branches set bbalance = 1;"
            print(update, "select 'updated';", file=client.stdin, flush=True)
            return client, int(client.stdout.readline())

        holder, _ = start_update()
        assert holder.stdout.readline() == "updated\n"
        blocked = {start_update()[1] for _ in range(2)}

        def both_wait():
            dump = look(server.pid)
            return dump.verdict == "waiting" and set(dump.finding["threads"]) == blocked and dump

        dump = wait_until(both_wait)
        assert dump.finding["headline"].startswith("Waiting for a lock")
        waits = {each["wait"]["text"] for each in dump["threads"] if each["pid"] in blocked}
        assert waits == {"waits for a PostgreSQL lock"}
