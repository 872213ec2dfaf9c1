"""Which rows to hold out."""

from typing import Literal

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints, Mask
from aftertaste._core.caller import option
from aftertaste.errors import InputError, OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.validation.disjoint_sets import singletons
from aftertaste.validation.groups import related_rows

Split = Literal["random", "time", "user", "item"]

SMALL_FILE = 2000
"""Below this many rows, one holdout is too noisy, and repeated cross-validation replaces it."""
_PREDICTIONS = 1200
"""Repeats go on until about this many. Past that, more of them change the figures little."""


def check_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise OptionError(f"seed must be a whole number from 0 to {2**32 - 1:,}, not {seed!r}.")


def assign_folds(features: Dataset, count: int, seed: int, split: Split = "random") -> Ints:
    """A fold for each row. Where groups are few or huge, there may be fewer folds than `count`."""
    ranks, sizes = _line_up(features, split, seed)
    middles = (np.cumsum(sizes) - sizes / 2) / len(features)
    folds = np.cumsum(np.diff((middles * count).astype(np.int32), prepend=-1) > 0) - 1
    if folds.max(initial=0) == 0:
        raise _inseparable(features, split)
    return (folds.astype(np.int8) if count < 128 else folds.astype(np.int32))[ranks]


def hold_out(features: Dataset, fraction: float, seed: int, split: Split = "random") -> Mask:
    """About `fraction` of the rows: the latest ones, or whole groups drawn at random."""
    ranks, sizes = _line_up(features, split, seed)
    # Cut between groups, at the place that comes nearest to the fraction.
    shares = np.cumsum(sizes[::-1])[::-1] / len(features)
    cut = np.argmin(np.abs(np.log(shares / fraction)))
    if not fraction / 10 <= shares[cut] <= (1 + fraction) / 2:
        raise _inseparable(features, split)
    held: Mask = ranks >= cut
    return held


def evaluation_splits(
    features: Dataset, split: Split, holdout: float, folds: int | None, seed: int
) -> tuple[list[Mask], str]:
    """The held-out rows of each round of an evaluation, and the method in words."""
    if not 0 < holdout < 1:
        raise OptionError(f"holdout must be a fraction between 0 and 1, not {holdout}.")
    small = len(features) < SMALL_FILE
    by = {"random": "at random", "time": "as the latest"}.get(split, f"by {split}")
    if split == "time" or not (folds or small):
        held = hold_out(features, max(holdout, 0.25) if small else holdout, seed, split)
        return [held], f"{held.mean():.0%} of the rows, held out {by}"
    repeats = 1 if folds else min(3, max(1, round(_PREDICTIONS / len(features))))
    rounds = [assign_folds(features, folds or 5, seed + repeat, split) for repeat in range(repeats)]
    method = f"{rounds[0].max() + 1}-fold cross-validation {by}"
    masks = [fold_of_row == fold for fold_of_row in rounds for fold in range(fold_of_row.max() + 1)]
    return masks, method + (f", repeated {repeats} times" if repeats > 1 else "")


def _line_up(features: Dataset, split: Split, seed: int) -> tuple[Ints, Ints]:
    """Put the groups in order. Returns each row's place in it, and the rows at each place."""
    if split != "random" and not features.any_present(split):
        raise InputError(
            f"A split by {split} needs a {split} column. Name it with {option(split)}."
        )
    groups = related_rows(features, split if split in ("user", "item") else None)
    if split == "time":
        # A group counts as its latest row, so that training never sees the future.
        latest = np.full(len(features), -np.inf)
        np.fmax.at(latest, groups, features.numbers("time"))
        ranks = pl.Series(latest[groups]).rank("dense").to_numpy() - 1
    else:
        draws = np.random.default_rng(seed).permutation(singletons(len(features)))[groups]
        is_drawn = np.zeros(len(features), bool)
        is_drawn[draws] = True
        ranks = np.cumsum(is_drawn, dtype=draws.dtype)[draws] - 1
    return ranks, np.bincount(ranks)


def _inseparable(features: Dataset, split: Split) -> InputError:
    if split != "random" and features.texts:
        keys = features.numbers("time") if split == "time" else features.labels(split).codes
        commonest = np.unique(keys, return_counts=True)[1].max()
        tied = related_rows(features, None if split == "time" else split)
        if np.bincount(tied).max() > max(commonest, len(features) / 2):
            return InputError(
                f"The rows cannot be split by {split}: copies of a text must stay on one side, and "
                "they tie most rows together. Blank the stock texts, "
                f"or use {option('ignore', ['text'])}."
            )
    cause = {
        "random": "are copies of one text, or repeats of one user and item pair",
        "time": "have the same time",
    }.get(split, f"belong to one {split}")
    advice = "Add different reviews." if split == "random" else f"Use {option('split', 'random')}."
    return InputError(f"The rows cannot be split: nearly all of them {cause}. {advice}")
