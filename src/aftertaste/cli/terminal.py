"""Results go to standard output; progress and messages go to standard error."""

import io
import logging
import os
import re
import sys
import textwrap
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from aftertaste._core.progress import Advance, log, watched_by
from aftertaste._core.wording import fixed

if TYPE_CHECKING:
    from rich.console import Console

TEXT_WIDTH = 100
_UNBROKEN, _FEW_COLUMNS = 24, 7
"""In a table of so few columns, words wrap before a figure of so many characters does."""
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Text from a file must not be able to send commands to the terminal."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def say(message: str) -> None:
    print(harmless(message), file=sys.stderr)


def show(text: str = "") -> None:
    print(harmless(text))


def show_json(result: object) -> None:
    from aftertaste._core.json import to_json

    print(to_json(result))


def console() -> "Console":
    """Standard output, where brackets and colons in a string are never markup."""
    from rich.console import Console

    width = None if sys.stdout.isatty() else 200
    return Console(markup=False, emoji=False, highlight=False, width=width)


def show_heading(text: str) -> None:
    console().print(harmless(text), style="bold", soft_wrap=True)


def show_paragraph(text: str, end: str = "\n") -> None:
    width = min(console().width, TEXT_WIDTH)
    show(textwrap.fill(text, width, break_on_hyphens=False) + end)


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Columns that hold only numbers, or strings that start like one, are aligned right."""
    from rich import box
    from rich.table import Table

    cells = [[_cell(value) for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, header in enumerate(headers):
        numeric = all(re.match(r"[-+<]?\d|$", row[position]) for row in cells)
        short = all(len(row[position]) <= _UNBROKEN for row in cells)
        table.add_column(
            harmless(header),
            justify="right" if numeric and short else "left",
            overflow="fold",
            no_wrap=numeric and short and len(headers) <= _FEW_COLUMNS,
        )
    for row in cells:
        table.add_row(*row)
    if title:
        show_heading(title)
    console().print(table)
    show()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else fixed(value, 3)
    return "" if value is None else harmless(str(value))


@contextmanager
def standard_output() -> Iterator[None]:
    """UTF-8 unless it is a terminal, and flushed while a failure can still be reported."""
    if not isinstance(stream := sys.stdout, io.TextIOWrapper):
        yield
        return
    stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        yield
    finally:
        try:
            stream.flush()
        except OSError as error:
            # Python would try again on its way out, and print the failure.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            if not isinstance(error, BrokenPipeError):
                raise


class _Saying(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    handler = _Saying()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def progress_bars() -> Iterator[None]:
    """A bar for each running task, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    lock = threading.Lock()

    @contextmanager
    def bar(label: str, steps: int | None) -> Iterator[Advance]:
        # Tasks on other threads overlap, so the first to start need not be the last to end.
        with lock:
            bars.start()
            task = bars.add_task(harmless(label), total=steps)
        try:
            yield partial(bars.advance, task)
        finally:
            with lock:
                bars.remove_task(task)
                if not bars.tasks:
                    bars.stop()

    try:
        with watched_by(bar):
            yield
    finally:
        if bars.tasks:  # An interrupt leaves those of other threads.
            bars.stop()
