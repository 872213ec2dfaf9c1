"""Intervals and class probabilities, from errors on rows that the model had not seen.

Intervals are split-conformal with normalised scores (Lei et al., 2018): ŷ ± q·s(x), where s is the
predicted scale of the error and q the ⌈level·(n + 1)⌉-th smallest of n held-out |y − ŷ| / s.
"""

import math
from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.serialization import State
from aftertaste.data.scale import Scale
from aftertaste.errors import OptionError
from aftertaste.learners.base import OutOfFold
from aftertaste.learners.router import PredictionWithScale
from aftertaste.validation.classes import Classes

LEVEL = 0.9
_KEPT_SCORES = 2000
_ROWS_A_KNOT = 150


@dataclass(frozen=True, eq=False)
class Calibration(State, tag="conformal_calibration"):
    scores: Floats
    """Errors over their predicted scale, rising: all, or evenly spaced quantiles of many."""
    knots: Floats
    class_shares: Floats
    """Shape (knots, classes): where the ratings fell when the prediction was near each knot."""

    @classmethod
    def of(
        cls, held_out: OutOfFold, ratings: Floats, scale: Scale, classes: Classes
    ) -> "Calibration":
        predicted, truth = held_out.prediction.clip(scale.low, scale.high), ratings[held_out.rows]
        scores = np.sort(np.abs(truth - predicted) / held_out.scale)
        if len(scores) > _KEPT_SCORES:
            scores = scores[np.arange(1, _KEPT_SCORES + 1) * len(scores) // (_KEPT_SCORES + 1)]
        count = min(len(predicted) // _ROWS_A_KNOT + 3, 24)
        # Cosine spacing puts more knots in the tails, where predictions are sparse and far apart.
        knots = np.unique(np.quantile(predicted, (1 - np.cos(np.linspace(0, np.pi, count))) / 2))
        return cls(scores, knots, _class_shares(knots, predicted, truth, classes))

    def interval(
        self, answer: PredictionWithScale, scale: Scale, level: float
    ) -> tuple[Floats, Floats]:
        """The split-conformal interval. With too few scores for the level, the whole scale."""
        rank = math.ceil(level * (len(self.scores) + 1))
        half_width = answer.scale * (self.scores[rank - 1] if rank <= len(self.scores) else np.inf)
        # The margin keeps rounding from excluding a rating that lies on the bound.
        half_width += 1e-9
        return (
            np.maximum(answer.prediction - half_width, scale.low),
            np.minimum(answer.prediction + half_width, scale.high),
        )

    def probabilities(self, predictions: Floats) -> Floats:
        shares = self.class_shares.T
        return np.column_stack([np.interp(predictions, self.knots, share) for share in shares])


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise OptionError(f"level must be between 0 and 1, such as 0.9, not {level}.")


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
