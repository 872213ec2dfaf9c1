"""Gibbs updates for the levels of each additive term."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.jit import inline, kernel
from aftertaste.features.csr import row_offsets
from aftertaste.learners.collaborative.bpmf.columns import SCORE_STEP
from aftertaste.learners.collaborative.bpmf.design import level_keys
from aftertaste.learners.collaborative.bpmf.kernels import NormalPool
from aftertaste.learners.collaborative.ordering import stable_order
from aftertaste.parallel import parallel_map

# Variances are in units of the ratings' own. The prior counts for this many well-measured levels.
_PRIOR_VARIANCE = 0.01
_PRIOR_WEIGHT = 0.5
_STREAMS = 4
"""Neighbouring rows often share a level. Far-apart ones are summed in turn, so that none waits."""


class Effect(ABC):
    """Levels that share a normal prior, whose variance is learned."""

    def __init__(self, count: int) -> None:
        self.values, self._total = np.zeros((2, count), np.float32)
        self.variance, self._total_variance, self._kept = _PRIOR_VARIANCE, 0.0, 0

    @property
    def mean_levels(self) -> Floats:
        return np.asarray(self._total / max(self._kept, 1))

    @property
    def mean_variance(self) -> float:
        return self._total_variance / self._kept

    def draw(self, residuals: Floats, weights: Floats, normals: NormalPool, keep: bool) -> None:
        """Redraw every level, and update `residuals`."""
        squares, freedom = self._draw(residuals, weights, normals, keep)
        # MacKay's update. Drawing the variance instead takes hundreds of sweeps to settle.
        prior = _PRIOR_VARIANCE * _PRIOR_WEIGHT
        self.variance = (squares + prior) / (freedom + _PRIOR_WEIGHT)
        if keep:
            self._total_variance += self.variance
            self._kept += 1

    @abstractmethod
    def _draw(
        self, residuals: Floats, weights: Floats, normals: NormalPool, keep: bool
    ) -> tuple[float, float]:
        """Returns the sum of the squared means, and the effective degrees of freedom."""


class _Run(NamedTuple):
    """Rows that share no level with any others."""

    rows: slice
    own: slice
    """Their levels, among the term's."""
    levels: Ints
    """Each row's, counted from the first of `own`, or -1."""

    def sums(self, slopes: Ints, residuals: Floats, weights: Floats) -> Floats:
        rows, count = self.rows, self.own.stop - self.own.start
        return level_sums(self.levels, slopes[rows], residuals[rows], weights[rows], count)


class KeyedEffect(Effect):
    """Each row has a level for its pair of codes, which it multiplies by its slope.

    The arrays are those of `NarrowColumns`. `cuts` are rows before and after which no first code
    is the same. Pairs are then drawn run by run, on all threads and in little memory.
    """

    def __init__(self, firsts: Ints, seconds: Ints, slopes: Ints, cuts: Sequence[int] = ()) -> None:
        self._firsts, self._slopes, self._runs = firsts, slopes, list[_Run]()
        self._seconds = seconds.astype(np.min_scalar_type(-1 - abs(int(seconds.max()))), copy=False)
        if not seconds.any():
            count = int(firsts.max()) + 1
            self._runs.append(_Run(slice(None), slice(0, count), firsts))
        else:
            count = 0
            for rows in starmap(slice, pairwise([0, *cuts, len(firsts)])):
                levels, added = _pair_levels(firsts[rows], seconds[rows])
                self._runs.append(_Run(rows, slice(count, count + added), levels))
                count += added
        super().__init__(count)

    def keys(self, chosen: Mask) -> Ints:
        """Of the chosen levels, each of which must have a row."""
        keys = []
        for rows, own, levels in self._runs:
            examples = np.empty(own.stop - own.start + 1, np.uint32)
            examples[levels] = np.arange(len(levels), dtype=np.uint32)
            examples = examples[:-1][chosen[own]]
            keys.append(level_keys(self._firsts[rows][examples], self._seconds[rows][examples]))
        return np.concatenate(keys)

    def precisions(self, weights: Floats) -> Floats:
        """What the rows add to each level's precision."""
        precisions = np.empty_like(self.values)
        for run in self._runs:
            precisions[run.own] = run.sums(self._slopes, weights, weights)[:-1, 1]
        return precisions

    def _draw(
        self, residuals: Floats, weights: Floats, normals: NormalPool, keep: bool
    ) -> tuple[float, float]:
        def draw_run(job: tuple[_Run, Floats]) -> tuple[float, float]:
            run, noise = job
            sums = run.sums(self._slopes, residuals, weights)
            changes, values = np.zeros(len(sums), np.float32), self.values[run.own]
            found = _draw_levels(
                sums.ravel(), 1 / self.variance, noise, keep, values, self._total[run.own], changes
            )
            subtract_levels(run.levels, self._slopes[run.rows], changes, residuals[run.rows])
            return found

        jobs = [(run, normals.take(run.own.stop - run.own.start)) for run in self._runs]
        squares, freedom = map(sum, zip(*parallel_map(draw_run, jobs), strict=True))
        return squares, freedom


class WordEffect(Effect):
    """Each row has any number of levels: `rows[k]` has the level `words[k]`."""

    def __init__(self, rows: Ints, words: Ints, count: int) -> None:
        self._rows = rows[np.argsort(words, kind="stable")].astype(np.uint32)
        self._starts = row_offsets(np.bincount(words, minlength=count))
        super().__init__(count)

    def mean_sums(self, rows: int) -> Floats:
        values = np.repeat(self.mean_levels, np.diff(self._starts))
        return np.asarray(np.bincount(self._rows, values, rows), float)

    def _draw(
        self, residuals: Floats, weights: Floats, normals: NormalPool, keep: bool
    ) -> tuple[float, float]:
        noise = normals.take(len(self.values))
        return _draw_in_turn(
            self._starts, self._rows, residuals, weights,
            1 / self.variance, noise, keep, self.values, self._total,
        )  # fmt: skip


def level_sums(
    levels: Ints, slopes: Ints, residuals: Floats, weights: Floats, count: int
) -> Floats:
    """Shape (count + 1, 2): each level's gradient and precision. The last is for rows with none."""
    sums = np.zeros((count + 1, 2), np.float32)
    _add_to_levels(levels, slopes, residuals, weights, sums.reshape(-1))
    return sums


def _pair_levels(firsts: Ints, seconds: Ints) -> tuple[Ints, int]:
    """A level for each row's pair of codes, or -1 where either is unknown, and their number."""
    levels, latest = seconds.astype(np.int32), np.zeros(int(seconds.max()) + 1, np.int32)
    return levels, _number_pairs(stable_order(firsts), firsts.astype(np.int32), latest, levels)


@kernel
def _number_pairs(order: Ints, firsts: Ints, latest: Ints, codes: Ints) -> int:
    """Turn `codes` from second codes into levels, and count those. `order` groups `firsts`.

    `latest` starts as a zero for each second code, and holds one more than its latest level.
    """
    count = earlier = 0
    first = -1
    for row in order:
        if firsts[row] != first:
            first, earlier = firsts[row], count
        if first < 0 or codes[row] < 0:
            codes[row] = -1
            continue
        if latest[codes[row]] <= earlier:
            count += 1
            latest[codes[row]] = count
        codes[row] = latest[codes[row]] - 1
    return count


@kernel
def _add_to_levels(
    levels: Ints, slopes: Ints, residuals: Floats, weights: Floats, sums: Floats
) -> None:
    length = (len(levels) + _STREAMS - 1) // _STREAMS
    for first in range(length):
        for stream in range(_STREAMS):
            row = np.uint64(first + stream * length)
            if row < np.uint64(len(levels)):
                slope = _slope(slopes, row)
                weight, at = weights[row] * slope, 2 * levels[row]
                sums[at] += weight * residuals[row]
                sums[at + 1] += weight * slope


@kernel
def subtract_levels(levels: Ints, slopes: Ints, changes: Floats, residuals: Floats) -> None:
    """A row with no level gets the last of `changes`."""
    for row in range(len(levels)):
        residuals[row] -= changes[levels[row]] * _slope(slopes, np.uint64(row))


@inline
def _slope(slopes: Ints, row: Any) -> Any:
    if len(slopes):
        return np.float32(slopes[row]) * np.float32(SCORE_STEP)
    return np.float32(1)


@kernel
def _draw_levels(
    sums: Floats,
    prior: float,
    noise: Floats,
    keep: bool,
    values: Floats,
    totals: Floats,
    changes: Floats,
) -> tuple[float, float]:
    squares = freedom = 0.0
    for level in range(len(values)):
        gradient, precision = sums[2 * level], sums[2 * level + 1]
        variance = np.float32(1) / (precision + np.float32(prior))
        mean = (gradient + precision * values[level]) * variance
        drawn = mean + noise[level] * np.sqrt(variance)
        squares += mean * mean
        freedom += precision * variance
        changes[level], values[level] = drawn - values[level], drawn
        totals[level] += mean * np.float32(keep)
    return squares, freedom


@kernel
def _draw_in_turn(
    starts: Ints,
    rows: Ints,
    residuals: Floats,
    weights: Floats,
    prior: float,
    noise: Floats,
    keep: bool,
    values: Floats,
    totals: Floats,
) -> tuple[float, float]:
    squares = freedom = 0.0
    for level in range(len(values)):
        gradient = precision = 0.0
        for at in range(starts[level], starts[level + 1]):
            gradient += weights[rows[at]] * residuals[rows[at]]
            precision += weights[rows[at]]
        mean = (gradient + precision * values[level]) / (precision + prior)
        drawn = mean + noise[level] / np.sqrt(precision + prior)
        squares += mean * mean
        freedom += precision / (precision + prior)
        for at in range(starts[level], starts[level + 1]):
            residuals[rows[at]] -= drawn - values[level]
        values[level] = drawn
        totals[level] += mean * keep
    return squares, freedom
