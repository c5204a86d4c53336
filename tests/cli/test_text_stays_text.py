"""Names, paths and source from a result never control the terminal or a spreadsheet."""

import csv
import io
import json
import os
import unittest

from support import hotpane, hotspots, new_directory

# Colour, a title, the clipboard, C1 and bidirectional controls, line breaks, and invalid UTF-8.
NASTY = ("\x1b[31m\x1b]0;t\x07\x1b]52;c;eA==\x07\x9b2J\u202e\u2066\u2028\r\x08\x7f".encode()
         + b"\xff\xc0\xaf\xed\xa0\x80\xe2\x82")
UNSAFE = "[\0-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029]"
REPORTS = ["summary", "hotspots", "top-down", "callstacks", "source", "launches", "counters"]


def result(name, file_name="a.hatchet"):
    """A Proton profile whose scope, kernel, metric, device, source path and source text hold `name`."""
    text = os.fsdecode(name)
    folder = new_directory()
    source = folder / f"{text.replace('/', '')}.py"
    source.write_bytes(b"one\n" + name + b"\nthree\n")
    lines = [{"frame": {"name": f"{path}:2@{text}"}, "metrics": {"num_stalled_samples": 500, "stalled_" + text: 500}}
             for path in (source, f"{text}/missing.py")]
    kernel = {"frame": {"name": text}, "metrics": {"count": 1, "time (ns)": 9, text: 1}, "children": lines}
    tree = {"frame": {"name": "ROOT"}, "children": [{"frame": {"name": text}, "children": [kernel]}]}
    devices = {"CUDA": {"0": {"arch": text, "num_sms": 1}}}
    (folder / file_name).write_bytes(os.fsencode(json.dumps([tree, devices], ensure_ascii=False)))
    return folder / file_name


def commands(path):
    return [["report", name, path] for name in REPORTS] + [
        ["doctor", path], ["diff", path, path],
        ["report", "hotspots", path, "--group-by", "function,source-line,module"]]


class Terminal(unittest.TestCase):
    """`hotpane` decodes strictly, so invalid UTF-8 fails every test here."""

    NAME = b"before" + NASTY + b"after"

    def test_reports(self):
        path = result(self.NAME, os.fsdecode(self.NAME.replace(b"/", b"")))
        for command in commands(path):
            for form in ["text", "csv", "json"]:
                with self.subTest(command[:2], format=form):
                    done = hotpane(*command, "--format", form)
                    self.assertNotRegex(done.stdout + done.stderr, UNSAFE)
                    if "counters" not in command and command[0] != "diff":
                        self.assertRegex(done.stdout, "before.+after")
                    if form == "json":
                        json.loads(done.stdout)

    def test_errors(self):
        name = os.fsdecode(self.NAME)
        foreign = new_directory() / name
        foreign.write_bytes(self.NAME)
        sound = result(b"k")
        for arguments in [["doctor", name], ["doctor", foreign], ["report", name, sound], [f"--{name}".replace("=", "")],
                          ["report", "hotspots", sound, "--sort", name],
                          ["report", "hotspots", sound, "--group-by", name]]:
            with self.subTest(ascii(arguments)):
                message = hotpane(*arguments, status=2).stderr
                self.assertRegex(message, "before.+after")
                self.assertNotRegex(message, UNSAFE)

    def test_sound_unicode_is_kept(self):
        self.assertEqual(hotspots(result("größe_行列".encode()), "computing-task")[0]["task"], "größe_行列")


class Spreadsheets(unittest.TestCase):
    def test_no_cell_is_a_formula(self):
        for name in ["=1+1", "+A1", "-A1+1", "@SUM(A1)", " \t=1+1", 'a",=1+1,"', "a\n=1+1"]:
            for command in commands(result(name.encode())):
                with self.subTest(name, command=command[:2]):
                    text = hotpane(*command, "--format", "csv").stdout
                    rows = list(csv.reader(io.StringIO(text)))
                    self.assertEqual({len(row) for row in rows}, {len(rows[0])})
                    for cell in (cell for row in rows for cell in row):
                        self.assertNotRegex(cell, r"^\s*([=+@]|-(?![\d.e+-]+$))")
