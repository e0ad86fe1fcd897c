"""The Python under test: Debian's, or the one that WCPROF_TEST_PYTHON names."""

import functools
import os
import subprocess

import pytest

from .processes import TARGETS

DEBIAN_PYTHON = "/usr/bin/python3"
PYTHON = os.environ.get("WCPROF_TEST_PYTHON", DEBIAN_PYTHON)
SCRIPTS = TARGETS / "python"
debian_only = pytest.mark.skipif(PYTHON != DEBIAN_PYTHON, reason="uses Debian's Python")


@functools.cache
def has_gil():
    question = "import sys; print(getattr(sys, '_is_gil_enabled', lambda: True)())"
    return subprocess.check_output([PYTHON, "-c", question], text=True) == "True\n"


def python_frames(sample):
    """A sample's Python frames, leaf first, as name, file and line."""
    return [[f.name, f.file, f.line] for f in sample.frames if not f.binary and f.file]


def line_with(script, text):
    lines = (SCRIPTS / script).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)
