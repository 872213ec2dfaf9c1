"""What delimited text and spreadsheets share: a header to find, and rows that are no review."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from aftertaste.io import column_names
from aftertaste.io.formats.formulas import unescape_formulas, unescape_name
from aftertaste.io.formats.raw import Chunk

HEADER_ROWS = 60
"""How far down a header is looked for."""

_NUMERIC = re.compile(r"[-+]?\d[\d.,:/ -]*")
_TOTAL = re.compile(
    r"(grand )?(totals?|sum|summe|gesamt|average|mean|durchschnitt|moyenne|promedio):?", re.I
)


@dataclass(frozen=True)
class Header:
    row: int
    """The header's row, or the first row of data if there is no header."""
    columns: list[str]
    present: bool
    recognised: int


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> Header:
    """`wanted` holds the keys of columns that the user or a model has named."""
    rows = rows[:HEADER_ROWS]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(count for count in filled[::-1] if count).most_common(1) or [(0, 0)]
    full = [number for number, count in enumerate(filled) if 2 * count > usual[0][0]] or [0]
    numeric = {n for n in full if any(_NUMERIC.fullmatch(cell.strip()) for cell in rows[n])}
    below = {n for n in full if n not in numeric and filled[n] > 1}
    scores = [_recognised(rows[n], wanted) if n == full[0] or n in below else 0 for n in full]
    # A lone familiar word further down is a value; only several make a header.
    row = full[scores.index(max(scores))] if max(scores) >= 2 else full[0]
    score = scores[full.index(row)]
    sentence = len(rows[row]) == 1 and not score and re.search(r"\w\W* .*[^?]$", rows[row][0])
    if sentence or (row in numeric and score < 2):
        return Header(row, [f"column_{n + 1}" for n in range(len(rows[row]))], False, 0)
    return Header(row, _distinct(rows[row]), True, score)


def _recognised(cells: Sequence[str], wanted: Collection[str]) -> int:
    short = (cell for cell in cells[:200] if len(cell) < 80 and not _NUMERIC.fullmatch(cell))
    known = (c for c in short if column_names.key(c) in wanted or column_names.is_familiar(c))
    return len(set(map(column_names.key, known)))


def _distinct(cells: Sequence[str]) -> list[str]:
    columns: dict[str, None] = {}
    for number, cell in enumerate(cells, start=1):
        name = unescape_name(cell) if cell.strip() else f"column_{number}"
        while name in columns:
            name = f"{name} ({number})"
        columns[name] = None
    return list(columns)


def header_notes(header: Header, above: Sequence[Sequence[str]]) -> tuple[str, ...]:
    if not any(cell.strip() for row in above for cell in row):
        return ()
    return (f"The table starts at row {header.row + 1}; what is above it is taken for a title.",)


def tidy(chunk: Chunk, last: bool) -> Chunk:
    """Undo our own escapes, drop empty rows, and mark repeated headers and a closing total."""
    frame, broken = unescape_formulas(chunk.frame), dict(chunk.broken)
    if frame.is_empty():
        return chunk
    texts = [column for column in frame[:, :3] if column.dtype == pl.String]
    if len(texts) > 1:
        same = [column.str.strip_chars_start("\ufeff") == column.name for column in texts[-2:]]
        broken |= dict.fromkeys((same[0] & same[1]).arg_true(), "a repeat of the header")
    if frame.width > 1 and len(empty := _empty_rows(frame).difference(broken)):
        kept = ~pl.int_range(frame.height, eager=True).is_in(list(empty))
        position = kept.cum_sum()
        broken = {position[row] - 1: reason for row, reason in broken.items()}
        frame = frame.filter(kept)
        chunk = replace(chunk, lines=chunk.lines[kept.to_numpy()], empty_rows=len(empty))
    if last and frame.height > 1 and frame.width > 1:
        cells = [str(cell).strip() for cell in frame.row(-1) if cell not in (None, "")]
        if cells and _TOTAL.fullmatch(cells[0]) and all(map(_NUMERIC.fullmatch, cells[1:])):
            broken[frame.height - 1] = "a total, not a review"
    return replace(chunk, frame=frame, broken=broken)


def _empty_rows(frame: pl.DataFrame) -> set[int]:
    rows = None
    for column in frame:
        cells = column if rows is None else column.gather(rows)
        blank = cells.is_null()
        if cells.dtype == pl.String:
            blank |= cells.str.strip_chars() == ""
        rows = blank.arg_true() if rows is None else rows.filter(blank)
        if rows.is_empty():
            break
    return set(() if rows is None else rows)
