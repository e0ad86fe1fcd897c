"""Builds Go programs, with the `go` command that WCPROF_TEST_GO names, or else the usual one."""

import hashlib
import os
import subprocess

from .paths import CACHE, ROOT

GO = os.environ.get("WCPROF_TEST_GO", "go")


def build_go(source, *flags):
    path = ROOT / "tests/targets" / source
    key = hashlib.sha1(repr([GO, flags]).encode() + path.read_bytes()).hexdigest()[:12]
    program = CACHE / key / path.stem
    if not program.exists():
        unfinished = program.with_suffix(f".{os.getpid()}")
        environment = os.environ | {"CGO_ENABLED": "0"}
        subprocess.run([GO, "build", *flags, "-o", unfinished, path], check=True, env=environment)
        unfinished.rename(program)
    return program
