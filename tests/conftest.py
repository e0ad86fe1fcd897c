"""Fixtures for every test: targets that are built on demand and never outlive their test."""

import os
import signal
import subprocess

import pytest

pytest.register_assert_rewrite("support")

from support.methods import refuse_perf_events  # noqa: E402


def pytest_configure():
    """A shell's background job starts with these ignored, and every child would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("root"):
        if os.geteuid() != 0:
            pytest.skip(f"needs root: {mark.args[0]}")


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def spawn():
    """Starts a process, with pipes, in its own process group, which ends with the test.

    With ready=True it waits for the line "ready" on the process's standard output.
    """
    started = []

    def start(*command, ready=False, **options):
        defaults = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0)
        process = subprocess.Popen([str(word) for word in command], **(defaults | options))
        started.append(process)
        if ready:
            assert process.stdout.readline().strip() in ("ready", b"ready")
        return process

    yield start
    for process in reversed(started):
        try:
            os.killpg(process.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        process.wait()


@pytest.fixture(params=["perf", "ptrace"])
def method(request, monkeypatch):
    """Runs the test twice: the second time, each wcprof that it starts is refused perf events."""
    if request.param == "perf" and os.geteuid() != 0:
        pytest.skip("needs root: perf events on every CPU")
    if request.param == "ptrace":
        refuse_perf_events(monkeypatch)
    return request.param


@pytest.fixture(scope="session")
def chromium():
    from support.browser import start_chromium

    # speedscope draws with WebGL.
    with start_chromium("--enable-unsafe-swiftshader") as driver:
        yield driver


def pytest_terminal_summary(terminalreporter):
    """Leaves this run's counts for scripts/test to add up."""
    path = os.environ.get("WCPROF_TEST_COUNTS")
    if path and not os.environ.get("PYTEST_XDIST_WORKER"):
        count = {key: len(reports) for key, reports in terminalreporter.stats.items()}.get
        with open(path, "a") as file:
            failed = count("failed", 0) + count("error", 0)
            print(count("passed", 0), failed, count("skipped", 0), file=file)
