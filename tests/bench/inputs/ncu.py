"""A constructed Nsight Compute report: the blocks of a small recording, over and over."""

import lzma
from pathlib import Path

RECORDING = Path(__file__).resolve().parents[2] / "fixtures" / "ncu" / "matrix-small.ncu-rep.xz"
COPIES = 30


def write(directory: Path, scale: int) -> Path:
    recording = lzma.decompress(RECORDING.read_bytes())
    first_block = 8 + int.from_bytes(recording[4:8], "little")
    path = directory / "repeated.ncu-rep"
    with path.open("wb") as file:
        file.write(recording[:first_block])
        for _ in range(COPIES * scale):
            file.write(recording[first_block:])
    return path
