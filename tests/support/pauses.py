"""Records a launched program that pauses until wcprof has seen it, however slow the machine is.

A pause is the line "ready" on standard output, and then a wait for one byte of standard input.
"""

import os
import re
import signal
import subprocess
from pathlib import Path

from .live import await_ticks
from .paths import WCPROF
from .processes import status_of, wait_until
from .profiles import Profile


def await_main_thread(pid):
    """Waits until wcprof's main thread has taken the samples so far, and is idle again."""

    def sleeps():
        return int(status_of(pid)["voluntary_ctxt_switches"])

    goal = sleeps() + 2
    wait_until(lambda: sleeps() >= goal)
    wait_until(lambda: re.search("epoll|ep_poll", Path(f"/proc/{pid}/wchan").read_text()))


def record_pauses(*arguments, pauses=1, **options):
    """Like record(). Any later pause lasts until the program is ended in some other way."""
    command = [WCPROF, "-o", "pauses.prof", *map(str, arguments)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, process_group=0, **pipes, **options) as profiler:
        try:
            for _ in range(pauses):
                assert profiler.stdout.readline() == "ready\n", profiler.stderr.read()
                await_ticks(profiler.pid, 10)
                await_main_thread(profiler.pid)
                print(file=profiler.stdin, flush=True)
            profiler.wait(60)
        except BaseException:
            os.killpg(profiler.pid, signal.SIGKILL)
            raise
        run = subprocess.CompletedProcess(command, profiler.returncode, *profiler.communicate())
    assert run.returncode == 0, run.stderr
    profile = Profile("pauses.prof")
    profile.run = run
    return profile
