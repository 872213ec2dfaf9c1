import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

import aftertaste as at
from aftertaste.learners.boosting import MISSING, BoostedTrees


def test_kept_trees_predict_what_scikit_learn_does():
    random = np.random.default_rng(0)
    bins = np.column_stack([random.integers(40, size=2000), random.integers(200, size=2000)])
    target = np.sin(bins[:, 0] * 7) * bins[:, 1] / 100 + 3
    bins[random.random(bins.shape) < 0.05] = MISSING
    matrix = np.where(bins == MISSING, np.nan, bins)
    booster = HistGradientBoostingRegressor(max_iter=20, categorical_features=[0]).fit(
        matrix, target
    )
    ours = BoostedTrees._of(booster).predict(bins.astype(np.uint8))
    np.testing.assert_allclose(ours, booster.predict(matrix))


@pytest.mark.parametrize("planted", ["product", "labels", "label and number", "nothing"])
def test_interactions_are_learned_about_as_well_as_by_boosting(planted):
    random, rows = np.random.default_rng(0), 4000
    (x, y), (a, b) = random.uniform(-1, 1, (2, rows)), random.integers(6, size=(2, rows))
    cells = random.normal(0, 0.5, (6, 6))
    effect = {"product": 1.5 * x * y, "labels": cells[a, b], "label and number": cells[a, 0] * x}
    rating = 5 + effect.get(planted, x) + random.normal(0, 0.2, rows)
    table = pl.DataFrame({"x": x, "y": y, "a": a, "b": b, "rating": rating})
    table = table.with_columns(pl.format("shop {}", name).alias(name) for name in "ab")
    model = at.train(table[:3000], features=["x", "y", "a", "b"], scale=(0, 10), holdout=0)
    matrix = np.column_stack([x, y, a, b])
    peer = HistGradientBoostingRegressor(categorical_features=[2, 3]).fit(
        matrix[:3000], rating[:3000]
    )
    ours, theirs = (
        model.predict(table[3000:].drop("rating"))["prediction"],
        peer.predict(matrix[3000:]),
    )
    assert np.mean((ours.to_numpy() - rating[3000:]) ** 2) < 1.1 * np.mean(
        (theirs - rating[3000:]) ** 2
    )
