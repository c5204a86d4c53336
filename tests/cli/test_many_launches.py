"""Grouping by launch, where there are too many for a row each."""

import unittest

from support import hotspots, new_directory, screen

BY_LAUNCH = "2gjjjjj<Enter>"


def trace(count):
    """Launch n takes n + 1 ns. The first is the only one of its kernel."""
    path = new_directory() / "1_kernel_trace.csv"
    path.write_text("Kind,Agent_Id,Queue_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n" + "".join(
        f"KERNEL_DISPATCH,Agent 1,1,{n},{'rare' if n == 1 else 'usual'},{n * 10**5},{n * 10**5 + n}\n"
        for n in range(1, count + 1)))
    return path


def selected(path, keys):
    return next(line for line in screen(path, keys=BY_LAUNCH + keys).splitlines() if line.startswith("▶"))


class Longest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.many = trace(50_001)

    def test_the_last_row_stands_for_the_rest(self):
        self.assertIn("Launch 50000 ", selected(self.many, ""))
        self.assertIn("1 of 50001", screen(self.many, keys=BY_LAUNCH))
        share = 100 * (48_001 * 48_002) / (50_001 * 50_002)
        self.assertRegex(selected(self.many, "G"), f"48,001 more +{share:.1f}%")
        self.assertIn("Launch 48000 ", selected(self.many, "Gl"))

    def test_fewer_are_all_listed(self):
        self.assertIn("Launch 0 ", selected(trace(50_000), "G"))
        self.assertIn("Launch 1 ", selected(self.many, "fusual<Enter>G"))

    def test_another_order_and_a_search_reach_them_all(self):
        self.assertRegex(selected(self.many, "/rare<Enter>"), "Launch 0 +rare")
        self.assertIn("Launch 0 ", selected(self.many, "s<Enter><Home>"))
        self.assertNotIn("48,001 more", screen(self.many, "--group-by", "launch", "--sort", "launches", keys="2G"))

    def test_a_launch_opens_into_its_own_cost(self):
        self.assertRegex(selected(self.many, "lj"), "usual +50.0 us")

    def test_a_filter_on_launches_takes_just_those_named(self):
        self.assertIn("1 of 1 ", screen(self.many, keys=BY_LAUNCH + "jx"))
        self.assertIn("Launch 49999 ", selected(self.many, "jx"))
        for filters, expected in (["launch=7", "launch=0"], [7, 0]), (["launch=07"], []), (["launch=50001"], []):
            rows = hotspots(self.many, "launch", *(word for each in filters for word in ("--filter", each)))
            self.assertEqual([row["launch"] for row in rows], expected)
