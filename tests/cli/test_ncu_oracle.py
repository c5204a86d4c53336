"""Every row of Nsight Compute's own CSV pages against what hotpane reads from the same report."""

import csv
import functools
import lzma
import posixpath
import re
import shutil
import unittest
from collections import Counter, defaultdict
from itertools import takewhile

from support import corpus, doctor, findings, hotspots, report, require, total, unpacked

csv.field_size_limit(1 << 30)

MATRIX = ["matrix-small", "matrix-full", "matrix-after", "matrix-no-source", "matrix-debug",
          "matrix-two-processes"]
PUBLIC = ["rtx3080-2020.2-windows-debug", "rtx3070-2022.3-lineinfo", "rtx4090-2024.2-lineinfo",
          "t4-2024.2-no-lineinfo"]
UNSAMPLED = ["matrix-default", "matrix-pm", "matrix-range", "train-many"]

ELAPSED = ".avg.pct_of_peak_sustained_elapsed"
ACTIVE = ".avg.pct_of_peak_sustained_active"
RAW_COLUMNS = {
    "active": "sm__issue_active" + ELAPSED,
    "occupancy": "sm__warps_active" + ACTIVE,
    "theoretical_occupancy": "sm__maximum_warps_per_active_cycle_pct",
    "compute_throughput": "sm__throughput" + ELAPSED,
    "memory_throughput": "gpu__compute_memory_throughput" + ELAPSED,
    "tensor_active": "sm__pipe_tensor_cycles_active" + ELAPSED,
    "l1_throughput": "l1tex__throughput" + ACTIVE,
    "l1_hit_rate": "l1tex__t_sector_hit_rate.pct",
    "l2_throughput": "lts__throughput" + ELAPSED,
    "l2_hit_rate": "lts__t_sector_hit_rate.pct",
    "dram_throughput": "gpu__dram_throughput" + ELAPSED,
    "dram_bandwidth": "dram__bytes.sum.per_second",
    "dram_read": "dram__bytes_read.sum",
    "dram_written": "dram__bytes_write.sum",
    "registers": "launch__registers_per_thread",
    "shared_memory": "launch__shared_mem_per_block_allocated",
    "waves": "launch__waves_per_multiprocessor",
    "blocks_by_registers": "launch__occupancy_limit_registers",
    "blocks_by_shared_memory": "launch__occupancy_limit_shared_mem",
    "blocks_by_warps": "launch__occupancy_limit_warps",
    "gpu_clock": "gpc__cycles_elapsed.avg.per_second",
}
SOURCE_COLUMNS = {
    "# Samples": "samples",
    "Warp Stall Sampling (All Samples)": "samples",
    "Warp Stall Sampling (All Cycles)": "samples",
    "Sampling Data (All)": "samples",
    "Instructions Executed": "instructions",
    "Predicated-On Thread Instructions Executed": "thread_instructions",
    "Divergent Branches": "divergent_branches",
    "L2 Theoretical Sectors Global": "global_sectors",
    "Memory L2 Transactions Global": "global_sectors",
    "L2 Theoretical Sectors Global Ideal": "global_sectors_ideal",
    "Memory Ideal L2 Transactions Global": "global_sectors_ideal",
    "L2 Theoretical Sectors Local": "local_sectors",
    "Memory L2 Transactions Local": "local_sectors",
    "L1 Wavefronts Shared": "shared_wavefronts",
    "Memory L1 Transactions Shared": "shared_wavefronts",
    "L1 Wavefronts Shared Ideal": "shared_wavefronts_ideal",
    "Memory Ideal L1 Transactions Shared": "shared_wavefronts_ideal",
}
SHORT_REASONS = {"dispatch": "dispatch_stall", "imc": "imc_miss", "lg": "lg_throttle",
                 "long_sb": "long_scoreboard", "math": "math_pipe_throttle", "mio": "mio_throttle",
                 "no_inst": "no_instructions", "short_sb": "short_scoreboard", "sleep": "sleeping",
                 "tex": "tex_throttle"}


def recording(name):
    return unpacked(corpus(f"nvidia/{'public' if name in PUBLIC else 'ncu'}/{name}.ncu-rep.xz"))


def page(name, kind):
    with lzma.open(corpus(f"nvidia/oracle/{name}.{kind}.csv.xz"), "rt", encoding="utf-8") as file:
        return list(csv.reader(line for line in file if line.startswith('"')))


def number(text):
    return float(text.replace(",", ""))


@functools.cache
def metric_of(column):
    reason = re.fullmatch(r"stall_(\w+)", column)
    if reason:
        return "stall." + SHORT_REASONS.get(reason[1], reason[1])
    return SOURCE_COLUMNS.get(column)


def their_counts(header, row):
    return Counter({metric_of(column): int(number(cell)) for column, cell in zip(header, row)
                    if cell not in ("0", "-", "") and metric_of(column)})


def our_counts(row):
    return +Counter({metric: int(value) for metric, value in row["values"].items()
                     if metric in SOURCE_COLUMNS.values() or metric.startswith("stall.")})


def their_instructions(name):
    """By function and offset. The page prints some launches twice."""
    blocks = []
    for row in page(name, "sass"):
        if row[0] == "Kernel Name":
            blocks.append([])
        blocks[-1].append(tuple(row))
    sums = defaultdict(Counter)
    for (_, function, *_), header, *rows in dict.fromkeys(map(tuple, blocks)):
        for row in rows:
            sums[function, int(row[0], 16) - int(rows[0][0], 16)] += their_counts(header, row)
    return sums


def their_lines(name):
    """Each instruction of each launch, with every line that the page lists it under."""
    seen = Counter()
    instructions = {}
    for row in page(name, "cuda-sass"):
        if row[0] == "File Path":
            path = posixpath.normpath(row[1])
        elif row[0] == "Function Name":
            seen[path, row[1]] += 1
            launch = seen[path, row[1]]
        elif row[0] == "Line No":
            header = row
        elif row[0]:
            line = (path, int(row[0]))
        elif row[2].startswith("0x"):
            instructions.setdefault((launch, row[2]), (their_counts(header, row), set()))[1].add(line)
    return instructions.values()


def our_lines(name):
    lines = {(row["file"], row["line"]): our_counts(row)
             for row in hotspots(recording(name), "source-line") if row["line"] and our_counts(row)}
    # This recording has the reason, but its page has no column for it.
    for counts in lines.values() if name == PUBLIC[1] else []:
        del counts["stall.branch_resolving"]
    return lines


class Pages(unittest.TestCase):
    def test_every_launch_of_the_raw_page(self):
        for name in MATRIX + PUBLIC + UNSAMPLED + ["matrix-no-lineinfo", "softmax-triton"]:
            header, _, *theirs = page(name, "raw")
            ours = sorted(hotspots(recording(name), "launch"), key=lambda row: int(row["launch"]))
            self.assertEqual(len(ours), len(theirs), name)
            for launch, row in zip(ours, theirs):
                with self.subTest(name, launch=launch["launch"]):
                    self.check_launch(launch["values"], dict(zip(header, row)))

    def check_launch(self, values, cells):
        self.assertEqual(round(values["gpu_time"] * 1e9), number(cells["gpu__time_duration.sum"]))
        for metric, column in RAW_COLUMNS.items():
            if cells.get(column):
                self.assertAlmostEqual(values[metric], number(cells[column]), delta=0.0051, msg=metric)
            else:
                self.assertNotIn(metric, values)
        for metric, column in [("samples", "smsp__pcsamp_sample_count"), ("instructions", "inst_executed")]:
            if cells.get(column):
                self.assertEqual(values[metric], number(cells[column]), metric)
        if "stalled" in values:
            self.assertAlmostEqual(values["active"] + values["stalled"] + values["idle"], 100)

    def test_every_instruction_of_the_sass_page(self):
        for name in MATRIX + ["matrix-no-lineinfo", "softmax-triton"]:
            with self.subTest(name):
                theirs = Counter((offset, frozenset(counts.items()))
                                 for (_, offset), counts in their_instructions(name).items() if counts)
                ours = Counter((int(row["address"], 16), frozenset(our_counts(row).items()))
                               for row in hotspots(recording(name), "address"))
                self.assertGreater(len(theirs), 100)
                self.assertEqual(ours, theirs)

    def test_every_line_of_the_matrix_program(self):
        # The page also lists an instruction under some call sites. Here callees are above callers.
        for name in MATRIX:
            with self.subTest(name):
                theirs = defaultdict(Counter)
                for counts, lines in their_lines(name):
                    theirs[min(lines)] += counts
                self.assertEqual(our_lines(name), {key: sums for key, sums in theirs.items() if sums})

    def test_every_line_of_other_programs(self):
        # An instruction that is listed under several lines belongs to one of them.
        for name in PUBLIC[:3] + ["softmax-triton"]:
            least, most = defaultdict(Counter), defaultdict(Counter)
            for counts, lines in their_lines(name):
                for line in lines:
                    most[line] += counts
                    least[line] += counts if len(lines) == 1 else Counter()
            ours = our_lines(name)
            self.assertGreater(len(ours), 5)
            for line in ours.keys() | most.keys():
                with self.subTest(name, line=line):
                    self.assertLessEqual(least[line], ours.get(line, Counter()))
                    self.assertLessEqual(ours.get(line, Counter()), most[line])


class Figures(unittest.TestCase):
    HOTTEST = [
        ("matrix-small", "multiply_naive(", 1, 4421952, 546746, "multiply.cuh:15", 522995, "lg_throttle", 510501),
        ("matrix-full", "multiply_naive(", 2, 8841824, 1093507, "multiply.cuh:15", 1046722, "lg_throttle", 1021296),
        ("matrix-full", "multiply_coalesced(", 2, 696320, 85262, "multiply.cuh:46", 83489, "lg_throttle", 31423),
        ("matrix-full", "multiply_tiled<float, 16>(", 2, 553440, 68822, "multiply.cuh:61", 26748, "long_scoreboard", 18629),
        ("matrix-full", "multiply_tiled<float, 32>(", 2, 489152, 59874, "multiply.cuh:65", 40662, "mio_throttle", 27012),
        ("matrix-full", "activate(", 2, 39264, 4412, "matrix.cu:30", 3900, "mio_throttle", 1886),
        ("matrix-after", "multiply_naive(", 2, 692704, 85334, "multiply.cuh:18", 66939, "lg_throttle", 32022),
        ("matrix-after", "multiply_coalesced(", 2, 1727968, 215170, "multiply.cuh:52", 175335, "long_scoreboard", 162613),
        ("matrix-no-source", "multiply_naive(", 1, 4421216, 546738, "multiply.cuh:15", 522975, "lg_throttle", 510465),
        ("matrix-debug", "multiply_naive(", 1, 1226816, 152764, "multiply.cuh:15", 83466, "wait", 37548),
        ("softmax-triton", "row_softmax", 2, 166080, 20228, "standard.py:170", 9624, "long_scoreboard", 6872),
        (PUBLIC[0], "initRNG(", 1, 77686368, 3446533, "curand_kernel.h:284", 2425675, "wait", 1602984),
        (PUBLIC[1], "daxpy_kernel(", 1, 249216, 16781, "manual_nvtx.cu:69", 16214, "long_scoreboard", 15915),
        (PUBLIC[2], "fill_matrix(", 1, 505888, 1098, "nw1.cu:20", 872, "barrier", 827),
    ]

    def test_hottest_lines(self):
        for name, kernel, launches, time, samples, line, on_line, reason, stalled in self.HOTTEST:
            with self.subTest(name, kernel=kernel):
                [task] = [row["values"] for row in hotspots(recording(name), "computing-task")
                          if row["task"].startswith(kernel)]
                self.assertEqual((task["launches"], round(task["gpu_time"] * 1e9), task["samples"]),
                                 (launches, time, samples))
                top = next(row for row in hotspots(recording(name), "computing-task,source-line")
                           if row["task"].startswith(kernel))
                self.assertEqual(f"{posixpath.basename(top['file'])}:{top['line']}", line)
                self.assertEqual((top["values"]["samples"], top["values"]["stall." + reason]),
                                 (on_line, stalled))

    def test_library_kernels_of_a_training_step(self):
        rows = hotspots(recording("train-many"), "computing-task")
        self.assertEqual((len(rows), total(rows, "launches")), (35, 74))
        self.assertEqual(round(total(rows, "gpu_time") * 1e9), 3003296)
        self.assertTrue(rows[0]["task"].startswith("cudnn::bn_bw_1C11_kernel_new<"))
        self.assertEqual(round(rows[0]["values"]["gpu_time"] * 1e9), 736128)
        self.assertEqual([row["task"] for row in rows if row["task"].startswith(("void", "_Z"))], [])
        self.assertEqual(findings(recording("train-many"))["gpu-no-line-info"]["severity"], "note")

    def test_a_library_kernel_stands_at_the_line_that_launched_it(self):
        rows = hotspots(recording("train-many"), "source-line")
        self.assertIn(("train.py", 25), [(posixpath.basename(row["file"] or ""), row["line"]) for row in rows])
        self.assertEqual(doctor(recording("train-many"))["attributed"]["line"], 0)

    def test_compiler_routines_have_a_function_but_no_line(self):
        rows = [row for row in hotspots(recording(PUBLIC[2]), "function,source-line") if not row["line"]]
        self.assertEqual({row["function"] for row in rows}, {"min", "max"})
        self.assertEqual(total(rows, "samples"), 91)




class Assembly(unittest.TestCase):
    KERNELS = [("matrix-small", "multiply_naive"), ("matrix-small", "multiply_coalesced"),
               ("matrix-no-lineinfo", "multiply_naive"), ("matrix-debug", "multiply_naive"),
               ("softmax-triton", "row_softmax"), ("softmax-triton", "vectorized_elementwise_kernel")]

    def pairs(self, name, kernel, path):
        """Our text and the page's, for every instruction of the kernel."""
        rows = page(name, "sass")
        first = next(i for i, row in enumerate(rows) if row[0] == "Kernel Name" and kernel in row[1])
        theirs = [row[1].split() for row in takewhile(lambda row: row[0] != "Kernel Name", rows[first + 2:])]
        ours = report("source", recording(name), "--group-by", "address", "--source-object",
                      f"computing-task={kernel}", env={"PATH": path})["rows"]
        self.assertEqual([int(row["address"], 16) for row in ours], list(range(0, 16 * len(theirs), 16)))
        return [(row["instruction"].split(), words) for row, words in zip(ours, theirs)]

    def test_guards_and_mnemonics(self):
        for name, kernel in self.KERNELS:
            with self.subTest(name, kernel=kernel):
                for ours, theirs in self.pairs(name, kernel, "/nonexistent"):
                    guard_and_mnemonic = theirs[:2 if theirs[0].startswith("@") else 1]
                    self.assertEqual(ours, [word.split(".")[0] for word in guard_and_mnemonic])

    def test_nvdisasm_adds_the_operands(self):
        require("nvdisasm")
        path = posixpath.dirname(shutil.which("nvdisasm"))
        for ours, theirs in self.pairs("matrix-small", "multiply_naive", path):
            # The page gives a branch's target as an address, and leaves out register reuse.
            if "BRA" not in theirs:
                self.assertEqual([word.replace(".reuse", "") for word in ours], theirs)


class Series(unittest.TestCase):
    # The column, and the replay that recorded it.
    COUNTERS = {"l1_throughput": ("SM_A.TriageCompute.l1tex__throughput" + ELAPSED, 0),
                "dram_throughput": ("FBSP.TriageCompute.dramc__throughput" + ELAPSED, 0),
                "stall.barrier": ("pmsampling:smsp__warps_issue_stalled_barrier.avg", 1),
                "stall.lg_throttle": ("pmsampling:smsp__warps_issue_stalled_lg_throttle.avg", 2)}
    STEP = 20000

    def test_every_point_within_a_launch(self):
        def instances(cell):
            return [(int(time), number(value))
                    for time, value in re.findall(r"(\d+) \(\+\d+\): ([\d,.]+)", cell)]

        ours = defaultdict(list)
        for row in report("counters", recording("matrix-pm"))["rows"]:
            ours[row["launch"], row["counter"]].append((round(row["time_in_launch"] * 1e9), row["value"]))
        header, _, *launches = page("matrix-pm", "instances")
        for launch, row in enumerate(launches):
            cells = dict(zip(header, row))
            for counter, (column, replay) in self.COUNTERS.items():
                [(start, _)] = instances(cells[f"profiler__timestamp_workload_start_{replay}"])
                [(end, _)] = instances(cells[f"profiler__timestamp_workload_end_{replay}"])
                theirs = [(time - start, value) for time, value in instances(cells[column])
                          if start < time < end + self.STEP]
                with self.subTest(counter, launch=launch):
                    self.assertTrue(theirs)
                    self.assertEqual([time for time, _ in ours[launch, counter]], [time for time, _ in theirs])
                    for (_, value), (_, expected) in zip(ours[launch, counter], theirs):
                        self.assertAlmostEqual(value, expected, delta=0.0051)
