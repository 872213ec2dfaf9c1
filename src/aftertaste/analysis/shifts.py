"""The points at which a series of mean ratings really shifts.

The series is cut by optimal partitioning (Jackson et al., 2005) into stretches that are each flat
or a straight line, so that a slow drift is not mistaken for a staircase.
"""

from itertools import pairwise

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste.analysis.inference import critical_value

_LEAST_REVIEWS = 20
_LEAST_FOR_A_LINE = 5
_LEAST_FOR_SCATTER = 10
_BESIDE_A_LINE = 3
"""The periods at its end that stand for a sloping stretch."""
_LEAST_SIZE = 0.05
"""In standard deviations of the ratings."""
_MOST_PERIODS = 2000


def find_shifts(codes: Ints, ratings: Floats, copies: Ints) -> list[tuple[Ints, Ints]]:
    """`codes` has each rating's place in the series. Gives the codes on each side of each shift."""
    present, places = np.unique(codes, return_inverse=True)
    if len(present) < 2 or len(ratings) < 2 * _LEAST_REVIEWS or not np.ptp(ratings):
        return []
    votes = 1 / np.bincount(copies)[copies]
    counts: Array = np.bincount(places, votes)
    means = np.bincount(places, votes * ratings) / counts
    noise = ((ratings - means[places]) ** 2).sum() + ratings.var()
    variances = noise / (len(ratings) - len(present) + 1) / counts
    present = present[-_MOST_PERIODS:]
    counts, means, variances = np.array([counts, means, variances])[:, -_MOST_PERIODS:]
    weights = 1 / (variances + _scatter(means, variances))
    strict = critical_value(len(present), chance=0.02)
    shifts = []
    for first, second in pairwise(_partition(means, weights, counts, strict**2)):
        before = first[0][-_BESIDE_A_LINE:] if first[1] else first[0]
        after = second[0][:_BESIDE_A_LINE] if second[1] else second[0]
        low, high = (np.average(means[side], weights=counts[side]) for side in (before, after))
        variance = sum(
            (counts[side] ** 2 / weights[side]).sum() / counts[side].sum() ** 2
            for side in (before, after)
        )
        z = float((high - low) / np.sqrt(variance))
        enough = min(counts[before].sum(), counts[after].sum()) >= _LEAST_REVIEWS
        if enough and abs(z) > strict and abs(high - low) > _LEAST_SIZE * ratings.std():
            shifts.append((present[before], present[after]))
    return shifts


def _scatter(means: Floats, variances: Floats) -> float:
    """The variance from one period to the next beyond that of sampling, judged by the median."""
    if len(means) < _LEAST_FOR_SCATTER:
        return 0.0
    squares, expected = np.diff(means) ** 2, variances[1:] + variances[:-1]
    # 0.455 is the median of a squared standard normal.
    return max(float(np.median(squares / 0.455 - expected)) / 2, 0.0)


def _partition(
    means: Floats, weights: Floats, counts: Floats, penalty: float
) -> list[tuple[Ints, bool]]:
    """The periods of each stretch, and whether it slopes. A slope costs half of what a cut does."""
    x, y = np.arange(len(means)) / len(means), means - np.average(means, weights=weights)
    terms = np.array([np.ones(len(x)), x, y, x * x, x * y, y * y]) * weights
    sums = np.pad(np.cumsum([*terms, counts], axis=1), ((0, 0), (1, 0)))
    best, choices = np.zeros(len(x) + 1), [(0, False)]
    for stop in range(1, len(x) + 1):
        w, sx, sy, xx, xy, yy, reviews = sums[:, [stop]] - sums[:, :stop]
        gain = (xy - sx * sy / w) ** 2 / np.maximum(xx - sx * sx / w, 1e-9) - penalty / 2
        slopes = (gain > 0) & (stop - np.arange(stop) >= _LEAST_FOR_A_LINE)
        costs = best[:stop] + yy - sy * sy / w - gain * slopes + penalty
        costs[reviews < _LEAST_REVIEWS] = np.inf
        start = int(costs.argmin())
        best[stop] = costs[start]
        choices.append((start, bool(slopes[start])))
    stretches: list[tuple[Ints, bool]] = []
    stop = len(x)
    while stop:
        start, sloping = choices[stop]
        stretches.append((np.arange(start, stop), sloping))
        stop = start
    return stretches[::-1]
