"""A constructed Proton profile: many scopes, each with one kernel and its sampled lines."""

import json
from pathlib import Path

SCOPES = 1500
LINES = 20


def node(name: str, metrics: dict[str, int | str], children: list[dict]) -> dict:
    return {"children": children, "frame": {"name": name, "type": "function"}, "metrics": metrics}


def scope(number: int) -> dict:
    kernel = f"kernel_{number % 200}"
    lines = [node(f"/src/{kernel}.py:{line}@{kernel}",
                  {"num_stalled_samples": 3 * line, "stalled_long_scoreboard": 2 * line,
                   "stalled_selected": line}, [])
             for line in range(1, LINES + 1)]
    totals = {"count": 10, "device_id": "0", "time (ns)": 1000 + number}
    return node(f"step {number}", {}, [node(kernel, totals, lines)])


def write(directory: Path, scale: int) -> Path:
    path = directory / "scopes.hatchet"
    tree = node("ROOT", {}, [scope(number) for number in range(SCOPES * scale)])
    path.write_text(json.dumps([tree, {}]))
    return path
