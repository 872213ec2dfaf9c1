"""What goes with the rating beyond text: sub-ratings, price, strength and named features."""

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste.analysis.findings import Driver
from aftertaste.analysis.groupings import Grouping, banded, grouping
from aftertaste.analysis.inference import LEVEL, critical_value
from aftertaste.analysis.scope import Scope
from aftertaste.data.schema import NUMBER_FACTS

_LEAST_REVIEWS = 30
_MOST_VALUES = 20
_TESTED = 200_000


def find_drivers(rated: Scope) -> list[Driver]:
    """Each column on its own, from the one that explains most."""
    schema = rated.reviews.schema
    kinds = dict.fromkeys(schema.aspects, "sub-rating")
    kinds |= dict.fromkeys(NUMBER_FACTS, "number") | schema.features
    kinds = {name: k for name, k in kinds.items() if rated.has(name).sum() >= _LEAST_REVIEWS}
    chance = (1 - LEVEL) / max(len(kinds), 1)
    found = (_driver(rated, name, kind, chance) for name, kind in kinds.items())
    return sorted(filter(None, found), key=lambda driver: -driver.explained)


def _driver(rated: Scope, name: str, kind: str, chance: float) -> Driver | None:
    values = rated.table[name]
    many = kind != "label" and values.n_unique() > _MOST_VALUES
    groups = banded(name, values) if many else grouping(rated.reviews, name)
    rows, codes = groups.members()
    ratings = rated.table["rating"].to_numpy()[rows]
    if not 1 < len(groups) < len(rows) / 2 or not np.ptp(ratings):
        return None
    counts = np.bincount(codes)
    means = np.bincount(codes, ratings) / counts
    within = ((ratings - means[codes]) ** 2).sum() / (len(rows) - len(groups))
    margin = critical_value() * np.sqrt(within / counts)
    table = pl.DataFrame(
        {"group": groups.keys, "reviews": counts, "mean": means}
        | {"low": means - margin, "high": means + margin}
    )
    explained = max(float(1 - within / ratings.var(ddof=1)), 0.0)
    clear = _p_value(*_independent(rated, groups, ratings)) < chance
    return Driver(name, kind, len(rows), explained, clear, table)


def _independent(rated: Scope, groups: Grouping, ratings: Floats) -> tuple[Ints, Floats]:
    """A price belongs to an item, so that item's many reviews are one piece of evidence."""
    rows, codes = groups.members()
    sample = slice(None, None, len(rows) // _TESTED + 1)
    rows, codes, ratings = rows[sample], codes[sample], ratings[sample]
    units = rated.copies[rows]
    if (items := rated.roles.get("item")) and (items.codes >= 0).all():
        by_item = items.codes[rows]
        cells = pl.Series(by_item.astype(np.int64) * len(groups) + codes).n_unique()
        units = by_item if cells < 1.5 * len(np.unique(by_item)) else units
    frame = pl.DataFrame({"unit": units, "code": codes, "rating": ratings})
    means = frame.group_by("unit", "code", maintain_order=True).mean()
    return means["code"].to_numpy(), means["rating"].to_numpy()


def _p_value(codes: Ints, values: Floats) -> float:
    """Of a one-way analysis of variance."""
    from scipy.special import fdtrc

    _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    if len(counts) < 2 or len(values) <= len(counts):
        return 1.0
    means = np.bincount(codes, values) / counts
    freedom = len(counts) - 1, len(values) - len(counts)
    between, within = counts @ (means - values.mean()) ** 2, ((values - means[codes]) ** 2).sum()
    return float(fdtrc(*freedom, between / freedom[0] / (within / freedom[1] + 1e-18)))
