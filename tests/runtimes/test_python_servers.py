"""Incidents in Debian's gunicorn and uWSGI, each told by one command."""

import contextlib
import os
import re
import socket
import subprocess

import pytest
from support import record, wait_until, wcprof
from support.dumps import family, settle
from support.python import SCRIPTS, debian_only, line_with, python_frames
from support.servers import free_port, is_listening

pytestmark = debian_only

SERVERS = {
    "gunicorn": "gunicorn --threads 8 --bind 127.0.0.1:{port} shop:app",
    "uwsgi": "uwsgi-core --plugin python3 --master --threads 8 --http-socket 127.0.0.1:{port}"
    " --module shop:app",
}


class Shop:
    def __init__(self, spawn, server, stack):
        self.stack, self.port = stack, free_port()
        self.peer = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.peer_address = "{}:{}".format(*self.peer.getsockname())
        environment = os.environ | {
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": str(SCRIPTS),
            "INVENTORY": f"http://{self.peer_address}/",
        }
        command = SERVERS[server].format(port=self.port).split()
        self.pid = spawn(*command, env=environment, stderr=subprocess.STDOUT).pid
        wait_until(lambda: is_listening(self.port))

    def request(self, path):
        """Sends it, and leaves it waiting."""
        client = self.stack.enter_context(socket.create_connection(("127.0.0.1", self.port)))
        client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return client


@pytest.fixture(params=SERVERS)
def shop(request, spawn):
    with contextlib.ExitStack() as stack:
        shop = Shop(spawn, request.param, stack)
        assert b" 404 " in shop.request("/").recv(100)
        yield shop


def test_a_summary_names_the_slow_function_and_the_slow_peer(shop):
    shop.request("/inventory")
    with shop.peer.accept()[0] as connection:
        connection.recv(1000)
        settle(shop.pid)
        shop.request("/slow")

        def while_it_is_slow():
            profile = record("-p", shop.pid, "--children", "-d", "0.3")
            samples = profile.select("price_basket", state="running")
            ran = sum(s.seconds for s in samples if s.labels.get("mode") != "queued")
            return ran > 0.03 and profile

        profile = wait_until(while_it_is_slow)
    summary, line = profile.run.stderr, line_with("shop.py", "# waits for the peer")
    assert re.search(r"running .*price_basket \(shop.py:\d+\)", summary), summary
    assert f"inventory (shop.py:{line})" in summary and shop.peer_address in summary, summary
    [waiting] = profile.select("inventory")
    assert shop.peer_address in waiting.labels["wait"]
    assert "Flask.wsgi_app" in [name for name, _, _ in python_frames(waiting)]


def test_a_dump_names_each_deadlock(shop):
    for path in "reentrant/0", "reentrant/1", "plain/0", "plain/1":
        shop.request(f"/lock/{path}")
    place = rf" +at lock_both  shop.py:{line_with('shop.py', '# waits for the lock')}\n"
    cycle = rf"Deadlock: 2 threads.*\n(.* threading.RLock, held by .*{place}){{2}}"
    stuck = rf"2 threads.*\n.* threading.Lock{place}"

    def shows_both():
        text = wcprof("dump", "-p", family(shop.pid)[-1]).stdout
        return re.match(cycle, text) and re.search(stuck, text)

    wait_until(shows_both)
