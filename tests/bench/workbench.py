"""The inputs and programs of one run of the benchmark."""

import hashlib
import lzma
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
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
    known: dict[tuple[str, ...], Cost] = field(default_factory=dict)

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

    def measure(self, command: Command, runs: int, limit: int = TIME_LIMIT) -> Cost:
        key = tuple(map(str, command))
        if key not in self.known:
            launcher = self.build / "bench" / "launch"
            costs: list[Cost] = []
            while len(costs) < runs and not any(cost.was_stopped for cost in costs):
                costs.append(measure_once(launcher, command, self.home, limit))
            self.known[key] = median(costs)
        return self.known[key]

    def ours(self, *arguments: str | Path) -> Cost:
        return self.measure([self.hotpane, *arguments], self.runs)

    def peer(self, *command: str | Path, limit: int = TIME_LIMIT) -> Cost:
        return self.measure(list(command), self.peer_runs, limit)

    def first_screen(self, result: str | Path) -> Cost:
        return self.ours(result, "--size", "120x40", "--dump")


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
