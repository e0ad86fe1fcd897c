"""--name, --cgroup and --all. Each test has a PID namespace of its own."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest
from support import WCPROF, Profile, build, status_of, wait_until
from support.dumps import settle
from support.live import await_ticks, state_of, threads_of
from support.namespaces import PidNamespace

pytestmark = pytest.mark.root("to make a PID namespace")
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def machine(spawn):
    return PidNamespace(spawn)


def start_service(machine, name, *before):
    if not os.path.exists(name):
        shutil.copy(build("long_runs/service.c"), name)
    process = machine.start(*before, f"./{name}", ready=True)
    settle(process.outer_pid)
    return process


def record(machine, *options):
    machine.wcprof("-o", "out.prof", "-d", "50ms", *options)
    return Profile("out.prof")


def pids_in(profile):
    return {int(sample.labels["pid"]) for sample in profile.samples}


class Recorder:
    def __init__(self, machine, *options):
        self.process = machine.start(WCPROF, "-o", "live.prof", *options, stderr=subprocess.PIPE)
        await_ticks(self.process.outer_pid, 2)

    def snapshot(self):
        os.kill(self.process.outer_pid, signal.SIGUSR1)
        assert "Wrote" in self.process.stderr.readline()
        return Profile("live.prof")

    def await_process(self, process):
        wait_until(lambda: self.snapshot().seconds("starting", pid=process.inner_pid))


def test_names_choose_processes(machine):
    api, worker, long_a, long_b = (
        start_service(machine, name).inner_pid
        for name in ("api", "api-worker", "a-name-that-is-long-a", "a-name-that-is-long-b")
    )
    assert pids_in(record(machine, "--name", "api")) == {api}
    assert pids_in(record(machine, "--name", " API* ")) == {api, worker}
    assert pids_in(record(machine, "--name", "*long-b", "--name", "api")) == {api, long_b}
    profile = record(machine, "--name", "a-name-that-is-long-a")
    assert pids_in(profile) == {long_a} and profile.seconds("starting") == pytest.approx(0.05)
    assert "command: processes named a-name-that-is-long-a" in profile.comments


def test_a_pattern_that_matches_nothing_lists_near_names(machine):
    for name in "nginx", "postgres":
        start_service(machine, name)
    run = machine.wcprof("--name", "nginx", "--name", "postgers", status=1)
    assert "no processes named postgers. The nearest: postgres\n" in run.stderr
    assert "wcprof" not in machine.wcprof("--name", "wcprof", status=1).stderr.split("nearest")[1]
    assert not list(Path().glob("*.prof"))


def test_a_restarted_service_stays_in_view(machine):
    first = start_service(machine, "api")
    recorder = Recorder(machine, "--name", "api")
    first.stdin.close()
    first.wait()
    start_service(machine, "other")
    second = start_service(machine, "api")
    recorder.await_process(second)
    assert pids_in(recorder.snapshot()) == {first.inner_pid, second.inner_pid}


def test_an_old_process_that_takes_the_name_is_found(machine):
    start_service(machine, "api")
    late = machine.start("sh", "-c", "echo ready; read line; exec ./api", ready=True)
    recorder = Recorder(machine, "--name", "api")
    print(file=late.stdin, flush=True)
    recorder.await_process(late)


@pytest.fixture
def cgroup():
    """An empty cgroup with one below it, and no controller."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    root = next((Path(point) for _, point, kind, *_ in mounts if kind == "cgroup2"), None)
    if not root or not os.access(root, os.W_OK):
        pytest.skip("needs a cgroup2 mount that can be written")
    top = Path(tempfile.mkdtemp(".service", "wcprof-test-", root))
    (top / "below").mkdir()
    yield top

    def removed(path):
        with contextlib.suppress(OSError):
            path.rmdir()
        return not path.exists()

    wait_until(lambda: removed(top / "below") and removed(top))


def test_a_cgroup_chooses_its_members_and_their_successors(cgroup, machine):
    def start_in(path, name):
        return start_service(machine, name, "sh", "-c", f'echo $$ >{path}/cgroup.procs; exec "$0"')

    start_service(machine, "api")
    member, nested = start_in(cgroup, "api").inner_pid, start_in(cgroup / "below", "db").inner_pid
    for spelling in f"{cgroup}/", f"/{cgroup.name}", cgroup.name:
        assert pids_in(record(machine, "--cgroup", spelling)) == {member, nested}
    assert pids_in(record(machine, "--cgroup", cgroup, "--name", "api")) == {member}
    refusal = machine.wcprof("--cgroup", cgroup.stem, status=1).stderr
    assert f"The nearest: /{cgroup.name}," in refusal
    Recorder(machine, "--cgroup", cgroup).await_process(start_in(cgroup, "new"))


def test_all_stops_no_thread_unless_told_to(machine):
    crowd = machine.start(build("record/crowd.c"), 1, 0, ready=True)
    busy = threads_of(crowd.outer_pid)[1]
    wait_until(lambda: state_of(crowd.outer_pid, busy) == "R")

    def times_blocked():
        return status_of(crowd.outer_pid, busy)["voluntary_ctxt_switches"]

    before = times_blocked()
    profile = record(machine, "-a")
    machine.wcprof("dump")
    assert times_blocked() == before and pids_in(profile) == {1, crowd.inner_pid}
    assert profile.seconds(state="running", pid=crowd.inner_pid) > 0
    wait_until(lambda: record(machine, "--all", "--stop", "running").seconds("spin"))
    assert times_blocked() != before and pids_in(Profile("out.prof")) == {1, crowd.inner_pid}


def test_all_follows_newcomers_but_not_wcprofs_own_helpers(machine):
    recorder = Recorder(machine, "--all")
    newcomer = start_service(machine, "api")
    recorder.await_process(newcomer)
    assert pids_in(recorder.snapshot()) == {1, newcomer.inner_pid}


def test_dump_and_top_mean_all(machine):
    start_service(machine, "api")
    assert '"api"' in json.dumps(json.loads(machine.wcprof("dump", "--json").stdout))
    shown = machine.wcprof("top", "-d", "0.2").stdout
    assert "api" in shown and "bash" in shown and "(0)" not in shown


def test_serve_outlives_its_processes(machine):
    first = start_service(machine, "api")
    server = machine.start(WCPROF, "serve", "--name", "api", "--listen", 0, stderr=subprocess.PIPE)
    url = re.search(r"http://\S+=", server.stderr.readline())[0]
    first.stdin.close()
    first.wait()
    second = start_service(machine, "api")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}0.1") as answer:
        Path("served.prof").write_bytes(answer.read())
    assert pids_in(Profile("served.prof")) == {second.inner_pid}


@pytest.fixture
def home():
    """A folder in which nobody can run wcprof."""
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o777)
        shutil.copy(WCPROF, path)
        yield path


def test_processes_that_cannot_be_read_are_counted(machine, home):
    own = machine.start(*AS_NOBODY, "sh", "-c", "echo ready; read line", ready=True)
    run = machine.run(*AS_NOBODY, f"{home}/wcprof", "-a", "-d", "50ms", "-o", f"{home}/p")
    assert pids_in(Profile(f"{home}/p")) == {own.inner_pid}
    assert "1 process was left out" in run.stderr and "sudo" in run.stderr
    refused = machine.run(*AS_NOBODY, f"{home}/wcprof", "--name", "bash", status=1)
    assert "process 1 (bash): it belongs to another user" in refused.stderr


@pytest.mark.parametrize("level", [1, 2])
def test_hidepid_is_named(spawn, home, level):
    machine = PidNamespace(spawn, f"mount -o remount,hidepid={level} /proc")
    machine.start(*AS_NOBODY, "sh", "-c", "echo ready; read line", ready=True)
    tool = [*AS_NOBODY, f"{home}/wcprof", "-d", "50ms", "-o", "/dev/null"]
    assert "hidepid" in machine.run(*tool, "-p", 1, status=1).stderr
    assert "there is no process 999" in machine.run(*tool, "-p", 999, status=1).stderr
    assert "hidepid" in machine.run(*tool, "--name", "bash", status=1).stderr
    assert "hidepid" in machine.run(*tool, "--all").stderr
    hides = "import ctypes; ctypes.CDLL(None).prctl(4, 0); print('ready', flush=True); input()"
    script = f'/usr/bin/python3 -Ic "{hides}"; true'
    parent = machine.start(*AS_NOBODY, "sh", "-c", script, ready=True)
    assert "hidepid" in machine.run(*tool, "-p", parent.inner_pid, "--children").stderr


def test_another_namespaces_proc_is_refused(machine):
    inner = ["unshare", "--pid", "--fork", WCPROF]
    run = machine.run(*inner, "--", "touch", "ran", status=125)
    assert "another PID namespace" in run.stderr and os.listdir() == []
    assert "another PID namespace" in machine.run(*inner, "-p", 1, status=1).stderr
