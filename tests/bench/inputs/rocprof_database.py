"""A constructed rocprofv3 run as a rocpd database."""

import runpy
from pathlib import Path

MAKE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "fixtures" / "rocprof" / "make.py"))


def write(directory: Path, scale: int) -> Path:
    path = directory / "7_results.db"
    MAKE["write_database"](path, {7: 3000 * scale})
    return path
