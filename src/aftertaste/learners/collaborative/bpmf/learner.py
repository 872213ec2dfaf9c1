"""The options of the factor model, and the summary of its chain."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.options import require_positive
from aftertaste._core.progress import track
from aftertaste.errors import InputError, OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.learners.base import Learner
from aftertaste.learners.collaborative.bpmf.cold_start import ColdStartPrior
from aftertaste.learners.collaborative.bpmf.design import DesignEncoder
from aftertaste.learners.collaborative.bpmf.fitted import MAX_TERMS, TERM_SHIFT, FittedBPMF
from aftertaste.learners.collaborative.bpmf.gibbs import GibbsSampler
from aftertaste.learners.collaborative.bpmf.name_words import NameWords

_MAX_RANK = 63
_WHOLE_SWEEPS = 60
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True, kw_only=True)
class BPMF(Learner):
    """Bayesian matrix factorisation. Its priors are learned, so there is no penalty to tune."""

    evidence = Evidence.HISTORY

    rank: int = 11
    """Factors for each user and item."""
    sweeps: int | None = None
    """Passes of the sampler over the ratings. The first fifth are discarded."""

    def __post_init__(self) -> None:
        if not 0 <= self.rank <= _MAX_RANK:
            raise OptionError(f"rank must be from 0 to {_MAX_RANK}, not {self.rank}.")
        require_positive(self, "sweeps")

    def fit(self, features: Dataset, target: Floats) -> FittedBPMF:
        coding = DesignEncoder.of(features)
        if len(coding.terms()) > MAX_TERMS:
            raise InputError("The factor model takes up to 30 columns named with --feature.")
        mean, deviation = float(target.mean()), float(target.std())
        standard = (target - mean) / (deviation or 1)
        sweeps = self.sweeps or _sweeps_for(len(target))
        has_pairs = min(len(coding.labels["user"]), len(coding.labels["item"])) > 1
        sampler = GibbsSampler(coding, features, standard, self.rank * has_pairs, self.seed)
        for sweep in track(range(sweeps), "Learning tastes", sweeps):
            # Terms and noise settle fast, so a long chain redraws them only now and then.
            whole = (sweeps - 1 - sweep) % (1 + sweeps // _WHOLE_SWEEPS) == 0
            sampler.sweep(keep=sweep >= sweeps // 5, whole=whole)
        return _summarise(sampler, coding, mean, deviation)


def _sweeps_for(rows: int) -> int:
    return int(np.interp(np.log10(rows), [3, 4, 5, 6, 6.5], [40, 100, 100, 60, 40]))


def _summarise(
    sampler: GibbsSampler, coding: DesignEncoder, mean: float, deviation: float
) -> FittedBPMF:
    variance = deviation**2
    users, items = sampler.user_average.vectors * deviation, sampler.item_average.vectors
    items[:, 0] *= deviation
    name_words = NameWords(sampler.words, sampler.word_effect.mean_levels * deviation)
    items[:, 0] += sampler.word_effect.mean_sums(len(items)) * deviation
    for vectors, side in ((users, sampler.users), (items, sampler.items)):
        typical = float(np.average(vectors[:, 0], weights=np.diff(side.links.starts)))
        vectors[:, 0] -= typical
        mean += typical

    # Rows that stood for missing ids are left out. The newcomer's is repeated for each style.
    styles, known_items = len(coding.labels.get("style", ())), len(coding.labels["item"])
    user_rows = np.append(np.arange(len(coding.labels["user"])), -1)
    item_rows = np.append(np.arange(known_items), np.full(styles + 1, -1))
    by_style = _style_means(items - items[-1], sampler.item_styles, styles)
    items = items[item_rows]
    items[known_items:-1, 1:] += by_style[:, 1:]

    user_noise = sampler.user_noise.mean_variances * variance
    item_noise = sampler.item_noise.mean_variances
    peers = ColdStartPrior.of(
        np.diff(sampler.users.links.starts),
        users,
        user_noise * np.median(item_noise),
        sampler.user_average.covariance * variance,
    )

    keys, amounts = _levels(sampler, deviation)
    return FittedBPMF(
        mean=mean,
        coding=coding,
        users=users[user_rows],
        items=items,
        user_noise=user_noise[user_rows],
        item_noise=item_noise[item_rows],
        user_doubts=sampler.users.total_doubt[user_rows] * (variance / sampler.kept),
        item_doubts=sampler.items.total_doubt[item_rows] * (variance / sampler.kept),
        peers=peers,
        name_words=name_words,
        terms=tuple(sampler.effects),
        term_variances=np.array([e.mean_variance for e in sampler.effects.values()]) * variance,
        keys=keys,
        amounts=amounts,
    )


def _levels(sampler: GibbsSampler, deviation: float) -> tuple[Ints, Floats]:
    """The `keys` and `amounts` of a fit."""
    keys, amounts = [], []
    for tag, effect in enumerate(sampler.effects.values()):
        kept = np.abs(effect.mean_levels) > _NEGLIGIBLE
        keys.append(effect.keys[kept] | tag << TERM_SHIFT)
        amounts.append(effect.mean_levels[kept] * deviation)
    no_match = np.iinfo(np.int64).max
    return np.concatenate([*keys, [no_match]]), np.concatenate([*amounts, [0]], dtype=np.float32)


def _style_means(factors: Floats, styles: Ints, count: int) -> Floats:
    sums = np.zeros((count + 1, factors.shape[1]))
    np.add.at(sums, styles, factors)
    return sums[:-1] / (np.bincount(styles[styles >= 0], minlength=count)[:, None] + 2)
