"""A constructed export of Nsight Systems."""

import runpy
from pathlib import Path

MAKE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "fixtures" / "nsys" / "make.py"))


def write(directory: Path, scale: int) -> Path:
    path = directory / "capture.sqlite"
    MAKE["write_export"](path, 3000 * scale)
    return path
