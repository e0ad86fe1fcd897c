"""--help, the man page and the completions say the same, as the real shells read them."""

import re
import subprocess
from pathlib import Path

import pexpect
import pytest
from support import BUILD, ROOT, wcprof

MANUAL = (ROOT / "man/wcprof.1").read_text()
COMMANDS = ["record", "dump", "top", "report", "serve"]
SCRIPT = f"{BUILD}/completions/wcprof"


def options_in_help(command):
    """Each long option's letter and description."""
    text = re.sub(r"\n {27}", "", wcprof(command, "--help").stdout)
    lines = re.findall(r"^  (?:-(\w),|   ) (--\S+)(.*)", text, re.M)
    assert len(lines) > 5
    return {name: (letter, rest) for letter, name, rest in lines}


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert not result.stderr
    return result.stdout


def bash(line):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _wcprof wcprof "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}" """
    return set(output_of("bash", "-c", script, f"{SCRIPT}.bash", *line.split(" ")).split())


def fish(line):
    script = "source $argv[1]; complete -C $argv[2]"
    offers = output_of("fish", "--private", "-c", script, f"{SCRIPT}.fish", line)
    return {offer.split("\t")[0] for offer in offers.splitlines()}


def zsh(line):
    """zsh completes only at a terminal, where compadd is given every offer."""
    Path(".zshrc").write_text(
        """fpath=($PWD $fpath); autoload compinit; compinit -u; PS1=ready
        compadd() {
            if [[ " $* " != *" -"[OAD]" "* ]]; then
                local -a found; builtin compadd -O found "$@"; print -l -- $found >> offers
            fi
            builtin compadd "$@"
        }
        complete-and-exit() { zle complete-word; kill -KILL $$ }
        zle -N complete-and-exit; bindkey '^I' complete-and-exit"""
    )
    Path("_wcprof").write_text(Path(f"{SCRIPT}.zsh").read_text())
    Path("offers").write_text("")
    with pexpect.spawn("env", ["ZDOTDIR=.", "TERM=vt100", "LISTMAX=999", "zsh", "-di"]) as shell:
        shell.expect("ready")
        shell.send(f"{line}\t")
        shell.expect(pexpect.EOF)
    return set(Path("offers").read_text().split())


@pytest.fixture(params=[bash, zsh, fish])
def complete(request, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    # Or fish would start reading every man page in the background.
    Path(".local/share/fish/generated_completions").mkdir(parents=True)
    return request.param


def test_the_manual_has_exactly_the_commands_and_options_of_help():
    listed = wcprof("--help").stdout.partition("Commands,")[2]
    assert re.findall(r"^  (\w+)", listed, re.M) == COMMANDS
    assert re.findall(r"^\.It Cm (\w+)$", MANUAL, re.M) == COMMANDS
    in_help = {
        (name, letter) for each in COMMANDS for name, (letter, _) in options_in_help(each).items()
    }
    items = "\n".join(re.findall(r"^\.It Fl .*", MANUAL, re.M))
    in_manual = re.findall(r"(?:Fl (\w) , )?Fl -([a-z-]+)", items)
    assert {(f"--{name}", letter) for letter, name in in_manual} == in_help


def test_the_manual_and_the_changelog_are_of_this_version():
    name, version = wcprof("--version").stdout.split()
    assert f".Os {name} {version}\n" in MANUAL
    assert re.search(r"^## (\d.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == version


def test_completions_offer_each_commands_options(complete):
    assert complete("wcprof ") == set(COMMANDS)
    assert complete("wcprof --") == set(options_in_help("record"))
    for command in COMMANDS:
        assert complete(f"wcprof {command} --") == set(options_in_help(command))


def test_completions_offer_values(complete, spawn):
    for option in "--state", "--stop", "--format", "--by":
        command = "report" if option == "--by" else "record"
        words = options_in_help(command)[option][1].replace(" (default)", "")
        choices = re.split(", | or ", re.search(r"\w+(, \w+)+ or \w+", words)[0])
        assert complete(f"wcprof {command} {option} ") == set(choices)
    Path("saved.prof").touch()
    assert "saved.prof" in complete("wcprof report sav") & complete("wcprof -o sav")
    assert "sleep" in complete("wcprof -q -- slee")
    if complete is not zsh:  # which offers only the processes of its own terminal
        assert str(spawn("cat").pid) in complete("wcprof dump -p ")
