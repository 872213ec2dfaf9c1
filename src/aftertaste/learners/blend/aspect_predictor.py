"""Aspect ratings from text alone: each aspect's own clauses, weighed against the whole review."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.imputer import GaussianImputer
from aftertaste.learners.aspects.clause_model import ClauseModel
from aftertaste.learners.blend.columns import ColumnKey, Columns, Standardizer
from aftertaste.learners.blend.stacker import Samples, Stacker
from aftertaste.learners.text.base import LinearText
from aftertaste.validation.sampling import subsample

_TOKENS = 3_000_000
_MIN_ROWS = 8
_OWN_WEIGHT = 0.7
"""The stacker's prior for the reading of an aspect's own clauses."""
_MAX_CONFLICT = 1.0
_SLOPE_GAIN = 1.5
"""Readings are noisy, so a regression on them understates how far the text models move."""
_SPLICED_SHARES = 0.8, 0.6, 0.45, 0.35, 0.29, 0.24, 0.2, 0.15, 0.08, 0.0
"""Spliced reviews for each real one. More make the scores follow their own clauses more closely."""
_SPENT_GAIN = 0.5
"""Out of fold, where the text models are weaker, the clauses seem to add more than they will."""
_CONTRAST = ColumnKey("aspect_contrast", "text", 0)


@dataclass(frozen=True, eq=False)
class AspectScorer(State, tag="aspect_scorer"):
    standardizer: Standardizer
    stacker: Stacker
    contrast: LinearText | None = None
    """One more column, from the terms of the whole review. Only models of format 1 have it."""


@dataclass(frozen=True, eq=False)
class AspectPredictor(State, tag="aspect_predictor"):
    clause_model: ClauseModel
    scorers: dict[str, AspectScorer]

    def __post_init__(self) -> None:
        self.require(set(self.scorers) <= set(self.clause_model.names), "clauses for each aspect")

    @classmethod
    def fit(
        cls, features: Dataset, text: Columns, folds: Ints, seed: int
    ) -> "AspectPredictor | None":
        """`text` is out of fold. None where too few rows have both text and an aspect."""
        names = list(filter(features.any_present, features.schema.aspects))
        imputer = GaussianImputer.of(names, features.matrix(names))
        both = features.notnull("text") & np.any([features.notnull(n) for n in names], axis=0)
        if np.count_nonzero(both) < _MIN_ROWS or len(np.unique(folds[both])) < 2:
            return None
        both = subsample(both, _TOKENS / features.corpus.lengths[both].mean(), seed)
        sample, folds = features.take(both), folds[both]
        given = sample.matrix(names)
        scores, filled = (given - imputer.means) / imputer.deviations, imputer.standard(given)
        model, readings = ClauseModel.fit(sample.corpus, names, scores, filled, folds, seed)
        held = ~np.isnan(readings[:, 0])
        text, scores = text.take(np.flatnonzero(both)[held]), scores[held]
        usable = np.flatnonzero(np.count_nonzero(~np.isnan(scores), axis=0) >= _MIN_ROWS).tolist()
        pools = [_SplicedPool(text, readings[held], scores[:, at], at, seed) for at in usable]
        scorers = {
            names[at]: AspectScorer(
                Standardizer(float(imputer.means[at]), float(imputer.deviations[at])), stacker
            )
            for at, stacker in zip(usable, _fit_stackers(pools), strict=True)
        }
        return cls(model, scorers)

    def predict(self, features: Dataset, text: Columns) -> dict[str, Floats]:
        readings, predictions = self.clause_model.read(features.corpus), {}
        for name, scorer in self.scorers.items():
            columns = text | _clause_columns(readings, self.clause_model.names.index(name))
            if scorer.contrast:
                columns |= Columns({_CONTRAST: scorer.contrast.predict(features)})
            score = scorer.stacker.predict(columns).prediction
            predictions[name] = scorer.standardizer.restore(score)
        return predictions


class _SplicedPool:
    """The rows that rate one aspect, then as many whose other aspects come from other rows."""

    def __init__(
        self, text: Columns, readings: Floats, truth: Floats, aspect: int, seed: int
    ) -> None:
        rated, count = np.flatnonzero(~np.isnan(truth)), readings.shape[1]
        random = np.random.default_rng(seed)
        donors = random.integers(len(truth), size=(len(rated), count))
        donors[:, aspect] = random.permutation(rated)
        sources = np.vstack([np.repeat(rated[:, None], count, axis=1), donors])
        self.text, spliced = _splice(text, readings, sources)
        self.clauses, self.truth = _clause_columns(spliced, aspect), truth[sources[:, aspect]]
        self.real, self.seed = len(rated), seed

    def fit(self, spliced_share: float, *, clauses: bool = True) -> tuple[Stacker, float]:
        """A stacker, and its squared error on the real rows, each left out in turn."""
        rows, keys = np.arange(int((1 + spliced_share) * self.real)), self.clauses.keys
        columns = self.text | self.clauses if clauses else self.text
        priors = dict.fromkeys(keys, 0.0) | {keys[0]: _OWN_WEIGHT}
        samples = Samples(columns.take(rows), self.truth[rows], np.zeros_like(rows), priors)
        stacker, _, left_out = Stacker.fit(samples, self.seed, linear=True)
        return stacker, float(np.sum((left_out.prediction - samples.truth)[: self.real] ** 2))


def _fit_stackers(pools: list[_SplicedPool]) -> list[Stacker]:
    """With as many spliced reviews as cost the real ones only a part of what the clauses add.

    In real reviews the aspects mostly agree, so on those alone a stacker copies the overall mood.
    """
    without, best = (sum(pool.fit(0, clauses=on)[1] for pool in pools) for on in (False, True))
    limit = best + _SPENT_GAIN * (without - best)
    for share in _SPLICED_SHARES:
        fits = [pool.fit(share) for pool in pools]
        if sum(error for _, error in fits) <= limit:
            break
    return [stacker for stacker, _ in fits]


def _clause_columns(readings: Floats, aspect: int) -> Columns:
    """Every reading, this aspect's first, then two that grow where praise and blame are mixed."""
    own, *others = np.roll(readings, -aspect, axis=1).T
    conflict = np.minimum(readings.max(axis=1), -readings.min(axis=1)).clip(0, _MAX_CONFLICT)
    columns = [own, *others, conflict * own, conflict * readings.mean(axis=1)]
    return Columns({ColumnKey("clauses", "text", at): each for at, each in enumerate(columns)})


def _splice(text: Columns, readings: Floats, sources: Ints) -> tuple[Columns, Floats]:
    """The text columns and readings of reviews whose aspect `k` comes from row `sources[:, k]`.

    The text models cannot be asked out of fold, so their view of such a review is estimated: the
    part that follows the readings moves with them, and the rest is the mean over the sources.
    """
    spliced, views = np.take_along_axis(readings, sources, axis=0), text.matrix([*text.estimates])
    slopes = np.linalg.lstsq(readings - readings.mean(axis=0), views)[0] * _SLOPE_GAIN
    views = (views - readings @ slopes)[sources].mean(axis=1) + spliced @ slopes
    return Columns(dict(zip(text.estimates, views.T, strict=True))), spliced
