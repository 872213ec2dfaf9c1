"""Two repairs to a workbook's XML, for what the library that parses it does not handle.

It ignores number formats, so a cell shown as 11.5% would be 0.115. And it holds every cell up to
the furthest, so one stray cell in the last row would take gigabytes.
"""

import io
import re
import zipfile
from collections.abc import Callable, Collection

import numpy as np

from aftertaste.errors import InputError
from aftertaste.io import limits

_PERCENT_FORMATS = {b"9", b"10"}
"""The built-in ones, 0% and 0.00%."""
_FILLED_CELL = re.compile(rb'(<(?:\w+:)?c r=")([A-Z]{1,3})(\d{1,9})(?="[^>]*(?<!/)>)')
_ODS_PERCENT = re.compile(rb'(office:value-type="percentage" office:value=")([-+.\deE]+)')
_SMALL_AREA = 1_000_000
_WIDEST_GAP = 10


def repaired(name: str, content: bytes) -> bytes:
    """The workbook with percentages as they are shown, and far cells moved in."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = archive.namelist()
    styles = _percent_styles(archive.read("xl/styles.xml")) if "xl/styles.xml" in members else []
    changed = {}
    for member in members:
        if member == "content.xml":
            changed[member] = _ODS_PERCENT.sub(_as_percentage, archive.read(member))
        elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
            sparse = _area(archive, member) > max(_SMALL_AREA, archive.getinfo(member).file_size)
            if styles or sparse:
                sheet = _as_shown(archive.read(member), styles)
                changed[member] = _without_gaps(name, sheet) if sparse else sheet
    if not changed:
        return content
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        for member in members:
            copy.writestr(member, changed.get(member) or archive.read(member))
    return packed.getvalue()


def _percent_styles(styles: bytes) -> list[int]:
    formats = set(_PERCENT_FORMATS)
    for tag in re.findall(rb"<(?:\w+:)?numFmt [^>]*>", styles.partition(b"cellXfs")[0]):
        # A quoted or escaped sign is only decoration.
        if b"%" in re.sub(rb"&quot;.*?&quot;|\\.", b"", tag):
            formats.add(_format_id(tag))
    cells = styles.partition(b"cellXfs")[2].partition(b"cellXfs>")[0]
    tags = re.findall(rb"<(?:\w+:)?xf\b[^>]*>", cells)
    return [number for number, tag in enumerate(tags) if _format_id(tag) in formats]


def _format_id(tag: bytes) -> bytes:
    return tag.partition(b'numFmtId="')[2].partition(b'"')[0]


def _as_shown(sheet: bytes, styles: list[int]) -> bytes:
    if not styles:
        return sheet
    chosen = b"|".join(b"%d" % style for style in styles)
    formula = rb"(?:<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>))?"
    cell = rb'( s="(?:%s)"(?: t="n")?>%s<(?:\w+:)?v>)([-+.\deE]+)' % (chosen, formula)
    return re.sub(cell, _as_percentage, sheet)


def _as_percentage(match: re.Match[bytes]) -> bytes:
    return match[1] + b"%.14g" % (100 * float(match[2]))


def _column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])))


def _letters(number: int) -> bytes:
    return _letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""


def _area(archive: zipfile.ZipFile, member: str) -> int:
    """The cells up to a sheet's far corner, or a bound on them if the sheet does not declare it."""
    with archive.open(member) as part:
        start = part.read(4096)
        if corner := re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', start):
            return _column_number(corner[1]) * int(corner[2])
        sheet = start + part.read()
    last_row = re.match(rb'row r="(\d{1,9})', sheet[sheet.rfind(b'row r="') :][:20])
    letters = 1 + sum(bool(re.search(rb'c r="[A-Z]{%d}' % n, sheet)) for n in (2, 3))
    return _column_number(b"Z" * letters) * int(last_row[1]) if last_row else 0


def _without_gaps(name: str, sheet: bytes) -> bytes:
    letters, numbers = set(), set()
    for cell in _FILLED_CELL.finditer(sheet):
        letters.add(cell[2])
        numbers.add(cell[3])
    columns, rows = _drawn_in(letters, _column_number), _drawn_in(numbers, int)
    if max(columns.values(), default=0) * max(rows.values(), default=0) > limits.SHEET_CELLS:
        raise InputError(
            f"A sheet of {name} spreads over more than the limit of {limits.SHEET_CELLS:,} cells. "
            "Clear the cells far from the table, or save it as CSV."
        )
    spelled = {old: _letters(new) for old, new in columns.items()}
    return _FILLED_CELL.sub(lambda c: b"%s%s%d" % (c[1], spelled[c[2]], rows[c[3]]), sheet)


def _drawn_in(places: Collection[bytes], number: Callable[[bytes], int]) -> dict[bytes, int]:
    """Small gaps stay, so that rows near the top keep their numbers in messages."""
    ordered = sorted(places, key=number)
    steps = np.diff([0, *map(number, ordered)]).clip(max=_WIDEST_GAP)
    return dict(zip(ordered, np.cumsum(steps).tolist(), strict=True))
