"""When items were rated, on a clock that advances by ratings rather than by days.

A tick is the share of training's ratings that came earlier, from 0 to `NOW`. That suits a quiet
year and a busy hour alike, and a mistyped date moves nothing else.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.learners.collaborative.ordering import even_quantiles

NOW = 65_535
ERAS = 16
_KNOTS = 257
_TREND_MEMORY = 0.03
"""A rating's part in the trend falls by a factor of e as this share of all ratings follow it."""
_ERA_BLUR = 1.5
_MOST_PER_ERA = 255


@dataclass(frozen=True, eq=False)
class Timeline(State, tag="timeline"):
    days: Floats
    """The days at evenly spaced ticks. Empty where training had no times."""
    ticks: Ints
    """For each entry of the histories."""
    eras: Ints
    """Shape (items, ERAS): how each item's ratings fall over time, out of 255."""
    trend: Floats
    """Each item's share of the latest ratings."""

    def __post_init__(self) -> None:
        self.require(self.eras.shape == (len(self.trend), ERAS), "the eras of each item")
        self.require(self.ticks.dtype == np.uint16, "ticks of 16 bits")

    @classmethod
    def of(cls, days: Floats, items: Ints, item_count: int) -> "Timeline":
        """From the day, which may be NaN, and the item of each rating."""
        order = np.argsort(days)[: np.count_nonzero(~np.isnan(days))]
        ordered = days[order]
        ticks = np.full(len(days), NOW // 2 if len(order) else NOW, np.uint16)
        ticks[order] = ordered.searchsorted(ordered, "right") * NOW // max(len(order), 1)
        knots = even_quantiles(ordered, _KNOTS) if len(order) else ordered
        del order, ordered
        return cls.of_ticks(knots, ticks, items, item_count)

    @classmethod
    def of_ticks(cls, knots: Floats, ticks: Ints, items: Ints, item_count: int) -> "Timeline":
        cells = items.astype(np.int64) * ERAS + era_of(ticks)
        eras = np.bincount(cells, minlength=item_count * ERAS).reshape(item_count, ERAS)
        eras = np.rint(_MOST_PER_ERA * eras / np.maximum(eras.sum(axis=1, keepdims=True), 1))
        trend = np.bincount(items, np.exp((ticks / NOW - 1) / _TREND_MEMORY), item_count) + 0.1
        return cls(knots, ticks, eras.astype(np.uint8), (trend / trend.sum()).astype(np.float32))

    def updated(self, days: Floats, sources: Ints, items: Ints, item_count: int) -> "Timeline":
        """`days` are the new rows', and `sources` come from `Histories.updated`."""
        old = np.full(len(self.ticks), np.nan)
        if len(self.days):
            old = np.interp(self.ticks, np.linspace(0, NOW, len(self.days)), self.days)
        else:
            days = np.full(len(days), np.nan)
        return Timeline.of(np.append(old, days)[sources], items, item_count)

    def ticks_of(self, days: Floats) -> Ints:
        """For ratings that training did not see. One with no date counts as made now."""
        if not len(self.days):
            return np.full(len(days), NOW, np.uint16)
        ticks = np.interp(days, self.days, np.linspace(0, NOW, len(self.days)))
        return np.where(np.isnan(days), NOW, ticks).astype(np.uint16)

    def without_users(self, hidden: Mask) -> "Timeline":
        """Nor does it say when the `hidden` items were rated."""
        return replace(
            self,
            ticks=self.ticks[:0].copy(),
            eras=np.where(hidden[:, None], np.uint8(_MOST_PER_ERA // ERAS), self.eras),
            trend=np.where(hidden, self.trend.min(), self.trend),
        )

    def era_match(self, own_eras: Floats, items: Ints) -> Floats:
        """Shape (users, items): 1 where an item's raters were no likelier to be of the user's time.

        `own_eras` has the share of each user's ratings in each era, and `items` their candidates.
        """
        blurred = own_eras.astype(np.float32) @ self._blur
        return np.asarray((self.eras.take(items, axis=0) @ blurred[..., None])[..., 0])

    @cached_property
    def _blur(self) -> Floats:
        weights = np.exp(-_ERA_BLUR * np.abs(np.arange(ERAS)[:, None] - np.arange(ERAS)))
        return np.asarray(weights / weights.sum(axis=0) * ERAS / _MOST_PER_ERA, np.float32)


def era_of(ticks: Ints) -> Ints:
    return ticks // ((NOW + 1) // ERAS)
