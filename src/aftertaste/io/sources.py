"""The files, databases and frames that a source stands for."""

import functools
import glob
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import IO, Any, TypeGuard

import polars as pl

from aftertaste._core.forks import check_not_forked
from aftertaste.data.reviews import Reviews
from aftertaste.errors import InputError
from aftertaste.io import limits
from aftertaste.io.databases.url import (
    Database,
    in_file,
    is_url,
    parse_url,
    system_of,
    without_secrets,
)
from aftertaste.io.formats.arrow import ArrowStream
from aftertaste.io.formats.raw import from_arrow
from aftertaste.io.read_options import Source
from aftertaste.io.streams import ENDINGS, File, damaged, scratch_folder

_IGNORED_NAMES = re.compile(r"\.|~\$|__MACOSX$|_(SUCCESS|metadata)|(?i:readme|licen[cs]e)\b")

Opened = File | pl.DataFrame | Database | ArrowStream


def input_files(source: Source) -> list[Path]:
    """The files on disk that `read(source)` would open."""
    names = (part for part in _parts(source) if isinstance(part, str) and part != "-")
    files = [path for name in names for path, _ in _paths(name)]
    return files + [
        each.path for each in input_databases(source) if each.path and each.path.exists()
    ]


def input_databases(source: Source) -> list[Database]:
    return [part for part in _parts(source) if isinstance(part, Database)]


def has_streams(source: Source) -> bool:
    """Whether some rows come from a database or an Arrow stream, whose size is not known."""
    return any(isinstance(part, Database | ArrowStream) for part in _parts(source))


def open_source(source: Source, stack: ExitStack | None) -> Iterator[Opened]:
    """What the source holds. A pipe is copied to a file, which lasts until `stack` closes."""
    check_not_forked()
    parts = list(_parts(source))
    if not parts:
        raise InputError("No file was given. Name a file, a folder or a pattern.")
    for part in parts:
        if isinstance(part, Database | ArrowStream):
            yield part
        elif not isinstance(part, str):
            yield as_frame(part)
        elif part == "-":
            yield from _unzipped(_spooled("standard input", sys.stdin.buffer, stack))
        else:
            for path, found in _paths(part):
                yield from _unzipped(_on_disk(path, found, stack))


def _parts(source: object) -> Iterator[object]:
    if isinstance(source, str | os.PathLike):
        yield parse_url(source) if is_url(source) else _database_in(source) or os.fspath(source)
    elif isinstance(source, Sequence) and not isinstance(source, bytes) and not are_dicts(source):
        for part in source:
            yield from _parts(part)
    else:
        yield ArrowStream(source) if _is_stream(source) else source


def _database_in(name: str | os.PathLike[str]) -> Database | None:
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    return in_file(system, path) if (system := system_of(path)) else None


def are_dicts(rows: object) -> TypeGuard[Sequence[Mapping[str, object]]]:
    return isinstance(rows, list | tuple) and bool(rows) and isinstance(rows[0], Mapping)


def _is_stream(source: object) -> bool:
    is_frame = isinstance(source, pl.DataFrame | pl.LazyFrame) or _is_pandas(source)
    return not is_frame and hasattr(source, "__arrow_c_stream__")


def _is_pandas(source: object) -> bool:
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def _paths(name: str) -> list[tuple[Path, bool]]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's version raises on "~x.csv")
    if name and os.path.exists(path):  # noqa: PTH110 (Path's version raises on a long name)
        matches = [path]
    else:
        matches = sorted(map(Path, glob.glob(str(path), recursive=True))) if name else []  # noqa: PTH207
        matches = [match for match in matches if match.is_file()] or matches
    if not matches:
        remedy = "Check the name and the folder"
        if "://" in name:
            remedy = "Download it first, unless it is in SQLite, DuckDB or PostgreSQL"
        raise InputError(f"No such file: {without_secrets(name)[:300]}. {remedy}.")
    paths: list[tuple[Path, bool]] = []
    for match in matches:
        if not match.is_dir():
            paths.append((match, False))
            continue
        inside = [p for p in match.rglob("*") if _is_table(p.relative_to(match)) and p.is_file()]
        if not inside:
            raise InputError(f"{match} holds no CSV, JSON, Parquet, text or spreadsheet file.")
        paths += [(each, True) for each in sorted(inside)]
    return paths


def _is_table(path: PurePath) -> bool:
    return bool(ENDINGS.search(path.name)) and not any(map(_IGNORED_NAMES.match, path.parts))


def _on_disk(path: Path, found: bool, stack: ExitStack | None) -> File:
    if path.is_file():
        return _file(str(path), path, found)
    try:
        with path.open("rb") as pipe:
            return _spooled(str(path), pipe, stack)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def _file(name: str, path: Path, found: bool = False) -> File:
    path = path.absolute()
    return File(name, path.stat().st_size, functools.partial(_open_binary, path), path, found)


def _spooled(name: str, pipe: IO[bytes], stack: ExitStack | None) -> File:
    """A pipe can be read only once, and whole-column decisions take two passes."""
    path = scratch_folder(name, stack) / "input"
    try:
        with path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
    except OSError as error:
        raise InputError(f"Could not copy {name} to {path.parent}: {error.strerror}.") from error
    return replace(_file(name, path), piped=True)


class _Archive:
    """A zip file whose members share one index, and which pickles as its path."""

    def __init__(self, name: str, path: Path | None) -> None:
        self._name, self._path = name, path

    def __reduce__(self) -> tuple[Any, ...]:
        return _Archive, (self._name, self._path)

    @functools.cached_property
    def index(self) -> zipfile.ZipFile:
        try:
            return zipfile.ZipFile(self._path or "")
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
            raise damaged(self._name, error) from error

    def open(self, member: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return self.index.open(member)
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"{self._name} is encrypted or packed in an unusual way. Unpack it first."
            ) from error


def _unzipped(file: File) -> list[File]:
    with file.open() as stream:
        if not stream.seekable() or stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return [file]
    archive = _Archive(file.name, file.path)
    if {"[Content_Types].xml", "mimetype"} & set(archive.index.namelist()):
        return [file]
    members = [member for member in archive.index.infolist() if not member.is_dir()]
    limits.check_expansion(file.name, file.size, sum(member.file_size for member in members))
    tables = (
        members if len(members) == 1 else [m for m in members if _is_table(PurePath(m.filename))]
    )
    if not tables:
        raise InputError(f"{file.name} holds no CSV, JSON, Parquet, text or spreadsheet file.")
    return [
        File(
            f"{file.name}/{member.filename}",
            member.compress_size,
            functools.partial(archive.open, member),
            found=file.found or len(tables) > 1,
        )
        for member in sorted(tables, key=lambda member: member.filename)
    ]


def as_frame(source: Any) -> pl.DataFrame:
    """A frame, Arrow stream or list of dicts as an eager Polars frame, its columns untouched."""
    if isinstance(source, Reviews):
        return source.labelled()
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if _is_pandas(source):
        return _from_pandas(source)
    if _is_stream(source):
        return pl.concat(ArrowStream(source).frames())
    if are_dicts(source):
        return _from_dicts(source)
    raise InputError(
        f"Cannot read a {type(source).__name__}. Give a path, a database's URL, a Polars or "
        "pandas DataFrame, an Arrow stream or a list of dicts."
    )


def _from_pandas(frame: Any) -> pl.DataFrame:
    import pyarrow as pa

    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns: dict[str, pl.Series] = {}
    for name, column in frame.items():
        if str(name) in columns:
            raise InputError(f"The frame has two columns named {name!r}. Rename one.")
        if column.dtype == "category":  # Arrow would turn one of integers into plain numbers.
            columns[str(name)] = pl.Series(pa.array(column.astype("string"))).cast(pl.Categorical)
            continue
        columns[str(name)] = _from_python(column)
    return pl.DataFrame(columns)


def _from_dicts(rows: Sequence[Mapping[str, object]]) -> pl.DataFrame:
    if odd := [type(row).__name__ for row in rows if not isinstance(row, Mapping)]:
        raise InputError(f"A list of dicts must hold nothing else, and this has a {odd[0]}.")
    names = dict.fromkeys(name for row in rows for name in row)
    limits.check_columns("The list of dicts", len(names))
    return pl.DataFrame({str(n): _from_python([row.get(n) for row in rows]) for n in names})


def _from_python(values: Any) -> pl.Series:
    """A column of mixed types becomes text. NaN and pandas' other blanks become null."""
    import pyarrow as pa

    with suppress(pa.ArrowException, OverflowError):
        # Arrow would give a UUID as its bytes.
        if not isinstance((array := pa.array(values, from_pandas=True)).type, pa.BaseExtensionType):
            return from_arrow(array)
    blanks = ("None", "nan", "<NA>", "NaT")
    texts = (v if isinstance(v, str) else None if str(v) in blanks else str(v) for v in values)
    return pl.Series(list(texts), dtype=pl.String)
