"""A `Chart` as SVG. Each is drawn small, so that its labels stay legible on a phone."""

import io
import math
import re
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from aftertaste._core.arrays import Floats
from aftertaste._core.figures import Chart, Series
from aftertaste._core.wording import shortened

THIN = 30
"""A bin with fewer reviews than this is drawn hollow."""

# Okabe and Ito's colours. Lines also differ in dash and marker, for readers without colour.
_BLUE, _ORANGE, _GREY, _INK = "#0072b2", "#d55e00", "#7d8590", "#22272e"
_COLOURS = (_BLUE, _ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", _INK, _GREY)
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^vPX*"
_WIDTH, _HEIGHT = 4.7, 2.9
_CHARACTERS_ACROSS = 56
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "aftertaste",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": _INK,
    "axes.labelcolor": "#57606a",
    "axes.edgecolor": "#c4c9cf",
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 12),
    "legend.frameon": False,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": 5 for axis in "xy"},
}
# Matplotlib's SVG settings exist only as globals, so two reports must not draw at once.
_DRAWING = threading.Lock()


def draw(chart: Chart) -> str:
    with _DRAWING, mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        # The browser draws the letters, so it does not matter what Matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure((_WIDTH, _height(chart)), layout="constrained")
        axes = figure.add_subplot()
        drawings = {"bars": _bars, "ranking": _ranking, "lines": _lines, "heatmap": _heatmap}
        marks = drawings[chart.kind](axes, chart)
        if len(marks) > 1:
            names = [_label(series.name, 48) for series in chart.series]
            across = max(1, _CHARACTERS_ACROSS // (max(map(len, names)) + 6))
            figure.legend(marks, names, loc="outside upper left", ncols=across, columnspacing=1.2)
            figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(names) / across))
        svg = io.StringIO()
        figure.savefig(svg, format="svg", transparent=True)
    return _inline(svg.getvalue())


def _inline(svg: str) -> str:
    """Drop the XML preamble, the fixed size and the ids that every chart on a page would share."""
    box = re.findall(r'viewBox="[^"]*"', svg)[0]
    body = re.sub(r'<g id="[^"]*"', "<g", svg.partition("</metadata>")[2])
    return f'<svg {box} aria-hidden="true">{body}'


def _height(chart: Chart) -> float:
    if chart.kind == "ranking":
        return 0.65 + max(2.25, len(chart.x) * (0.1 + 0.125 * len(chart.series)))
    if chart.kind == "heatmap":
        return 0.7 + float(np.clip(0.27 * len(chart.series), 1.7, 4.5))
    return _HEIGHT


def _bars(axes: Axes, chart: Chart) -> list[Any]:
    marks = []
    for series, positions, size, colour in _side_by_side(chart):
        bars = axes.bar(
            positions, _floats(series.values), size, color=_fills(chart, series, colour)
        )
        marks.append(bars)
        if series.lows and series.highs:
            axes.vlines(positions, _floats(series.lows), _floats(series.highs), _INK, linewidth=1)
        for bar in np.flatnonzero(_thin(chart)):
            bars[bar].set(facecolor="white", edgecolor=bars[bar].get_facecolor())
    _categories(axes, chart.x)
    _value_axis(axes, chart)
    return marks


def _ranking(axes: Axes, chart: Chart) -> list[Any]:
    """Bars from zero; or, for values with intervals, dots on a scale that need not reach zero."""
    marks: list[Any] = []
    for number, (series, positions, size, colour) in enumerate(_side_by_side(chart)):
        values = _floats(series.values)
        if series.lows and series.highs:
            axes.hlines(positions, _floats(series.lows), _floats(series.highs), colour, linewidth=2)
            marks += axes.plot(values, positions, _MARKERS[number % 8], color=colour, markersize=6)
            axes.grid(axis="y", linestyle=":")
            axes.margins(x=0.08)
            if np.nanmin(_floats(series.lows)) < 0 < np.nanmax(_floats(series.highs)):
                axes.axvline(0, color=_GREY, linewidth=1, zorder=1)
            for value, position in zip(values, positions, strict=True) if len(chart.x) <= 5 else ():
                above: dict[str, Any] = {
                    "xytext": (0, 7),
                    "textcoords": "offset points",
                    "ha": "center",
                }
                axes.annotate(f"{value:#.3g}", (value, position), **above)
        else:
            marks.append(axes.barh(positions, values, size, color=_fills(chart, series, colour)))
    axes.set_yticks(range(len(chart.x)), [_label(x, 28) for x in chart.x])
    axes.set_ylim(len(chart.x) - 0.5, -0.5)
    axes.xaxis.set(major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]), major_formatter=_Ticks())
    axes.grid(axis="x")
    # Long names squeeze the plot, so a long label runs on beneath them.
    axes.set_xlabel(
        _axis_label(chart.y_label, 60), loc="right" if len(chart.y_label) > 30 else None
    )
    if chart.counts:
        counts = axes.secondary_yaxis("right")
        counts.set_yticks(range(len(chart.x)), [f"{n:,}" for n in chart.counts], color=_GREY)
        counts.set_ylabel("Reviews")
        counts.spines[:].set_visible(False)
    return marks


def _lines(axes: Axes, chart: Chart) -> list[Any]:
    named = any(isinstance(x, str) for x in chart.x)
    x, thin = np.arange(len(chart.x)) if named else np.array(chart.x, float), _thin(chart)
    marks = []
    for number, series in enumerate(chart.series):
        values, colour = _floats(series.values), _COLOURS[number % 8]
        style: dict[str, Any] = {"color": colour, "markersize": 4.5}
        marker = _MARKERS[number % 8]
        # With two lines the second is the first's yardstick, and its dashes set it apart.
        dotted = len(x) <= 30 and (number == 0 or len(chart.series) > 2)
        line: dict[str, Any] = {
            "linestyle": _DASHES[number % 4],
            "marker": marker if dotted else None,
        }
        marks += axes.plot(x, values, linewidth=1.6, zorder=3 - number / 10, **line, **style)
        if dotted or number == 0:
            axes.plot(x[thin], values[thin], marker, markerfacecolor="white", zorder=4, **style)
        if series.lows and series.highs:
            lows, highs = _floats(series.lows), _floats(series.highs)
            axes.fill_between(x, lows, highs, color=colour, alpha=0.14, linewidth=0)
    if named:
        _categories(axes, chart.x)
    elif len(x) > 2 and x.min() > 0 and x.max() / x.min() >= 50 and np.median(x) < x.max() / 5:
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.xaxis.set_major_formatter("{x:g}")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=not (x % 1).any()))
        axes.xaxis.set_major_formatter(_Ticks())
    _value_axis(axes, chart)
    return marks


def _heatmap(axes: Axes, chart: Chart) -> list[Any]:
    cells = np.array([_floats(series.values) for series in chart.series])
    known = cells[np.isfinite(cells)]
    counted = not (known % 1).any()
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    # A square root keeps small counts visible beside the diagonal's.
    shade = PowerNorm(0.5 if counted else 1, low, high if high > low else low + 1)
    colours = LinearSegmentedColormap.from_list("", ["#f6f9fc", "#7db7d9", "#005a8e"])
    edges = [np.arange(size + 1) - 0.5 for size in cells.shape[::-1]]
    axes.pcolormesh(*edges, cells, cmap=colours, norm=shade, edgecolor="white", linewidth=0.8)
    for (row, column), value in np.ndenumerate(cells):
        if np.isfinite(value) and (value or not counted):
            text = _short(float(value)) if counted else f"{value:.3g}"
            size = min(8.5, 380 / cells.shape[1] / max(len(text), 3))
            colour = "white" if np.asarray(shade(value)) > 0.68 else _INK
            axes.text(column, row, text, ha="center", va="center", fontsize=size, color=colour)
    _categories(axes, chart.x)
    axes.set_yticks(range(len(cells)), [_label(series.name, 20) for series in chart.series])
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.set(xlabel=_axis_label(chart.x_label, 50), ylabel=_axis_label(chart.y_label, 40))
    return []


def _side_by_side(chart: Chart) -> list[tuple[Series, Floats, float, str]]:
    """Each series with its bars' positions, their thickness and its colour."""
    count, centres = len(chart.series), np.arange(len(chart.x))
    size = 0.76 / count
    return [
        (series, centres + (number - (count - 1) / 2) * size, size, _COLOURS[number % 8])
        for number, series in enumerate(chart.series)
    ]


def _fills(chart: Chart, series: Series, colour: str) -> list[str]:
    alone = len(chart.series) == 1
    return [_ORANGE if alone and (value or 0) < 0 else colour for value in series.values]


def _thin(chart: Chart) -> Any:
    return np.array(chart.counts) < THIN if chart.counts else np.zeros(len(chart.x), bool)


def _categories(axes: Axes, values: Sequence[str | float]) -> None:
    """Label a steady subset where the values run in order, and slant those that do not fit."""
    labels = [_label(value, 18) for value in values]
    in_order = len(labels) > 10 and all(re.match(r"[-v]?\d", label) for label in labels)
    step = math.ceil(len(labels) * (max(map(len, labels)) + 1 + in_order) / _CHARACTERS_ACROSS)
    if step == 1 or in_order:
        axes.set_xticks(range(0, len(labels), step), labels[::step])
    else:
        step = math.ceil(len(labels) / 22)
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(0, len(labels), step), labels[::step], **slant)


def _value_axis(axes: Axes, chart: Chart) -> None:
    axes.yaxis.set(major_locator=MaxNLocator(7, steps=[1, 2, 5, 10]), major_formatter=_Ticks())
    axes.grid(axis="y")
    axes.set(xlabel=_axis_label(chart.x_label, 55), ylabel=_axis_label(chart.y_label, 38))


class _Ticks(ScalarFormatter):
    """Thousands get a comma on an axis that reaches 10,000, so that years have none."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        large = self.axis is not None and max(map(abs, self.axis.get_view_interval())) >= 1e4
        return f"{x:,.0f}" if large else super().__call__(x, pos)


def _short(count: float) -> str:
    return f"{count / 1000:.0f}k" if abs(count) >= 1e4 else f"{count:.0f}"


def _axis_label(text: str, most: int) -> str:
    return _label(text[:1].upper() + text[1:], most)


def _label(value: str | float, most: int) -> str:
    if not isinstance(value, str):
        return f"{value:g}"
    return shortened("".join(c if c.isprintable() else " " for c in value[: most + 1]), most)


def _floats(values: Sequence[float | None]) -> Floats:
    return np.array(values, float)
