"""Tables and charts as frames, and as files for a paper: CSV, Markdown, LaTeX, SVG and PDF."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import polars as pl

from aftertaste._core.figures import Cell, Chart, Section, Table
from aftertaste._core.files import PathLike, check_output, replacing
from aftertaste._core.options import require_one_of
from aftertaste.errors import OutputError
from aftertaste.io import write_table
from aftertaste.reports.decimals import spelled

Figure = Table | Chart

_LONGEST_IN_LINE = 40
"""A LaTeX column with a longer cell wraps."""
_LATEX = str.maketrans(
    {
        **{character: rf"\{character}" for character in "&%$#_{}"},
        # A bracket or star that opens a row would be read as an argument of the \\ before it.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "²": "$^2$",
        "−": "$-$",
    }
)


def to_frame(figure: Figure) -> pl.DataFrame:
    """A table's cells, or a chart's values, at full precision.

    Parameters
    ----------
    figure
        A table or a chart. A column's name that recurs is numbered.

    Examples
    --------
    >>> to_frame(Table("Errors", ["model", "MSE"], [["ridge", 0.18], ["mean", 1]]))["MSE"].to_list()
    [0.18, 1.0]
    """
    table, columns = _as_table(figure), dict[str, pl.Series]()
    for name, cells in zip(table.columns, _columns(table), strict=True):
        names = (
            name if number == 1 else f"{name} {number}" for number in range(1, len(columns) + 2)
        )
        kind: Any = pl.String if _has_text(cells) else pl.Float64
        if {isinstance(cell, Integral) for cell in cells if cell is not None} == {True}:
            kind = pl.Int64
        columns[next(n for n in names if n not in columns)] = pl.Series(
            cells, dtype=kind, strict=False
        )
    return pl.DataFrame(columns)


def to_markdown(figure: Figure) -> str:
    """A pipe table under its title, with its note below.

    Parameters
    ----------
    figure
        A table, or a chart for its values.
    """
    table = _as_table(figure)
    rule = ["---" if _has_text(cells) else "---:" for cells in _columns(table)]
    header, *rows = _lines(table, _markdown_text, str)
    grid = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return (
        f"**{_markdown_text(table.title)}**\n\n{grid}\n\n{_markdown_text(table.note)}".strip()
        + "\n"
    )


def to_latex(figure: Figure) -> str:
    """A `table` environment, with the title and note as its caption. It needs `booktabs`.

    Parameters
    ----------
    figure
        A table, or a chart for its values.
    """
    table = _as_table(figure)
    wraps = [any(len(str(cell)) > _LONGEST_IN_LINE for cell in cells) for cells in _columns(table)]
    layout = "".join(
        rf"p{{{0.5 / sum(wraps):.2f}\linewidth}}" if wrap else "l" if _has_text(cells) else "r"
        for wrap, cells in zip(wraps, _columns(table), strict=True)
    )
    lines = _lines(table, _latex_text, lambda number: number.replace("-", "$-$"))
    header, *rows = (" & ".join(line) + r" \\" for line in lines)
    caption = _latex_text(f"{table.title}. {table.note}")
    body = [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    tabular = [rf"\begin{{tabular}}{{{layout}}}", *body, r"\end{tabular}"]
    opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
    return "\n".join([*opening, *tabular, r"\end{table}", ""])


def to_svg(chart: Chart) -> str:
    """The chart as an SVG document.

    Parameters
    ----------
    chart
        Its title is left for a caption to give.
    """
    from aftertaste.reports.charts import draw

    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return draw(chart).replace('aria-hidden="true"', spaces, 1)


def to_pdf(chart: Chart) -> bytes:
    """The chart as a PDF of one page, with its font embedded.

    Parameters
    ----------
    chart
        Its title is left for a caption to give.
    """
    import matplotlib as mpl
    from matplotlib import figure

    from aftertaste.reports import charts

    with charts._DRAWING, mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update({**charts._STYLE, "pdf.fonttype": 42})  # Publishers refuse Type 3.
        page = figure.Figure((charts._WIDTH, charts._height(chart)), layout="constrained")
        axes, pdf = page.add_subplot(), io.BytesIO()
        marks = getattr(charts, f"_{chart.kind}")(axes, chart)
        if len(marks) > 1:
            names = [charts._label(series.name, 48) for series in chart.series]
            axes.legend(
                marks, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=2
            ).set_in_layout(False)
        extra = [*page.get_default_bbox_extra_artists(), *filter(None, [axes.get_legend()])]
        page.savefig(
            pdf,
            format="pdf",
            bbox_inches="tight",
            bbox_extra_artists=extra,
            metadata={"CreationDate": None},
        )
    return pdf.getvalue()


_WRITERS: dict[str, Callable[[Any], str | bytes]] = {
    "md": to_markdown,
    "tex": to_latex,
    "svg": to_svg,
    "pdf": to_pdf,
}
_PICTURES = ("svg", "pdf")
FORMATS = ("csv", *_WRITERS)


def export(
    figures: Iterable[Section] | Mapping[str, Figure],
    folder: PathLike,
    formats: str | Sequence[str] = FORMATS,
    *,
    inputs: Sequence[PathLike] = (),
) -> list[Path]:
    """Write each table and chart to files.

    Parameters
    ----------
    figures
        By the name of the file, less its ending; or sections, such as a study's, whose figures are
        named "bayes-1", "bayes-2" and so on.
    folder
        Made if need be.
    formats
        Any of "csv", "md" and "tex", which hold a table or a chart's values, and "svg" and "pdf",
        for charts alone. CSV keeps every digit.
    inputs
        Files that must not be replaced.

    Returns
    -------
    list of Path
        The files that were written.

    Examples
    --------
    >>> import aftertaste as at
    >>> results = at.study(at.generate(200), only="years")
    >>> [path.name for path in export(results.sections, "tables", ["csv", "tex"])]
    ['years-1.csv', 'years-1.tex']
    """
    endings = check_formats(formats)
    files = {
        Path(folder, f"{name}.{ending}"): figure
        for name, figure in (figures if isinstance(figures, Mapping) else _named(figures)).items()
        for ending in endings
        if ending not in _PICTURES or (isinstance(figure, Chart) and figure.x and figure.series)
    }
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Could not make the folder {folder}: {error.strerror}.") from error
    for path in files:
        check_output(path, inputs)
    for path, figure in files.items():
        _write(figure, path)
    return list(files)


def check_formats(formats: str | Sequence[str]) -> list[str]:
    """The formats as a list, so that an unknown one can be refused before any work."""
    endings = [formats] if isinstance(formats, str) else list(formats)
    for ending in endings:
        require_one_of(FORMATS, ending, "format")
    return endings


def with_spelled_cells(figure: Figure) -> Figure:
    """A table with its cells as text, for a display that would round them all alike."""
    if isinstance(figure, Chart):
        return figure
    columns = spelled(figure.columns, _columns(figure))
    return replace(figure, rows=[*map(list, zip(*columns, strict=True))])


def _named(sections: Iterable[Section]) -> dict[str, Figure]:
    numbers, named = Counter[str](), {}
    for section in sections:
        stem = re.sub(r"\W+", "-", section.name)  # It may come from a column's name.
        for figure in section.figures:
            numbers[stem] += 1
            named[f"{stem}-{numbers[stem]}"] = figure
    return named


def _write(figure: Figure, path: Path) -> None:
    if path.suffix == ".csv":
        write_table(to_frame(figure), path)
        return
    content = _WRITERS[path.suffix[1:]](figure)
    with replacing(path) as scratch:
        scratch.write_bytes(
            content.encode(errors="replace") if isinstance(content, str) else content
        )


def _as_table(figure: Figure) -> Table:
    if isinstance(figure, Table):
        return figure
    if figure.kind == "heatmap":
        header = [f"{figure.y_label} by {figure.x_label}", *map(str, figure.x)]
        return Table(
            figure.title, header, [[s.name, *s.values] for s in figure.series], figure.note
        )
    columns: list[tuple[str, Any]] = [(figure.x_label, figure.x)]
    for series in figure.series:
        name = series.name or figure.y_label
        columns.append((name, series.values))
        if series.lows and series.highs:
            columns += [(f"{name} low", series.lows), (f"{name} high", series.highs)]
    columns += [("reviews", figure.counts)] if figure.counts else []
    names, values = zip(*columns, strict=True)
    return Table(figure.title, list(names), [*map(list, zip(*values, strict=True))], figure.note)


def _columns(table: Table) -> list[list[Cell]]:
    return [[row[position] for row in table.rows] for position in range(len(table.columns))]


def _has_text(cells: Sequence[Cell]) -> bool:
    return any(isinstance(cell, str) for cell in cells)


def _lines(
    table: Table, text: Callable[[str], str], number: Callable[[str], str]
) -> list[tuple[str, ...]]:
    """The header and the rows, with each cell spelled and then passed to `text` or `number`."""
    names, values = table.columns, _columns(table)
    columns = [
        [text(name), *map(text if _has_text(cells) else number, words)]
        for name, cells, words in zip(names, values, spelled(names, values), strict=True)
    ]
    return list(zip(*columns, strict=True))


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$#])", r"\\\1", _one_line(text))


def _latex_text(text: str) -> str:
    return _one_line(text).translate(_LATEX)
