"""Ridge regression on tf-idf, for files too small for the bag network."""

from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.learners.base import CrossValidation
from aftertaste.learners.blend.components import bag
from aftertaste.learners.blend.components.base import ComponentFit, FittedComponent, TrainingSet
from aftertaste.learners.blend.components.text_model import FittedTextModel, TextModel
from aftertaste.learners.text.base import LinearText
from aftertaste.learners.text.ridge import Ridge


@dataclass(frozen=True, eq=False)
class FittedRidgeComponent(FittedTextModel, tag="ridge_component"):
    fit: LinearText

    def outputs(self, features: Dataset) -> Floats:
        return self.fit.predict(features)[:, None]

    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        return np.asarray(self.fit.explain(row).tokens * weights[0])


class RidgeComponent(TextModel):
    name = "ridge"

    def suits(self, data: TrainingSet) -> bool:
        return len(data) < bag.MIN_ROWS

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        ridge = Ridge(punctuation=True, seed=data.seed)
        if isinstance(previous, FittedRidgeComponent):
            fit = replace(ridge, **previous.fit.settings()).fit(data.features, data.scores)
            return self.result(FittedRidgeComponent(fit), None)
        cv = CrossValidation(data.folds, every_row=True)
        result = ridge.cross_fit(data.features, data.scores, cv)
        held_out = result.out_of_fold[Evidence.TEXT].prediction
        return self.result(FittedRidgeComponent(result.fitted), held_out[:, None])
