"""A pack of the constructed perf recording. Needs the built program, or HOTPANE."""

import os
import runpy
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
HOTPANE = os.environ.get("HOTPANE", str(HERE.parents[2] / "build" / "hotpane"))


def write(directory: Path, scale: int) -> Path:
    path = directory / f"perf-{scale}.hotpane"
    recording = runpy.run_path(str(HERE / "perf.py"))["write"](directory, scale)
    subprocess.run([HOTPANE, "pack", recording, "-o", path], check=True, stdout=subprocess.DEVNULL)
    return path
