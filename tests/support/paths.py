import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
WCPROF = BUILD / "wcprof"
# Shared by the plain and the sanitised run.
CACHE = (ROOT / os.environ.get("WCPROF_TEST_CACHE", "build/test-cache")).resolve()
IS_ARM64 = os.uname().machine == "aarch64"
SANITIZED = "-fsanitize" in os.environ.get("CFLAGS", "")
