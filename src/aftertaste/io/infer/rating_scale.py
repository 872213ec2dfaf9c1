"""Finding the scale that ratings are on, and the place where it changes."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.data.scale import Scale

_TOPS = (5.0, 10.0, 20.0, 100.0)
_STARS_TIMES_TEN = (10, 20, 30, 40, 50)
"""As scraped from Tripadvisor."""
_STEPS = (20.0, 10.0, 5.0, 1.0, 0.5, 0.25, 0.1)


def guess_scale(
    tally: Mapping[float, int], top: float | None = None, usual: Scale | None = None
) -> Scale | None:
    """The conventional scale that holds all ratings but the strays.

    `top` is what the ratings say they are out of, and `usual` the scale of the site they are from.
    """
    if not tally:
        return usual
    values, counts = np.array(list(tally), float), np.array(list(tally.values()))
    if usual and _fits(values, counts, usual):
        return usual
    if (
        not top
        and counts.sum() >= 50
        and values.max() == 50
        and np.isin(values, _STARS_TIMES_TEN).all()
    ):
        return Scale(10.0, 50.0, 10.0)
    high = top if top and values.min() <= top else _high(values, counts)
    values, counts = values[values <= high], counts[values <= high]
    kept = ~_low_strays(values, counts, high)
    values, counts = values[kept], counts[kept]
    step = _step(values, counts, high)
    low = _low(float(values.min()), high, step)
    return Scale(low, max(high, -low) if low < 0 else high, step)


def with_step(scale: Scale, tally: Mapping[float, int]) -> Scale:
    """A scale that the user gave, with the step that the ratings on it show."""
    inside = {value: n for value, n in tally.items() if scale.low <= value <= scale.high}
    if scale.step or not inside:
        return scale
    values = np.array([*inside, scale.high]) - scale.low
    step = _step(values, np.array([*inside.values(), sum(inside.values())]), scale.high)
    return replace(scale, step=step)


def _within(values: Floats, low: float, high: float) -> Mask:
    return (values >= low) & (values <= high)


def _fits(values: Floats, counts: Ints, usual: Scale) -> bool:
    """Whether the ratings, but for far strays, lie on the steps of the site's scale."""
    margin = (usual.high - usual.low) / 4
    near = _within(values, usual.low - margin, usual.high + margin)
    steps = (values[near] - usual.low) / (usual.step or 1)
    on_scale = _within(values[near], usual.low, usual.high) & (np.abs(steps - steps.round()) < 1e-6)
    return bool(on_scale.all() and counts[near].sum() >= 0.98 * counts.sum())


def _high(values: Floats, counts: Ints) -> float:
    total = counts.sum()
    for top in _TOPS:
        above = values > top
        if above.all() or (above.any() and not _are_strays(values, counts, top)):
            continue
        highest = float(values[~above].max())
        if highest <= 1 and (total >= 30 or values.min() <= 0):
            return 1.0
        # With this many ratings, a top that nobody gave is not the top.
        if total >= 200 and math.ceil(highest) in (2, 3, 4, 6, 7):
            return float(math.ceil(highest))
        return top
    return float(math.ceil(values.max()))


def _are_strays(values: Floats, counts: Ints, top: float) -> bool:
    above, total = values > top, counts.sum()
    count, far = counts[above].sum(), values > 2 * top
    code = far.sum() == 1 and str(int(values[far][0])).strip("9") == ""  # 99 or 999 for "no answer"
    few_far = counts[far].sum() <= max(total >= 5, 0.05 * total, 0.4 * total * code)
    near = count - counts[far].sum()
    # A real scale tails off; slips lie past a cliff.
    below_top = counts[_within(values, 0.8 * top, top)].sum()
    return bool(few_far and near <= 0.01 * total and 30 * near <= below_top)


def _low_strays(values: Floats, counts: Ints, high: float) -> Mask:
    few = max(counts.sum() >= 5, 0.05 * counts.sum())
    small, negative = values <= 20, values < 0
    if high == 100 and counts[small].sum() <= few and not _within(values, 20.01, 49.99).any():
        return small
    one_code = negative.sum() == 1 and high >= 3 and values.min() != -values.max()
    if not negative.all() and high > 1 and (one_code or counts[negative].sum() <= few / 5):
        return negative
    return values < -100 * high if values.max() >= 0 else np.zeros_like(negative)


def _step(values: Floats, counts: Ints, high: float) -> float | None:
    for step in _STEPS:
        if step > 1 and (high != 100 or counts.sum() < 50):
            continue
        on_step = np.abs(values / step - np.round(values / step)) < 1e-6
        if counts[on_step].sum() >= 0.995 * counts.sum():
            return step
    return None


def _low(lowest: float, high: float, step: float | None) -> float:
    if lowest < 0:
        return float(math.floor(lowest))
    if high == 100:
        return 80.0 if lowest >= 80 else 50.0 if lowest >= 50 and (step or 1) <= 10 else 0.0
    if lowest >= 1 and high > 1:
        return 1.0
    return step if step and step < 1 and lowest >= step and high > 1 else 0.0


def smaller_top(part: Floats, rest: Floats, scale: Scale) -> float | None:
    """The top of a shorter scale that `part` is on while `rest` is on `scale`, if there is one."""
    if len(part) < 8 or len(rest) < 3:
        return None
    top = next((top for top in _TOPS if part.max() <= top), math.inf)
    if top >= scale.high or part.max() < 0.9 * top:
        return None
    # Chance must not explain the missing high ratings, and nor must a run of poor items.
    chance = (1 - np.mean(rest > top)) ** len(part)
    alike = abs(part.mean() / top - rest.mean() / scale.high) < 0.2
    return top if chance < 1e-6 and alike and np.mean(rest > top) > 0.25 else None


def find_break(
    ratings: Floats, order: Ints, scale: Scale, least: int = 0
) -> tuple[int, float, float] | None:
    """The point in `order` at which the scale changes, and its top before and after.

    The shorter scale must hold for at least `least` ratings.
    """
    for top in _TOPS:
        above = order[ratings > top]
        if top >= scale.high or not len(above):
            break
        early, late = order < above.min(), order > above.max()
        if early.sum() >= least and (
            smaller := smaller_top(ratings[early], ratings[~early], scale)
        ):
            return int(above.min()), smaller, scale.high
        if late.sum() >= least and (smaller := smaller_top(ratings[late], ratings[~late], scale)):
            return int(order[late].min()), scale.high, smaller
    return None
