"""Telling a file's format from its content, whatever its name says."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from urllib.parse import unquote

import polars as pl

from aftertaste._core.caller import option
from aftertaste.errors import InputError
from aftertaste.io import column_names, limits
from aftertaste.io.formats.arrow import BATCH_ROWS
from aftertaste.io.formats.delimited import open_delimited
from aftertaste.io.formats.json_records import open_json
from aftertaste.io.formats.parquet import open_parquet
from aftertaste.io.formats.raw import Chunk, RawTable, numbered
from aftertaste.io.read_options import ReadSettings
from aftertaste.io.streams import File, TextStream

_HEAD_CHARACTERS = 200_000
_EXPORT = "Export the reviews as CSV, JSON Lines or Parquet"
_OTHER_KINDS = (
    (rb'....\0{4}\{"', "a model", "Give a file of reviews here, and the model as MODEL"),
    (rb"SQLite format 3|.{8}DUCK", "a database, packed or piped", "Give its own file"),
    (rb"PGDMP|....Standard (Jet|ACE)", "a database", _EXPORT),
    (rb"\x80[\x02-\x05]", "a Python pickle", _EXPORT),
    (rb"ARROW1", "an Arrow file", _EXPORT),
    (rb"%PDF", "a PDF", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8", "a picture", _EXPORT),
    (rb".{257}ustar|7z\xbc\xaf|Rar!", "a tar, 7z or rar archive", "Unpack it first"),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml)", "a web page or XML", _EXPORT),
    (rb"version https://git", "a Git LFS pointer", "Fetch the file itself with `git lfs pull`"),
    (
        rb"\s*((#|//|/\*|```)[^\n]*\n[\r\n]*)+[\[{]",
        "JSON with comments above it",
        "Remove those lines",
    ),
    (rb"(?!\xff\xfe|\xfe\xff).*\0\0\0", "a binary file", _EXPORT),
)
"""How files start that are given by mistake, what they are, and the remedy."""
_PARTITION = re.compile(r"(\w+)=(.*)")
_KEY_LINE = re.compile(r"([\w./-]{1,64}|\w[\w ]{1,30}):(?: |$)")


def open_tables(
    part: File | pl.DataFrame, settings: ReadSettings, wanted: Collection[str]
) -> list[RawTable]:
    """The tables in a file: none if it is empty, and one for each sheet of a spreadsheet."""
    if isinstance(part, pl.DataFrame):
        return [_frame_table(part)]
    start = part.head(4096)
    magic = start[:4]
    if magic == b"PAR1":
        tables = [open_parquet(part)]
    elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from aftertaste.io.formats.sheets import open_sheets

        tables = open_sheets(part, wanted, settings.sheet)
    else:
        tables = _open_text(part, start, settings, wanted)
    if (part.found or magic == b"PAR1") and (partitions := _partitions(part.name)):
        tables = [table.mapped(partial(_with_constants, partitions)) for table in tables]
    return [replace(t, found=True, stem=part.stem) for t in tables] if part.found else tables


def _partitions(path: str) -> dict[str, str | None]:
    """The columns that are stored in the names of folders, as in "item=b1/part-0.parquet"."""
    matches = itertools.takewhile(bool, map(_PARTITION.fullmatch, PurePath(path).parts[-2::-1]))
    return {
        match[1]: None if match[2] == "__HIVE_DEFAULT_PARTITION__" else unquote(match[2])
        for match in filter(None, matches)
    }


def _with_constants(constants: dict[str, str | None], chunk: Chunk) -> Chunk:
    new = {name: pl.lit(v, pl.String) for name, v in constants.items() if name not in chunk.frame}
    return replace(chunk, frame=chunk.frame.with_columns(**new))


def _frame_table(frame: pl.DataFrame) -> RawTable:
    limits.check_columns("The frame", frame.width)
    return RawTable("the frame", "frame", partial(_slices, frame), whole=partial(numbered, frame))


def _slices(frame: pl.DataFrame) -> Iterator[Chunk]:
    for start in range(0, frame.height or 1, 4 * BATCH_ROWS):
        yield numbered(frame.slice(start, 4 * BATCH_ROWS), start + 1)


def _open_text(
    file: File, start: bytes, settings: ReadSettings, wanted: Collection[str]
) -> list[RawTable]:
    for pattern, kind, remedy in _OTHER_KINDS[: -1 if settings.encoding else None]:
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"{file.name} is {kind}, not a table of reviews. {remedy}.")
    text = TextStream.of(file, settings.encoding)
    if not (head := text.head(_HEAD_CHARACTERS)).strip():
        return []
    table = _text_table(text, head, settings.separator, wanted)
    if text.encoding in ("utf-8", "utf-8-sig"):
        return [table]
    advice = f"; if letters look wrong, name another with {option('encoding')}"
    doubt = "" if settings.encoding else advice
    notes = (*table.notes, f"The text is read as {text.encoding}{doubt}.")
    return [replace(table, format=f"{table.format}, {text.encoding}", notes=notes)]


def _text_table(
    text: TextStream, head: str, separator: str | None, wanted: Collection[str]
) -> RawTable:
    start = head.lstrip()
    if separator:
        return open_delimited(text, head, wanted, separator)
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
