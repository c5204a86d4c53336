"""Finding source text: what is missing, changed or ambiguous is said, and its fix works."""

import os
import re
import shlex
import shutil

from planted import HELPER, PlantedCase, Project, move_away, shift_date
from support import corpus, findings, hotpane, new_directory

HOT_TEXT = "return x / d"


def listing(result, *options, **keywords):
    return hotpane("report", "source", result, *options, **keywords).stdout


def tree(**helpers):
    """A folder with a helper.h under each of these subfolders."""
    folder = new_directory()
    for name, text in helpers.items():
        (folder / name.replace("_", "/")).mkdir(parents=True)
        (folder / name.replace("_", "/") / "helper.h").write_text(text)
    return folder


class Sources(PlantedCase):
    def assert_text(self, result, *options, text=HOT_TEXT, **keywords):
        self.assert_only_notes(findings(result, *options, **keywords))
        self.assertIn(text, listing(result, *options, **keywords))

    def recorded_without_helper(self, compiler="gcc"):
        project = Project().build(compiler=compiler)
        result = project.record()
        (project.source / "helper.h").unlink()
        return project, result

    def test_missing(self):
        project = Project().build()
        result = project.record()
        self.assert_text(result)
        folder = move_away(project.source)
        finding = self.assert_finding("source-missing", result)
        self.assertIn(f"{project.source}/helper.h: not there", finding["text"])
        self.assertNotIn(HOT_TEXT, listing(result))
        self.assert_hot_line(result)
        self.assert_text(result, "--source-search-dir", folder)
        advised = re.search(r"`(--path-map .*?)`", finding["fix"])[1]
        self.assert_text(result, *shlex.split(advised.replace("DIR", f"{folder}/a/b/src")))

    def test_found_unasked_and_said_to_be_unchecked(self):
        _, result = self.recorded_without_helper()
        folder = tree(src=HELPER, build_deep="")
        self.assert_text(result, cwd=folder)
        self.assertIn("by name alone", hotpane("report", "summary", result, cwd=folder).stdout)
        (folder / ".git").mkdir()
        (folder / "out").mkdir()
        self.assert_text(result, cwd=folder / "out")
        shutil.move(folder / "src", result.parent)
        self.assert_text(result)

    def test_relative_and_windows_paths(self):
        for prefix, mapped in ((".", "src"), ("C:\\Users\\Dev", "c:\\users\\dev\\src")):
            project = Project()
            result = project.build(f"-fdebug-prefix-map={project.folder}={prefix}").record()
            self.assert_finding("source-missing", result)
            self.assert_text(result, "--path-map", f"{mapped}={project.source}")
            self.assert_text(result, "--source-search-dir", project.folder)

    def test_embedded_text_needs_no_file(self):
        project = Project().build("-gembed-source", compiler="clang")
        result = project.record()
        shutil.rmtree(project.source)
        self.assert_text(result)

    def test_changed_by_checksum(self):
        project = Project().build(compiler="clang")
        result = project.record()
        shift_date(project.source / "helper.h", 3600)
        self.assert_text(result)
        shift_date(project.edit("helper.h", "977", "978"), -3600)
        finding = self.assert_finding("source-changed", result)
        self.assertIn("MD5", finding["text"])
        self.assertNotIn("probably", finding["cause"])
        self.assert_text(result, "--source-search-dir", tree(old=HELPER), text="977")
        self.assert_text(result, cwd=tree(old=HELPER), text="977")

    def test_probably_changed_by_date_or_length(self):
        project = Project().build()
        result = project.record()
        project.edit("helper.h", "{", "{\n    /* new */")
        self.assertIn("probably", self.assert_finding("source-changed", result)["cause"])
        self.assert_finding("source-changed", result, "--source-search-dir", project.folder)
        self.assert_finding("source-changed", result, cwd=tree(src=HELPER))
        self.assert_text(result, "--source-search-dir", tree(old=HELPER))
        (project.source / "helper.h").write_text("/* moved */\n")
        shift_date(project.source / "helper.h", -3600)
        self.assertIn("1 lines", self.assert_finding("source-changed", result)["text"])

    def test_the_copy_kept_in_a_result_stands_in_for_an_edited_file(self):
        project = Project().build()
        result = project.record()
        shutil.copytree(project.source, f"{result.parent}/.sources{project.source}")
        project.edit("helper.h", "977", "111")
        self.assert_text(result.parent, text="977")

    def test_namesakes(self):
        _, result = self.recorded_without_helper()
        other = HELPER.replace("977", "111")
        self.assert_text(result, "--source-search-dir", tree(a_lib=other, b_src=HELPER), text="977")
        self.assert_text(result, "--source-search-dir", tree(a_src=HELPER, b_src=HELPER))
        folder = tree(a_src=HELPER, b_src=other)
        finding = self.assert_finding("source-ambiguous", result, "--source-search-dir", folder)
        for name in "ab":
            self.assertIn(f"{folder}/{name}/src/helper.h", finding["text"])
        self.assertNotIn(HOT_TEXT, listing(result, "--source-search-dir", folder))
        advised = shlex.split(re.search(r"`(.*?)`", finding["fix"])[1])
        self.assert_text(result, "--source-search-dir", folder, *advised, text="977")

    def test_a_checksum_beats_a_longer_suffix_and_unmasks_a_stranger(self):
        _, result = self.recorded_without_helper("clang")
        other = HELPER.replace("977", "111")
        self.assert_text(result, "--source-search-dir", tree(project_src=other, x=HELPER), text="977")
        finding = self.assert_finding("source-missing", result, cwd=tree(x=other))
        self.assertIn("only a namesake", finding["text"])

    def test_only_plain_files_of_a_sane_size_are_read(self):
        project, result = self.recorded_without_helper()
        path = project.source / "helper.h"
        os.mkfifo(path)
        self.assertIn("not a plain file", self.assert_finding("source-missing", result)["text"])
        path.unlink()
        with path.open("w") as file:
            file.truncate(1 << 30)
        self.assertIn("too large", self.assert_finding("source-missing", result)["text"])

    def test_a_loop_of_links_ends_and_a_huge_folder_is_searched_in_part(self):
        _, result = self.recorded_without_helper()
        folder = tree(src=HELPER)
        (folder / "src" / "up").symlink_to(folder)
        self.assert_text(result, "--source-search-dir", folder)
        wide = new_directory()
        for number in range(1100):
            (wide / str(number)).mkdir()
        self.assertIn("in part", self.assert_finding("source-missing", result, cwd=wide)["text"])

    def test_a_missing_system_header_is_harmless(self):
        project = Project()
        project.build(f"-fdebug-prefix-map={project.folder}=/opt/rocm/include")
        self.assert_finding("source-missing", project.record(), severity="note")

    def test_nsight_compute_report_without_its_sources(self):
        result = shutil.copy(corpus("nvidia/ncu/matrix-no-source.ncu-rep.xz"), new_directory())
        self.assertEqual(findings(result)["source-missing"]["severity"], "warning")
        options = ("--source-search-dir", corpus("nvidia/src"))
        self.assertEqual([cause for cause, finding in findings(result, *options).items()
                          if cause.startswith("source-") and finding["severity"] != "note"], [])
        self.assertIn("return m[offset_of(row, col, n)];", listing(result, *options))
        changed = findings(result, "--source-search-dir", corpus("nvidia/src/after"))
        self.assertIn("multiply.cuh", changed["source-changed"]["subject"])
