"""wcprof serve, with the real pprof and with clients that misbehave."""

import contextlib
import http.client
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import WCPROF, Profile, build, status_of, wait_until, wcprof
from support.dumps import settle
from support.paths import SANITIZED

PATH = "/debug/pprof/profile"


class Server:
    def __init__(self, spawn, *options, listen="0", spins=False, program=None, **more):
        program = program or [build("long_runs/service.c"), *["spin"][:spins]]
        self.target = spawn(*program, ready=True)
        settle(self.target.pid, but="spin")
        command = [WCPROF, "serve", "-p", self.target.pid, "--listen", listen, *options]
        self.process = spawn(*command, stderr=subprocess.PIPE, **more)
        self.host, port = re.search(r"//(.*):(\d+)/", self.process.stderr.readline()).groups()
        self.port = int(port)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def ask(self, query="?seconds=0.1", path=PATH, method="GET", **headers):
        """Sends a request, and returns the connection."""
        headers = {"Host": f"localhost:{self.port}"} | headers
        lines = [f"{method} {path}{query} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        connection = self.connect()
        connection.sendall("\r\n".join(lines).encode())
        return connection

    def get(self, *query, **more):
        return answer_to(self.ask(*query, **more))

    def samplers(self):
        tasks = Path(f"/proc/{self.process.pid}/task")
        return [task.name for task in tasks.iterdir() if task.name != str(self.process.pid)]

    def await_earlier_requests(self):
        assert self.get(path="/").status == 404


def answer_to(connection):
    with connection:
        response = http.client.HTTPResponse(connection)
        response.begin()
        response.body = response.read()
    return response


def profile_of(response):
    assert response.status == 200, response.body
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(response.body)
        return Profile(file.name)


@pytest.fixture
def serve(spawn):
    """Each server must end cleanly, which under the sanitisers also means without a leak."""
    servers = []

    def start(*options, **more):
        servers.append(Server(spawn, *options, **more))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.returncode is None:
            server.process.terminate()
            assert (server.process.communicate(timeout=30)[1], server.process.returncode) == ("", 0)
            assert server.target.poll() is None and status_of(server.target.pid)["TracerPid"] == "0"


def pprof(url, tmp_path):
    command = ["go", "tool", "pprof", "-top", "-cum", url]
    environment = os.environ | {"PPROF_TMPDIR": str(tmp_path)}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_pprof_fetches_a_profile_and_shows_a_refusal(serve, tmp_path):
    url = f"http://127.0.0.1:{serve(spins=True).port}{PATH}"
    fetched = pprof(f"{url}?seconds=1", tmp_path)
    assert "Type: wall" in fetched.stdout, fetched.stderr
    assert all(re.search(f" {name}$", fetched.stdout, re.M) for name in ("starting", "spin"))
    assert "not a list of states" in pprof(f"{url}?seconds=1&state=busy", tmp_path).stderr


def test_a_profile_has_the_shape_that_parca_and_pyroscope_demand(serve):
    profile = profile_of(serve(spins=True).get())
    message, text = profile.message, profile.strings
    assert text[0] == "" and min(message.time_nanos, message.duration_nanos, message.period) > 0
    for table in message.mapping, message.location, message.function:
        assert [item.id for item in table] == list(range(1, len(table) + 1))
    types = [(text[t.type], text[t.unit]) for t in (*message.sample_type, message.period_type)]
    assert types == [("samples", "count"), ("wall", "nanoseconds"), ("wall", "nanoseconds")]
    assert message.sample and all(len(sample.value) == 2 for sample in message.sample)
    assert all(re.fullmatch("[a-z]+", key) for sample in profile.samples for key in sample.labels)


def test_it_samples_only_while_a_request_is_open(serve):
    server = serve()
    server.await_earlier_requests()
    assert not server.samplers()
    first = profile_of(server.get())
    wait_until(lambda: not server.samplers())
    print(file=server.target.stdin, flush=True)
    assert server.target.stdout.readline() == "ready\n"
    settle(server.target.pid)
    second = profile_of(server.get())
    assert first.seconds("starting") and not second.seconds("starting")
    assert second.seconds("serving")
    assert second.seconds("idle") == pytest.approx(second.duration)


def test_overlapping_requests_share_a_sampler_and_keep_their_filters(serve):
    server = serve(spins=True)
    with server.ask("?seconds=600"):
        sampler = wait_until(server.samplers)
        running = server.ask("?seconds=0.5&state=R&thread=sp*&thread=idle")
        sleeping = server.ask("?seconds=0.2&state=sleeping&thread=idle")
        running, sleeping = profile_of(answer_to(running)), profile_of(answer_to(sleeping))
        assert server.samplers() == sampler and len(sampler) == 1
    assert {sample.labels["thread"] for sample in running.samples} == {"spin"}
    assert sleeping.seconds("idle") == sleeping.seconds() == pytest.approx(sleeping.duration)


READS_MANY_FIFOS = """
import os, resource, threading
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
threading.stack_size(1 << 18)
for names in range(1001), ["late"]:
    for name in names:
        os.mkfifo(str(name))
    fds = [os.open(str(name), os.O_RDWR) for name in names]
    for fd in fds:
        threading.Thread(target=os.read, args=(fd, 1), daemon=True).start()
    input("ready\\n")
    for fd in fds:
        os.write(fd, b"x")
"""


def test_an_earlier_profile_does_not_use_up_the_names_of_waits(serve):
    server = serve("--no-runtimes", program=[sys.executable, "-c", READS_MANY_FIFOS])
    assert profile_of(server.get()).seconds(wait="other files") > 0
    print(file=server.target.stdin, flush=True)
    assert server.target.stdout.readline() == "ready\n"
    settle(server.target.pid)
    assert profile_of(server.get()).seconds(wait=os.path.abspath("late")) > 0


def test_a_request_cannot_widen_the_servers_filter(serve):
    server = serve("--thread", "idle")
    assert profile_of(server.get("?seconds=0.1&thread=*")).share("idle") == 1
    assert not profile_of(server.get("?seconds=0.1&thread=service")).samples


def test_a_request_between_two_ticks_waits_for_one(serve):
    server = serve("-f", "1")
    with server.ask("?seconds=600"):
        assert profile_of(server.get()).seconds("idle") > 0


@pytest.mark.parametrize("resets", [False, True])
def test_a_client_that_hangs_up_ends_sampling(serve, resets):
    server = serve()
    with server.ask("?seconds=600") as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
        wait_until(server.samplers)
    wait_until(lambda: not server.samplers())


def test_bad_requests_get_a_clear_status_and_disturb_nothing(serve):
    server = serve()
    patient = server.ask("?seconds=0.5")
    for request, status, words in [
        *[(dict(query=f"?seconds={x}"), 400, "0.1 to 3600") for x in (0, -1, "", "1e3", 3601)],
        (dict(query="?state=busy"), 400, "running, sleeping"),
        (dict(query="?thread="), 400, "glob"),
        (dict(query="?pid=1"), 400, "'pid' is no parameter"),
        (dict(query="?%1b[2J%0d%0a=1"), 400, ""),
        (dict(query="?seconds"), 400, "?seconds=30"),
        (dict(path="/debug/pprof/heap"), 404, PATH),
        (dict(method="POST", **{"Content-Length": "0"}), 405, "GET"),
        (dict(method="POST", **{"Content-Length": "1000000000"}), 413, ""),
        (dict(query="?thread=" + "x" * 17000), 400, ""),
        (dict(Cookie="x" * 17000), 400, ""),
        (dict(method="\x16\x03\x01\r\n"), 400, ""),
        (dict(method="BREW"), 405, "GET"),
        (dict(Host="evil.example"), 403, "another host"),
        (dict(Host="127.0.0.1.evil.example"), 403, "another host"),
        ({"Sec-Fetch-Site": "cross-site"}, 403, "another site"),
    ]:
        response = server.get(**request)
        assert response.status == status and words in response.body.decode(), request
        assert b"\x1b" not in response.body
    assert profile_of(answer_to(patient)).seconds("idle") > 0


def test_loopback_goes_by_any_of_its_names_and_ports(serve):
    server = serve()
    assert server.host == "127.0.0.1"
    for host in "LocalHost", "localhost:1", "127.0.0.1:8080", "[::1]:6060":
        assert server.get(path="/", Host=host).status == 404


def test_too_many_profiles_are_refused(serve):
    server = serve()
    held = [server.ask("?seconds=600") for _ in range(16)]
    server.await_earlier_requests()
    assert server.get().status == 429
    held.pop().close()
    wait_until(lambda: server.get().status == 200)
    server.process.terminate()
    assert all(profile_of(answer_to(connection)).seconds("idle") > 0 for connection in held)
    assert server.process.wait(30) == 0


def test_idle_clients_lock_nobody_out(serve):
    server = serve()
    with contextlib.ExitStack() as opened:
        idle = [opened.enter_context(server.connect()) for _ in range(100)]
        assert profile_of(server.get()).seconds("idle") > 0
        assert {answer_to(connection).status for connection in idle[:37]} == {503}


@pytest.mark.skipif(SANITIZED, reason="it waits 10 s, so only the plain build runs it")
def test_a_slow_client_is_turned_away(serve):
    connection = serve().connect()
    connection.sendall(b"GET /debug/pp")
    assert answer_to(connection).status == 408


def fetch_as(user, server, *headers):
    host = server.host.strip("[]")
    script = f'exec 3<>/dev/tcp/{host}/{server.port}; printf "%s\\r\\n" "$@" "" >&3; cat <&3'
    command = ["bash", "-c", script, "-", f"GET {PATH}?seconds=0.1 HTTP/1.0", *headers]
    return subprocess.check_output(command, user=user, cwd="/", timeout=30)


@pytest.mark.root("to ask as other users")
@pytest.mark.parametrize("listen", ["0", "[::1]:0"])
def test_without_a_token_only_the_owner_is_served(serve, listen):
    if listen != "0" and "0" * 31 + "1" not in Path("/proc/net/if_inet6").read_text():
        pytest.skip("needs IPv6 on loopback")
    server = serve(listen=listen, env=os.environ | {"SUDO_UID": "1234"})
    refused = fetch_as(65534, server)
    assert refused.startswith(b"HTTP/1.0 403") and b"--token-file" in refused
    assert not server.samplers()
    assert all(fetch_as(user, server).startswith(b"HTTP/1.0 200") for user in (0, 1234))


@pytest.mark.root("to ask as another user")
def test_a_token_lets_another_user_in(serve):
    Path("token").write_text("word")
    answer = fetch_as(65534, serve("--token-file", "token"), "Authorization: Bearer word")
    assert answer.startswith(b"HTTP/1.0 200")


def test_connections_that_end_early_leave_no_descriptors(serve):
    server = serve()
    server.await_earlier_requests()
    before = len(os.listdir(f"/proc/{server.process.pid}/fd"))
    for _ in range(200):
        server.connect().close()
    server.await_earlier_requests()
    assert len(os.listdir(f"/proc/{server.process.pid}/fd")) <= before + 64


@pytest.mark.parametrize("listen", ["0", "0.0.0.0:0"])
def test_a_token_is_demanded(serve, listen):
    token = os.urandom(16).hex()
    Path("token").write_text(f"{token}\n")
    server = serve("--token-file", "token", listen=listen)
    refused = server.get()
    assert (refused.status, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    for wrong in "Bearer", f"Bearer {token[:-1]}", f"Bearer {token}0", f"Basic {token}", token:
        assert server.get(Authorization=wrong).status == 401
    assert not server.samplers()
    assert profile_of(server.get(Authorization=f"bearer {token}")).seconds("idle") > 0
    named = server.get(path="/", Host="db7.example", Authorization=f"Bearer {token}")
    assert named.status == (403 if listen == "0" else 404)


@pytest.mark.parametrize(
    "options, status, words",
    [
        (["--listen", "0.0.0.0:0"], 2, "needs --token-file"),
        (["--listen", "[::]:0"], 2, "needs --token-file"),
        (["--listen", "*:0"], 2, "needs --token-file"),
        (["--listen", "::1"], 2, "[::1]:6060"),
        (["--listen", "65536"], 2, "takes a port"),
        (["--listen", "localhost"], 2, "takes a port"),
        (["--listen", "http://localhost:6060"], 2, "takes a port"),
        (["--listen", "0", "--token-file", "missing"], 1, "cannot read missing"),
        (["--listen", "0", "--token-file", "/dev/null"], 1, "must hold one token"),
        (["--listen", "0", "--token-file", "/dev/zero"], 1, "must hold one token"),
    ],
)
def test_bad_settings_are_refused(spawn, options, status, words):
    assert words in wcprof("serve", "-p", spawn("cat").pid, *options, status=status).stderr


def test_a_port_in_use_is_refused(serve):
    server = serve()
    second = wcprof("serve", "-p", server.target.pid, "--listen", server.port, status=1)
    assert "already in use" in second.stderr


@pytest.mark.parametrize("while_sampling", [False, True])
def test_it_fails_when_its_target_is_gone(serve, while_sampling):
    server = serve()
    if while_sampling:
        connection = server.ask("?seconds=600")
        profile_of(server.get())
    server.target.send_signal(signal.SIGKILL)
    if while_sampling:
        assert profile_of(answer_to(connection)).seconds("idle") > 0
    assert "has exited" in server.process.communicate(timeout=30)[1]
    assert server.process.returncode == 1
