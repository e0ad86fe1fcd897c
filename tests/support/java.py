"""The programs of tests/targets/jvm, on the JDK in WCPROF_TEST_JAVA_HOME or else the usual one."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from .paths import CACHE
from .processes import TARGETS

SOURCES = TARGETS / "jvm"
IS_CHOSEN = "WCPROF_TEST_JAVA_HOME" in os.environ


def home():
    if IS_CHOSEN:
        return Path(os.environ["WCPROF_TEST_JAVA_HOME"])
    return Path(shutil.which("javac")).resolve().parents[1]


def tool(name):
    return home() / "bin" / name


@functools.cache
def version():
    text = subprocess.check_output([tool("java"), "-version"], stderr=subprocess.STDOUT, text=True)
    return int(re.search(r'version "(?:1\.)?(\d+)', text)[1])


@functools.cache
def classes():
    """A directory with the programs, compiled once, and their native library."""
    sources = sorted(SOURCES.glob("*.java"))
    inputs = b"".join(file.read_bytes() for file in [*sources, SOURCES / "natives.c"])
    directory = CACHE / hashlib.sha1(bytes(home()) + inputs).hexdigest()[:12]
    if not directory.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=CACHE))
        quick = "-J-XX:TieredStopAtLevel=1"
        subprocess.run([tool("javac"), quick, "-d", draft, *sources], check=True)
        include = [f"-I{home()}/include", f"-I{home()}/include/linux"]
        library = ["-shared", "-fPIC", "-o", draft / "libnatives.so"]
        subprocess.run(["gcc", "-g", "-O2", *include, *library, SOURCES / "natives.c"], check=True)
        try:
            draft.rename(directory)
        except OSError:  # another test was quicker
            shutil.rmtree(draft)
    return directory


def java(*arguments):
    """The command. The JVM keeps its statistics to itself, since a killed one leaves their file."""
    paths = ["-cp", classes(), f"-Djava.library.path={classes()}"]
    quiet = ["-XX:+PerfDisableSharedMem", "-XX:+UnlockExperimentalVMOptions", "-Xlog:disable"]
    return [tool("java"), "-Xmx128m", *paths, *quiet[: 3 if version() > 8 else 2], *arguments]


# Every way to lay out code and objects, with the first JDK that has it.
VARIANTS = {
    "g1": (8, "-XX:+UseG1GC"),
    "parallel": (8, "-XX:+UseParallelGC"),
    "serial": (8, "-XX:+UseSerialGC"),
    "z": (11, "-XX:+UseZGC"),
    "interpreted": (8, "-Xint"),
    "c1": (8, "-XX:TieredStopAtLevel=1"),
    "frame-pointers": (8, "-XX:+PreserveFramePointer"),
    "wide-references": (8, "-XX:-UseCompressedOops"),
    "compact-headers": (24, "-XX:+UseCompactObjectHeaders"),
}


def each_variant(test):
    """Gives the test a flag as `variant`: each in turn for a JDK that was chosen, else G1's."""
    names = [name for name in VARIANTS if version() >= VARIANTS[name][0]] if IS_CHOSEN else ["g1"]
    return pytest.mark.parametrize("variant", [VARIANTS[x][1] for x in names], ids=names)(test)


def source_line(frame):
    return (SOURCES / frame.file).read_text().split("\n")[frame.line - 1]


def jstack(pid):
    """Each thread's frames, as (method, file, line), by its id. A native method has line 0."""
    command = [tool("jstack"), "-J-XX:TieredStopAtLevel=1", str(pid)]
    report = subprocess.check_output(command, errors="replace").partition("\nJNI global")[0]
    threads = {}
    for tid, body in re.findall(r'^".*" #\d+.* nid=(\w+).*((?:\n.+)*)', report, re.M):
        calls = re.findall(r"\tat (\S+?)\((?:[^/)]*/)?([^:)]*):?(\d*)\)", body)
        threads[int(tid, 0)] = [
            (re.sub(r"(\$\$Lambda)\$\d+|/(0x)?[0-9a-f]+", r"\1", method), file, int(line or 0))
            for method, file, line in calls
        ]
    return threads


def write_sources(count):
    """Classes with generics and lambdas, for javac to work on. Returns their files."""
    body = """
        Map<Integer, List<String>> group{n}(List<Class{other}> items) {{
            for (int i = 0; i < {n}; i++) if (items.size() > i) System.out.println("item " + i);
            return items.stream().map(item -> item.toString() + {n}).filter(s -> !s.isEmpty())
                .collect(Collectors.groupingBy(String::length));
        }}"""
    files = [Path(f"Class{i}.java") for i in range(count)]
    for i, file in enumerate(files):
        methods = "".join(body.format(n=n, other=(i + n) % count) for n in range(12))
        file.write_text(
            f"import java.util.*; import java.util.stream.*; class Class{i} {{{methods}}}"
        )
    return files
