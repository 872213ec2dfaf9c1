"""Any section of results as tables in the terminal."""

from collections.abc import Iterable

from aftertaste._core.figures import Cell, Chart, Section, Series, Skipped, Table
from aftertaste.cli.terminal import TEXT_WIDTH, show, show_heading, show_paragraph, show_table

_BAR = 24
_MOST_ROWS = 40


def show_section(section: Section) -> None:
    heading = f"{section.title} [{section.name}]"
    show_heading(heading)
    show("=" * min(len(heading), TEXT_WIDTH))
    show_paragraph(section.finding + (f" ({section.source})" if section.source else ""))
    for figure in section.figures:
        table = figure if isinstance(figure, Table) else _as_table(figure)
        show_table(table.columns, table.rows, table.title)
        if table.note:
            show_paragraph(table.note)


def show_skipped(skipped: Iterable[Skipped]) -> None:
    if rows := [(each.name, each.reason) for each in skipped]:
        show_table(["name", "reason"], rows, "Skipped")


def _as_table(chart: Chart) -> Table:
    labels = [x if isinstance(x, str) else f"{x:g}" for x in chart.x]
    if chart.kind == "heatmap":
        corner = f"{chart.y_label} \\ {chart.x_label}"
        rows = [[series.name, *_cells(series)] for series in chart.series]
        return Table(chart.title, [corner, *labels], rows, chart.note)
    alone = len(chart.series) == 1
    headers = [chart.x_label, *([chart.y_label] if alone else [s.name for s in chart.series])]
    columns: list[list[Cell]] = [list(labels), *map(_cells, chart.series)]
    if chart.counts:
        headers.append("reviews")
        columns.append([f"{count:,}" for count in chart.counts])
    if alone and chart.kind != "lines":
        headers.append("")
        columns.append(_bars(chart.series[0].values))
    rows = [list(row) for row in zip(*columns, strict=True)]
    notes = [chart.note] if alone else [f"Values: {chart.y_label}.", chart.note]
    if chart.kind == "lines" and len(rows) > _MOST_ROWS:
        step = -(-len(rows) // _MOST_ROWS)
        rows = rows[::step]
        notes.append(f"One point in {step} is shown; --json has all.")
    return Table(chart.title, headers, rows, " ".join(notes).strip())


def _cells(series: Series) -> list[Cell]:
    """Counts lose their decimals."""
    if all(value is None or float(value).is_integer() for value in series.values):
        return [None if value is None else f"{value:,.0f}" for value in series.values]
    return list(series.values)


def _bars(values: list[float | None]) -> list[Cell]:
    longest = max((abs(value) for value in values if value), default=1)
    return [("#" if (v or 0) > 0 else "-") * round(_BAR * abs(v or 0) / longest) for v in values]
