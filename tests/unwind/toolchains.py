"""Stacks from toolchains that are too large for CI. scripts/test-toolchains runs this file."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, build
from support.stacks import CGO_CHAINS, STACKS, assert_chains, compile_with, start

PREFIXES = Path(os.environ["TOOLCHAINS"])
SOURCES = ROOT / "tests/targets/toolchains"


@pytest.fixture
def launch(spawn):
    """Starts a program that writes a perf map, and removes that afterwards."""
    pids = []

    def start_program(*command, **environment):
        pids.append(spawn(*command, ready=True, env=os.environ | environment).pid)
        return pids[-1]

    yield start_program
    for pid in pids:
        for name in f"perf-{pid}.map", f"perfinfo-{pid}.map", f"jit-{pid}.dump":
            Path("/tmp", name).unlink(missing_ok=True)


@pytest.mark.parametrize("go", ["go", PREFIXES / "go/bin/go"], ids=["system", "newest"])
@pytest.mark.parametrize("flag", ["-buildmode=exe", "-buildmode=pie", "-ldflags=-s -w"])
def test_go_with_c(spawn, method, go, flag):
    command = [go, "build", flag, "-o", "program", STACKS / "cgo.go"]
    program = compile_with(*command, CGO_ENABLED="1", CC="gcc", GOTOOLCHAIN="local")
    chains = {thread: chain.replace("in_c ", "") for thread, chain in CGO_CHAINS.items()}
    assert_chains(start(spawn, program), chains if "-s" in flag else CGO_CHAINS)


def test_dotnet(launch, method):
    home = PREFIXES / "dotnet/lib/dotnet"
    framework = max(home.glob("shared/Microsoft.NETCore.App/*"))
    libraries = [
        f"-r:{framework}/System.{x}.dll" for x in ("Private.CoreLib", "Runtime", "Console")
    ]
    compiler = [home / "dotnet", max(home.glob("sdk/*/Roslyn/bincore/csc.dll"))]
    settings = dict(DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1", DOTNET_EnableDiagnostics_IPC="0")
    compile_with(
        *compiler, "-optimize", "-out:app.dll", *libraries, SOURCES / "Chains.cs", **settings
    )
    wanted = {"name": "Microsoft.NETCore.App", "version": framework.name}
    Path("app.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": wanted}}))
    pid = launch(home / "dotnet", "app.dll", DOTNET_PerfMapEnabled="3", **settings)
    chain = "Chains::Inner.*Chains::Middle.*Chains::Outer"
    assert_chains(pid, {"running": chain, "blocked": chain})


@pytest.mark.parametrize(
    "place, leaf", [("pure", "^"), ("fiber", "^"), ("math", "cbrt.*"), ("sleep", "sleep.*")]
)
def test_ocaml_5(spawn, method, place, leaf):
    prefix = PREFIXES / "ocaml5"
    settings = dict(PATH=f"{prefix}/bin:{os.environ['PATH']}", OCAMLLIB=f"{prefix}/lib/ocaml")
    source = shutil.copy(SOURCES / "chains.ml", ".")
    command = ["ocamlopt", "-g", "-I", "+unix", "unix.cmxa", source, "-o", "program"]
    pid = start(spawn, compile_with(*command, **settings), place)
    assert_chains(pid, {"program": rf"{leaf}camlChains.inner\S* camlChains.outer.* main "})


def test_erlang(launch, method):
    subprocess.run(["erlc", SOURCES / "chains.erl"], check=True)
    pid = launch(*"erl +JPperf true +S 1 -noshell -noinput -s chains main".split())
    assert_chains(pid, {"1_scheduler": "chains:inner.*chains:middle.*chains:outer.*normal_exit"})


def test_python_with_trampolines(launch, method):
    code = "def inner():\n while True: pass\ndef outer(): inner()\nprint('ready'); outer()"
    pid = launch(PREFIXES / "py3.12/bin/python3", "-u", "-X", "perf", "-c", code)
    assert_chains(pid, {"python3": "py::inner.*py::outer"}, "--no-runtimes")


def test_node_on_huge_pages(launch, method):
    code = "function inner() { for (;;) JSON.stringify([1]) }; console.log('ready'); inner()"
    pid = launch("node", "--use-largepages=on", "--perf-basic-prof", "-e", code)
    assert_chains(pid, {"node": "v8::internal.*inner.*node::Start"})


def test_a_mutex_wait_in_glibc_2_17(spawn):
    root = next(PREFIXES.glob("glibc217/*/sysroot"))
    loader = f"-Wl,-rpath={root}/lib64,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2"
    flags = [f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", loader]
    pid = start(spawn, build("toolchains/mutex_wait.c", *flags))
    assert_chains(pid, {"mutex_wait": r"_L_lock\S* \S*pthread_mutex_lock lock_twice main"})
