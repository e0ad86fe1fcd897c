"""Spins under 30 frames, of 30 functions in 10 files, beside IDLE threads that are as deep. At
SIGUSR1 it prints how long each stop since the last one took, and how many code objects it made.

    timed_python.py IDLE spin|churn [scattered]
"""

import json
import resource
import signal
import sys
import threading
import time

pauses_us, ballast, compiled = [], [], 0


def report(*_):
    print(json.dumps({"pauses": pauses_us, "compiled": compiled}), flush=True)
    pauses_us.clear()


def spin():
    """This thread never blocks, so a gap in which it gave up its CPU is a stop."""
    clock, switches = time.perf_counter_ns, 0
    last = clock()
    while True:
        now = clock()
        if now - last > 5000:
            before, switches = switches, resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
            if before != switches:
                pauses_us.append((now - last) / 1000)
        last = now


def churn():
    global compiled
    while True:
        exec("sum(range(1000))")
        compiled += 1


def under_frames(function):
    for index in range(28):
        names = {"callee": function}
        source = f"def function_{index}():\n    callee()"
        exec(compile(source, f"module_{index // 3}.py", "exec"), names)
        function = names[f"function_{index}"]
        if "scattered" in sys.argv:  # the worst case: no two names or code objects share a page
            ballast.extend(bytes(size) for size in range(8, 512, 8) for _ in range(20))
    return function


signal.signal(signal.SIGUSR1, report)
idle = under_frames(threading.Event().wait)
for _ in range(int(sys.argv[1])):
    threading.Thread(target=idle, daemon=True).start()
work = under_frames(globals()[sys.argv[2]])
print("ready", flush=True)
work()
