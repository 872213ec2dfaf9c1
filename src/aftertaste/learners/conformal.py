"""Intervals and class probabilities, from errors on rows that the model had not seen.

Intervals are split-conformal with normalised scores (Lei et al., 2018): ŷ ± q·s(x), where s is the
predicted scale of the error and q the ⌈level·(n + 1)⌉-th smallest of n held-out |y − ŷ| / s.
That holds on average. To make it hold for future rows, new users and the like too, s is multiplied
by a factor for each `Situation`, which gives its held-out rows the same coverage as the rest.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.data.scale import Scale
from aftertaste.errors import OptionError
from aftertaste.features.known_ids import SITUATIONS, Situation
from aftertaste.learners.base import OutOfFold
from aftertaste.learners.router import PredictionWithScale
from aftertaste.validation.classes import Classes

LEVEL = 0.9
_KEPT_SCORES = 2000
_ROWS_A_KNOT = 150
_PRIOR_ROWS = 40
"""A situation's factor is shrunk to 1 as if by this many rows."""
_PRIOR_ROWS_TO_NARROW, _NEWCOMERS = 400, (Situation.NEW_USER, Situation.NEW_ITEM)
"""More, since training's newcomers are the few with one rating, and tomorrow's are anyone."""
_PRIOR_ROWS_IN_AN_UPDATE = 2000
"""More, since one day's reviews may be a few people's, and would swing the intervals."""
_UPDATED_SITUATIONS = {Situation.FUTURE: _PRIOR_ROWS_IN_AN_UPDATE} | dict.fromkeys(_NEWCOMERS, 400)
"""With their prior rows. Those of newcomers are many people's."""


@dataclass(frozen=True, eq=False)
class Calibration(State, tag="conformal_calibration"):
    scores: Floats
    """Errors over their predicted scale, rising: all, or evenly spaced quantiles of many."""
    knots: Floats
    class_shares: Floats
    """Shape (knots, classes): where the ratings fell when the prediction was near each knot."""
    factors: dict[int, float] = field(default_factory=dict)
    """By `Situation`: how much wider its intervals are than the scale predicts."""

    @classmethod
    def of(
        cls, held_out: OutOfFold, ratings: Floats, scale: Scale, classes: Classes
    ) -> "Calibration":
        predicted, truth = held_out.prediction.clip(scale.low, scale.high), ratings[held_out.rows]
        scores, typical = np.abs(truth - predicted) / held_out.scale, held_out.typical
        factors = _situation_factors(scores, held_out.situations, typical)
        scores = np.sort((scores / _widening(factors, held_out.situations))[typical])
        predicted, truth = predicted[typical], truth[typical]
        if len(scores) > _KEPT_SCORES:
            scores = scores[np.arange(1, _KEPT_SCORES + 1) * len(scores) // (_KEPT_SCORES + 1)]
        count = min(len(predicted) // _ROWS_A_KNOT + 3, 24)
        # Cosine spacing puts more knots in the tails, where predictions are sparse and far apart.
        knots = np.unique(np.quantile(predicted, (1 - np.cos(np.linspace(0, np.pi, count))) / 2))
        return cls(scores, knots, _class_shares(knots, predicted, truth, classes), factors)

    def interval(
        self, answer: PredictionWithScale, situations: Ints, scale: Scale, level: float
    ) -> tuple[Floats, Floats]:
        """The split-conformal interval. With too few scores for the level, the whole scale."""
        rank = math.ceil(level * (len(self.scores) + 1))
        half_width = answer.scale * (self.scores[rank - 1] if rank <= len(self.scores) else np.inf)
        half_width *= _widening(self.factors, situations)
        # The margin keeps rounding from excluding a rating that lies on the bound.
        half_width += 1e-9
        return (
            np.maximum(answer.prediction - half_width, scale.low),
            np.minimum(answer.prediction + half_width, scale.high),
        )

    def checked_on_the_future(self, misses: Floats, level: float) -> "Calibration":
        """`misses` are later rows' errors over the half-widths that they got at `level`."""
        needed = _shrunk(float(np.quantile(misses, level)), len(misses))
        factor = max(self.factors.get(Situation.FUTURE, 1) * needed, 1.0)
        return replace(self, factors=self.factors | {Situation.FUTURE.value: factor})

    def updated(self, misses: Floats, situations: Ints, level: float) -> "Calibration":
        """Move towards the widths that new rows needed, the further the more rows there are.

        `misses` are as for `checked_on_the_future`. Rows that are not later than training speak
        for all intervals, later ones for those of the future, and newcomers for their own.
        """

        def needed(rows: Mask, prior_rows: int) -> float:
            # The usual quantile of a few rows is too low, which many updates would compound.
            own = misses[rows]
            factor = float(np.quantile(own, level, method="weibull")) if len(own) else 1.0
            return _shrunk(factor, len(own), prior_rows)

        overall = needed(situations >> Situation.FUTURE & 1 == 0, _PRIOR_ROWS_IN_AN_UPDATE)
        misses, factors = misses / overall, dict(self.factors)
        for bit, prior_rows in _UPDATED_SITUATIONS.items():
            if (own := situations >> bit & 1 == 1).any():
                old = factors.get(bit, 1.0)
                factors[bit.value] = _bounded(bit, old * needed(own, prior_rows))
                misses[own] *= old / factors[bit]
        return replace(self, scores=self.scores * overall, factors=factors)

    def probabilities(self, predictions: Floats) -> Floats:
        shares = self.class_shares.T
        return np.column_stack([np.interp(predictions, self.knots, share) for share in shares])


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise OptionError(f"level must be between 0 and 1, such as 0.9, not {level}.")


def _widening(factors: dict[int, float], situations: Ints) -> Floats:
    widening, present = np.ones(len(situations)), int(np.bitwise_or.reduce(situations))
    for bit, factor in factors.items():
        if present >> bit & 1:
            widening[situations >> bit & 1 == 1] *= factor
    return widening


def _situation_factors(scores: Floats, situations: Ints, typical: Mask) -> dict[int, float]:
    """A row may be in several situations, so each factor is fitted in turn, given the others."""
    present = int(np.bitwise_or.reduce(situations))
    rows = {bit: situations >> bit & 1 == 1 for bit in range(SITUATIONS) if present >> bit & 1}
    factors, scores = (
        {bit: 1.0 for bit, own in rows.items() if not own[typical].all()},
        scores.copy(),
    )
    for bit in 2 * list(factors):
        own, others = scores[rows[bit]] * factors[bit], scores[typical & ~rows[bit]]
        ratio = np.quantile(own, LEVEL) / (np.quantile(others, LEVEL) or np.inf) or 1
        prior_rows = _PRIOR_ROWS_TO_NARROW if ratio < 1 and bit in _NEWCOMERS else _PRIOR_ROWS
        factor = _shrunk(ratio, min(len(own), len(others)), prior_rows)
        factors[bit] = _bounded(bit, factor)
        scores[rows[bit]] = own / factors[bit]
    return factors


def _bounded(situation: int, factor: float) -> float:
    """One calm period is no promise of the next, so the future's intervals are never narrower."""
    return max(factor, float(situation == Situation.FUTURE))


def _shrunk(factor: float, rows: int, prior_rows: int = _PRIOR_ROWS) -> float:
    return float(max(factor, 0.1) ** (rows / (rows + prior_rows)))


def _class_shares(knots: Floats, predicted: Floats, truth: Floats, classes: Classes) -> Floats:
    """Each row counts toward the two knots around its prediction, the nearer one more."""
    position = np.interp(predicted, knots, np.arange(len(knots)))
    below, actual = position.astype(int), classes.assign(truth)
    counts = np.zeros((len(knots) + 1, len(classes)))
    np.add.at(counts, (below, actual), 1 - (position - below))
    np.add.at(counts, (below + 1, actual), position - below)
    # A few imagined rows, with the usual errors, steady a knot that has few real ones.
    errors = np.sort(truth - predicted)
    reached = np.searchsorted(errors, classes.edges - knots[:, None]) / len(errors)
    prior = 4 * np.diff(reached, prepend=0, append=1) + 0.2 / len(classes)
    shares = counts[:-1] + prior
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
