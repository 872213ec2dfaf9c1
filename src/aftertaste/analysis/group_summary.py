"""Everything about one grouping: its standings, each group's themes, and where a series shifts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints, Mask
from aftertaste.analysis.findings import Contrast, Standings, Stretch
from aftertaste.analysis.groupings import Grouping, grouping
from aftertaste.analysis.inference import Difference, critical_value
from aftertaste.analysis.mentions import Mentions
from aftertaste.analysis.scope import Scope
from aftertaste.analysis.shifts import find_shifts
from aftertaste.analysis.standings import RaterBias, standings_table
from aftertaste.analysis.theme_groups import standing_out, themes_by_group

_MOST_ITEMS = 12
_LEAST_FOR_DRIFT = 20


def summarise(scope: Scope, groups: Grouping, mentions: Mentions) -> Standings:
    table, corrected_for = _table(scope, groups)
    found = Standings(
        groups.by,
        corrected_for,
        groups.ordered,
        table,
        missing=int((groups.codes < 0).sum()),
        overlapping=groups.pairs is not None,
        calendar=groups.calendar,
    )
    if len(mentions):
        themes = themes_by_group(scope, groups, mentions)
        table = table.join(standing_out(themes), on="group", how="left", maintain_order="left")
        found = replace(found, table=table, themes=themes)
    if each_item := list(item_series(scope, groups)):
        own = {}
        for name, rows in each_item:
            part = scope.take(rows)
            own[name] = summarise(part, grouping(part.reviews, groups.by), mentions.take(rows))
        return replace(found, items=own)
    if groups.ordered and scope.ratings is not None:
        return replace(found, shifts=shifts_of(scope, groups), drift=_drift(scope, groups))
    return found


def item_series(scope: Scope, groups: Grouping) -> Iterator[tuple[str, Mask]]:
    """One item's versions say nothing of another's, so give the name and rows of each."""
    items = scope.roles.get("item")
    if not groups.is_version or items is None or len(items) < 2:
        return
    counts = np.bincount(items.codes[(items.codes >= 0) & (groups.codes >= 0)])
    names = group_names(scope.table, items)
    for code in np.argsort(-counts, kind="stable")[:_MOST_ITEMS].tolist():
        name = names[code]
        if counts[code]:
            unique = (names == name).sum() == 1
            yield name if unique else f"{name} [{items.keys[code]}]", items.codes == code


def group_facts(table: pl.DataFrame, groups: Grouping, names: Sequence[str]) -> pl.DataFrame:
    """Each group's key, and for items their last known value of each fact."""
    present = [name for name in names if name in table.columns and groups.by == "item"]
    facts = groups.keys.to_frame("key")
    if not present:
        return facts
    known = table.group_by(key="item").agg(pl.col(present).drop_nulls().last())
    return facts.join(known, on="key", how="left", maintain_order="left")


def group_names(table: pl.DataFrame, groups: Grouping) -> pl.Series:
    """Many makers have a "Porter", so an item's name says whose it is."""
    facts = group_facts(table, groups, ("item_name", "maker"))
    name = pl.coalesce(*{"item_name"}.intersection(facts.columns), "key")
    if "maker" in facts.columns:
        unsaid = ~name.str.contains(pl.col("maker"), literal=True)
        name = pl.when(unsaid).then(pl.format("{} ({})", name, "maker")).otherwise(name)
    return facts.select(name.alias("name")).to_series()


def _table(scope: Scope, groups: Grouping) -> tuple[pl.DataFrame, str | None]:
    ratings, scale, roles = scope.ratings, scope.reviews.schema.scale, scope.roles
    rater, bias = "item" if groups.by == "user" else "user", RaterBias.unknown(len(scope))
    if ratings is None or scale is None:
        table = pl.DataFrame({"group": groups.keys, "reviews": np.bincount(groups.members()[1])})
    else:
        if rater in roles and len(roles[rater]) > 1:
            others = [role.codes for name, role in roles.items() if name not in (rater, groups.by)]
            bias = RaterBias.of(ratings, roles[rater].codes, [groups.codes, *others])
        table = standings_table(groups, ratings, bias, scale)
    table = table.insert_column(1, group_names(scope.table, groups))
    if not groups.ordered:
        first = "reviews" if ratings is None else "standing"
        table = table.sort(first, "group", descending=[True, False])
    return table, rater if np.ptp(bias.offsets) else None


def shifts_of(scope: Scope, groups: Grouping) -> list[Contrast]:
    if scope.ratings is None or not (groups.calendar or groups.is_version):
        return []
    known = groups.codes >= 0
    found = find_shifts(groups.codes[known], scope.ratings[known], scope.copies[known])
    return [_contrast(scope, groups, *shift) for shift in found]


def _drift(scope: Scope, groups: Grouping) -> Contrast | None:
    assert scope.ratings is not None
    counts = np.bincount(groups.members()[1])
    middles = (np.cumsum(counts) - counts / 2) / counts.sum()
    first = np.flatnonzero(middles <= max(1 / 3, middles[0]))
    last = np.flatnonzero(middles >= min(2 / 3, middles[-1]))
    fewest = min(counts[first].sum(), counts[last].sum())
    if len(counts) < 2 or fewest < _LEAST_FOR_DRIFT:
        return None
    rows, later = groups.rows_in([*first, *last]), groups.rows_in(last)
    change = Difference.of(scope.ratings[rows], later[rows], scope.copies[rows])
    clear = abs(change.z) > critical_value(1, fewest - 1, chance=0.02)
    return _contrast(scope, groups, first, last) if clear else None


def _contrast(scope: Scope, groups: Grouping, before: Ints, after: Ints) -> Contrast:
    def side(codes: Ints) -> Stretch:
        ratings = scope.table["rating"].filter(groups.rows_in(codes)).to_numpy()
        first, last = groups.keys[int(codes[0])], groups.keys[int(codes[-1])]
        ends = dict.fromkeys([first.partition(" to ")[0], last.rpartition(" to ")[2]])
        return Stretch(" to ".join(ends), len(ratings), float(ratings.mean()), first, last)

    return Contrast(side(before), side(after))
