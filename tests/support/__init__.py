"""What tests share: running wcprof, building targets, reading profiles."""

from .processes import BUILD, ROOT, WCPROF, build, record, status_of, wait_until, wcprof
from .profiles import Frame, Profile, Sample

__all__ = [
    "BUILD",
    "ROOT",
    "WCPROF",
    "Frame",
    "Profile",
    "Sample",
    "build",
    "record",
    "status_of",
    "wait_until",
    "wcprof",
]
