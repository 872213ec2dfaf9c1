"""Ratings as classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.data.scale import Scale
from aftertaste.errors import OptionError

WINE_BANDS = (50, 70, 80, 86, 90, 94, 98)
"""Where CellarTracker's bands of the 100-point scale start."""
MAX_CLASSES = 21
_PRIOR_ROWS = 10


@dataclass(frozen=True, eq=False)
class Classes(State, tag="rating_classes"):
    """Consecutive ranges of ratings. A rating or prediction belongs to the nearest."""

    firsts: Floats
    lasts: Floats
    rounding_bias: float = 0.0
    """If quarter points round up to halves, "4" holds 3.75 and 4, and a prediction of 4.2 is nearer
    to the ratings of "4.5". So predictions are cut this far below the middle of two classes."""

    def __post_init__(self) -> None:
        self.require(self.firsts.shape == self.lasts.shape == (len(self),), "two ends a class")
        self.require((self.firsts <= self.lasts).all(), "rising ends")

    @classmethod
    def of(
        cls, scale: Scale, starts: Sequence[float] | None = None, ratings: Floats | None = None
    ) -> "Classes":
        """The classes that begin at `starts`, or those that the scale suggests.

        `ratings` show how often a step between two classes is used. By default, as often as any.
        """
        if starts is None and scale.high == 100 and scale.low >= 50:
            starts = [scale.low, *(band for band in WINE_BANDS if band > scale.low)]
        if starts is None:
            levels = _levels(scale)
            return cls(levels, levels, _rounding_bias(levels, scale, ratings))
        firsts = np.array(starts, float)
        if scale.step:
            steps = np.ceil((firsts - scale.low) / scale.step - 1e-9)
            firsts = (scale.low + steps * scale.step).round(10)
        if len(firsts) < 2 or not (np.diff(firsts) > 0).all() or firsts[-1] > scale.high:
            raise OptionError(
                f"classes must be two or more rising ratings up to {scale.high:g}, each the lowest "
                f"of its class, not {list(starts)}."
            )
        lasts = np.maximum((firsts[1:] - (scale.step or 0)).round(10), firsts[:-1])
        return cls(firsts, np.append(lasts, scale.high))

    def __len__(self) -> int:
        return len(self.firsts)

    @property
    def edges(self) -> Floats:
        """Where a prediction passes from one class to the next."""
        return self._midpoints - self.rounding_bias

    @property
    def names(self) -> list[str]:
        # Adding zero turns -0 into 0.
        spans = zip(self.firsts + 0.0, self.lasts + 0.0, strict=True)
        return [f"{first:g}" if first == last else f"{first:g}-{last:g}" for first, last in spans]

    def assign(self, ratings: Floats) -> Ints:
        """Each rating's class. One halfway between two goes up."""
        return np.searchsorted(self._midpoints, ratings, side="right")

    def assign_predictions(self, predictions: Floats) -> Ints:
        return np.searchsorted(self.edges, predictions, side="right")

    def class_means(self, ratings: Floats) -> Floats:
        """For each rating, the mean of those in its class: what a classifier should predict."""
        labels = self.assign(ratings)
        means = np.bincount(labels, ratings) / np.bincount(labels).clip(min=1)
        return np.asarray(means.round(10)[labels])

    def values_when_chosen(self, chosen: Ints, ratings: Floats, usual: Floats) -> Floats:
        """For each of `usual`, one rating a class, the best rating to give when choosing its class.

        That is the mean of the held-out `ratings` for which the class was `chosen`, kept within the
        ratings that the class holds. It differs from the class's own mean because a classifier
        leans to the common classes.
        """
        labels, actual = self.assign(usual), self.assign(ratings)
        values = usual.copy()
        for at, label in enumerate(labels):
            own, given = ratings[actual == label], ratings[chosen == label]
            own = own[self.assign_predictions(own) == label]
            if len(own):
                mean = (given.sum() + _PRIOR_ROWS * usual[at]) / (len(given) + _PRIOR_ROWS)
                values[at] = mean.clip(own.min(), own.max())
        return values

    @property
    def _midpoints(self) -> Floats:
        return ((self.lasts[:-1] + self.firsts[1:]) / 2).round(10)


def _rounding_bias(levels: Floats, scale: Scale, ratings: Floats | None) -> float:
    """How much ratings rise on average when those halfway between two levels go up."""
    if len(levels) < 2 or (ratings is None and not scale.step):
        return 0.0
    if ratings is None:
        ratings = np.arange(scale.low, scale.high, scale.step)
    width = levels[1] - levels[0]
    is_halfway = np.isclose((ratings - levels[0]) / width % 1, 0.5)
    return float(min(is_halfway.mean(), 0.5) * width / 2)


def _levels(scale: Scale) -> Floats:
    """The scale's own steps, or rounder ones where those are finer than halves or too many."""
    span = scale.high - scale.low
    finest = max(scale.step or span / 10, 0.5 if span >= 3 else 0, span / (MAX_CLASSES - 1))
    if finest <= 0:
        return np.array([scale.low])
    round_steps = np.outer(10.0 ** (np.floor(np.log10(finest)) + np.arange(2)), [1, 2, 5]).ravel()
    step = finest if finest == scale.step else round_steps[round_steps >= finest * 0.999][0]
    start = scale.low if step == scale.step else np.ceil(scale.low / step - 1e-9) * step
    return np.arange(start, scale.high + step / 1000, step).round(10)
