"""Runs commands and takes their CPU time, wall time and peak memory."""

import os
import statistics
import subprocess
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


def measure_once(launcher: Path, command: Command, home: Path, limit: int) -> Cost:
    """A command that outlasts `limit` seconds is stopped, and its cost is a lower bound."""
    start = time.monotonic()
    done = subprocess.run([launcher, str(limit), *command], stdin=subprocess.DEVNULL, check=True,
                          capture_output=True, errors="replace", cwd=home, env=environment(home))
    wall = time.monotonic() - start
    status, cpu, kilobytes = done.stdout.split()
    if int(status) and wall < limit:
        raise RuntimeError(f"{' '.join(map(str, command))} failed: {done.stderr}")
    return Cost(float(cpu), wall, int(kilobytes) * 1024, wall >= limit)


def median(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(cost.cpu for cost in costs),
                statistics.median(cost.wall for cost in costs),
                statistics.median(cost.memory for cost in costs),
                any(cost.was_stopped for cost in costs))
