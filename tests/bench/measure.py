"""Runs commands and takes their CPU time, wall time and peak memory."""

import os
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]


class Unavailable(Exception):
    """A peer or an input that a row needs is not on this machine."""


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, user and system, of the command and all that it waited for
    wall: float
    memory: float  # bytes
    was_stopped: bool = False


def environment(home: Path) -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home), "LANG": "C.UTF-8",
            "TERM": "xterm-256color"}


def measure_once(command: Command, home: Path, limit: float) -> Cost:
    """A command that outlasts `limit` seconds is stopped, and its cost is a lower bound."""
    with tempfile.TemporaryFile() as errors:
        start = time.monotonic()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                   stderr=errors, cwd=home, env=environment(home))
        timer = threading.Timer(limit, os.kill, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            timer.cancel()
        wall = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode and wall < limit:
            errors.seek(0)
            raise RuntimeError(f"{' '.join(map(str, command))[:300]} exited with "
                               f"{process.returncode}: {errors.read().decode(errors='replace')}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024, wall >= limit)


def median(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(cost.cpu for cost in costs),
                statistics.median(cost.wall for cost in costs),
                statistics.median(cost.memory for cost in costs),
                any(cost.was_stopped for cost in costs))
