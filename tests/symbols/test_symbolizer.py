"""Names for addresses, asked of the symboliser alone, with llvm-symbolizer as the oracle."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, ROOT, build

SOURCES = ROOT / "tests/targets"


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, timeout=60, **options).stdout


def frames_at(command, addresses):
    """For each address, a list of (name, file, line), innermost first."""
    text = run(*command, input="".join(f"{a:#x}\n" for a in addresses).encode())
    stacks = []
    for block in text.decode(errors="replace").split("\n\n")[:-1]:
        lines = block.split("\n")
        places = [re.fullmatch(r"(.*?):(\d+)(:\d+)?", place) for place in lines[1::2]]
        stacks.append([(name, p[1], int(p[2])) for name, p in zip(lines[::2], places)])
    assert len(stacks) == len(addresses)
    return stacks


def symbolize(program, addresses):
    return frames_at([BUILD / "symbolize", program], addresses)


def functions_of(program):
    rows = [line.split() for line in run("nm", "-S", program, text=True).splitlines()]
    code = [row for row in rows if len(row) == 4 and row[2] in "tTW"]
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16)) for row in code}


def addresses_in(program, count=1500):
    """A seeded choice, of which small functions get their share."""
    choose = random.Random(1).choice
    functions = [code for code in functions_of(program).values() if code]
    return sorted({choose(choose(functions)) for _ in range(count)})


def places(stacks):
    return [[(Path(file).name, line) for _, file, line in stack if line] for stack in stacks]


def assert_agrees_with_llvm(program, oracle=None):
    addresses = addresses_in(program)
    ours = symbolize(program, addresses)
    theirs = frames_at(["llvm-symbolizer", "-e", oracle or program], addresses)
    assert places(ours) == places(theirs)
    assert [len(stack) for stack in ours] == [len(stack) for stack in theirs]
    assert max(map(len, ours)) >= 2
    return {name for stack in ours for name, _, _ in stack}


def compile_here(compiler, source, *flags):
    flags = ["-g", "-O2", "-D_GNU_SOURCE", f"-I{SOURCES}", *flags]
    run(compiler, *flags, SOURCES / source, "-o", "program")
    return Path("program")


@pytest.mark.parametrize(
    "command",
    [
        "gcc -gdwarf-2",
        "gcc -gdwarf-4 -gz",
        "gcc -gdwarf-4 -gz=zlib-gnu",
        "gcc -gdwarf64",
        "gcc -flto",
        "gcc -no-pie -fuse-ld=gold",
        "gcc -ffunction-sections -Wl,--gc-sections",
        "clang -gdwarf-4",
        "clang -gdwarf-5 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections",
        "clang -gline-tables-only",
    ],
)
def test_c_lines_and_inlines(command):
    compiler, *flags = command.split()
    program = build("symbols/napper.c", *flags, compiler=compiler)
    addresses = functions_of(program)["enter"]
    stacks = symbolize(program, addresses)
    assert places(stacks) == places(frames_at(["llvm-symbolizer", "-e", program], addresses))
    assert ["inlined_step", "enter"] in [[name for name, _, _ in stack] for stack in stacks]
    assert stacks[0][0][1] == str(SOURCES / "symbols/napper.c")


@pytest.mark.parametrize("command", ["g++", "g++ -flto", "clang++"])
def test_cxx_names_are_qualified(command):
    compiler, *flags = command.split()
    program = build("symbols/inlines.cc", *flags, compiler=compiler)
    assert_agrees_with_llvm(program)
    doors = [a for name, code in functions_of(program).items() if "doors" in name for a in code]
    names = {name for stack in symbolize(program, doors) for name, _, _ in stack}
    assert {"shop::open_doors", "shop::Queue<int>::serve"} <= names
    assert any(re.match(r"shop::\(anonymous namespace\)::Till::wait\b.*operator", n) for n in names)


def test_rust():
    run("rustc", "-g", "-O", SOURCES / "stacks/rust.rs", "-o", "program")
    names = assert_agrees_with_llvm("program")
    assert not [name for name in names if re.search(r"^_[RZ]|::h[0-9a-f]{16}$", name)]
    outer = next(code for name, code in functions_of("program").items() if "4rust5outer" in name)
    stacks = [[name for name, _, _ in stack] for stack in symbolize("program", outer)]
    assert ["rust::inlined", "rust::outer"] in stacks


def test_go_even_when_stripped():
    source = SOURCES / "stacks/goroutines.go"
    run("go", "build", "-o", "program", source)
    assert "runtime.mallocgc" in assert_agrees_with_llvm("program")
    run("strip", "program", "-o", "stripped")
    assert symbolize("stripped", functions_of("program")["main.main"][:1])[0][0][0] == "main.main"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf(compiler, version):
    Path("other.c").write_text("int other(int x) { return x + 1; }")
    flags = ["other.c", version, "-ffunction-sections"]
    whole = compile_here(compiler, "symbols/napper.c", *flags).rename("whole")
    program = compile_here(compiler, "symbols/napper.c", *flags, "-gsplit-dwarf")
    addresses = addresses_in(program)
    expected = symbolize(whole, addresses)
    assert max(map(len, expected)) >= 2
    assert symbolize(program, addresses) == expected

    parts = list(Path().glob("*.dwo"))
    if (compiler, version) != ("gcc", "-gdwarf-5"):  # neither packer can take these
        run("llvm-dwp", *parts, "-o", "program.dwp")
    for part in parts:
        part.unlink()
        os.mkfifo(part)
    if Path("program.dwp").exists():
        assert symbolize(program, addresses) == expected
        os.unlink("program.dwp")
    without = symbolize(program, addresses)
    assert [stack[-1][0] for stack in without] == [stack[-1][0] for stack in expected]


def test_zstd_sections():
    program = build("symbols/napper.c")
    run("objcopy", "--compress-debug-sections=zstd", program, "packed")
    assert_agrees_with_llvm("packed", oracle=program)


@pytest.mark.parametrize("flags", [["-M", "common/shared.debug"], []])
def test_dwz(flags):
    program = build("symbols/inlines.cc", compiler="g++")
    os.mkdir("common")
    copies = [shutil.copy(program, name) for name in ("first", "second")]
    run("dwz", "-m", Path("common/shared.debug").resolve(), *flags, *copies)
    addresses = addresses_in(program)
    assert symbolize("first", addresses) == symbolize(program, addresses)


def test_aliases_and_versions_of_libc():
    libc = run("gcc", "-print-file-name=libc.so.6", text=True).strip()
    rows = [line.split() for line in run("nm", "-D", "--defined-only", libc).decode().splitlines()]
    address = {row[2].split("@@")[0]: int(row[0], 16) for row in rows}
    names = ["read", "write", "open", "free", "malloc", "poll", "raise", "pthread_mutex_lock"]
    assert [stack[-1][0] for stack in symbolize(libc, [address[n] for n in names])] == names


@pytest.mark.parametrize(
    "flags",
    ["", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold"],
)
def test_plt_stubs(flags):
    program = build("symbols/napper.c", *flags.split())
    code = run("objdump", "-d", "--disassemble=private_nap", program, text=True)
    stubs = [int(address, 16) for address in re.findall(r"call +([0-9a-f]+) ", code)]
    names = {stack[0][0] for stack in symbolize(program, stubs + [stub + 5 for stub in stubs])}
    assert {"write@plt", "poll@plt"} <= names and all(name.endswith("@plt") for name in names)


def test_a_stripped_function_has_one_name_and_never_a_neighbours():
    program = build("symbols/napper.c", "-rdynamic")
    run("strip", program, "-o", "stripped")
    functions = functions_of(program)
    private, public = functions["private_nap"], functions["enter"]
    assert {s[0][0] for s in symbolize("stripped", private)} == {f"stripped+{private.start:#x}"}
    assert {s[0][0] for s in symbolize("stripped", public)} == {"enter"}


def test_a_nameless_function_of_the_vdso_takes_the_name_of_its_entry():
    library = build("symbols/jumping_vdso.c", "-shared", "-fPIC")
    run("strip", library, "-o", "[vdso]")
    stacks = symbolize("[vdso]", functions_of(library)["read_clock"])
    assert {stack[0][0] for stack in stacks} == {"__vdso_clock_gettime"}


def test_corrupt_files_cost_only_names():
    program = build("symbols/inlines.cc", compiler="clang++")
    original, addresses = program.read_bytes(), addresses_in(program, 100)
    listing = "".join(f"{address:x}\n" for address in addresses).encode()
    for seed in range(40):
        chance = random.Random(seed)
        damaged = bytearray(original)
        for _ in range(chance.choice([3, 30, 3000])):
            damaged[chance.randrange(64, len(damaged))] = chance.choice([0, 0x80, 0xFF, seed])
        Path("damaged").write_bytes(damaged[: chance.randrange(4096, 4 * len(damaged))])
        assert run(BUILD / "symbolize", "damaged", input=listing).count(b"\n\n") >= len(addresses)
