"""Taking the users out of a model, so that it can be passed on."""

from dataclasses import replace

from aftertaste.errors import InputError
from aftertaste.features.labels import Index
from aftertaste.model.predictor import Predictor
from aftertaste.model.recommending.recommender import Recommender
from aftertaste.reviews import Schema


def without_users(
    predictor: Predictor, recommender: Recommender | None, schema: Schema
) -> tuple[Predictor, Recommender | None]:
    labels = predictor.known.labels
    if schema.personal or len(labels.get("user", ())) == 1:
        raise InputError(
            "All these reviews are one person's, so what the model knows of items is that "
            "person's history. It cannot be left out."
        )
    known = replace(predictor.known, labels=labels | {n: Index([]) for n in {"user"} & {*labels}})
    predictor = replace(predictor, router=predictor.router.without_users(), known=known)
    return predictor, recommender and recommender.without_users(predictor)
