"""Run by gdb: prints each thread's frames as JSON, leaf first, as [pc, name, line, is inlined]."""

import json

import gdb


def frames():
    frame = gdb.newest_frame()
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            yield [
                frame.pc(),
                frame.name(),
                frame.find_sal().line,
                frame.type() == gdb.INLINE_FRAME,
            ]
        frame = frame.older()


stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    stacks[thread.ptid[1]] = list(frames())
print("\nSTACKS", json.dumps(stacks))
