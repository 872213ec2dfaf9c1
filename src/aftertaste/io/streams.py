"""A file's bytes, unpacked, and its text in blocks of whole lines."""

import codecs
import io
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any

import polars as pl

from aftertaste._core.caller import option
from aftertaste.errors import InputError, OptionError
from aftertaste.io import limits
from aftertaste.parallel.threads import prefetch

BLOCK_SIZE = 12_000_000
FIRST_BLOCK_SIZE = 500_000
"""Column roles are found from the first block, which is therefore read twice."""

ENDINGS = re.compile(
    r"\.(csv|tsv|tab|psv|txt|dat|data|inter|items?|json|jsonl|ndjson|parquet|pq|xlsx|xlsm|xls|ods"
    r"|zip)(\.(gz|bz2|xz|zst))?$|\.(gz|bz2|xz|zst)$",
    re.IGNORECASE,
)
"""Those of the files that are read in a folder or an archive."""

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030"),
)
_ENCODING_SAMPLE_BYTES = 16_000_000


@dataclass(frozen=True)
class File:
    name: str
    """As messages show it."""
    size: int
    """Bytes on disk, compressed or not."""
    opener: Callable[[], IO[bytes]]
    path: Path | None = None
    found: bool = False
    """Met in a folder or an archive, as opposed to named by the user."""
    piped: bool = False
    """`path` is our copy of what came through a pipe."""

    @property
    def stem(self) -> str:
        return ENDINGS.sub("", PurePath(self.name).name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        import lzma

        try:
            with ExitStack() as stack:
                stream = stack.enter_context(self.opener())
                magic = stream.read(10)
                stream.seek(0)
                if (unpacked := _unpacker(magic, stream)) is not None:
                    stream = stack.enter_context(io.BufferedReader(_Metered(unpacked, self)))
                yield stream
        except (PermissionError, FileNotFoundError) as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from error
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise damaged(self.name, error) from error

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def content(self) -> bytes:
        content = io.BytesIO()
        with self.open() as stream:
            while block := stream.read(BLOCK_SIZE):
                content.write(block)
                limits.check_document(self.name, content.tell())
        return content.getvalue()


def scratch_folder(name: str, stack: ExitStack | None) -> Path:
    """A private place for a copy of `name`. With no `stack`, other machines are to read it."""
    if stack is None:
        raise InputError(f"Other machines cannot read {name}. Save it to a file that they share.")
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="aftertaste-")))


def damaged(name: str, cause: object) -> InputError:
    detail = (str(cause).splitlines() or [""])[0][:200].rstrip(".")
    return InputError(f"{name} is damaged or cut short ({detail}). Export or download it again.")


def _unpacker(magic: bytes, stream: IO[bytes]) -> Any:
    if magic.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.GzipFile(fileobj=stream)
    if magic.startswith(b"BZh") and magic[4:] in (b"1AY&SY", b"\x17rE8P\x90"):
        import bz2

        return bz2.BZ2File(stream)
    if magic.startswith(b"\xfd7zXZ"):
        import lzma

        return lzma.LZMAFile(stream)
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        import pyarrow as pa

        return pa.CompressedInputStream(stream, "zstd")
    return None


class _Metered(io.RawIOBase):
    def __init__(self, stream: Any, file: File) -> None:
        self._stream, self._file, self._total = stream, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(memoryview(buffer)[: limits.SMALL_FILE_BYTES])
        self._total += count
        limits.check_expansion(self._file.name, self._file.size, self._total)
        return count


@dataclass(frozen=True)
class TextStream:
    file: File
    encoding: str

    @classmethod
    def of(cls, file: File, encoding: str | None) -> "TextStream":
        if encoding is None:
            import chardet

            sample = file.head(_ENCODING_SAMPLE_BYTES)
            found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1)
            encoding = (found["encoding"] or "ascii").replace("ascii", "utf-8")
        return cls(file, encoding.lower())

    @contextmanager
    def open(self, newline: str | None = "") -> Iterator[io.TextIOWrapper]:
        with self.file.open() as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding, newline=newline)
            except LookupError as error:
                raise OptionError(f"{option('encoding')}: {error}. Try utf-8 or cp1252.") from error
            try:
                yield text
            except UnicodeError as error:
                raise InputError(
                    f"{self.file.name} is not {self.encoding} text throughout. Save it as UTF-8, "
                    f"or name its encoding, as in {option('encoding', 'cp1252')} or "
                    f"{option('encoding', 'latin-1')}."
                ) from error

    def head(self, size: int) -> str:
        with self.open() as text:
            return text.read(size).lstrip("\ufeff")

    def blocks(self) -> Iterator[tuple[bytes, bool]]:
        """UTF-8 blocks, each with whether it is the last. Only an overlong line is ever split."""
        return prefetch(self._blocks()) if self.file.size > FIRST_BLOCK_SIZE else self._blocks()

    def _blocks(self) -> Iterator[tuple[bytes, bool]]:
        # Classic Mac files end their lines with a bare carriage return.
        newline = "" if "\n" in self.head(FIRST_BLOCK_SIZE) else None
        with self.open(newline) as text:
            stream: Any = text.buffer if (self.encoding, newline) == ("utf-8", "") else text
            start, size = stream.read(1), FIRST_BLOCK_SIZE
            while start:
                parts = start, stream.read(size), stream.readline(limits.REVIEW_BYTES + 1)
                block = start[:0].join(parts)
                start, size = stream.read(1), BLOCK_SIZE
                yield _utf8(block).removeprefix(codecs.BOM_UTF8), not start


def _utf8(block: str | bytes) -> bytes:
    if isinstance(block, str):
        return block.encode()
    try:
        pl.Series([block]).cast(pl.String)  # a far quicker check than decoding
    except pl.exceptions.ComputeError:
        codecs.utf_8_decode(block)  # raises, unless an overlong line was split inside a letter
    return block
