"""Writing a file whole or not at all."""

import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aftertaste.errors import OutputError

PathLike = str | os.PathLike[str]

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def check_output(path: PathLike, inputs: Iterable[PathLike] | None = None) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is an input.

    Where there are `inputs`, even an empty list, standard input counts as one of them.
    """
    target = Path(path)
    if target.is_dir():
        raise OutputError(f"{target} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise OutputError(f"The folder {target.parent} does not exist. Create it first.")
    if inputs is None or not target.exists():
        return
    if _is_standard_input(target) or any(Path(p).exists() and target.samefile(p) for p in inputs):
        raise OutputError(f"{target} is also an input. Choose another name for the output.")


def _is_standard_input(path: Path) -> bool:
    try:
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
    except (AttributeError, OSError, ValueError):  # It is absent, closed, or not a real stream.
        return False


@contextmanager
def unwinding_when_stopped() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into `SystemExit`, so that temporary files are removed.

    A program's own handlers are left alone. Only the main thread can set any.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in _STOP_SIGNALS if is_main and signal.getsignal(each) == signal.SIG_DFL]
    try:
        for each in taken:
            signal.signal(each, lambda number, _: sys.exit(128 + number))
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    check_output(path)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OutputError(f"{path} is not a regular file. Give the name of a file to write.")
    scratch = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    with unwinding_when_stopped():
        try:
            # The file that it replaces may be private, so it is too until it is whole.
            scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                _copy_access(target, scratch)
            scratch.replace(target)
        except OSError as error:
            raise OutputError(
                f"Could not write {path}: {error.strerror or error}. Any earlier file is unchanged."
            ) from error
        finally:
            with suppress(OSError):
                scratch.unlink()


def _copy_access(source: Path, copy: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # Only a member may give a file to a group.
            os.chown(copy, -1, source.stat().st_gid)
    shutil.copymode(source, copy)
