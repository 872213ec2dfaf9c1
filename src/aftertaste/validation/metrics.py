"""How good predictions are, with the uncertainty of each figure."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.wording import fixed, span
from aftertaste.validation.classes import Classes

_RESAMPLES = 400
_MAX_BLOCKS = 1000


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def as_difference(self) -> str:
        """As in "+0.0090 (0.0031 to 0.0149)", with enough decimals to show its size."""
        size = max(abs(self.low), abs(self.high))
        digits = 2 if size >= 1 else 4 if size >= 0.001 else 6
        return f"{fixed(self.value, digits, signed=True)} ({span(self.low, self.high, digits)})"


@dataclass(frozen=True)
class ClassScores:
    classes: list[str]
    accuracy: float
    within_one: float
    confusion: list[list[int]]
    """Rows are true classes, columns predicted ones."""


@dataclass(frozen=True)
class Scores:
    rows: int
    mse: Estimate
    rmse: Estimate
    mae: Estimate
    r2: Estimate
    by_class: ClassScores
    auc: float | None = None
    log_loss: float | None = None
    """Both are for yes-or-no ratings, where a prediction is the chance of a yes."""


def mean_squared_error(truth: Floats, predicted: Floats) -> float:
    return float(np.mean(np.square(predicted - truth)))


def score(
    truth: Floats, predicted: Floats, classes: Classes, rows: Ints | None = None, seed: int = 0
) -> Scores:
    """`rows` numbers the reviews where one is predicted several times, so that it counts once."""
    reviews = np.arange(len(truth)) if rows is None else np.unique(rows, return_inverse=True)[1]
    errors, centred = predicted - truth, truth - truth.mean()
    quantities = [errors**2, np.abs(errors), centred, centred**2]
    squared, absolute, first, second = bootstrap_means(quantities, reviews, seed)
    variance = second - first**2
    # With no variance to explain, nothing is explained.
    r2 = 1 - np.divide(squared, variance, out=np.ones_like(squared), where=variance > 1e-12)
    mse, rmse, mae, explained = map(estimate, (squared, np.sqrt(squared), absolute, r2))
    labels = classes.assign(truth), classes.assign_predictions(predicted)
    by_class = score_classes(*labels, classes.names)
    scores = Scores(int(reviews.max()) + 1, mse, rmse, mae, explained, by_class)
    if len(values := np.unique(truth)) != 2 or len(classes) > 2:
        return scores
    is_yes, chances = truth == values[1], (predicted - values[0]) / (values[1] - values[0])
    return replace(
        scores, auc=area_under_curve(is_yes, chances), log_loss=log_loss(is_yes, chances)
    )


def area_under_curve(is_yes: Mask, scores: Floats) -> float:
    """The chance that a yes scores above a no, with ties counting half."""
    noes, yeses = np.sort(scores[~is_yes]), scores[is_yes]
    beaten = noes.searchsorted(yeses, "left") + noes.searchsorted(yeses, "right")
    return float(beaten.mean() / 2 / len(noes))


def log_loss(is_yes: Mask, chances: Floats) -> float:
    """Predictions are cut to the scale, so one at its end stands for 99%, not for certainty."""
    return float(-np.log(np.where(is_yes, chances, 1 - chances).clip(0.01, 0.99)).mean())


def score_classes(truth: Ints, predicted: Ints, names: list[str]) -> ClassScores:
    count = len(names)
    confusion = np.bincount(truth * count + predicted, minlength=count**2).reshape(count, count)
    apart = np.abs(truth - predicted)
    return ClassScores(
        names, float(np.mean(apart == 0)), float(np.mean(apart <= 1)), confusion.tolist()
    )


def bootstrap_means(quantities: list[Floats], units: Ints, seed: int) -> Floats:
    """For each quantity, its mean over all rows and then over each resample of `units`.

    Units are dealt at random into blocks and the blocks are resampled, which gives the same spread
    at a cost that does not grow with the rows.
    """
    count = min(int(units.max()) + 1, _MAX_BLOCKS)
    block = (np.random.default_rng(seed).permutation(int(units.max()) + 1) % count)[units]
    weights = _resamples(count, seed)
    sums = np.array([np.bincount(block, quantity, count) for quantity in quantities])
    means: Floats = sums @ weights.T / (weights @ np.bincount(block, minlength=count))
    return means


@functools.lru_cache(4)
def _resamples(count: int, seed: int) -> Floats:
    """How often each block is drawn: once each in the first row, and at random in the others."""
    draws = np.random.default_rng(seed).integers(count, size=(_RESAMPLES, count))
    return np.array([np.ones(count), *(np.bincount(row, minlength=count) for row in draws)])


def estimate(draws: Floats) -> Estimate:
    """From one row of `bootstrap_means`, or a function of several."""
    low, high = np.quantile(draws[1:], [0.025, 0.975])
    return Estimate(float(draws[0]), float(low), float(high))
