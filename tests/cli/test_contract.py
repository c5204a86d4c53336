"""What scripts rely on in the reports, and that no report says more than the result does."""

import json
import unittest

from support import FIXTURES, doctor, hotpane, hotspots, new_directory, report, screen, total

TRACE = FIXTURES / "chrome" / "pytorch.json"
SAMPLED = FIXTURES / "ncu" / "matrix-small.ncu-repz"
TOTALS_ONLY = FIXTURES / "ncu" / "matrix-default.ncu-rep.xz"
KEYS = {"computing-task": {"task"}, "function": {"function", "module"},
        "source-line": {"file", "line"}, "source-file": {"file"}, "module": {"module"},
        "address": {"address"}, "launch": {"launch"}, "thread": {"thread"},
        "process": {"process"}, "device": {"device"}, "rank": {"rank"}}


def diff(before, after, *options):
    return json.loads(hotpane("diff", before, after, *options, "--format", "json").stdout)["rows"]


def line_costs(*rows):
    path = new_directory() / "lines.csv"
    path.write_text("Source File,Source Line,CPU Time\n" + "".join(row + "\n" for row in rows))
    return path


def sampled_launches(count, nanoseconds):
    """One kernel, with ten samples in each launch."""
    folder = new_directory()
    starts = {launch: launch * 10**6 for launch in range(1, count + 1)}
    (folder / "1_kernel_trace.csv").write_text(
        "Kind,Agent_Id,Queue_Id,Thread_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,"
        "End_Timestamp\n" + "".join(
            f"KERNEL_DISPATCH,Agent 1,1,1,{launch},scale,{launch},{start},{start + nanoseconds}\n"
            for launch, start in starts.items()))
    (folder / "1_pc_sampling_host_trap.csv").write_text(
        "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment\n" + "".join(
            f"{start + 1},1,{launch},s_nop 0,/src/scale.hip:4\n" * 10
            for launch, start in starts.items()))
    return folder


class Shapes(unittest.TestCase):
    def test_every_grouping_has_its_keys_and_the_same_totals(self):
        for result in (SAMPLED, TRACE, FIXTURES / "perf" / "chains.data"):
            usual = report("hotspots", result)
            for key, fields in KEYS.items():
                with self.subTest(result=result.name, key=key):
                    rows = hotspots(result, key)
                    self.assertTrue(all(fields <= row.keys() for row in rows))
                    costs = [row["values"].get(usual["primary"], -1) for row in rows]
                    self.assertEqual(costs, sorted(costs, reverse=True))
                    for metric in ("gpu_time", "cpu_time", "transfer_time", "samples"):
                        self.assertAlmostEqual(total(rows, metric), total(usual["rows"], metric),
                                               places=12)

    def test_a_launchs_own_metrics_are_absent_below_its_task(self):
        self.assertIn("occupancy", hotspots(SAMPLED, "computing-task")[0]["values"])
        for row in hotspots(SAMPLED, "computing-task,source-line"):
            self.assertFalse({"occupancy", "launches"} & row["values"].keys())

    def test_launches_sort_both_ways(self):
        durations = [40e-6, 100e-6, 250e-6, 400e-6]
        for option, expected in (("--sort-asc", durations), ("--sort", durations[::-1])):
            rows = report("launches", TRACE, option, "duration")["rows"]
            self.assertEqual([row["duration"] for row in rows], expected)
        self.assertIn(" 0.000050000 ", hotpane("report", "launches", TRACE).stdout)

    def test_assembly_obeys_the_limit(self):
        rows = report("source", SAMPLED, "--group-by", "address", "--limit", 3)["rows"]
        self.assertEqual([row["address"] for row in rows], ["0x0", "0x10", "0x20"])


class NoMoreThanWasMeasured(unittest.TestCase):
    def test_a_line_that_stands_for_other_code_says_so(self):
        for result, meaning in ((TOTALS_ONLY, "whole kernel"), (TRACE, "launch site")):
            self.assertIn(f"({meaning})", screen(result, "--group-by", "source-line", keys="2"))
            for name in ("hotspots", "source"):
                if (result, name) == (TRACE, "source"):
                    scope = ("--source-object", "source-file=model.py")
                else:
                    scope = ()
                with self.subTest(result=result.name, report=name):
                    arguments = (name, result, "--group-by", "source-line", *scope)
                    self.assertEqual(report(*arguments)["rows"][0]["stands_for"], meaning)
                    for form in ("text", "csv"):
                        self.assertIn(meaning, hotpane("report", *arguments, "--format", form).stdout)
        self.assertFalse(any("stands_for" in row for row in hotspots(SAMPLED, "source-line")))

    def test_no_cost_is_not_reported_as_unattributed(self):
        nothing = (TRACE, "--filter", "computing-task=none")
        self.assertIn("Attributed", hotpane("report", "summary", TRACE).stdout)
        self.assertNotIn("Attributed", hotpane("report", "summary", *nothing).stdout)
        self.assertEqual(doctor(*nothing)["attributed"], {"function": None, "line": None})
        self.assertEqual(hotpane("report", "source", *nothing).stdout, "No rows.\n")


class FoldedNames(unittest.TestCase):
    def labels(self, *names):
        path = new_directory() / "trace.json"
        path.write_text(json.dumps({"traceEvents": [
            {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": 100 * at + 1,
             "dur": 50 - at} for at, name in enumerate(names)]}))
        return [line.split()[-1] for line in hotpane("report", "hotspots", path).stdout.splitlines()[1:]]

    def test_long_generated_names_keep_the_words_that_differ(self):
        name = "sm80_xmma_gemm_f32f32_f32_{}_stage3_ffma_aligna4_alignc4_execute{}_kernel__5x".format
        loner = name("nn", "").replace("gemm", "fprop")
        self.assertEqual(self.labels(name("nn_tile64", ""), name("nt_tile64", ""),
                                     name("nn_tile32", "_split_k"), loner),
                         ["sm80_xmma_gemm…nn_tile64…", "sm80_xmma_gemm…nt_tile64…",
                          "sm80_xmma_gemm…nn_tile32…split_k…", loner])
        reordered = [name("a_b", ""), name("b_a", "")]
        self.assertEqual(self.labels(*reordered), reordered)


class Comparison(unittest.TestCase):
    def test_a_metric_that_only_one_side_has_is_kept(self):
        own = {row["task"]: row["values"] for row in hotspots(SAMPLED, "computing-task")}
        for side, pair in (("before", (SAMPLED, TOTALS_ONLY)), ("after", (TOTALS_ONLY, SAMPLED))):
            self.assertEqual({row["task"]: row[side] for row in diff(*pair) if row[side]}, own)

    def test_a_vanished_row_is_placed_in_the_later_file(self):
        rows = diff(line_costs("/old/a.c,3,2.0", "/old/a.c,9,1.0", "/old/b.c,1,0.5"),
                    line_costs("/new/a.c,3,2.0"), "--group-by", "source-line")
        self.assertEqual([(row["file"], row["line"], row["before_line"], row["change"]) for row in rows],
                         [("/new/a.c", 3, 3, "same"), ("/new/a.c", 9, 9, "gone"),
                          ("/old/b.c", None, 1, "gone")])

    def test_noise_depends_on_all_the_samples_also_per_launch(self):
        for count, expected in ((1, "noise"), (100, "worse")):
            pair = sampled_launches(count, 1000), sampled_launches(count, 1300)
            for options in ((), ("--per-launch",)):
                with self.subTest(launches=count, options=options):
                    rows = diff(*pair, "--group-by", "source-line", *options)
                    self.assertEqual([row["change"] for row in rows], [expected])
