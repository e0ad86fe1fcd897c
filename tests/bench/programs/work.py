"""Computes in the interpreter and in its C modules, beside a pool of threads."""

import hashlib
import json
import re
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor


def handle(number):
    text = json.dumps([{"id": i, "name": str(i * number)} for i in range(2000)])
    words = sorted(re.findall(r"\w+", text))
    time.sleep(0.002)
    return hashlib.sha256(zlib.compress(" ".join(words).encode())).digest()


deadline = time.monotonic() + float(sys.argv[1])
with ThreadPoolExecutor(2) as pool:
    while time.monotonic() < deadline:
        list(pool.map(handle, range(10)))
