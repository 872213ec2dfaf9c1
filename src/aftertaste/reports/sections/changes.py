"""A comparison in words: the gap, the themes and other parts behind it, and what is noise."""

from dataclasses import replace
from typing import Any

import polars as pl

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste._core.wording import (
    capitalised,
    counted,
    decimals_for,
    fixed,
    in_quotes,
    percent,
    points,
    series,
    shortened,
    span,
)
from aftertaste.analysis.changes import LEAST_REVIEWS
from aftertaste.analysis.findings import GroupComparison, Side
from aftertaste.analysis.groupings import PERIODS, version_column
from aftertaste.reports.sections.report_section import ReportSection

_TOLD = 3
_NEARLY, _LARGE_REST = 1.15, 1 / 3
_SLIGHTEST = 0.05
"""A theme this much smaller than the largest gets no row of its own, unless it is clear."""
_FAINTEST = 0.2
"""A cause this much smaller than the largest is only counted, not told."""
_SUBJECTS = {"complaints": "Complaints about", "praise": "Praise of", "mentions": "Mentions of"}
_PERIODS = (*PERIODS, "year", "time")
_NEEDS_NO_NOUN = (*_PERIODS, "item", "maker", "style")
_LONGEST_QUOTE = 200
NOTE = (
    "The parts add up to the gap, and are associations, not proven causes. A part is clear if it "
    "holds after allowing for the many that were tried."
)


def describe_comparison(found: GroupComparison) -> str:
    a, b = _name(found, found.a), _name(found, found.b)
    lead = f"{shortened(found.item)}: " if found.item else ""
    if not found.enough:
        return (
            f"{lead}There are too few reviews to compare {a} ({found.a.reviews:,}) with {b} "
            f"({found.b.reviews:,}). Each needs {LEAST_REVIEWS}."
        )
    causes = sorted(_clear_causes(found), key=lambda cause: -_size(cause))
    told = [c for c in causes[:_TOLD] if _size(c) >= _FAINTEST * _size(causes[0])]
    told.sort(key=lambda cause: "theme" not in cause)
    sentences = [_gap(found, a, b), *(_cause(found, cause) for cause in told)]
    # Complaints that multiply are news even before they show in the rating.
    rise = pl.col("share_b") - pl.col("share_a")
    moved = found.themes.filter("moved", ~pl.col("clear"), rise > 0, side="complaints")
    for theme in moved.sort(-rise, "theme").head(int(len(told) < _TOLD)).to_dicts():
        unsure = "with no clear effect on the rating"
        sentences.append(f"{_shares(found, theme)}, {unsure}.{_quote(theme)}")
    return lead + " ".join(filter(None, [*sentences, _remainder(found, causes[len(told) :], told)]))


def _name(found: GroupComparison, side: Side) -> str:
    noun = shortened(found.by, 30)
    if version_column([found.by]):
        noun = "versions" if " to " in side.label else "version"
    plain = found.by in _NEEDS_NO_NOUN or side.label == "the rest"
    return shortened(side.label) if plain else f"{noun} {shortened(side.label)}"


def _gap(found: GroupComparison, a: str, b: str) -> str:
    subject = capitalised(b) if b != shortened(found.b.label) or b == "the rest" else b
    if (found.by in _PERIODS or " to " in found.b.label) and found.gap is not None:
        subject = f"The rating for {b}"
    first, second = found.a.mean, found.b.mean
    if found.gap is None or found.low is None or found.high is None:
        return f"{subject} has {counted(found.b.reviews, 'review')}, and {a} {found.a.reviews:,}."
    assert first is not None and second is not None
    if not found.clear:
        return (
            f"{subject} shows no clear difference from {a}: {points(second)} against "
            f"{points(first)}, a gap of {fixed(found.gap, signed=True)} "
            f"({span(found.low, found.high)}) that chance could explain."
        )
    low, high = sorted([abs(found.low), abs(found.high)])
    decimals = decimals_for(10 * low)
    size = f"{fixed(abs(found.gap), decimals)} ({span(low, high, decimals)})"
    if found.ordered:
        way = "up" if found.gap > 0 else "down"
        return f"{subject} is {way} {size} on {a}, from {points(first)} to {points(second)}."
    way = "above" if found.gap > 0 else "below"
    return f"{subject} is rated {size} {way} {a}: {points(second)} against {points(first)}."


def _clear_causes(found: GroupComparison) -> list[dict[str, Any]]:
    others = found.parts.filter("clear", pl.col("kind").is_in(["mix", "sub-rating"]))
    return [*found.themes.filter("clear").to_dicts(), *others.to_dicts()]


def _size(cause: dict[str, Any]) -> float:
    effect = cause["effect"]
    return float(abs(cause["share_b"] - cause["share_a"] if effect is None else effect))


def _cause(found: GroupComparison, cause: dict[str, Any]) -> str:
    if cause["effect"] is None:
        return f"{_shares(found, cause)}.{_quote(cause)}"
    size = points(abs(cause["effect"]))
    if not found.clear:
        worth = f"is worth {fixed(cause['effect'], signed=True)} on its own"
    elif cause["effect"] * found.gap > 0:
        ratio = cause["effect"] / found.gap
        worth = f"accounts for {f'{size} points' if ratio < 1 else 'all'} of the gap"
        worth = worth if ratio < _NEARLY else f"alone would make a gap of {size}"
    else:
        worth = f"works the other way, by {size}"
    if "theme" in cause:
        good = (cause["share_b"] > cause["share_a"]) == (cause["side"] == "praise")
        # Fewer complaints can cost more, if each is graver.
        odd = cause["side"] != "mentions" and good != (cause["effect"] > 0)
        link = ", yet the theme as a whole" if odd else ", and the theme"
        return f"{_shares(found, cause)}{link} {worth}.{_quote(cause)}"
    if cause["kind"] == "sub-rating":
        means = f"{points(cause['mean_b'])} against {points(cause['mean_a'])}"
        return f"The {shortened(cause['part'])} sub-rating ({means}) {worth}."
    return f"The {cause['part']} {worth}."


def _shares(found: GroupComparison, theme: dict[str, Any]) -> str:
    first, second = percent(theme["share_a"]), percent(theme["share_b"])
    related = ", ".join(map(shortened, _followers(found, theme)))
    name = shortened(theme["theme"]) + f" (with {related})" * bool(related)
    subject = f"{_SUBJECTS[theme['side']]} {name}"
    if found.ordered:
        way = "rose" if theme["share_b"] > theme["share_a"] else "fell"
        return f"{subject} {way} from {first} to {second} of reviews"
    verb = "is" if theme["side"] == "praise" else "are"
    return f"{subject} {verb} in {second} of its reviews against {first}"


def _followers(found: GroupComparison, theme: dict[str, Any]) -> list[str]:
    return found.themes.filter(counted_under=theme["theme"])["theme"].to_list()


def _own_themes(found: GroupComparison) -> pl.DataFrame:
    return found.themes.filter(pl.col("counted_under").is_null())


def _quote(theme: dict[str, Any]) -> str:
    return f" {in_quotes(theme['quote'], _LONGEST_QUOTE)}" if theme["quote"] else ""


def _remainder(
    found: GroupComparison, untold: list[dict[str, Any]], told: list[dict[str, Any]]
) -> str:
    if found.gap is None:
        more = f"{counted(len(untold), 'other theme')} changed clearly too."
        return more if untold else f"No {'other ' * bool(told)}theme changed clearly."
    names = [shortened(cause.get("theme") or cause["part"], 40) for cause in untold]
    names = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
    smaller = f"Clear but smaller: {series(names)}." if untold else ""
    rest = found.parts.row(-1, named=True)
    if found.clear and not told:
        themes = found.parts.filter("clear", pl.col("effect") * found.gap > 0, kind="themes")
        together = (f", but the themes add up to {points(abs(size))}" for size in themes["effect"])
        return f"No single cause stands out{''.join(together)}.{_likeliest(found)}"
    sentence = smaller or ("Nothing else moved the rating clearly." if told else "")
    share, size = rest["effect"] / (found.gap or 1), points(abs(rest["effect"]))
    if found.clear and share < 0 and rest["clear"]:
        return f"{sentence} Something unexplained works the other way, by {size}."
    if found.clear and (share > _LARGE_REST or rest["clear"]):
        return f"{sentence} The unexplained part is {size}."
    return sentence


def _likeliest(found: GroupComparison) -> str:
    """A lead to follow, where a theme's own interval lies wholly on the side of the gap."""
    nearer_end = pl.col("low") if (found.gap or 0) > 0 else -pl.col("high")
    leads = found.themes.filter(nearer_end > 0, ~pl.col("moved")).sort(-nearer_end).to_dicts()
    if not leads:
        return ""
    shares = _shares(found, leads[0])
    return f" The best lead, which may be chance: {shares[0].lower()}{shares[1:]}."


def parts_table(found: GroupComparison, most: int) -> Table:
    """Up to `most` themes, and the other parts. What is not clear is mostly added up."""
    rated = found.gap is not None
    weight = pl.col("effect") if rated else pl.col("share_b") - pl.col("share_a")
    themes = _own_themes(found).sort("clear", weight.abs(), descending=True, maintain_order=True)
    sizeable = themes.head(_TOLD).filter(weight.abs() >= _SLIGHTEST * weight.abs().max()).height
    shown = min(most, max(int(themes["clear"].sum()), sizeable))
    lines: list[Any] = [
        (
            f"{shortened(' + '.join([t['theme'], *_followers(found, t)]), 40)}: {t['side']}",
            *map(percent, (t["share_a"], t["share_b"])),
            t,
        )
        for t in themes.head(shown).iter_rows(named=True)
    ]
    if rated:
        lines += _summed(themes[shown:], "other theme")
        lines += [(p["part"], "", "", p) for p in found.parts.filter(kind="mix").to_dicts()]
        aspects = found.parts.filter(kind="sub-rating")
        for part in aspects.filter("clear").iter_rows(named=True):
            name = f"{shortened(part['part'], 40)} sub-rating"
            lines.append((name, points(part["mean_a"]), points(part["mean_b"]), part))
        lines += _summed(aspects.filter(~pl.col("clear")), "unclear sub-rating")
        lines.append(("unexplained", "", "", found.parts.row(-1, named=True)))
        whole = {"effect": found.gap, "low": found.low, "high": found.high, "clear": found.clear}
        lines.append(("whole gap", points(found.a.mean or 0), points(found.b.mean or 0), whole))
    decimals = decimals_for(max((abs(line[-1]["effect"] or 0) for line in lines), default=0))
    rows = [[*cells, *_effect_cells(part, decimals)] for *cells, part in lines]
    sides = [shortened(side.label, 24) for side in (found.a, found.b)]
    columns = ["Part", *sides, *(["Effect", "95% range"] if rated else []), "Clear"]
    title = " against ".join(
        f"{_name(found, side)} ({counted(side.reviews, 'review')})" for side in (found.b, found.a)
    )
    return Table(capitalised(title), columns, rows, NOTE if rated else "")


def _summed(parts: pl.DataFrame, noun: str) -> list[Any]:
    total = {"effect": parts["effect"].sum()}
    return [(counted(parts.height, noun), "", "", total)] if parts.height else []


def _effect_cells(part: dict[str, Any], decimals: int) -> list[Cell]:
    clear = {True: "yes", False: "no", None: ""}[part.get("clear")]
    if part["effect"] is None:
        return [clear]
    interval = span(part["low"], part["high"], decimals) if "low" in part else ""
    return [fixed(part["effect"], decimals, signed=True), interval, clear]


def comparison_title(found: GroupComparison) -> str:
    title = "What changed" if found.ordered else "How they compare"
    return f"{title}: {shortened(found.item, 40)}" if found.item else title


def comparison_section(found: GroupComparison, told: bool) -> ReportSection:
    """`told` says that the report opens with this comparison, so that the gap alone is repeated."""
    finding = describe_comparison(replace(found, item=None))
    if told and found.enough:
        finding = _gap(found, _name(found, found.a), _name(found, found.b))
    figures: list[Table | Chart] = []
    if found.enough:
        figures = [parts_table(found, 6)]
    if found.gap is not None and found.themes.height:
        figures.insert(0, _effects_chart(found))
    return ReportSection("changes", comparison_title(found), finding, figures)


def _effects_chart(found: GroupComparison) -> Chart:
    # A theme whose interval reaches far may matter, though its estimate be small.
    reach = pl.max_horizontal(pl.col("low").abs(), pl.col("high").abs())
    themes = _own_themes(found).sort("clear", reach, descending=True).head(6).sort("effect")
    clear = found.themes.filter("clear").sort(pl.col("effect").abs())
    title = "No theme clearly moves the rating"
    if clear.height:
        name, effect = clear.select("theme", "effect").row(-1)
        title = f"The largest clear theme is {shortened(name, 40)}: {fixed(effect, signed=True)}"
    values = Series("Effect", *(themes[name].to_list() for name in ("effect", "low", "high")))
    label = "Part of the gap, in rating points"
    note = "Lines are 95% intervals."
    return Chart("ranking", title, "Theme", label, themes["theme"].to_list(), [values], note=note)
