"""The aspect ratings, standardised, with the missing ones imputed from the others."""

from dataclasses import dataclass

import numpy as np

from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.imputer import GaussianImputer
from aftertaste.features.keys import Derived, Key
from aftertaste.learners.blend.columns import ColumnKey, Columns
from aftertaste.learners.blend.components.base import (
    Component,
    ComponentFit,
    FittedComponent,
    Inputs,
    TrainingSet,
)
from aftertaste.validation.sampling import subsample

_MOST_ROWS = 200_000
_MISSING = Derived("missing aspects")


@dataclass(frozen=True, eq=False)
class FittedAspectComponent(FittedComponent, tag="aspect_component"):
    evidence = Evidence.ASPECTS

    imputer: GaussianImputer

    def columns(self, name: str, inputs: Inputs) -> Columns:
        ratings = inputs.features.matrix(self.imputer.names)
        (scores, std), missing = self.imputer.fill(ratings), np.isnan(ratings) * 1.0
        estimates, context = {}, {ColumnKey(name, _MISSING, "std"): std}
        for at, aspect in enumerate(self.imputer.names):
            estimates[ColumnKey(name, aspect, "score")] = scores[:, at]
            context[ColumnKey(name, _MISSING, at)] = missing[:, at]
        return Columns(estimates, context)

    def prior_weight(self, key: ColumnKey, lead: Evidence, inputs: Inputs) -> float:
        return np.nan

    def credit(self, key: ColumnKey, row: Dataset) -> Key | None:
        if isinstance(key.owner, str) and row.any_present(key.owner):
            return key.owner
        return None if all(map(row.any_present, self.imputer.names)) else _MISSING


class AspectComponent(Component):
    name = "aspects"
    evidence = Evidence.ASPECTS

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        if previous:
            return ComponentFit(previous)
        names = list(filter(data.features.any_present, data.features.schema.aspects))
        # Each aspect has its own sample, so that one which few rows give is not missed.
        rows = [subsample(data.features.notnull(name), _MOST_ROWS, data.seed) for name in names]
        sample = data.features.take(np.any(rows, axis=0))
        imputer = GaussianImputer.of(names, sample.matrix(names))
        return ComponentFit(FittedAspectComponent(imputer))
