"""A report as data, and its three forms: a page, JSON and a notebook cell."""

import html
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from aftertaste._core.figures import Section, Skipped
from aftertaste._core.files import PathLike, replacing
from aftertaste._core.json import to_json
from aftertaste.reports.page import render_page


@dataclass(frozen=True)
class KeyFigure:
    value: str
    label: str


@dataclass(frozen=True)
class Report:
    title: str
    source: str
    synthetic: bool
    summary: list[str] = field(repr=False)
    """The opening sentences."""
    key_figures: list[KeyFigure] = field(repr=False)
    cautions: list[str] = field(repr=False)
    """What a reader must know before trusting the figures."""
    sections: list[Section] = field(repr=False)
    skipped: list[Skipped] = field(repr=False)

    @cached_property
    def html(self) -> str:
        return render_page(self)

    def save(self, path: PathLike) -> None:
        """As JSON where the name ends in .json, and otherwise as a page."""
        text = to_json(self) if Path(path).suffix.lower() == ".json" else self.html
        with replacing(path) as scratch:
            scratch.write_text(text, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        # A frame keeps our styles and the notebook's apart. The details of a chart still open.
        return (
            f'<iframe sandbox title="{html.escape(self.title)}" srcdoc="{html.escape(self.html)}" '
            'style="width:100%;height:80vh;border:1px solid #ddd"></iframe>'
        )
