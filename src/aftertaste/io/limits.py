"""The largest input that is read. Each limit lies far above any real export."""

from aftertaste.errors import InputError

REVIEW_BYTES = 4_000_000
COLUMNS = 2_000
NESTING = 50
EXPANSION = 500
"""Unpacked bytes for each compressed byte, once past `SMALL_FILE_BYTES`."""
SMALL_FILE_BYTES = 32_000_000
SHEET_CELLS = 200_000_000
DOCUMENT_BYTES = 2_000_000_000
"""For formats that are held whole: spreadsheets, and JSON that wraps its rows in an object."""


def too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: one review is longer than the limit of {REVIEW_BYTES // 10**6} MB. "
        "Look there for a quote or bracket that is never closed."
    )


def too_deep(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: values are nested deeper than the limit of {NESTING} levels. "
        "Write one flat record for each review."
    )


def check_columns(name: str, count: int) -> None:
    if count > COLUMNS:
        raise InputError(
            f"{name} has {count:,} columns, and the limit is {COLUMNS:,}. "
            "Give a table with one review in each row."
        )


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(SMALL_FILE_BYTES, packed * EXPANSION):
        raise InputError(
            f"{name} unpacks to over {EXPANSION} times its size, which no file of reviews does. "
            "If you trust it, unpack it yourself and give the result."
        )


def check_document(name: str, size: int) -> None:
    if size > DOCUMENT_BYTES:
        raise InputError(
            f"{name} must be held whole, and is larger than the limit of "
            f"{DOCUMENT_BYTES // 10**9} GB for that. Save it as CSV, JSON Lines or Parquet."
        )
