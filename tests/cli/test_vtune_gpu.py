"""Constructed VTune GPU results: tasks, formulas, and source analysis."""

import csv
import shutil
import sys
import unittest
from collections import Counter

from support import FIXTURES, corpus, findings, hotpane, hotspots, new_directory, report, total

sys.path.insert(0, str(FIXTURES / "vtune"))
from vtune_result import Result, counter  # noqa: E402

GPU = FIXTURES / "vtune" / "r001gh"
SOURCE = "/constructed/kernel.cpp"


def written(result):
    return result.write(new_directory() / "r000gh")


def tasks(path):
    return {row["task"]: row["values"] for row in hotspots(path, "computing-task")}


def lines(path, metric):
    return {row["line"]: round(row["values"][metric], 9)
            for row in hotspots(path, "source-line") if metric in row["values"]}


def one_kernel():
    result = Result("gpu-hotspots", gpuEuCoresTotalCount=1)
    task = result.task("kernel")
    result.launch(task, 1, 2)
    return result, task, result.module("/constructed/kernel.zebin", kernel="kernel")


class Tasks(unittest.TestCase):
    def test_percentages_are_the_formula_over_all_samples(self):
        stencil = tasks(GPU)["stencil"]
        for metric, expected in {"gpu_time": 0.4, "active": 18, "stalled": 73, "idle": 9,
                                 "counter.miss_ratio": 20, "simd_width": 16,
                                 "memory_read_bandwidth": 64 * 400 / 0.4}.items():
            self.assertAlmostEqual(stencil[metric], expected, msg=metric)

    def test_a_task_without_a_sample_has_no_counters(self):
        self.assertEqual(set(tasks(GPU)["tiny"]), {"gpu_time", "launches"})

    def test_transfers_and_barriers_are_not_gpu_time(self):
        rows = tasks(GPU)
        copy = rows["zeCommandListAppendMemoryCopy"]
        self.assertEqual((copy["bytes"], copy["transfer_time"]), (4096, 0.01))
        self.assertEqual(rows["zeCommandListAppendBarrier"], {"launches": 1})

    def test_launches_and_counters_over_time(self):
        rows = report("launches", GPU)["rows"]
        self.assertEqual(sorted((round(row["start"], 9), round(row["duration"], 9))
                                for row in rows if row["task"] == "stencil"), [(0.1, 0.1), (0.3, 0.3)])
        self.assertIn("stalled", hotpane("report", "counters", GPU, "--format", "csv").stdout)

    def test_bandwidth_counts_the_time_of_unsampled_launches(self):
        result, task, _ = one_kernel()
        result.launch(task, 3, 6)
        result.counters(1, 2, GpuCoreClocks=1, GtiReadThroughput=100)
        self.assertAlmostEqual(tasks(written(result))["kernel"]["memory_read_bandwidth"], 1600)

    def test_a_sample_goes_to_one_task_on_its_own_gpu(self):
        result, _, _ = one_kernel()
        result.launch(result.task("inner"), 1.2, 1.4)
        result.launch(result.task("other"), 1, 2, tile=1)
        for end, tile, threads in (1.3, 0, 1), (1.5, 0, 20), (1.5, 1, 300), (2.5, 0, 4000):
            result.counters(end - 0.1, end, tile, CsThreads=threads)
        self.assertEqual({name: values["threads"] for name, values in tasks(written(result)).items()},
                         {"inner": 1, "kernel": 20, "other": 300})

    def test_vtunes_own_busy_intervals_win(self):
        result, _, _ = one_kernel()
        result.counters(1, 2, GpuCoreClocks=1, GpuBusy=1)
        for name, start, end in ("%True", 1, 3), ("%True", 2, 4), ("%False", 4, 10):
            flag = result.once("dd_conditional_metric_gpu_busy_flag", name=name)
            result.interval("conditional_gpu_data", result.gpu_band(), start, end,
                            result.once("dd_conditional_metric", is_gpu_busy=flag))
        self.assertAlmostEqual(report("summary", written(result))["values"]["gpu_busy"], 30)

    def test_host_tasks_explain_an_idle_gpu(self):
        result, task, _ = one_kernel()
        result.launch(task, 9, 10)
        band = result.once("dd_band", dd_thread=result.thread())
        for name, start, end in ("step", 0, 10), ("clBuildProgram", 2, 9):
            host_task = result.add("dd_task", type=result.add("dd_task_type", name=name))
            result.interval("task_data", band, start, end, host_task)
        self.assertEqual(report("summary", written(result))["verdict"]["while_gpu_idle"],
                         [{"name": "clBuildProgram", "seconds": 7}, {"name": "step", "seconds": 1}])

    def test_a_launch_that_ends_before_it_starts(self):
        result, task, _ = one_kernel()
        result.launch(task, 5, 4)
        path = written(result)
        self.assertEqual(tasks(path)["kernel"], {"gpu_time": 1, "launches": 2})
        self.assertIn("untimed-events", findings(path))

    def test_no_work_and_no_permission(self):
        result = Result("gpu-hotspots")
        result.warnings.append("Set dev.i915.perf_stream_paranoid to 0 to collect GPU metrics.")
        self.assertLessEqual({"no-gpu-work", "counters-denied"}, set(findings(written(result))))


class Formulas(unittest.TestCase):
    def test_grammar_and_faults(self):
        six = counter("Six")
        good = {"Order": (f"1 + {six} * 2 - 8 / 4", 11), "Left": (f"{six} - 2 - 1", 3),
                "Choice": (f"({six} > 7) ? 1 : {six} < 7 ? 2 : 3", 2),
                "Setting": (f"$gpuEuCoresTotalCount * {six}", 6),
                "Other": ('query("/GPUOrderMetric") * 2', 22)}
        bad = {"Cycle": 'query("/GPUCycleMetric")', "Zero": f"1 / ({six} - 6)", "Open": "(1 + 2",
               "Missing": counter("Seven"), "Unset": "$nothing", "Deep": "(" * 5000 + "1" + ")" * 5000,
               "Long": "1" + " + 1" * 300, "Trailing": "1 2"}
        result, _, _ = one_kernel()
        result.formulas = ([(name, text, False) for name, (text, _) in good.items()]
                           + [(name, text, False) for name, text in bad.items()])
        result.counters(1, 2, Six=6)
        values = tasks(written(result))["kernel"]
        self.assertEqual({key: value for key, value in values.items() if key.startswith("counter.")},
                         {f"counter.{name.lower()}": value for name, (_, value) in good.items()})


class SourceAnalysis(unittest.TestCase):
    def refused(self, result):
        path = written(result)
        self.assertEqual(lines(path, "gpu_time"), {None: 1})
        self.assertEqual(lines(path, "samples"), {})
        finding = findings(path)["unexpected-layout"]
        self.assertIn(f"`vtune -report hotspots -r {path} -group-by computing-task,gpu-source-line",
                      finding["fix"])
        return " ".join(finding["evidence"])

    def instrument(self, result, target, count, **columns):
        result.band("gpu_gtpin_data", target, result.gpu_band(), 0, 0,
                    [(result.add(target, **columns), count, 0)])

    def test_stall_samples_share_out_the_kernels_time(self):
        self.assertEqual(lines(GPU, "samples"), {5: 75, 12: 25})
        self.assertEqual(lines(GPU, "stall.sbid"), {5: 70})
        self.assertEqual(lines(GPU, "gpu_time"), {5: 0.3, 12: 0.1, None: 0.0001})

    def test_instruction_counts_leave_out_inline_levels(self):
        result, _, binary = one_kernel()
        event = result.add("dd_gpu_exec_event_type", name="%dynamic_instructions")
        for address, line, level, count in (16, 3, None, 30), (16, 9, 0, 30), (32, 4, None, 10):
            self.instrument(result, "dd_gpu_execution_stats", count, event_type=event,
                            code_loc=result.code(binary, address, "kernel", SOURCE, line, level=level))
        path = written(result)
        self.assertEqual(lines(path, "instructions"), {3: 30, 4: 10})
        self.assertEqual(lines(path, "gpu_time"), {3: 0.75, 4: 0.25})

    def test_latency_by_line_keeps_its_name(self):
        result, task, _ = one_kernel()
        event = result.add("dd_compute_sample_event_type", name="%GPUCycles")
        for line, count in (3, 900), (4, 100):
            self.instrument(result, "dd_compute_sample", count, event_type=event, compute_task=task,
                            src_loc=result.line(SOURCE, line))
        path = written(result)
        self.assertEqual(lines(path, "gpu_event.gpucycles"), {3: 900, 4: 100})
        self.assertEqual(lines(path, "gpu_time"), {3: 0.9, 4: 0.1})

    def test_samples_without_kernels_show_by_address(self):
        result = Result("gpu-hotspots")
        result.stalls(None, 0x100, Active=1, Send=2)
        result.stalls(None, 0x180, Sync=5)
        path = written(result)
        self.assertEqual([row["values"]["samples"] for row in hotspots(path, "address")], [5, 3])
        self.assertEqual(findings(path)["gpu-binary-missing"]["share"], 1)

    def test_a_kernel_without_line_tables(self):
        result, _, binary = one_kernel()
        result.stalls(result.call_site(result.code(binary, 16, "kernel")), Active=500)
        self.assertEqual(findings(written(result))["gpu-no-line-info"]["share"], 1)

    def test_an_unknown_event_is_not_counted(self):
        result, _, binary = one_kernel()
        result.stalls(result.call_site(result.code(binary, 16, "kernel", SOURCE, 3)), Send=5, Total=5)
        path = written(result)
        self.assertEqual(lines(path, "samples"), {3: 5})
        self.assertIn("%GPUTotal", " ".join(findings(path)["unexpected-layout"]["evidence"]))

    def test_samples_of_a_kernel_that_never_ran_get_no_time(self):
        result, _, _ = one_kernel()
        other = result.module("/constructed/other.zebin", kernel="other")
        result.stalls(result.call_site(result.code(other, 16, "other", SOURCE, 3)), Send=5)
        path = written(result)
        self.assertEqual(lines(path, "gpu_time"), {None: 1})
        self.assertEqual(total(hotspots(path, "source-line"), "samples"), 5)
        self.assertIn("unexpected-layout", findings(path))

    def test_a_missing_reference(self):
        result, _, binary = one_kernel()
        result.stalls(result.call_site(result.code(binary, 16, "kernel", SOURCE, 3)), Send=5)
        result.db.execute("DELETE FROM _schema_refs WHERE path = 'gpu_sampling_data.attr'")
        self.assertIn("_schema_refs", self.refused(result))

    def test_totals_that_do_not_add_up(self):
        result, _, binary = one_kernel()
        result.stalls(result.call_site(result.code(binary, 16, "kernel", SOURCE, 3)), Send=5, Sync=2)
        result.db.execute("UPDATE gpu_sampling_data_agg_band SET data_end_rowid = 1")
        self.assertIn("add up to 5, but its rows to 7", self.refused(result))

    def test_figures_that_lead_nowhere(self):
        result, _, _ = one_kernel()
        result.stalls(None, Send=5)
        self.assertIn("no instruction and no line", self.refused(result))


class ArchivedBinary(unittest.TestCase):
    """Invented samples on each instruction of a real binary, against its line table."""

    def setUp(self):
        with corpus("intel/oracle/ocl-pvc-O2-g.tsv").open() as file:
            self.rows = [row for row in csv.DictReader(file, delimiter="\t")
                         if row["section"] == "mm_tiled" and int(row["line"] or 0)]

    def record(self, has_lines):
        result = Result("gpu-hotspots")
        result.launch(result.task("mm_tiled"), 1, 2)
        binary = result.module("/constructed/kernel.zebin", kernel="mm_tiled")
        event = result.add("dd_gpu_exec_event_type", name="%dynamic_instructions")
        for row in self.rows:
            place = ("mm_tiled", row["file"], int(row["line"])) if has_lines else ()
            code = result.code(binary, int(row["offset"], 16), *place)
            stats = result.add("dd_gpu_execution_stats", code_loc=code, event_type=event)
            result.band("gpu_gtpin_data", "dd_gpu_execution_stats", result.gpu_band(), 0, 0,
                        [(stats, 1, 0)])
        return written(result)

    def test_lines_and_inlined_functions_come_from_the_archive(self):
        expected = Counter((row["frames"].split("@")[0], int(row["line"])) for row in self.rows)
        self.assertGreater(len({function for function, _ in expected}), 1)
        for has_lines in False, True:
            path = self.record(has_lines)
            self.assertEqual("gpu-binary-missing" in findings(path), not has_lines)
            folder = path / "archive" / "binaries" / "kernel.zebin" / ("0" * 32)
            folder.mkdir(parents=True)
            shutil.copy(corpus("intel/bin/ocl-pvc-O2-g.zebin"), folder / "kernel.zebin")
            for given in path, path / "sqlite-db" / "dicer.db":
                self.assertEqual({(row["function"], row["line"]): row["values"]["instructions"]
                                  for row in hotspots(given, "function,source-line")}, expected)
