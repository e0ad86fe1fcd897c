"""One trouble of a Python service, named by the argument."""

import asyncio
import ctypes
import os
import select
import sys
import threading
import time

is_ready = threading.Event()


def start(name, target, *arguments):
    thread = threading.Thread(target=target, name=name, args=arguments)
    thread.start()
    return thread


def take_both(first, second, both_hold_one):
    first()
    both_hold_one.wait()
    second()  # waits here


def cross(first, second):
    barrier = threading.Barrier(2)
    start("one", take_both, first, second, barrier)
    start("other", take_both, second, first, barrier)


def locks():
    cross(threading.Lock().acquire, threading.Lock().acquire)


def reentrant_locks():
    cross(threading.RLock().acquire, threading.RLock().acquire)


def native_mutex():
    mutex = ctypes.create_string_buffer(64)
    cross(threading.RLock().acquire, lambda: ctypes.CDLL(None).pthread_mutex_lock(mutex))


def join():
    lock = threading.RLock()

    def join_while_holding():
        with lock:
            start("other", lock.acquire).join()

    start("one", join_while_holding)


def abandoned():
    lock = threading.RLock()
    waiting = threading.Event()
    start("one", lambda: (waiting.wait(), lock.acquire()))
    start("gone", lock.acquire).join()
    waiting.set()


def full_pipe():
    reader, writer = os.pipe()
    stream = os.fdopen(writer, "wb")
    start("one", stream.write, bytes(1 << 20))
    select.select([reader], [], [])
    start("other", stream.write, bytes(1 << 20))


def hog():
    is_ready.wait()
    ctypes.PyDLL(None).pause()  # keeps the GIL


def tick():
    while True:
        time.sleep(0.001)


def held_gil():
    start("ticker", tick)
    start("hog", hog)


def spin():
    while True:
        sum(range(1000))


def shared_gil():
    for index in range(3):
        start(f"spinner-{index}", spin)


def legacy_lookup():
    time.sleep(1000)


async def handler():
    legacy_lookup()


def blocked_loop():
    start("loop", asyncio.run, handler())


def in_greenlet():
    import greenlet

    start("switched", lambda: greenlet.greenlet(lambda: legacy_lookup()).switch())


def subinterpreter():
    interpreters = __import__(
        "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    )

    print("ready", flush=True)
    os.read(0, 1)
    script = "import os\ndef inside(): os.write(1, b'ready\\n'), os.read(0, 1)\ninside()"
    interpreters.run_string(interpreters.create(), script)
    sys.exit()


def scribble(fill):
    """Overwrites the header of its caller's code object, and sleeps."""
    ctypes.memset(id(sys._getframe(1).f_code), fill, 32)
    time.sleep(1000)


def corrupt():
    start("corrupt", lambda: scribble(0x41))


globals()[sys.argv[1]]()
print("ready", flush=True)
is_ready.set()
sys.stdin.read()
