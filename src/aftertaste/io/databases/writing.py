"""Writing rows to a table in one transaction.

The rows first go to a temporary table under names of our own. One statement then moves them, so
the database converts each value to its column's type, and the table is locked only briefly.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal, get_args

import polars as pl
import polars.selectors as cs

from aftertaste._core.caller import for_caller, option
from aftertaste._core.files import check_output
from aftertaste.errors import OptionError, OutputError
from aftertaste.io.databases.connection import (
    check_length,
    connected,
    fetch,
    identifier,
    list_tables,
    name_parts,
)
from aftertaste.io.databases.url import POSTGRESQL, SQLITE, Database

IfExists = Literal["fail", "append", "replace"]

_STAGING = "aftertaste_staging"


def check_target(database: Database, if_exists: str) -> None:
    """Refuse what can be refused without connecting."""
    if if_exists not in get_args(IfExists):
        raise OptionError(f"{option('if_exists')} is fail, append or replace, not {if_exists!r}.")
    if not database.table:
        raise OptionError(
            f"Name the table to write in {database}, "
            + for_caller(
                command_line="with --output-table.", python="by ending its URL in ?table=NAME."
            )
        )
    if database.path:
        check_output(database.path)


def check_not_read(target: Database, source: Database, query: str | None) -> None:
    """Refuse to write to a table that is read, as far as names can tell."""
    if target.path and source.path:
        is_same = target.path.resolve() == source.path.resolve()
    else:  # One server goes by many names.
        is_same = target.place.rpartition("/")[2] == source.place.rpartition("/")[2]
    name = re.escape(name_parts(target)[-1])
    if source.table is not None:
        is_read = bool(re.fullmatch(name, name_parts(source)[-1], re.IGNORECASE))
    else:
        is_read = query is None or bool(re.search(rf'(?i)\bfrom\s+(\S+\.)?"?{name}(?!\w)', query))
    if is_same and is_read:
        raise OutputError(f"{target} is also an input. Choose another name for the output.")


def write_rows(frames: Iterator[pl.DataFrame], database: Database, if_exists: IfExists) -> None:
    """`frames` has at least one frame, and no nested or binary column."""
    first = next(frames)
    _check_columns(database, first.columns)
    with connected(database, writing=True) as cursor:
        table, exists = _find(cursor, database)
        if exists and if_exists == "fail":
            raise OutputError(
                f"{database.place} already has a table {database.table!r}. Choose another name, or "
                f"give {option('if_exists', 'append')} or {option('if_exists', 'replace')}."
            )
        # Nothing is written yet. In SQLite, a look that stayed open would hold off other writers.
        cursor.connection.rollback()
        _stage(cursor, (_storable(frame, database) for frame in chain([first], frames)))
        if exists and if_exists == "append":
            _append(cursor, database, table, first.columns)
        else:
            if exists:
                cursor.execute(f"DROP TABLE {table}")
            named = (f"c{n} AS {identifier(name)}" for n, name in enumerate(first.columns))
            cursor.execute(f"CREATE TABLE {table} AS SELECT {', '.join(named)} FROM {_STAGING}")
        cursor.connection.commit()


def _folded(database: Database, name: str) -> bytes:
    """SQLite and DuckDB ignore the case of ASCII letters, even in a quoted name."""
    return name.encode() if database.system == POSTGRESQL else name.encode().lower()


def _check_columns(database: Database, names: list[str]) -> None:
    if not names:
        raise OutputError(f"There are no columns to write to {database}.")
    seen: dict[bytes, str] = {}
    for name in names:
        check_length(database, name)
        if (other := seen.setdefault(_folded(database, name), name)) != name:
            raise OutputError(
                f"{database.system} cannot tell the columns {other!r} and {name!r} apart. "
                "Rename the input's."
            )


def _find(cursor: Any, database: Database) -> tuple[str, bool]:
    """The table's full name as SQL, and whether it exists."""
    parts = name_parts(database)
    if len(parts) == 1:
        current = "'main'" if database.system == SQLITE else "current_schema()::text"
        parts.insert(0, fetch(cursor, f"SELECT {current}")[0][0] or "public")
    tables = ([_folded(database, part) for part in each] for each in list_tables(cursor, database))
    return ".".join(map(identifier, parts)), [_folded(database, p) for p in parts] in tables


def _storable(frame: pl.DataFrame, database: Database) -> pl.DataFrame:
    """In types that every driver takes, with the columns numbered."""
    as_text = cs.by_dtype(pl.Null, pl.Time, pl.Int128, pl.UInt128, pl.UInt64)
    if database.system == SQLITE:
        as_text |= cs.decimal() | cs.date() | cs.datetime()
    frame = frame.with_columns(as_text.cast(pl.String))
    frame = frame.with_columns(cs.integer().cast(pl.Int64), cs.datetime().dt.cast_time_unit("us"))
    return frame.select(pl.nth(n).alias(f"c{n}") for n in range(frame.width))


def _stage(cursor: Any, frames: Iterator[pl.DataFrame]) -> None:
    schema = None
    for frame in frames:
        batch = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        mode, schema = ("create", batch.schema) if schema is None else ("append", schema)
        cursor.adbc_ingest(_STAGING, batch.cast(schema), mode, temporary=True)


def _append(cursor: Any, database: Database, table: str, names: list[str]) -> None:
    values = [f"c{n}" for n in range(len(names))]
    if database.system == POSTGRESQL:
        # It turns text into a UUID, an enum or JSON only when asked. With no length given, text
        # that is too long for its column is an error, and is not cut short.
        sql = "SELECT attname::text, format_type(atttypid, -1) FROM pg_attribute WHERE attrelid = "
        types = dict(fetch(cursor, sql + "to_regclass($1)", table))
        values = [f"{v}::{types.get(n, 'text')}" for v, n in zip(values, names, strict=True)]
    columns = ", ".join(map(identifier, names))
    cursor.execute(f"INSERT INTO {table} ({columns}) SELECT {', '.join(values)} FROM {_STAGING}")
