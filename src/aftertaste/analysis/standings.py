"""Each group's standing: its mean rating, corrected for who rated it and for how few did."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.inference import critical_value
from aftertaste.data.scale import Scale
from aftertaste.learners.baselines import backfit

_SWEEPS = 12
_SHRINKAGE = 3.0
_GROUP_PRIOR_ROWS = 10
"""A group's variance is shrunk toward the pooled variance, which counts as this many rows."""
_POOLED_PRIOR_ROWS = 4
_TINY = 1e-12


def fit_offsets(ratings: Floats, factors: Sequence[Ints]) -> tuple[list[Floats], Floats]:
    """Each factor's offsets from the mean rating, and the residuals."""
    return backfit(factors, ratings - ratings.mean(), _SHRINKAGE, _SWEEPS)


@dataclass(frozen=True, eq=False)
class RaterBias:
    raters: Ints
    offsets: Floats
    """For each row, how generous its rater is in their *other* rows.

    Someone with one review has no known bias. Counting the row itself would put down part of
    every bad experience to a harsh reviewer, and so flatten the standings.
    """
    within: float = 1.0
    between: float = _TINY
    """The variance of one rater's ratings about their bias, and that of the biases."""

    @classmethod
    def unknown(cls, rows: int) -> "RaterBias":
        return cls(np.full(rows, -1), np.zeros(rows))

    @classmethod
    def of(cls, ratings: Floats, raters: Ints, rated: Sequence[Ints]) -> "RaterBias":
        """`rated` says what each row rates, so that liking good things is not generosity."""
        known, offsets = raters >= 0, np.zeros(len(ratings))
        (*_, by_rater), residuals = fit_offsets(ratings, [*rated, raters])
        gaps, codes = (residuals + by_rater[raters])[known], raters[known]
        counts, sums = np.bincount(codes), np.bincount(codes, gaps)
        means = sums / counts
        within = _pooled_variance(gaps - means[codes], len(counts), float(gaps.var()))
        between = _prior(means, within / counts, _TINY)[1]
        offsets[known] = (sums[codes] - gaps) / (counts[codes] - 1 + within / between)
        return cls(raters, offsets - offsets.mean(), within, between)


def standings_table(
    groups: Grouping, ratings: Floats, bias: RaterBias, scale: Scale
) -> pl.DataFrame:
    """A row for each group, in the order of its keys.

    The standing is the empirical-Bayes estimate: the mean of the corrected ratings, drawn toward
    the typical group by as much as its uncertainty warrants.
    """
    rows, codes = groups.members()
    values = (ratings - bias.offsets)[rows]
    counts = np.bincount(codes, minlength=len(groups))
    means = np.bincount(codes, values) / counts
    deviations = values - means[codes]
    errors = _mean_variances(codes, deviations, bias.raters[rows], bias, float(values.var()))
    # A handful of groups says little about how far groups lie apart, so they are hardly drawn in.
    centre, between = _prior(means, errors, values.var() / len(groups) + _TINY)
    reliability = between / (between + errors)
    standing = centre + reliability * (means - centre)
    # The centre and the reliability are estimates too. Where no group has a second row, nothing
    # tells quality from noise, and the reliability has the variance of a uniform guess from 0 to 1.
    centre_variance = (1 - reliability) ** 2 / np.sum(1 / (between + errors))
    reliability_variance = (2 * reliability * (1 - reliability)) ** 2 / (
        3 + (len(codes) - len(groups)) / 2
    )
    variance = reliability * errors + centre_variance + reliability_variance * (means - centre) ** 2
    margin = critical_value() * np.sqrt(variance)
    estimates = {"standing": standing, "low": standing - margin, "high": standing + margin}
    return pl.DataFrame(
        {
            "group": groups.keys,
            "reviews": counts,
            "mean": np.bincount(codes, ratings[rows]) / counts,
        }
        | {name: column.clip(scale.low, scale.high) for name, column in estimates.items()}
    )


def _pooled_variance(deviations: Floats, groups: int, total: float) -> float:
    """The variance within groups. Until some have several rows, it is taken as half of `total`."""
    squares = float(deviations @ deviations) + _POOLED_PRIOR_ROWS * total / 2
    return squares / (len(deviations) - groups + _POOLED_PRIOR_ROWS) + _TINY


def _mean_variances(
    codes: Ints, deviations: Floats, raters: Ints, bias: RaterBias, total: float
) -> Floats:
    """The variance of each group's mean. One rater's rows in a group are correlated."""
    counts = np.bincount(codes)
    prior_squares = _GROUP_PRIOR_ROWS * _pooled_variance(deviations, len(counts), total)
    independent = (np.bincount(codes, deviations**2) + prior_squares) / (
        counts - 1 + _GROUP_PRIOR_ROWS
    )
    cells = (
        pl.DataFrame({"group": codes, "deviation": deviations})
        .with_columns(rater=np.where(raters >= 0, raters, -1 - np.arange(len(raters))))
        .group_by("group", "rater", maintain_order=True)
        .agg(pl.sum("deviation"), pl.len().cast(pl.Float64))
        .with_columns(elsewhere=pl.sum("len").over("rater") - pl.col("len"))
    )
    group, _, sums, sizes, elsewhere = (column.to_numpy() for column in cells)
    freedom = counts - np.bincount(group, sizes**2) / counts
    clustered = (np.bincount(group, sums**2) + prior_squares) / (freedom + _GROUP_PRIOR_ROWS)
    # Only a rater's rows in other groups can tell their bias from this group's quality.
    bias_variance = 1 / (1 / bias.between + elsewhere / bias.within)
    shared = np.bincount(group, sizes * (sizes - 1) * bias_variance) / counts
    return np.asarray((np.maximum(independent, clustered) + shared) / counts)


def _prior(means: Floats, errors: Floats, least: float) -> tuple[float, float]:
    """The centre and variance of the true means behind noisy ones, by maximum likelihood."""
    centre, between = 0.0, max(float(means.var()), least)
    for _ in range(20):
        weights = 1 / (between + errors)
        centre = float(np.average(means, weights=weights))
        between = max(float(np.average((means - centre) ** 2 - errors, weights=weights**2)), least)
    return centre, between
