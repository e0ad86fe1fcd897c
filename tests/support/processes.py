import contextlib
import hashlib
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from .paths import BUILD, CACHE, ROOT, WCPROF
from .profiles import Profile

__all__ = ["BUILD", "ROOT", "WCPROF"]
TARGETS = ROOT / "tests" / "targets"


def build(source, *flags, compiler="gcc"):
    """Compiles tests/targets/SOURCE, once for each set of flags, and returns the program."""
    path = TARGETS / source
    command = [compiler, "-g", "-O2", "-D_GNU_SOURCE", "-pthread", f"-I{TARGETS}", path, *flags]
    command += os.environ.get("WCPROF_TEST_CFLAGS", "").split()
    inputs = b"".join(file.read_bytes() for file in [path, *sorted(TARGETS.rglob("*.h"))])
    program = CACHE / hashlib.sha1(repr(command).encode() + inputs).hexdigest()[:12] / path.stem
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        unfinished = program.with_suffix(f".{os.getpid()}")
        subprocess.run([*command, "-o", unfinished], check=True)
        with contextlib.suppress(FileExistsError):  # another test may be running its own copy
            os.link(unfinished, program)
        unfinished.unlink()
    return program


def wcprof(*arguments, status=0, timeout=60, input=None, capture_output=True, **options):
    """Runs wcprof to its end and checks its exit status, unless that is None. If it takes too
    long, it is killed with its process group, which holds any program that it launched."""
    defaults = dict(text=True, process_group=None if options.get("start_new_session") else 0)
    if capture_output:
        defaults |= dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    # Outside the foreground group, reading the terminal would stop it.
    defaults["stdin"] = subprocess.DEVNULL if input is None else subprocess.PIPE
    with subprocess.Popen([WCPROF, *map(str, arguments)], **(defaults | options)) as process:
        try:
            output = process.communicate(input, timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    result = subprocess.CompletedProcess(process.args, process.returncode, *output)
    assert status in (None, result.returncode), result.stderr
    return result


def record(*arguments, **options):
    """Records a profile and returns it, with the finished wcprof as its `run`."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "out.prof"
        run = wcprof("-o", path, *arguments, **options)
        profile = Profile(path)
    profile.run = run
    return profile


def wait_until(condition, timeout=20):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return value


def status_of(pid, tid=None):
    """The fields of a thread's /proc status."""
    text = Path(f"/proc/{pid}/task/{tid or pid}/status").read_text(errors="replace")
    return {key: value.strip() for key, _, value in (x.partition(":") for x in text.split("\n"))}
