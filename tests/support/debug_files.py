"""Copies of a small program that sleeps, stripped or not, and servers of their debug files."""

import contextlib
import http.server
import os
import shutil
import subprocess
import threading
import time
from pathlib import Path

from .processes import build

NAPPER = "symbols/napper.c"
LIBRARY = ("-shared", "-fPIC")
WITH_DWARF = {"private_nap", "inlined_step", "enter", "main"}


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def install(path, *flags):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(build(NAPPER, *flags), path)).resolve()


def separate(program, debug_file):
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("strip", program)


def build_id_of(program):
    return run("readelf", "-n", program).split("Build ID: ")[1].split()[0]


def by_build_id(program):
    build_id = build_id_of(program)
    return f".build-id/{build_id[:2]}/{build_id[2:]}.debug"


def names_in(profile):
    return {name for sample in profile.samples for name in sample.names}


def debuginfod_environment(port):
    cache = str(Path("cache").resolve())
    ours = dict(DEBUGINFOD_URLS=f"http://127.0.0.1:{port}", DEBUGINFOD_CACHE_PATH=cache)
    return os.environ | ours | dict(no_proxy="127.0.0.1")


@contextlib.contextmanager
def chunked_debuginfod(*files, seconds=0, before_answer=lambda: None):
    """Serves each file in chunks, without telling its size, and gives the environment to ask it."""
    served = {f"/buildid/{build_id_of(f)}/debuginfo": Path(f).read_bytes() for f in files}

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            if self.path not in served:
                return self.send_error(404)
            before_answer()
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            data = served[self.path]
            step = len(data) // 20 + 1
            for chunk in [data[at:][:step] for at in range(0, len(data), step)] + [b""]:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
                time.sleep(seconds / 20)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield debuginfod_environment(server.server_port)
        finally:
            server.shutdown()
