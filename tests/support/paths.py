import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
WCPROF = BUILD / "wcprof"
# Shared by the plain and the sanitised run.
CACHE = (ROOT / "build" / "test-cache").resolve()
SANITIZED = "-fsanitize" in os.environ.get("CFLAGS", "")
