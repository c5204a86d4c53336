"""Draws the text of a terminal, with its colour sequences, as a picture."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Iterator, Optional

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

FONT_SIZE = 15
WIDTH, HEIGHT, BASELINE = 9, 19, 14
MARGIN = 10
# Few steps of smoothing keep a picture within 256 colours, and so small.
SMOOTHING_STEPS = 7

BASIC_COLOURS = (
    "000000 cd3131 0dbc79 e5e510 2472c8 bc3fbc 11a8cd e5e5e5 "
    "666666 f14c4c 23d18b f5f543 3b8eea d670d6 29b8db ffffff"
).split()

SHADES = {"░": 64, "▒": 128, "▓": 192}
# Left, top, right and bottom, in eighths of a cell.
BLOCKS = {
    **{block: (0, 7 - i, 8, 8) for i, block in enumerate("▁▂▃▄▅▆▇█")},
    **{block: (0, 0, i + 1, 8) for i, block in enumerate("▏▎▍▌▋▊▉")},
    "▀": (0, 0, 8, 4),
    "▔": (0, 0, 8, 1),
    "▐": (4, 0, 8, 8),
    "▕": (7, 0, 8, 8),
}
# The sides that a box character reaches: left, right, up, down.
ARMS = dict(zip("─│┌┐└┘├┤┬┴┼", "lr ud rd ld ru lu rud lud lrd lru lrud".split()))


@dataclass(frozen=True)
class Scheme:
    ink: Colour
    paper: Colour


DARK = Scheme(ink=(220, 223, 228), paper=(24, 26, 31))
LIGHT = Scheme(ink=(32, 34, 38), paper=(255, 255, 255))


@dataclass(frozen=True)
class Style:
    ink: Optional[Colour] = None
    is_bold: bool = False
    is_reversed: bool = False


def indexed_colour(index: int) -> Colour:
    if index < 16:
        red, green, blue = bytes.fromhex(BASIC_COLOURS[index])
    elif index < 232:
        steps = ((index - 16) // unit % 6 for unit in (36, 6, 1))
        red, green, blue = (55 + 40 * step if step else 0 for step in steps)
    else:
        red = green = blue = 8 + 10 * (index - 232)
    return red, green, blue


def restyled(style: Style, parameters: str) -> Style:
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            style = Style()
        elif code in (1, 22):
            style = replace(style, is_bold=code == 1)
        elif code in (7, 27):
            style = replace(style, is_reversed=code == 7)
        elif 30 <= code <= 37 or 90 <= code <= 97:
            style = replace(style, ink=indexed_colour(code % 10 + (8 if code >= 90 else 0)))
        elif code == 38 and next(codes) == 5:
            style = replace(style, ink=indexed_colour(next(codes)))
        elif code == 39:
            style = replace(style, ink=None)
        elif code != 49:
            raise ValueError(f"the style {parameters} cannot be drawn")
    return style


def cells(screen: str) -> Iterator[tuple[int, int, str, Style]]:
    style = Style()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for parameters, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                yield column, row, character, style
                column += 1
            else:
                style = restyled(style, parameters)


@lru_cache(maxsize=None)
def glyph(character: str, is_bold: bool) -> Image.Image:
    """A cell's mask. A font's blocks and lines leave seams, so those are drawn by rule."""
    mask = Image.new("L", (WIDTH, HEIGHT), SHADES.get(character, 0))
    pen = ImageDraw.Draw(mask)
    if character in BLOCKS:
        left, top, right, bottom = (
            round(eighths * size / 8) for eighths, size in zip(BLOCKS[character], (WIDTH, HEIGHT) * 2)
        )
        mask.paste(255, (left, top, right, bottom))
    elif character in ARMS:
        x, y = WIDTH // 2, HEIGHT // 2
        ends = {"l": (0, y), "r": (WIDTH, y), "u": (x, 0), "d": (x, HEIGHT)}
        for arm in ARMS[character]:
            pen.line([(x, y), ends[arm]], fill=255)
    elif character not in SHADES:
        font = ImageFont.truetype(f"DejaVuSansMono{'-Bold' if is_bold else ''}.ttf", FONT_SIZE)
        pen.text((0, BASELINE), character, fill=255, font=font, anchor="ls")
    step = 255 / SMOOTHING_STEPS
    return mask.point(lambda value: round(round(value / step) * step))


def draw(screen: str, columns: int, rows: int, scheme: Scheme) -> Image.Image:
    size = (columns * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN)
    picture = Image.new("RGB", size, scheme.paper)
    for column, row, character, style in cells(screen):
        x, y = MARGIN + column * WIDTH, MARGIN + row * HEIGHT
        box = (x, y, x + WIDTH, y + HEIGHT)
        ink = style.ink or scheme.ink
        if style.is_reversed:
            picture.paste(ink, box)
            ink = scheme.paper
        picture.paste(ink, box, glyph(character, style.is_bold))
    return picture.quantize(256)
