"""Constructed VTune results: the ways to name one, CPU figures, damage, and repair."""

import hashlib
import lzma
import shutil
import sqlite3
import subprocess
import sys
import time
import unittest

from support import (FIXTURES, doctor, findings, hotpane, hotspots, new_directory, report, require,
                     total)

sys.path.insert(0, str(FIXTURES / "vtune"))
from vtune_result import INLINED, Result  # noqa: E402

HOTSPOTS = FIXTURES / "vtune" / "r000hs"


def times(path, group_by, key, *arguments, **options):
    return {row[key]: round(row["values"]["cpu_time"], 6)
            for row in hotspots(path, group_by, *arguments, **options)
            if "cpu_time" in row["values"]}


def written(result):
    return result.write(new_directory() / "r000hs")


def copied(*statements):
    path = shutil.copytree(HOTSPOTS, new_directory() / "r000hs")
    with sqlite3.connect(path / "sqlite-db" / "dicer.db") as database:
        for statement in statements:
            database.execute(statement)
    database.close()
    return path


class Opening(unittest.TestCase):
    FUNCTIONS = {"average(double*)": 4, "relax(grid*)": 2, "pow": 1, "lock": 1}

    def test_every_way_to_name_a_result(self):
        folder = new_directory()
        archive = shutil.make_archive(folder / "packed", "gztar", HOTSPOTS.parent, HOTSPOTS.name)
        database = HOTSPOTS / "sqlite-db" / "dicer.db"
        (folder / "dicer.db.xz").write_bytes(lzma.compress(database.read_bytes()))
        for path in (HOTSPOTS, f"{HOTSPOTS}/", HOTSPOTS / "r000hs.vtune", database.parent, database,
                     archive):
            with self.subTest(path):
                self.assertEqual(times(path, "function", "function"), self.FUNCTIONS)
                self.assertIn("./constructed", hotpane("report", "summary", path).stdout)
        self.assertEqual(times(folder / "dicer.db.xz", "function", "function"), self.FUNCTIONS)
        self.assertEqual(times("dicer.db", "function", "function", cwd=database.parent),
                         self.FUNCTIONS)

    def test_parts_of_one_result_count_once(self):
        rows = hotspots(HOTSPOTS, "rank", HOTSPOTS / "r000hs.vtune", HOTSPOTS / "sqlite-db")
        self.assertEqual([row["values"]["cpu_time"] for row in rows], [8])

    def test_recorded_ranks(self):
        paths = []
        for rank in 7, 3:
            result = Result(mpiRank=rank)
            result.cpu_sample(result.call_site(result.code(result.module("/c/a"), 1, "f")), 9, rank)
            paths.append(written(result))
        rows = hotspots(paths[0], "rank", paths[1])
        self.assertEqual([(int(row["rank"]), row["values"]["cpu_time"]) for row in rows],
                         [(7, 7), (3, 3)])


class CpuTime(unittest.TestCase):
    def test_loops_give_their_line_to_the_function(self):
        self.assertEqual(times(HOTSPOTS, "source-line", "line"), {9: 4, 22: 2, 31: 1, None: 1})
        self.assertEqual(times(HOTSPOTS, "source-line", "line", "--inline-mode", "off"),
                         {22: 6, 31: 1, None: 1})

    def test_threads_and_spin(self):
        rows = {row["thread"]: row["values"] for row in hotspots(HOTSPOTS, "thread")}
        self.assertEqual({name: (values["effective_time"], values["spin_time"])
                          for name, values in rows.items()},
                         {"worker (TID: 100)": (7, 0), "worker (TID: 101)": (0, 1)})

    def test_time_filter(self):
        self.assertEqual(times(HOTSPOTS, "function", "function", "--time-filter", "5:8"),
                         {"relax(grid*)": 2, "pow": 1})

    def test_missing_lines_are_explained_with_the_warning(self):
        finding = findings(HOTSPOTS)["no-line-info"]
        self.assertEqual((finding["subject"], finding["share"]), ("libm.so.0", 1 / 8))
        self.assertIn("Cannot locate debugging information", " ".join(finding["evidence"]))

    def test_static_namesakes_stay_apart(self):
        result = Result()
        module = result.module("/c/a")
        for index, file in enumerate(["/c/one.c", "/c/two.c"], 1):
            result.cpu_sample(result.call_site(result.code(module, index, "step", file, 3)), 9, index)
        self.assertEqual([row["values"]["cpu_time"] for row in hotspots(written(result), "function")],
                         [2, 1])

    def test_one_address_with_two_inline_chains(self):
        result = Result()
        module = result.module("/c/a")
        outer = result.call_site(result.code(module, 16, "outer", "/c/a.c", 8))
        result.cpu_sample(outer, 1, 1)
        result.cpu_sample(result.call_site(result.code(module, 16, "inner", "/c/a.c", 2, INLINED),
                                           outer), 3, 2)
        self.assertEqual(times(written(result), "function", "function"), {"inner": 2, "outer": 1})

    def test_skipped_frames_and_unmapped_addresses(self):
        result = Result()
        skipped = result.call_site(result.code(None, 0, "[Skipped stack frame(s)]"))
        result.cpu_sample(result.call_site(result.code(result.module("/c/a"), 1, "f", "/c/a.c", 1),
                                           skipped), 1, 1)
        for address, seconds in (-4096, 3), (0x7000, 4):
            code = result.code(None, address, "[Outside any known module]")
            result.cpu_sample(result.call_site(code), 9, seconds)
        found = findings(written(result))
        self.assertEqual([found[cause]["share"] * 8 for cause in
                          ("stack-truncated", "kernel-symbols", "outside-module")], [1, 3, 4])


class HardwareSamples(unittest.TestCase):
    def build(self, clock="CPU_CLK_UNHALTED.REF_TSC"):
        result = Result()
        site = result.call_site(result.code(result.module("/c/a"), 16, "f", "/c/a.c", 2))
        result.add("dd_sample", callsite=site, event_type=result.event(clock))
        for event, count in [(clock, 10**9), (clock, 2 * 10**9), ("CPU_CLK_UNHALTED.THREAD", 600),
                             ("INST_RETIRED.ANY", 300), ("L2_RQSTS.MISS", 7)]:
            result.hardware_sample(site, 1, event, count)
        return written(result)

    def test_events(self):
        values = hotspots(self.build(), "function")[0]["values"]
        self.assertEqual([values[key] for key in ("cpu_time", "samples", "cpi", "event.l2_rqsts_miss")],
                         [1.5, 2, 2, 7])

    def test_totals_beside_user_mode_sampling_are_no_samples(self):
        result = Result()
        result.create("cpu_data", ["attr"])
        for no_site in 0, -1:
            result.hardware_sample(no_site, 1, "CPU_CLK_UNHALTED.REF_TSC", 10**9)
        self.assertEqual(set(findings(written(result))), {"no-samples"})

    def test_an_unknown_clock_gives_no_seconds(self):
        answer = report("hotspots", self.build("CYCLES"))
        self.assertEqual(answer["primary"], "samples")
        self.assertNotIn("cpu_time", answer["rows"][0]["values"])

    def test_a_file_cut_short_keeps_its_whole_records(self):
        for size in 72, 100:
            path = self.build()
            records = path / "sqlite-db" / "pmu_data" / "end_tsc" / "0"
            records.write_bytes(records.read_bytes()[:size])
            self.assertEqual(times(path, "function", "function"), {"f": 0.5})
            self.assertIn("result-truncated", findings(path))

    def test_a_database_without_its_samples(self):
        path = self.build()
        sqlite3.connect(path / "sqlite-db" / "dicer.db").executescript(
            "CREATE TABLE pmu_data (end_tsc, count, attr, __bucket_idx)").connection.close()
        shutil.rmtree(path / "sqlite-db" / "pmu_data")
        self.assertIn("not dicer.db alone", findings(path)["result-truncated"]["fix"])

    def test_another_record_layout_is_not_guessed_at(self):
        path = self.build()
        metadata = path / "sqlite-db" / "pmu_data" / "container.metadata"
        metadata.write_text(metadata.read_text().replace("attr.cpu", "attr.core"))
        self.assertEqual(hotspots(path, "function"), [])
        self.assertIn("vtune -report hotspots", findings(path)["unexpected-layout"]["fix"])


class Damage(unittest.TestCase):
    def errors(self, path):
        return [f["id"] for f in doctor(path)["findings"] if f["severity"] == "error"]

    def test_states_with_nothing_to_show(self):
        self.assertEqual(self.errors(written(Result())), ["no-samples"])
        path = copied()
        (path / "sqlite-db" / "dicer.db").unlink()
        self.assertIn("lost its database", findings(path)["not-finalized"]["cause"])
        shutil.rmtree(path / "sqlite-db")
        self.assertEqual(self.errors(path), ["not-finalized"])
        self.assertIn(f"`vtune -finalize -r {path} ", findings(path)["not-finalized"]["fix"])
        (path / ".bad").touch()
        self.assertEqual(self.errors(path), ["target-failed"])

    def test_a_database_that_is_none(self):
        path = copied()
        (path / "sqlite-db" / "dicer.db").write_text("version https://git-lfs.github.com/spec/v1\n")
        self.assertIn("dicer.db: the database cannot be read",
                      hotpane("doctor", path, status=2).stderr)

    def test_broken_links_keep_the_total(self):
        for statement in ("UPDATE dd_callsite SET parent = rowid",
                          "UPDATE dd_callsite SET parent = 3 WHERE rowid = 1",
                          "UPDATE dd_callsite SET code_loc = 999, bottom_user_cs = 1 << 62",
                          "DELETE FROM dd_thread", "DELETE FROM dd_sample",
                          "DROP TABLE dd_function_range", "DROP TABLE dd_module_file"):
            with self.subTest(statement):
                self.assertEqual(total(hotspots(copied(statement), "function"), "cpu_time"), 8)

    def test_an_unknown_schema_is_reported(self):
        self.assertIn("unexpected-layout", findings(copied("DROP TABLE dd_function_range")))

    def test_a_very_deep_stack(self):
        result = Result()
        code, site = result.code(result.module("/c/a"), 16, "descend", "/c/a.c", 2), -1
        for _ in range(20000):
            site = result.call_site(code, site)
        result.cpu_sample(site, 1, 1)
        self.assertEqual(times(written(result), "function", "function"), {"descend": 1})


class Repair(unittest.TestCase):
    SOURCE = "int spin(int n)\n{\n    return n * n + 3;\n}\nint main(int n) { return spin(n); }\n"

    def compile(self, *flags):
        require("gcc", "nm")
        folder = new_directory()
        (folder / "spin.c").write_text(self.SOURCE)
        subprocess.run(["gcc", "-O1", "-g", "-fno-inline", "-fcf-protection=none", "-no-pie", "-w",
                        *flags, "spin.c", "-o", "spin"], cwd=folder, check=True)
        return folder / "spin"

    def record(self, binary, name, found=True):
        """A result from a machine where VTune could not resolve `binary`."""
        symbols = subprocess.run(["nm", binary], capture_output=True, text=True, check=True).stdout
        address = next(int(line[:16], 16) for line in symbols.splitlines() if line.endswith(" spin"))
        result = Result()
        result.started = int(time.time()) + 60
        module = result.module("/elsewhere/spin", hashlib.md5(binary.read_bytes()).hexdigest(),
                               found=found)
        code = result.code(module, address if found else address - 0x400000, name,
                           base=0x400000 if found else 0)
        result.cpu_sample(result.call_site(code), 1, 1)
        return written(result)

    def places(self, path, *arguments):
        return [(row["function"], row["line"])
                for row in hotspots(path, "function,source-line", *arguments)]

    def test_the_right_binary_gives_names_and_lines(self):
        binary = self.compile()
        for name, found, cause in [("func@0x401106", True, "stripped"), ("spin", True, "no-line-info"),
                                   ("[spin]", False, "module-missing")]:
            with self.subTest(cause):
                path = self.record(binary, name, found)
                before = (path / "sqlite-db" / "dicer.db").read_bytes()
                self.assertEqual(self.places(path), [(name, None)])
                self.assertEqual(findings(path)[cause]["share"], 1)
                self.assertEqual(self.places(path, "--search-dir", binary.parent), [("spin", 3)])
                self.assertNotIn(cause, findings(path, "--search-dir", binary.parent))
                self.assertEqual((path / "sqlite-db" / "dicer.db").read_bytes(), before)

    def test_another_build_is_refused(self):
        path = self.record(self.compile(), "func@0x401106")
        other = self.compile("-O2").parent
        self.assertEqual(self.places(path, "--search-dir", other), [("func@0x401106", None)])
        self.assertIn("module-mismatch", findings(path, "--search-dir", other))
