"""Which groups to compare: those that were named, or else the latest versions or a shift."""

from collections.abc import Iterator, Sequence

import numpy as np

from aftertaste._core.arrays import Mask
from aftertaste._core.caller import option
from aftertaste.analysis.changes import compare_groups
from aftertaste.analysis.findings import Contrast, GroupComparison, Standings
from aftertaste.analysis.group_summary import group_names, item_series, shifts_of
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.mentions import Mentions
from aftertaste.analysis.row_selection import rows_with, spelled
from aftertaste.analysis.scope import Scope
from aftertaste.errors import OptionError

_LEAST_IN_A_VERSION, _YARDSTICK = 20, 200
_MOST_ITEMS = 4


def named_sides(scope: Scope, groups: Grouping, values: Sequence[str]) -> dict[str, Mask]:
    """The label and rows of A and B. "rest" is all other groups. A review in both is left out."""
    is_rest = [value == "rest" and value not in groups.keys for value in values]
    rows = [
        groups.codes >= 0 if rest else rows_with(scope.table, groups, value)
        for value, rest in zip(values, is_rest, strict=True)
    ]
    if any(is_rest):
        others = is_rest.index(True)
        rows[others] &= ~rows[1 - others]
    else:
        rows = [rows[0] & ~rows[1], rows[1] & ~rows[0]]
    if all(is_rest) or not all(side.any() for side in rows):
        raise OptionError(
            f"{option('compare')} needs two different groups, but one of these holds the other."
        )
    names = dict(zip(groups.keys, group_names(scope.table, groups), strict=True))
    labels = [
        "the rest" if rest else spelled(names.get(value, value))
        for value, rest in zip(values, is_rest, strict=True)
    ]
    return dict(zip(labels if labels[0] != labels[1] else values, rows, strict=True))


def usual_sides(scope: Scope, chosen: list[Grouping]) -> dict[str, Mask] | None:
    """The latest version and those just before it or, without versions, the weightiest shift."""
    for groups in sorted((g for g in chosen if g.ordered), key=lambda each: not each.is_version):
        if sides := next(_candidates(groups, groups.codes >= 0, shifts_of(scope, groups)), None):
            return sides
    return None


def usual_comparisons(
    scope: Scope, mentions: Mentions, series: list[tuple[Grouping, Standings]]
) -> list[GroupComparison]:
    """The latest version against those before. If that shows nothing, the weightiest shift."""
    found: list[GroupComparison] = []
    for groups, standings in sorted(series, key=lambda each: not each[0].is_version):
        each_item: Sequence[tuple[str | None, Mask]] = [*item_series(scope, groups)][:_MOST_ITEMS]
        for item, rows in each_item or [(None, np.ones(len(scope), bool))]:
            shifts = (standings if item is None else standings.items[item]).shifts
            for sides in _candidates(groups, rows, shifts):
                done = [each for each in found if item is None or each.item == item]
                repeated = any([each.a.label, each.b.label] == list(sides) for each in done)
                if not repeated and not any(each.clear for each in done):
                    found.append(compare_groups(scope, mentions, groups, sides, item))
    return sorted(found, key=lambda each: not each.clear)


def _candidates(groups: Grouping, rows: Mask, shifts: list[Contrast]) -> Iterator[dict[str, Mask]]:
    keys = groups.keys.to_list()

    def side(first: int, last: int) -> dict[str, Mask]:
        label = " to ".join(dict.fromkeys([keys[first], keys[last]]))
        return {label: rows & groups.rows_in(range(first, last + 1))}

    counts = np.bincount(groups.codes[rows] + 1)[1:]
    if groups.is_version and (sizeable := np.flatnonzero(counts >= _LEAST_IN_A_VERSION)).size:
        latest, starts = int(sizeable[-1]), {shift.after.first for shift in shifts}
        # A thin version is a poor yardstick, so earlier ones join it, back to the last shift.
        earlier: list[int] = []
        for code in np.flatnonzero(counts[:latest])[::-1].tolist():
            earlier.append(code)
            if keys[code] in starts or counts[earlier].sum() >= min(counts[latest], _YARDSTICK):
                break
        if counts[earlier].sum() >= _LEAST_IN_A_VERSION:
            yield side(earlier[-1], earlier[0]) | side(latest, latest)
    if shifts:
        shift = max(shifts, key=lambda each: each.weight)
        before, after = (
            (keys.index(s.first), keys.index(s.last)) for s in (shift.before, shift.after)
        )
        yield side(*before) | side(*after)
