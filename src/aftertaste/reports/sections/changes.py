"""A comparison in words: the gap, the themes and other parts behind it, and what is noise."""

from typing import Any

import polars as pl

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste._core.wording import (
    capitalised,
    counted,
    percent,
    points,
    series,
    shortened,
    signed,
    span,
)
from aftertaste.analysis.changes import LEAST_REVIEWS
from aftertaste.analysis.findings import GroupComparison, Side
from aftertaste.analysis.groupings import PERIODS, version_column
from aftertaste.reports.sections.report_section import ReportSection

_TOLD = 3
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
    sentences = [_gap(found, a, b), *(_cause(found, cause) for cause in told)]
    # Complaints that multiply are news even before they show in the rating.
    moved = found.themes.filter("moved", ~pl.col("clear"), side="complaints").to_dicts()
    for theme in sorted(moved, key=lambda t: t["share_a"] - t["share_b"])[: int(len(told) < _TOLD)]:
        unsure = "with no clear effect on the rating"
        sentences.append(f"{_shares(found, theme)}, {unsure}.{_quote(theme)}")
    return lead + " ".join(filter(None, [*sentences, _remainder(found, causes[len(told) :], told)]))


def _name(found: GroupComparison, side: Side) -> str:
    noun = "version" if version_column([found.by]) else shortened(found.by, 30)
    plain = found.by in _NEEDS_NO_NOUN or side.label == "the rest"
    return shortened(side.label) if plain else f"{noun} {shortened(side.label)}"


def _gap(found: GroupComparison, a: str, b: str) -> str:
    subject = capitalised(b) if b != shortened(found.b.label) or b == "the rest" else b
    if found.by in _PERIODS and found.gap is not None:
        subject = f"The rating for {b}"
    first, second = found.a.mean, found.b.mean
    if found.gap is None or found.low is None or found.high is None:
        return f"{subject} has {counted(found.b.reviews, 'review')}, and {a} {found.a.reviews:,}."
    assert first is not None and second is not None
    if not found.clear:
        return (
            f"{subject} shows no clear difference from {a}: {points(second)} against "
            f"{points(first)}, and the true gap could be {span(found.low, found.high)}."
        )
    size = f"{points(abs(found.gap))} ({span(*sorted([abs(found.low), abs(found.high)]))})"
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
        worth = f"is worth {signed(cause['effect'])} on its own"
    elif cause["effect"] * found.gap > 0:
        whole = abs(cause["effect"]) > abs(found.gap or 0)
        worth = f"alone would make a gap of {size}" if whole else f"accounts for {size} of the gap"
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
        return f"Beyond the text, the {shortened(cause['part'])} sub-rating ({means}) {worth}."
    return f"The {cause['part']} {worth}."


def _shares(found: GroupComparison, theme: dict[str, Any]) -> str:
    first, second = percent(theme["share_a"]), percent(theme["share_b"])
    subject = f"{_SUBJECTS[theme['side']]} {shortened(theme['theme'])}"
    if found.ordered:
        way = "rose" if theme["share_b"] > theme["share_a"] else "fell"
        return f"{subject} {way} from {first} to {second} of reviews"
    verb = "is" if theme["side"] == "praise" else "are"
    return f"{subject} {verb} in {second} of its reviews against {first}"


def _quote(theme: dict[str, Any]) -> str:
    return f" “{shortened(theme['quote'], _LONGEST_QUOTE)}”" if theme["quote"] else ""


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
        return "No one cause of it stands out."
    if rest["clear"] and found.clear:
        return f"{smaller} That leaves {signed(rest['effect'])} that nothing here explains.".strip()
    return smaller or ("Nothing else moved the rating clearly." if told else "")


def parts_table(found: GroupComparison, most: int) -> Table:
    """The `most` weightiest themes, all the others together, and the remaining parts."""
    rated = found.gap is not None
    weight = pl.col("effect") if rated else pl.col("share_b") - pl.col("share_a")
    themes = found.themes.sort("clear", weight.abs(), descending=True, maintain_order=True)
    rows: list[list[Cell]] = [
        [
            f"{shortened(theme['theme'], 40)}: {theme['side']}",
            *(percent(theme[share]) for share in ("share_a", "share_b")),
            *_effect_cells(theme),
        ]
        for theme in themes.head(most).iter_rows(named=True)
    ]
    if rated and (others := themes[most:]).height:
        total = signed(float(others["effect"].sum()))
        rows.append([counted(others.height, "other theme"), "", "", total, "", ""])
    for part in found.parts.filter(pl.col("kind") != "themes").iter_rows(named=True):
        is_aspect = part["kind"] == "sub-rating"
        means = [points(part[side]) if is_aspect else "" for side in ("mean_a", "mean_b")]
        rows.append([part["part"] + " sub-rating" * is_aspect, *means, *_effect_cells(part)])
    if rated:
        means = [points(side.mean or 0) for side in (found.a, found.b)]
        whole = {"effect": found.gap, "low": found.low, "high": found.high, "clear": found.clear}
        rows.append(["whole gap", *means, *_effect_cells(whole)])
    sides = [shortened(side.label, 24) for side in (found.a, found.b)]
    columns = ["Part", *sides, *(["Effect", "95% range"] if rated else []), "Clear"]
    title = " against ".join(
        f"{_name(found, side)} ({counted(side.reviews, 'review')})" for side in (found.b, found.a)
    )
    return Table(capitalised(title), columns, rows, NOTE if rated else "")


def _effect_cells(row: dict[str, Any]) -> list[Cell]:
    clear = "yes" if row["clear"] else "no"
    if row["effect"] is None:
        return [clear]
    return [signed(row["effect"]), span(row["low"], row["high"]), clear]


def comparison_title(found: GroupComparison) -> str:
    title = "What changed" if found.ordered else "How they compare"
    return f"{title}: {shortened(found.item, 40)}" if found.item else title


def comparison_section(found: GroupComparison) -> ReportSection:
    figures: list[Table | Chart] = []
    if found.enough:
        figures = [parts_table(found, 6)]
    if found.gap is not None and found.themes.height:
        figures.insert(0, _effects_chart(found))
    return ReportSection("changes", comparison_title(found), describe_comparison(found), figures)


def _effects_chart(found: GroupComparison) -> Chart:
    themes = found.themes.sort(pl.col("effect").abs(), descending=True).head(8).sort("effect")
    clear = found.themes.filter("clear").sort(pl.col("effect").abs())
    title = "No theme clearly moves the rating"
    if clear.height:
        name, effect = clear.select("theme", "effect").row(-1)
        title = f"Of the themes, {shortened(name, 40)} counts most clearly: {signed(effect)}"
    values = Series("Effect", *(themes[name].to_list() for name in ("effect", "low", "high")))
    label = "Part of the gap, in rating points"
    note = "Lines are 95% intervals."
    return Chart("ranking", title, "Theme", label, themes["theme"].to_list(), [values], note=note)
