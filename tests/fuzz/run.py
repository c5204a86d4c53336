"""Runs libFuzzer on each target, and prints the CPU time that it got and the faults that it found.

What it learns stays in BUILD/corpus/ for the next run; inputs that fail go to BUILD/faults/.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from targets import TARGETS, Target

from support import environment, new_directory  # on the path that targets has set

FAULTS_PER_TARGET = 3
# Short allocation stacks and a small quarantine: run the harness on a saved input for the whole story.
FAST_ASAN = "malloc_context_size=2:quarantine_size_mb=32:allocator_release_to_os_interval_ms=-1"


def set_up(target: Target, build: Path) -> tuple[list[str], dict[str, object]]:
    """The harness's command, and how to start it."""
    work, seeds = new_directory(), new_directory()
    for index, seed in enumerate(target.prepare(work) + target.regressions()):
        (seeds / str(index)).write_bytes(seed)
    corpus, faults = build / "corpus" / target.name, build / "faults" / target.name
    for folder in corpus, faults:
        folder.mkdir(parents=True, exist_ok=True)
    variables = {"FUZZ_PARSER": target.name, "FUZZ_FILE": target.file, "FUZZ_RESULT": target.result,
                 "ASAN_OPTIONS": FAST_ASAN}
    command = [str(build / "harness"), "-timeout=60", "-rss_limit_mb=2048", "-print_final_stats=1",
               "-entropic=0", "-close_fd_mask=2",
               f"-artifact_prefix={faults}/", str(corpus), str(seeds)]
    return command, {"cwd": work, "env": environment(TMPDIR=new_directory(), XDG_CONFIG_HOME=work, **variables)}


def fuzz(target: Target, options: argparse.Namespace) -> int:
    """libFuzzer counts wall time, so on a busy machine it is started again for the rest."""
    command, context = set_up(target, options.build)
    log = options.build / f"{target.name}.log"
    log.write_text("")
    deadline = time.monotonic() + options.wall_seconds
    used, faults = 0.0, 0
    while faults < FAULTS_PER_TARGET:
        left = min(options.seconds - used, deadline - time.monotonic())
        if left < 1:
            break
        with log.open("a") as output:
            process = subprocess.Popen([*command, f"-max_total_time={math.ceil(left)}"],
                                       stdout=output, stderr=output, **context)
            _, process.returncode, usage = os.wait4(process.pid, 0)
        used += usage.ru_utime + usage.ru_stime
        faults += process.returncode != 0
    counts = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    print(f"{target.name:18} {used:5.0f} s of CPU {sum(map(int, counts)):10,} inputs "
          + (f"{faults} faults: see {log}" if faults else "no fault"), flush=True)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda path: Path(path).resolve(), help="the folder of the harness")
    parser.add_argument("names", nargs="*", help="targets; all by default")
    parser.add_argument("--seconds", type=float, default=600, help="CPU time for each target")
    parser.add_argument("--wall-seconds", type=float, default=math.inf, help="at most, for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_intermixed_args()
    by_name = {target.name: target for target in TARGETS}
    if set(options.names) - set(by_name):
        parser.error(f"the targets are {', '.join(by_name)}")
    with ThreadPoolExecutor(options.jobs) as pool:
        faults = pool.map(lambda name: fuzz(by_name[name], options), options.names or by_name)
        return int(sum(faults) > 0)


if __name__ == "__main__":
    sys.exit(main())
