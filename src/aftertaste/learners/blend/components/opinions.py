"""The bag of opinions, whose modifiers and negators carry over from one root to another."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.features.dataset import Dataset
from aftertaste.learners.blend.components import bag
from aftertaste.learners.blend.components.base import ComponentFit, FittedComponent, TrainingSet
from aftertaste.learners.blend.components.text_model import FittedTextModel, TextModel
from aftertaste.learners.text.opinions import BagOfOpinions, FittedOpinions, bounded_ridge

_MIN_ROWS = 500


@dataclass(frozen=True, eq=False)
class FittedOpinionComponent(FittedTextModel, tag="opinion_component"):
    trust = 0.3

    fit: FittedOpinions

    def outputs(self, features: Dataset) -> Floats:
        return self.fit.predict(features)[:, None]

    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        return np.asarray(self.fit.explain(row).tokens * weights[0])


class OpinionComponent(TextModel):
    name = "opinions"

    def suits(self, data: TrainingSet) -> bool:
        """A few rows add nothing to the lexicon, and a large file's networks learn as much."""
        return _MIN_ROWS <= len(data) < bag.MIN_ROWS

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        fit, held_out = BagOfOpinions(with_terms=False).fit(data.features, data.scores), None
        if not fit.weights.any():  # The lexicon does not know this language.
            return ComponentFit(None)
        if data.folds is not None:
            design, held_out = fit.design(data.features), np.empty((len(data), 1))
            for held in (data.folds == fold for fold in np.unique(data.folds)):
                fits = design @ bounded_ridge(design[~held], data.scores[~held])
                held_out[held, 0] = fits[held] + np.mean((data.scores - fits)[~held])
        return self.result(FittedOpinionComponent(fit), held_out)
