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


@dataclass(frozen=True, eq=False)
class Classes(State, tag="rating_classes"):
    """Consecutive ranges of ratings. A rating or prediction belongs to the nearest."""

    firsts: Floats
    lasts: Floats

    def __post_init__(self) -> None:
        self.require(self.firsts.shape == self.lasts.shape == (len(self),), "two ends a class")
        self.require((self.firsts <= self.lasts).all(), "rising ends")

    @classmethod
    def of(cls, scale: Scale, starts: Sequence[float] | None = None) -> "Classes":
        """The classes that begin at `starts`, or those that the scale suggests."""
        if starts is None and scale.high == 100 and scale.low >= 50:
            starts = [scale.low, *(band for band in WINE_BANDS if band > scale.low)]
        if starts is None:
            levels = _levels(scale)
            return cls(levels, levels)
        firsts = np.array(starts, float)
        if len(firsts) < 2 or not (np.diff(firsts) > 0).all() or firsts[-1] > scale.high:
            raise OptionError(
                f"classes must be two or more rising ratings up to {scale.high:g}, each the lowest "
                f"of its class, not {list(starts)}."
            )
        return cls(
            firsts, np.append(np.maximum(firsts[1:] - (scale.step or 0), firsts[:-1]), scale.high)
        )

    def __len__(self) -> int:
        return len(self.firsts)

    @property
    def centres(self) -> Floats:
        return (self.firsts + self.lasts) / 2

    @property
    def edges(self) -> Floats:
        """The boundaries between neighbouring classes."""
        return (self.lasts[:-1] + self.firsts[1:]) / 2

    @property
    def names(self) -> list[str]:
        spans = zip(self.firsts, self.lasts, strict=True)
        return [f"{first:g}" if first == last else f"{first:g}-{last:g}" for first, last in spans]

    def assign(self, ratings: Floats) -> Ints:
        """Each rating's class. One halfway between two goes up."""
        return np.searchsorted(self.edges, ratings, side="right")

    def nearest_centre(self, ratings: Floats) -> Floats:
        return self.centres[self.assign(ratings)]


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
