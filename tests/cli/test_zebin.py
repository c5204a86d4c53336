"""Finding the Intel GPU binary that ran, and saying why there is none."""

import gzip
import lzma
import shutil
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from support import FIXTURES, corpus, doctor, findings, hotpane, hotspots, new_directory, require, total

STALLS = FIXTURES / "unitrace" / "stall-2.3.csv"
BINARIES = FIXTURES / "zebin"
RIGHT = BINARIES / "ocl-pvc-O2-g.zebin"


def folder_of(*paths):
    folder = new_directory()
    for path in paths:
        shutil.copy(path, folder)
    return folder


def folder_with(name, content):
    path = new_directory() / "top" / name
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    return next(parent for parent in path.parents if parent.name == "top")


def lines(result, *arguments):
    found = Counter()
    for row in hotspots(result, "source-line", *arguments):
        found[f"{Path(row['file']).name}:{row['line']}" if row["line"] else None] += row["values"]["samples"]
    return found


def stall_table(rows):
    text = "Kernel, IP[Address], Active[Events]\n" + "".join(f'"{name}", {offset:x}, {count}\n' for name, offset, count in rows)
    return folder_with("stalls.csv", text.encode()) / "stalls.csv"


class Finding(unittest.TestCase):
    def check_found(self, result, *arguments):
        self.assertEqual(lines(result, *arguments)["variants.h:43"], 600)

    def test_it_is_found_by_content_wherever_it_lies(self):
        content = RIGHT.read_bytes()
        other = lzma.decompress((BINARIES / "ocl-bmg-O2-g.zebin.xz").read_bytes())
        for name, stored in {"dump/OCL_asm1.progbin": content, "archive/binaries/k/0123/k": content,
                             "kernels.gz": gzip.compress(content),
                             "two-gpus.ar": b"!<arch>\n" + b" " * 61 + other + b" " * 60 + content}.items():
            with self.subTest(name=name):
                self.check_found(STALLS, "--search-dir", folder_with(name, stored))

    def test_beside_and_inside_the_result(self):
        folder = folder_of(STALLS, RIGHT)
        self.check_found(folder / STALLS.name)
        self.check_found(folder)
        self.assertNotIn("rank-unreadable", findings(folder))

    def test_inside_an_executable_plain_or_compressed(self):
        require("objcopy", "zstd")
        packed = new_directory() / "image.zst"
        subprocess.run(["zstd", "-q", RIGHT, "-o", packed], check=True)
        for image in [RIGHT, packed]:
            folder = new_directory()
            subprocess.run(["objcopy", "--add-section", f"__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen={image}",
                            shutil.which("true"), folder / "app"], check=True)
            self.check_found(STALLS, "--search-dir", folder)

    def test_the_right_one_among_others_raises_no_alarm(self):
        found = findings(STALLS, "--search-dir", BINARIES, "--source-search-dir", BINARIES / "src")
        self.assertEqual(set(found), {"line-zero"})
        self.assertAlmostEqual(found["line-zero"]["share"], 0.006)

    def test_inlined_code_goes_to_its_call_site_on_request(self):
        for result in [STALLS, STALLS.with_name("stall-2.4.csv")]:
            self.assertEqual(lines(result, "--search-dir", BINARIES)["helpers.h:14"], 190)
            self.assertEqual(lines(result, "--search-dir", BINARIES, "--inline-mode", "off")["variants.h:14"], 190)

    def test_recorded_lines_overrule_a_binary_that_disagrees(self):
        text = STALLS.with_name("stall-2.4.csv").read_text().replace("variants.h:43", "variants.h:50")
        result = folder_with("stalls.csv", text.encode()) / "stalls.csv"
        self.assertEqual(lines(result, "--search-dir", BINARIES)["variants.h:50"], 600)


class Traps(unittest.TestCase):
    def without_lines(self, cause, *arguments):
        self.assertEqual(lines(STALLS, *arguments), {None: 1000})
        diagnosis = doctor(STALLS, *arguments)
        self.assertEqual([finding["id"] for finding in diagnosis["findings"]], [cause])
        self.assertEqual(diagnosis["attributed"], {"function": 1, "line": 0})
        self.assertAlmostEqual(diagnosis["findings"][0]["share"], 1)
        return diagnosis["findings"][0]

    def only(self, name):
        return "--search-dir", folder_of(BINARIES / name)

    def test_no_binary(self):
        self.assertIn("IGC_DumpToCustomDir", self.without_lines("gpu-binary-missing")["fix"])

    def test_a_cut_binary_is_named(self):
        finding = self.without_lines("gpu-binary-missing", "--search-dir", folder_with("k.bin", RIGHT.read_bytes()[:9000]))
        self.assertIn("k.bin is a GPU binary, but is damaged", " ".join(finding["evidence"]))

    def test_another_gpu_or_build(self):
        for name in ["ocl-bmg-O2-g.zebin.xz", "ocl-pvc-O0-g.zebin.xz"]:
            self.assertIn("middle of an instruction", self.without_lines("module-mismatch", *self.only(name))["evidence"][0])

    def test_a_tie_is_reported_and_equal_copies_are_none(self):
        folder = folder_of(RIGHT)
        (folder / "twin").write_bytes(RIGHT.read_bytes())
        self.assertEqual(lines(STALLS, "--search-dir", folder)["variants.h:43"], 600)
        (folder / "twin").write_bytes(RIGHT.read_bytes().replace(b"variants.h", b"previous.h"))
        self.assertIn("different lines", self.without_lines("module-mismatch", "--search-dir", folder)["cause"])

    def test_no_line_tables(self):
        finding = self.without_lines("gpu-no-line-info", *self.only("ocl-pvc-O2-nodebug.zebin.xz"))
        self.assertIn("-gline-tables-only", finding["fix"])

    def test_an_old_driver_is_not_blamed_on_flags(self):
        result = stall_table([("mm_tiled", 0, 500)])
        finding = findings(result, *self.only("ocl-pvc-O2-g-olddriver.zebin.xz"))["gpu-no-line-info"]
        self.assertIn("newer Intel GPU driver", finding["fix"])
        self.assertNotIn("-gline-tables-only", finding["fix"])

    def test_patch_tokens_are_named(self):
        self.assertIn("patch-token", self.without_lines("gpu-no-line-info", *self.only("ocl-pvc-O2-g.patchtokens.xz"))["cause"])

    def test_samples_past_a_kernels_end_belong_to_nothing(self):
        result = stall_table([("mm_naive", 0x400, 100), ("mm_never_launched", 0x2000, 300)])
        search = self.only("ocl-pvc-O0-g.zebin.xz")
        (stray,) = [row for row in hotspots(result, "computing-task,function,source-line", *search)
                    if row["values"]["samples"] == 300]
        self.assertEqual([stray[key] for key in ["task", "function", "file", "line"]], [None] * 4)
        self.assertAlmostEqual(findings(result, *search)["unoptimized-build"]["share"], 0.75)
        self.assertIn("module-mismatch", findings(result, "--search-dir", folder_of(RIGHT)))

    def test_an_unoptimised_build_is_reported_without_strays_too(self):
        finding = findings(stall_table([("mm_naive", 0x400, 500)]), *self.only("ocl-pvc-O0-g.zebin.xz"))["unoptimized-build"]
        self.assertIn("-cl-opt-disable", finding["evidence"][0])

    def test_a_binary_is_not_a_result(self):
        self.assertIn("--search-dir", hotpane("report", "hotspots", RIGHT, status=2).stderr)


class Corpus(unittest.TestCase):
    def search(self, name):
        return "--search-dir", folder_of(corpus(f"intel/bin/{name}"))

    def test_expected_lines(self):
        for layout, arguments in [("2.0", self.search(RIGHT.name)), ("2.3", self.search(RIGHT.name)), ("2.4", []),
                                  ("2.3", ["--search-dir", corpus("intel/bin")])]:
            with self.subTest(layout=layout):
                result = corpus(f"intel/constructed/stall-{layout}.csv")
                found = lines(result, *arguments)
                self.assertEqual((sum(found.values()), found["variants.h:43"], found["helpers.h:15"]), (71_213, 39_120, 6_200))
                kernels = {row["task"]: row["values"]["samples"] for row in hotspots(result, "computing-task", *arguments)}
                self.assertEqual(kernels["mm_tiled"], 53_108)
                self.assertNotIn("mm_never_launched", kernels)

    def test_the_wrong_binary_and_none(self):
        result = corpus("intel/constructed/stall-2.3.csv")
        wrong = self.search("ocl-bmg-O2-g.zebin")
        self.assertEqual(lines(result, *wrong), {None: 71_213})
        self.assertEqual(set(findings(result, *wrong)), {"module-mismatch"})
        self.assertEqual(set(findings(result)), {"gpu-binary-missing"})

    def test_the_kernel_that_never_ran_is_not_charged(self):
        result = corpus("intel/constructed/stall-sycl-O0-2.3.csv")
        for search in [self.search("sycl-pvc-O0-g.zebin.xz"), ("--search-dir", corpus("intel/bin"))]:
            rows = hotspots(result, "computing-task,function,source-line", *search)
            self.assertEqual(total(rows, "samples"), 35_055)
            self.assertEqual({row["task"] for row in rows}, {"Private<float>", None})
            self.assertEqual([(row["function"], row["line"], row["values"]["samples"]) for row in rows if not row["task"]],
                             [(None, None, 22_840)])
            self.assertAlmostEqual(findings(result, *search)["unoptimized-build"]["share"], 22_840 / 35_055)

    def test_a_wrapper_kernel_in_a_sycl_executable(self):
        result = stall_table([("sycl::_V1::detail::__pf_kernel_wrapper<Naive<float> >", 0x4e8, 500)])
        (row,) = hotspots(result, "computing-task,source-line", *self.search("sycl-pvc-O2-g.exe.xz"))
        self.assertEqual((row["task"], row["file"], row["line"]),
                         ("Naive<float> [rounded range]", "/home/dev/matrix/multiply.hpp", 12))
