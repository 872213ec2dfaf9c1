"""A report as data, and its three forms: a page, JSON and a notebook cell."""

import html
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from aftertaste._core.caller import for_caller
from aftertaste._core.figures import Section, Skipped
from aftertaste._core.files import PathLike, replacing
from aftertaste._core.json import to_json
from aftertaste.errors import OutputError
from aftertaste.reports.page import render_page


def check_report_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm", ".json"):
        raise OutputError(
            f"A report's name ends in .html or .json, and {Path(path).name} does not. For a PDF, "
            "print the page; for tables, use "
            + for_caller(
                command_line="`insights --export FOLDER`.", python="the frames of the result."
            )
        )


@dataclass(frozen=True)
class KeyFigure:
    value: str
    label: str


@dataclass(frozen=True)
class Report:
    """What `report` made: its contents as data, and as a page in `html`.

    Attributes
    ----------
    title, source
        The heading, and the name of the reviews' file.
    synthetic
        Whether the reviews are generated.
    summary, key_figures
        The opening sentences, and the numbers beside them.
    cautions
        What a reader must know before trusting the figures.
    sections, skipped
        Each finding with its figures; and what was left out, with the reason.

    Examples
    --------
    >>> import aftertaste as at
    >>> report = at.report(at.insights(at.generate(200, words=0)))
    >>> report.key_figures[0]
    KeyFigure(value='200', label='rated reviews')
    """

    title: str
    source: str
    synthetic: bool
    summary: list[str] = field(repr=False)
    key_figures: list[KeyFigure] = field(repr=False)
    cautions: list[str] = field(repr=False)
    sections: list[Section] = field(repr=False)
    skipped: list[Skipped] = field(repr=False)

    @cached_property
    def html(self) -> str:
        """The whole page, with its styles and charts inside it."""
        return render_page(self)

    def save(self, path: PathLike) -> None:
        """Write the report.

        Parameters
        ----------
        path
            A name that ends in .html gets the page, and one that ends in .json the data.
        """
        check_report_name(path)
        text = to_json(self) if Path(path).suffix.lower() == ".json" else self.html
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        # A frame keeps our styles and the notebook's apart. The details of a chart still open.
        return (
            f'<iframe sandbox title="{html.escape(self.title)}" srcdoc="{html.escape(self.html)}" '
            'style="width:100%;height:80vh;border:1px solid #ddd"></iframe>'
        )
