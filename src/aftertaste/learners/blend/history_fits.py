"""Fitting the components of history, which build on what text and aspects predict."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.blend.columns import Columns
from aftertaste.learners.blend.components.base import (
    BasePrediction,
    Component,
    FittedComponent,
    TrainingSet,
)
from aftertaste.learners.blend.fitted import FittedBlend
from aftertaste.parallel.memory import map_within_budget
from aftertaste.parallel.spill import paged

FIT_BYTES_A_ROW = 250
"""About what fitting one of them takes."""
_BATCH_ROWS = 200_000


def fit_history(
    components: list[Component], data: TrainingSet
) -> dict[str, FittedComponent | None]:
    def fit(component: Component) -> tuple[str, FittedComponent | None]:
        return component.name, component.fit(data, None).fitted

    return dict(map_within_budget(fit, components, FIT_BYTES_A_ROW * len(data)))


def with_base_predictions(
    data: TrainingSet, blend: FittedBlend, of_text: Floats | None
) -> TrainingSet:
    """Those of text must be out of fold: on its own rows, a model hides the errors to learn."""
    found = {} if of_text is None else {Evidence.TEXT: BasePrediction(of_text, [of_text])}
    if Evidence.ASPECTS in blend.kinds:
        found[Evidence.ASPECTS] = base_prediction(blend, Evidence.ASPECTS, data.features, {})
    for kind, base in found.items():
        if not (has := has_evidence(data.features, kind)).all():
            found[kind] = base._replace(rating=paged(np.where(has, base.rating, np.nan)))
    return replace(data, base_predictions=found)


def base_prediction(
    blend: FittedBlend, kind: Evidence, features: Dataset, given: Mapping[str, Columns]
) -> BasePrediction:
    """As `Inputs.base_prediction`, in batches: all the columns of all the rows would be large."""
    batches = []
    for start in range(0, len(features), _BATCH_ROWS):
        rows, own = np.zeros(len(features), bool), slice(start, start + _BATCH_ROWS)
        rows[own] = True
        inputs = blend.inputs(features.take(rows), {n: c.take(own) for n, c in given.items()})
        batches.append(inputs.base_prediction(kind).covariates)
    covariates = [paged(np.concatenate(parts)) for parts in zip(*batches, strict=True)]
    return BasePrediction(covariates[0], covariates)
