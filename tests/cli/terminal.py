"""Runs a program on a real pseudo-terminal, with libvterm to say what a user would see."""

import ctypes
import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time
import unittest
from pathlib import Path

from support import EMPTY, environment

PATIENCE_SECONDS = 60


class Rectangle(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ["top", "bottom", "left", "right"]]


def load_vterm():
    try:
        vterm = ctypes.CDLL("libvterm.so.0")
    except OSError:
        raise unittest.SkipTest("libvterm is not installed") from None
    vterm.vterm_new.restype = vterm.vterm_obtain_screen.restype = ctypes.c_void_p
    return vterm


class Terminal:
    def __init__(self, command, size=(120, 40), env=None, cwd=EMPTY, ignores_hang_up=False):
        self.vterm = load_vterm()
        self.emulator = ctypes.c_void_p(self.vterm.vterm_new(24, 80))
        self.vterm.vterm_set_utf8(self.emulator, 1)
        self.cells = ctypes.c_void_p(self.vterm.vterm_obtain_screen(self.emulator))
        self.vterm.vterm_screen_enable_altscreen(self.cells, 1)
        self.vterm.vterm_screen_reset(self.cells, 1)
        self.received = b""
        self.outer, self.inner = os.openpty()
        self.resize(*size)
        self.first_modes = termios.tcgetattr(self.inner)

        def take_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            for number in [signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP]:
                signal.signal(number, signal.SIG_DFL)
            signal.signal(signal.SIGHUP, signal.SIG_IGN if ignores_hang_up else signal.SIG_DFL)

        self.process = subprocess.Popen(list(map(str, command)), stdin=self.inner, stdout=self.inner,
                                        stderr=self.inner, cwd=cwd, env=environment(**(env or {})),
                                        start_new_session=True, preexec_fn=take_terminal)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        self.process.kill()
        self.process.wait()
        self.vterm.vterm_free(self.emulator)

    def hang_up(self):
        if self.outer is not None:
            os.close(self.inner)
            os.close(self.outer)
            self.outer = None

    def resize(self, width, height):
        self.width, self.height = width or 80, height or 24
        self.vterm.vterm_set_size(self.emulator, self.height, self.width)
        fcntl.ioctl(self.outer, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))

    def send(self, keys):
        os.write(self.outer, keys if isinstance(keys, bytes) else keys.encode())

    def read(self, seconds=0.02):
        if not select.select([self.outer], [], [], seconds)[0]:
            return False
        data = os.read(self.outer, 1 << 16)
        self.received += data
        self.vterm.vterm_input_write(self.emulator, data, ctypes.c_size_t(len(data)))
        return True

    def text(self):
        """In the form of --dump."""
        lines, buffer = [], ctypes.create_string_buffer(self.width * 32)
        for y in range(self.height):
            length = self.vterm.vterm_screen_get_text(self.cells, buffer, ctypes.c_size_t(len(buffer)),
                                                      Rectangle(y, y + 1, 0, self.width))
            lines.append(buffer.raw[:length].decode().rstrip(" ") + "\n")
        return "".join(lines)

    def wait_until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            has_ended = self.process.poll() is not None
            has_read = self.read(0)
            if condition():
                return
            if (has_ended and not has_read) or time.monotonic() > deadline:
                raise AssertionError(f"waited in vain for\n{what}\nExit status {self.process.poll()}, "
                                     f"and the screen is\n{self.text()}")
            self.read()

    def wait_for(self, pattern):
        self.wait_until(lambda: re.search(pattern, self.text(), re.M), pattern)

    def wait_for_screen(self, expected):
        self.wait_until(lambda: self.text() == expected, expected)

    def status(self, field):
        return re.search(field + r":\s+(\w+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]

    def settle(self):
        """Until the program is asleep, and all that it wrote has come."""
        self.wait_until(lambda: self.status("State") == "S" and not self.read())

    def wait_for_exit(self):
        self.wait_until(lambda: self.process.poll() is not None and not self.read(0), "the exit")
        return self.process.returncode

    def modes_left_on(self):
        """What a shell would find changed."""
        names = {b"1049h": "second screen", b"25l": "hidden cursor", b"1h": "keypad", b"1000h": "mouse"}
        last = {}
        for numbers, setting in re.findall(rb"\x1b\[\?([\d;]+)([hl])", self.received):
            last.update({number: number + setting for number in numbers.split(b";")})
        modes = {names[mode] for mode in last.values() if mode in names}
        return modes | ({"raw input"} if termios.tcgetattr(self.inner) != self.first_modes else set())
