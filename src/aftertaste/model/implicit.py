"""A model of implicit feedback: who bought or chose what, with no ratings."""

from dataclasses import replace

import numpy as np
import polars as pl

from aftertaste._core.caller import option
from aftertaste._core.progress import log
from aftertaste.data.reviews import Reviews
from aftertaste.data.scale import Scale
from aftertaste.evaluation.holdout import RatedRows
from aftertaste.learners.base import CrossValidation
from aftertaste.learners.baselines import Mean
from aftertaste.learners.calibrated import CalibratedModel
from aftertaste.recommend.recommender import Recommender


def as_implicit(reviews: Reviews) -> Reviews:
    """Reviews that name users and items but have no rating column, each as a 1 for "chosen".

    Any others come back as they are. So do those with another problem, or with aspects, where a
    rating is more likely to have been missed than to be absent.
    """
    table, report = reviews.table, reviews.reading
    if "rating" in table or reviews.schema.aspects or not {"user", "item"} <= set(table.columns):
        return reviews
    if not all("has no rating column" in problem for problem in report.problems):
        return reviews
    log.info(
        "There is no rating column, so this learns who chose what: the model will recommend, but "
        f"not predict. If a column does hold ratings, name it with {option('rating')}."
    )
    schema = replace(reviews.schema, scale=Scale(0.0, 1.0, 1.0), implicit=True)
    chosen = table.with_columns(rating=pl.when(pl.col("item").is_not_null()).then(1.0))
    return replace(reviews, table=chosen, schema=schema, reading=replace(report, problems=[]))


def fit_implicit(data: RatedRows, seed: int) -> tuple[CalibratedModel, Recommender]:
    """The predictor only records the ids and facts that were met."""
    predictor, _ = data.fit(Mean(seed=seed), CrossValidation())
    return predictor, Recommender.fit(None, data.features, np.full(len(data.ratings), np.nan), seed)
