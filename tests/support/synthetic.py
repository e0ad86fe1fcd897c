"""Writes pprof files of given samples, with Google's protobuf library and none of wcprof's code."""

import gzip
from pathlib import Path

from .profiles import message_class


class SyntheticProfile:
    """Its `message` is there for a test to damage."""

    def __init__(self, duration=10.0, comments=()):
        self.message = message = message_class()(period=10**7, duration_nanos=int(duration * 1e9))
        self.strings, self.locations, self.functions, self.mappings = {}, {}, {}, {}
        self.string("")
        for kind, unit in ("samples", "count"), ("wall", "nanoseconds"):
            message.sample_type.add(type=self.string(kind), unit=self.string(unit))
        message.period_type.CopyFrom(message.sample_type[1])
        message.comment.extend(self.string(comment) for comment in comments)

    def string(self, text):
        if text not in self.strings:
            self.strings[text] = len(self.strings)
            self.message.string_table.append(text.encode(errors="surrogateescape"))
        return self.strings[text]

    def mapping(self, path):
        if path not in self.mappings:
            id = self.mappings[path] = len(self.mappings) + 1
            span = dict(memory_start=id << 32, memory_limit=id + 1 << 32)
            self.message.mapping.add(id=id, filename=self.string(path), has_functions=True, **span)
        return self.mappings[path]

    def function(self, name, file):
        if (name, file) not in self.functions:
            id = self.functions[name, file] = len(self.functions) + 1
            self.message.function.add(id=id, name=self.string(name), filename=self.string(file))
        return self.functions[name, file]

    def location(self, frame):
        """A frame is "NAME", "NAME@FILE:LINE" or, in a library, "LIBRARY!NAME"."""
        if frame not in self.locations:
            id = self.locations[frame] = len(self.locations) + 1
            path, _, rest = frame.rpartition("!")
            name, _, source = rest.partition("@")
            file, _, line = source.partition(":")
            mapping = 0 if name.startswith("[") else self.mapping(path or "/bin/app")
            location = self.message.location.add(id=id, mapping_id=mapping)
            location.address = (mapping << 32) + 16 * id if mapping else 0
            location.line.add(function_id=self.function(name, file), line=int(line or 0))
        return self.locations[frame]

    def add(self, frames, seconds, **labels):
        """The frames start at the root, in a list or with spaces between them."""
        frames = frames.split() if isinstance(frames, str) else frames
        sample = self.message.sample.add(
            location_id=[self.location(frame) for frame in reversed(frames)],
            value=[round(seconds * 100), round(seconds * 1e9)],
        )
        usual = dict(state="running", process="app", pid=100, thread="app", tid=100)
        for key, value in (usual | labels).items():
            if isinstance(value, int):
                sample.label.add(key=self.string(key), num=value)
            else:
                sample.label.add(key=self.string(key), str=self.string(value))
        return self

    def save(self, path="in.prof"):
        Path(path).write_bytes(gzip.compress(self.message.SerializeToString(), compresslevel=1))
        return path


READING = dict(state="sleeping", syscall="read", wait="db:5432")


def shop():
    """From left to right: 10 s of app, 20 s of spare-* and 10 s of saver."""
    profile = SyntheticProfile(comments=["command: shop --open", "note: Mind this."])
    profile.add("main@m.c:1 walk@w.c:2 walk@w.c:3 leaf@l.c:4", 4.5)
    profile.add("main@m.c:1 walk@w.c:7", 1.5)
    profile.add("main@m.c:2 query@q.c:5", 4, **READING)
    for n in 1, 2:
        profile.add("rest", 10, state="sleeping", syscall="pause", thread=f"spare-{n}", tid=100 + n)
    return profile.add("loop leaf", 10, state="uninterruptible", thread="saver", tid=103)
