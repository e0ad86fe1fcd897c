"""Threads that block in many ways. For each line of input it prints where Python says they are."""

import asyncio
import concurrent.futures
import ctypes
import json
import os
import queue
import random
import sys
import threading
import time

FOREVER = 1000
reentrant, plain = threading.RLock(), threading.Lock()


class Cart:
    def __init__(self):
        self.total()

    def total(self):
        time.sleep(FOREVER)


def holder():
    with reentrant, plain:
        sorted([1], key=lambda item: Cart())


def on_reentrant():
    with reentrant:
        pass


def on_plain():
    plain.acquire(timeout=FOREVER)


def through_c():
    def compare(first, second):
        time.sleep(FOREVER)

    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def inner_generator():
    try:
        yield
    finally:
        time.sleep(FOREVER)


def outer_generator():
    yield from inner_generator()


def thrown_into():
    generator = outer_generator()
    next(generator)
    generator.throw(ValueError())


def recursive(depth=300):
    return recursive(depth - 1) if depth else time.sleep(FOREVER)


def größe_测试_𠀀():
    time.sleep(FOREVER)


def scattered_lines():
    """A chain of calls with long and backward jumps between lines, at seeded places."""
    chance = random.Random(1)
    source = ""
    for index in range(40):
        gaps = ["\n" * chance.choice([0, 1, 2, 3, 127, 128, 300, 5000]) for _ in range(3)]
        work = " " * chance.choice([0, 200]) + " + ".join(["x"] * chance.choice([1, 9, 200]))
        source += f"def f{index}(x):\n{gaps[0]} for y in [{work}]:\n{gaps[1]}"
        source += f"  f{index + 1}(\n{gaps[2]} x)\n"
    names = {"f40": lambda x: time.sleep(FOREVER)}
    exec(compile(source, "généré.py", "exec"), names)
    names["f0"](1)


async def handler():
    time.sleep(FOREVER)


def renamed():
    vars(threading.current_thread())
    threading.current_thread().name = "a name of more than fifteen bytes, in été"
    time.sleep(FOREVER)


def start(name, target, *arguments):
    thread = threading.Thread(target=target, name=name, args=arguments, daemon=True)
    thread.start()
    return thread


def frames_from(frame):
    while frame:
        code = frame.f_code
        yield getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno
        frame = frame.f_back


def main():
    holding = start("holder", holder)
    while not plain.locked():
        time.sleep(0.001)
    for target in (
        on_reentrant,
        on_plain,
        through_c,
        thrown_into,
        recursive,
        scattered_lines,
        renamed,
    ):
        start(target.__name__, target)
    start("unicode", größe_测试_𠀀)
    start("joiner", holding.join)
    start("consumer", queue.Queue().get)
    start("simple consumer", lambda: queue.SimpleQueue().get())
    start("event", threading.Event().wait)
    start("future", concurrent.futures.Future().result)
    start("blocked loop", asyncio.run, handler())
    start("idle loop", asyncio.run, asyncio.sleep(FOREVER))
    pool = concurrent.futures.ThreadPoolExecutor(1, "pool")
    pool.submit(int).result()
    threading.main_thread().name = "first"
    print("ready", flush=True)
    for _ in sys.stdin:
        frames = sys._current_frames()
        others = [each for each in threading.enumerate() if each.name != "first"]
        stacks = {each.name: list(frames_from(frames[each.ident])) for each in others}
        print(json.dumps(stacks), flush=True)
    os._exit(0)


def fork_and_run():
    if os.fork():
        os.wait()
    else:
        main()


if sys.argv[1:] == ["fork"]:
    start("forker", fork_and_run).join()
else:
    main()
