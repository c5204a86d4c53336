"""Chrome traces: PyTorch's, unitrace's and any other writer's."""

import gzip
import json
import lzma
import random
import unittest

from support import (FIXTURES, corpus, findings, hotpane, hotspots, new_directory, report, total)

PYTORCH = FIXTURES / "chrome" / "pytorch.json"
UNITRACE = FIXTURES / "chrome" / "unitrace.json"
SPANS = FIXTURES / "chrome" / "spans.json"
EPOCH = 1_700_000_000_000_000


def saved(content, name="trace.json"):
    path = new_directory() / name
    if not isinstance(content, (str, bytes)):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def kernel(start, length, name="k", stream=7, device=0, category="kernel", **args):
    return {"ph": "X", "cat": category, "name": name, "pid": device, "tid": stream, "ts": start,
            "dur": length, "args": {"device": device, "stream": stream, **args}}


def span(name, start, length, category="", pid=1, tid=1, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start,
            "dur": length, "args": args}


def mark(phase, time, name=None, tid=1):
    return {"ph": phase, "name": name, "pid": 1, "tid": tid, "ts": time}


def micros(rows, key, metric):
    return {row[key]: round(row["values"][metric] * 1e6, 3) for row in rows
            if metric in row["values"]}


def host_time(path, *options):
    return micros(hotspots(path, "function", *options), "function", "wall_time")


def gpu_time(path, key="computing-task", *options):
    name = {"computing-task": "task", "source-line": "line"}.get(key, key)
    return micros(hotspots(path, key, *options), name, "gpu_time")


def launches(path):
    return [(row["task"], None if row["start"] is None else round(row["start"] * 1e9),
             round(row["duration"] * 1e9)) for row in report("launches", path)["rows"]]


class RecordedPyTorch(unittest.TestCase):
    def oracle(self, name):
        path = corpus(f"nvidia/oracle/{name}.key_averages.json.xz")
        return json.loads(lzma.decompress(path.read_bytes()))

    def test_every_kernel_and_transfer_equals_key_averages(self):
        for name, microseconds in (("train-stack", 4442.343), ("train-plain", 4447.083)):
            oracle = self.oracle(name)
            ranges = {row["name"] for row in oracle if row["device"] == "CPU"}
            expected = {row["name"]: (row["count"], round(row["self_device_us"], 3))
                        for row in oracle if row["device"] == "CUDA" and row["name"] not in ranges}
            rows = hotspots(corpus(f"nvidia/kineto/{name}.pt.trace.json.gz"), "computing-task")
            found = {row["task"]: (row["values"]["launches"],
                                   round(1e6 * (total([row], "gpu_time") +
                                                total([row], "transfer_time")), 3))
                     for row in rows if row["task"]}
            self.assertEqual(found, expected)
            self.assertAlmostEqual(total(rows, "gpu_time") * 1e6, microseconds, 3)
            self.assertEqual(total([r for r in rows if "gpu_time" in r["values"]], "launches"), 111)

    def test_host_self_time_equals_key_averages(self):
        found = host_time(corpus("nvidia/kineto/train-plain.pt.trace.json.gz"))
        expected = {row["name"]: row["self_cpu_us"] for row in self.oracle("train-plain")
                    if row["device"] == "CPU"}
        differing = {name for name in expected if abs(found.get(name, 0) - expected[name]) > 0.01}
        # PyTorch takes its own buffer requests out of the two spans that they interrupted.
        self.assertEqual(differing, {"Activity Buffer Request", "aten::copy_", "backward"})
        self.assertAlmostEqual(sum(found[name] for name in ("aten::copy_", "backward")),
                               sum(expected[name] for name in differing), 2)

    def test_every_kernel_has_a_line_of_the_script(self):
        rows = hotspots(corpus("nvidia/kineto/train-stack.pt.trace.json.gz"), "source-line")
        places = {(row["file"], row["line"]) for row in rows if "gpu_time" in row["values"]}
        self.assertEqual(places, {("train.py", 24), ("train.py", 30)})


class PyTorch(unittest.TestCase):
    def test_kernels_transfers_and_rank(self):
        self.assertEqual(gpu_time(PYTORCH), {"gemm_backward": 400, "gemm": 250, "reduce": 100})
        self.assertEqual(total(hotspots(PYTORCH, "computing-task"), "bytes"), 4096)
        self.assertEqual(gpu_time(PYTORCH, "rank"), {2: 750})

    def test_backward_kernels_go_to_the_line_of_their_forward_operator(self):
        self.assertEqual(gpu_time(PYTORCH, "source-line"), {5: 750})

    def test_host_time_stays_on_its_own_thread_and_adds_up(self):
        times = host_time(PYTORCH)
        self.assertAlmostEqual(total(hotspots(PYTORCH, "function"), "wall_time"), 1100e-6, 12)
        self.assertEqual(times["cudaDeviceSynchronize"], 360)
        self.assertEqual(times["<built-in method linear of type object>"], 30)

    def test_the_only_finding_is_a_note_on_what_the_lines_mean(self):
        found = findings(PYTORCH)
        self.assertIn("launched", found["no-source-counters"]["cause"])
        self.assertEqual({finding["severity"] for finding in found.values()}, {"note"})

    def test_a_kernel_without_its_call_follows_the_external_id(self):
        trace = [span("a.py(3): f", 0, 50, "python_function"),
                 span("aten::mul", 5, 20, "cpu_op", **{"External id": 8}),
                 kernel(30, 10, correlation=99, **{"External id": 8})]
        self.assertEqual(gpu_time(saved(trace), "source-line"), {3: 10})

    def test_an_id_that_two_processes_use_gives_no_line(self):
        trace = [kernel(30, 10, correlation=1)]
        for pid in (1, 2):
            trace += [span(f"a.py({pid}): f{pid}", 0, 50, "python_function", pid),
                      span("cudaLaunchKernel", 5, 5, "cuda_runtime", pid, correlation=1)]
        self.assertEqual(gpu_time(saved(trace), "source-line"), {None: 10})

    def test_namesakes_in_one_file_stay_apart(self):
        trace = [span("a.py(3): forward", 1, 5, "python_function"),
                 span("a.py(9): forward", 10, 7, "python_function")]
        self.assertEqual(host_time(saved(trace)), {"forward": 5, "forward (line 9)": 7})

    def test_runtime_calls_without_kernels_are_reported(self):
        trace = [span("cudaMalloc", 1, 5, "cuda_runtime", correlation=1)]
        self.assertIn("no-gpu-work", findings(saved(trace)))
        self.assertNotIn("no-gpu-work", findings(SPANS))


class Unitrace(unittest.TestCase):
    def test_commands_are_told_apart(self):
        self.assertEqual(gpu_time(UNITRACE), {"gemm": 800})
        self.assertEqual(total(hotspots(UNITRACE, "computing-task"), "bytes"), 4096)
        self.assertEqual(gpu_time(UNITRACE, "rank"), {3: 800})
        self.assertEqual(gpu_time(UNITRACE, "device"), {"GPU 1": 800})

    def test_a_kernel_is_joined_to_the_thread_that_submitted_it(self):
        self.assertEqual(gpu_time(UNITRACE, "thread"), {"Thread 40": 800})

    def test_a_merged_trace_has_a_run_for_each_rank(self):
        trace = []
        for rank, pid in ((5, 4294967295), (1, 4294967294)):
            trace += [{"ph": "M", "name": "process_name", "pid": pid,
                       "args": {"name": f"RANK {rank} DEVICE<n> 0:3:0:0 #0"}},
                      span("k", 10, rank, "gpu_op", pid, pid)]
        self.assertEqual(gpu_time(saved(trace), "rank"), {5: 5, 1: 1})


class OtherWriters(unittest.TestCase):
    def test_self_time_is_the_primary_metric(self):
        self.assertEqual(report("hotspots", SPANS)["primary"], "wall_time")
        self.assertEqual(host_time(SPANS), {"solve": 450, "main": 300, "parse": 250})

    def test_order_in_the_file_does_not_matter(self):
        events = json.loads(SPANS.read_text())
        for seed in range(3):
            random.Random(seed).shuffle(events)
            self.assertEqual(host_time(saved(events)), host_time(SPANS))

    def test_a_time_filter_cuts_long_spans(self):
        times = host_time(SPANS, "--time-filter", "0.0006:0.0008")
        self.assertEqual(list(times), ["solve"])
        self.assertAlmostEqual(times["solve"], 200, delta=1)

    def test_spans_that_overlap_count_each_moment_once(self):
        self.assertEqual(host_time(saved([span("a", 0, 10), span("b", 8, 12)])), {"a": 8, "b": 12})

    def test_unpaired_marks_are_reported(self):
        path = saved([mark("E", 1), mark("B", 2, "open"), span("x", 5, 5, tid=2)])
        self.assertEqual(host_time(path), {"open": 8, "x": 5})
        self.assertLessEqual({"result-truncated", "untimed-events"}, set(findings(path)))

    def test_ids_and_names_of_any_kind(self):
        path = saved([span('say "hi" \u00e9\\', 1, 2, pid="web", tid="io"), span("b", "4", "1e1")])
        self.assertEqual(host_time(path), {'say "hi" \u00e9\\': 2, "b": 10})
        self.assertEqual(micros(hotspots(path, "thread"), "thread", "wall_time"),
                         {"io": 2, "Thread 1": 10})

    def test_very_deep_spans_keep_their_time(self):
        path = saved([span(f"f{i % 7}", i, 6000 - 2 * i) for i in range(3000)])
        self.assertAlmostEqual(sum(host_time(path).values()), 6000)


class Counters(unittest.TestCase):
    def points(self, path, *options):
        return [(row["counter"], round(row["time"] * 1e6), row["value"])
                for row in report("counters", path, *options)["rows"]]

    def test_each_argument_is_a_series(self):
        self.assertEqual(self.points(SPANS),
                         [("heap.used", 0, 8), ("heap.used", 400, 56), ("heap.used", 900, 16),
                          ("heap.free", 0, 56), ("heap.free", 400, 8), ("heap.free", 900, 48)])

    def test_filters(self):
        self.assertEqual(self.points(SPANS, "--time-filter", "0.0004:0.0009"),
                         [("heap.used", 400, 56), ("heap.free", 400, 8)])
        self.assertEqual(len(self.points(SPANS, "--filter", "rank=0")), 6)
        self.assertEqual(self.points(SPANS, "--filter", "rank=1"), [])

    def test_text_and_csv(self):
        self.assertRegex(hotpane("report", "counters", SPANS).stdout, r"heap.used .* 0.0004 +56")
        self.assertIn("heap.used,heap.used,count,0,Process 1,,,0.0004,,56",
                      hotpane("report", "counters", SPANS, "--format", "csv").stdout)
        self.assertIn("no counters", hotpane("report", "counters", PYTORCH).stdout)

    def test_pytorch_memory_events(self):
        event = {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": 5,
                 "args": {"Device Id": 0, "Total Allocated": 512, "Total Reserved": 2048}}
        self.assertEqual(self.points(saved([kernel(1, 9), event])),
                         [("GPU 0 memory allocated", 4, 512), ("GPU 0 memory reserved", 4, 2048)])


class Times(unittest.TestCase):
    def test_overlapping_kernels_are_all_listed_and_busy_time_counts_once(self):
        for stretches, busy in ((((0, 10), (8, 12)), 20), (((0, 20), (5, 2)), 20),
                                (((0, 10), (0, 10), (15, 5)), 15)):
            for streams in (1, 2):
                path = saved([kernel(start, length, f"k{i}", i % streams)
                              for i, (start, length) in enumerate(stretches)])
                values = report("summary", path)["values"]
                self.assertEqual(len(launches(path)), len(stretches))
                self.assertAlmostEqual(values["gpu_time"] * 1e6, sum(n for _, n in stretches))
                self.assertAlmostEqual(values["gpu_busy"], 100 * busy / 20)

    def test_epoch_times_keep_their_nanoseconds(self):
        for first, second in (("1700000000000000.130", "1700000000000010.360"),
                              ("1.70000000000000013e15", "170000000000001036E-2"),
                              ('"1700000000000000.13"', "1700000000000010.3599999"),
                              ("-10.230", "0.000")):
            path = saved('[{"ph":"X","cat":"kernel","name":"a","ts":%s,"dur":10.200},'
                         '{"ph":"X","cat":"kernel","name":"b","ts":%s,"dur":1}]' % (first, second))
            self.assertEqual(sorted(launches(path)), [("a", 0, 10200), ("b", 10230, 1000)])

    def test_a_lost_time_stamp_is_counted_but_not_placed(self):
        others = [kernel(EPOCH, 10, "a"), kernel(EPOCH + 20, 10, "a")]
        unstamped = {key: value for key, value in kernel(0, 4, "lost").items() if key != "ts"}
        for lost, microseconds in ((kernel(0, 0, "lost"), 20), (kernel(0, 4, "lost"), 24),
                                   (kernel(0, EPOCH + 5, "lost"), 20), (unstamped, 24)):
            path = saved([others[0], lost, others[1]])
            rows = hotspots(path, "computing-task")
            self.assertEqual(total(rows, "launches"), 3)
            self.assertAlmostEqual(total(rows, "gpu_time") * 1e6, microseconds)
            self.assertAlmostEqual(report("summary", path)["values"]["elapsed_time"], 30e-6)
            self.assertIn("untimed-events", findings(path))

    def test_no_other_event_stamped_0_stretches_the_run(self):
        counter = {"ph": "C", "name": "n", "ts": 0, "args": {"n": 1}}
        for lost in ([span("s", 0, 3)], [counter], [mark("B", 0, "s"), mark("E", EPOCH + 5)]):
            path = saved([*lost, kernel(EPOCH, 10)])
            self.assertAlmostEqual(report("summary", path)["values"]["elapsed_time"], 10e-6)
            self.assertIn("untimed-events", findings(path))

    def test_a_trace_may_start_at_0(self):
        path = saved([kernel(0, 0, "a"), kernel(5_000_000, 1, "b")])
        self.assertEqual(sorted(launches(path)), [("a", 0, 0), ("b", 5_000_000_000, 1000)])
        self.assertNotIn("untimed-events", findings(path))


class Damage(unittest.TestCase):
    def test_a_trace_cut_anywhere_keeps_its_whole_events(self):
        first, second = (json.dumps(kernel(start, 5)) for start in (1, 10))
        for opening in ("[", '{"traceEvents": [\n'):
            for cut in ("", ",", ",\n", *("," + second[:n] for n in (1, 4, 7, 62, 76, -1))):
                path = saved(opening + first + cut)
                self.assertEqual(gpu_time(path), {"k": 5}, cut)
                self.assertIn("result-truncated", findings(path))

    def test_a_fault_after_some_events_is_a_finding_with_its_line(self):
        path = saved("[%s,\n%s\noops]" % (json.dumps(kernel(1, 5)), json.dumps(kernel(9, 5))))
        self.assertEqual(gpu_time(path), {"k": 10})
        self.assertIn("line 3", " ".join(findings(path)["unexpected-layout"]["evidence"]))

    def test_a_second_trace_in_the_file_is_not_dropped_silently(self):
        self.assertIn("unexpected-layout", findings(saved(PYTORCH.read_text() * 2)))

    def test_what_holds_no_event_at_all_is_refused(self):
        for text, message in (('{"traceEvents": 3}', "not an array"),
                              ('{"traceEvents": [{"ph" "X"}]}', "not valid JSON at line 1"),
                              ('{"traceEvents": [' + "[" * 100_000, "nests deeper")):
            self.assertIn(message, hotpane("report", "summary", saved(text), status=2).stderr)

    def test_an_empty_trace_opens(self):
        self.assertEqual(report("hotspots", saved({"traceEvents": []}))["rows"], [])

    def test_other_ways_to_save_it(self):
        text = json.dumps(dict(reversed(json.loads(PYTORCH.read_text()).items())), indent="\t")
        for content in ("\ufeff" + text.replace("\n", "\r\n"), gzip.compress(text.encode())):
            self.assertEqual(gpu_time(saved(content), "source-line"), {5: 750})
            self.assertEqual(host_time(saved(content)), host_time(PYTORCH))
