"""Comparing two results."""

import csv
import io
import json
import unittest

from support import hotpane, screen
from test_chrome import kernel, saved
from test_properties import results
from test_screens import AFTER, BEFORE, ORBIT


def diff(before, after, *options, status=0):
    return json.loads(hotpane("diff", before, after, *options, "--format", "json", status=status).stdout)


def by_task(table):
    return {row["task"].split("(")[0].removeprefix("void "): row for row in table["rows"]}


def trace(device="First", **durations):
    events = [kernel(100_000 * number, length, name) for name, lengths in durations.items()
              for number, length in enumerate(lengths)]
    return saved({"deviceProperties": [{"id": 0, "name": device}], "traceEvents": events})


def sampled(first, second):
    """A kernel whose two lines have these samples, and whose time is in step with them."""
    lines = [{"frame": {"name": f"a.py:{line}@k"}, "metrics": {"num_samples": count, "num_stalled_samples": count}}
             for line, count in [(1, first), (2, second)]]
    node = {"frame": {"name": "k"}, "metrics": {"count": 1, "time (ns)": 1000 * (first + second)}, "children": lines}
    return saved([{"frame": {"name": "ROOT"}, "children": [node]}, {}], "a.hatchet")


class Matrix(unittest.TestCase):
    """The times are Nsight Compute's own."""

    def test_kernels(self):
        rows = by_task(diff(BEFORE, AFTER))
        for name, before, after, change in [("multiply_naive", 8_841_824, 692_704, "better"),
                                            ("multiply_coalesced", 696_320, 1_727_968, "worse")]:
            row = rows[name]
            self.assertEqual([round(row[side]["gpu_time"] * 1e9) for side in ["before", "after"]], [before, after])
            self.assertEqual(row["change"], change)
            self.assertAlmostEqual(row["change_percent"], 100 * (after / before - 1))
        new, gone = rows["multiply_tiled<float, 8>"], rows["multiply_tiled<float, 16>"]
        self.assertEqual((new["before"], new["change"], gone["after"], gone["change"]), (None, "new", None, "gone"))

    def test_a_line_pairs_with_where_it_moved(self):
        rows = diff(BEFORE, AFTER, "--group-by", "source-line")["rows"]
        [row] = [row for row in rows if row["before_line"] == 15 and row["file"].endswith("multiply.cuh")]
        self.assertEqual((row["line"], row["before"]["samples"], row["change"]), (18, 1_046_722, "better"))

    def test_no_cost_is_lost_in_pairing(self):
        for key in ["computing-task", "function", "source-line", "source-file", "address", "launch"]:
            rows = diff(BEFORE, AFTER, "--group-by", key)["rows"]
            self.assertEqual([sum((row[side] or {}).get("samples", 0) for row in rows) for side in ["before", "after"]],
                             [1_311_877, 474_404], key)

    def test_the_gate_names_the_row(self):
        text = hotpane("diff", BEFORE, AFTER, "--fail-above", "10", status=1).stdout
        self.assertEqual([line.split()[-1] for line in text.splitlines() if "FAIL" in line], ["multiply_coalesced"])
        hotpane("diff", BEFORE, AFTER, "--fail-above", "149")
        hotpane("diff", BEFORE, AFTER, "--fail-above", "148", "--limit", "0", status=1)

    def test_csv(self):
        rows = list(csv.DictReader(io.StringIO(hotpane("diff", BEFORE, AFTER, "--format", "csv").stdout)))
        self.assertEqual([(row["task"], row["change"]) for row in rows],
                         [(row["task"], row["change"]) for row in diff(BEFORE, AFTER)["rows"]])


class Itself(unittest.TestCase):
    def test_nothing_changes(self):
        for path in [BEFORE, *results()]:
            for key in ["computing-task,function", "source-line"]:
                with self.subTest(path.name, key=key):
                    for row in diff(path, path, "--group-by", key)["rows"]:
                        self.assertEqual(row["before"], row["after"])
                        self.assertIn(row["change"], ["same", "unknown"])
        hotpane("diff", BEFORE, BEFORE, "--fail-above", "0")


class Doubts(unittest.TestCase):
    def test_sampling_noise_is_named_and_trips_no_gate(self):
        options = ["--group-by", "source-line", "--fail-above", "5"]
        for scale, changes, status in [(1, ["noise", "noise"], 0), (100, ["worse", "better"], 1)]:
            pair = sampled(100 * scale, 100 * scale), sampled(110 * scale, 90 * scale)
            self.assertEqual([row["change"] for row in diff(*pair, *options, status=status)["rows"]], changes)

    def test_launch_counts(self):
        pair = trace(k=[100] * 2), trace(k=[90] * 4)
        table = diff(*pair, "--fail-above", "10", status=1)
        self.assertAlmostEqual(table["rows"][0]["change_percent"], 80)
        self.assertRegex(" ".join(table["caveats"]), "k ran 2 times before and 4 after.*--per-launch")
        self.assertIn("Launch counts differ", screen("diff", *pair))
        [row] = diff(*pair, "--per-launch", "--fail-above", "10")["rows"]
        self.assertAlmostEqual(row["before"]["gpu_time"], 100e-6)
        self.assertAlmostEqual(row["change_percent"], -10)
        self.assertIn("-10.0%", screen("diff", *pair, keys="2L"))

    def test_devices(self):
        self.assertEqual(diff(trace(k=[5]), trace(k=[6]))["caveats"], [])
        pair = trace(k=[5]), trace("Second", k=[6])
        for text in [hotpane("diff", *pair).stdout, screen("diff", *pair), diff(*pair)["caveats"][0]]:
            self.assertRegex(text, "devices differ.*First.*Second")

    def test_lines_with_no_text_are_paired_by_a_guess(self):
        caveats = diff(sampled(5, 5), sampled(6, 6), "--group-by", "source-line")["caveats"]
        self.assertIn("paired by number", " ".join(caveats))


class Gate(unittest.TestCase):
    def test_a_trifling_row_does_not_trip_it(self):
        diff(trace(a=[10_000], b=[10]), trace(a=[10_000], b=[50]), "--fail-above", "10")
        diff(trace(a=[10_000], b=[100]), trace(a=[10_000], b=[500]), "--fail-above", "10", status=1)

    def test_a_renamed_kernel_cannot_hide_a_regression(self):
        diff(trace(a=[100]), trace(b=[150]), "--fail-above", "10", status=1)
        diff(trace(a=[100]), trace(b=[105]), "--fail-above", "10")

    def test_results_with_nothing_in_common_do_not_pass(self):
        self.assertIn("cannot judge", hotpane("diff", ORBIT, trace(a=[1]), "--fail-above", "10", status=1).stderr)
