"""Opening a database, and the SQL that reading and writing share."""

import importlib
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote, unquote

from aftertaste.errors import AftertasteError, InputError, OptionError, OutputError
from aftertaste.io.databases.url import DUCKDB, POSTGRESQL, SQLITE, Database, system_of

_LONGEST_POSTGRESQL_NAME = 63
"""Bytes. The server cuts a longer name short, and could then find another table under it."""
_LOCK_WAIT_MS = 30_000


@contextmanager
def connected(database: Database, *, writing: bool) -> Iterator[Any]:
    """A cursor in a transaction, which is rolled back unless the caller commits it."""
    # DuckDB would open a CSV file as a database in memory, and lose what is written to it.
    path = database.path
    if path and system_of(path) != database.system and path.exists() and path.stat().st_size:
        raise OptionError(f"{database.place} is not a {database.system} database.")
    driver = _driver(database)
    import pyarrow as pa
    from adbc_driver_manager import Error

    try:
        with closing(_connect(driver, database, writing)) as link, link.cursor() as cursor:
            if database.system == SQLITE:
                fetch(cursor, f"PRAGMA busy_timeout = {_LOCK_WAIT_MS}")
            elif database.system == POSTGRESQL and not writing:
                cursor.execute("SET TRANSACTION READ ONLY")
            yield cursor
    except (Error, pa.ArrowException, OSError) as error:
        raise _failure(database, error, writing) from None


def _driver(database: Database) -> Any:
    name = database.system.lower()
    try:
        return importlib.import_module(f"adbc_driver_{name}")
    except ImportError:
        raise OptionError(
            f"{database.system} needs its driver: pip install 'aftertaste[{name}]'."
        ) from None


def _connect(driver: Any, database: Database, writing: bool) -> Any:
    from adbc_driver_manager import AdbcConnection, AdbcDatabase, dbapi

    if database.system == DUCKDB:
        return dbapi.connect(
            driver=driver.driver_path(),
            entrypoint="duckdb_adbc_init",
            db_kwargs={
                "path": database.address,
                "access_mode": "READ_WRITE" if writing else "READ_ONLY",
                "autoinstall_known_extensions": "false",
            },
        )
    address = database.address
    if database.system == SQLITE:
        address = f"file:{quote(address)}?mode={'rwc' if writing else 'ro'}"
    opened: AdbcDatabase = driver.connect(address)
    return dbapi.Connection(opened, AdbcConnection(opened))


def _failure(database: Database, error: Exception, writing: bool) -> AftertasteError:
    # Later lines quote the query or a row, either of which may hold a secret.
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
    for secret in filter(None, (database.password, unquote(database.password))):
        cause = cause.replace(secret, "…")
    if "URI query parameter" in cause:  # Its name may be the tail of a password.
        cause = "the URL has an option that PostgreSQL does not know"
    cause = re.sub(r"^[A-Z_]+: (\[\w+\] )?", "", cause)[:500].rstrip(".!")
    if writing:
        return OutputError(f"Could not write {database}: {cause}. Nothing is left half written.")
    return InputError(f"Cannot read {database}: {cause}.")


def fetch(cursor: Any, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    cursor.execute(sql, parameters or None)
    return list(cursor.fetchall())


def identifier(name: str) -> str:
    """A name as SQL, whatever characters it holds."""
    if not name or "\0" in name:
        raise OptionError(f"{name!r} cannot be the name of a table or a column.")
    return '"' + name.replace('"', '""') + '"'


def check_length(database: Database, name: str) -> None:
    if database.system == POSTGRESQL and len(name.encode()) > _LONGEST_POSTGRESQL_NAME:
        raise OptionError(
            f"{name!r} is longer than the {_LONGEST_POSTGRESQL_NAME} bytes that PostgreSQL allows "
            "a name. Shorten it."
        )


def name_parts(database: Database) -> list[str]:
    """The table's name, after its schema if it gives one. SQLite has no schemas."""
    name = database.table or ""
    parts = [name] if database.system == SQLITE else name.split(".", 1)
    for part in parts:
        check_length(database, part)
    return parts


def list_tables(cursor: Any, database: Database) -> list[tuple[str, str]]:
    """The schema and name of each table and view."""
    if database.system == SQLITE:
        sql = (
            "SELECT 'main', name FROM sqlite_master "
            "WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        )
    else:
        sql = (
            "SELECT table_schema::text, table_name::text FROM information_schema.tables "
            "WHERE table_schema NOT IN ('pg_catalog', 'information_schema')"
        )
    return sorted(fetch(cursor, sql))
