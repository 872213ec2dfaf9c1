"""What the data is."""

from pathlib import PurePath

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste._core.wording import counted
from aftertaste.analysis.findings import Profile
from aftertaste.analysis.groupings import by_period, period
from aftertaste.analysis.scope import Scope
from aftertaste.data.read_report import where_to_look
from aftertaste.data.scale import Scale
from aftertaste.data.schema import CATEGORY_FACTS

_MOST_BARS, _BANDS = 41, 20


def profile(scope: Scope, unrated: int, where: dict[str, list[str]]) -> Profile:
    ratings, reading = scope.ratings, scope.reviews.reading
    scale = None if ratings is None else scope.reviews.schema.scale
    files = reading.files
    named = PurePath(files[0].name).name if len(files) == 1 else counted(len(files), "file")
    left_out = sum(len(group.lines) for group in reading.left_out if group.column is None)
    unread = [f"Left out {counted(left_out, 'row')}; {where_to_look()} says which and why."]
    return Profile(
        source=named if files else "",
        rows=len(scope),
        counts={name: n for name, n in (_counts(scope) | {"unrated": unrated}).items() if n},
        scale=scale,
        mean=None if ratings is None else float(ratings.mean()),
        deviation=None if ratings is None else float(ratings.std()),
        ratings={} if ratings is None or scale is None else _distribution(ratings, scale),
        commonest={} if ratings is None else _commonest(ratings),
        periods=_periods(scope.table["time"]) if scope.has("time").any() else {},
        notes=reading.notes + (unread if left_out else []),
        where=where,
    )


def _counts(scope: Scope) -> dict[str, int]:
    roles = [role for role in ("user", "item", *CATEGORY_FACTS) if role in scope.table.columns]
    counts = {f"{role}s": scope.table[role].drop_nulls().n_unique() for role in roles}
    return counts | {"texts": int(scope.has("text").sum())}


def _distribution(ratings: Floats, scale: Scale) -> dict[str, int]:
    values, counts = np.unique(ratings.round(6), return_counts=True)
    if len(values) > _MOST_BARS:
        counts, edges = np.histogram(ratings, _BANDS, (scale.low, scale.high))
        bands = zip(edges, edges[1:], counts.tolist(), strict=False)
        return {f"{low:g}–{high:g}": count for low, high, count in bands}
    found = dict(zip(values.tolist(), counts.tolist(), strict=True))
    if scale.step and (scale.high - scale.low) / scale.step < _MOST_BARS:
        steps = np.arange(scale.low, scale.high + scale.step / 2, scale.step).round(6)
        found = dict.fromkeys(steps.tolist(), 0) | found
    return {f"{value:g}": count for value, count in sorted(found.items())}


def _commonest(ratings: Floats) -> dict[str, int]:
    values, counts = np.unique(ratings.round(6), return_counts=True)
    return {
        f"{value:g}": int(counts.max()) for value in values[counts == counts.max()][:_MOST_BARS]
    }


def _periods(times: pl.Series) -> dict[str, int]:
    periods = by_period(period(times), times)
    counts = np.bincount(periods.codes + 1)[1:].tolist()
    return dict.fromkeys(periods.calendar, 0) | dict(zip(periods.keys, counts, strict=True))
