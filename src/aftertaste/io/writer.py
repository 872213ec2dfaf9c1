"""Writing tables, a batch at a time, in the format that a file's ending names."""

import io
import itertools
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import polars as pl
import polars.selectors as cs

from aftertaste._core.caller import option
from aftertaste._core.files import PathLike, check_output, replacing
from aftertaste._core.forks import check_not_forked
from aftertaste.data.reviews import Reviews
from aftertaste.errors import OptionError, OutputError
from aftertaste.io.databases.url import Database, is_url, parse_url, without_secrets
from aftertaste.io.databases.writing import IfExists, check_not_read, check_target, write_rows
from aftertaste.io.formats.formulas import escape_formulas
from aftertaste.io.formats.raw import as_json
from aftertaste.io.read_options import ReadOptions, Source
from aftertaste.io.sources import input_databases, input_files

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS, _CELL_DIGITS = 1_048_575, 16_384, 32_767, 15

Frames = Iterator[pl.DataFrame]
Destination = PathLike | Database | None


def write_table(
    frames: pl.DataFrame | Reviews | Iterable[pl.DataFrame],
    path: Destination,
    *,
    format: str | None = None,
    if_exists: IfExists = "fail",
) -> None:
    """Write a table. In CSV, TSV and xlsx, text that a spreadsheet would run is escaped.

    Parameters
    ----------
    frames : polars.DataFrame, Reviews or an iterable of frames that share their columns
        Synthetic `Reviews` get a `synthetic` column, which `read` takes as their label.
    path : path, URL or None
        A file is replaced only once the whole table is written. None or "-" is standard output.
        A database's URL ends in "?table=NAME", and is written in one transaction.
    format : {"csv", "tsv", "jsonl", "json", "parquet", "xlsx"}, optional
        By default the path's ending, and CSV for standard output.
    if_exists : {"fail", "append", "replace"}
        What to do where a database already has the table.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.write_table(at.generate(100), "reviews.jsonl")
    >>> len(at.read("reviews.jsonl"))
    100
    """
    check_not_forked()
    path = _checked(path, format, if_exists)
    if isinstance(frames, Reviews):
        frames = frames.labelled()
    batches = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    batches = itertools.chain([next(batches, pl.DataFrame())], batches)
    if isinstance(path, Database):
        write_rows(map(_flat, _slices(batches)), path, if_exists)
        return
    write = _WRITERS[output_format(path, format)]
    if path is None:
        sys.stdout.flush()
        with _standard_output() as file:
            write(batches, file)
            file.flush()
    else:
        with replacing(path) as scratch, scratch.open("wb") as file:
            write(batches, file)


def _checked(path: Destination, format: str | None, if_exists: str) -> Destination:
    path = parse_url(path) if is_url(path) else path
    if isinstance(path, Database):
        check_target(path, if_exists)
    elif if_exists != "fail":
        raise OptionError(
            f"{option('if_exists')} is for a table in a database. A file is always replaced."
        )
    else:
        output_format(path, format)
        if (path := None if str(path) == "-" else path) is not None:
            check_output(path)
    return path


def check_destination(
    path: Destination,
    source: Source,
    reading: ReadOptions,
    format: str | None = None,
    if_exists: str = "fail",
) -> None:
    """Refuse, before any work, a table that cannot be written or that would replace an input."""
    inputs = [source, [] if (items := reading.get("items")) is None else items]
    if isinstance(path, str | os.PathLike) and os.path.exists(path):  # noqa: PTH110 (a long name)
        check_output(path, input_files(inputs))
    path = _checked(path, format, if_exists)
    if isinstance(path, Database) and if_exists != "fail":
        for database in input_databases(inputs):
            check_not_read(path, database.at(reading.get("table")), reading.get("query"))


def _standard_output() -> AbstractContextManager[IO[bytes]]:
    # Under PYTHONUNBUFFERED the stream is raw, and would drop the end of a write in silence.
    if isinstance(sys.stdout.buffer, io.RawIOBase):
        return open(sys.stdout.fileno(), "wb", closefd=False)
    return nullcontext(sys.stdout.buffer)


def output_format(path: PathLike | None, format: str | None = None) -> str:
    """The format that `write_table` would use, so that a wrong ending is refused before work."""
    if path and (shown := without_secrets(path)) != str(path):
        raise OptionError(f"Cannot write to {shown}. Give the name of a file.")
    chosen = format or ("csv" if str(path or "-") == "-" else Path(path or "").suffix[1:].lower())
    chosen = {"ndjson": "jsonl", "pq": "parquet"}.get(chosen, chosen)
    if chosen not in _WRITERS:
        endings = ", ".join(f".{name}" for name in _WRITERS)
        raise OptionError(f"Cannot tell how to write {format or path}. End it in one of {endings}.")
    return chosen


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn into text the values that a cell cannot hold."""
    return frame.with_columns(
        *map(as_json, frame.select(cs.nested())),
        cs.binary().bin.encode("hex"),
        cs.duration().dt.to_string(),
        (cs.categorical() | cs.enum()).cast(pl.String),
    )


def _slices(frames: Frames) -> Frames:
    for frame in frames:
        yield from frame.iter_slices(50_000) if frame.height else [frame]


def _write_delimited(frames: Frames, file: IO[bytes], separator: str = ",") -> None:
    for number, frame in enumerate(_slices(frames)):
        cells = escape_formulas(_flat(frame))
        naive = cs.datetime(time_zone=None)
        cells = cells.with_columns(naive.dt.to_string("%Y-%m-%d %H:%M:%S%.f"))
        # Python does the writing, so that a full disk or a closed pipe is an ordinary OSError.
        buffer = io.BytesIO()
        cells.write_csv(buffer, separator=separator, include_header=number == 0)
        file.write(buffer.getbuffer())


def _json_lines(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.with_columns(cs.binary().bin.encode("hex")).write_ndjson(buffer)
    return buffer.getvalue()


def _write_json_lines(frames: Frames, file: IO[bytes]) -> None:
    file.writelines(map(_json_lines, _slices(frames)))


def _write_json(frames: Frames, file: IO[bytes]) -> None:
    file.write(b"[")
    for number, lines in enumerate(filter(None, map(_json_lines, _slices(frames)))):
        file.write((b",\n" if number else b"\n") + lines[:-1].replace(b"\n", b",\n"))
    file.write(b"\n]\n")


def _write_parquet(frames: Frames, file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    # Arrow passes names as C strings.
    frames = (frame.rename(lambda name: name.replace("\0", "\ufffd")) for frame in frames)
    first = next(frames)
    schema = first.head(0).to_arrow().schema
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for frame in itertools.chain([first], frames):
            for part in frame.iter_slices(100_000):
                writer.write_table(part.to_arrow().cast(schema))


def _write_sheet(frames: Frames, file: IO[bytes]) -> None:
    from xlsxwriter.exceptions import FileCreateError

    workbook = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="aftertaste-") as scratch:
        try:
            _fill_workbook(frames, workbook, scratch)
        except FileCreateError as error:
            # It wraps an OSError, whose frames hold a zip file that would complain at exit.
            traceback.clear_frames(error.args[0].__traceback__)
            raise error.args[0] from None
    file.write(workbook.getbuffer())


def _fill_workbook(frames: Frames, file: IO[bytes], scratch: str) -> None:
    import xlsxwriter

    options = {
        "tmpdir": scratch,
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with xlsxwriter.Workbook(file, options) as book:
        sheet, written = book.add_worksheet(), 0
        for frame in frames:
            cells = escape_formulas(_flat(frame))
            if written + cells.height > _SHEET_ROWS or cells.width > _SHEET_COLUMNS:
                raise _too_much_for_a_sheet()
            rows = cells.iter_rows() if written else [cells.columns, *cells.iter_rows()]
            for row in rows:
                for column, value in enumerate(row):
                    _write_cell(sheet, written, column, value)
                written += 1


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    if isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) > _CELL_DIGITS:
        value = str(value)  # As a number it would be rounded, and two ids could become one.
    if not isinstance(value, str):
        sheet.write(row, column, value)
    elif len(value.encode("utf-16-le")) > 2 * _CELL_CHARACTERS:  # Excel counts an emoji as two.
        raise _too_much_for_a_sheet()
    elif value.startswith("<r>") and value.endswith("</r>"):
        # XlsxWriter would copy this into the file as XML. It escapes the pieces of a rich string.
        sheet.write_rich_string(row, column, value[0], value[1], value[2:])
    else:
        # `write` would take the string "{=…}" for an array formula.
        sheet.write_string(row, column, value)


def _too_much_for_a_sheet() -> OutputError:
    return OutputError(
        f"A spreadsheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
        f"{_CELL_CHARACTERS:,} characters a cell (an emoji counts as two), and this table has "
        "more. Write .csv or .parquet instead."
    )


_WRITERS: dict[str, Callable[[Frames, IO[bytes]], None]] = {
    "csv": _write_delimited,
    "tsv": lambda frames, file: _write_delimited(frames, file, "\t"),
    "jsonl": _write_json_lines,
    "json": _write_json,
    "parquet": _write_parquet,
    "xlsx": _write_sheet,
}
