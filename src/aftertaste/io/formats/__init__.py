"""Telling a file's format from its content, whatever its name says."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from aftertaste.errors import InputError
from aftertaste.io import column_names, limits
from aftertaste.io.formats.delimited import open_delimited
from aftertaste.io.formats.json_records import open_json
from aftertaste.io.formats.parquet import BATCH_ROWS, open_parquet
from aftertaste.io.formats.raw import Chunk, RawTable, numbered
from aftertaste.io.read_options import ReadSettings
from aftertaste.io.sources import stem
from aftertaste.io.streams import File, TextStream

_HEAD_CHARACTERS = 200_000
_NO_TABLE = re.compile(r"(?i)<(!doctype|html|\?xml)|%PDF|version https://git|(```|//).*\s+[\[{]")
_KEY_LINE = re.compile(r"([\w./-]{1,64}|\w[\w ]{1,30}):(?: |$)")


def open_tables(
    part: File | pl.DataFrame, settings: ReadSettings, wanted: Collection[str]
) -> list[RawTable]:
    """The tables in a file: none if it is empty, and one for each sheet of a spreadsheet."""
    if isinstance(part, pl.DataFrame):
        return [_frame_table(part)]
    magic = part.head(4)
    if magic == b"PAR1":
        tables = [open_parquet(part)]
    elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from aftertaste.io.formats.sheets import open_sheets

        tables = open_sheets(part, wanted, settings.sheet)
    else:
        text = TextStream.of(part, settings.encoding)
        head = text.head(_HEAD_CHARACTERS)
        tables = [_open_text(text, head, wanted)] if head.strip() else []
        if text.encoding != "utf-8":
            tables = [replace(table, format=f"{table.format}, {text.encoding}") for table in tables]
    return [replace(t, found=True, stem=stem(part.name)) for t in tables] if part.found else tables


def _frame_table(frame: pl.DataFrame) -> RawTable:
    limits.check_columns("The frame", frame.width)
    return RawTable("the frame", "frame", partial(_slices, frame), whole=partial(numbered, frame))


def _slices(frame: pl.DataFrame) -> Iterator[Chunk]:
    for start in range(0, frame.height or 1, 4 * BATCH_ROWS):
        yield numbered(frame.slice(start, 4 * BATCH_ROWS), start + 1)


def _open_text(text: TextStream, head: str, wanted: Collection[str]) -> RawTable:
    start = head.lstrip()
    if start.count("\0", 0, 400) > 8 or _NO_TABLE.match(start):
        raise InputError(
            f"{text.file.name} is not a table in a format that can be read. Unpack it if it is a "
            "tar archive, or save it as CSV (UTF-8), JSON, Parquet or xlsx."
        )
    if re.match(r"\{\s*[ub]?'", start):
        from aftertaste.io.formats.dict_lines import open_dict_lines

        return open_dict_lines(text)
    if re.match(r'\{\s*["}]|\[\s*[\[{\]]', start):
        return open_json(text, start)
    if keys := _snap_keys(start):
        from aftertaste.io.formats.snap import open_snap

        return open_snap(text, keys)
    return open_delimited(text, head, wanted)


def _snap_keys(head: str) -> list[str]:
    if not _KEY_LINE.match(head):
        return []
    lines = [line for line in head.splitlines() if line.strip()]
    counts = Counter(match[1] for line in lines if (match := _KEY_LINE.match(line)))
    records = next(iter(counts.values()), 0)
    # "Aroma: pine" at the start of a line of text is no key.
    families = {
        key.split("/")[0] + "/" for key, n in counts.items() if "/" in key and 2 * n >= records
    }
    if families:
        keys = [key for key in counts if key.startswith(tuple(families))]
    else:
        familiar = {key for key in counts if key.islower() and column_names.is_familiar(key)}
        keys = [key for key, n in counts.items() if 2 * n >= records or key in familiar]
    mostly_keys = 2 * sum(counts[key] for key in keys) > len(lines)
    return keys if mostly_keys and len(keys) > 1 else []
