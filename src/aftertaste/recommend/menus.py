"""Telling a menu of plain lines from a table, and reading it."""

import csv
import re
from contextlib import ExitStack
from dataclasses import replace

import polars as pl

from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.io import ReadOptions, Source, column_names, read
from aftertaste.io.sources import open_source
from aftertaste.io.streams import File, TextStream

MAX_LINES = 100_000
_MAX_CHARACTERS = 20_000_000
_BINARY = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r"""\s*(\[\s*[\[{"\]]|\{\s*["'])""")
_ITEM_HEADINGS = frozenset(
    name for role in ("item", "item_name", "name", "title") for name in column_names.ROLES[role]
)


def read_menu(source: Source, schema: Schema, reading: ReadOptions) -> list[str] | pl.DataFrame:
    """The lines of a plain text file, or the clean table of any other source."""
    with ExitStack() as stack:
        parts = list(open_source(source, stack))
        if len(parts) == 1 and isinstance(first := parts[0], File):
            if (
                "item" not in reading
                and (lines := _plain_lines(first, schema, reading)) is not None
            ):
                return lines
            if source == "-" and first.path:
                source = first.path  # Standard input can be read only once.
        # A menu's own ratings, such as a site's averages, play no part.
        return read(source, like=replace(schema, personal=False), **reading).table


def lines_of(text: str) -> list[str]:
    lines = [line for line in text.splitlines() if any(map(str.isalnum, line))]
    if len(lines) > MAX_LINES:
        raise InputError(f"A menu has at most {MAX_LINES:,} lines. Give it in parts.")
    return lines


def _plain_lines(file: File, schema: Schema, reading: ReadOptions) -> list[str] | None:
    if file.head(4) in _BINARY:
        return None
    text = TextStream.of(file, reading.get("encoding")).head(_MAX_CHARACTERS + 1)
    if _JSON.match(text):
        return None
    heading = text.lstrip()[:10_000].partition("\n")[0]
    cells = [cell.strip('" \r') for cell in re.split(r"[,;\t|]", heading)]
    trained = {*schema.sources.get("item", ()), *schema.sources.get("item_name", ())}
    is_headed = any(c in trained or _ITEM_HEADINGS & {*column_names.keys(c)} for c in cells)
    if is_headed and len(cells) > 1:
        return None
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{file.name} is too long for a menu. Give it in parts.")
    # A spreadsheet quotes the cells of a lone column that hold a comma.
    lines = lines_of(text)[is_headed:]
    return [
        next(csv.reader([s]))[0] if re.fullmatch(r'"([^"]|""){1,999}"', s) else s for s in lines
    ]
