"""unitrace's logs and result folders: times, counters and the layouts of stall samples."""

import csv
import re
import shutil
import unittest

from support import FIXTURES, corpus, findings, hotpane, hotspots, new_directory, report, total

OWN = FIXTURES / "unitrace"
FOLDER = OWN / "result" / "matrix.4242"
TIMING, TIMELINE, TRACE, COUNTERS = (FOLDER / name for name in [
    "device_timing.txt", "device_timeline.txt", "chrome_trace.json", "metrics/metrics_0.csv"])


def tasks(*results):
    rows = report("hotspots", *results, "--group-by", "computing-task")["rows"]
    return {row["task"]: row["values"] for row in rows}


def named(rows, part):
    (values,) = [values for name, values in rows.items() if part in name]
    return values


def nanoseconds(values):
    return round(values.get("gpu_time", values.get("transfer_time", 0)) * 1e9)


def written(text, name="out.txt"):
    path = new_directory() / name
    path.write_bytes(text.encode())
    return path


class Times(unittest.TestCase):
    def check_times(self, *results):
        rows = tasks(*results)
        self.assertEqual({name: (values["launches"], nanoseconds(values))
                          for name, values in rows.items() if "launches" in values},
                         {"mm_naive": (2, 400_000), "mm_tiled": (1, 200_000),
                          "zeCommandListAppendMemoryCopy(M2D)": (1, 10_000),
                          "zeCommandListAppendBarrier": (1, 0)})

    def test_every_mix_of_files_counts_each_launch_once(self):
        for results in [[TIMING], [TIMELINE], [TIMING, TIMELINE], [TRACE, TIMING], [TIMING, COUNTERS],
                        [COUNTERS, TIMELINE], [FOLDER], [FOLDER.parent], [OWN / "mixed.log"]]:
            with self.subTest(results=[path.name for path in results]):
                self.check_times(*results)

    def test_a_barrier_is_not_gpu_time(self):
        self.assertNotIn("gpu_time", tasks(TIMING)["zeCommandListAppendBarrier"])
        self.assertAlmostEqual(report("summary", TIMELINE)["values"]["gpu_time"], 600e-6)

    def test_timeline_has_starts_and_sizes(self):
        rows = [row for row in report("launches", TIMELINE)["rows"] if row["task"] == "mm_naive"]
        self.assertCountEqual([(round(row["start"] * 1e6), round(row["duration"] * 1e6)) for row in rows],
                              [(20, 100), (200, 300)])
        self.assertEqual(named(tasks(TIMELINE), "MemoryCopy")["bytes"], 4096)

    def test_properties_reach_their_kernel_and_unknown_is_absent(self):
        rows = tasks(FOLDER)
        self.assertEqual((rows["mm_naive"]["spill_memory"], rows["mm_tiled"]["slm_size"]), (64, 2048))
        self.assertNotIn("register_file_size", rows["mm_tiled"])

    def test_other_tables_of_a_log_are_not_device_time(self):
        self.check_times(written(
            TIMING.read_text() + "\n=== API Timing Summary ===\n\nFunction, Calls, Time (ns), Time (%), "
            "Average (ns), Min (ns), Max (ns)\nzeInit, 1, 5, 1.0, 5, 5, 5\n\n=== Kernel Submission Summary ===\n\n"
            'Kernel, Calls, Append (ns), Append (%), Submit (ns), Submit (%), Execute (ns)\n"mm_naive", 2, 9, 1, 9, 1, 9\n'))

    def test_an_unquoted_name_keeps_its_commas(self):
        rows = tasks(written(TIMING.read_text().replace('"mm_tiled"', "tiled<float, 16>")))
        self.assertEqual(nanoseconds(rows["tiled<float, 16>"]), 200_000)

    def test_rank_folders_keep_their_numbers(self):
        result = new_directory()
        for rank in [10, 2, 0]:
            shutil.copytree(FOLDER, result / f"rank_{rank}.matrix.{500 + rank}")
        rows = hotspots(result, "rank")
        self.assertEqual({int(row["rank"]): nanoseconds(row["values"]) for row in rows},
                         {0: 600_000, 2: 600_000, 10: 600_000})

    def test_files_of_processes_pair_by_their_ids(self):
        result = new_directory()
        shutil.copy(TIMING, result / "out.11.0.csv")
        shutil.copy(TIMING, result / "out.12.1.csv")
        shutil.copy(COUNTERS, result / "out.metrics.11.0.csv")
        self.assertEqual({int(row["rank"]): "active" in row["values"] for row in hotspots(result, "rank")},
                         {0: True, 1: False})


class Counters(unittest.TestCase):
    def test_means_are_weighted_by_time_in_every_layout_and_mix(self):
        for results in [[OWN / "sampling-2.3.csv"], [COUNTERS], [TIMING, COUNTERS], [FOLDER]]:
            with self.subTest(results=[path.name for path in results]):
                naive = tasks(*results)["mm_naive"]
                for metric, value in {"active": 25, "stalled": 65, "idle": 10, "launches": 2,
                                      "memory_read_bytes": 40e6}.items():
                    self.assertAlmostEqual(naive[metric], value)
                self.assertAlmostEqual(naive["memory_read_bandwidth"] / 1e9, 100)

    def test_each_launch_has_its_own(self):
        rows = hotspots(FOLDER, "launch", "--filter", "computing-task=mm_naive")
        self.assertEqual({nanoseconds(row["values"]): round(row["values"]["active"]) for row in rows},
                         {100_000: 10, 300_000: 30})

    def test_a_launch_that_was_not_sampled_keeps_its_time(self):
        text = COUNTERS.read_text()
        counters = written(text[text.index("Kernel", 1):])
        for times in [TIMING, TIMELINE]:
            naive = tasks(times, counters)["mm_naive"]
            self.assertEqual((naive["launches"], nanoseconds(naive), round(naive["active"])), (2, 400_000, 30))

    def test_tiles_work_at_the_same_time(self):
        values = tasks(written("Kernel,GlobalInstanceId,SubDeviceId,GpuTime[ns],XVE_ACTIVE[%],"
                               'GPU_MEMORY_BYTE_READ[bytes]\n"k",1,0,1000,20,3000\n\n"k",1,1,1000,40,5000\n'))["k"]
        self.assertEqual((values["launches"], nanoseconds(values), round(values["active"])), (1, 1000, 30))
        self.assertAlmostEqual(values["memory_read_bandwidth"] / 1e9, 8)

    def test_series_lie_on_the_timelines_clock(self):
        for results, first_end in [([COUNTERS], 50), ([TIMELINE, COUNTERS], 70), ([FOLDER], 70)]:
            rows = [row for row in report("counters", *results)["rows"] if row["counter"] == "active"]
            self.assertEqual([row["value"] for row in rows], [10] * 2 + [30] * 6 + [70] * 4)
            self.assertEqual(round(rows[0]["time"] * 1e6), first_end)

    def test_idle_rows_are_no_kernel(self):
        text = (OWN / "sampling-2.3.csv").read_text() + '"NoKernel(Before k)", 99, 50000, 0, 0, 0, 7000900000\n'
        self.assertEqual(set(tasks(written(text))), {"mm_naive", "mm_tiled"})


class Stalls(unittest.TestCase):
    def test_every_layout_gives_the_same_lines(self):
        for layout in ["early", "2.0", "2.3", "2.4"]:
            with self.subTest(layout=layout):
                rows = hotspots(OWN / f"stall-{layout}.csv", "source-line", "--search-dir", FIXTURES / "zebin")
                self.assertEqual((rows[0]["file"], rows[0]["line"]), ("/home/dev/matrix/variants.h", 43))
                self.assertEqual([rows[0]["values"][metric] for metric in ["samples", "stall.sbid", "stall.active"]],
                                 [600, 500, 100])
                self.assertEqual(total(rows, "samples"), 1000)

    def test_the_newest_layout_needs_no_binary(self):
        top = hotspots(OWN / "stall-2.4.csv", "source-line")[0]
        self.assertEqual((top["file"], top["line"], top["values"]["samples"]), ("variants.h", 43, 600))
        found = findings(OWN / "stall-2.4.csv")
        self.assertNotIn("gpu-binary-missing", found)
        self.assertAlmostEqual(found["line-zero"]["share"], 0.006)

    def test_the_newest_layout_without_lines_says_how_to_build(self):
        text = re.sub(r'"\w+\.h:\d+"', '"NA"', (OWN / "stall-2.4.csv").read_text())
        finding = findings(written(text))["gpu-no-line-info"]
        self.assertAlmostEqual(finding["share"], 1)
        self.assertIn("-gline-tables-only", finding["fix"])

    def test_time_is_shared_out_by_samples(self):
        rows = hotspots(OWN / "mixed.log", "computing-task,source-line", "--search-dir", FIXTURES / "zebin")
        (hot,) = [row for row in rows if row["line"] == 43]
        self.assertAlmostEqual(hot["values"]["gpu_time"] * 1e6, 200 * 600 / 750)
        self.assertAlmostEqual(total(rows, "gpu_time") * 1e6, 600)

    def test_a_new_reason_is_kept(self):
        text = (OWN / "stall-2.4.csv").read_text().replace("SbidStall", "NewKindStall")
        self.assertEqual(tasks(written(text))["mm_tiled"]["stall.new_kind"], 555)

    def test_a_saved_copy_reads_the_same(self):
        original = OWN / "stall-2.3.csv"
        text = original.read_text()
        for copy in ["\ufeff" + text.lstrip().replace("\n", "\r\n"), text.replace(", ", ";"),
                     text.replace(", ", "\t"), text.replace("\n", "\n\n"), text.rstrip(),
                     text.replace("\n", "\r"), re.sub(r"(?m)^(.+?), (.+)$", r"\2, \1", text),
                     text.replace("Kernel, IP[Address]", "KERNEL, ip[address]")]:
            self.assertEqual(tasks(written(copy)), tasks(original))


class Faults(unittest.TestCase):
    def test_times_alone_say_how_to_get_lines(self):
        finding = findings(TIMING)["no-source-counters"]
        self.assertAlmostEqual(finding["share"], 1)
        self.assertIn("--stall-sampling", finding["fix"])

    def test_denied_counters(self):
        message = "[INFO] Please also make sure /proc/sys/dev/i915/perf_stream_paranoid is set to 0.\n"
        for text in [message, message + TIMING.read_text()]:
            self.assertIn("perf_stream_paranoid=0", findings(written(text))["counters-denied"]["fix"])
        self.assertNotIn("counters-denied", findings(written(message + COUNTERS.read_text())))

    def test_a_cut_file_keeps_its_whole_rows(self):
        cut = written((OWN / "stall-2.3.csv").read_text()[:-12])
        self.assertIn("result-truncated", findings(cut))
        self.assertEqual(total(hotspots(cut, "computing-task"), "samples"), 996)
        text = TIMING.read_text()
        self.assertIn("result-truncated", findings(written(text[:text.index('"mm_tiled"')])))

    def test_one_damaged_row_is_a_finding_and_many_are_an_error(self):
        text = (OWN / "stall-2.3.csv").read_text()
        self.assertIn("line 6", findings(written(text.replace(" 258,", " 2?8,")))["unexpected-layout"]["evidence"][0])
        done = hotpane("report", "hotspots", written(text.replace(", 10,", ", 1.000,")), status=2)
        self.assertIn('line 5: "1.000"', done.stderr)

    def test_rows_under_a_damaged_title_do_not_go_to_the_kernel_before(self):
        text = (OWN / "stall-2.4.csv").read_text().replace('KernelId\n"mm_private"', 'Kern\n"mm_private"')
        self.assertIn("does not fit its table", hotpane("report", "hotspots", written(text), status=2).stderr)

    def test_a_missing_column_is_named(self):
        text = (OWN / "sampling-2.3.csv").read_text().replace("GpuTime[ns]", "Length")
        self.assertIn("GpuTime[ns]", hotpane("report", "hotspots", written(text), status=2).stderr)

    def test_a_table_with_no_rows_opens(self):
        text = (OWN / "stall-2.3.csv").read_text()
        self.assertIn("no-samples", findings(written(text[:text.index('"')])))


class Corpus(unittest.TestCase):
    def recorded(self, name):
        return corpus(f"intel/recorded/{name}")

    def test_expected_times(self):
        for name, part, launches, time in [
                ("query-2.3-gemm.log", "gemm_kernel", 30, 164_240_640),
                ("ze_gemm-linux-timing.txt", "GEMM", 4, 87_518_240),
                ("dpc_gemm-linux-timing.txt", "::__GEMM", 4, 89_769_760),
                ("cl_gemm-linux-timing.txt", "GEMM", 4, 44_280_640),
                ("grf-windows-timing.txt", "main::{lambda(auto:1)#4}", 5, 488_855_103),
                ("mat_mul-linux-timing.txt", "DistributionElementwiseKernelFunctor<", 2, 104_061),
                ("graph-linux-timing.txt", "(D2M)", 1, 166_400),
                ("gemm_fp16_bytes.1799860", "hgemm_nocopy_nn_64x40_4x8", 2, 9_234_720),
                ("dpc_gemm-linux-timeline.txt", "::__GEMM", 4, 11_434_560),
                ("cl_gemm-linux-timeline.txt", "GEMM", 4, 11_438_400)]:
            with self.subTest(name=name):
                values = named(tasks(self.recorded(name)), part)
                self.assertEqual((values["launches"], nanoseconds(values)), (launches, time))

    def test_every_row_of_every_timing_table(self):
        paths = [*self.recorded("").glob("*-timing.txt"), self.recorded("query-2.3-gemm.log")]
        self.assertEqual(len(paths), 7)
        for path in paths:
            with self.subTest(name=path.name):
                table = path.read_text().split("Max (ns)\n")[1].split("\n\n")[0]
                expected = [(int(calls), 0 if re.search("Barrier|Event", name) else int(time))
                            for name, calls, time, *_ in csv.reader(table.splitlines(), skipinitialspace=True)]
                self.assertCountEqual([(values["launches"], nanoseconds(values)) for values in tasks(path).values()],
                                      expected)
                self.assertEqual(set(findings(path)), {"no-source-counters"})

    def test_the_barrier_is_listed_but_is_not_gpu_time(self):
        path = self.recorded("ze_gemm-linux-timing.txt")
        self.assertEqual(nanoseconds(report("summary", path)["values"]), 87_518_240)
        (barrier,) = [row for row in report("launches", path)["rows"] if "Barrier" in row["task"]]
        self.assertEqual(round(barrier["duration"] * 1e9), 90_681_120)

    def test_every_line_of_every_timeline(self):
        for name, count in [("dpc_gemm", 20), ("cl_gemm", 16), ("graph", 75)]:
            path = self.recorded(f"{name}-linux-timeline.txt")
            times = [tuple(map(int, pair)) for pair in re.findall(r"(\d+) \(start\) (\d+)", path.read_text())]
            self.assertEqual(len(times), count)
            self.assertCountEqual(
                [(round(row["start"] * 1e9), round(row["duration"] * 1e9)) for row in report("launches", path)["rows"]],
                [(start - min(times)[0], end - start) for start, end in times])

    def test_counters_for_each_launch(self):
        gemm = tasks(self.recorded("query-2.3-gemm.log"))["gemm_kernel"]
        self.assertEqual([round(gemm[metric], 3) for metric in ["active", "stalled", "occupancy"]],
                         [59.797, 37.219, 48.495])
        self.assertEqual((gemm["memory_read_bytes"], round(gemm["counter_time"] * 1e9)), (19_225_622_912, 164_342_480))
        rows = hotspots(self.recorded("gemm_fp16_bytes.1799860"), "launch",
                        "--filter", "computing-task=hgemm_nocopy_nn_64x40_4x8")
        self.assertEqual([round(row["values"]["active"], 3) for row in rows], [90.354, 90.63])
        self.assertEqual(rows[0]["values"]["slm_size"], 8)

    def test_older_counter_names(self):
        gemm = tasks(self.recorded("oneprof-kernel-metrics-excerpt.txt"))["GEMM"]
        self.assertEqual((gemm["launches"], nanoseconds(gemm)), (1, 636_000 + 3 * 682_666))
        self.assertAlmostEqual(gemm["active"], (56.9211 * 636_000 + (79.9666 + 78.7907 + 77.7469) * 682_666) / 2_683_998)

    def test_constructed_counters_over_time(self):
        for layout in ["2.3", "2.4"]:
            rows = tasks(corpus(f"intel/constructed/sampling-{layout}.csv"))
            self.assertEqual(round(sum(values["counter_time"] for values in rows.values()) * 1e9), 70 * 40_960)
            naive = rows["mm_naive"]
            self.assertEqual(nanoseconds(naive), 40 * 40_960)
            self.assertAlmostEqual(naive["stalled"], 85)
            self.assertAlmostEqual(naive["memory_read_bandwidth"] / 1e9, 100)

    def test_constructed_trace_with_its_timeline(self):
        trace = corpus("intel/constructed/chrome-trace.json")
        for results in [[trace], [trace, self.recorded("dpc_gemm-linux-timeline.txt")]]:
            rows = tasks(*results)
            self.assertEqual(sum(values["launches"] for values in rows.values()), 20)
            self.assertEqual(nanoseconds(named(rows, "::__GEMM")), 11_434_560)
