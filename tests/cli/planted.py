"""A small program whose hot function and line are known, for planting faults in."""

import os
import shutil
import unittest

from recording import BUSY, SOUND_FLAGS, record, run
from support import findings, hotspots, new_directory, require, total

HELPER = """static inline unsigned long mix(unsigned long x, unsigned long d)
{
    return x / d + x % (d + 2) * 977 + 0x9e3779b97f4a7c15ul;
}
"""
MIX_LINE = 3

WORK = """#include "helper.h"

__attribute__((noinline)) unsigned long hot(unsigned long x, unsigned long d)
{
    for (int i = 0; i < 200000; i++)
        x = mix(x, d);
    return x;
}
"""
CALL_LINE = 6

MAIN = BUSY + """unsigned long hot(unsigned long, unsigned long);
volatile unsigned long sink = 7;
int main(void)
{
    while (busy(0.08))
        sink = hot(sink, sink % 5 + 3);
    return 0;
}
"""

# The share of the samples that the hot code has at the least. Start-up takes the rest.
MOST = 0.8


class Project:
    """A source tree, built in place."""

    def __init__(self, **files):
        self.folder = new_directory() / "project"
        self.source = self.folder / "src"
        self.source.mkdir(parents=True)
        self.app = self.folder / "app"
        files = {name.replace("_", "."): text for name, text in files.items()}
        for name, text in (files or {"main.c": MAIN, "work.c": WORK, "helper.h": HELPER}).items():
            (self.source / name).write_text(text)

    def run(self, *command):
        require(command[0])
        return run(*command, cwd=self.folder)

    def build(self, *flags, compiler="gcc", base=SOUND_FLAGS):
        """Objects come first, since a compiler that also links leaves no .dwo files behind."""
        sources = sorted(path.name for path in self.source.glob("*.c*"))
        self.run(compiler, "-c", *(f"src/{name}" for name in sources), *base, *flags)
        objects = [name.split(".")[0] + ".o" for name in sources]
        self.run(compiler, *objects, "-o", "app", *base, *flags)
        return self

    def record(self, *options, **keywords):
        return record(self.app, options=options, **keywords)

    def split_debug_file(self):
        self.run("objcopy", "--only-keep-debug", "app", "app.debug")
        self.run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
        return self.folder / "app.debug"

    def edit(self, name, old, new):
        path = self.source / name
        path.write_text(path.read_text().replace(old, new))
        return path


def move_away(path, inside="a/b"):
    """Into a new folder, which it returns."""
    folder = new_directory()
    (folder / inside).mkdir(parents=True, exist_ok=True)
    shutil.move(path, folder / inside / path.name)
    return folder


def shift_date(path, seconds):
    moment = path.stat().st_mtime + seconds
    os.utime(path, (moment, moment))


def function_shares(result, *options, **keywords):
    """Of the physical functions in the program itself; None stands for the unknown ones."""
    rows = hotspots(result, "function", "--inline-mode", "off", *options, **keywords)
    return {row["function"]: row["values"]["samples"] / total(rows, "samples")
            for row in rows if (row["module"] or "").startswith("app")}


class PlantedCase(unittest.TestCase):
    def assert_finding(self, cause, result, *options, severity="warning", **keywords):
        """That it is raised for most of the cost, and that nothing else is above a note."""
        found = findings(result, *options, **keywords)
        self.assertIn(cause, found)
        finding = found.pop(cause)
        self.assertEqual(finding["severity"], severity)
        self.assertGreater(finding["share"], MOST)
        self.assertTrue(finding["evidence"])
        self.assert_only_notes(found)
        finding["text"] = "\n".join(finding["evidence"])
        return finding

    def assert_only_notes(self, found):
        # Without its debug package, the loader's start-up code has no names.
        self.assertEqual([finding for finding in found.values() if finding["severity"] != "note"
                          and not finding["subject"].startswith(("ld-linux", "libc.so"))], [])

    def assert_hot_line(self, result, *options, **keywords):
        for mode, function, file, line in (("on", "mix", "helper.h", MIX_LINE),
                                           ("off", "hot", "work.c", CALL_LINE)):
            row = hotspots(result, "function,source-line", "--inline-mode", mode, *options,
                           **keywords)[0]
            self.assertEqual((row["function"].split("(")[0], os.path.basename(row["file"]),
                              row["line"]), (function, file, line))

    def assert_sound(self, result, *options, **keywords):
        self.assert_only_notes(findings(result, *options, **keywords))
        self.assert_hot_line(result, *options, **keywords)

    def assert_nameless(self, result, *options, **keywords):
        self.assertEqual(list(function_shares(result, *options, **keywords)), [None])
