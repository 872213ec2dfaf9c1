import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from aftertaste.data.scale import Scale
from aftertaste.data.schema import Schema
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.learners.aspects import svr
from aftertaste.learners.aspects.distinct_rows import GroupedRows, distinct_rows
from aftertaste.learners.aspects.forest import AspectForest, AspectTree
from aftertaste.learners.aspects.linear import AspectLinear, AspectSgd
from aftertaste.learners.aspects.svr import AspectSvr

NAMES = ["aroma", "palate", "taste"]
LEARNERS = [AspectLinear(), AspectSgd(), AspectTree(), AspectForest(trees=10), AspectSvr()]


def features(matrix):
    table = pl.DataFrame(matrix, NAMES, orient="row")
    return Dataset.of(table, Schema(aspects=dict.fromkeys(NAMES, Scale(1, 5))))


def tastings(rows, seed=0):
    """The weakest aspect drags the rating down, which no straight line can follow."""
    random = np.random.default_rng(seed)
    matrix = (
        (random.normal(3, 0.9, (rows, 1)) + random.normal(0, 0.7, (rows, 3))).round().clip(1, 5)
    )
    return matrix, (2 * matrix[:, 2] + 2 * matrix.min(axis=1) + random.normal(0, 0.7, rows)).round()


def predict(learner, matrix, ratings, asked):
    return learner.fit(features(matrix), ratings).predict(features(asked))


X, Y = tastings(1500)
TEST_X, TEST_Y = tastings(1500, seed=1)


def test_distinct_rows_treats_gaps_as_values():
    matrix = np.array([[1, np.nan], [2, 3], [1, np.nan], [1, 3]])
    firsts, groups = distinct_rows(matrix)
    assert len(firsts) == 3
    np.testing.assert_array_equal(matrix[firsts][groups], matrix)


def test_splits_and_bootstraps_count_rows():
    groups, random = GroupedRows.of(X, Y), np.random.default_rng(0)
    rest, held = groups.split(0.2, random)
    assert (rest.counts.sum(), held.counts.sum()) == (1200, 300)
    assert rest.counts @ rest.ratings + held.counts @ held.ratings == Y.sum()
    assert groups.resampled(random).counts.sum() == 1500


@pytest.mark.parametrize(("learner", "tolerance"), [(AspectLinear(), 1e-8), (AspectSgd(), 0.05)])
def test_linear_models_match_least_squares(learner, tolerance):
    expected = LinearRegression().fit(X, Y).predict(TEST_X)
    np.testing.assert_allclose(predict(learner, X, Y, TEST_X), expected, atol=tolerance)


@pytest.mark.parametrize("leaf", [1, 40])
def test_a_tree_on_groups_is_the_tree_on_rows(leaf):
    expected = DecisionTreeRegressor(min_samples_leaf=leaf).fit(X, Y).predict(X)
    np.testing.assert_allclose(predict(AspectTree(min_leaf=leaf), X, Y, X), expected)


def test_the_forest_agrees_with_scikit_learns():
    theirs = RandomForestRegressor(60, max_features=2, random_state=0).fit(X, Y).predict(TEST_X)
    ours = predict(AspectForest(trees=60, max_features=2, min_leaf=1), X, Y, TEST_X)
    assert np.mean((ours - TEST_Y) ** 2) == pytest.approx(np.mean((theirs - TEST_Y) ** 2), rel=0.02)
    assert np.mean(np.abs(ours - theirs)) < 0.05


def test_a_large_forest_begins_with_a_small_one():
    small, large = (
        AspectForest(trees=trees, max_features=2, min_leaf=1).fit_groups(GroupedRows.of(X, Y))
        for trees in (3, 8)
    )
    np.testing.assert_array_equal(large.first(3).predict(TEST_X), small.predict(TEST_X))


@pytest.mark.parametrize(
    ("ours", "theirs"), [("linear",) * 2, ("polynomial", "poly"), ("rbf",) * 2]
)
def test_svr_agrees_with_libsvm(ours, theirs):
    matrix, ratings = X[:400], Y[:400] + np.random.default_rng(0).normal(0, 0.3, 400)
    standard = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    reference = SVR(kernel=theirs, C=0.5, gamma=0.2, epsilon=0.1, coef0=1)
    expected = reference.fit(standard, ratings / ratings.std()).predict(standard) * ratings.std()
    learner = AspectSvr(kernel=ours, c=0.5, gamma=0.2, epsilon=0.1)
    assert np.mean(np.abs(predict(learner, matrix, ratings, matrix) - expected)) < 0.04


def test_svr_samples_continuous_aspects(monkeypatch):
    monkeypatch.setattr(svr, "_MAX_POINTS", 500)
    jittered = X + np.random.default_rng(0).normal(0, 0.01, X.shape)
    predictions = predict(AspectSvr(c=1, gamma=0.2, epsilon=0.1), jittered, Y, TEST_X)
    assert np.mean((predictions - TEST_Y) ** 2) < 0.75


@pytest.mark.parametrize("learner", LEARNERS[2:])
def test_tuned_curves_beat_the_line(learner):
    fitted = learner.fit(features(X), Y)
    line = predict(AspectLinear(), X, Y, TEST_X)
    assert np.mean((fitted.predict(features(TEST_X)) - TEST_Y) ** 2) < np.mean((line - TEST_Y) ** 2)
    assert fitted.settings()
    assert all(getattr(learner, name) is None for name in fitted.settings())


@pytest.mark.parametrize("learner", LEARNERS)
def test_missing_aspects_are_filled_from_the_others(learner):
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    fitted = learner.fit(features(gappy), Y)
    asked = np.array([[1, 1, np.nan], [np.nan] * 3, [5, 5, np.nan]])
    low, middle, high = fitted.predict(features(asked))
    assert low + 3 < middle < high - 3
    explained = fitted.explain(features(asked[2:]))
    assert explained.total == pytest.approx(high)
    assert explained.parts.keys() == {"aroma", "palate"}


@pytest.mark.parametrize("learner", LEARNERS)
def test_identical_rows_give_their_rating(learner):
    assert predict(learner, np.ones((6, 3)), np.full(6, 4.0), X[:3]) == pytest.approx(4, abs=0.01)


def test_aspects_can_be_chosen():
    expected = LinearRegression().fit(X[:, :1], Y).predict(X[:, :1])
    np.testing.assert_allclose(predict(AspectLinear(aspects=("aroma",)), X, Y, X), expected)
    with pytest.raises(OptionError, match="aroma, palate, taste"):
        AspectLinear(aspects=("colour",)).fit(features(X), Y)


def test_finite_differences_find_no_way_down_from_the_svrs_solution():
    ratings, cost, epsilon = (Y - Y.mean()) / Y.std(), 0.01, 0.2
    groups = GroupedRows.of(X - 3, ratings)
    design = np.column_stack([groups.points, np.ones(len(groups.points))])
    solution = svr._solve_primal(design, groups, cost, epsilon)

    def objective(point):
        errors = np.abs((X - 3) @ point[:-1] + point[-1] - ratings)
        return point[:-1] @ point[:-1] / 2 + cost * np.maximum(errors - epsilon, 0).sum()

    # The loss's kinks do not lie along the axes, so try directions all round.
    moves = np.random.default_rng(0).normal(0, 0.01, (200, 4))
    assert min(objective(solution + move) for move in moves) > objective(solution) - 1e-3
