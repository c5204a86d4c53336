"""A constructed rocprofv3 run as a folder of CSV files."""

import runpy
from pathlib import Path

MAKE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "fixtures" / "rocprof" / "make.py"))


def write(directory: Path, scale: int) -> Path:
    path = directory / "rocprof-csv"
    MAKE["write_csv"](path, 1500 * scale)
    return path
