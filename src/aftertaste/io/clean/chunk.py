"""From a chunk of raw rows to clean columns, short of the decisions that need the whole column."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste.data.read_report import LeftOut
from aftertaste.data.schema import COLUMNS
from aftertaste.io import limits
from aftertaste.io.clean import values
from aftertaste.io.clean.dates import parse_times
from aftertaste.io.clean.markup import clean_text
from aftertaste.io.formats.raw import Chunk, RawTable, flatten
from aftertaste.io.infer import column_names as names
from aftertaste.io.infer.mapping import ColumnMapping, item_qualifiers

_NO_VINTAGE = (0, 1001, 9999)


@dataclass
class ParsedChunk:
    file: str
    lines: Ints
    columns: dict[str, pl.Series] = field(default_factory=dict)
    """`time` is read month first, and ratings are not yet checked against a scale."""
    day_first: pl.Series | None = None
    tops: dict[str, pl.Series] = field(default_factory=dict)
    """What each rating says it is out of."""
    left_out: list[LeftOut] = field(default_factory=list)

    def report(self, name: str, reason: str, rows: pl.Series, cells: pl.Series) -> None:
        if len(rows):
            examples = values.labels(cells.gather(rows)).drop_nulls().unique(maintain_order=True)
            lines = self.lines[rows.to_numpy()].tolist()
            self.left_out.append(LeftOut(self.file, reason, name, lines, examples[:3].to_list()))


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
    layout: ColumnMapping,
    missing: tuple[str, ...],
    only: set[str] | None = None,
) -> ParsedChunk:
    rows = readable(chunk)
    draft = ParsedChunk(table.name, rows.lines.astype(np.uint32))
    for reason in dict.fromkeys(chunk.broken.values()):
        lines = sorted(int(chunk.lines[row]) for row, why in chunk.broken.items() if why == reason)
        draft.left_out.append(LeftOut(table.name, reason, None, lines))

    def cells(column: str) -> pl.Series:
        if column in rows.frame:
            return rows.frame[column]
        return pl.Series(dtype=pl.String).clear(len(rows.lines))

    kinds = layout.features | layout.kept
    for name, sources in layout.sources.items():
        if only is not None and name not in only:
            continue
        if name == "text":
            column = _text(draft, [cells(source) for source in sources])
        elif name == "time":
            column = _time(draft, [cells(source) for source in sources])
        elif name == "rating" or name in layout.aspects:
            zero = layout.export is not None and layout.export.zero_is_unrated
            column = _rating(draft, name, cells(sources[0]), (*missing, "0") if zero else missing)
        elif name in ("abv", "price", "year") or kinds.get(name) == "number":
            column = _amount(draft, name, cells(sources[0]), sources[0] in layout.decimal_commas)
        elif name in layout.kept:
            column = values.strings(cells(sources[0])).str.strip_chars().replace("", None)
        else:
            column = values.labels(cells(sources[0]))
        draft.columns[name] = column
    if only is None:
        draft.columns |= composed_item(draft.columns, layout.sources)
        for name, value in layout.constants.items():
            draft.columns[name] = pl.repeat(value, len(rows.lines), dtype=pl.String, eager=True)
    return draft


def composed_item(
    columns: dict[str, pl.Series], sources: dict[str, tuple[str, ...]]
) -> dict[str, pl.Series]:
    """An id such as "Porter 2019 (Harbor Works)", where the name alone would not do."""
    roles = [role for role in item_qualifiers(sources) if role in columns]
    if not roles or "item" not in columns:
        return {}
    name = pl.col("item")
    for role in roles:
        part = pl.col(role).cast(pl.String)
        said = part.is_null() | pl.col("item").str.contains(part, literal=True)
        longer = pl.format("{} {}" if role == "year" else "{} ({})", name, part)
        name = pl.when(said).then(name).otherwise(longer)
    frame = pl.DataFrame({role: columns[role] for role in ("item", *roles)})
    return {"item": frame.select(name).to_series()}


def join_texts(parts: list[pl.Series]) -> pl.Series:
    """One text from a headline and a body, without a headline that only restates the rating."""
    parts = [clean_text(values.strings(part)) for part in parts]
    parts = [_nulled(part, part.is_in(values.NO_TEXT)) for part in parts]
    text = parts[-1]
    for part in reversed(parts[:-1]):
        # Sites make up a missing headline from the first words of the text.
        repeated = text.str.starts_with(pl.lit(part).str.strip_chars_end(". …")).fill_null(False)
        part = _nulled(part, part.str.contains(names.RESTATED_RATING) | repeated)
        text = (part + "\n" + text).fill_null(text).fill_null(part)
    return text


def _nulled(column: pl.Series, where: pl.Series) -> pl.Series:
    return column.clone().scatter(where.arg_true(), None) if where.any() else column


def _text(draft: ParsedChunk, parts: list[pl.Series]) -> pl.Series:
    parts = [values.strings(part) for part in parts]
    for part in parts:
        if len(long := (part.str.len_bytes() > limits.REVIEW_BYTES).arg_true()):
            raise limits.too_long(draft.file, int(draft.lines[long[0]]))
    return join_texts(parts)


def _time(draft: ParsedChunk, choices: list[pl.Series]) -> pl.Series:
    cells = choices[0]
    for later in choices[1:]:
        cells = values.strings(cells).replace("", None).fill_null(values.strings(later))
    times, draft.day_first = parse_times(cells)
    either = times if draft.day_first is None else times.fill_null(draft.day_first)
    draft.report("time", "not a date", values.unreadable(cells, either), cells)
    return times


def _rating(draft: ParsedChunk, name: str, cells: pl.Series, missing: tuple[str, ...]) -> pl.Series:
    cells = values.without(cells, [code for code in missing if not values.parse_rating(code)])
    ratings, tops = values.ratings(cells)
    draft.report(name, "not a rating", values.unreadable(cells, ratings), cells)
    codes = [code[0] for code in map(values.parse_rating, missing) if code]
    ratings = _nulled(ratings, ratings.is_in(codes)) if codes else ratings
    if tops is not None:
        draft.tops[name] = tops
    return ratings


def _amount(draft: ParsedChunk, name: str, cells: pl.Series, decimal_comma: bool) -> pl.Series:
    numbers = values.amounts(cells, decimal_comma)
    unreadable = values.unreadable(cells, numbers)
    if name != "year":
        draft.report(name, "not a number", unreadable, cells)
        return numbers
    numbers = _nulled(numbers, numbers.is_in(list(map(float, _NO_VINTAGE))))
    odd = ~numbers.is_between(-3000, 2200) | (numbers % 1 != 0)
    draft.report(name, "not a year", unreadable.append(odd.arg_true()).sort(), cells)
    return _nulled(numbers, odd).cast(COLUMNS["year"])
