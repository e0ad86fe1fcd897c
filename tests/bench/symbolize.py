"""Names 10,000 distinct addresses, with inlines and lines, beside addr2line and llvm-symbolizer.

    python3 tests/bench/symbolize.py [FILE...]

By default the files are two C++ libraries that GCC ships with their debug information.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD  # noqa: E402

ADDRESSES = 10_000
REPEATS = 5
TOOLS = {
    "wcprof": [BUILD / "symbolize"],
    "addr2line": ["addr2line", "-fiC", "-e"],
    "llvm-symbolizer": ["llvm-symbolizer", "-e"],
}


def output_of(*command):
    return subprocess.check_output(command, text=True)


def choose_addresses(path):
    rows = [line.split() for line in output_of("nm", "-S", path).splitlines()]
    functions = [(int(r[0], 16), int(r[1], 16)) for r in rows if len(r) == 4 and r[2] in "tTW"]
    chance, chosen = random.Random(1), {}
    while len(chosen) < ADDRESSES:
        start, size = chance.choice(functions)
        chosen[start + chance.randrange(max(size, 1))] = True
    return chosen


def cost_of(command, addresses):
    """CPU seconds, from start to exit."""
    addresses.seek(0)
    environment = os.environ | {"DEBUGINFOD_URLS": ""}
    process = subprocess.Popen(command, stdin=addresses, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime


def compare(path):
    with tempfile.TemporaryFile("w+") as addresses:
        addresses.writelines(f"{address:#x}\n" for address in choose_addresses(path))
        rounds = [[cost_of([*t, path], addresses) for t in TOOLS.values()] for _ in range(REPEATS)]
    seconds = [statistics.median(column) for column in zip(*rounds)]
    print(f"{Path(path).name}, {os.path.getsize(path) / 1e6:.0f} MB: median CPU time")
    for tool, each in zip(TOOLS, seconds):
        print(f"  {tool:16} {1000 * each:7.0f} ms")
    print(f"  ratio to the faster peer: {seconds[0] / min(seconds[1:]):.2f}")


def gcc_library(name):
    return os.path.realpath(output_of("gcc", f"-print-file-name={name}").strip())


if __name__ == "__main__":
    for file in sys.argv[1:] or map(gcc_library, ["libasan.so", "libtsan.so"]):
        compare(file)
