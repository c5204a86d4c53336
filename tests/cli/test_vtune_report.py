"""Reports written by `vtune -report`."""

import csv
import io
import re
import shutil
import unittest

from support import (FIXTURES, corpus, doctor, findings, hotpane, hotspots, new_directory, report,
                     total)

HERE = FIXTURES / "vtune_report"
FUNCTIONS, LINES, TASKS, GPU_LINES = (HERE / f"{name}.csv"
                                      for name in ("functions", "lines", "tasks", "gpu-lines"))
FUNCTION_TIMES = {"relax(grid<float, 2>&)": 9.3, "norm(float const*, int)": 1.25, "main": 0.75,
                  "omp_wait": 0.6, "func@0x1a40": 0.5}


def saved(text, name="report.csv"):
    path = new_directory() / name
    path.write_bytes(text.encode())
    return path


def rows_of(group_by, *results):
    return report("hotspots", *results, "--group-by", group_by)["rows"]


def figures(rows, key, metric):
    sums = {}
    for row in rows:
        if metric in row["values"]:
            sums[row[key]] = sums.get(row[key], 0) + row["values"][metric]
    return {name: round(value, 9) for name, value in sums.items()}


def resaved(path, delimiter, change=lambda cell: cell):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        map(change, row) for row in csv.reader(path.read_text().splitlines()))
    return text.getvalue()


class Layouts(unittest.TestCase):
    def assert_functions(self, path):
        self.assertEqual(figures(hotspots(path, "function"), "function", "cpu_time"), FUNCTION_TIMES)

    def test_csv_and_text_agree(self):
        self.assert_functions(FUNCTIONS)
        self.assertEqual(hotspots(HERE / "functions.txt", "function"), hotspots(FUNCTIONS, "function"))
        self.assertEqual(total(hotspots(FUNCTIONS, "module"), "spin_time"), 0.5)

    def test_any_delimiter(self):
        for delimiter in "\t;:|":
            with self.subTest(delimiter):
                self.assert_functions(saved(resaved(FUNCTIONS, delimiter)))

    def test_after_a_spreadsheet_or_windows(self):
        commas = resaved(FUNCTIONS, ";", lambda cell: re.sub(r"^(\d+)\.(\d\d\d)0+$", r"\1,\2", cell))
        self.assert_functions(saved("\ufeffHotspots;;\r\n;;\r\n" + commas + "Total;12,4;;;;;;\r\n"))
        text = (HERE / "functions.txt").read_text()
        self.assert_functions(saved("\ufeffvtune: Using result path\r\n" + text.replace("\n", "\r\n")))
        self.assert_functions(saved(re.sub(r"(\d)\.(\d+s)", r"\1,\2", text)))

    def test_a_damaged_figure_is_named(self):
        for path, good in ((FUNCTIONS, "1.250000"), (HERE / "functions.txt", "1.250s")):
            damaged = saved(path.read_text().replace(good, "#REF!!", 1))
            line = 3 if path == FUNCTIONS else 4
            self.assertIn(f'line {line}: "#REF!!" in column "CPU Time"',
                          hotpane("report", "hotspots", damaged, status=2).stderr)

    def test_a_report_cut_short_keeps_its_whole_rows(self):
        for path in (FUNCTIONS, HERE / "functions.txt"):
            text = path.read_text()
            cut = saved(text[:text.rindex("libsolve") - 4])
            self.assertAlmostEqual(total(hotspots(cut, "function"), "cpu_time"), 11.9)
            self.assertIn("result-truncated", findings(cut))

    def test_stack_reports_are_refused_or_left_out(self):
        tree = saved("Function Stack,CPU Time:Total,CPU Time:Self\nTotal,100.0,0.0\n main,100.0,1.5\n")
        self.assertIn("vtune -report hotspots", hotpane("report", "hotspots", tree, status=2).stderr)
        self.assertAlmostEqual(total(rows_of("function", tree, FUNCTIONS), "cpu_time"), 12.4)

    def test_other_tables_are_not_claimed(self):
        for text in ("Function,Calls\nmain,1\n", "Elapsed Time: 3s\nDone: yes\n"):
            self.assertIn("not a profiler result", hotpane("doctor", saved(text), status=2).stderr)

    def test_every_unknown_has_its_cause(self):
        found = findings(FUNCTIONS)
        self.assertAlmostEqual(found["stripped"]["share"], 0.5 / 12.4)
        self.assertAlmostEqual(found["no-line-info"]["share"], 0.6 / 12.4)
        self.assertIn("-group-by function,source-line", found["not-recorded"]["fix"])

    def test_an_assembly_listing_counts_blocks_once(self):
        listing = saved("Address,Source File,Source Line,Assembly,CPU Time:Total,CPU Time:Self\n"
                        "0x10,,,Block 1:,100.0,3.5\n0x10,a.c,4,mov eax,42.9,1.5\n"
                        "0x14,a.c,5,ret,57.1,2.0\n")
        self.assertEqual(figures(hotspots(listing, "source-line"), "line", "cpu_time"), {4: 1.5, 5: 2})

    def test_a_source_listing_brings_its_text(self):
        listing = saved("Source Line,Source,CPU Time:Self\n3,for (;;),\n4,work();,2.5\n")
        self.assertIn("work();", hotpane("report", "source", listing).stdout)


class OneRun(unittest.TestCase):
    def test_summaries(self):
        for name in ("summary.txt", "summary.csv"):
            summary = report("summary", HERE / name)
            self.assertAlmostEqual(summary["values"]["elapsed_time"], 4.21)
            self.assertAlmostEqual(summary["values"]["cpu_time"], 12.4)
            for fact in ("./heat", "node7", "Example processor"):
                self.assertIn(fact, str(summary["facts"]))
            self.assertEqual(figures(hotspots(HERE / name, "function"), "function", "cpu_time"),
                             {"relax": 9.3, "[Others]": 3.1})

    def test_nothing_counts_twice(self):
        results = (HERE / "summary.txt", FUNCTIONS, LINES)
        for ordered in (results, results[::-1]):
            self.assertEqual(figures(rows_of("source-line", *ordered), "line", "cpu_time"),
                             {21: 8, 20: 1.3, 7: 1.25, 30: 0.75, None: 1.1})
            # main.cpp has two functions, and neither report says which owns its lines.
            self.assertEqual(figures(rows_of("function", *ordered), "function", "cpu_time"),
                             {"relax(grid<float, 2>&)": 9.3, None: 2, "omp_wait": 0.6,
                              "func@0x1a40": 0.5})

    def test_a_limited_report_is_filled_up(self):
        top = saved("".join(LINES.read_text().splitlines(keepends=True)[:2]))
        self.assertEqual(figures(rows_of("function", top, FUNCTIONS), "function", "cpu_time"),
                         FUNCTION_TIMES)
        self.assertEqual(figures(rows_of("source-line", top, HERE / "summary.csv"), "line", "cpu_time"),
                         {21: 8, None: 4.4})

    def test_reports_of_one_kind_are_ranks(self):
        folder = new_directory()
        for rank in (0, 1):
            shutil.copy(FUNCTIONS, folder / f"a.{rank}.csv")
        (folder / "b.0.csv").write_text("Hierarchy Level,Metric Name,Metric Value\n1,CPU Time,20.5\n")
        shutil.copy(HERE / "summary.csv", folder / "b.1.csv")
        self.assertEqual(figures(hotspots(folder, "rank"), "rank", "cpu_time"), {0: 20.5, 1: 12.4})


class Gpu(unittest.TestCase):
    def test_tasks_combine_by_kind_of_metric(self):
        rows = {row["task"]: row["values"] for row in hotspots(TASKS, "computing-task")}
        expected = {"gpu_time": 4, "launches": 40, "average_time": 0.1, "simd_width": 16, "active": 30,
                    "stalled": 60, "instructions": 12e6, "tlb_misses": 2000, "gpu_l3_miss_ratio": 15,
                    "gpu_memory_bandwidth_gb_sec_read": 80e9}
        for metric, value in expected.items():
            self.assertAlmostEqual(rows["stencil"][metric] / value, 1, msg=metric)
        self.assertNotIn("gpu_l3_miss_ratio", rows["reduce"])
        self.assertEqual(rows["zeCommandListAppendMemoryCopy"]["transfer_time"], 0.25)
        self.assertEqual(sum(values.get("gpu_time", 0) for values in rows.values()), 4.5)
        self.assertIn("source-analysis", findings(TASKS)["no-source-counters"]["fix"])

    def test_lines_share_their_kernels_time(self):
        rows = rows_of("source-line", TASKS, GPU_LINES)
        self.assertEqual(figures(rows, "line", "gpu_time"), {43: 3, 44: 1, None: 0.5})
        self.assertEqual(figures(rows, "line", "stall.sbid"), {43: 2500, 44: 900, None: 150})
        self.assertEqual(total(rows_of("computing-task", TASKS, GPU_LINES), "instructions"), 12040000)
        found = findings(TASKS, GPU_LINES)
        self.assertAlmostEqual(found["gpu-no-line-info"]["share"], 0.5 / 4.5)
        self.assertNotIn("no-source-counters", found)

    def test_a_tasks_figure_on_each_line_is_not_added(self):
        lines = saved("Computing Task,Source File,Source Line,Computing Task:Total Time,Estimated GPU Cycles\n"
                      "k,k.cpp,3,2.5,900\nk,k.cpp,4,2.5,100\n")
        self.assertEqual(hotspots(lines, "computing-task")[0]["values"],
                         {"computing_task_total_time": 2.5, "estimated_gpu_cycles": 1000})
        self.assertEqual(report("hotspots", lines)["primary"], "estimated_gpu_cycles")

    def test_a_summary_invents_no_launch_count(self):
        summary = saved("Elapsed Time: 8.000s\n    GPU Time: 6.500s\nXVE Array Stalled/Idle: 64.0%\n\n"
                        "    Computing Task  Total Time  Occupancy(%)\n"
                        "    --------------  ----------  ------------\n"
                        "    stencil             5.200s         44.0%\n")
        values = hotspots(summary, "computing-task")[0]["values"]
        self.assertEqual({name: round(value, 9) for name, value in values.items()},
                         {"gpu_time": 5.2, "occupancy": 44})
        self.assertAlmostEqual(report("summary", summary)["values"]["gpu_busy"], 81.25)


class RealReports(unittest.TestCase):
    def test_every_row_of_the_hotspots(self):
        for name in ("hotspots-2018-inline-paused", "hotspots-2019-openmp"):
            path = corpus(f"vtune/oracle/{name}.hotspots.txt")
            header, _, *lines = (re.split(r"  +", line.strip()) for line in path.read_text().splitlines())
            rows = hotspots(path, "function")
            for title, metric in (("CPU Time", "cpu_time"), ("CPU Time:Spin Time", "spin_time"),
                                  ("CPU Time:Effective Time", "effective_time")):
                stated = [dict(zip(header[::-1], cells[::-1])) for cells in lines]
                stated = [{"function": row["Function (Full)"], "values": {metric: float(row[title][:-1])}}
                          for row in stated]
                self.assertEqual(figures(rows, "function", metric), figures(stated, "function", metric))

    def test_summaries(self):
        for name, elapsed, host in (("threading-2019-openmp", 17.513, "s208"),
                                    ("uarch-2020-hw", 42.765, "r1i2n25")):
            path = corpus(f"vtune/oracle/{name}.summary.txt")
            summary = report("summary", path)
            self.assertAlmostEqual(summary["values"]["elapsed_time"], elapsed)
            self.assertIn(host, str(summary["facts"]))
            self.assertNotIn("error", [finding["severity"] for finding in doctor(path)["findings"]])

    def test_computing_tasks(self):
        (row,) = hotspots(corpus("vtune/computing-tasks-sample.csv"), "computing-task")
        self.assertEqual(row["task"], "gemm_kernel")
        for metric, value in {"gpu_time": 0.026427, "launches": 50, "simd_width": 16,
                              "peak_occupancy": 40, "average_time": 0.000529}.items():
            self.assertAlmostEqual(row["values"][metric], value)
