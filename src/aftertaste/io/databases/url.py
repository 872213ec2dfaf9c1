"""Where a database is, and how to speak of it without its password."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeGuard
from urllib.parse import unquote

from aftertaste.errors import OptionError

SQLITE, DUCKDB, POSTGRESQL = "SQLite", "DuckDB", "PostgreSQL"

_SYSTEMS = {"sqlite": SQLITE, "duckdb": DUCKDB, "postgresql": POSTGRESQL, "postgres": POSTGRESQL}
# SQLAlchemy names a driver after "+", and a `Path` made of a URL has lost a slash.
_SCHEME = re.compile(r"(?i)(sqlite|duckdb|postgres(?:ql)?)(?:\+\w+)?:(//?)")
_SERVER = re.compile(
    r"(?:[^:@/?]*(?::(?P<password>[^@/?]*))?@)?"
    r"(?P<place>(?:(?:[\w.%-]*|\[[\w:.%]+\])(?::\d+)?)(?:,[\w.-]+(?::\d+)?)*(?:/[^@?&=]*)?)"
    r"(?:\?\w+=[^@&=]*(?:&\w+=[^@&=]*)*)?"
)
_TABLE = re.compile(r"(?<=[?&])table=([^&]*)&?")
_MALFORMED = (
    "The URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE?KEY=VALUE. In a "
    "password, write @ / ? & = % and a space as %40 %2F %3F %26 %3D %25 and %20, or leave it out "
    "and set PGPASSWORD."
)


@dataclass(frozen=True)
class Database:
    """A database, and perhaps one of its tables. Printing it shows no password."""

    system: str
    place: str
    """As messages show it."""
    address: str = field(repr=False)
    """What the driver gets: a file's full path, or a URL."""
    table: str | None = None
    password: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self.place if self.table is None else f"{self.place}, table {self.table}"

    @property
    def path(self) -> Path | None:
        return None if self.system == POSTGRESQL else Path(self.address)

    def at(self, table: str | None) -> "Database":
        """With that table, unless it has its own."""
        return replace(self, table=table if self.table is None else self.table)


def is_url(given: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(given, str | os.PathLike) and bool(_SCHEME.match(os.fspath(given)))


def parse_url(url: str | os.PathLike[str]) -> Database:
    scheme = _SCHEME.match(url := os.fspath(url))
    assert scheme
    if scheme[2] != "//":
        raise OptionError("A database's URL is a plain string that starts like postgresql://.")
    system, rest = _SYSTEMS[scheme[1].lower()], url[scheme.end() :]
    table = unquote(named[1]) if (named := _TABLE.search(rest)) else None
    rest = _TABLE.sub("", rest).rstrip("?&") if named else rest
    if system != POSTGRESQL:
        # As in SQLAlchemy, three slashes start a relative path and four an absolute one.
        path = rest.removeprefix("/")
        if path in ("", ":memory:") or "?" in path:
            raise OptionError(f"Name a file and no option but table, as in {scheme[0]}/shop.db.")
        return in_file(system, Path(os.path.expanduser(path))).at(table)  # noqa: PTH111
    # libpq would take the rest of a badly written password for a host, and quote it in an error.
    server = _SERVER.fullmatch(rest)
    if not server or re.search(r"[\s\0]|%00|%(?![0-9a-fA-F]{2})", rest):
        raise OptionError(_MALFORMED)
    password = server["password"] or "".join(re.findall(r"[?&]password=([^&]*)", rest)[-1:])
    place = f"postgresql://{server['place']}"
    return Database(system, place, f"postgresql://{rest}", table, password)


def in_file(system: str, path: Path) -> Database:
    return Database(system, str(path), str(path.absolute()))


def system_of(path: Path) -> str | None:
    """The kind of database in a file. None for any other file, or one that cannot be opened."""
    start = b""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(16)
    return SQLITE if start == b"SQLite format 3\0" else DUCKDB if start[8:12] == b"DUCK" else None


def without_secrets(name: object) -> str:
    """A name to show, which may be a URL or a connection string of a kind that is not read."""
    shown = re.sub(r"(?is)\b(password|pwd|token)\s*=.*", r"\1=…", str(name))
    return re.sub(r"(?s)(\w\w:/+).*@", r"\1…@", shown)
