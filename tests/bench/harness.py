"""Runs a profiler, given as a shell command, beside a target, and measures both from outside."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import BUILD, WCPROF, wait_until  # noqa: E402
from support.live import children_of, schedstat_of, state_of, threads_of  # noqa: E402
from support.methods import without_perf_events  # noqa: E402

BENCH = BUILD / "bench"
WCPROF_COMMAND = f"{WCPROF} -q -p {{pid}} -f {{rate}} -o out.prof"
# By each capture method.
WCPROFS = {
    "wcprof": WCPROF_COMMAND,
    "wcprof, ptrace": f"{without_perf_events()[0]} {WCPROF_COMMAND}",
}

# In a background job SIGINT is ignored, and the peers would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def cpu_seconds(pid):
    """What a process and its descendants, live or reaped, have used."""
    try:
        own = time.clock_gettime(~pid << 3 | 2)  # the kernel's id for a process's CPU clock
        reaped = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        live = sum(cpu_seconds(x) for tid in threads_of(pid) for x in children_of(pid, tid))
    except OSError:
        return 0
    return own + live + sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def running(*command, **options):
    """A process, in a group of its own that ends with the block."""
    with subprocess.Popen(list(map(str, command)), process_group=0, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def profiling(command, pid, rate=99, warm_up=0.7):
    """A profiler that has had time to attach. Ctrl-C ends it. Without a command, nothing runs."""
    if not command:
        time.sleep(warm_up)
        yield None
        return
    words = "sh", "-c", "exec " + command.format(pid=pid, rate=rate)
    with running(*words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as profiler:
        time.sleep(warm_up)
        yield profiler
        assert profiler.poll() is None, f"ended too early: {command}"
        os.killpg(profiler.pid, signal.SIGINT)
        profiler.wait(60)


class Workload:
    def __init__(self, process):
        self.process, self.pid = process, process.pid
        assert process.stdout.readline() == "ready\n"
        tasks = Path(f"/proc/{self.pid}/task")
        self.names = {t: (tasks / f"{t}/comm").read_text().strip() for t in threads_of(self.pid)}
        wait_until(lambda: all(state_of(self.pid, tid) == "S" for tid in self.threads("idle")))

    def threads(self, name):
        return [tid for tid in self.names if self.names[tid] == name]

    def schedstat(self, name):
        """The sums, over the threads with this name."""
        rows = [schedstat_of(self.pid, tid) for tid in self.threads(name)]
        return [sum(column) for column in zip((0, 0, 0), *rows)]

    def report(self):
        print(file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


@contextlib.contextmanager
def workload(settings):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with running(BENCH / "workload", *settings.split(), **pipes) as process:
        yield Workload(process)
