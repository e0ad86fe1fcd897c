"""Reads pprof files with Google's protobuf library, and none of wcprof's code."""

import functools
import gzip
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory

from .paths import ROOT


@functools.cache
def message_class():
    command = ["protoc", "-o/dev/stdout", f"-I{ROOT}/src/formats", "profile.proto"]
    files = descriptor_pb2.FileDescriptorSet.FromString(subprocess.check_output(command))
    return message_factory.GetMessages(files.file)["pprof.Profile"]


@dataclass(frozen=True)
class Frame:
    name: str
    file: str
    line: int
    address: int
    binary: str


@dataclass
class Sample:
    frames: list  # leaf first, inlines included
    labels: dict  # all values are strings
    count: int
    seconds: float

    @property
    def names(self):
        return [frame.name for frame in self.frames]

    @property
    def queued(self):
        return self.labels.get("mode") in ("queued", "throttled")

    @property
    def whole(self):
        return self.names[-1] not in ("[truncated]", "[lost]", "[running]")


class Profile:
    def __init__(self, path):
        self.message = message = message_class().FromString(
            gzip.decompress(Path(path).read_bytes())
        )
        self.strings = text = [string.decode() for string in message.string_table]
        self.comments = [text[index] for index in message.comment]
        self.duration = message.duration_nanos / 1e9
        frames = {location.id: self._frames(location) for location in message.location}
        samples = [
            Sample(
                [frame for id in sample.location_id for frame in frames[id]],
                {text[label.key]: text[label.str] or str(label.num) for label in sample.label},
                sample.value[0],
                sample.value[1] / 1e9,
            )
            for sample in message.sample
        ]
        self.stalls = [sample for sample in samples if "stall_length" in sample.labels]
        self.samples = [sample for sample in samples if "stall_length" not in sample.labels]

    def _frames(self, location):
        text, message = self.strings, self.message
        mapping = message.mapping[location.mapping_id - 1] if location.mapping_id else None
        binary = text[mapping.filename] if mapping else ""
        lines = [(message.function[line.function_id - 1], line.line) for line in location.line]
        return [
            Frame(text[f.name], text[f.filename], n, location.address, binary) for f, n in lines
        ]

    def select(self, function=None, where=lambda sample: True, **labels):
        """The samples that have the function on their stack, and these labels."""
        return [
            sample
            for sample in self.samples
            if (function is None or function in sample.names)
            and all(sample.labels.get(key) == str(value) for key, value in labels.items())
            and where(sample)
        ]

    def seconds(self, *function, **conditions):
        return sum(sample.seconds for sample in self.select(*function, **conditions))

    def count(self, *function, **conditions):
        return sum(sample.count for sample in self.select(*function, **conditions))

    def share(self, *function, **conditions):
        return self.seconds(*function, **conditions) / self.seconds()

    def ticks(self):
        """Due and taken."""
        text = "\n".join(self.comments)
        return [int(re.search(rf"ticks {kind}: (\d+)", text)[1]) for kind in ("due", "taken")]

    def whole_share(self):
        return self.share(where=lambda sample: sample.whole)

    def __repr__(self):
        heaviest = sorted(self.samples, key=lambda sample: -sample.seconds)[:12]
        return "\n".join(f"{s.seconds:.3f} {s.labels} {' < '.join(s.names)}" for s in heaviest)
