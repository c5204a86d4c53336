"""A constructed VTune result: user-mode samples on a tree of call sites."""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "fixtures" / "vtune"))

from vtune_result import Result  # noqa: E402


def write(directory: Path, scale: int) -> Path:
    chance = random.Random(1)
    count = 40_000 * scale
    result = Result(elapsed=count / 100)
    module = result.module("/constructed/solver")
    sites = [result.call_site(result.code(module, 0x1000, "main", "/constructed/main.c", 1))]
    for index in range(2_000 * scale):
        function = index // 10
        code = result.code(module, 0x2000 + 8 * index, f"step_{function}",
                           f"/constructed/part_{function % 20}.c", 1 + index)
        sites.append(result.call_site(code, chance.choice(sites)))
    for index in range(count):
        result.cpu_sample(chance.choice(sites), (index + 1) / 100, 0.01, 100 + index % 8)
    return result.write(directory / "r000hs")
