"""What people praise and complain of, and what to fix first."""

from typing import Any

import polars as pl

from aftertaste._core.caller import for_caller
from aftertaste._core.wording import (
    counted,
    decimals_for,
    fixed,
    in_quotes,
    percent,
    series,
    shortened,
    span,
)
from aftertaste.analysis.results import Insights
from aftertaste.reports.sections.report_section import Passage, ReportSection, ThemeRow

_MOST_THEMES = 60
_LONGEST_QUOTE = 240
_POINTS, _LEAST_IN_A_POINT = 24, 30
COST_NOTE = (
    "A theme's cost is what the mean rating would gain without its complaints, the other themes "
    "held fixed. It is an association, not a promise."
)


def all_reviews(found: Insights) -> int:
    return found.profile.rows + found.profile.counts.get("unrated", 0)


def cost_cells(themes: pl.DataFrame) -> dict[str, tuple[str, str]]:
    """Each known cost and its interval, all with the same decimals."""
    known = themes.select("theme", "cost", "low", "high").drop_nulls().rows()
    decimals = decimals_for(max((abs(row[1]) for row in known), default=0))
    return {name: (fixed(c, decimals), span(low, high, decimals)) for name, c, low, high in known}


def themes_title(themes: pl.DataFrame) -> str:
    return "What to fix first" if themes["clear"].any() else "What people talk about"


def describe_themes(found: Insights) -> list[str]:
    """The costliest complaints, the commonest praise, and complaints that are rising."""
    if found.themes is None:
        return []
    sentences = [_complaints(found, found.themes), _praise(found, found.themes)]
    if not any(sentences) and (subjects := _commonest(found, found.themes, "reviews")):
        sentences = [f"People talk most about {subjects}."]
    is_told = pl.col("moved") | pl.col("counted_under").is_not_null()
    told = [name for each in found.comparisons for name in each.themes.filter(is_told)["theme"]]
    if "trend" in found.themes.columns:
        rising = found.themes.filter(~pl.col("theme").is_in(told), trend="rising")
        for theme in rising.sort(pl.col("earlier") - pl.col("later")).head(1).to_dicts():
            name = shortened(theme["theme"])
            sentences.append(f"Complaints about {name} are rising: {describe_trend(found, theme)}.")
    return [sentence for sentence in sentences if sentence]


def describe_trend(found: Insights, theme: dict[str, Any]) -> str:
    since = "version " * (not found.profile.periods) + shortened(theme["since"], 30)
    return (
        f"{percent(theme['later'])} of reviews from {since} on, against "
        f"{percent(theme['earlier'])} before"
    )


def _complaints(found: Insights, themes: pl.DataFrame) -> str:
    costly = themes.filter("clear").head(3).to_dicts()
    if not costly:
        unclear = " No theme's complaints clearly cost rating points." * bool(found.profile.scale)
        commonest = _commonest(found, themes, "complaints")
        return f"The commonest complaints are about {commonest}.{unclear}" if commonest else ""
    first, *others = costly
    # A lead that another theme's interval covers is no lead.
    contested = (themes.filter(pl.col("theme") != first["theme"])["high"] >= first["cost"]).any()
    costs = cost_cells(themes)
    cost = "{} ({})".format(*costs[first["theme"]])
    sentence = (
        f"Complaints about {shortened(first['theme'])} "
        f"{'are among the costliest' if contested else 'cost the most'}: "
        f"{percent(first['complaints'] / all_reviews(found))} of reviews make one, and the mean "
        f"rating would be {cost} higher without them."
    )
    used = [quote for each in found.comparisons for quote in each.themes["quote"]]
    fresh = [each.text for each in passages(found, first["theme"], -1) if each.text not in used]
    quote = f" {in_quotes(fresh[0], _LONGEST_QUOTE)}" if fresh else ""
    following = series(f"{shortened(t['theme'])} ({costs[t['theme']][0]})" for t in others)
    return sentence + quote + f" Also costly: {following}." * bool(others)


def _praise(found: Insights, themes: pl.DataFrame) -> str:
    commonest = _commonest(found, themes, "praise")
    return f"The commonest praise is for {commonest}." if commonest else ""


def _commonest(found: Insights, themes: pl.DataFrame, side: str) -> str:
    ranked = themes.filter(pl.col(side) > 1).sort(side, descending=True, maintain_order=True)
    return series(
        f"{shortened(name)} ({percent(count / all_reviews(found))}{' of reviews' * (not place)})"
        for place, (name, count) in enumerate(ranked.select("theme", side).head(3).iter_rows())
    )


def passages(found: Insights, theme: str, polarity: int) -> list[Passage]:
    assert found.quotes is not None
    quotes = found.quotes.filter(theme=theme, polarity=polarity).select("text", "row", "rating")
    return [Passage(shortened(text, _LONGEST_QUOTE), *rest) for text, *rest in quotes.iter_rows()]


def themes_section(found: Insights, themes: pl.DataFrame) -> ReportSection:
    costs = cost_cells(themes)
    rows = [_row(found, theme, costs) for theme in themes.head(_MOST_THEMES).iter_rows(named=True)]
    finding = (
        f"Each theme's share of the {counted(all_reviews(found), 'review')}, with its complaints "
        f"against its praise. {COST_NOTE if themes['cost'].count() else ''}"
    )
    note = (
        "A review can both praise a theme and complain of it. Rows count from 0 in the clean "
        "table, and "
        + for_caller(command_line="`insights --export`", python="`Insights.passages()`")
        + " lists every passage."
    )
    if themes.height > len(rows):
        note += f" It also has the {themes.height - len(rows)} themes that are not shown."
    return ReportSection("themes", themes_title(themes), finding.strip(), themes=rows, note=note)


def _row(found: Insights, theme: dict[str, Any], costs: dict[str, tuple[str, str]]) -> ThemeRow:
    name, trend = theme["theme"], theme.get("trend")
    counts = {key: theme[key] for key in ("reviews", "share", "praise", "complaints")}
    return ThemeRow(
        shortened(name),
        shortened(theme["words"], 160),
        **counts,
        **{key: theme[key] for key in ("cost", "low", "high")},
        cost_in_words=costs.get(name),
        trend=trend,
        trend_in_words=f"Complaints are {trend}: {describe_trend(found, theme)}." if trend else "",
        history=[] if found.trends is None else _history(found.trends.filter(theme=name)),
        complaining=passages(found, name, -1),
        praising=passages(found, name, 1),
    )


def _history(trend: pl.DataFrame) -> list[float]:
    """The share that complains, with thin periods pooled so that the line is not mostly noise."""
    reviews = pl.col("all_reviews")
    least = (reviews.sum() / _POINTS).clip(_LEAST_IN_A_POINT)
    pool = ((reviews.cum_sum() - reviews / 2) // least).alias("pool")
    pooled = trend.group_by(pool, maintain_order=True).agg(pl.sum("complaints", "all_reviews"))
    sizeable = pooled.filter(reviews >= _LEAST_IN_A_POINT / 2)
    return (sizeable["complaints"] / sizeable["all_reviews"]).to_list()
