"""`wcprof dump` finds nothing wrong with healthy servers. Set DUMPS=200 for the long version."""

import collections
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import ROOT, wait_until
from support.dumps import Dump
from support.live import NOBODY

DUMPS = int(os.environ.get("DUMPS", 2))
HANGS = {"deadlock", "circular_wait", "dead_owner", "stopped", "frozen"}


def need(program, folders=()):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
    return shutil.which(program, path=path) or pytest.skip(f"{program} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wrk(spawn, port):
    program = need("wrk")
    wait_until(lambda: listens(port))
    return lambda: spawn(program, "-t1", "-c16", "-d1h", f"http://127.0.0.1:{port}/")


# Each fixture gives a server at rest, and a function that puts it under load.


@pytest.fixture
def redis(spawn):
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", port, "--save", ""]
    server = spawn(need("redis-server"), *options, stdout=subprocess.DEVNULL)
    wait_until(lambda: listens(port))
    return server, lambda: spawn("redis-benchmark", "-p", port, "-l", stdout=subprocess.DEVNULL)


@pytest.fixture
def nginx(spawn):
    port = free_port()
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    Path("nginx.conf").write_text(
        "daemon off; pid pid; worker_processes 2; thread_pool files threads=4; events {} http {"
        f"access_log off; {folders} server {{ listen 127.0.0.1:{port}; return 200 hello; }} }}"
    )
    server = spawn(need("nginx"), "-p", os.getcwd(), "-c", "nginx.conf", "-e", "stderr")
    return server, wrk(spawn, port)


@pytest.fixture
def node(spawn):
    port = free_port()
    script = f"""http.createServer((_, reply) => crypto.randomBytes(99, (_, b) => reply.end(b)))
                     .listen({port}, "127.0.0.1")"""
    return spawn(need("node"), "-e", "const crypto = require('crypto');" + script), wrk(spawn, port)


@pytest.fixture
def java(spawn):
    need("javac")
    server = spawn("java", "-Xmx64m", ROOT / "tests/targets/servers/Pool.java", ready=True)
    return server, lambda: print(file=server.stdin, flush=True)


@pytest.fixture
def postgres(spawn):
    tools = Path(need("initdb", Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
    with tempfile.TemporaryDirectory() as home:
        options = dict(cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        if os.geteuid() == 0:
            os.chown(home, NOBODY["user"], NOBODY["group"])
            options |= NOBODY
        subprocess.run([tools / "initdb", "--no-sync", "data"], check=True, **options)
        server = spawn(tools / "postgres", "-D", "data", "-k", home, "-h", "", **options)
        bench = [tools / "pgbench", "-h", home, "postgres"]
        wait_until(lambda: subprocess.run([*bench, "-i"], **options).returncode == 0)
        yield server, lambda: spawn(*bench, "-c", 8, "-T", 3600, **options)
        server.send_signal(
            signal.SIGQUIT
        )  # it ends its children, which have left its process group
        server.wait()


@pytest.mark.parametrize("name", ["redis", "nginx", "node", "java", "postgres"])
def test_healthy_server_is_idle_and_then_not_hung(request, name):
    server, start_load = request.getfixturevalue(name)

    def findings():
        dumps = [Dump(server.pid, "--children") for _ in range(DUMPS)]
        print(name, collections.Counter(dump.verdict for dump in dumps))
        return {finding["kind"] for dump in dumps for finding in dump["findings"]}

    wait_until(lambda: Dump(server.pid, "--children").verdict == "idle")
    assert not findings() & HANGS
    start_load()
    wait_until(lambda: Dump(server.pid, "--children").verdict != "idle")
    assert not findings() & HANGS
    assert server.poll() is None
