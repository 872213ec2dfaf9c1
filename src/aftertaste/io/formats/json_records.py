"""JSON Lines, JSON arrays, and documents that wrap their rows."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste.errors import InputError
from aftertaste.io import column_names, limits
from aftertaste.io.formats.raw import Chunk, RawTable, flatten, frame_of, widen
from aftertaste.io.streams import TextStream, damaged

_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"?')
_SURROGATE = re.compile("[\ud800-\udfff]")
_BETWEEN_RECORDS = re.compile(r"[\s,]*")
_MOST_NESTED_FIELDS = 100
_MOST_CELLS = 40_000_000
_RECORDS_AT_ONCE = 20_000
_RECORDS_TO_INFER = 256
"""Polars takes time for each record in proportion to all the keys that it has met."""


def open_json(text: TextStream, head: str) -> RawTable:
    name = text.file.name
    if head.startswith("["):
        return RawTable(name, "JSON", partial(_array_chunks, text), keyed=True)
    first, *rest = re.split(r"[\r\n]", head, maxsplit=1)
    if rest and rest[0].lstrip().startswith("{") and not first.rstrip().endswith(("{", "[", ":")):
        return RawTable(name, "JSON Lines", partial(line_chunks, text), keyed=True)
    chunks = list(_document_chunks(text))
    return RawTable(name, "JSON", chunks.__iter__, keyed=True)


def line_chunks(text: TextStream, to_json: Callable[[bytes], bytes] = bytes) -> Iterator[Chunk]:
    name, line = text.file.name, 1
    schema = None
    for block, last in text.blocks():
        closed = block.endswith(b"\n")
        block = to_json(block if closed else block + b"\n")
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        if not closed and not last:
            raise limits.too_long(name, line + len(ends) - 1)
        chunk = _parse(name, block, ends, np.arange(line, line + len(ends)), schema)
        schema = chunk.frame.schema
        if not closed and chunk.frame.height - 1 in chunk.broken:
            raise damaged(name, f"line {chunk.lines[-1]} is not a whole record")
        if line == 1 and 2 * len(chunk.broken) > chunk.frame.height:
            raise damaged(name, f"line {chunk.lines[min(chunk.broken)]} is not a valid record")
        line += len(ends)
        yield chunk


def _parse(
    name: str, block: bytes, ends: Ints, lines: Ints, likely: pl.Schema | None = None
) -> Chunk:
    """Parse records that end at `ends`, one to a line."""
    _check_nesting(name, block, ends, lines)
    try:
        frame = _frame_like(block, likely) if likely and _is_dense(likely, len(ends)) else None
        frame = _frame(name, block, len(ends)) if frame is None else frame
        if frame.height == len(ends):
            return Chunk(frame, lines)
    except pl.exceptions.PolarsError:
        pass
    records: list[dict[str, Any]] = []
    kept, broken = [], {}
    for number, source in enumerate(block.decode().split("\n")[:-1]):
        if source := source.strip().lstrip("\ufeff").rstrip(","):
            try:
                record = _DECODER.decode(source)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                broken[len(records)], record = "not a valid record", {}
            records.append(record)
            kept.append(number)
    return Chunk(_mixed_frame(name, records), lines[kept], broken)


def _check_nesting(name: str, block: bytes, ends: Ints, lines: Ints) -> None:
    """Polars recurses without a limit, so depth is measured wherever brackets are many."""
    opens = (np.frombuffer(block, np.uint8) | 0x20) == ord("{")  # "[" differs in that one bit
    counts = np.diff(np.searchsorted(np.flatnonzero(opens), ends), prepend=0)
    for row in np.flatnonzero(counts > limits.NESTING):
        record = block[ends[row - 1] if row else 0 : ends[row]]
        marks = np.frombuffer(_STRING.sub(b"", record), np.uint8) | 0x20
        depth = np.cumsum((marks == ord("{")).astype(np.int32) - (marks == ord("}")))
        if depth.max(initial=0) > limits.NESTING:
            raise limits.too_deep(name, lines[row])


def _frame_like(block: bytes, schema: pl.Schema) -> pl.DataFrame | None:
    """Inferring a schema costs a whole parse, so try the last one and check that no key is lost."""
    try:
        frame = _read(block, schema)
    except pl.exceptions.PolarsError:
        return None
    data = np.frombuffer(block, np.uint8)
    colons = np.flatnonzero(data[:-2] == ord(":"))
    before = data[colons - 1]
    keyed = colons[(before == ord('"')) & (data[colons - 2] != ord("\\"))]
    starts = data[keyed + 1 + (data[keyed + 1] == ord(" "))]
    return frame if np.count_nonzero(starts != ord("n")) == sum(map(_filled, frame)) else None


def _filled(column: pl.Series) -> int:
    """How many keys in this column, its own included, have a value that is not null."""
    inner = column
    while isinstance(inner.dtype, pl.List):
        inner = inner.explode()
    fields = inner.struct.unnest() if isinstance(inner.dtype, pl.Struct) else ()
    return column.count() + sum(map(_filled, fields))


def _frame(name: str, block: bytes, rows: int) -> pl.DataFrame:
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
    cuts = [0, *(ends[_RECORDS_TO_INFER:-1:_RECORDS_TO_INFER] + 1).tolist(), len(block)]
    types: dict[str, pl.DataType] = {}
    for start, stop in pairwise(cuts):
        schema = pl.scan_ndjson(block[start:stop], infer_schema_length=None).collect_schema()
        widen(types, schema)
        limits.check_columns(name, len(types))
        # A map with free keys, such as a product's details, would become thousands of columns.
        types |= {key: pl.String() for key in schema if _fields(types[key]) > _MOST_NESTED_FIELDS}
    # Parquet cannot hold a record with no fields, so that too is kept as text.
    types |= {key: pl.String() for key, dtype in types.items() if "Struct({})" in str(dtype)}
    if not _is_dense(types, rows):
        raise InputError(f"The records of {name} share few keys. Give each review the same keys.")
    return _read(block, types)


def _read(block: bytes, types: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """One 3.0 makes floats of a column of ids, so those that a float would round become text."""
    frame = pl.read_ndjson(block, schema=types)
    rounded = {
        column.name: _floats_as_text(column.dtype)
        for column in frame
        if any(
            inner.dtype.is_float() and (inner.abs() >= 2**53).any()
            for inner in flatten(column.to_frame())
        )
    }
    return pl.read_ndjson(block, schema={**types, **rounded}) if rounded else frame


def _floats_as_text(dtype: Any) -> pl.DataType:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _floats_as_text(field.dtype) for field in dtype.fields})
    return pl.String() if dtype.is_float() else dtype


def _is_dense(types: Mapping[str, pl.DataType], rows: int) -> bool:
    return rows * sum(map(_fields, types.values())) <= _MOST_CELLS


def _fields(dtype: Any) -> int:
    if isinstance(dtype, pl.Struct):
        return sum(_fields(field.dtype) for field in dtype.fields)
    return _fields(dtype.inner) if isinstance(dtype, pl.List) else 1


def _mixed_frame(name: str, records: list[dict[str, Any]]) -> pl.DataFrame:
    """Build a frame a column at a time, keeping as text each column whose types clash."""
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_columns(name, len(keys))
    columns = {}
    for key in keys:
        block = b"".join(_line({"value": record.get(key)}) for record in records)
        try:
            column = _frame(name, block, len(records) * len(keys) // 10)["value"]
        except pl.exceptions.PolarsError:
            texts = (r.get(key) for r in records)
            column = pl.Series([v if v is None else _as_text(v) for v in texts], dtype=pl.String)
        columns[_SURROGATE.sub("\ufffd", key)] = column
    return frame_of(columns, len(records))


def _as_text(value: object) -> str:
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else _line(value).decode()[:-1]


def _line(record: object) -> bytes:
    try:
        return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError:  # half an emoji, or an integer beyond 64 bits
        return _SURROGATE.sub("\ufffd", json.dumps(record, ensure_ascii=False)).encode() + b"\n"


def _chunks(name: str, records: Iterable[tuple[object, int]]) -> Iterator[Chunk]:
    sources: list[bytes] = []
    lines: list[int] = []

    def parsed() -> Chunk:
        ends = np.cumsum([len(source) for source in sources], dtype=np.int64) - 1
        return _parse(name, b"".join(sources), ends, np.array(lines, np.int64))

    for record, line in records:
        if len(sources) == _RECORDS_AT_ONCE:
            yield parsed()
            sources, lines = [], []
        sources.append(_line(record))
        lines.append(line)
    if sources:
        yield parsed()


def _values(
    name: str, blocks: Iterable[tuple[bytes, bool]], array: bool
) -> Iterator[tuple[Any, int]]:
    """The values in an array, or side by side, each with its line."""
    pending, line, inside = "", 1, False
    for block, last in blocks:
        source, position = pending + block.decode(), 0
        while True:
            start = _BETWEEN_RECORDS.match(source, position).end()  # type: ignore[union-attr]
            line, position = line + source.count("\n", position, start), start
            if start == len(source):
                break
            if array and source[start] == "[]"[inside]:
                inside, position = not inside, start + 1
                continue
            try:
                value, position = _DECODER.raw_decode(source, start)
            except RecursionError:
                raise limits.too_deep(name, line) from None
            except ValueError as error:
                if not last and len(source) - start <= limits.REVIEW_BYTES:
                    break
                at = line + source.count("\n", start, getattr(error, "pos", start))
                if not last and "Unterminated" in str(error):
                    raise limits.too_long(name, at) from None
                raise damaged(name, f"line {at} is not valid JSON") from None
            yield value, line
            line += source.count("\n", start, position)
        pending = source[position:]
    if inside:
        raise damaged(name, "its array never closes")


def _array_chunks(text: TextStream) -> Iterator[Chunk]:
    return _by_row(_chunks(text.file.name, _values(text.file.name, text.blocks(), array=True)))


def _by_row(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Number records in order where they share a line, since that line would say nothing."""
    rows = 0
    for chunk in chunks:
        count = len(chunk.lines)
        shared = count > 1 and chunk.lines[0] == chunk.lines[1]
        yield replace(chunk, lines=np.arange(rows, rows + count) + 1) if shared else chunk
        rows += count


def _document_chunks(text: TextStream) -> Iterator[Chunk]:
    name, content = text.file.name, bytearray()
    for block, _ in text.blocks():
        content += block
        limits.check_document(name, len(content))
    values = list(_values(name, [(bytes(content), True)], array=False))
    if len(values) == 1:
        values = [(record, 1) for record in _rows_within(name, values[0][0], 0) or [values[0][0]]]
    return _by_row(_chunks(name, values))


def _rows_within(name: str, value: Any, depth: int) -> list[Any]:
    """The longest table inside a document: a list of records, or one of pandas' layouts."""
    if depth > limits.NESTING:
        raise limits.too_deep(name, 1)
    if isinstance(value, list):
        return value if value and isinstance(value[0], dict) else []
    if not isinstance(value, dict) or not value:
        return []
    parts, familiar = list(value.values()), [key for key in value if column_names.is_familiar(key)]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        columns, rows = list(map(str, value["columns"])), value["data"]
        return [dict(zip(columns, r, strict=False)) if isinstance(r, list) else r for r in rows]
    numbered = isinstance(parts[0], dict) and next(iter(parts[0]), "") == "0"
    if (len(familiar) > 1 or numbered) and all(isinstance(part, list | dict) for part in parts):
        cells = [list(part.values()) if isinstance(part, dict) else part for part in parts]
        if len(set(map(len, cells))) == 1 and not any(isinstance(c, dict) for c in cells[0]):
            return [dict(zip(value, row, strict=True)) for row in zip(*cells, strict=True)]
    rows = max((_rows_within(name, part, depth + 1) for part in parts), key=len)
    if rows and any(map(column_names.is_familiar, rows[0])):
        return rows
    keyed_by_id = not familiar and len(parts) > 1 and all(isinstance(p, dict) for p in parts)
    return parts if keyed_by_id else [] if len(familiar) > 1 else rows
