"""Profiles real programs, and prints how much of their time has a whole stack, and names.

    python3 tests/bench/stacks.py [--keep DIRECTORY] [NAME...]

A program that is not installed is skipped. Servers listen only for the run's own client.
"""

import argparse
import contextlib
import glob
import gzip
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import ROOT, record, wait_until  # noqa: E402

SECONDS = 4
WORK = Path(__file__).resolve().parent / "programs"
QUIET = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
# The sampler saw no stack here, so there was nothing to walk.
NO_STACK = {"[lost]", "[running]", "[exiting]"}


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(shlex.split(command), **QUIET, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def launched(command):
    return lambda: record("--", *shlex.split(command), timeout=600)


def under_load(server, client):
    with running(client):
        return record("-p", server.pid, "--children", "-d", SECONDS)


def nginx():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Path("index.html").write_text("text " * 2000)
    Path("nginx.conf").write_text(
        "daemon off; pid pid; events {} http { access_log off; gzip on;"
        f" server {{ listen 127.0.0.1:{port}; root .; }} }}"
    )
    with running(f"nginx -p {Path.cwd()} -c nginx.conf -e stderr") as server:
        wait_until(Path("pid").exists)
        return under_load(
            server, f"wrk -t1 -d1m -H 'Accept-Encoding: gzip' http://127.0.0.1:{port}"
        )


def redis():
    with running("redis-server --port 0 --unixsocket socket --save ''") as server:
        wait_until(Path("socket").exists)
        return under_load(server, "redis-benchmark -s socket -l -n 20000")


def postgres():
    tools = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    user = dict(user="nobody") if os.geteuid() == 0 else {}
    Path().chmod(0o777)
    subprocess.run([tools / "initdb", "-NU", "bench", "data"], check=True, **QUIET, **user)
    address = f"-h {Path.cwd()} -U bench"
    with running(f"{tools}/postgres -D data -h '' -k {Path.cwd()}", **user) as server:
        fill = f"pgbench {address} -i postgres".split()
        wait_until(lambda: subprocess.run(fill, **QUIET).returncode == 0)
        return under_load(server, f"pgbench {address} -c 4 -T 60 postgres")


PYTHON = f"env -u PYTHONUNBUFFERED {sys.executable}"
BROWSER = "unshare -rn chromium --headless --no-sandbox --user-data-dir=data --dump-dom"
# Name, the command that must be installed, and how to get the profile.
PROGRAMS = [
    ("python3", "python3", launched(f"{PYTHON} {WORK}/work.py {SECONDS}")),
    ("node", "node", launched(f"node --perf-basic-prof {WORK}/work.mjs {SECONDS}")),
    ("java", "javac", launched(f"java {WORK}/Work.java {SECONDS}")),
    ("nginx", "wrk", nginx),
    ("redis", "redis-server", redis),
    ("postgres", "pgbench", postgres),
    ("clang++", "clang++", launched(f"clang++ -O2 -g -c {WORK}/library.cc")),
    ("rustc", "rustc", launched(f"rustc -O -Clto {ROOT}/tests/targets/stacks/rust.rs")),
    ("chromium", "chromium", launched(f"{BROWSER} file://{WORK}/work.html")),
    ("make", "make", launched(f"sh -c 'MAKEFLAGS= make -j2 -C {ROOT} BUILD=$PWD/build'")),
]


def percent(samples, part):
    total = sum(sample.seconds for sample in samples)
    return f"{100 * sum(sample.seconds * part(sample) for sample in samples) / total:.1f}%"


def named_part(sample):
    return sum(not re.search(r"\+0x\w+$", name) for name in sample.names) / len(sample.names)


def row(name, profile):
    walked = [sample for sample in profile.samples if sample.names[-1] not in NO_STACK]
    on_cpu = [sample for sample in walked if sample.labels["state"] == "running"]
    return [
        name,
        sum(sample.count for sample in profile.samples),
        percent(profile.samples, lambda sample: sample.names[-1] in NO_STACK),
        percent(walked, lambda sample: sample.whole),
        percent(on_cpu, lambda sample: sample.whole),
        percent(walked, lambda sample: named_part(sample) == 1),
        percent(walked, named_part),
    ]


def show(cells):
    print(f"{cells[0]:16}" + "".join(f"{cell:>15}" for cell in cells[1:]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=os.path.abspath, help="save the profiles here")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    show(["", "samples", "no stack", "whole", "whole, running", "named stacks", "named frames"])
    for name, needs, measure in PROGRAMS:
        if options.names and name not in options.names:
            continue
        if not shutil.which(needs):
            print(f"{name:16}skipped: {needs} is not installed")
            continue
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            Path().chmod(0o755)
            profile = measure()
        for pid in {sample.labels["pid"] for sample in profile.samples}:
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
        if options.keep:
            packed = gzip.compress(profile.message.SerializeToString())
            Path(options.keep, f"{name}.prof").write_bytes(packed)
        show(row(name, profile))


if __name__ == "__main__":
    main()
