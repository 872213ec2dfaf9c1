"""The options of the factor model, and the summary of its chain."""

from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.caller import option
from aftertaste._core.options import require_positive
from aftertaste._core.progress import track
from aftertaste._core.rounding import to_bits
from aftertaste.errors import InputError, OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import padded
from aftertaste.learners.base import Learner
from aftertaste.learners.collaborative.bpmf.design import DesignEncoder
from aftertaste.learners.collaborative.bpmf.effects import KeyedEffect
from aftertaste.learners.collaborative.bpmf.fitted import FittedBPMF
from aftertaste.learners.collaborative.bpmf.gibbs import GibbsSampler
from aftertaste.learners.collaborative.bpmf.name_words import NameWords
from aftertaste.learners.collaborative.bpmf.posterior import MAX_TERMS, TERM_SHIFT, Support
from aftertaste.learners.collaborative.bpmf.priors import ColdStartPrior
from aftertaste.parallel.memory import return_freed_memory
from aftertaste.validation.splits import SMALL_FILE

_MAX_RANK = 63
_FULL_SWEEPS = 60
_NEGLIGIBLE, _SLIGHT = 5e-5, 1e-3
"""What a level takes off the squared error of all its rows, in units of one row's noise."""
_MANY_LEVELS = 200_000
_SHORT_CHAIN = 25
_MANY_ROWS = 500_000


@dataclass(frozen=True, kw_only=True)
class BPMF(Learner):
    """Bayesian matrix factorisation. Its priors are learned, so there is no penalty to tune.

    Parameters
    ----------
    rank
        Factors for each user and item, from 0 to 63. With 0, there are only offsets and terms.
    sweeps
        Passes of the sampler over the ratings. The first fifth are discarded as burn-in. By
        default from 40 to 100, by the number of rows, unless validation favours stopping early.
    """

    evidence = Evidence.HISTORY

    rank: int = 11
    sweeps: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.rank <= _MAX_RANK:
            raise OptionError(f"rank must be from 0 to {_MAX_RANK}, not {self.rank}.")
        require_positive(self, "sweeps")

    def fit(self, features: Dataset, target: Floats) -> FittedBPMF:
        encoder = DesignEncoder.of(features)
        if len(encoder.terms()) > MAX_TERMS:
            raise InputError(
                f"The factor model takes up to 30 columns named with {option('features')}."
            )
        _trim_heap(features)
        fitted = self._sample(encoder, features, target)
        _trim_heap(features)
        return fitted

    def _sample(self, encoder: DesignEncoder, features: Dataset, target: Floats) -> FittedBPMF:
        mean, deviation = float(target.mean()), float(target.std())
        standard = ((target - mean) / (deviation or 1)).astype(np.float32)
        sweeps = self.sweeps or _sweeps_for(len(target))
        has_pairs = min(len(encoder.labels["user"]), len(encoder.labels["item"])) > 1
        sampler = GibbsSampler(encoder, features, standard, self.rank * has_pairs, self.seed)
        del standard
        for sweep in track(range(sweeps), "Learning tastes", sweeps):
            # Terms and noise settle fast, so a long chain redraws them only now and then.
            full = (sweeps - 1 - sweep) % (1 + sweeps // _FULL_SWEEPS) == 0
            sampler.sweep(keep=sweep >= sweeps // 5, full=full)
        return _summarise(sampler, encoder, mean, deviation)

    def candidates(self, features: Dataset) -> list[dict[str, Any]]:
        """On sparse, skewed ratings a long chain overfits, by explaining outliers with factors."""
        lengths = [] if self.sweeps else [_sweeps_for(len(features)), _SHORT_CHAIN]
        return [{"sweeps": sweeps} for sweeps in lengths] if len(features) >= SMALL_FILE else []


def _trim_heap(features: Dataset) -> None:
    if len(features) >= _MANY_ROWS:
        return_freed_memory()


def _sweeps_for(rows: int) -> int:
    return int(np.interp(np.log10(rows), [3, 4, 5, 6, 6.5], [40, 100, 100, 60, 40]))


def _summarise(
    sampler: GibbsSampler, encoder: DesignEncoder, mean: float, deviation: float
) -> FittedBPMF:
    keys, coefficients, level_shares = _levels(sampler, deviation)
    variance = deviation**2
    users, items = sampler.user_average.vectors * deviation, sampler.item_average.vectors
    items[:, 0] *= deviation
    name_words = NameWords(sampler.words, sampler.word_effect.mean_levels * deviation)
    items[:, 0] += sampler.word_effect.mean_sums(len(items)) * deviation
    for vectors, latent in ((users, sampler.users), (items, sampler.items)):
        typical = float(np.average(vectors[:, 0], weights=latent.counts))
        vectors[:, 0] -= typical
        mean += typical

    # Rows that stood for missing ids are left out. The unseen item's is repeated for each style.
    styles, known_items = len(encoder.labels.get("style", ())), len(encoder.labels["item"])
    user_rows = np.append(np.arange(len(encoder.labels["user"])), -1)
    item_rows = np.append(np.arange(known_items), np.full(styles + 1, -1))
    by_style = _style_means(items - items[-1], sampler.item_styles, styles)
    items = items[item_rows]
    items[known_items:-1, 1:] += by_style[:, 1:]

    user_noise = sampler.user_noise.mean_variances * variance
    item_noise = sampler.item_noise.mean_variances
    cold_start = ColdStartPrior.of(
        sampler.users.counts,
        users,
        user_noise * np.median(item_noise),
        sampler.user_average.covariance * variance,
    )

    units = np.append(deviation, np.ones(items.shape[1] - 1))
    support = Support(
        np.append(sampler.users.counts[user_rows[:-1]], 0).astype(np.float32),
        padded(sampler.items.counts[:known_items], len(items)).astype(np.float32),
        sampler.item_average.covariance * np.outer(units, units),
        level_shares,
    )
    return FittedBPMF(
        mean=mean,
        encoder=encoder,
        users=users[user_rows],
        items=items,
        user_noise=user_noise[user_rows],
        item_noise=item_noise[item_rows],
        user_variances=sampler.users.total_variance[user_rows] * (variance / sampler.kept),
        item_variances=sampler.items.total_variance[item_rows] * (variance / sampler.kept),
        cold_start=cold_start,
        name_words=name_words,
        terms=tuple(sampler.effects),
        term_variances=np.array([e.mean_variance for e in sampler.effects.values()]) * variance,
        keys=keys,
        coefficients=coefficients,
        support=support,
    )


def _levels(sampler: GibbsSampler, deviation: float) -> tuple[Ints, Floats, Floats]:
    """The `keys` and `coefficients` of a fit, and the `level_shares` of its support."""

    def of_term(tag: int, effect: KeyedEffect) -> tuple[Ints, Floats, Floats]:
        precisions = sampler.precisions(effect)
        kept = _worth_keeping(effect.mean_levels**2 * precisions)
        order = np.argsort(keys := effect.keys(kept))
        shares = 1 / (1 + precisions[kept][order] * effect.mean_variance)
        return (
            keys[order] | tag << TERM_SHIFT,
            to_bits(effect.mean_levels[kept][order] * deviation, 8),
            to_bits(shares, 4).astype(np.float16),
        )

    last = np.array([np.iinfo(np.int64).max]), np.zeros(1, np.float32), np.ones(1, np.float16)
    terms = starmap(of_term, enumerate(sampler.effects.values()))
    keys, coefficients, shares = map(np.concatenate, zip(*terms, last, strict=True))
    return keys, coefficients, shares


def _worth_keeping(gains: Floats) -> Mask:
    """Most levels of a large file have one row and say next to nothing, yet fill the model."""
    if len(gains) <= _MANY_LEVELS:
        return gains > _NEGLIGIBLE
    bar = np.partition(gains, -_MANY_LEVELS)[-_MANY_LEVELS]
    return np.asarray(gains > np.clip(bar, _NEGLIGIBLE, _SLIGHT))


def _style_means(factors: Floats, styles: Ints, count: int) -> Floats:
    sums = np.zeros((count + 1, factors.shape[1]))
    np.add.at(sums, styles, factors)
    return sums[:-1] / (np.bincount(styles[styles >= 0], minlength=count)[:, None] + 2)
