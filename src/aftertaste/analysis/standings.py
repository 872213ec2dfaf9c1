"""Each group's standing: its mean rating, corrected for who rated it and for how few did."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste.analysis.groupings import Grouping
from aftertaste.data.scale import Scale

LEVEL = 0.95
_Z = 1.959964
_SWEEPS = 12
_SHRINKAGE = 3.0
_BORROWED_ROWS = 10
"""A group's own scatter is steadied by this many rows' worth of the usual scatter."""
_IMAGINED_ROWS = 4
_TINY = 1e-12


def unexplained(ratings: Floats, factors: Sequence[Ints]) -> tuple[Floats, Floats]:
    """What is left of the ratings after an offset for each label of each factor, fitted jointly;
    and each row's offset for the last factor."""
    residuals = ratings - ratings.mean()
    # Slot 0 collects the rows whose label is unknown, and is never given an offset.
    slots = [codes.astype(np.intp) + 1 for codes in factors]
    weights = [np.bincount(rows) + _SHRINKAGE for rows in slots]
    offsets = [np.zeros(len(weight)) for weight in weights]
    for _ in range(_SWEEPS):
        for rows, weight, offset in zip(slots, weights, offsets, strict=True):
            change = (np.bincount(rows, residuals) - _SHRINKAGE * offset) / weight
            change[0] = 0
            offset += change
            residuals -= change[rows]
    return residuals, offsets[-1][slots[-1]] if slots else np.zeros(len(ratings))


@dataclass(frozen=True, eq=False)
class RaterBias:
    raters: Ints
    offsets: Floats
    """For each row, how generous its rater is in their *other* rows.

    Someone with one review has no known habit. Counting the row itself would put down part of
    every bad experience to a harsh reviewer, and so flatten the standings.
    """
    within: float = 1.0
    between: float = _TINY
    """The variance of one rater's ratings about their habit, and that of habits."""

    @classmethod
    def unknown(cls, rows: int) -> "RaterBias":
        return cls(np.full(rows, -1), np.zeros(rows))

    @classmethod
    def of(cls, ratings: Floats, raters: Ints, rated: Sequence[Ints]) -> "RaterBias":
        """`rated` says what each row rates, so that liking good things is not generosity."""
        known, offsets = raters >= 0, np.zeros(len(ratings))
        residuals, fitted = unexplained(ratings, [*rated, raters])
        gaps, codes = (residuals + fitted)[known], raters[known]
        counts, sums = np.bincount(codes), np.bincount(codes, gaps)
        means = sums / counts
        within = _pooled_variance(gaps - means[codes], len(counts), float(gaps.var()))
        between = _prior(means, within / counts, _TINY)[1]
        offsets[known] = (sums[codes] - gaps) / (counts[codes] - 1 + within / between)
        return cls(raters, offsets - offsets.mean(), within, between)


def standings_table(
    groups: Grouping, ratings: Floats, habits: RaterBias, scale: Scale
) -> pl.DataFrame:
    """A row for each group, in the order of its keys.

    The standing is the empirical-Bayes estimate: the mean of the corrected ratings, drawn toward
    the typical group by as much as its uncertainty warrants.
    """
    rows = groups.codes >= 0
    codes, values = groups.codes[rows], (ratings - habits.offsets)[rows]
    counts = np.bincount(codes, minlength=len(groups))
    means = np.bincount(codes, values) / counts
    deviations = values - means[codes]
    errors = _mean_variances(codes, deviations, habits.raters[rows], habits, float(values.var()))
    # A handful of groups says little about how far groups lie apart, so they are hardly drawn in.
    centre, between = _prior(means, errors, values.var() / len(groups) + _TINY)
    trust = between / (between + errors)
    standing = centre + trust * (means - centre)
    # The centre and the trust are estimates too. Where no group has a second row, nothing tells
    # quality from noise, and the trust has the variance of an even guess from 0 to 1.
    centre_doubt = (1 - trust) ** 2 / np.sum(1 / (between + errors))
    trust_doubt = (2 * trust * (1 - trust)) ** 2 / (3 + (len(codes) - len(groups)) / 2)
    reach = _Z * np.sqrt(trust * errors + centre_doubt + trust_doubt * (means - centre) ** 2)
    estimates = {"standing": standing, "low": standing - reach, "high": standing + reach}
    return pl.DataFrame(
        {
            "group": groups.keys,
            "reviews": counts,
            "mean": np.bincount(codes, ratings[rows]) / counts,
        }
        | {name: column.clip(scale.low, scale.high) for name, column in estimates.items()}
    )


def _pooled_variance(deviations: Floats, groups: int, total: float) -> float:
    """The scatter within groups. Until some have several rows, it is taken as half of `total`."""
    squares = float(deviations @ deviations) + _IMAGINED_ROWS * total / 2
    return squares / (len(deviations) - groups + _IMAGINED_ROWS) + _TINY


def _mean_variances(
    codes: Ints, deviations: Floats, raters: Ints, habits: RaterBias, total: float
) -> Floats:
    """The variance of each group's mean. One rater's rows in a group are partly one opinion."""
    counts = np.bincount(codes)
    borrowed = _BORROWED_ROWS * _pooled_variance(deviations, len(counts), total)
    alone = (np.bincount(codes, deviations**2) + borrowed) / (counts - 1 + _BORROWED_ROWS)
    cells = (
        pl.DataFrame({"group": codes, "deviation": deviations})
        .with_columns(rater=np.where(raters >= 0, raters, -1 - np.arange(len(raters))))
        .group_by("group", "rater", maintain_order=True)
        .agg(pl.sum("deviation"), pl.len().cast(pl.Float64))
        .with_columns(elsewhere=pl.sum("len").over("rater") - pl.col("len"))
    )
    group, _, sums, sizes, elsewhere = (column.to_numpy() for column in cells)
    freedom = counts - np.bincount(group, sizes**2) / counts
    together = (np.bincount(group, sums**2) + borrowed) / (freedom + _BORROWED_ROWS)
    # Only a rater's rows in other groups can tell their habit from this group's quality.
    doubt = 1 / (1 / habits.between + elsewhere / habits.within)
    shared = np.bincount(group, sizes * (sizes - 1) * doubt) / counts
    return np.asarray((np.maximum(alone, together) + shared) / counts)


def _prior(means: Floats, errors: Floats, least: float) -> tuple[float, float]:
    """The centre and variance of the true means behind noisy ones, by maximum likelihood."""
    centre, between = 0.0, max(float(means.var()), least)
    for _ in range(20):
        weights = 1 / (between + errors)
        centre = float(np.average(means, weights=weights))
        between = max(float(np.average((means - centre) ** 2 - errors, weights=weights**2)), least)
    return centre, between
