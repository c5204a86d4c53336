"""Real rocprofv3 results, against the tool's own statistics or sums made here from the file."""

import csv
import json
import sqlite3
import unittest
from collections import Counter
from contextlib import closing
from os.path import normpath

from support import corpus, doctor, findings, hotpane, hotspots, report, total, unpacked


def amd(relative):
    return corpus(f"amd/{relative}")


def table(path):
    with (unpacked(path) if path.suffix == ".xz" else path).open(newline="") as file:
        return list(csv.DictReader(file))


def kernels(result):
    """Launches and nanoseconds by name, heaviest first."""
    return {row["task"]: (row["values"]["launches"], round(row["values"]["gpu_time"] * 1e9))
            for row in hotspots(result, "computing-task") if "gpu_time" in row["values"]}


def by_line(result, metric):
    return {f"{row['file']}:{row['line']}" if row["line"] else "": row["values"].get(metric, 0)
            for row in hotspots(result, "source-line")}


def stalls(values):
    return sum(amount for name, amount in values.items() if name.startswith("stall."))


class Kernels(unittest.TestCase):
    def assert_top(self, rows, name, figures):
        top = next(iter(rows))
        self.assertIn(name, top)
        self.assertEqual(rows[top], figures)

    def test_database_equals_its_own_view(self):
        path = amd("rocpd/28_results.db.xz")
        with closing(sqlite3.connect(unpacked(path))) as database:
            expected = {name.removeprefix("void "): (calls, round(microseconds * 1000)) for name, calls, microseconds
                        in database.execute("SELECT name, total_calls, total_duration FROM top_kernels")}
        rows = kernels(path)
        self.assertEqual(rows, expected)
        self.assert_top(rows, "ck_tile::kentry<1, ck_tile::BatchedGemmKernel", (150, 2_580_371))
        self.assertEqual(sum(calls for calls, _ in rows.values()), 151)
        self.assertIn("MI300X", json.dumps(report("summary", path)["facts"]))

    def test_trace_equals_the_tools_statistics(self):
        folder = amd("csv-flash-attn")
        expected = {row["Name"].removeprefix("void "): (int(row["Calls"]), int(row["TotalDurationNs"]))
                    for row in table(folder / "discover_kernel_stats.csv")}
        self.assertEqual(len(expected), 19)
        for result in folder, folder / "discover_kernel_trace.csv", folder / "discover_kernel_stats.csv":
            self.assertEqual(kernels(result), expected)
        self.assert_top(kernels(folder), "flash_attn_func_kernel_0", (9, 839_765))
        self.assertEqual(set(findings(folder)), {"no-source-counters"})

    def test_columns_of_2024(self):
        rows = kernels(amd("csv-2024"))
        self.assert_top(rows, "addition_kernel<float>", (4, 413_506))
        self.assertEqual(sum(time for _, time in rows.values()), 795_453)

    def test_copies(self):
        rows = hotspots(amd("csv-copies"), "computing-task")
        self.assertEqual((total(rows, "launches"), round(total(rows, "transfer_time") * 1e9)), (4, 329_162))

    def test_one_counter(self):
        result = amd("counters/hit_rate_counter_collection.csv")
        self.assert_top(kernels(result), "attend_ker<128>", (40, 1_476_078_780))
        self.assertEqual(hotspots(result, "computing-task")[0]["values"]["counter.tcp_total_cache_accesses_sum"], 230_854_492_160)

    def test_two_counters_do_not_double_the_time(self):
        result = amd("counters/lds_conflict_counter_collection.csv")
        self.assert_top(kernels(result), "__amd_rocclr_copyBuffer", (68, 166_922))
        self.assertEqual([row["values"]["counter.sq_lds_bank_conflict"]
                          for row in hotspots(result, "computing-task") if "micro_tk" in row["task"]], [1])

    def test_large_json(self):
        rows = kernels(amd("json/908_results.json.xz"))
        self.assert_top(rows, "ncclDevKernel_Generic_1", (1_310, 4_158_756_678))
        self.assertEqual((len(rows), *map(sum, zip(*rows.values()))), (80, 43_915, 4_441_741_378))

    def test_json_without_dispatches_points_at_the_thread_trace(self):
        self.assertIn("thread-trace folder", findings(amd("json/small_results.json.xz"))["no-gpu-work"]["fix"])

    def test_look_alikes_are_named(self):
        for file, name in (("rocprof-v1-results.db", "first rocprof"), ("matmul_result.rpd", "rocmProfileData"),
                           ("rocprof_compute_23ed6f36.db", "rocprof-compute")):
            self.assertIn(name, hotpane("doctor", amd(f"lookalikes/{file}.xz"), status=2).stderr)


class Lines(unittest.TestCase):
    def assert_every_line(self, folder, metric, columns):
        expected = Counter()
        for row in json.loads(unpacked(folder / "code.json.xz").read_text())["code"]:
            if cost := sum(row[column] for column in columns):
                expected[normpath(row[3])] += cost
        self.assertEqual(by_line(folder, metric), dict(expected))

    def test_thread_traces(self):
        for agent, line, latency, stall, whole, count in ((32235, 257, 166_696, 74_564, 208_060, 7),
                                                          (58550, 258, 173_560, 70_588, 342_176, 31)):
            folder = amd(f"att-flash-attn/ui_output_agent_{agent}_dispatch_44")
            rows = hotspots(folder, "source-line")
            self.assertTrue(rows[0]["file"].endswith("/flash_attn_func.py"))
            self.assertEqual((rows[0]["line"], rows[0]["values"]["latency"], rows[0]["values"]["stall_cycles"]), (line, latency, stall))
            self.assertEqual((total(rows, "latency"), len(rows)), (whole, count))
            self.assert_every_line(folder, "latency", [7])
        self.assertEqual((rows[1]["line"], rows[1]["values"]["latency"]), (1152, 23_804))

    def test_trace_without_source_equals_the_tools_statistics(self):
        folder = amd("att-no-source")
        statistics = folder / "stats_ui_output_agent_26423_dispatch_7.csv.xz"
        expected = {int(row["Vaddr"]): tuple(int(row[name]) for name in ("Hitcount", "Latency", "Stall", "Idle"))
                    for row in table(statistics) if int(row["Hitcount"])}
        for result in folder, statistics:
            rows = hotspots(result, "address")
            self.assertEqual({int(row["address"], 16): tuple(row["values"][name] for name in ("instructions", "latency", "stall_cycles", "idle_cycles"))
                              for row in rows}, expected)
            self.assertEqual((int(rows[0]["address"], 16), rows[0]["values"]["latency"], total(rows, "latency")), (12866880, 32_260, 4_481_668))
        self.assertEqual(doctor(folder)["attributed"], {"function": 0, "line": 0})
        self.assertEqual({name: found["share"] for name, found in findings(folder).items()}, {"gpu-no-line-info": 1, "not-recorded": 1})

    def test_samples_in_code_json(self):
        folder = amd("pcsampling-ui")
        rows = hotspots(folder, "source-line")
        self.assertTrue(rows[0]["file"].endswith("/kernel.cpp"))
        self.assertEqual((rows[0]["line"], rows[0]["values"]["samples"], stalls(rows[0]["values"]), total(rows, "samples")), (552, 846, 721, 4_690))
        self.assert_every_line(folder, "samples", [10, 11])

    def test_stochastic_samples(self):
        path = amd("pcsampling-csv/pc_sampling_stochastic_debug.csv")
        rows = hotspots(path, "source-line")
        self.assertTrue(rows[0]["file"].endswith("/vector-ops.cpp"))
        self.assertEqual((rows[0]["line"], rows[0]["values"]["samples"]), (82, 23))
        self.assertEqual([total(rows, name) for name in ("samples", "stall.waitcnt", "issued")], [97, 71, 20])
        self.assertEqual(sum(stalls(row["values"]) for row in rows), 77)

    def test_host_trap_samples(self):
        path = amd("pcsampling-csv/pc_sampling_host_trap.csv")
        self.assertEqual([(row["line"], row["values"]) for row in hotspots(path, "source-line")], [(None, {"samples": 79})])
        top = hotspots(path, "address")[0]
        self.assertEqual((top["instruction"], top["values"]["samples"]), ("s_endpgm", 36))
        self.assertEqual(findings(path)["gpu-no-line-info"]["share"], 1)

    def test_constructed_run(self):
        folder = amd("constructed")
        pair = folder / "out_kernel_trace.csv", folder / "out_pc_sampling_stochastic.csv.xz"
        for results in [folder], [folder / "out_results.json.xz"], pair:
            rows = report("hotspots", *results, "--group-by", "source-line")["rows"]
            samples = {((row["file"] or "").rpartition("/")[2], row["line"]): row["values"]["samples"] for row in rows}
            self.assertEqual([samples[key] for key in (("variants.h", 43), ("helpers.h", 15), ("", None))], [102, 43, 5])
            self.assertEqual(sum(samples.values()), 394)
        self.assertEqual(kernels(folder)["mm_naive"], (1, 4_000_000))
