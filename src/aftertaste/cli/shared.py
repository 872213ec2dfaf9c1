"""Options that several commands take."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from aftertaste.errors import OptionError

if TYPE_CHECKING:
    from aftertaste.data.reviews import Reviews
    from aftertaste.io import ReadOptions
    from aftertaste.io.databases.url import Database

Files = Annotated[
    list[str],
    Argument(
        metavar="FILE...", help="Files, folders, globs or database URLs; - is standard input."
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `train` wrote.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Threads = Annotated[int | None, Option(min=1, max=1024, help="By default, every core.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="An option of the model; may be repeated."),
]
SplitKind = Annotated[
    Literal["random", "time", "user", "item"],
    Option(help="Hold out random rows, the latest rows, or whole users or items."),
]
Holdout = Annotated[float, Option(metavar="FRACTION", help="The share of rows to hold out.")]
Folds = Annotated[int | None, Option(min=2, max=100, help="Cross-validate in place of a holdout.")]
Level = Annotated[float, Option(help="How often the interval should hold the rating.")]
ClusterAddress = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="A Dask scheduler to work on.")
]
ClassStarts = Annotated[
    str | None,
    Option("--classes", metavar="A,B,...", help="The lowest rating of each class."),
]
OutputTable = Annotated[
    str | None, Option(metavar="NAME", help="The table to write, where -o is a database's URL.")
]
IfExists = Annotated[
    Literal["fail", "append", "replace"], Option(help="What to do if that table exists.")
]


def _column(flag: str, help_text: str, kind: Any = str) -> Any:
    return Annotated[kind | None, Option(flag, metavar="COLUMN", help=help_text)]


_READING = {
    "rating": _column("--rating", "The rating to learn."),
    "text": _column("--text", "The review text; may be repeated.", list[str]),
    "user": _column("--user", "Who wrote the review."),
    "item": _column("--item", "What was reviewed."),
    "time": _column("--time", "When it was written."),
    "aspects": _column("--aspect", "A sub-rating; may be repeated.", list[str]),
    "features": _column("--feature", "Another column to learn from; may be repeated.", list[str]),
    "ignore": _column("--ignore", "A column to give no role; may be repeated.", list[str]),
    "items": Annotated[str | None, Option(metavar="FILE", help="A table of item facts to join.")],
    "scale": Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The ends of the rating scale.")
    ],
    "missing": Annotated[
        list[str] | None, Option(metavar="VALUE", help="A value that means unrated.")
    ],
    "dates": Annotated[
        Literal["day-first", "month-first"] | None, Option(help="How to read 03/04/2021.")
    ],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="The file's text encoding.")],
    "separator": Annotated[
        str | None, Option(metavar="TEXT", help="What parts the fields of a text file.")
    ],
    "sheet": Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")],
    "table": Annotated[str | None, Option(metavar="NAME", help="The table of a database.")],
    "query": Annotated[str | None, Option(metavar="SQL", help="The rows to read from a database.")],
}


def reads_reviews(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `reading` parameter with the flags that say how to read a file.

    A flag whose name the command already has is left to the command.
    """
    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "reading"]
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _READING.items()
        if name not in signature.parameters
    ]

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        _refuse_urls_as_files(given)
        values = {flag.name: given.pop(flag.name) for flag in flags}
        command(**given, reading={name: v for name, v in values.items() if v is not None})

    with_flags.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {p.name: p.annotation for p in own + flags}
    return with_flags


def _refuse_urls_as_files(given: dict[str, Any]) -> None:
    """Messages about a file quote its name, and a URL may hold a password."""
    for name, value in given.items():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, Path) and re.match(r"[A-Za-z][\w+]+:/", each.as_posix()):
                raise OptionError(f"The {name} must be a file here, not a URL.")


def destination(output: str | None, table: str | None) -> "str | Database | None":
    """What -o and --output-table name together. None is standard output."""
    from aftertaste.io.databases.url import is_url, parse_url

    if is_url(output):
        database = parse_url(output)
        if table is None or database.table is None:
            return database.at(table)
    if table is not None:
        raise OptionError("--output-table needs -o with a database's URL that names no table.")
    return None if output == "-" else output


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    settings = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise OptionError(f"--set takes KEY=VALUE, as in --set alpha=1, not {pair!r}.")
        settings[key.strip()] = value.strip()
    return settings


def parse_classes(starts: str | None) -> list[float] | None:
    try:
        return None if starts is None else [float(start) for start in starts.split(",")]
    except ValueError:
        raise OptionError(f"--classes takes numbers, as in 1,3,4.5, not {starts!r}.") from None


def check_outputs(
    outputs: list[Path | None], files: list[str], reading: "ReadOptions", *others: Path
) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace an input."""
    from aftertaste._core.files import check_output
    from aftertaste.io import input_files

    sources = [*files, *filter(None, [reading.get("items")])]
    inputs = [*others, *(input_files(sources) if sources else ())]
    chosen = [output for output in outputs if output]
    if len({output.resolve() for output in chosen}) < len(chosen):
        raise OptionError("Two outputs have the same name. Give each its own.")
    for output in chosen:
        check_output(output, inputs)


def read_and_summarise(files: list[str], reading: "ReadOptions") -> "Reviews":
    from aftertaste.cli.terminal import say
    from aftertaste.io import read

    reviews = read(files, **reading)
    for line in reviews.reading.summary():
        say(line)
    return reviews
