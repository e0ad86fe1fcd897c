"""Runs each cmocka program."""

import subprocess

import pytest
from support import BUILD, ROOT

PROGRAMS = sorted(path.relative_to(ROOT).with_suffix("") for path in ROOT.glob("tests/*/*_test.c"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_unit(program):
    result = subprocess.run([BUILD / program], capture_output=True, timeout=60)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
