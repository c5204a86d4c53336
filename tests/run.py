"""Runs the cmocka programs and the tests of the real binary, and adds up their results."""

import argparse
import re
import subprocess
import sys
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent


def run_unit(program: Path) -> tuple[int, int, int]:
    done = subprocess.run([program], capture_output=True, text=True, errors="replace", timeout=900)
    output = done.stdout + done.stderr
    passed = len(re.findall(r"^\[ +OK \]", output, re.M))
    skipped = len(set(re.findall(r"^\[ +SKIPPED \] (\w+)$", output, re.M)))
    failed = len(set(re.findall(r"^\[ +FAILED +\] (\w+)$", output, re.M)))
    if done.returncode:
        print(output)
        failed = max(failed, 1)
    print(f"{program.name}: {passed} ok, {failed} not ok, {skipped} skipped", flush=True)
    return passed, failed, skipped


def run_cli(names: list[str]) -> tuple[int, int, int]:
    sys.path.insert(0, str(TESTS / "cli"))
    suite = unittest.defaultTestLoader.loadTestsFromNames(names)
    result = unittest.TextTestRunner(stream=sys.stdout).run(suite)
    for reason in sorted({reason for _, reason in result.skipped}):
        print(f"skipped ({sum(why == reason for _, why in result.skipped)}): {reason}")
    failed = len({getattr(test, "test_case", test) for test, _ in result.failures + result.errors})
    skipped = {getattr(test, "test_case", test) for test, _ in result.skipped}
    skipped_after_start = sum(isinstance(test, unittest.TestCase) for test in skipped)
    return max(result.testsRun - failed - skipped_after_start, 0), failed, len(skipped)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=Path, help="the folder of the built cmocka programs")
    parser.add_argument("only", nargs="*", help="run only files with one of these in their name")
    options = parser.parse_args()

    def chosen(pattern: str) -> list[str]:
        names = sorted(path.stem for path in TESTS.glob(pattern))
        return [name for name in names if any(part in name for part in options.only or [""])]

    counts = [run_unit(options.units / name) for name in chosen("unit/test_*.c") if options.units]
    counts.append(run_cli(chosen("cli/test_*.py")))
    passed, failed, skipped = (sum(column) for column in zip(*counts))
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
