"""Ratings over time and against strength."""

from itertools import pairwise

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.history.paper_scale import SCALE_NOTE
from aftertaste.studies.verdicts import (
    means_differ,
)

_ABV_EDGES = (0, 2, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 30, 100)
_ENOUGH = 30


def years(context: Context) -> Findings:
    names, bins = _by_year(context)
    counts = np.bincount(bins[bins >= 0])
    busiest = f"{names[counts.argmax()]} has the most reviews"
    return Findings(
        f"Reviews run from {names[0]} to {names[-1]}. {busiest}: {counts.max():,}.",
        [Chart("bars", busiest, "year", "reviews", names, [Series("reviews", counts.tolist())])],
    )


def by_year(context: Context) -> Findings:
    return _means(context, "year", *_by_year(context))


def by_abv(context: Context) -> Findings:
    abv = context.features.numbers("abv")
    bands = np.where((abv >= 0) & (abv < 100), np.digitize(abv, _ABV_EDGES) - 1, -1)
    names = [f"{low}–{high}" for low, high in pairwise(_ABV_EDGES)]
    used, bins = _used(bands, bands >= 0)
    return _means(context, "ABV (%)", [names[band] for band in used], bins)


def _by_year(context: Context) -> tuple[list[str], Ints]:
    times = context.reviews.table["time"]
    used, bins = _used(times.dt.year().fill_null(0).to_numpy(), times.is_not_null().to_numpy())
    return [str(year) for year in used], bins


def _used(values: Ints, known: Mask) -> tuple[Ints, Ints]:
    """The values that occur, and each row's index among them or -1."""
    used = np.unique(values[known])
    if len(used) < 2:
        raise Unsuited("All the reviews fall in one group, so there is nothing to compare.")
    return used, np.where(known, used.searchsorted(values), -1)


def _means(context: Context, axis: str, names: list[str], bins: Ints) -> Findings:
    columns, counts = _rated_columns(context), np.bincount(bins[bins >= 0])
    means = {name: _bin_means(values, bins) for name, (values, _) in columns.items()}
    shares = [Series(name, _bin_means(v / top, bins)) for name, (v, top) in columns.items()]
    fewest = min(_ENOUGH, int(np.sort(counts)[-2]))
    (solid,) = np.nonzero(counts >= fewest)
    overall = np.array(means["overall"])
    low, high = solid[overall[solid].argmin()], solid[overall[solid].argmax()]
    title = f"By {axis}, ratings are highest at {names[high]} and lowest at {names[low]}"
    compared = np.isin(bins, solid)
    ends = f"{overall[high]:.2f} and {overall[low]:.2f}"
    if not means_differ(context.ratings[compared], bins[compared]):
        title = f"By {axis}, ratings do not clearly differ"
        ends = f"means from {overall[low]:.2f} to {overall[high]:.2f}"
    thin = f", among groups of {fewest} or more reviews" * (len(solid) < len(counts))
    finding = f"{title} ({ends}){thin}."
    if len(columns) > 1:
        order = sorted(columns, key=lambda name: -np.nanmean(columns[name][0]) / columns[name][1])
        finding += f" As shares of their scales, from high to low: {', '.join(order)}."
    rows: list[list[Cell]] = [
        [name, int(counts[at]), *(each[at] for each in means.values())]
        for at, name in enumerate(names)
    ]
    y_label = "mean, over the top of the scale"
    chart = Chart("lines", title, axis, y_label, names, shares, counts.tolist(), SCALE_NOTE)
    table = Table("Means on the file's own scales", [axis, "reviews", *means], rows)
    return Findings(finding, [chart, table])


def _rated_columns(context: Context) -> dict[str, tuple[Floats, float]]:
    """The rating and each aspect, with the top of its scale."""
    features, schema = context.features, context.features.schema
    columns = {"overall": (context.ratings, context.scale)}
    columns |= {
        a: (features.numbers(a), s) for a, s in schema.aspects.items() if features.any_present(a)
    }
    return {name: (values, scale.high or 1) for name, (values, scale) in columns.items()}


def _bin_means(values: Floats, bins: Ints) -> list[float | None]:
    rows = (bins >= 0) & ~np.isnan(values)
    sums, sizes = (np.bincount(bins[rows], w, bins.max() + 1) for w in (values[rows], None))
    return [float(total / size) if size else None for total, size in zip(sums, sizes, strict=True)]
