"""Aspect ratings from text alone."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.imputer import GaussianImputer
from aftertaste.features.vocabulary import TermOptions, Vocabulary
from aftertaste.learners.aspects.topics import Topics
from aftertaste.learners.blend.columns import ColumnKey, Columns, Standardizer
from aftertaste.learners.blend.stacker import Samples, Stacker
from aftertaste.learners.text.ridge import PENALTIES, choose_penalty, solve_ridge
from aftertaste.parallel import parallel_map
from aftertaste.validation.sampling import subsample

_ROWS = 10_000
_MIN_ROWS = 8
_TERMS = TermOptions(min_reviews=3, max_terms=20_000)
_TOLERANCE = 3e-2
_CONTRAST = ColumnKey("aspect_contrast", "text", 0)


@dataclass(frozen=True, eq=False)
class AspectScorer(State, tag="aspect_scorer"):
    standardizer: Standardizer
    contrast: Floats
    """A weight for each term: how it sets this aspect apart from the review's others.

    The text models learn the level that all aspects share, and need many rows for the rest.
    """
    stacker: Stacker


@dataclass(frozen=True, eq=False)
class AspectPredictor(State, tag="aspect_predictor"):
    vocabulary: Vocabulary
    scorers: dict[str, AspectScorer]
    topics: Topics

    def __post_init__(self) -> None:
        self.require(set(self.scorers) <= set(self.topics.names), "a topic for each aspect")
        for scorer in self.scorers.values():
            self.require(scorer.contrast.shape == (len(self.vocabulary),), "a weight for each term")

    @classmethod
    def fit(
        cls, features: Dataset, text: Columns, folds: Ints, seed: int
    ) -> "AspectPredictor | None":
        """`text` is out of fold. None where too few rows have both text and an aspect."""
        names = list(filter(features.any_present, features.schema.aspects))
        imputer = GaussianImputer.of(names, features.matrix(names))
        both = features.notnull("text") & np.any([features.notnull(n) for n in names], axis=0)
        both = subsample(both, _ROWS, seed)
        if np.count_nonzero(both) < _MIN_ROWS or len(np.unique(folds[both])) < 2:
            return None
        sample, text, folds = features.take(both), text.take(both), folds[both]
        vocabulary, matrix = Vocabulary.fit(sample.corpus, _TERMS)
        scores = imputer.standard(sample.matrix(names))
        contrasts = scores - scores.mean(axis=1, keepdims=True)

        def scorer(aspect: int) -> AspectScorer:
            contrast, rows = contrasts[:, aspect].copy(), sample.notnull(names[aspect])
            penalty, held_out = choose_penalty(matrix, contrast, folds, PENALTIES[4:], _TOLERANCE)
            weights, intercept = solve_ridge(matrix, contrast, penalty, _TOLERANCE)
            columns = (text | Columns({_CONTRAST: held_out - intercept})).take(rows)
            samples = Samples(columns, scores[rows, aspect], folds[rows], {_CONTRAST: 1})
            unit = Standardizer(float(imputer.means[aspect]), float(imputer.deviations[aspect]))
            return AspectScorer(unit, weights, Stacker.fit(samples, seed, linear=True)[0])

        usable = {n: at for at, n in enumerate(names) if sample.notnull(n).sum() >= _MIN_ROWS}
        scorers = dict(zip(usable, parallel_map(scorer, usable.values()), strict=True))
        return cls(vocabulary, scorers, Topics.fit(sample.corpus, names, contrasts))

    def predict(self, features: Dataset, text: Columns) -> dict[str, Floats]:
        matrix, predictions = self.vocabulary.transform(features.corpus), {}
        for name, scorer in self.scorers.items():
            contrast = Columns({_CONTRAST: matrix.times(scorer.contrast[:, None])[:, 0]})
            predictions[name] = scorer.standardizer.restore(
                scorer.stacker.predict(text | contrast).prediction
            )
        return predictions
