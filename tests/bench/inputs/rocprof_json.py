"""A constructed rocprofv3 run as JSON."""

import runpy
from pathlib import Path

MAKE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "fixtures" / "rocprof" / "make.py"))


def write(directory: Path, scale: int) -> Path:
    path = directory / "7_results.json"
    MAKE["write_json"](path, [MAKE["json_process"](1000 * scale)])
    return path
