"""wcprof top, in a real pseudo-terminal whose screen pyte emulates."""

import os
import re
import signal
import subprocess
import termios
from pathlib import Path

import pexpect
import pyte
import pytest
from support import WCPROF, Profile, build, status_of, wait_until, wcprof

UP, DOWN, END, ENTER, ESCAPE = "\x1bOA", "\x1bOB", "\x1b[4~", "\r", "\x1b"
CONTROL_C, CONTROL_U, CONTROL_Z = "\x03", "\x15", "\x1a"
TAKE_SCREEN, LEAVE_SCREEN = b"\x1b[?1049h", b"\x1b[?1049l"
SHELL = ["bash", "--norc", "--noediting"]


class Screen(pyte.Screen):
    """With the two scrolling sequences that ncurses uses and pyte lacks."""

    def scroll(self, count, edge, step):
        row, self.cursor.y = self.cursor.y, (self.margins or (0, self.lines - 1))[edge]
        for _ in range(count or 1):
            step()
        self.cursor.y = row

    def scroll_up(self, count):
        self.scroll(count, 1, self.index)

    def scroll_down(self, count):
        self.scroll(count, 0, self.reverse_index)


class Stream(pyte.ByteStream):
    csi = pyte.ByteStream.csi | {"S": "scroll_up", "T": "scroll_down"}


class Terminal:
    def __init__(self, command, size=(30, 120), **environment):
        usual = dict(TERM="screen", LC_ALL="C.UTF-8", TMPDIR=os.getcwd(), PS1="ready$ ")
        self.child = pexpect.spawn(
            str(command[0]),
            [str(word) for word in command[1:]],
            dimensions=size,
            env=os.environ | usual | environment,
        )
        self.child.delaybeforesend = None
        self.screen = Screen(size[1], size[0])
        self.stream = Stream(self.screen)
        self.output = b""

    def read(self):
        """Returns whether more may come."""
        try:
            while True:
                data = self.child.read_nonblocking(1 << 16, timeout=0.01)
                self.output += data
                self.stream.feed(data)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False

    @property
    def text(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    def until(self, condition):
        try:
            return wait_until(lambda: self.read() is None or condition())
        except AssertionError as error:
            raise AssertionError(f"the screen stayed as:\n{self.text}") from error

    def shows(self, pattern):
        return self.until(lambda: re.search(pattern, self.text, re.MULTILINE))

    def loses(self, pattern):
        self.until(lambda: not re.search(pattern, self.text))

    def press(self, keys):
        self.child.send(keys)
        return self

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        self.child.setwinsize(rows, columns)

    def is_restored(self):
        modes = termios.tcgetattr(self.child.child_fd)[3]
        cooked = modes & termios.ICANON and modes & termios.ECHO
        left = self.output.rfind(LEAVE_SCREEN) > self.output.rfind(TAKE_SCREEN) >= 0
        return cooked and left and not self.screen.cursor.hidden

    def finish(self):
        """Returns the exit status, or minus the signal."""
        self.until(lambda: not self.child.isalive())
        self.read()
        assert self.is_restored()
        return self.child.exitstatus or -(self.child.signalstatus or 0)


@pytest.fixture
def terminal():
    opened = []

    def start(*arguments, **options):
        opened.append(Terminal(*arguments, **options))
        return opened[-1]

    yield start
    for each in opened:
        if each.child.isalive():
            for group in {os.tcgetpgrp(each.child.child_fd), each.child.pid} - {0}:
                os.killpg(group, signal.SIGKILL)
        each.child.ptyproc.delayafterclose = 0
        each.child.wait()
        each.child.close()


@pytest.fixture
def crew(spawn):
    process = spawn(build("views/crew.c"), 20, ready=True)

    def states():
        return [status_of(process.pid, tid)["State"][0] for tid in os.listdir(tasks)]

    tasks = f"/proc/{process.pid}/task"
    wait_until(lambda: states().count("R") == 1)
    return process


@pytest.fixture
def top(terminal, crew):
    started = terminal([WCPROF, "top", "-p", crew.pid])
    started.shows(r"spinner .* crunch")
    return started


def test_threads_show_their_states_waits_and_places(top, crew):
    top.shows(rf"^crew \({crew.pid}\)  25 threads, last ")
    top.shows(
        r"TID THREAD.*\n +\d+ spinner +(100|9\d)\.\d +- +- +- +\S+ +[#kq]+ +R .* crunch \(crew.c:"
    )
    top.shows(r"\d+ reader +- +(100|9\d)\.\d .* S reading from pipe +await_order \(crew.c:19")
    top.shows(r"20x pool-\* .* S sleeping in (pause|ppoll) +rest")
    top.shows(r"PLACE *\n.*%  R (running|queued).* crunch \(crew.c:")
    top.shows(r"^of running: user [\d.]+%  kernel [\d.]+%  queued [\d.]+%  throttled ")
    top.press("f").shows(r">SELF.*\n.* 88\.\d% .* 88\.\d%  \w*pause")
    top.press("f").shows(r">TOTAL.*\n.* 88\.\d%  (rest|\w*pause)")
    top.loses("clone3|start_thread")

    crew.send_signal(signal.SIGSTOP)
    top.shows(r"spinner .* T stopped")
    assert top.press("q").finish() == 0


def test_names_stay_text_and_wide_ones_keep_the_columns(top):
    top.shows(re.escape(r"\x1b]0;owned\x07"))
    assert b"\x1b]0;" not in top.output and top.screen.title == ""

    def column_of_state(name):
        row = top.screen.buffer[top.text[: top.shows(name + ".* S ").start()].count("\n")]
        return next(x for x in range(30, top.screen.columns) if row[x].data == "S")

    assert column_of_state("日本語") == column_of_state("reader")


def test_a_plain_locale_and_no_color_get_plain_output(terminal, crew):
    top = terminal([WCPROF, "top", "-p", crew.pid], LC_ALL="C", NO_COLOR="1")
    top.shows(r"\d \?\?\? +- ")
    assert top.output.isascii() and not re.search(rb"\x1b\[3[1-6]m", top.output)


def test_it_is_live_where_no_terminfo_is_installed(terminal, crew):
    top = terminal([WCPROF, "top", "-p", crew.pid], TERM="described-nowhere")
    top.shows(r"spinner .* crunch")
    top.press(ENTER).shows("Esc back")
    assert top.press("q").finish() == 0


def test_idle_threads_come_last_and_no_two_places_look_the_same(spawn):
    program = spawn(build("views/two_waits.c"), ready=True)
    text = wcprof("top", "-p", program.pid, "-d", "1500ms").stdout
    threads, places = (part.splitlines()[1:] for part in text.split("TID")[-1].split("SHARE"))
    assert " ticker " in threads[0]
    assert re.search(r"S sleeping in clock_nanosleep +tick", "".join(places[:4]))
    waits = [line.split("await ")[1] for line in places if "sleeping in pause" in line]
    assert sorted(wait.split(" < ")[1] for wait in waits) == ["next_job", "take_lock"]


def test_keys_sort_filter_and_fold(top):
    top.press("ss").shows(r">SLEEP.*\n +20x pool")
    top.press("sss").shows(r">THREAD.*\n.*x1b.*\n.* crew .*\n.* pool-")
    top.press("s").shows(r">TID.*\n.* crew .*\n.* reader ")

    top.press("/READX\x7f").shows(
        r"filter: READ *\n(.*\n){3} +\d+ reader .*\n *\n.*\n.*await_order"
    )
    top.press(ENTER).loses("Filter:")
    top.press(ESCAPE).shows("spinner")

    top.press("u").shows(r"pool-0 .*\n.* pool-1 (.*\n)* +and \d+ more")
    top.press(END).shows(r"pool-19 .*\n.* spinner")
    top.press("i").loses("pool-|reader")
    top.shows(r"idle hidden(.*\n)*.* spinner")
    top.press("t").shows("looking back up to 60.0 s")
    top.press("?").shows("unfold pools")


def test_enter_shows_a_threads_stacks(top):
    top.press("s" * 6).shows(">TID")
    top.press(DOWN * 2 + UP + ENTER)
    top.shows(r"100.0% .* S reading from pipe *\n(.*read.*\n)+ +await_order  crew.c:19 *\n")
    top.loses("spinner")
    top.press(ESCAPE).shows("spinner")


def test_what_is_paused_is_what_is_written(top):
    top.press("p").shows(r"\[paused\]")
    top.press(f"w{CONTROL_U}seen.prof{ENTER}").shows("Wrote seen.prof")
    amount, unit = top.shows(r"last ([\d.]+) (m?s)").groups()
    profile = Profile("seen.prof")
    seconds = float(amount) / (1000 if unit == "ms" else 1)
    assert profile.seconds("await_order") == pytest.approx(seconds, rel=0.02)

    top.press(f"w{CONTROL_U}seen.html{ENTER}").shows("Wrote seen.html")
    assert Path("seen.html").read_text().startswith("<!doctype html>")
    os.mkfifo("pipe")
    for name in "missing/x.prof", "pipe", "-":
        top.press(f"w{CONTROL_U}{name}{ENTER}").shows(f"Not written: .*{name}")
    top.press("p").loses(rf"paused|last {amount} {unit}")


def test_any_size_of_window(top):
    for keys in "", ENTER, "?", "?/":
        top.press(keys)
        for size in (1, 1), (2, 7), (3, 200), (13, 12), (70, 2), (24, 80):
            before = len(top.output)
            top.resize(*size)
            top.until(lambda: len(top.output) > before)
    top.press(ENTER).resize(4, 60)
    top.shows(r"\Acrew .*\n +TID .*\n.* spinner .*\nq quit")
    top.resize(40, 140)
    top.shows(r"MOSTLY AT(.*\n){36}q quit")
    assert top.press("q").finish() == 0


def test_the_last_picture_outlives_the_target(top, crew):
    crew.kill()
    top.shows(r"\[exited\]")
    top.resize(24, 80)
    top.press(f"w{ENTER}").shows(rf"^Wrote wcprof-crew-{crew.pid}.prof *\Z")
    top.shows("spinner")
    assert Profile(f"wcprof-crew-{crew.pid}.prof").seconds("crunch") > 0
    assert top.press(CONTROL_C).finish() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGILL])
def test_signals_restore_the_terminal(top, number):
    top.child.kill(number)
    assert top.finish() == (-number if number == signal.SIGILL else 0)


def test_a_closed_terminal_ends_it_even_under_nohup(terminal, crew):
    top = terminal(["sh", "-c", f"trap '' HUP; exec '{WCPROF}' top -p {crew.pid}"])
    top.shows("spinner")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), top.child.child_fd)
    wait_until(lambda: not top.child.isalive())


def test_control_z_gives_the_terminal_back_until_fg(terminal, crew):
    shell = terminal(SHELL)
    shell.press(f"'{WCPROF}' top -p {crew.pid}\r").shows("spinner")
    shell.press(CONTROL_Z).shows(r"Stopped")
    assert shell.is_restored() and status_of(crew.pid)["State"][0] == "S"

    shell.press("bg\recho $((6 * 7))nd\r").shows("42nd")
    assert shell.is_restored()
    shell.press("fg\r").until(lambda: not shell.is_restored())
    shell.press("?").shows("unfold pools")
    shell.press("q").until(shell.is_restored)


def test_a_launched_program_writes_to_a_log_and_gives_its_status(terminal):
    script = f"echo noise $((6 * 7)) >&2; cat; exec '{build('views/crew.c')}'"
    top = terminal([WCPROF, "top", "--", "sh", "-c", script])
    top.shows("spinner")
    pid = int(top.shows(r"\((\d+)\)")[1])
    top.press("q").shows("Waiting for sh to exit")
    assert top.is_restored()

    os.kill(pid, signal.SIGUSR1)
    assert top.finish() == 7
    log = re.search(rb"output is in (\S+)", top.output)[1].decode()
    assert Path(log).read_text() == "noise 42\nready\n" and b"noise 42" not in top.output


def test_control_c_is_the_launched_programs(terminal):
    top = terminal([WCPROF, "top", "--", "sleep", "600"])
    top.shows("nanosleep")
    assert top.press(CONTROL_C).finish() == -signal.SIGINT
    assert not list(Path().glob("*.log"))


def test_a_missing_program_leaves_the_terminal_alone(terminal):
    top = terminal([WCPROF, "top", "--", "./missing"])
    top.shows("cannot run ./missing")
    assert top.child.wait() == 127 and TAKE_SCREEN not in top.output


def test_without_a_terminal_it_prints_snapshots(crew):
    text = wcprof("top", "-p", crew.pid, "-d", "300ms").stdout
    assert re.search(r"\d+ reader .* S reading from pipe +await_order", text)
    assert r"\x1b]0;owned" in text and not re.search("[\0-\t\v-\x1f]", text)


def test_a_dumb_terminal_gets_snapshots_and_the_programs_output(terminal):
    top = terminal([WCPROF, "top", "--", "sh", "-c", "echo noise; exit 3"], TERM="dumb")
    top.shows(r"noise(.*\n)*.*\[exited\]")
    assert top.child.wait() == 3 and b"\x1b" not in top.output


def test_snapshots_cover_only_the_last_seconds_and_end_with_their_reader(spawn):
    sleeper = spawn("sleep", 600)
    top = spawn(WCPROF, "top", "-p", sleeper.pid, "--window", "1s", stderr=subprocess.PIPE)
    spans = (re.search(r"last ([\d.]+) (m?)s", line) for line in top.stdout)
    longest = 0
    for seconds in (float(span[1]) / (1000 if span[2] else 1) for span in spans if span):
        if seconds < longest:
            break
        longest = seconds
        assert longest < 9
    assert 0.4 < seconds < longest
    top.stdout.close()
    assert top.wait(timeout=20) == 0
