"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from aftertaste.errors import OutputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is an input."""
    target = Path(path)
    if target.is_dir():
        raise OutputError(f"{target} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise OutputError(f"The folder {target.parent} does not exist. Create it first.")
    if target.exists() and any(Path(p).exists() and target.samefile(p) for p in inputs):
        raise OutputError(f"{target} is also an input. Choose another name for the output.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    check_output(path)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OutputError(f"{path} is not a regular file. Give the name of a file to write.")
    scratch = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise OutputError(
            f"Could not write {path}: {error.strerror or error}. Any earlier file is unchanged."
        ) from error
    finally:
        scratch.unlink(missing_ok=True)
