"""Taking the users out of a model, so that it can be passed on."""

from dataclasses import replace

from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.features.ids import Index
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.recommend.recommender import Recommender


def without_users(
    predictor: CalibratedModel, recommender: Recommender | None, schema: Schema
) -> tuple[CalibratedModel, Recommender | None]:
    labels = predictor.known.labels
    if schema.personal or len(labels.get("user", ())) == 1:
        raise InputError(
            "All these reviews are one person's, so what the model knows of items is that "
            "person's history. It cannot be left out."
        )
    known = replace(predictor.known, labels=labels | {n: Index([]) for n in {"user"} & {*labels}})
    predictor = replace(predictor, router=predictor.router.without_users(), known=known)
    return predictor, recommender and recommender.without_users(predictor)
