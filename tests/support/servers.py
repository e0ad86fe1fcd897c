"""Debian's Redis, nginx and PostgreSQL on loopback, each with its usual load generator."""

import contextlib
import glob
import os
import re
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .live import NOBODY
from .processes import wait_until

NGINX_CONFIGURATION = """
daemon off; worker_processes 1; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; root .; {locations} }}
}}
"""


@dataclass
class Load:
    per_second: float
    p99_ms: float | None = None


@dataclass
class Server:
    pid: int
    load: object  # takes seconds, fails if a request does, and returns a Load
    port: int | None = None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def output_of(*command, **options):
    words = list(map(str, command))
    return subprocess.check_output(words, stderr=subprocess.STDOUT, text=True, **options)


@contextlib.contextmanager
def serving(port, *command, **options):
    words = list(map(str, command))
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, process_group=0, **options) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield server.pid
            assert server.poll() is None, f"{words[0]} died"
        finally:
            server.send_signal(signal.SIGINT)


@contextlib.contextmanager
def redis():
    port = free_port()

    def load(seconds):
        options = "-p", port, "-t", "get", "--csv", "-n", int(seconds * 100_000)
        row = output_of("redis-benchmark", *options).split()[-1].replace('"', "").split(",")
        return Load(float(row[1]), float(row[6]))

    with serving(port, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "") as pid:
        yield Server(pid, load)


def wrk(url, seconds):
    text = output_of("wrk", "-t1", "-c16", f"-d{seconds}", "-L", url)
    assert "errors" not in text and "Non-2xx" not in text, text
    p99, unit = re.search(r"99%\s+([\d.]+)(\w+)", text).groups()
    rate = float(re.search(r"Requests/sec:\s+(\S+)", text)[1])
    return Load(rate, float(p99) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit])


@contextlib.contextmanager
def nginx(locations=""):
    port = free_port()
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o755)
        Path(home, "index.html").write_text("page" * 1000)
        Path(home, "nginx.conf").write_text(
            NGINX_CONFIGURATION.format(port=port, locations=locations)
        )
        command = "/usr/sbin/nginx", "-p", home, "-c", "nginx.conf", "-e", "stderr"
        with serving(port, *command, cwd=home) as pid:
            yield Server(pid, lambda seconds: wrk(f"http://127.0.0.1:{port}/", seconds), port)


@contextlib.contextmanager
def postgres():
    port, tools = free_port(), Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    client = "-h", "127.0.0.1", "-p", port, "-U", "postgres"
    balanced = "select (select sum(abalance) from pgbench_accounts) = sum(bbalance)"

    def load(seconds):
        text = output_of(tools / "pgbench", *client, "-c4", f"-T{seconds}", "postgres")
        assert "failed transactions: 0 " in text, text
        query = balanced + " from pgbench_branches"
        assert output_of(tools / "psql", *client, "-XAtc", query) == "t\n"
        return Load(float(re.search(r"tps = (\S+)", text)[1]))

    with tempfile.TemporaryDirectory() as home:
        owner = {"cwd": home} | (NOBODY if os.geteuid() == 0 else {})
        os.chown(home, owner.get("user", -1), -1)
        output_of(tools / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-N", **owner)
        options = "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", home
        with serving(port, tools / "postgres", *options, stderr=subprocess.DEVNULL, **owner) as pid:
            ready = [tools / "pg_isready", "-q", *map(str, client)]
            wait_until(lambda: subprocess.call(ready) == 0)
            output_of(tools / "pgbench", *client, "-i", "postgres")
            yield Server(pid, load, port)
