"""The inputs and programs of one run of the benchmark."""

import hashlib
import lzma
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from measure import Command, Cost, Unavailable, measure_once, median

ROOT = Path(__file__).resolve().parents[2]
INPUTS = ROOT / "tests" / "bench" / "inputs"
TIME_LIMIT = 600

# In a process of its own: a generator may import its neighbours and use much memory.
WRITE_INPUT = """import pathlib, runpy, sys
print(runpy.run_path(sys.argv[1])["write"](pathlib.Path(sys.argv[2]), int(sys.argv[3])))"""


@dataclass
class Workbench:
    build: Path
    runs: int
    peer_runs: int

    @property
    def hotpane(self) -> Path:
        return self.build / "hotpane"

    @property
    def home(self) -> Path:
        return self.folder("home")

    def folder(self, name: str) -> Path:
        path = self.build / "bench" / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def constructed(self, name: str, scale: int) -> Path:
        """Kept between runs, until its generator changes."""
        generator = INPUTS / f"{name}.py"
        version = hashlib.sha256(generator.read_bytes()).hexdigest()[:12]
        folder = self.folder(f"{name}-{scale}")
        stamp = folder / f".{version}"
        if not stamp.exists():
            shutil.rmtree(folder)
            folder.mkdir()
            path = subprocess.run([sys.executable, "-B", "-c", WRITE_INPUT, generator, folder,
                                   str(scale)], check=True, stdout=subprocess.PIPE, text=True).stdout
            stamp.write_text(path.strip())
        return Path(stamp.read_text())

    def unpacked(self, packed: Path) -> Path:
        path = self.folder(packed.name.split(".")[0]) / packed.stem
        with lzma.open(packed) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
        return path

    def run(self, command: Command, limit: int = TIME_LIMIT) -> Cost:
        return measure_once(self.build / "bench" / "launch", command, self.home, limit)

    def in_turn(self, ours: Command, other: Command, limit: int = TIME_LIMIT) -> tuple[Cost, Cost]:
        """The two alternate, so that a busy spell of the host weighs on both."""
        other_runs = self.runs if other[0] == self.hotpane else self.peer_runs
        our_costs: list[Cost] = []
        other_costs: list[Cost] = []
        for turn in range(max(self.runs, other_runs)):
            if turn < self.runs:
                our_costs.append(self.run(ours))
            if turn < other_runs and not any(cost.was_stopped for cost in other_costs):
                other_costs.append(self.run(other, limit))
        return median(our_costs), median(other_costs)

    def report(self, *arguments: str | Path) -> Command:
        return [self.hotpane, "report", *arguments]

    def first_screen(self, result: str | Path) -> Command:
        return [self.hotpane, result, "--size", "120x40", "--dump"]


def program(name: str) -> str:
    """From the variable of that name in capitals, else from PATH."""
    path = shutil.which(os.environ.get(name.upper(), name))
    if not path:
        raise Unavailable(f"{name} is not in PATH, and {name.upper()} does not name it")
    return path


def corpus(relative: str) -> Path:
    if "HOTPANE_CORPUS" not in os.environ:
        raise Unavailable("HOTPANE_CORPUS is not set")
    return Path(os.environ["HOTPANE_CORPUS"]).resolve() / relative
