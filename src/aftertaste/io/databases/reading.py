"""The rows of a table or a query, a batch at a time."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any

import polars as pl

from aftertaste._core.caller import option
from aftertaste._core.wording import quoted
from aftertaste.errors import InputError
from aftertaste.io.databases.connection import connected, fetch, identifier, list_tables, name_parts
from aftertaste.io.databases.url import POSTGRESQL, SQLITE, Database
from aftertaste.io.formats.arrow import check_names, frames_of, spool
from aftertaste.io.formats.raw import RawTable

_SQLITE_COPY = 'temp."aftertaste rows"'
_PLAIN_TYPE = re.compile(
    r"(boolean|smallint|integer|bigint|real|double precision|text|character varying)(\[\])?"
    r"|date|timestamp with(out)? time zone"
)


def open_database(
    database: Database, table: str | None, query: str | None, stack: ExitStack | None
) -> RawTable:
    """Run the query once, so that every later pass sees the same rows and holds no lock."""
    if database.path and not database.path.is_file():
        raise InputError(
            f"No such file: {database.place}. In a URL, three slashes start a relative path and "
            "four an absolute one."
        )
    database = database.at(table)
    with connected(database, writing=False) as cursor:
        if database.table is None and query is not None:
            sql = query.strip().rstrip("; \t\r\n")
        else:
            database = database if database.table is not None else _only_table(cursor, database)
            _check_exists(cursor, database)
            sql = f"SELECT * FROM {'.'.join(map(identifier, name_parts(database)))}"
        # A line break ends any comment that the query closes with.
        rows = f"(\n{sql}\n) AS asked"
        read = {SQLITE: _from_sqlite, POSTGRESQL: _from_postgresql}.get(
            database.system, _from_duckdb
        )
        return spool(str(database), database.system, read(cursor, rows, str(database)), stack)


def _table_names(cursor: Any, database: Database) -> list[str]:
    """As `--table` takes them."""
    return [
        name
        if database.system == SQLITE or (schema in ("main", "public") and "." not in name)
        else f"{schema}.{name}"
        for schema, name in list_tables(cursor, database)
    ]


def _only_table(cursor: Any, database: Database) -> Database:
    if len(names := _table_names(cursor, database)) != 1:
        held = f"the tables {quoted(names)}" if names else "no table"
        raise InputError(
            f"{database} has {held}. Say what to read with {option('table')} or {option('query')}."
        )
    return database.at(names[0])


def _check_exists(cursor: Any, database: Database) -> None:
    """DuckDB would take the name of a table that it lacks for a file's."""
    if database.system == POSTGRESQL:
        name = ".".join(map(identifier, name_parts(database)))
        exists = fetch(cursor, "SELECT to_regclass($1) IS NOT NULL", name)[0][0]
    else:
        parts = [part.lower() for part in name_parts(database)]
        tables = list_tables(cursor, database)
        exists = any([s.lower(), n.lower()][-len(parts) :] == parts for s, n in tables)
    if not exists:
        names = _table_names(cursor, database)
        held = f"It has {quoted(names)}." if names else "It has none."
        raise InputError(f"{database.place} has no table {database.table!r}. {held}")


def _from_duckdb(cursor: Any, rows: str, name: str) -> Iterator[pl.DataFrame]:
    cursor.execute(f"SELECT * FROM {rows}")
    return frames_of(cursor.fetch_record_batch(), name)


def _from_sqlite(cursor: Any, rows: str, name: str) -> Iterator[pl.DataFrame]:
    """A column may hold any type, and the driver fails on one that its first rows lacked.

    So the result opens with a made-up row, which has the widest type of each column.
    """
    cursor.execute(f"CREATE TABLE {_SQLITE_COPY} AS SELECT * FROM {rows}")
    cursor.execute(f"SELECT * FROM {_SQLITE_COPY} LIMIT 0")
    columns = [identifier(column[0]) for column in cursor.description]
    kinds = (f"coalesce(group_concat(DISTINCT typeof({c})), '')" for c in columns)
    (found,) = fetch(cursor, f"SELECT {', '.join(kinds)} FROM {_SQLITE_COPY}")
    pairs = [_widest(column, kinds) for column, kinds in zip(columns, found, strict=True)]
    first, rest = (", ".join(each) for each in zip(*pairs, strict=True))
    cursor.execute(f"SELECT {first} UNION ALL SELECT {rest} FROM {_SQLITE_COPY}")
    for number, frame in enumerate(frames_of(cursor.fetch_record_batch(), name)):
        yield frame if number else frame[1:]


def _widest(column: str, kinds: str) -> tuple[str, str]:
    """SQL for a value of the widest of these storage classes, and for the column in that class."""
    widths = (("blob", "x'00'"), ("text", "''"), ("real", "0.0"), ("integer", "0"))
    kind, value = next(((k, value) for k, value in widths if k in kinds), widths[1])
    return f"{value} AS {column}", f"CAST({column} AS {kind})"


def _from_postgresql(cursor: Any, rows: str, name: str) -> Iterator[pl.DataFrame]:
    """The driver gives MONEY as cents and a UUID as bytes, so all but plain types come as text."""
    names = cursor.adbc_execute_schema(f"SELECT * FROM {rows}").names
    check_names(names, name)
    asked = ", ".join(f"pg_typeof({identifier(column)})::text" for column in names)
    # The outer join makes a row of nulls that have the columns' types, and runs nothing.
    (kinds,) = fetch(cursor, f"SELECT {asked} FROM (SELECT) AS one LEFT JOIN {rows} ON false")
    columns, numeric = list[str](), list[str]()
    for column, kind in zip(names, kinds, strict=True):
        cast = "" if _PLAIN_TYPE.fullmatch(kind) else "::text"
        if kind in ("numeric", "money"):
            cast, numeric = "::numeric::text", [*numeric, column]
        columns.append(identifier(column) + cast)
    cursor.execute(f"SELECT {', '.join(columns)} FROM {rows}")
    for frame in frames_of(cursor.fetch_record_batch(), name):
        yield frame.with_columns(_as_numbers(frame[column]) for column in numeric)


def _as_numbers(digits: pl.Series) -> pl.Series:
    """Whole numbers may be ids, so those too long for an integer stay text and are not rounded."""
    if digits.str.contains(r"[^-\d]").any():
        return digits.cast(pl.Float64)
    with suppress(pl.exceptions.InvalidOperationError):
        return digits.cast(pl.Int64)
    return digits
