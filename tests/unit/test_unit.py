"""Runs each cmocka program."""

import subprocess
from pathlib import Path

import pytest
from support import BUILD


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
def test_unit(name):
    result = subprocess.run([BUILD / "tests/unit" / name], capture_output=True, timeout=60)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
