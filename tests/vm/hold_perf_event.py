"""Leaves a process behind that keeps one perf event open, on x86-64.

Linux rewrites its scheduler's code when the first such event opens and when the last one closes.
QEMU sometimes runs a stale copy of that code, and the kernel panics.
"""

import ctypes
import os
import signal
import struct

PERF_EVENT_OPEN, SOFTWARE, DUMMY, SIZE = 298, 1, 9, 128

if not os.fork():
    os.closerange(0, 3)
    attributes = struct.pack("IIQ", SOFTWARE, SIZE, DUMMY).ljust(SIZE, b"\0")
    ctypes.CDLL(None).syscall(PERF_EVENT_OPEN, attributes, 0, -1, -1, 0)
    signal.pause()
