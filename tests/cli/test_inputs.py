"""Folders, archives and files that cannot be read whole, and what is said of them."""

import functools
import gzip
import io
import json
import lzma
import os
import shutil
import sqlite3
import struct
import subprocess
import tarfile
import tempfile
import unittest
import zipfile
from contextlib import closing
from pathlib import Path

from support import (FIXTURES, HOTPANE, corpus, doctor, environment, findings, hotpane, hotspots, new_directory,
                     screen, total, unpacked)
from terminal import Terminal

EXPORT = FIXTURES / "nsys" / "small.sqlite"
RANK = (FIXTURES / "rocprof" / "csv" / "7_kernel_trace.csv").read_bytes()
TRACE = json.dumps({"traceEvents": [
    {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 10, "dur": 5}]}).encode()


def folder_of(files):
    folder = new_directory()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def skipped(result, **options):
    """The gravest severity of what was skipped, and the reasons."""
    found = doctor(result, **options)
    severities = [finding["severity"] for finding in found["findings"] if finding["id"] == "data-skipped"]
    return max(severities, default=None), " ".join(entry["reason"] for entry in found["skipped"])


def ranks(result, **options):
    return len(hotspots(result, "rank", **options))


def refusal(content, name="saved"):
    return hotpane("doctor", folder_of({name: content}) / name, status=2).stderr


class Folders(unittest.TestCase):
    def test_sources_logs_and_exports_are_no_loss(self):
        folder = folder_of({"run.trace.json": TRACE, "README": b"words", "train.py": b"pass", "empty.log": b"",
                            "a/b/c/d/e/f/deep.h": b"int i;", "ncu.log": b"==PROF== Connected to process 1\n",
                            "run.xplane.pb": b"\n\x10\x12\x09/host:CPU",
                            "run_kern_sum.csv": b"Time (%),Total Time (ns),Instances\n"})
        (folder / "latest").symlink_to(".")
        self.assertEqual(skipped(folder), (None, ""))

    def test_what_may_be_a_lost_rank_is_a_warning_with_its_reason(self):
        cut = EXPORT.read_bytes()[:5000]
        for name, content, reason in [("rank1.json", b"", "is empty"), ("rank10.json.gz", gzip.compress(b"x"), "not a prof"),
                                      ("other.ncu-rep", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
                                      ("cut.sqlite", cut, "malformed"), ("a/b/c/d/rank1.json", TRACE, "levels down"),
                                      ("node2.xplane.pb", b"\n\x10\x12\x09/host:CPU", "XPlane")]:
            with self.subTest(name):
                severity, reasons = skipped(folder_of({"rank0.json": TRACE, name: content}))
                self.assertEqual(severity, "warning")
                self.assertRegex(reasons, f"{name}.*{reason}")

    def test_the_deepest_level_is_still_read(self):
        folder = folder_of({"rank0.json": TRACE, "a/b/c/rank1.json": TRACE})
        self.assertEqual((ranks(folder), skipped(folder)), (2, (None, "")))

    def test_a_ranks_folder_with_no_result_counts_once(self):
        for name in "node2/log", "node2/trace.json":
            found = doctor(folder_of({"node1/trace.json": TRACE, name: b"killed"}))
            self.assertEqual([entry["count"] for entry in found["skipped"]], [1])

    def test_what_is_only_not_read_is_a_note(self):
        for name, content in [("7_new.csv", b"a,b\n1,2\n"), ("other.txt", b"  Metric Name   Metric Unit   Metric Value")]:
            self.assertEqual(skipped(folder_of({"7_kernel_trace.csv": RANK, name: content}))[0], "note")

    def test_a_file_that_is_copied_gives_what_a_mapped_one_does(self):
        copied, mapped = (hotspots(folder_of({"7_kernel_trace.csv": RANK.ljust(size, b"\n")}), "computing-task")
                          for size in (32 * 1024, 32 * 1024 + 1))
        self.assertEqual(copied, mapped)
        self.assertEqual(copied, hotspots(folder_of({"7_kernel_trace.csv": RANK}), "computing-task"))

    def test_a_file_counts_once_through_a_link_to_its_folder(self):
        folder, link = folder_of({"7_kernel_trace.csv": RANK}), new_directory() / "latest"
        link.symlink_to(folder)
        self.assertRegex(screen(folder / "7_kernel_trace.csv", link / "7_kernel_trace.csv", size="400x40"), "the same file as")

    def test_a_file_counts_once_through_a_link_to_it(self):
        folder = folder_of({"rank0.json": TRACE})
        (folder / "rank1.json").symlink_to("rank0.json")
        self.assertEqual(ranks(folder), 1)

    def test_files_that_are_named_as_ranks_may_differ_in_format(self):
        contents = [TRACE, EXPORT.read_bytes()]
        for first, second in contents, contents[::-1]:
            folder = folder_of({"a1": first, "a2": second})
            self.assertEqual((ranks(folder), skipped(folder)), (2, (None, "")))

    def test_a_link_that_leads_nowhere(self):
        for name, severity in ("rank1.json", "warning"), ("data", "note"):
            folder = folder_of({"rank0.json": TRACE})
            (folder / name).symlink_to("gone")
            self.assertEqual(skipped(folder)[0], severity)


def tar_of(*entries):
    """Each is a name with content, or with a type of link and its target."""
    path = new_directory() / "run.tar"
    with tarfile.open(path, "w") as archive:
        for name, *rest in entries:
            entry = tarfile.TarInfo(name)
            if len(rest) == 2:
                entry.type, entry.linkname = rest
            else:
                entry.size = len(rest[0])
            archive.addfile(entry, io.BytesIO(rest[0]) if entry.size else None)
    return path


class Archives(unittest.TestCase):
    def test_a_hard_link_is_a_rank(self):
        path = tar_of(("a/rank0.json", TRACE), ("b/rank1.json", tarfile.LNKTYPE, "./a/rank0.json"),
                      ("a/rank0.json", tarfile.LNKTYPE, "a/rank0.json"))
        self.assertEqual((ranks(path), skipped(path)), (2, (None, "")))

    def test_hard_links_count_toward_the_limit(self):
        path = tar_of(("0", bytes(1 << 20)), *((str(n), tarfile.LNKTYPE, "0") for n in range(1, 2500)))
        self.assertIn("times its size", hotpane("doctor", path, status=2).stderr)

    def test_a_link_to_what_is_unpacked_is_no_loss(self):
        path = tar_of(("latest", tarfile.SYMTYPE, "run"), ("run/rank0.json", TRACE))
        self.assertEqual((ranks(path), skipped(path)), (1, (None, "")))

    def test_entries_that_are_left_out(self):
        for entry, reason in [(("rank1.json", tarfile.SYMTYPE, "../rank1.json"), "symbolic link"),
                              (("rank1.json", tarfile.LNKTYPE, "absent"), "hard link"),
                              (("rank0.json", TRACE), "same name"), (("d/" * 70 + "rank1.json", TRACE), "too deep")]:
            with self.subTest(reason):
                severity, reasons = skipped(tar_of(("rank0.json", TRACE), entry))
                self.assertEqual(severity, "warning")
                self.assertIn(reason, reasons)

    def zip_of(self, *entries):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in entries:
                archive.writestr(name, data)
        return content.getvalue()

    def test_names_that_are_not_ascii(self):
        content = self.zip_of(("a.json", TRACE), ("größe/結果.json", TRACE.replace(b"10", b"11")))
        path = folder_of({"run.zip": content}) / "run.zip"
        self.assertEqual(ranks(path, env={"LC_ALL": "C"}), 2)
        path.write_bytes(content.replace("ö".encode(), b"\xff\xff"))
        self.assertTrue(ranks(path) == 2 or skipped(path)[0] == "warning")

    def test_an_entry_that_is_left_out_counts_whatever_size_it_states(self):
        """A streamed entry states none. Two layers of packing make 300 MB of it small."""
        name = b"d/" * 70 + b"file"
        header = struct.pack("<4s5H3I2H", b"PK\3\4", 20, 8, 8, 0, 0, 0, 0, 0, len(name), 0) + name
        stored_block = b"\0\xff\xff\0\0" + bytes(0xffff)
        content = lzma.compress(header) + lzma.compress(stored_block * 80, preset=0) * 60
        self.assertIn("times its size", refusal(content))


class WriteAheadLogs(unittest.TestCase):
    def left_by_a_killed_writer(self, script, mode="WAL"):
        live, left = new_directory(), new_directory()
        shutil.copy(EXPORT, live)
        with closing(sqlite3.connect(live / EXPORT.name, isolation_level=None)) as database:
            database.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1; {script}")
            shutil.copytree(live, left, dirs_exist_ok=True)
        return left

    DOUBLE = "INSERT INTO CUPTI_ACTIVITY_KIND_MEMSET SELECT * FROM CUPTI_ACTIVITY_KIND_MEMSET;"

    def test_what_is_only_in_the_log_is_read_and_nothing_is_written(self):
        folder = self.left_by_a_killed_writer(self.DOUBLE * 2)
        before = {path.name: path.read_bytes() for path in folder.iterdir()}
        packed = folder_of({name + ".gz": gzip.compress(content) for name, content in before.items()})
        for result in folder, folder / EXPORT.name, packed:
            self.assertEqual(total(hotspots(result, "computing-task"), "bytes"), 4096 + 4 * 256)
            self.assertEqual(set(findings(result)), set(findings(EXPORT)))
        self.assertEqual({path.name: path.read_bytes() for path in folder.iterdir()}, before)

    def test_changes_that_were_never_committed_are_a_finding(self):
        for mode in "WAL", "DELETE":
            with self.subTest(mode):
                folder = self.left_by_a_killed_writer("CREATE TABLE more (b); PRAGMA wal_checkpoint; BEGIN;"
                                                      + "INSERT INTO more VALUES (zeroblob(9000));" * 9, mode)
                done = hotpane("doctor", folder / EXPORT.name, status=None)
                self.assertRegex(done.stdout + done.stderr, "Its -wal file" if mode == "WAL" else "A -journal file")


class Foreign(unittest.TestCase):
    def test_ncu_as_people_save_it(self):
        table = '"ID","Process ID","Process Name","Host Name","Kernel Name"\n"0","1","app","h","k"\n'
        details = "  k (1, 1, 1)x(1, 1, 1)\n    Metric Name     Metric Unit Metric Value\n"
        chatter = "==PROF== Connected to process 1 (app)\n" + "step done\n" * 9000
        for text, form in (table, "CSV"), (table.replace('"', "").replace(",", ";"), "CSV"), (details, "text"):
            for content in text.encode(), (chatter + text).encode(), text.replace("\n", "\r\n").encode("utf-16"):
                self.assertRegex(refusal(content), f"{form} output of Nsight Compute.*Open the .ncu-rep")
        self.assertRegex(refusal(chatter.encode()), "Nsight Compute.*Open the .ncu-rep")

    def test_nvprof(self):
        path = new_directory() / "profile.db"
        with closing(sqlite3.connect(path)) as database:
            database.executescript("CREATE TABLE StringTable (value); CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start)")
        self.assertRegex(hotpane("doctor", path, status=2).stderr, "nvprof.*nsys profile")
        self.assertRegex(hotpane("doctor", path.parent, status=2).stderr, "profile.db.*nvprof")
        self.assertRegex(refusal(b"==12== Profiling result:\n"), "nvprof.*nsys profile")

    def test_others(self):
        self.assertRegex(refusal(b"\n\x20\x08\x01\x12\x0d/device:GPU:0"), "XPlane.*trace.json.gz")
        self.assertIn("iconv", refusal(RANK.decode().encode("utf-16")))
        self.assertIn("not a profiler result", refusal(b"\n/host: a word on Metric Name and Section: GPU\n"))

    def test_real_files(self):
        for pattern, words in [("planted/oracle/*.xz", "Nsight Compute"), ("nvidia/oracle/matrix-small.*", "Nsight Compute"),
                               ("nvidia/oracle/nsys-matrix.cuda*", "nsys stats"), ("wild/nvprof*", "nvprof"),
                               ("planted/traces/*.pb.xz", "XPlane")]:
            paths = list(corpus("").glob(pattern))
            self.assertTrue(paths, pattern)
            for path in paths:
                self.assertIn(words, hotpane("doctor", path, status=2).stderr)


class Permissions(unittest.TestCase):
    """As an ordinary user, since root may read anything."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="hotpane-test-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.folder.chmod(0o755)
        self.program = shutil.copy(HOTPANE, self.folder / ".hotpane")

    def denied(self, inside, mode, *arguments, cwd="."):
        path = self.folder / inside
        before = path.stat().st_mode
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        path.chmod(mode)
        try:
            done = subprocess.run([self.program, "doctor", *arguments, "--format", "json"], capture_output=True,
                                  text=True, cwd=self.folder / cwd, env=environment(HOME=self.folder), **user)
        finally:
            path.chmod(before)
        return done

    def assert_refused(self, inside, mode, *arguments, **options):
        done = self.denied(inside, mode, *arguments, **options)
        self.assertEqual(done.returncode, 2, (inside, done.stdout))
        self.assertIn("Permission denied", done.stderr, inside)

    def assert_warned(self, inside, mode, *arguments):
        found = json.loads(self.denied(inside, mode, *arguments).stdout)
        self.assertRegex(" ".join(entry["reason"] for entry in found["skipped"]), f"{inside}.*Permission denied")

    def test_a_file_and_each_folder_on_its_way(self):
        shutil.copytree(folder_of({"b/run.trace.json": TRACE}) / "b", self.folder / "a" / "b")
        for inside, mode in [("a/b/run.trace.json", 0), ("a/b", 0), ("a/b", 0o444), ("a", 0), ("a", 0o444)]:
            for arguments in ["a/b/run.trace.json"], ["a/b"], ["a"]:
                self.assert_refused(inside, mode, *arguments)
        self.assert_refused("a/b", 0o111, "a")
        self.assert_refused("a/b", 0o111, cwd="a/b")
        shutil.copy(EXPORT, self.folder / "a" / "b")
        os.utime(self.folder / "a" / "b" / EXPORT.name, (1, 1))
        self.assert_refused("a/b/run.trace.json", 0, cwd="a/b")

    def test_one_rank_of_several(self):
        for name in "0", "1":
            (self.folder / "run" / name).mkdir(parents=True)
            (self.folder / "run" / name / "trace.json").write_bytes(TRACE)
        for inside, mode in ("run/1/trace.json", 0), ("run/1", 0), ("run/1", 0o444):
            self.assert_warned(inside, mode, "run")

    def test_inside_a_result(self):
        shutil.copytree(FIXTURES / "vtune" / "r000hs", self.folder / "r000hs")
        for result in "r000hs", "r000hs/r000hs.vtune", ".":
            for inside in "r000hs/sqlite-db/dicer.db", "r000hs/sqlite-db":
                self.assert_refused(inside, 0, result)
        for inside in "r000hs/config/context_values.cfg", "r000hs/config":
            self.assert_warned(inside, 0, "r000hs")
        shutil.copytree(FIXTURES / "rocprof" / "trace", self.folder / "trace")
        self.assert_warned("trace/ui_output_agent_5600_dispatch_1/source_0_scale.hip", 0, "trace/ui_output_agent_5600_dispatch_1/code.json")

    def test_a_write_ahead_log(self):
        shutil.copy(EXPORT, self.folder)
        (self.folder / "small.sqlite-wal").write_bytes(b"log")
        self.assert_refused("small.sqlite-wal", 0, "small.sqlite")


def rewrite(path):
    """In place, with the same size and date."""
    status = path.stat()
    with path.open("r+b") as file:
        file.write(b"\x90" * status.st_size)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def replace(path):
    path.unlink()
    path.write_bytes(b"another file")


class ChangedWhileOpen(unittest.TestCase):
    CHANGES = {"rewritten": rewrite, "truncated": functools.partial(os.truncate, length=0), "replaced": replace}

    def assert_not_read_again(self, original, arguments_for, instruction):
        for name, change in self.CHANGES.items():
            with self.subTest(name):
                path = Path(shutil.copy(original, new_directory()))
                arguments = arguments_for(path)
                self.assertRegex(screen(*arguments, keys="4a"), instruction)
                with Terminal([HOTPANE, *arguments]) as terminal:
                    terminal.wait_for("Diagnostics")
                    terminal.settle()
                    change(path)
                    terminal.send("4a")
                    terminal.wait_for("A file has changed since it was opened")
                    self.assertIn("(not read: the file has changed)", terminal.text())
                    self.assertNotRegex(terminal.text(), instruction)
                    terminal.send("\x03")
                    terminal.wait_for_exit()
                    self.assertNotIn(b"shrank", terminal.received)

    def test_a_report(self):
        self.assert_not_read_again(unpacked(FIXTURES / "ncu" / "matrix-small.ncu-rep.xz"), lambda path: [path], r"\b(LDG|FFMA|IMAD)\b")

    def test_a_binary(self):
        data = Path(shutil.copy(FIXTURES / "perf" / "chains.data", new_directory()))
        self.assert_not_read_again(FIXTURES / "perf" / "orbit", lambda path: [data, "--search-dir", path.parent], r"\b(mov|add|mul)\w* ")

    def test_a_source_file(self):
        folder = new_directory()
        for name in "a.py", "b.py":
            (folder / name).write_text("as_recorded = 1\n")
        lines = [{"frame": {"name": f"{folder / name}:1@k"}, "metrics": {"num_stalled_samples": count}}
                 for name, count in (("a.py", 500), ("b.py", 400))]
        kernel = {"frame": {"name": "k"}, "metrics": {"count": 1, "time (ns)": 9}, "children": lines}
        (folder / "a.hatchet").write_text(json.dumps([{"frame": {"name": "ROOT"}, "children": [kernel]}]))
        with Terminal([HOTPANE, folder / "a.hatchet"]) as terminal:
            terminal.wait_for("Diagnostics")
            terminal.settle()
            (folder / "b.py").write_text("edited = 2\n")
            terminal.send("4]")
            terminal.wait_for("has changed since the result was opened")
            self.assertNotIn("edited = 2", terminal.text())
