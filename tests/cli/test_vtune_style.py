"""`hotpane -report`, in VTune's titles and layout."""

import csv
import json
import sys
import unittest

from support import FIXTURES, corpus, hotpane, new_directory, report, unpacked
from test_vtune_corpus import oracle, stated, table

sys.path.insert(0, str(FIXTURES / "vtune"))
from vtune_result import Result  # noqa: E402

CPU = FIXTURES / "vtune" / "r000hs"
GPU = FIXTURES / "vtune" / "r001gh"


def text(name, result, *flags):
    return hotpane("-report", name, "-r", result, *flags).stdout


def rows(name, result, *flags):
    return list(csv.DictReader(text(name, result, "-format=csv", *flags).splitlines()))


def cells(listed, *titles):
    return [tuple(row[title] for title in titles) for row in listed]


def one_function(name, seconds):
    result = Result()
    result.cpu_sample(result.call_site(result.code(result.module("/c/heat"), 1, name)), 9, seconds)
    return result.write(new_directory() / "r001hs")


class AgainstVTune(unittest.TestCase):
    def test_every_cell_of_the_hotspots_report(self):
        name = "hotspots-2019-openmp"
        ours = table(text("hotspots", unpacked(corpus(f"vtune/{name}.tar.xz"))).splitlines())
        theirs = table(oracle(f"{name}.hotspots").splitlines())
        titles = list(ours[0])
        self.assertEqual(len(titles), 10)
        self.assertEqual(titles, [title for title in theirs[0] if title in titles])
        self.assertCountEqual(cells(ours, *titles), cells(theirs, *titles))
        self.assertEqual(cells(ours, "CPU Time"), cells(theirs, "CPU Time"))

    def test_summary_figures(self):
        shared = ["Elapsed Time", "Application Command Line", "Computer Name", "Collector Type",
                  "Logical CPU Count"]
        for name, labels in {"threading-2019-openmp": ["Paused Time", "Total Thread Count"],
                             "uarch-2020-hw": ["Clockticks", "Instructions Retired",
                                               "CPI Rate"]}.items():
            ours = text("summary", unpacked(corpus(f"vtune/{name}.tar.xz")))
            for label in shared + labels:
                self.assertEqual(stated(ours, label), stated(oracle(f"{name}.summary"), label))


class Layout(unittest.TestCase):
    def test_text(self):
        self.assertEqual(text("hotspots", CPU, "-column", "spin,module", "-limit", "2"),
                         "Function  CPU Time:Spin Time  Module\n"
                         "--------  ------------------  ------\n"
                         "average                   0s  heat  \n"
                         "relax                     0s  heat  \n")

    def test_source_lines(self):
        self.assertEqual(cells(rows("hotspots", CPU, "-group-by", "source-line"),
                               "Source File", "Source Line", "CPU Time")[:2],
                         [("heat.c", "9", "4"), ("heat.c", "22", "2")])

    def test_computing_tasks(self):
        listed = {row["Computing Task"]: row for row in rows("hotspots", GPU)}
        self.assertEqual(cells([listed["stencil"]], "Work Size:Global", "Computing Task:Total Time",
                               "Computing Task:Average Time", "XVE Array:Stalled(%)",
                               "GPU Memory Bandwidth, GB/sec:Read"),
                         [("1024", "0.4", "0.2", "73", "6.4e-05")])
        self.assertEqual(listed["tiny"]["XVE Array:Stalled(%)"], "")
        self.assertEqual(listed["zeCommandListAppendMemoryCopy"]["Computing Task:Total Time"], "0.01")

    def test_top_down(self):
        self.assertEqual(cells(rows("top-down", CPU), "Function Stack", "CPU Time:Total",
                               "CPU Time:Self"),
                         [("Total", "100", "0"), (" main", "100", "0"), ("  relax", "87.5", "2"),
                          ("   average", "50", "4"), ("   pow", "12.5", "1"), ("  lock", "12.5", "1")])

    def test_callstacks(self):
        self.assertEqual(cells(rows("callstacks", CPU, "-limit", "2"), "Function", "Function Stack",
                               "CPU Time"),
                         [("average", "", "4"), ("", "relax", "4"), ("", "main", "0"),
                          ("relax", "", "2"), ("", "main", "2")])

    def test_summary(self):
        self.assertTrue(text("summary", CPU).startswith(
            "Elapsed Time: 10.000s\n    CPU Time: 8.000s\n        Effective Time: 7.000s\n"))
        lines = text("summary", CPU, "-format", "csv", "-limit", "1").splitlines()
        self.assertEqual(lines[:2], ["Hierarchy Level,Metric Name,Metric Value", "0,Elapsed Time,10"])
        self.assertIn("1,Paused Time,2", lines)
        top = lines.index("0,Top Hotspots,")
        self.assertEqual(lines[top + 1:top + 4], ["1,Function,Module,CPU Time,% of CPU Time(%)",
                                                  "1,average,heat,4,50", "1,[Others],N/A,4,50"])

    def test_source_object(self):
        folder = new_directory()
        (folder / "heat.c").write_text("".join(f"line {n}\n" for n in range(1, 51)))
        listed = rows("hotspots", CPU, "-source-object", "source-file=heat.c",
                      "-source-search-dir", folder)
        self.assertEqual([row["Source"] for row in listed], [f"line {n}" for n in range(1, 51)])
        self.assertEqual({row["Source Line"]: row["CPU Time"] for row in listed if row["CPU Time"]},
                         {"9": "4", "22": "2", "31": "1"})
        self.assertEqual(cells(rows("hotspots", CPU, "-source-object", "function=relax", "-group-by",
                                    "address"), "Address", "Source Line", "CPU Time")[0],
                         ("0x1120", "22", "2"))

    def test_a_comparison_is_the_first_minus_the_second(self):
        listed = rows("hotspots", CPU, "-r", one_function("relax(grid*)", 5), "-sort-asc",
                      "Difference:CPU Time")
        found = cells(listed, "Function", "Result 1:CPU Time", "Result 2:CPU Time",
                      "Difference:CPU Time")
        self.assertEqual([found[0], found[-1]], [("relax", "2", "5", "-3"), ("average", "4", "0", "4")])

    def test_names_stay_text(self):
        path = one_function("=evil\x1b[2J", 1)
        for name in "summary", "hotspots", "top-down", "callstacks":
            self.assertNotIn("\x1b", text(name, path))
        self.assertTrue(rows("hotspots", path)[0]["Function"].startswith("'="))


class Flags(unittest.TestCase):
    def test_sorting(self):
        for flags, expected in {("-sort-desc", "CPU Time:Spin Time"): "lock average relax pow",
                                ("-sort-asc", "CPU Time:Self,Function"): "lock pow relax average",
                                ("-sort-desc", "function"): "relax pow lock average"}.items():
            self.assertEqual([row["Function"] for row in rows("hotspots", CPU, *flags)],
                             expected.split())
        self.assertEqual(rows("hotspots", GPU, "-sort-asc", "GPU Memory Bandwidth, GB/sec:Read")[0]
                         ["Computing Task"], "stencil")

    def test_json_is_the_ordinary_report(self):
        self.assertEqual(json.loads(text("hotspots", CPU, "-format", "json")), report("hotspots", CPU))

    def test_what_cannot_be_honoured_is_named(self):
        for name, *flags in [("hotspots", "-sort-desc", "Start Address"), ("hotspots", "-column", "?"),
                             ("summary", "-sort-asc", "CPU Time"), ("summary", "-column", "CPU"),
                             ("top-down", "-group-by", "thread"), ("callstacks", "-r", CPU),
                             ("top-down", "-source-object", "function=relax"),
                             ("hotspots", "-source-object", "function=absent")]:
            done = hotpane("-report", name, "-r", CPU, *flags, status=2)
            self.assertIn(flags[0], done.stderr)
            self.assertEqual(done.stdout, "")
