"""Aspect ratings from text alone."""

from dataclasses import dataclass

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.features.aspects import AspectSpace
from aftertaste.features.rows import Features
from aftertaste.features.vocabulary import TermOptions, Vocabulary
from aftertaste.learners.blend.inputs import Columns, Unit
from aftertaste.learners.blend.stack import Samples, Stack
from aftertaste.learners.blend.topics import Topics
from aftertaste.learners.ridge import PENALTIES, choose_penalty, solve_ridge
from aftertaste.shards import parallel
from aftertaste.state import State
from aftertaste.validation.sampling import thinned

_ROWS = 10_000
_MIN_ROWS = 8
_TERMS = TermOptions(min_reviews=3, max_terms=20_000)
_TOLERANCE = 3e-2
_CONTRAST = "text: contrast"


@dataclass(frozen=True, eq=False)
class AspectScorer(State):
    unit: Unit
    contrast: Floats
    """A weight for each term: how it sets this aspect apart from the review's others.

    The readers are best at the level that all aspects share, and need many rows to learn the rest.
    """
    stack: Stack


@dataclass(frozen=True, eq=False)
class AspectGuide(State):
    vocabulary: Vocabulary
    scorers: dict[str, AspectScorer]
    topics: Topics

    def __post_init__(self) -> None:
        self.require(set(self.scorers) <= set(self.topics.names), "a topic for each aspect")
        for scorer in self.scorers.values():
            self.require(scorer.contrast.shape == (len(self.vocabulary),), "a weight for each term")

    @classmethod
    def fit(
        cls, features: Features, text: Columns, space: AspectSpace, folds: Ints, seed: int
    ) -> "AspectGuide | None":
        """`text` is out of fold. None where too few rows have both text and an aspect."""
        both = features.known("text") & np.any([features.known(n) for n in space.names], axis=0)
        both = thinned(both, _ROWS, seed)
        if np.count_nonzero(both) < _MIN_ROWS or len(np.unique(folds[both])) < 2:
            return None
        sample, text, folds = features.take(both), text.take(both), folds[both]
        vocabulary, matrix = Vocabulary.fit(sample.corpus, _TERMS)
        scores = space.standard(sample.matrix(space.names))
        contrasts = scores - scores.mean(axis=1, keepdims=True)

        def scorer(aspect: int) -> AspectScorer:
            contrast, rows = contrasts[:, aspect].copy(), sample.known(space.names[aspect])
            penalty, held_out = choose_penalty(matrix, contrast, folds, PENALTIES[4:], _TOLERANCE)
            weights, intercept = solve_ridge(matrix, contrast, penalty, _TOLERANCE)
            columns = (text | Columns({_CONTRAST: held_out - intercept})).take(rows)
            samples = Samples(
                columns, scores[rows, aspect], folds[rows], rows[rows], {_CONTRAST: 1}
            )
            unit = Unit(float(space.means[aspect]), float(space.deviations[aspect]))
            return AspectScorer(unit, weights, Stack.fit(samples, seed, linear=True)[0])

        usable = {n: at for at, n in enumerate(space.names) if sample.known(n).sum() >= _MIN_ROWS}
        scorers = dict(zip(usable, parallel(scorer, usable.values()), strict=True))
        return cls(vocabulary, scorers, Topics.fit(sample.corpus, space.names, contrasts))

    def predict(self, features: Features, text: Columns) -> dict[str, Floats]:
        matrix, predictions = self.vocabulary.transform(features.corpus), {}
        for name, scorer in self.scorers.items():
            contrast = Columns({_CONTRAST: matrix.times(scorer.contrast[:, None])[:, 0]})
            predictions[name] = scorer.unit.restore(
                scorer.stack.predict(text | contrast).prediction
            )
        return predictions
