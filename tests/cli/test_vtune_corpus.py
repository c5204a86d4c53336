"""Real VTune results, against VTune's own reports and screenshots of the same runs."""

import re
import unittest
from collections import Counter

from support import corpus, doctor, findings, hotspots, report, total, unpacked


def result(name):
    return unpacked(corpus(f"vtune/{name}.tar.xz"))


def oracle(name):
    return corpus(f"vtune/oracle/{name}.txt").read_text()


def table(lines):
    """The rows under a header and its rule of dashes."""
    edges = [match.span() for match in re.finditer("-+", lines[1])]
    cells = [[line[start:end].strip() for start, end in edges] for line in lines if line.strip()]
    return [dict(zip(cells[0], row)) for row in cells[2:]]


def table_after(text, title):
    lines = text.split(title + "\n")[1].splitlines()
    indent = len(lines[0]) - len(lines[0].lstrip())
    end = next(i for i, line in enumerate(lines) if not line.startswith(" " * indent))
    return table(lines[:end])


def stated(text, label):
    return re.search(rf"^\s*{label}: (.*?)\s*$", text, re.M)[1]


def number(text):
    return float(re.match(r"[\d,.]+", text)[0].replace(",", ""))


def by(rows, key):
    return {row[key]: row["values"] for row in rows}


def facts(path):
    return report("summary", path)["facts"]


class Reports(unittest.TestCase):
    COLUMNS = {"CPU Time": "cpu_time", "CPU Time:Effective Time": "effective_time",
               "CPU Time:Spin Time": "spin_time", "CPU Time:Overhead Time": "overhead_time",
               "CPU Time:Spin Time:Imbalance or Serial Spinning": "spin_imbalance_time",
               "CPU Time:Spin Time:Lock Contention": "spin_lock_time"}

    def check_every_row(self, name):
        expected = table(oracle(f"{name}.hotspots").splitlines())
        rows = {(row["function"], row["module"]): row["values"]
                for row in hotspots(result(name), "function")}
        self.assertEqual(set(rows), {(row["Function (Full)"], row["Module"]) for row in expected})
        for column in self.COLUMNS.keys() & expected[0].keys():
            sums = Counter()
            for row in expected:
                sums[row["Function (Full)"], row["Module"]] += number(row[column])
            for key, seconds in sums.items():
                self.assertAlmostEqual(rows[key].get(self.COLUMNS[column], 0), seconds,
                                       delta=0.00051, msg=(key, column))
        files = {(row["function"], (row["file"] or "[Unknown]").split("/")[-1])
                 for row in hotspots(result(name), "function,source-file")}
        self.assertEqual(files, {(row["Function (Full)"], row["Source File"]) for row in expected})

    def test_openmp(self):
        self.check_every_row("hotspots-2019-openmp")

    def test_inlined_copies_and_a_pause(self):
        self.check_every_row("hotspots-2018-inline-paused")

    def test_threading_summary(self):
        path, text = result("threading-2019-openmp"), oracle("threading-2019-openmp.summary")
        spun = {(row["function"], row["module"]):
                round(row["values"].get("spin_time", 0) + row["values"].get("overhead_time", 0), 3)
                for row in hotspots(path, "function")}
        expected = {(row["Function"], row["Module"]): number(row["Spin and Overhead Time"])
                    for row in table_after(text, "Top Functions with Spin or Overhead Time")}
        # The summary has VTune's short names; a row has the whole one.
        expected["gomp_team_start", "libgomp.so.1"] = expected.pop(("[OpenMP fork]", "libgomp.so.1"))
        self.assertEqual({key: value for key, value in spun.items() if value}, expected)
        threads = hotspots(path, "thread")
        self.assertEqual(len(threads), number(stated(text, "Total Thread Count")))
        waits = table_after(text, "Top Waiting Objects")
        self.assertEqual(total(threads, "wait_count"), sum(number(w["Wait Count"]) for w in waits))
        for place, wait in enumerate(waits, 1):
            self.assertIn(f"{wait['Sync Object']}: {wait['Wait Count']} wait",
                          facts(path)[f"Wait object {place}"])

    def test_hardware_events(self):
        text = oracle("uarch-2020-hw.summary")
        values = hotspots(result("uarch-2020-hw"), "rank")[0]["values"]
        self.assertEqual(values["clockticks"], number(stated(text, "Clockticks")))
        self.assertEqual(values["instructions"], number(stated(text, "Instructions Retired")))
        self.assertEqual(round(values["cpi"], 3), number(stated(text, "CPI Rate")))

    def test_facts(self):
        for name in "threading-2019-openmp", "uarch-2020-hw":
            text, known = oracle(f"{name}.summary"), facts(result(name))
            for fact, label in {"Command": "Application Command Line", "Host": "Computer Name",
                                "Collector": "Collector Type",
                                "Logical CPUs": "Logical CPU Count"}.items():
                self.assertEqual(known[fact], stated(text, label))
            self.assertIn(stated(text, "Collection start time")[:8], known["Started"])
            self.assertEqual(round(report("summary", result(name))["values"]["elapsed_time"], 3),
                             number(stated(text, "Elapsed Time")))

    def test_jit_code_and_overlapping_pauses(self):
        rows = hotspots(result("hotspots-2022-jit-paused"), "function")
        self.assertEqual(round(total(rows, "cpu_time"), 3), 1.265)
        self.assertEqual(round(by(rows, "function")["julia_randn!_224"]["cpu_time"], 3), 0.25)

    def test_the_lines_of_callers_through_inlining(self):
        for function, place in {"jl_apply": ("julia.h", 1868),
                                "do_call": ("interpreter.c", 126)}.items():
            rows = report("source", result("hotspots-2022-jit-paused"), "--source-object",
                          f"function={function}")["rows"]
            self.assertIn(place, [(row["file"].split("/")[-1], row["line"]) for row in rows
                                  if row["total"].get("cpu_time", 0) > 0.25])


class Screenshots(unittest.TestCase):
    def check(self, values, **expected):
        for metric, (figure, unit, digits) in expected.items():
            self.assertEqual(round(values[metric] / unit, digits), figure, metric)

    def test_gen9_tasks(self):
        path = result("gpu-hotspots-2023-gen9-rebuilt")
        main, reduce, save, copy = [row["values"] for row in hotspots(path, "computing-task")]
        self.check(main, gpu_time=(346.912, 1e-3, 3), launches=(10, 1, 0), simd_width=(32, 1, 0),
                   active=(98.7, 1, 1), stalled=(0.8, 1, 1), idle=(0.6, 1, 1), threads=(5000, 1, 0),
                   memory_read_bandwidth=(64.0, 1e6, 1), memory_write_bandwidth=(12.1, 1e6, 1),
                   l3_bandwidth=(31.1, 1e9, 1))
        self.check(reduce, gpu_time=(4.948, 1e-3, 3), active=(5.3, 1, 1), stalled=(79.9, 1, 1),
                   simd_width=(16, 1, 0))
        self.check(save, gpu_time=(0.054, 1e-3, 3))
        self.check(copy, transfer_time=(0.029, 1e-3, 3), bytes=(640, 1e3, 0),
                   transfer_bandwidth=(21.943, 1e9, 3))
        self.assertNotIn("occupancy", main)
        self.assertNotIn("active", save)
        self.assertEqual(facts(path)["GPU outside tasks"], "active 0.6%, stalled 0.4%")

    def test_gen9_is_not_gpu_bound(self):
        summary = report("summary", result("gpu-hotspots-2023-gen9-rebuilt"))
        self.assertEqual(round(summary["values"]["elapsed_time"], 3), 1.891)
        self.assertAlmostEqual(summary["values"]["gpu_busy"] / 100 * 1.891, 0.354, delta=0.002)
        self.assertNotEqual(summary["verdict"]["bound"], "gpu")

    def test_xe_task_and_its_definition(self):
        path = result("gpu-hotspots-2023-xe-rebuilt")
        self.check(hotspots(path, "computing-task")[0]["values"], gpu_time=(10.138, 1, 3),
                   launches=(20, 1, 0), active=(87.5, 1, 1), stalled=(11.5, 1, 1), idle=(1, 1, 1),
                   occupancy=(95.6, 1, 1), threads=(25000, 1, 0), l3_bandwidth=(53.7, 1e9, 1),
                   memory_read_bandwidth=(462.3, 1e6, 1), memory_write_bandwidth=(6.5, 1e6, 1))
        top = hotspots(path, "source-line")[0]
        self.assertEqual((top["file"].split("/")[-1], top["line"]), ("GSimulation.cpp", 131))
        self.assertIn("source-analysis", findings(path)["no-source-counters"]["fix"])


class EveryResult(unittest.TestCase):
    """No report of VTune's exists for these figures; they come from SQL on the databases."""

    FINDINGS = {
        "failed-2020": {"target-failed"},
        "unfinalized-2020": {"not-finalized"},
        "gpu-hotspots-2023-no-db": {"not-finalized"},
        "half-finalized-2023": {"not-finalized", "few-samples"},
        "hotspots-2024-no-samples": {"no-samples"},
        "hotspots-2016-windows": {"pdb-missing"},
        "hotspots-2016-windows-hw": {"pdb-missing", "outside-module", "few-samples"},
        "hotspots-2018-inline-paused": {"source-missing"},
        "hotspots-2019-openmp": {"no-line-info"},
        "threading-2019-openmp": {"no-line-info"},
        "hotspots-2020-hw": {"kernel-symbols", "source-missing"},
        "hotspots-2022-jit-paused": {"source-missing"},
        "hotspots-2025-lines": {"source-missing"},
        "uarch-2020-hw": {"no-line-info"},
        "snapshot-2023-gpu": set(),
        "gpu-hotspots-2023-gen9-rebuilt": {"no-source-counters"},
        "gpu-hotspots-2023-xe-rebuilt": {"no-source-counters", "source-missing"},
    }

    def test_findings_above_a_note(self):
        for name, expected in self.FINDINGS.items():
            with self.subTest(name):
                found = doctor(result(name))["findings"]
                raised = {f["id"] for f in found if f["severity"] != "note"}
                if name == "half-finalized-2023":
                    # Only on a machine that has its own library at the recorded path.
                    raised.discard("module-mismatch")
                self.assertEqual(raised, expected)
                for finding in found:
                    self.assertTrue(finding["evidence"], finding["id"])
                if name != "snapshot-2023-gpu":
                    self.assertNotIn("not-recorded", {f["id"] for f in found})

    def test_lines_in_loops(self):
        path = corpus("vtune/hotspots-2025-lines.tar.xz")
        rows = [(row["file"].split("/")[-1], row["line"], round(row["values"]["cpu_time"], 3))
                for row in hotspots(path, "source-line")[:3]]
        self.assertEqual(rows, [("MMult2.c", 21, 9.469), ("REF_MMult.c", 18, 6.65),
                                ("MMult2.c", 22, 5.39)])
        for key in "function", "module", "address", "thread", "process":
            self.assertAlmostEqual(total(hotspots(result("hotspots-2025-lines"), key), "cpu_time"),
                                   38.81, delta=0.0005)

    def test_time_in_the_linux_kernel(self):
        path = result("hotspots-2020-hw")
        rows = hotspots(path, "function")
        self.assertEqual([(row["function"], round(row["values"]["cpu_time"], 3)) for row in rows[:2]],
                         [("[Outside any known module]", 5.792), ("SortedList_insert", 1.286)])
        found = findings(path)
        self.assertIn("not a GPU kernel", found["kernel-symbols"]["cause"])
        self.assertAlmostEqual(found["kernel-symbols"]["share"], 0.74, delta=0.005)
        self.assertIn("enable-stack-collection", found["no-call-stacks"]["fix"])

    def test_stand_in_names_are_kept(self):
        top = hotspots(result("hotspots-2016-windows"), "function")[0]
        self.assertEqual((top["function"], round(top["values"]["cpu_time"], 3)),
                         ("func@0x401501", 3.506))
