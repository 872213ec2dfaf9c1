"""The best and worst of each grouping, or its trend where the groups have an order."""

from dataclasses import replace

import polars as pl

from aftertaste._core.figures import Chart, Series
from aftertaste._core.wording import points, shortened
from aftertaste.analysis.results import Standings
from aftertaste.analysis.standings import LEVEL
from aftertaste.reports.sections.report_section import RankingRow, RankingTable, ReportSection

_EACH_END = 6
_MOST_POINTS = 300
_TITLES = {"item": "Items", "maker": "Makers", "style": "Styles", "calendar year": "By year"}
_CORRECTIONS = {
    "user": "corrected for harsh and generous reviewers and ",
    "item": "corrected for the items rated and ",
    None: "",
}


def extremes(standings: Standings, each_end: int = _EACH_END) -> pl.DataFrame:
    """The best and the worst groups, from the top down."""
    ranked = standings.table.sort("standing", descending=True, maintain_order=True)
    if ranked.height <= 2 * each_end:
        return ranked
    return pl.concat([ranked.head(each_end), ranked.tail(each_end)])


def differ_clearly(standings: Standings) -> bool:
    best, worst = _ends(standings)
    return best.low > worst.high


def describe_standings(standings: Standings) -> str:
    (best, worst), by = _ends(standings), shortened(standings.by)
    if not differ_clearly(standings):
        return f"By {by}, the best and the worst are too close to tell apart."
    high, low = (f"{row.name}, at {points(row.standing)}" for row in (best, worst))
    if standings.ordered:
        return f"By {by}, the clearest high is {high}, and the clearest low is {low}."
    return f"The best-rated {by} is {high}, and the worst is {low}."


def _ends(standings: Standings) -> list[RankingRow]:
    """The best and the worst; along a trend, the surest, since it often starts on few reviews."""
    table = standings.table
    if not standings.ordered:
        return _rows(table[[0, -1]])
    return _rows(table[[table["low"].arg_max() or 0, table["high"].arg_min() or 0]])


def standings_section(standings: Standings, mean: float) -> ReportSection:
    table, by = standings.table, shortened(standings.by)
    charted = standings.ordered and table.height > 2
    shown = extremes(standings, _EACH_END // 2 if standings.ordered else _EACH_END)
    above, below = int((table["low"] > mean).sum()), int((table["high"] < mean).sum())
    ranking = RankingTable(
        f"{above:,} of {table.height:,} clearly beat the mean rating, and {below:,} fall short"
        if above or below
        else f"None of the {table.height:,} stands clearly apart from the mean rating",
        _rows(shown),
        table.height - shown.height,
        mean,
        f"A standing is the mean rating, {_CORRECTIONS[standings.corrected_for]}drawn toward the "
        f"typical {by} where reviews are few. Bars are {LEVEL:.0%} intervals.",
    )
    title = _TITLES.get(by, f"By {by}")
    finding = describe_standings(standings)
    return ReportSection(
        f"by-{by}", title, finding, [_trend_chart(standings)] if charted else [], ranking=ranking
    )


def _rows(table: pl.DataFrame) -> list[RankingRow]:
    rows = [RankingRow(**row) for row in table.iter_rows(named=True)]
    return [replace(r, group=shortened(r.group, 200), name=shortened(r.name)) for r in rows]


def _trend_chart(standings: Standings) -> Chart:
    table, by = standings.table.tail(_MOST_POINTS), shortened(standings.by)
    drawn, names = replace(standings, table=table), table["name"].to_list()
    title = (
        f"The standing shows no clear change from {shortened(names[0])} to {shortened(names[-1])}"
    )
    if differ_clearly(drawn):
        first, last = sorted(_ends(drawn), key=lambda row: table["group"].index_of(row.group) or 0)
        title = (
            f"The standing {'rises' if last.standing > first.standing else 'falls'} from "
            f"{points(first.standing)} ({first.name}) to {points(last.standing)} ({last.name})"
        )
    lines = [Series("Standing", *(table[c].to_list() for c in ("standing", "low", "high")))]
    if standings.corrected_for:
        lines.append(Series("Plain mean", table["mean"].to_list()))
    note = f"The band is a {LEVEL:.0%} interval."
    if table.height < standings.table.height:
        note += f" Only the last {table.height} are drawn."
    counts = table["reviews"].to_list()
    return Chart("lines", title, by[:1].upper() + by[1:], "Rating", names, lines, counts, note)
