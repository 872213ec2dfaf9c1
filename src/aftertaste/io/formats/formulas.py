"""The apostrophe that stops a spreadsheet from running text as a formula."""

import re

import polars as pl
import polars.selectors as cs

# Text that already starts with apostrophes gains one more, which makes the escape reversible.
_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@])"
_NUMBER = r"^[+-]?[0-9]*[.,]?[0-9]+(?:[eE][+-]?[0-9]+)?$"


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    escaped = frame.with_columns(_escape(column) for column in frame.select(cs.string()))
    escaped.columns = _escape(pl.Series(frame.columns, dtype=pl.String)).to_list()
    return escaped


def _escape(texts: pl.Series) -> pl.Series:
    risky = texts.str.contains(f"^{_FORMULA}")
    if not risky.any():
        return texts
    # A CSV file's numbers pass through as strings, and "-1.5" must stay a number.
    rows = risky.arg_true()
    rows = rows.filter(~texts.gather(rows).str.contains(_NUMBER))
    return texts.clone().scatter(rows, "'" + texts.gather(rows))


def unescape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    marked = frame.select(cs.string().str.starts_with("'").any())
    columns = (frame[flag.name] for flag in marked if flag[0])
    return frame.with_columns(c.str.replace(f"^'({_FORMULA})", "${1}") for c in columns)


def unescape_name(name: str) -> str:
    return re.sub(f"^'({_FORMULA})", r"\1", name)
