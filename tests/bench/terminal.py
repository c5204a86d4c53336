"""Counts what the viewer sends to a real pseudo-terminal, and the CPU time that it uses."""

import fcntl
import os
import select
import struct
import subprocess
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import Command, environment

QUIET_SECONDS = 0.3
PATIENCE_SECONDS = 60


@dataclass
class Session:
    pid: int
    terminal: int

    def received(self, patience: float) -> int:
        """Waits that long for a first byte, then reads until the viewer falls silent."""
        count = 0
        while select.select([self.terminal], [], [], QUIET_SECONDS if count else patience)[0]:
            count += len(os.read(self.terminal, 1 << 16))
        return count

    def press(self, key: str) -> int:
        os.write(self.terminal, key.encode())
        count = self.received(PATIENCE_SECONDS)
        if not count:
            raise RuntimeError(f"the key {key!r} changed nothing on the screen")
        return count

    def cpu_milliseconds(self) -> float:
        return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e6


@contextmanager
def viewer(command: Command, home: Path) -> Iterator[Session]:
    outer, inner = os.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
    process = subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner, cwd=home,
                               env=environment(home), start_new_session=True)
    os.close(inner)
    try:
        session = Session(process.pid, outer)
        session.received(PATIENCE_SECONDS)
        session.received(1)
        yield session
    finally:
        process.terminate()
        process.wait()
        os.close(outer)
