"""Predicting for someone whom the model has not met, from their own ratings."""

from dataclasses import replace

import numpy as np

from aftertaste._core.caller import option
from aftertaste.errors import InputError
from aftertaste.features.ids import Labels
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.recommend.inputs import Ratings
from aftertaste.recommend.person import Person
from aftertaste.recommend.recommender import Recommender

_NEWCOMER = "\0newcomer"
"""An id that no real user has."""


def for_newcomer(
    predictor: CalibratedModel, recommender: Recommender, ratings: Ratings, learned: int
) -> CalibratedModel:
    """A copy that has learned these ratings, and takes every row to be this person's."""
    if "user" not in predictor.known.labels:
        raise InputError("This model's reviews named no users, so it has no use for your ratings.")
    person = Person.of(recommender, None, ratings, {})
    items, values = person.items, person.profile.ratings
    theirs = replace(
        items, label_columns=items.label_columns | {"user": Labels.same(_NEWCOMER, len(items))}
    )
    rated = ~np.isnan(values)
    try:
        return replace(
            predictor.updated(theirs.take(rated), values[rated], learned), user=_NEWCOMER
        )
    except InputError:
        raise InputError(
            "This model cannot predict from a newcomer's ratings. That takes the default model, "
            f"or {option('model', 'factors')}."
        ) from None
