"""CSV and its relatives. Polars parses regular blocks, and Python's csv module the others."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from aftertaste.errors import InputError
from aftertaste.io import limits
from aftertaste.io.formats.grid import HEADER_ROWS, Header, find_header, header_notes, tidy
from aftertaste.io.formats.raw import Chunk, RawTable
from aftertaste.io.streams import TextStream, damaged

_UNIT = "\x1f"
"""Stands in for a separator of several bytes, and for that of a file that has one column."""
_USUAL = (",", "\t", ";", "|", "::")
_FORMATS = {",": "CSV", "\t": "TSV", " ": "text with spaces", _UNIT: "one column of text"}
_UNUSUAL = re.compile(r"""[^\w\s"'.,;|()\[\]?+-]""")
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'

csv.field_size_limit(max(csv.field_size_limit(), 4 * limits.REVIEW_BYTES))


def open_delimited(
    text: TextStream, head: str, wanted: Collection[str], separator: str | None = None
) -> RawTable:
    possible = [separator] if separator else _possible_separators(head)
    dialect = max((_Dialect.trial(head, each, wanted) for each in possible), key=_Dialect.fit)
    header = dialect.header
    limits.check_columns(text.file.name, len(header.columns))
    notes = header_notes(header, dialect.rows[: header.row])
    return RawTable(
        text.file.name,
        _FORMATS.get(dialect.separator, f"CSV with {dialect.separator!r}"),
        partial(_chunks, text, dialect),
        notes=notes,
        headed=header.present,
    )


def _possible_separators(head: str) -> list[str]:
    lines = head.lstrip().splitlines()[:3]
    # Spaces part the fields only of bare numbers, as in "12 7 4.5".
    spaced = [" "] if re.fullmatch(r"(\S+ +){2,3}[\d.]+ *", lines[0]) else []
    unusual = [s for s in dict.fromkeys(_UNUSUAL.findall(lines[0][:2000])) if s in lines[-1]]
    return [*(s for s in _USUAL if s in head), *spaced, _UNIT, *unusual[:5]]


def _delimiter(separator: str) -> str:
    return separator if len(separator.encode()) == 1 else _UNIT


def _unwrapped(cells: list[str], delimiter: str) -> list[str]:
    """A spreadsheet that expects another separator saves each row as one quoted field."""
    if len(cells) != 1 or delimiter not in cells[0]:
        return cells
    rows = list(csv.reader(io.StringIO(cells[0], newline=""), delimiter=delimiter))
    return rows[0] if len(rows) == 1 else cells


def _chunks(text: TextStream, dialect: "_Dialect") -> Iterator[Chunk]:
    return _Parser(text.file.name, dialect).chunks(text.blocks())


@dataclass(frozen=True)
class _Dialect:
    separator: str
    rows: list[list[str]]
    header: Header
    lines_above: int
    """Lines before the first row of data."""
    prose: bool
    """Its commas are punctuation: a space follows each, and no cell is a number or a known name."""

    @classmethod
    def trial(cls, head: str, separator: str, wanted: Collection[str]) -> "_Dialect":
        delimiter = _delimiter(separator)
        lines = io.StringIO(head.replace(separator, delimiter), newline=None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        read = [(row, reader.line_num) for row in itertools.islice(reader, HEADER_ROWS)]
        rows, ends = [row for row, _ in read], [0, *(end for _, end in read)]
        header = find_header(rows, wanted)
        whole = [_unwrapped(row, delimiter) for row in rows]
        if whole != rows and (other := find_header(whole, wanted)).recognised > 1:
            rows, header = whole, other
        unknown = separator == "," and not header.recognised
        prose = unknown and not re.search(r",\S|(?:^|, )[-+\d.]+(?:,|\r?$)", head[:5000], re.M)
        return cls(separator, rows, header, ends[header.row + header.present], prose)

    def fit(self) -> tuple[bool, int, int, int]:
        widths = [len(row) for row in self.rows[self.header.row :] if row] or [1]
        width, count = Counter(widths).most_common(1)[0]
        regular = count >= 0.8 * len(widths) and width == widths[0]
        if self.separator == " ":
            plausible = count == len(widths) and 3 <= width <= 4 and len(widths) > 1
            return plausible, self.header.recognised * plausible, 3 * plausible, 0
        alone = self.separator == _UNIT
        if not alone and self.separator not in _USUAL:
            # Dates and prose hold these too, so there the header must vouch for them.
            doubtful = self.separator in ":/!&%@$€£*=" and self.header.recognised < 2
            plausible = regular and count >= 0.95 * len(widths) and width > 1 and not doubtful
            return plausible, self.header.recognised, 2, 0
        # Commas and bars turn up inside fields, but "::" in every line is no accident.
        certain = self.separator == "::" and count == len(widths)
        plausible = alone == (len(self.header.columns) == 1)
        # Lines of prose split at their commas into ragged rows.
        ragged = count < 0.5 * len(widths) or not (regular or self.header.recognised) or self.prose
        return (
            plausible,
            self.header.recognised,
            1 if alone else 0 if ragged else 2 + regular + certain,
            widths[0],
        )


class _Parser:
    def __init__(self, name: str, dialect: _Dialect) -> None:
        self.name, self.dialect = name, dialect
        self.columns = dialect.header.columns
        self.delimiter = _delimiter(dialect.separator)
        self.line = dialect.lines_above + 1

    def chunks(self, blocks: Iterator[tuple[bytes, bool]]) -> Iterator[Chunk]:
        rest = b""
        for number, (block, last) in enumerate(blocks):
            if number == 0:
                above = rb"(?:[^\r\n]*(?:\r\n?|\n|$)){%d}" % self.dialect.lines_above
                block = re.sub(above, b"", block, count=1)
            if self.dialect.separator != self.delimiter:
                block = block.replace(self.dialect.separator.encode(), _UNIT.encode())
            block = rest + block
            if not last and not block.endswith((b"\n", b"\r")) and block:
                raise limits.too_long(self.name, self.line + block.count(b"\n"))
            chunk, rest = self._regular(block) or self._irregular(block, last)
            if len(rest) > limits.REVIEW_BYTES:
                raise limits.too_long(self.name, self.line)
            yield tidy(chunk, last)
            if last and rest:
                yield tidy(self._irregular(rest, last)[0], last)

    def _regular(self, block: bytes) -> tuple[Chunk, bytes] | None:
        """Parse a block whose quotes pair up and whose rows are all as wide as the header."""
        data, separator = np.frombuffer(block, np.uint8), ord(self.delimiter)
        newlines, quotes = np.flatnonzero(data == _NEWLINE), np.flatnonzero(data == _QUOTE)
        closing = np.flatnonzero(np.searchsorted(quotes, newlines) % 2 == 0)
        if not len(closing) or self.delimiter == " ":
            return None
        end = newlines[closing[-1]] + 1
        quotes = quotes[quotes < end]
        # Before a quote at position 0 comes data[-1] of the cut block, which is a newline.
        beside = np.concatenate([data[:end][quotes[::2] - 1], data[quotes[1::2] + 1]])
        if not np.isin(beside, (separator, _QUOTE, _NEWLINE, _RETURN)).all():
            return None
        if len(data) - end > limits.REVIEW_BYTES:
            return None
        separators = np.flatnonzero(data[:end] == separator)
        inside = np.diff(np.searchsorted(separators, quotes))[::2].sum()
        if len(separators) - inside != len(closing) * (len(self.columns) - 1):
            return None
        if inside and self._are_bare_rows(len(separators), closing[-1] + 1):
            return None
        try:
            frame = pl.read_csv(
                block[:end], has_header=False, separator=self.delimiter, infer_schema=False
            )
        except pl.exceptions.PolarsError:
            return None
        if frame.shape != (len(closing), len(self.columns)):
            return None
        frame.columns = self.columns
        lines = self.line + np.concatenate([[0], closing[:-1] + 1])
        self.line += int(closing[-1]) + 1
        return Chunk(frame, lines), block[end:]

    def _are_bare_rows(self, tabs: int, lines: int) -> bool:
        """Whether each line is a full row of TSV, so that quotes across them pair by chance."""
        return self.delimiter == "\t" and tabs == lines * (len(self.columns) - 1)

    def _irregular(self, block: bytes, last: bool) -> tuple[Chunk, bytes]:
        lines = io.StringIO(block.decode(), newline="").readlines()
        width, position, short = len(self.columns), 0, 0
        rows: list[list[str]] = []
        starts, broken = [], {}
        while position < len(lines) and (record := self._record(lines, position, last)):
            cells, used = record
            if width > 1 and len(inner := _unwrapped(cells, self.delimiter)) == width:
                cells = inner
            count = len(cells)
            if any(cell.strip() for cell in cells[width:]):
                broken[len(rows)] = (
                    f"more fields than the header's {width}, as if quotes were missing"
                )
                cells[width - 1 :] = [self.dialect.separator.join(cells[width - 1 :])]
            elif count < width and any(cell.strip() for cell in cells):
                if (
                    not lines[position + used - 1].endswith(("\n", "\r"))
                    and not short
                    and count > 1
                ):
                    where = f"line {self.line + position} has {count} of {width} fields"
                    raise damaged(self.name, where)
                if 2 * count <= width:
                    broken[len(rows)] = f"far fewer fields than the header's {width}"
                else:
                    short += 1
            rows.append(cells[:width] + [""] * (width - count))
            starts.append(self.line + position)
            position += used
        self.line += position
        frame = pl.DataFrame(rows, dict.fromkeys(self.columns, pl.String), orient="row")
        frame = frame.select(pl.all().replace("", None))
        chunk = Chunk(frame, np.array(starts, np.int64), broken, short_rows=short)
        return chunk, "".join(lines[position:]).encode()

    def _record(self, lines: list[str], start: int, last: bool) -> tuple[list[str], int] | None:
        """The record at `start` and its number of lines; None if the block ends inside it."""
        line, width = lines[start].rstrip("\r\n"), len(self.columns)
        plain = line.split(None if self.delimiter == " " else self.delimiter)
        if '"' not in line:
            return plain, 1
        for escape in (None, "\\"):
            following = (lines[number] for number in range(start, len(lines)))
            reader = csv.reader(
                following,
                delimiter=self.delimiter,
                escapechar=escape,
                skipinitialspace=True,
                strict=True,
            )
            try:
                cells = next(reader)
            except csv.Error as error:
                if "end of data" not in str(error):
                    continue
                if not last and sum(map(len, lines[start:])) < limits.REVIEW_BYTES // 4:
                    return None
                if not last and len(plain) != width:
                    return None
                if line == lines[start] or len(plain) != width:
                    raise InputError(
                        f"{self.name}, line {self.line + start}: a quote opens and never closes. "
                        "If the file was cut short, export it again; otherwise close the quote."
                    ) from error
            else:
                used = lines[start : start + reader.line_num]
                if (
                    self._are_bare_rows(sum(each.count("\t") for each in used), len(used))
                    and used[1:]
                ):
                    break
                if len(cells) == width or reader.line_num == 1 or len(plain) != width:
                    return cells, reader.line_num
        # The quotes are part of the text, as in a TSV file that was written with no quoting.
        if len(plain) == width and not all(cell.startswith('"') for cell in plain):
            return plain, 1
        return next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)), 1
