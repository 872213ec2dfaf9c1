"""The files and frames that a source stands for."""

import functools
import glob
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePath
from typing import IO, Any

import polars as pl

from aftertaste._core.forks import check_not_forked
from aftertaste.data.reviews import Reviews
from aftertaste.errors import InputError
from aftertaste.io import limits
from aftertaste.io.formats.raw import from_arrow
from aftertaste.io.read_options import Source
from aftertaste.io.streams import ENDINGS, File, damaged

_CLUTTER = re.compile(r"\.|~\$|__MACOSX$|_(SUCCESS|metadata)|(?i:readme|licen[cs]e)\b")


def input_files(source: Source) -> list[Path]:
    """The files on disk that `read(source)` would open."""
    names = (part for part in _parts(source) if isinstance(part, str) and part != "-")
    return [path for name in names for path, _ in _paths(name)]


def open_source(source: Source, stack: ExitStack | None) -> Iterator[File | pl.DataFrame]:
    """What the source holds. A pipe is copied to a file, which lasts until `stack` closes."""
    check_not_forked()
    parts = list(_parts(source))
    if not parts:
        raise InputError("No file was given. Name a file, a folder or a pattern.")
    for part in parts:
        if not isinstance(part, str):
            yield as_frame(part)
        elif part == "-":
            yield from _unzipped(_spooled("standard input", sys.stdin.buffer, stack))
        else:
            for path, found in _paths(part):
                yield from _unzipped(_on_disk(path, found, stack))


def _parts(source: object) -> Iterator[object]:
    if isinstance(source, str | os.PathLike):
        yield os.fspath(source)
    elif isinstance(source, Sequence) and not isinstance(source, bytes):
        for part in source:
            yield from _parts(part)
    else:
        yield source


def _paths(name: str) -> list[tuple[Path, bool]]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's version raises on "~x.csv")
    if name and os.path.exists(path):  # noqa: PTH110 (Path's version raises on a long name)
        matches = [path]
    else:
        matches = sorted(map(Path, glob.glob(str(path), recursive=True))) if name else []  # noqa: PTH207
        matches = [match for match in matches if match.is_file()] or matches
    if not matches:
        remedy = "Download it first" if "://" in name else "Check the name and the folder"
        raise InputError(f"No such file: {name[:300]}. {remedy}.")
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
    return bool(ENDINGS.search(path.name)) and not any(map(_CLUTTER.match, path.parts))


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
    if stack is None:
        raise InputError(f"Other machines cannot read {name}. Save it to a file that they share.")
    path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="aftertaste-")), "input")
    try:
        with path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
    except OSError as error:
        raise InputError(f"Could not copy {name} to {path.parent}: {error.strerror}.") from error
    return _file(name, path)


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
    """A Polars or pandas frame as an eager Polars one, its columns untouched."""
    if isinstance(source, Reviews):
        return source.labelled()
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        return _from_pandas(source)
    raise InputError(
        f"Cannot read a {type(source).__name__}. Give a path, or a Polars or pandas DataFrame."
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
        try:
            values = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # a column of mixed Python objects
            values = pa.array(column.astype("string"), from_pandas=True)
        columns[str(name)] = from_arrow(values)
    return pl.DataFrame(columns)
