"""Sample weights. No learner has them, but a linear model's solution can be found again."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

from aftertaste._core.arrays import Floats
from aftertaste.errors import OptionError
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.io import read
from aftertaste.learners.baselines import Mean
from aftertaste.learners.fallback import Fallbacks
from aftertaste.learners.text.base import LinearText
from aftertaste.model.model import Model
from aftertaste.model.train import train
from aftertaste.model.train_options import split_options
from aftertaste.model.training_data import rated_rows


def needs_weighting(model: str, weights: Floats) -> bool:
    """Repeating rows is no substitute: copies would leak between the folds that tune a model."""
    if model == "ridge":
        return bool((weights != 1).any())
    if np.ptp(weights):
        raise OptionError(
            f"The {model} model cannot weigh rows: each sample_weight must be 0, or equal to the "
            'others. Use RatingRegressor("ridge"), or ReviewVectorizer before a regressor that can.'
        )
    return False


def train_weighted(rows: pl.DataFrame, weights: Floats, options: dict[str, Any]) -> Model:
    """Ridge, with the terms, penalty and intervals of an unweighted fit."""
    reading, others = split_options(options, None)
    reviews = read(rows, **reading)
    model = train(reviews, "ridge", **others)
    data, weights = rated_rows(reviews), weights[reviews.training_rows().to_numpy()]
    router, label = model.predictor.router, Evidence.TEXT.label
    assert isinstance(router, Fallbacks)
    fit, written = router.fits[label], has_evidence(data.features, Evidence.TEXT)
    assert isinstance(fit, LinearText)
    solved = Ridge(model.settings["alpha"], solver="lsqr", tol=1e-6)
    matrix = fit.encoder.transform(data.features.take(written)).to_scipy()
    solved.fit(matrix.astype(float), data.ratings[written], weights[written])
    coefficients = solved.coef_.astype(fit.weights.dtype)
    mean = np.average(data.ratings, weights=weights, keepdims=True)
    fits = {
        label: replace(fit, weights=coefficients, intercept=float(solved.intercept_)),
        # Unweighted offsets would answer the rows that have no text, so the weighted mean does.
        Evidence.NONE.label: Mean().fit(data.features, mean),
    }
    return replace(model, predictor=replace(model.predictor, router=replace(router, fits=fits)))
