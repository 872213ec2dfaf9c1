"""The best and worst of each grouping, or its trend where the groups have an order."""

import math
from dataclasses import replace

import polars as pl

from aftertaste._core.caller import option
from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste._core.wording import capitalised, counted, points, series, shortened
from aftertaste.analysis.findings import Contrast, Standings
from aftertaste.analysis.groupings import version_column
from aftertaste.analysis.inference import LEVEL, critical_value
from aftertaste.reports.sections.report_section import RankingRow, RankingTable, ReportSection

_EACH_END = 6
_MOST_POINTS = 300
_MOST_ITEMS = 6
_LEAST_FOR_A_HEADLINE = 5
_SIZEABLE = pl.col("reviews") >= _LEAST_FOR_A_HEADLINE
_SHIFTS_TOLD = 3
_TITLES = {"item": "Items", "maker": "Makers", "style": "Styles", "calendar year": "By year"}
_CORRECTIONS = {
    "user": "corrected for harsh and generous reviewers and ",
    "item": "corrected for the items rated and ",
    None: "",
}


def is_rated(standings: Standings) -> bool:
    return "standing" in standings.table.columns


def each_series(standings: Standings) -> dict[str | None, Standings]:
    """Each item's own versions, or else the one table under None."""
    return {**dict(list(standings.items.items())[:_MOST_ITEMS])} or {None: standings}


def shown_groups(standings: Standings, each_end: int = _EACH_END) -> tuple[pl.DataFrame, int]:
    """The latest groups in order, or the best and the worst; and where the others would go."""
    table = standings.table
    if standings.ordered:
        return table.tail(2 * each_end), 0
    if table.height <= 2 * each_end or not is_rated(standings):
        return table.head(2 * each_end), 2 * each_end
    return pl.concat([table.head(each_end), table.tail(each_end)]), each_end


def differ_clearly(standings: Standings) -> bool:
    if not is_rated(standings) or standings.items:
        return False
    if standings.ordered and (standings.shifts or standings.drift):
        return True
    rows, count = _contenders(standings), standings.table.filter(_SIZEABLE).height
    return count > 1 and _apart(rows[0], rows[-1], count * (count - 1) // 2)


def headline(standings: Standings) -> str:
    """What can be said without naming a tie: how a series moves, or a clear best or worst."""
    if not differ_clearly(standings):
        return ""
    if standings.shifts or standings.drift:
        return describe_standings(standings)
    rows = _contenders(standings)
    sides = {"best": rows, "worst": rows[::-1]}
    clear = [_end(side, word) for word, side in sides.items() if _apart(side[0], side[1])]
    return f"{_opening(standings)}, {', and '.join(clear)}." if clear else ""


def _opening(standings: Standings) -> str:
    has_thin = standings.table.filter(~_SIZEABLE).height > 0
    among = f", among those with {_LEAST_FOR_A_HEADLINE} or more reviews" * has_thin
    return f"By {shortened(standings.by)}{among}"


def _contenders(standings: Standings) -> list[RankingRow]:
    """The two best and the two worst of the groups with enough reviews for a headline."""
    table = standings.table.filter(_SIZEABLE).sort("standing", descending=True, maintain_order=True)
    return _rows(table if table.height <= 4 else table[[0, 1, -2, -1]])


def _apart(first: RankingRow, second: RankingRow, tests: int = 1) -> bool:
    margins = [max(r.high - r.standing, r.standing - r.low) for r in (first, second)]
    error = math.hypot(*margins) / critical_value()
    return abs(first.standing - second.standing) > critical_value(tests) * error + 1e-6


def describe_standings(standings: Standings) -> str:
    by = shortened(standings.by)
    if not is_rated(standings):
        return ""
    if standings.shifts or standings.drift:
        return f"By {by}, {_movement(standings)}."
    rows = _contenders(standings)
    if len(rows) < 2:
        return f"By {by}, too few groups have {_LEAST_FOR_A_HEADLINE} reviews to name a best."
    if not differ_clearly(standings):
        return f"By {by}, there is no clear difference in adjusted rating between any two."
    best, worst = _end(rows, "best"), _end(rows[::-1], "worst")
    return f"{_opening(standings)}, {best}. {capitalised(worst)}."


def _end(rows: list[RankingRow], word: str) -> str:
    def figures(row: RankingRow) -> str:
        plain = f"plain mean {points(row.mean)} of {counted(row.reviews, 'review')}"
        return f"{row.name} (adjusted {points(row.standing)}; {plain})"

    if _apart(rows[0], rows[1]):
        return f"the {word} is {figures(rows[0])}"
    return f"none is clearly the {word}: others come close to {figures(rows[0])}"


def _movement(standings: Standings) -> str:
    if standings.drift and not standings.shifts:
        return f"the mean rating {_step(standings, standings.drift)}"
    largest = sorted(standings.shifts, key=lambda shift: -shift.weight)[:_SHIFTS_TOLD]
    steps = [f"it {_step(standings, shift)}" for shift in standings.shifts if shift in largest]
    count = len(standings.shifts)
    times = "once" if count == 1 else f"{count} times" + ", most clearly" * (count > len(steps))
    return f"the mean rating shifts {times}: {'; '.join(steps)}"


def _step(standings: Standings, contrast: Contrast) -> str:
    noun = "version " if version_column([standings.by]) else ""
    before, after = (
        f"{points(side.mean)} ({noun}{shortened(side.label, 50)})"
        for side in (contrast.before, contrast.after)
    )
    way = "rises" if contrast.after.mean > contrast.before.mean else "falls"
    return f"{way} from {before} to {after}"


def coverage_notes(standings: Standings) -> str:
    """Who is in no group, in several, or in an item that is not shown."""
    by, missing = shortened(standings.by), standings.missing
    notes = []
    if missing:
        verb = "has" if missing == 1 else "have"
        value = "time" if standings.calendar else by
        notes.append(f"{counted(missing, 'review')} {verb} no {value}, and so no place here.")
    if standings.overlapping:
        notes.append(f"A review counts under each {by} in its list.")
    if len(standings.items) > _MOST_ITEMS:
        notes.append(
            f"Only {_MOST_ITEMS} items are shown. Choose another with "
            f"`{option('where', {'item': 'NAME'})}`."
        )
    return " ".join(notes)


def standing_note(standings: Standings) -> str:
    return (
        f"The adjusted rating is the mean, {_CORRECTIONS[standings.corrected_for]}drawn toward the "
        f"typical {shortened(standings.by)} where reviews are few."
    )


def groups_table(standings: Standings, each_end: int) -> Table:
    """The groups with the themes that set each apart or, where none does, its phrases."""
    shown, gap_at = shown_groups(standings, each_end)
    sides = {"Praised for": ("praised", "lifts"), "Criticised for": ("criticised", "sinks")}
    lists = {
        title: [_themes_or_phrases(*map(row.get, names)) for row in shown.iter_rows(named=True)]
        for title, names in sides.items()
    }
    lists, rated = {title: c for title, c in lists.items() if any(c)}, is_rated(standings)
    rows: list[list[Cell]] = []
    for at, row in enumerate(shown.iter_rows(named=True)):
        figures = [points(row[n]) for n in ("mean", "standing", "low", "high")] if rated else []
        figures[2:] = [" to ".join(figures[2:])] * rated
        name = shortened(row["name"], 48)
        rows.append(
            [name, f"{row['reviews']:,}", *figures, *(cells[at] for cells in lists.values())]
        )
    columns = [shortened(standings.by, 30), "Reviews"]
    columns += [*(["Mean", "Adjusted", "95% range"] if rated else []), *lists]
    if omitted := standings.table.height - shown.height:
        word = "earlier" if standings.ordered else "more"
        rows.insert(gap_at, [f"({omitted:,} {word})", *[""] * (len(columns) - 1)])
    return Table(f"Reviews by {shortened(standings.by)}", columns, rows)


def _themes_or_phrases(themes: str | None, phrases: str | None) -> str | None:
    return themes or (phrases and ", ".join(f"“{each}”" for each in phrases.split(", ")[:3]))


def standings_sections(whole: Standings, mean: float | None) -> list[ReportSection]:
    by, sections = shortened(whole.by), []
    for item, standings in each_series(whole).items():
        title = _TITLES.get(by, f"By {by}") + (f": {shortened(item, 40)}" if item else "")
        section = ReportSection(f"by-{by}", title, describe_standings(standings))
        if mean is None:
            section = replace(section, figures=[groups_table(standings, _EACH_END)])
        else:
            reviews = pl.col("reviews")
            own_mean = standings.table.select(reviews.dot("mean") / reviews.sum()).item()
            charted = standings.ordered and standings.table.height > 2
            section = replace(
                section,
                figures=[_trend_chart(standings)] if charted else [],
                ranking=_ranking(standings, own_mean if item else mean),
            )
        sections.append(section)
    return [*sections[:-1], replace(sections[-1], note=coverage_notes(whole))]


def _ranking(standings: Standings, mean: float) -> RankingTable:
    table = standings.table
    shown, gap_at = shown_groups(standings, _EACH_END // 2 if standings.calendar else _EACH_END)
    reach = critical_value(table.height) / critical_value()
    lead, low, high = pl.col("standing") - mean, pl.col("low") - mean, pl.col("high") - mean
    margin = reach * pl.max_horizontal(lead - low, high - lead) + 1e-6
    above, below = (table.filter(side).height for side in (lead > margin, lead < -margin))
    counts = [f"{n:,} {side}" for n, side in ((above, "above"), (below, "below")) if n]
    return RankingTable(
        f"Clearly apart from the mean rating: {series(counts) or 'none'}, of {table.height:,}",
        _rows(shown),
        table.height - shown.height,
        gap_at,
        mean,
        f"{standing_note(standings)} Bars are {LEVEL:.0%} intervals.",
    )


def _rows(table: pl.DataFrame) -> list[RankingRow]:
    rows = [RankingRow(**row) for row in table.iter_rows(named=True)]
    return [replace(r, group=shortened(r.group, 200), name=shortened(r.name)) for r in rows]


def _trend_chart(standings: Standings) -> Chart:
    """Periods with no reviews keep their place on the axis."""
    table, by = standings.table, shortened(standings.by)
    if standings.calendar:
        every = pl.DataFrame({"name": standings.calendar})
        table = every.join(table, on="name", how="left", maintain_order="left")
    note = f"The band is a {LEVEL:.0%} interval."
    note += f" Only the last {_MOST_POINTS} are drawn." * (table.height > _MOST_POINTS)
    table = table.tail(_MOST_POINTS)
    title = "The mean rating shows no clear shift or drift"
    if contrast := max(standings.shifts, key=lambda each: each.weight, default=standings.drift):
        title = f"The mean rating {_step(standings, contrast)}"
    lines = [Series("Adjusted", *(table[c].to_list() for c in ("standing", "low", "high")))]
    lines.append(Series("Plain mean", table["mean"].to_list()))
    names, counts = table["name"].to_list(), table["reviews"].fill_null(0).to_list()
    return Chart("lines", title, capitalised(by), "Rating", names, lines, counts, note)
