"""Fitting a blend's components again on more rows, under the same stackers."""

import numpy as np

from aftertaste._core.arrays import Floats, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.blend.components.base import CONTENT, Component, TrainingSet
from aftertaste.learners.blend.content_fits import fit_content
from aftertaste.learners.blend.fitted import FittedBlend
from aftertaste.learners.blend.history_fits import (
    base_prediction,
    fit_history,
    with_base_predictions,
)
from aftertaste.learners.blend.trainer import BlendCrossFit
from aftertaste.parallel.spill import paged


def refit_components(
    components: list[Component],
    previous: BlendCrossFit,
    features: Dataset,
    ratings: Floats,
    seen: Mask,
    seed: int,
) -> FittedBlend:
    """The blend of `previous`, which had the `seen` rows, with its components fitted on all.

    This uses `previous` up, so that two large models are never held at once.
    """
    blend, old = previous.fitted, previous.fitted.components
    data = TrainingSet(features, ratings, blend.standardizer, seed, len(ratings), seen=seen)
    components = [each for each in components if each.name in old]
    of_history = [each for each in components if Evidence.HISTORY in each.evidence]
    of_text = _text_predictions(previous, features, seen)
    for component in of_history:
        del old[component.name]
    for mix in CONTENT.subsets():
        if own := [each for each in components if each.evidence == mix]:
            rows = data.take(has_evidence(features, mix))
            for component, fit in fit_content(own, rows, old):
                old[component.name] = fit.fitted or old[component.name]
            del rows
    return blend.with_components(
        fit_history(of_history, with_base_predictions(data, blend, of_text))
    )


def _text_predictions(previous: BlendCrossFit, features: Dataset, seen: Mask) -> Floats | None:
    """The earlier blend never saw the other rows, so its predictions for them are fair too."""
    if previous.text_predictions is None:
        return None
    predictions, unseen = np.empty(len(features)), features.take(~seen)
    predictions[seen] = previous.text_predictions
    predictions[~seen] = base_prediction(previous.fitted, Evidence.TEXT, unseen, {}).rating
    return paged(predictions)
