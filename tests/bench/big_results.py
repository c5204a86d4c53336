"""The rows on big results: their load, their keys, and what the analyses add to the load."""

import contextlib
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path

from goals import Budget, Comparison, Lines
from many_files import new_folder, write_traces
from measure import Cost, median
from terminal import viewer
from workbench import Workbench, program

MILLION_SAMPLES = ("perf", 10)
FIVE_MILLION_LAUNCHES = ("launches", 50)
BLINK_MILLISECONDS = 300
ESC = "\x1b"


def grown_export(bench: Workbench, folder: Path, count: int) -> Path:
    """An export of Nsight Systems whose kernels are repeated, later and with no calls, until there are so many."""
    path = Path(shutil.copy(bench.constructed("nsys", 10), folder))
    table = "CUPTI_ACTIVITY_KIND_KERNEL"
    with contextlib.closing(sqlite3.connect(path)) as export, export:
        columns = [row[1] for row in export.execute(f"PRAGMA table_info({table})")]
        while (have := export.execute(f"SELECT count(*) FROM {table}").fetchone()[0]) < count:
            length = export.execute(f"SELECT max(end) - min(start) + 1000 FROM {table}").fetchone()[0]
            shifts = {"start": length, "end": length, "correlationId": 50 * have}
            shifted = ",".join(f'"{name}" + {shifts[name]}' if name in shifts else f'"{name}"' for name in columns)
            export.execute(f"INSERT INTO {table} SELECT {shifted} FROM {table} LIMIT {count - have}")
    return path


def many_launches(bench: Workbench) -> Lines:
    release = program("earlier_hotpane")
    with new_folder(bench) as folder:
        for form, result in (("rocprofv3", bench.constructed(*FIVE_MILLION_LAUNCHES)),
                             ("Nsight Systems", grown_export(bench, folder, 5_000_000))):
            ours = bench.first_screen(result)
            yield Comparison(f"First screen, 5M launches of {form}", "release c51e5aa",
                             *bench.in_turn(ours, [release, *ours[1:]]), 1 / 2, 1 / 2)


def tour(bench: Workbench, result: Path) -> dict[str, Cost]:
    """Only a key's first use costs much, so each run has a new viewer."""
    stops = (("Bottom-up", "2"), ("regrouping", "gj\r"), ("a cursor key", "j"), ("a filter", "f1\r"), ("back", ESC),
             ("grouping by launch", "gjjjj\r"), ("", ESC), ("Top-down", "3"), ("the flame graph", "v"), ("", ESC), ("Source", "4"), ("", ESC),
             ("Diagnostics", "6"), ("", ESC), ("Graphics", "5"), ("zooming", "+"), ("`H`", "H"),
             ("back to Graphics", ESC), ("a filter in Graphics", "f1\r"), ("", ESC), ("the Summary", "1"))
    runs = []
    for _ in range(bench.runs):
        with viewer([bench.hotpane, result], bench.home) as session:
            runs.append({"ahead": session.work_ahead, **{title: session.cost_of(pressed, 1) for title, pressed in stops}})
    return {title: median([run[title] for run in runs]) for title in runs[0] if title}


def keys_on(bench: Workbench, title: str, result: Path) -> Lines:
    load = median([bench.run(bench.first_screen(result)) for _ in range(bench.runs)])
    costs = tour(bench, result)
    yield Comparison(f"Working ahead after the first screen, {title}", "the load", costs.pop("ahead"), load, 1 / 4, 1.25)
    yield Comparison(f"Opening Graphics, {title}", "the load", costs.pop("Graphics"), load, 1 / 50)
    yield Comparison(f"A filter in Graphics, {title}", "the load", costs.pop("a filter in Graphics"), load, 1 / 50)
    slowest = max(costs, key=lambda name: costs[name].cpu)
    yield Comparison(f"The slowest other key, {title}: {slowest}", "the load", costs[slowest], load, 1 / 50)
    yield Comparison(f"Back to Bottom-up, {title}", "a cursor key there", costs["back"], costs["a cursor key"], 2)
    yield Comparison(f"Back to Graphics, {title}", "zooming there", costs["back to Graphics"], costs["zooming"], 2)


def keys(bench: Workbench) -> Lines:
    yield from keys_on(bench, "5M launches", bench.constructed(*FIVE_MILLION_LAUNCHES))
    with new_folder(bench) as ranks:
        write_traces(bench, ranks, is_gzipped=False)
        yield from keys_on(bench, "64 ranks", ranks)


def cancelling(bench: Workbench) -> Lines:
    with viewer([bench.hotpane, bench.constructed(*FIVE_MILLION_LAUNCHES)], bench.home) as session:
        session.cost_of("2gjjjjj\rG", 1)
        yield Budget("Listing all of 5M launches: until it shows progress",
                     session.milliseconds_until(b"cancels", "l"), BLINK_MILLISECONDS, "ms")
        yield Budget("The same: until Esc has cancelled it", session.milliseconds_until(b"Cancelled", ESC),
                     BLINK_MILLISECONDS, "ms")


def analyses_of(bench: Workbench, title: str, result: Path, function: str | None) -> Lines:
    """The table of hotspots is the least that loads a result."""
    screen, table = bench.first_screen(result), bench.report("hotspots", result)
    yield Comparison(f"First screen with its causes, {title}", "`report hotspots`", *bench.in_turn(screen, table), 1.25)
    if function:
        callers = bench.report("callers", result, "--source-object", f"function={function}")
        yield Comparison(f"`report callers`, {title}", "`report hotspots`", *bench.in_turn(callers, table), 1.25)
        yield Comparison(f"The flame graph, {title}", "the first screen",
                         *bench.in_turn([*screen, "--keys", "3v"], screen), 1.25)


def analyses(bench: Workbench) -> Lines:
    yield from analyses_of(bench, "1M samples", bench.constructed(*MILLION_SAMPLES), "f9_9")
    yield from analyses_of(bench, "5M launches", bench.constructed(*FIVE_MILLION_LAUNCHES), None)
    with new_folder(bench) as ranks:
        write_traces(bench, ranks, is_gzipped=False)
        yield from analyses_of(bench, "64 ranks", ranks, "aten::op9")


def analyses_growth(bench: Workbench) -> Lines:
    for name in ("perf", "chrome", "launches"):
        large, small = ([*bench.first_screen(bench.constructed(name, scale)), "--keys", "2gj<Enter>3v"] for scale in (10, 1))
        yield Comparison(f"Causes, callers and flame graph of ten times the input: {name}", "the input",
                         *bench.in_turn(large, small), 12, 10)


ROWS: dict[str, Callable[[Workbench], Lines]] = {
    "big-launches": many_launches, "big-keys": keys, "big-cancel": cancelling, "analyses-cost": analyses,
    "analyses-growth": analyses_growth,
}
