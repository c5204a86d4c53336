"""The viewer on a real pseudo-terminal. What it shows there is compared with --dump."""

import base64
import bz2
import gzip
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from support import FIXTURES, HOTPANE, environment, new_directory, screen
from terminal import PATIENCE_SECONDS, Terminal
from test_screens import BEFORE, matrix
from test_text_stays_text import NASTY, UNSAFE, result

ALL_MODES = {"second screen", "hidden cursor", "keypad", "mouse", "raw input"}
COLOUR = rb"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])(;\d+)*m"
ESC, UP, DOWN, PAGE_DOWN, END, F1 = "\x1b", "\x1bOA", "\x1bOB", "\x1b[6~", "\x1bOF", "\x1bOP"


def viewer(*arguments, **options):
    """Once its first screen is there."""
    terminal = Terminal([HOTPANE, *(arguments or [BEFORE])], **options)
    try:
        terminal.wait_for("q quit|taken for")
    except AssertionError:
        terminal.__exit__()
        raise
    return terminal


def job(*arguments, **options):
    """Under a shell with job control, which resumes it at the first Enter."""
    script = '"$@"; echo suspended; read line; fg >/dev/null'
    return Terminal(["sh", "-mc", script, "sh", HOTPANE, *arguments], **options)


def dump(keys=""):
    return matrix(keys, "120x40")


class Leaving(unittest.TestCase):
    def test_q_and_ctrl_c_restore_the_terminal(self):
        for key, status in [("q", 0), ("\x03", -signal.SIGINT), ("/a\x03", -signal.SIGINT)]:
            with self.subTest(key), viewer(BEFORE, "--mouse") as terminal:
                self.assertEqual(terminal.modes_left_on(), ALL_MODES)
                terminal.send(key)
                self.assertEqual(terminal.wait_for_exit(), status)
                self.assertEqual(terminal.modes_left_on(), set())

    def test_a_crash_or_a_kill_restores_the_terminal(self):
        for number in [signal.SIGSEGV, signal.SIGABRT, signal.SIGTERM]:
            with self.subTest(number), viewer(BEFORE, "--mouse") as terminal:
                resource.prlimit(terminal.process.pid, resource.RLIMIT_CORE, (0, 0))
                terminal.process.send_signal(number)
                self.assertEqual(terminal.wait_for_exit(), -number)
                self.assertEqual(terminal.modes_left_on(), set())

    def test_with_no_second_screen_the_prompt_comes_at_the_bottom(self):
        for key in ["q", "\x03"]:
            with self.subTest(key), Terminal(["sh", "-c", 'trap : INT; "$@"; printf prompt', "sh", HOTPANE, BEFORE],
                                             env={"TERM": "vt100"}) as terminal:
                terminal.wait_for("q quit")
                terminal.send("j")
                terminal.wait_for("▶ L1 limit .*multiply_coalesced")
                terminal.send(key)
                terminal.wait_for_exit()
                self.assertEqual(terminal.text().splitlines()[-1], "prompt")

    def test_a_dropped_link_ends_it(self):
        for is_ignored, status in [(False, -signal.SIGHUP), (True, 0)]:
            for keys, text in [("", "Summary"), ("/", "Find:"), ("2g", "Group by")]:
                with self.subTest(keys, ignored=is_ignored), viewer(ignores_hang_up=is_ignored) as terminal:
                    terminal.send(keys)
                    terminal.wait_for(text)
                    terminal.hang_up()
                    # It may see the end of its input before the signal comes.
                    self.assertIn(terminal.process.wait(PATIENCE_SECONDS), [status, 0])

    def test_ctrl_z_gives_the_terminal_back_and_fg_takes_it_again(self):
        with job(BEFORE, "--mouse") as terminal:
            terminal.wait_for_screen(dump())
            # ncurses ignores Ctrl-Z while it writes a frame, and for a moment after.
            status = Path(f"/proc/{os.tcgetpgrp(terminal.outer)}/status")
            terminal.wait_until(lambda: not int(re.search(r"SigIgn:\s+(\w+)", status.read_text())[1], 16) >> signal.SIGTSTP - 1 & 1)
            terminal.send("\x1a")
            terminal.wait_for("suspended")
            self.assertEqual(terminal.modes_left_on(), set())
            terminal.resize(100, 30)
            terminal.send("\n")
            terminal.wait_for_screen(matrix("", "100x30"))
            terminal.send(DOWN)
            terminal.wait_for_screen(matrix("j", "100x30"))
            self.assertEqual(terminal.modes_left_on(), ALL_MODES)

    def test_bad_input(self):
        foreign = new_directory() / "notes.txt"
        foreign.write_text("no profile\n")
        for path in [foreign, foreign.with_name("absent")]:
            with self.subTest(path.name), Terminal([HOTPANE, path]) as terminal:
                self.assertEqual(terminal.wait_for_exit(), 2)
                self.assertIn(path.name, terminal.text())
                self.assertEqual(terminal.modes_left_on(), set())

    def test_a_closed_pipe_ends_it_quietly(self):
        for arguments in [[BEFORE], [BEFORE, "--dump"], ["report", "source", BEFORE]]:
            reader, writer = os.pipe()
            os.close(reader)
            done = subprocess.run([HOTPANE, *arguments], stdout=writer, stderr=subprocess.PIPE,
                                  env=environment(), timeout=PATIENCE_SECONDS)
            os.close(writer)
            self.assertEqual((done.returncode, done.stderr), (-signal.SIGPIPE, b""))


class Resizing(unittest.TestCase):
    def test_every_pane_and_prompt_even_with_the_size_exported(self):
        def frame(text):
            lines = text.splitlines()
            return lines[0], lines[-1]

        for keys in ["1", "2j", "3", "4", "5", "6", "2/tiled", "2g", "?"]:
            with self.subTest(keys), viewer(env={"LINES": 20, "COLUMNS": 70}) as terminal:
                terminal.send(keys)
                terminal.wait_for_screen(dump(keys))
                for width, height in [(80, 24), (30, 5), (170, 50)]:
                    expected = frame(matrix(keys, f"{width}x{height}"))
                    terminal.settle()
                    terminal.resize(width, height)
                    terminal.wait_until(lambda: frame(terminal.text()) == expected, expected)
                    if keys == "2j" and width >= 80:
                        terminal.wait_for("▶. multiply_coalesced")

    def test_a_terminal_that_gives_no_size(self):
        with viewer(size=(0, 0)) as terminal:
            terminal.wait_for_screen(matrix("", "80x24"))

    def test_random_keys_in_bursts_between_resizes(self):
        chance = random.Random(1)
        keys = [*"123456jjkklllhGHwnFiuLg+*sDc%xd<>[]aom-vVz0,. \t\r\r\r", ESC + ESC, PAGE_DOWN]
        with viewer("diff", BEFORE, BEFORE) as terminal:
            for _ in range(25):
                terminal.send("".join(chance.choices(keys, k=20)))
                terminal.settle()
                terminal.resize(chance.randint(2, 150), chance.randint(2, 50))
            terminal.send(ESC + ESC + "q")
            self.assertEqual(terminal.wait_for_exit(), 0)


class Kinds(unittest.TestCase):
    def test_terminal_types(self):
        for name in ["xterm-256color", "vt100", "linux", "screen", "tmux-256color"]:
            with self.subTest(name), viewer(env={"TERM": name}) as terminal:
                terminal.send("\r")
                terminal.wait_for_screen(dump("<Enter>"))
                terminal.send("q")
                self.assertEqual(terminal.wait_for_exit(), 0)
                self.assertEqual(terminal.modes_left_on(), set())

    def test_an_unknown_type_is_replaced_and_it_says_so(self):
        for name in ["no-such-terminal", "unknown", "", None]:
            with self.subTest(name), viewer(env={"TERM": name}) as terminal:
                terminal.wait_for("taken for xterm")
                terminal.send("\r")
                terminal.wait_for_screen(dump("<Enter>"))

    def test_a_dumb_terminal_gets_the_report(self):
        with Terminal([HOTPANE, BEFORE], env={"TERM": "dumb"}) as terminal:
            self.assertEqual(terminal.wait_for_exit(), 0)
            self.assertIn(b"multiply.cuh:15", terminal.received)
            self.assertNotIn(b"\x1b", terminal.received)

    def test_a_locale_without_unicode_gets_ascii(self):
        for name in ["C", "xx_XX.UTF-8"]:
            with self.subTest(name), viewer(env={"LANG": name}) as terminal:
                terminal.send("ö".encode() + b"\xff\r")
                terminal.wait_for(r"^> +15 .*1,046,722")
                self.assertTrue(terminal.received.isascii())

    def test_no_color(self):
        for value, has_colour in [("1", False), ("", True)]:
            with self.subTest(value), viewer(env={"NO_COLOR": value}) as terminal:
                self.assertEqual(bool(re.search(COLOUR, terminal.received)), has_colour)
                self.assertRegex(terminal.received, rb"\x1b\[(\d+;)*7m")

    def test_a_read_only_result_and_no_home(self):
        path = shutil.copytree(FIXTURES / "vtune" / "r000hs", new_directory() / "r000hs")
        entries = [path, *path.rglob("*")]
        for entry in entries:
            entry.chmod(0o555)
            self.addCleanup(entry.chmod, 0o755)
        times = [entry.stat().st_mtime_ns for entry in entries]
        with viewer(path, env={"HOME": None}) as terminal:
            terminal.send("2")
            terminal.wait_for_screen(screen(path, keys="2"))
            terminal.send("q")
            self.assertEqual(terminal.wait_for_exit(), 0)
        self.assertEqual([entry.stat().st_mtime_ns for entry in entries], times)


class Input(unittest.TestCase):
    def test_special_keys(self):
        with viewer() as terminal:
            played = ""
            for sent, name in [("2" + DOWN, "2j"), (END, "G"), (UP, "k"), (F1, "?"), (ESC, "<Esc>"),
                               ("/abc\x08", "/ab"), ("\x7f", "<BS>"), ("行", "行")]:
                played += name
                terminal.send(sent)
                terminal.wait_for_screen(dump(played))

    def test_keys_that_arrive_together_do_what_they_do_one_by_one(self):
        for sent, keys in [("5+++lll", "5+++lll"), ("?Gk", "?Gk"), ("2>>", "2>>"), ("4" + PAGE_DOWN, "4<PgDn>")]:
            with self.subTest(keys), viewer(size=(80, 24)) as terminal:
                terminal.send(sent)
                terminal.wait_for_screen(matrix(keys, "80x24"))

    def test_bytes_that_are_no_text_hold_up_no_key(self):
        with viewer() as terminal:
            terminal.send(b"\xff\xfe\x802")
            terminal.wait_for_screen(dump("2"))

    def test_mouse(self):
        def click(text):
            """The press and the release in one piece, as a slow link delivers them."""
            y, line = next((y, line) for y, line in enumerate(terminal.text().splitlines()) if text in line)
            place = f"\x1b[<0;{line.index(text) + 1};{y + 1}"
            terminal.send(f"{place}M{place}m")

        with viewer() as terminal:
            self.assertNotIn("mouse", terminal.modes_left_on())
            terminal.send("M")
            terminal.wait_for("The mouse is on")
            self.assertIn("mouse", terminal.modes_left_on())
            click("Bottom-up")
            terminal.wait_for_screen(dump("2"))
            click("multiply_coalesced")
            terminal.wait_for_screen(dump("2j"))
            terminal.send("4")
            terminal.wait_for_screen(dump("2j4"))
            terminal.send("\x1b[<65;10;10M" * 3 + "\x1b[<64;10;10M")
            terminal.wait_for_screen(dump("2j4" + "j" * 9 + "kkk"))
            terminal.send("M")
            terminal.wait_for("The mouse is off")
            self.assertNotIn("mouse", terminal.modes_left_on())

    def test_copy(self):
        with viewer() as terminal:
            terminal.send("2y")
            terminal.wait_for("Sent to")
            [sent] = re.findall(rb"\x1b\]52;c;(.*?)\x07", terminal.received)
            self.assertEqual(base64.b64decode(sent), b"multiply_naive(float const*, float const*, float*, int)")


class Editor(unittest.TestCase):
    def setUp(self):
        self.folder = new_directory()

    def editor(self, code):
        (self.folder / "editor.py").write_text("import json, os, signal, sys, termios\n" + code)
        return {"EDITOR": f"'{sys.executable}' '{self.folder}/editor.py' --flag"}

    def profile(self, name):
        (self.folder / name).write_text("one\ntwo\nthree\n")
        line = {"frame": {"name": f"{name}:2@kernel"}, "metrics": {"num_samples": 500, "num_stalled_samples": 5}}
        kernel = {"frame": {"name": "kernel"}, "metrics": {"count": 1, "time (ns)": 9}, "children": [line]}
        (self.folder / "a.hatchet").write_text(json.dumps([{"frame": {"name": "ROOT"}, "children": [kernel]}, {}]))
        return "a.hatchet"

    def test_the_name_stays_one_file_name(self):
        env = self.editor("is_cooked = bool(termios.tcgetattr(0)[3] & termios.ICANON)\n"
                          "json.dump([is_cooked, *sys.argv[1:]], open('arguments', 'w'))\n")
        for name in ["-c x.py", "+!touch made.py", "$(touch made); `touch made` '\"*.py"]:
            with self.subTest(name), viewer(self.profile(name), "--mouse", env=env, cwd=self.folder) as terminal:
                terminal.send("\re?")
                terminal.wait_for("Help")
                *rest, path = json.loads((self.folder / "arguments").read_text())
                self.assertEqual(rest, [True, "--flag", "+2"])
                self.assertIn(path, [f"./{name}", f"{self.folder.resolve()}/{name}"])
                self.assertEqual(list(self.folder.glob("made*")), [])
                self.assertEqual(terminal.modes_left_on(), ALL_MODES)

    def test_one_that_cannot_run_is_named(self):
        for editor in ["no-such-editor", "vi | cat"]:
            with viewer(self.profile("a.py"), env={"EDITOR": editor}, cwd=self.folder) as terminal:
                terminal.send("\re")
                terminal.wait_for(re.escape(editor))

    def test_after_ctrl_z_the_screen_is_still_the_editors(self):
        env = self.editor("import os\nprint('editing', os.getpid(), 'now', flush=True)\n"
                          "print('read', input(), flush=True)\ninput()\n")
        with job(self.profile("a.py"), env=env, cwd=self.folder) as terminal:
            terminal.wait_for("q quit")
            terminal.send("\re")
            terminal.wait_for(r"editing \d+ now")
            status = Path("/proc", re.search(r"editing (\d+)", terminal.text())[1], "status")
            terminal.send("\x1a")
            terminal.wait_for("suspended")
            # Until it has stopped, the editor could take the line that is meant for the shell.
            terminal.wait_until(lambda: "T (stopped)" in status.read_text(), "the editor to stop")
            terminal.send("\nword\n")
            terminal.wait_for("read word")
            self.assertEqual(terminal.modes_left_on(), set())
            terminal.send("\n")
            terminal.wait_for("▶ +2 +two")


class Traffic(unittest.TestCase):
    def bytes_for(self, terminal, played, key):
        terminal.wait_for_screen(dump(played))
        terminal.settle()
        before = len(terminal.received)
        terminal.send(key)
        terminal.wait_for_screen(dump(played + key))
        terminal.settle()
        return len(terminal.received) - before

    def test_a_cursor_move_is_cheap(self):
        for start, limit in [("j", 1500), ("2djk", 500), ("3dkj", 800), ("2", 2500), ("3", 2500), ("4", 2500)]:
            with self.subTest(start), viewer() as terminal:
                terminal.send(start)
                for played, key in [("", "j"), ("j", "k")]:
                    self.assertLess(self.bytes_for(terminal, start + played, key), limit)

    def test_a_frame_is_written_in_one_piece(self):
        with viewer() as terminal:
            self.bytes_for(terminal, "", "2")
            counts = Path(f"/proc/{terminal.process.pid}/io")
            if not counts.exists():
                self.skipTest("this kernel does not count writes")
            writes = int(re.search(r"syscw: (\d+)", counts.read_text())[1])
            self.bytes_for(terminal, "2", "j")
            self.assertRegex(counts.read_text(), f"syscw: {writes + 1}\n")

    def test_idle_sends_nothing_and_never_wakes(self):
        with viewer() as terminal:
            terminal.wait_for_screen(dump())
            terminal.settle()
            wakes = terminal.status("voluntary_ctxt_switches")
            self.assertFalse(terminal.read(0.5))
            self.assertEqual((terminal.status("State"), terminal.status("voluntary_ctxt_switches")), ("S", wakes))

    def test_ctrl_l_mends_a_spoilt_screen(self):
        with viewer() as terminal:
            terminal.wait_for_screen(dump())
            os.write(terminal.inner, b"\x1b[5;5HMessage from root")
            terminal.wait_for("Message from root")
            terminal.send("\x0c")
            terminal.wait_for_screen(dump())

    def test_names_and_source_stay_text(self):
        path = result(b"before" + NASTY + "行列after".encode())
        with viewer(path) as terminal:
            for count in range(1, 8):
                keys = "234561y"[:count]
                terminal.send(keys[-1])
                if keys[-1] == "y":
                    terminal.wait_for("Sent to")
                else:
                    terminal.wait_for_screen(screen(path, keys=keys))
            [copied] = re.findall(rb"\x1b\]52;c;(.*?)\x07", terminal.received)
            self.assertNotRegex(base64.b64decode(copied).decode(), UNSAFE)
            self.assertRegex(terminal.received.decode(), "before.+after")
            self.assertNotRegex(terminal.received.decode(), "\x1b]0;|[\x80-\x9f\u202e\u2066\u2028]")


class LongLoad(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """Two gigabytes to read, as copies of one compressed file."""
        folder = new_directory()
        event = {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 1, "dur": 1, "args": {"x": [1] * 300}}
        trace = gzip.compress(json.dumps({"traceEvents": [event] * 10000}).encode())
        cls.ranks = [folder / f"rank{number}.json.gz" for number in range(200)]
        for path in cls.ranks:
            path.write_bytes(trace)

    def test_it_shows_progress_and_can_be_cancelled(self):
        for key, status in [("q", 0), (ESC, 0), ("\x03", -signal.SIGINT)]:
            with self.subTest(key), Terminal([HOTPANE, *self.ranks]) as terminal:
                terminal.wait_for("cancels")
                terminal.send(key)
                self.assertEqual(terminal.wait_for_exit(), status)
                self.assertNotIn(b"Summary", terminal.received)
                self.assertEqual(terminal.modes_left_on(), set())

    def test_unpacking_shows_progress_and_can_be_cancelled(self):
        path, temporary = new_directory() / "trace.json.bz2", new_directory()
        path.write_bytes(bz2.compress(random.Random(1).randbytes(4000) * 200) * 1000)
        with Terminal([HOTPANE, path], env={"TMPDIR": temporary}) as terminal:
            terminal.wait_for("Unpacking")
            terminal.send("q")
            self.assertEqual(terminal.wait_for_exit(), 0)
            self.assertEqual(terminal.modes_left_on(), set())
        self.assertEqual(list(temporary.iterdir()), [])

    def test_a_dropped_link_ends_it(self):
        with Terminal([HOTPANE, *self.ranks], ignores_hang_up=True) as terminal:
            terminal.wait_for("cancels")
            terminal.hang_up()
            self.assertEqual(terminal.process.wait(PATIENCE_SECONDS), 0)

    def test_an_error_after_progress_is_left_on_a_restored_terminal(self):
        """Stopping it again and again makes the first of the two loads long."""
        with Terminal([HOTPANE, "diff", self.ranks[0], "absent"]) as terminal:
            while b"cancels" not in terminal.received and terminal.process.poll() is None:
                terminal.process.send_signal(signal.SIGSTOP)
                terminal.read(0.05)
                terminal.process.send_signal(signal.SIGCONT)
                terminal.read(0.001)
            self.assertEqual(terminal.wait_for_exit(), 2)
            self.assertIn("absent", terminal.text())
            self.assertEqual(terminal.modes_left_on(), set())
