"""Is the run GPU-, CPU-, transfer- or launch-bound?"""

import unittest

from support import corpus, report
from test_chrome import SPANS, kernel, saved, span


def copy(start, length, **more):
    return kernel(start, length, "copy", category="gpu_memcpy", **more)


def summary(events, *options):
    return report("summary", saved(events), *options)


def bound(events, *options):
    return summary(events, *options)["verdict"]["bound"]


class Verdict(unittest.TestCase):
    def test_long_kernels_back_to_back(self):
        self.assertEqual(bound([kernel(1000 * i, 990) for i in range(30)]), "gpu")

    def test_long_gaps(self):
        self.assertEqual(bound([kernel(10_000 * i, 500) for i in range(30)]), "cpu")

    def test_short_kernels_with_short_gaps(self):
        for period in (8, 300):
            self.assertEqual(bound([kernel(period * i, 2) for i in range(200)]), "launch")

    def test_short_kernels_with_long_gaps_wait_for_the_host(self):
        self.assertEqual(bound([kernel(50_000 * i, 2) for i in range(200)]), "cpu")

    def test_copies_count_only_while_no_kernel_hides_them(self):
        self.assertEqual(bound([copy(0, 800), kernel(800, 200)]), "transfer")
        self.assertEqual(bound([copy(0, 1000, stream=1), kernel(100, 900)]), "gpu")

    def test_start_up_decides_the_run_but_not_a_range_after_it(self):
        events = [span("load", 0, 9000), kernel(9000, 495), kernel(9505, 495)]
        self.assertEqual(bound(events), "cpu")
        self.assertIn("mostly in start-up", str(summary(events)["verdict"]))
        self.assertIn("Start-up before the first kernel took 9.00 ms",
                      str(summary(events)["verdict"]))
        self.assertEqual(bound(events, "--time-filter", "0.009:0.010"), "gpu")

    def test_busy_is_the_mean_over_the_devices_that_ran_kernels(self):
        events = [kernel(0, 100), kernel(0, 50, device=1), copy(0, 1, device=2)]
        self.assertAlmostEqual(summary(events)["values"]["gpu_busy"], 75)

    def test_no_gpu_work_has_no_bound(self):
        found = report("summary", SPANS)
        self.assertIsNone(found["verdict"]["bound"])
        self.assertNotIn("gpu_busy", found["values"])

    def test_launches_with_no_times_cannot_tell(self):
        found = summary([{"ph": "X", "cat": "kernel", "name": "k", "dur": 5}, span("a", 1, 5)])
        self.assertIsNone(found["verdict"]["bound"])
        self.assertIn("cannot tell", str(found["verdict"]))

    def test_a_small_training_run_is_not_gpu_bound(self):
        found = report("summary", corpus("nvidia/kineto/train-stack.pt.trace.json.gz"))
        self.assertEqual(found["verdict"]["bound"], "cpu")
