import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge as Reference
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from aftertaste.data.schema import Schema
from aftertaste.features.csr import Matrix
from aftertaste.features.dataset import Dataset
from aftertaste.learners.base import CrossValidation
from aftertaste.learners.baselines import Offsets
from aftertaste.learners.text import ridge
from aftertaste.learners.text.ridge import Ridge, choose_penalty, solve_ridge

RANDOM = np.random.default_rng(0)
X = sparse.random(300, 120, 0.1, "csr", rng=RANDOM)
Y = X @ RANDOM.normal(size=120) + 90 + RANDOM.normal(size=300)
FOLDS = np.arange(300) % 5


def held_out(matrix, target, alpha, folds):
    return cross_val_predict(Reference(alpha), matrix.toarray(), target, cv=PredefinedSplit(folds))


@pytest.mark.parametrize("alpha", [0.1, 10])
def test_solution_agrees_with_scikit_learn(alpha):
    weights, intercept = solve_ridge(Matrix.of(X, shard_rows=64), Y, alpha, 1e-6)
    reference = Reference(alpha).fit(X.toarray(), Y)
    np.testing.assert_allclose(weights, reference.coef_, atol=1e-3)
    assert intercept == pytest.approx(reference.intercept_, abs=1e-3)


def test_one_pass_finds_what_a_grid_search_finds():
    penalties = 2.0 ** np.arange(-4, 6)
    predictions = {alpha: held_out(X, Y, alpha, FOLDS) for alpha in penalties}
    best = min(penalties, key=lambda alpha: np.mean((predictions[alpha] - Y) ** 2))
    chosen, ours = choose_penalty(Matrix.of(X, shard_rows=64), Y, FOLDS, penalties, 1e-5)
    assert penalties[0] < chosen == best
    np.testing.assert_allclose(ours, predictions[best], atol=2e-3)


def test_a_large_file_holds_out_one_sample_and_still_learns_from_all(beers, monkeypatch):
    monkeypatch.setattr(ridge, "_ENOUGH_TO_CALIBRATE", 30)
    features, target = (
        Dataset.of(beers.train[:300], Schema()),
        beers.train["rating"][:300].to_numpy(),
    )
    result = Ridge(alpha=1, tolerance=1e-6).cross_fit(features, target, CrossValidation(FOLDS))
    fit, ours = result.fitted, result.out_of_fold[Ridge.evidence]
    matrix, held = (
        fit.encoder.transform(features).to_scipy().toarray(),
        np.isin(range(300), ours.rows),
    )
    assert 10 < held.sum() < 50
    expected = Reference(1).fit(matrix[~held], target[~held]).predict(matrix[held])
    np.testing.assert_allclose(ours.prediction, expected, atol=1e-3)
    np.testing.assert_allclose(fit.weights, Reference(1).fit(matrix, target).coef_, atol=1e-3)


def test_offsets_are_ridge_on_one_hot_ids(beers):
    table = beers.train[:500]
    features, target = Dataset.of(table, Schema()), table["rating"].to_numpy()
    one_hot = table.select("user", "item").to_dummies().to_numpy()
    reference = Reference(3, fit_intercept=False).fit(one_hot, target - target.mean())
    expected = reference.predict(one_hot) + target.mean()
    np.testing.assert_allclose(
        Offsets().fit(features, target).predict(features), expected, atol=0.01
    )
