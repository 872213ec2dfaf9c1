"""Spreadsheets. Each sheet with anything on it is a table."""

import io
import logging
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace

import fastexcel
import polars as pl

from aftertaste._core.wording import quoted
from aftertaste.errors import InputError
from aftertaste.io import limits
from aftertaste.io.formats.grid import HEADER_ROWS, find_header, header_notes, tidy
from aftertaste.io.formats.raw import RawTable, numbered
from aftertaste.io.formats.workbook_xml import repaired
from aftertaste.io.streams import File, damaged

_DAMAGE = (
    fastexcel.FastExcelError,
    pl.exceptions.PolarsError,
    zipfile.BadZipFile,
    zlib.error,
    # How zipfile meets a corrupt flag, offset or length.
    RuntimeError,
    ValueError,
    EOFError,
)

# It warns of every empty column.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def open_sheets(file: File, wanted: Collection[str], only: str | None) -> list[RawTable]:
    content = file.content()
    try:
        if content.startswith(b"PK"):
            _check_workbook(file, zipfile.ZipFile(io.BytesIO(content)))
            content = repaired(file.name, content)
        book = fastexcel.read_excel(content)
        if only is not None and only not in book.sheet_names:
            raise InputError(f"{file.name} has no sheet {only!r}, only {quoted(book.sheet_names)}.")
        sheets = [only] if only is not None else book.sheet_names
        tables = {s: table for s in sheets if (table := _open_sheet(file.name, book, s, wanted))}
    except _DAMAGE as error:
        raise damaged(file.name, error) from error
    if len(tables) <= 1:
        return list(tables.values())
    return [replace(t, name=f"{file.name} (sheet {s})", found=True) for s, t in tables.items()]


def _check_workbook(file: File, archive: zipfile.ZipFile) -> None:
    if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        raise InputError(f"{file.name} is an archive inside another. Unpack the outer one first.")
    size = sum(member.file_size for member in archive.infolist())
    limits.check_expansion(file.name, file.size, size)
    limits.check_document(file.name, size)


def _open_sheet(
    name: str, book: fastexcel.ExcelReader, sheet: str, wanted: Collection[str]
) -> RawTable | None:
    top = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=HEADER_ROWS, dtypes="string")
    if not top.height or top.visible != "visible":
        return None
    limits.check_columns(name, top.width)
    rows = [[cell or "" for cell in row] for row in top.to_polars().iter_rows()]
    header = find_header(rows, wanted)
    above = header.row + header.present
    frame = pl.DataFrame(schema=dict.fromkeys(header.columns, pl.String))
    if above < len(rows):
        cells = book.load_sheet(sheet, header_row=None, skip_rows=above, schema_sample_rows=None)
        frame = cells.to_polars()
        frame.columns = header.columns
    chunk = tidy(numbered(frame.with_columns(map(_whole_numbers, frame)), above + 1), last=True)
    notes = header_notes(header, rows[: header.row])
    return RawTable(name, "spreadsheet", [chunk].__iter__, notes=notes, headed=header.present)


def _whole_numbers(column: pl.Series) -> pl.Series:
    """A spreadsheet holds every number as a float, but shows 17 and not 17.0."""
    if column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    return column
