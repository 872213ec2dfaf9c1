"""The options of the factor model, and the summary of its chain."""

from dataclasses import dataclass

import numpy as np

from aftertaste.arrays import Floats
from aftertaste.errors import InputError, OptionError
from aftertaste.features.evidence import Evidence
from aftertaste.features.rows import Features
from aftertaste.learners.base import Learner
from aftertaste.learners.factors.fitted import MAX_TERMS, TERM_SHIFT, FittedFactors
from aftertaste.learners.factors.sampler import Sampler
from aftertaste.learners.factors.sides import Side
from aftertaste.learners.factors.terms import Coding
from aftertaste.progress import track

_MAX_RANK = 63
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True, kw_only=True)
class Factors(Learner):
    """Bayesian matrix factorisation. Its priors are learned, so there is no penalty to tune."""

    evidence = Evidence.HISTORY

    rank: int = 11
    """Factors for each user and item."""
    sweeps: int | None = None
    """Passes of the sampler over the ratings. The first fifth are discarded."""

    def __post_init__(self) -> None:
        if not 0 <= self.rank <= _MAX_RANK:
            raise OptionError(f"rank must be from 0 to {_MAX_RANK}, not {self.rank}.")
        if self.sweeps is not None and self.sweeps < 1:
            raise OptionError(f"sweeps must be 1 or more, not {self.sweeps}.")

    def fit(self, features: Features, target: Floats) -> FittedFactors:
        coding = Coding.of(features)
        if len(coding.terms()) > MAX_TERMS:
            raise InputError("The factor model takes up to 35 columns named with --feature.")
        mean, deviation = float(target.mean()), float(target.std())
        standard = (target - mean) / (deviation or 1)
        sweeps = self.sweeps or _sweeps_for(len(target))
        sampler = Sampler(coding, coding.encode(features), standard, self.rank, self.seed)
        for sweep in track(range(sweeps), "Learning tastes", sweeps):
            sampler.sweep(keep=sweep >= sweeps // 5)
        return _summarise(sampler, coding, mean, deviation)


def _sweeps_for(rows: int) -> int:
    return int(np.interp(np.log10(rows), [3, 4, 5, 6, 6.5], [50, 100, 100, 60, 40]))


def _summarise(sampler: Sampler, coding: Coding, mean: float, deviation: float) -> FittedFactors:
    users, user_variances = _moments(sampler.users, sampler.items, sampler.kept)
    items, item_variances = _moments(sampler.items, sampler.users, sampler.kept)
    styles = len(coding.labels.get("style", ()))
    newcomers = np.repeat(items[-1:], styles + 1, axis=0)
    newcomers[:-1, 1:] += _style_means(items[:, 1:] - items[-1, 1:], sampler.item_styles, styles)
    items = np.vstack([items[:-1], newcomers])
    item_variances = np.append(item_variances, np.repeat(item_variances[-1], styles))

    keys, amounts = [], []
    for tag, effect in enumerate(sampler.effects.values()):
        means = effect.total / effect.kept
        kept = (effect.keys >= 0) & (np.abs(means) > _NEGLIGIBLE)
        keys.append(effect.keys[kept] | tag << TERM_SHIFT)
        amounts.append(means[kept] * deviation)
    items[:, 0] *= deviation
    return FittedFactors(
        mean=mean,
        coding=coding,
        users=users * np.float32(deviation),
        items=items,
        user_variances=np.float32(
            deviation**2 * (user_variances + sampler.total_noise / sampler.kept)
        ),
        item_variances=item_variances * np.float32(deviation**2),
        user_covariance=sampler.total_covariance / sampler.kept * deviation**2,
        terms=tuple(sampler.effects),
        term_variances=np.array([e.total_variance / e.kept for e in sampler.effects.values()])
        * deviation**2,
        keys=np.concatenate([*keys, [np.iinfo(np.int64).max]]),
        amounts=np.concatenate([*amounts, [0]], dtype=np.float32),
    )


def _moments(side: Side, other: Side, kept: int) -> tuple[Floats, Floats]:
    """The mean vectors, and the variance that each one's doubt adds to a typical prediction."""
    means = side.total / kept
    doubts = np.maximum(side.total_squares / kept - means**2, 0)
    typical = np.mean((other.total / kept) ** 2, axis=0)
    typical[0] = 1
    return means[:, : side.size].copy(), (doubts * typical).sum(axis=1)


def _style_means(factors: Floats, styles: Floats, count: int) -> Floats:
    sums = np.zeros((count + 1, factors.shape[1]))
    np.add.at(sums, styles, factors)
    return sums[:-1] / (np.bincount(styles[styles >= 0], minlength=count)[:, None] + 2)
