"""From a chunk of raw rows to clean columns, short of what needs the whole column."""

import numpy as np
import polars as pl

from aftertaste.data.read_report import LeftOut
from aftertaste.data.schema import COLUMNS, NUMBER_FACTS
from aftertaste.io import limits
from aftertaste.io.clean import values
from aftertaste.io.clean.chunk import ParsedChunk, composed_item
from aftertaste.io.clean.dates import parse_times
from aftertaste.io.clean.texts import join_texts
from aftertaste.io.formats.raw import Chunk, RawTable, flatten, null_strings
from aftertaste.io.infer.mapping import ColumnMapping

_NO_VINTAGE = (0, 1001, 9999)
_ROUNDED = "a long id that was rounded, as spreadsheets do; export the column again as text"


def readable(chunk: Chunk) -> Chunk:
    """The chunk without its broken rows, and with nested fields as columns."""
    if not chunk.broken:
        return Chunk(flatten(chunk.frame), chunk.lines)
    kept = np.ones(chunk.frame.height, bool)
    kept[list(chunk.broken)] = False
    return Chunk(flatten(chunk.frame.filter(kept)), chunk.lines[kept])


def parse_chunk(
    chunk: Chunk,
    table: RawTable,
    mapping: ColumnMapping,
    missing: tuple[str, ...],
    only: set[str] | None = None,
) -> ParsedChunk:
    rows = readable(chunk)
    parsed = ParsedChunk(table.name, rows.lines.astype(np.uint32))
    for reason in dict.fromkeys(chunk.broken.values()):
        lines = sorted(int(chunk.lines[row]) for row, why in chunk.broken.items() if why == reason)
        parsed.left_out.append(LeftOut(table.name, reason, None, lines))

    def cells(column: str) -> pl.Series:
        return rows.frame[column] if column in rows.frame else null_strings(len(rows.lines))

    kinds = mapping.features | mapping.kept
    zero = mapping.export is not None and mapping.export.zero_is_unrated
    for name, sources in mapping.sources.items():
        if only is not None and name not in only:
            continue
        if name == "text":
            column = _text(parsed, {c: cells(c) for c in sources}, mapping.text_fields)
        elif name == "time":
            column = _time(parsed, [cells(source) for source in sources])
        elif name == "rating" or name in mapping.aspects:
            codes, words = (*missing, "0") if zero else missing, mapping.rating_words.get(name)
            column = _rating(parsed, name, cells(sources[0]), codes, words)
        elif name in NUMBER_FACTS or kinds.get(name) == "number":
            column = _amount(parsed, name, cells(sources[0]), sources[0] in mapping.decimal_commas)
            if name == "price" and zero:
                column = values.nulled(column, column == 0)
            elif name == "abv" and mapping.abv_shares:
                column = (column * 100).round(10)
        elif name in ("user", "item"):
            column = _id(parsed, name, cells(sources[0]), mapping.nobody)
        elif name in mapping.kept:
            column = values.strings(cells(sources[0])).str.strip_chars().replace("", None)
        else:
            column = values.labels(cells(sources[0]))
        parsed.columns[name] = column
    if only is None:
        parsed.columns |= composed_item(parsed.columns, mapping.sources)
        for name, value in mapping.constants.items():
            parsed.columns[name] = pl.repeat(value, len(rows.lines), dtype=pl.String, eager=True)
    return parsed


def _id(parsed: ParsedChunk, name: str, cells: pl.Series, nobody: tuple[str, ...]) -> pl.Series:
    ids = values.ids(cells, nobody if name == "user" else ())
    if ids.null_count() > cells.null_count():
        parsed.report(name, _ROUNDED, values.are_rounded(cells).arg_true(), cells)
    return ids


def _text(parsed: ParsedChunk, parts: dict[str, pl.Series], fields: dict[str, str]) -> pl.Series:
    parts = {column: values.strings(part) for column, part in parts.items()}
    for part in parts.values():
        if len(long := (part.str.len_bytes() > limits.REVIEW_BYTES).arg_true()):
            raise limits.too_long(parsed.file, int(parsed.lines[long[0]]))
    return join_texts(parts, fields)


def _time(parsed: ParsedChunk, choices: list[pl.Series]) -> pl.Series:
    cells = choices[0]
    for later in choices[1:]:
        cells = values.strings(cells).replace("", None).fill_null(values.strings(later))
    times, parsed.day_first = parse_times(cells)
    either = times if parsed.day_first is None else times.fill_null(parsed.day_first)
    parsed.report("time", "not a date", values.unreadable(cells, either), cells)
    return times


def _rating(
    parsed: ParsedChunk,
    name: str,
    cells: pl.Series,
    missing: tuple[str, ...],
    words: dict[str, float] | None,
) -> pl.Series:
    cells = values.without(cells, [code for code in missing if not values.parse_rating(code)])
    ratings, tops = values.ratings(cells, words)
    parsed.report(name, "not a rating", values.unreadable(cells, ratings), cells)
    codes = [code[0] for code in map(values.parse_rating, missing) if code]
    ratings = values.nulled(ratings, ratings.is_in(codes)) if codes else ratings
    if tops is not None:
        parsed.tops[name] = tops
    return ratings


def _amount(parsed: ParsedChunk, name: str, cells: pl.Series, decimal_comma: bool) -> pl.Series:
    numbers = values.amounts(cells, decimal_comma)
    unreadable = values.unreadable(cells, numbers)
    if name != "year":
        parsed.report(name, "not a number", unreadable, cells)
        return numbers
    numbers = values.nulled(numbers, numbers.is_in(list(map(float, _NO_VINTAGE))))
    odd = ~numbers.is_between(-3000, 2200) | (numbers % 1 != 0)
    parsed.report(name, "not a year", unreadable.append(odd.arg_true()).sort(), cells)
    return values.nulled(numbers, odd).cast(COLUMNS["year"])
