"""A constructed `vtune -report hotspots` by function and source line."""

from pathlib import Path


def write(directory: Path, scale: int) -> Path:
    path = directory / "hotspots.csv"
    with path.open("w") as file:
        file.write("Function,Source File,Source Line,CPU Time,CPU Time:Spin Time,Module\n")
        for row in range(20000 * scale):
            file.write(f"step{row // 20},part{row // 5000}.cpp,{row % 5000 + 1},"
                       f"{row % 97 / 100:.6f},0.000000,solver\n")
    return path
