"""A timeline and a kernel report of one program become one picture."""

import functools
import json
import re
import shlex
import unittest

from support import FIXTURES, corpus, findings, hotpane, new_directory, report, screen

NAIVE = "multiply_naive(float const*, float const*, float*, int)"
TILED = "void multiply_tiled<float, %d>(float const*, float const*, float*, int)"
H100 = "NVIDIA H100 80GB HBM3"
LARGE = [32, 32, 1], [32, 32, 1]
SMALL = [64, 64, 1], [16, 16, 1]
NAIVE_US = 4421.952  # in the report


def packed(*inputs):
    path = new_directory() / "all.hotpane"
    hotpane("pack", *inputs, "-o", path)
    return path


@functools.cache
def kernel_report():
    return packed(FIXTURES / "ncu" / "matrix-small.ncu-repz")


def trace(*kernels, gpu=H100, rank=0, steps=2, **arguments):
    """A PyTorch trace whose every step launches each (name, shape, microseconds), from a function of its own."""
    events, now = [], 1_700_000_000_000_000
    host = {"ph": "X", "pid": 50 + rank, "tid": 50 + rank}
    for step in range(steps):
        start = now
        for i, (name, shape, length) in enumerate(kernels):
            link = {"correlation": len(events) + 1}
            size = {"grid": shape[0], "block": shape[1]} if shape else {}
            events += [{**host, "cat": "python_function", "name": f"fit.py({10 + i}): call{i}", "ts": now + 1, "dur": 9},
                       {**host, "cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": now + 2, "dur": 5, "args": link},
                       {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": now + 10, "dur": length,
                        "args": {"device": 0, "stream": 7, **link, **size, **arguments}}]
            now += length + 20
        events.append({**host, "cat": "user_annotation", "name": f"ProfilerStep#{step}", "ts": start, "dur": now - start})
    path = new_directory() / "trace.json"
    path.write_text(json.dumps({"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": gpu}],
                                "distributedInfo": {"rank": rank}, "traceEvents": events}))
    return path


def times(*arguments, by):
    rows = report("hotspots", *arguments, "--group-by", by)["rows"]
    return sorted((str([row[key] for key in by.split(",") if key in row]), round(row["values"]["gpu_time"] * 1e9))
                  for row in rows if "gpu_time" in row["values"])


def kernels(*inputs):
    return report("kernels", *inputs)["rows"]


def said(*inputs):
    return report("summary", *inputs)["facts"].get("Inputs", "")


def stacks(*inputs, kernel):
    """The time of each way to a kernel, without the frames inside it."""
    rows = report("callers", *inputs, "--source-object", f"function={kernel}")["rows"]
    return [(row["function"], round(row["total"]["gpu_time"] * 1e9)) for row in rows if row["relation"] != "callee"]


class AddsNoTime(unittest.TestCase):
    def check(self, timelines, inputs, kernel):
        for key in "task", "step", "rank":
            self.assertEqual(times(*inputs, by=key), times(*timelines, by=key), key)
        self.assertEqual(stacks(*inputs, kernel=kernel), stacks(*timelines, kernel=kernel))
        joined, alone = (report("summary", *each) for each in (inputs, timelines))
        for name in "elapsed_time", "gpu_busy", "launches":
            self.assertEqual(joined["values"].get(name), alone["values"].get(name), name)
        self.assertEqual(*([(cause["id"], cause["seconds"]) for cause in each["verdict"]["causes"]] for each in (joined, alone)))
        self.assertNotIn("not-one-job", findings(*inputs))

    def test_in_any_order_and_packing(self):
        timeline = trace((NAIVE, LARGE, 4000), (TILED % 16, SMALL, 250), (NAIVE, LARGE, 4200))
        both = packed(timeline, kernel_report())
        for inputs in ((timeline, kernel_report()), (kernel_report(), timeline), (both,), (timeline, both), (both, kernel_report())):
            self.check([timeline], inputs, "multiply_naive")
            self.assertEqual([(row["limiter"], row["line"]) for row in kernels(*inputs)][0], ("l1", 15))

    def test_ranks_share_one_report(self):
        ranks = [trace((NAIVE, LARGE, 4000 + 400 * rank), rank=rank) for rank in range(3)]
        inputs = ranks[0], kernel_report(), *ranks[1:]
        self.check(ranks, inputs, "multiply_naive")
        self.assertIn("3 ranks", said(*inputs))
        self.assertEqual(kernels(*inputs)[0]["values"]["samples"], kernels(kernel_report())[0]["values"]["samples"])

    def test_the_lines_of_any_part_add_up_to_its_time(self):
        inputs = trace((NAIVE, LARGE, 4000), (NAIVE, LARGE, 5000), steps=3), kernel_report()
        for part, expected in (("step=1", 9e6), ("through=call1", 15e6), ("launch=2", 4e6)):
            lines = times(*inputs, "--filter", part, by="source-line")
            self.assertGreater(len(lines), 2)
            self.assertAlmostEqual(sum(time for _, time in lines), expected, delta=len(lines))
        rows = report("hotspots", *inputs, "--group-by", "step,function")["rows"]
        for step in range(3):
            self.assertAlmostEqual(sum(row["values"].get("gpu_time", 0) for row in rows if row["step"] == step), 0.009)

    def test_a_kernel_with_no_lines_is_charged_to_each_line_that_launched_it(self):
        inputs = trace((NAIVE, LARGE, 4000), (NAIVE, LARGE, 5000)), FIXTURES / "ncu" / "matrix-default.ncu-rep.xz"
        self.assertEqual(times(*inputs, by="source-line"), times(inputs[0], by="source-line"))
        self.assertEqual(kernels(*inputs)[0]["limiter"], "l1")

    def test_real_pairs(self):
        for timeline, kernel_side, kernel, line in (
                ("planted/traces/pair.json.gz", "planted/ncu/pair.ncu-rep.xz", "column_norm", 24),
                ("nvidia/nsys/matrix.sqlite.xz", "nvidia/ncu/matrix-full.ncu-rep.xz", "multiply_naive", 15)):
            both = packed(corpus(kernel_side), corpus(timeline))
            self.check([corpus(timeline)], [both], kernel)
            self.assertEqual(kernels(both)[0]["line"], line)
            self.assertIn("Every kernel is matched.", said(both))

    def test_other_vendors(self):
        amd, intel = FIXTURES / "rocprof", FIXTURES / "unitrace"
        for timeline, kernel_side, kernel, metric in (
                (trace(("void scale<float>(float*, int)", None, 9), gpu="AMD"), amd / "trace", "scale", "latency"),
                (trace(("void scale<float>(float*, int)", ([16, 1, 1], [64, 1, 1]), 9), gpu="AMD"), amd / "7_results.json", "scale", "samples"),
                (trace(("mm_tiled", SMALL, 200)), intel / "stall-2.4.csv", "mm_tiled", "samples"),
                (trace(("mm_tiled", SMALL, 200)), intel / "sampling-2.3.csv", "mm_tiled", "stalled")):
            self.check([timeline], (kernel_side, timeline), kernel)
            own = next(row for row in kernels(kernel_side) if kernel in row["task"])
            joined = kernels(timeline, kernel_side)[0]
            self.assertAlmostEqual(joined["values"][metric], own["values"][metric])
            self.assertIsNone(joined["match_doubt"])


class Roles(unittest.TestCase):
    def rocprof(self, *sampled):
        """Kernel traces of one clock, those that are `sampled` with their PC samples."""
        folder, csv = new_directory(), FIXTURES / "rocprof" / "csv"
        for i, is_sampled in enumerate(sampled):
            for name in ("kernel_trace", "pc_sampling_stochastic")[:1 + is_sampled]:
                text = (csv / f"7_{name}.csv").read_text()
                (folder / f"{70 + i}_{name}.csv").write_text(re.sub(r"\b11000000000\d{6}", lambda time: str(int(time[0]) + 7 * i), text))
        return folder

    def test_one_sampled_run_is_a_report_but_most_of_a_job_is_not(self):
        self.assertIn("Joined", said(self.rocprof(False, True)))
        self.assertEqual(said(self.rocprof(False, True, True)), "3 ranks, added up.")

    def test_samples_in_the_same_run_keep_the_callers(self):
        folder = new_directory()
        events = json.loads((FIXTURES / "unitrace" / "result" / "matrix.4242" / "chrome_trace.json").read_text())["traceEvents"]
        host = {"ph": "X", "pid": 4242, "tid": 4242, "cat": "cpu_op"}
        for i, name in (1, "first"), (3, "second"):
            start = 1_700_000_000_000_000 - 100 + 20 * i
            events += [{**host, "name": name, "ts": start, "dur": 10},
                       {**host, "name": "zeCommandListAppendLaunchKernel", "ts": start + 1, "dur": 5},
                       {**host, "ph": "s", "name": "dep", "cat": f"Flow_H2D_{i}", "ts": start + 2, "id": i}]
        # Enough like launches to be added up ahead.
        events += [{**events[2], "ts": events[2]["ts"] + 1000 * i} for i in range(1, 33_000)]
        timeline = folder / "chrome_trace.json"
        timeline.write_text(json.dumps({"traceEvents": events}))
        alone = stacks(timeline, kernel="mm_naive")
        self.assertGreater(len(alone), 1)
        inputs = timeline, FIXTURES / "unitrace" / "stall-2.4.csv"
        self.assertEqual(stacks(*inputs, kernel="mm_naive"), alone)
        self.assertEqual(times(*inputs, by="function"), times(timeline, by="function"))


class Figures(unittest.TestCase):
    def test_samples_and_rates_stay_and_work_follows_the_launches(self):
        own = kernels(kernel_report())[0]
        joined = kernels(trace((NAIVE, LARGE, 4000), steps=3), kernel_report())[0]
        for name, factor in (("samples", 1), ("stall.lg_throttle", 1), ("l1_throughput", 1), ("coalescing", 1),
                             ("instructions", 3), ("global_sectors", 3)):
            self.assertAlmostEqual(joined["values"][name] / own["values"][name], factor, msg=name)
        self.assertEqual((joined["text"], joined["sections"]), (own["text"], own["sections"]))

    def test_launches_that_are_summed_ahead_keep_their_figures(self):
        launches = [(NAIVE, LARGE, 4000 + 7 * i) for i in range(20)]
        few, many = ((trace(*launches, steps=steps), kernel_report()) for steps in (1, 1700))
        (one,), (repeated,) = kernels(*few), kernels(*many)
        for name in "limiter", "occupancy_limiter", "cause":
            self.assertEqual(repeated[name], one[name], name)
        self.assertEqual(repeated["values"]["theoretical_occupancy"], 100)
        for name, factor in ("gpu_time", 1700), ("instructions", 1700), ("occupancy", 1):
            self.assertAlmostEqual(repeated["values"][name] / one["values"][name] / factor, 1, msg=name)
        for (place, time), (same_place, all_time) in zip(times(*few, by="source-line"), times(*many, by="source-line"), strict=True):
            self.assertEqual(place, same_place)
            self.assertAlmostEqual(all_time, 1700 * time, delta=1700)

    def test_a_gain_becomes_seconds_of_the_run(self):
        ranks = [trace((NAIVE, LARGE, 4000), rank=rank) for rank in range(2)]
        advice = kernels(*ranks, kernel_report())[0]["advice"][0]
        self.assertAlmostEqual(advice["seconds"], 0.008 * advice["gain"] / 100)
        self.assertIn(f"save up to {advice['seconds'] * 1000:.2f} ms", report("summary", *ranks, kernel_report())["verdict"]["causes"][0]["text"])
        self.assertIsNone(kernels(kernel_report())[0]["advice"][0]["seconds"])

    def test_the_hosts_callers_do_not_move_the_line_to_change(self):
        softmax = corpus("nvidia/ncu/softmax-triton.ncu-rep.xz")
        self.assertEqual(kernels(trace(("row_softmax", None, 83)), softmax)[0]["line"], 23)

    def test_from_the_summary_to_the_line(self):
        inputs = trace((NAIVE, LARGE, 4000)), kernel_report()
        self.assertIn("Joined with the kernel report", screen(*inputs))
        self.assertRegex(screen(*inputs, keys="<Enter>"), r"▶ +15 ")
        self.assertIn("1 launch of 4.42 ms", screen(*inputs, keys="D"))


class Matching(unittest.TestCase):
    def match(self, *kernel, **options):
        """The samples that it got, which tell the report's kernels apart, and the doubt."""
        row = kernels(trace(kernel, **options), kernel_report())[0]
        return row["values"].get("samples"), row["match_doubt"] or ""

    def test_spellings(self):
        for name in (TILED % 16, "_Z14multiply_tiledIfLi16EEvPKT_S2_PS0_i", "multiply_tiled<float,16u>",
                     "void multiply_tiled<float, (int)16>(const T1 *, const T1 *, T1 *, int)",
                     "void <unnamed>::multiply_tiled<float, 16>(const float *, const float *, float *, int) [clone .kd]"):
            self.assertEqual(self.match(name, SMALL, 270), (34440, ""), name)
        self.assertEqual(self.match("multiply_naive", LARGE, 4000), (546746, ""))

    def test_other_kernels_of_a_like_name(self):
        for name in TILED % 8, "multiply_naive(double*)", "other::" + NAIVE, "multiply_naive2":
            inputs = trace((name, LARGE, 4000), ("activate", None, 20)), kernel_report()
            self.assertNotIn("samples", kernels(*inputs)[0]["values"], name)
            self.assertIn("1 of 2 kernels is matched", said(*inputs))

    def test_a_cut_name_goes_by_its_shape_and_is_unsure(self):
        for shape, samples in (SMALL, 34440), (LARGE, 29880):
            found, doubt = self.match("multiply_tiled", shape, 260)
            self.assertEqual(found, samples)
            self.assertIn("fits several kernels", doubt)

    def test_doubts(self):
        self.assertIn("no launch of its shape (8 x 8 x 1)", self.match(NAIVE, ([8, 8, 1], LARGE[1]), 300)[1])
        self.assertIn("another build", self.match(NAIVE, LARGE, 4000, **{"registers per thread": 200})[1])
        for length, is_doubted in (2 * NAIVE_US + 5, False), (2 * NAIVE_US + 15, True), (NAIVE_US / 2 - 10, True):
            self.assertEqual("other data" in self.match(NAIVE, LARGE, round(length))[1], is_doubted, length)

    def test_a_doubt_is_said_if_it_is_about_a_tenth_of_the_kernel(self):
        for length, is_said in (400, False), (500, True):
            inputs = trace((NAIVE, LARGE, 4000), (NAIVE, SMALL, length)), kernel_report()
            self.assertEqual("1 is unsure" in said(*inputs), is_said)
            self.assertEqual("Uncoalesced access?" in screen(*inputs), is_said)
            self.assertAlmostEqual(findings(*inputs)["unsure-match"]["share"], 1 if is_said else 400 / 4400, places=3)

    def test_a_different_gpu(self):
        for gpu, differs in ("NVIDIA A100", True), (H100 + " Ti", True), ("H100 80GB HBM3", False):
            inputs = trace((NAIVE, LARGE, 4000), gpu=gpu), kernel_report()
            self.assertEqual("different-gpu" in findings(*inputs), differs, gpu)
            self.assertEqual("different GPU" in said(*inputs), differs, gpu)

    def test_what_either_side_lacks_is_said(self):
        inputs = trace(("solve", LARGE, 9000), (NAIVE, LARGE, 4000)), kernel_report()
        self.assertIn("4 of its kernels are not in the timeline", said(*inputs))
        found = findings(*inputs)
        self.assertIn("--kernel solve -- APP", found["kernel-not-in-report"]["fix"])
        self.assertIn("kernel-not-in-timeline", found)
        self.assertNotIn("no-source-counters", found)

    def test_with_no_kernel_in_common_they_are_strangers(self):
        self.assertIn("not-one-job", findings(trace(("solve", LARGE, 9000)), kernel_report()))


class Command(unittest.TestCase):
    def planned(self, collector, *names, gpu=H100):
        """What collect would run, given the command that is printed for the first kernel."""
        timeline = trace(*[(name, LARGE, 900 - i) for i, name in enumerate(names)], gpu=gpu)
        words = shlex.split(re.search("`hotpane (.*)`", report("summary", timeline)["verdict"]["causes"][0]["fix"])[1])
        folder = new_directory()
        (folder / collector).write_text("#!/bin/sh\necho --include-kernels\n")
        (folder / collector).chmod(0o755)
        done = hotpane(*words[:2], "--collector", collector, "--dry-run", *words[2:-1], "/bin/true", env={"PATH": f"{folder}:/bin"})
        return shlex.split(done.stdout)

    def test_it_takes_that_kernel_and_no_other(self):
        for names, spelled in (((TILED % 16, TILED % 32), [f"void multiply_tiled<float, (int){n}>(const T1 *)" for n in (16, 32)]),
                               (("damp", "damp_all"), ["damp", "damp_all"])):
            words = self.planned("ncu", *names)
            pattern = words[words.index("--kernel-name") + 1].removeprefix("regex:")
            self.assertEqual([bool(re.search(pattern, name)) for name in spelled], [True, False], pattern)

    def test_other_vendors_accept_it(self):
        self.assertIn("multiply_tiled", self.planned("unitrace", TILED % 16, gpu="Intel(R) Data Center GPU Max 1550"))
        self.assertIn("--kernel-trace", self.planned("rocprofv3", TILED % 16, gpu="AMD Instinct MI300X"))
