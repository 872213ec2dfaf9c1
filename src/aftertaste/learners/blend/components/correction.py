"""How each user and item departs from what the text, or the aspects, suggest.

One user's "not bad" is another's "superb", and some care more for aroma than for looks. The model
is BPMF of rank 0, fitted to the base prediction's residuals, with a slope for each user on each
covariate.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aftertaste.features.dataset import NUMBERS, Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.learners.blend.columns import ColumnKey, Columns
from aftertaste.learners.blend.components.base import (
    BasePrediction,
    Component,
    ComponentFit,
    FittedComponent,
    Inputs,
    TrainingSet,
)
from aftertaste.learners.blend.components.history import FactorTerms, FittedFactorComponent
from aftertaste.learners.collaborative.bpmf import BPMF

_COVARIATES = [f"(covariate){number}" for number in range(6)]
_MIN_ROWS = 20
_SWEEPS = 8


@dataclass(frozen=True, eq=False)
class FittedCorrection(FittedFactorComponent, tag="correction_component"):
    terms: FactorTerms
    corrects: str
    """The label of the evidence that gives the base prediction."""

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.named(self.corrects) | Evidence.HISTORY

    def columns(self, name: str, inputs: Inputs) -> Columns:
        base = inputs.base_prediction(Evidence.named(self.corrects))
        return self.terms.columns(name, _with_covariates(inputs.features, base))

    def prior_weight(self, key: ColumnKey, lead: Evidence, inputs: Inputs) -> float:
        return float(lead.label == self.corrects)

    def updated(self, data: TrainingSet) -> "FittedCorrection":
        base = data.base_predictions[Evidence.named(self.corrects)]
        features, residuals = _with_covariates(data.features, base), data.scores - base.rating
        return replace(self, terms=self.terms.updated(features, residuals, data.others))

    def without_users(self) -> "FittedCorrection":
        return replace(self, terms=self.terms.without_users())


class CorrectionComponent(Component):
    def __init__(self, corrects: Evidence) -> None:
        self.name, self.evidence = f"{corrects.label}_correction", corrects | Evidence.HISTORY
        self._corrects = corrects

    def suits(self, data: TrainingSet) -> bool:
        base = data.base_predictions.get(self._corrects)
        return base is not None and int(np.isfinite(base.rating).sum()) >= _MIN_ROWS

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        base = data.base_predictions[self._corrects]
        features = _with_covariates(data.features, base)
        residuals = (data.scores - base.rating).astype(np.float32)
        if not (rows := ~np.isnan(residuals)).all():
            features, residuals = features.take(rows), residuals[rows]
        learner = BPMF(seed=data.seed, rank=0, sweeps=_SWEEPS)
        terms = FactorTerms.fit(learner, features, residuals, 1.0)
        # The base prediction has everyone's slope on the covariates. Each user's is in `MATCH`.
        centres = {key: centre for key, centre in terms.centres.items() if key not in _COVARIATES}
        return ComponentFit(FittedCorrection(replace(terms, centres=centres), self._corrects.label))


def _with_covariates(features: Dataset, base: BasePrediction) -> Dataset:
    """The covariates take the place of the user's own feature columns."""
    covariates = dict(zip(_COVARIATES, base.covariates, strict=False))
    numbers = {n: c for n, c in features.number_columns.items() if n in NUMBERS}
    return replace(
        features,
        schema=replace(features.schema, features=dict.fromkeys(covariates, "number")),
        label_columns={n: c for n, c in features.label_columns.items() if n not in covariates},
        number_columns=numbers | covariates,
    )
