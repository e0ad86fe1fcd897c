"""Runs a function whose line table lies in a page that userfaultfd has yet to supply."""

import ctypes
import fcntl
import mmap
import os
import struct

SYS_USERFAULTFD, UFFDIO_API, UFFDIO_REGISTER = 323, 0xC018AA3F, 0xC020AA00


def spin():
    os.write(1, b"ready\n")
    while True:
        pass


faults = ctypes.CDLL(None).syscall(SYS_USERFAULTFD, os.O_CLOEXEC)
fcntl.ioctl(faults, UFFDIO_API, bytearray(struct.pack("QQQ", 0xAA, 0, 0)))
page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
address = ctypes.addressof(ctypes.c_char.from_buffer(page))
fcntl.ioctl(faults, UFFDIO_REGISTER, bytearray(struct.pack("QQQQ", address, len(page), 1, 0)))
fields = (ctypes.c_uint64 * 23).from_address(id(spin.__code__))
fields[list(fields).index(id(spin.__code__.co_linetable))] = address
spin()
