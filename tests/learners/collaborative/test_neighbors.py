from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.interactions import Histories
from aftertaste.learners.baselines import Offsets
from aftertaste.learners.collaborative.neighbors import ItemNeighbors, UserNeighbors


def pairs(users, items):
    table = pl.DataFrame({"user": users, "item": items}).cast(pl.String)
    return Dataset.of(table, Schema())


def equation_8(matrix, user, item, learner):
    """Jiao and Fang's model on a dense matrix with NaN for unrated. None with no neighbour."""
    similarities = {}
    for other in set(range(len(matrix))) - {user}:
        shared = ~np.isnan(matrix[user] + matrix[other])
        if shared.sum() >= learner.min_common:
            over = slice(None) if learner.similarity == "cosine" else shared
            norms = np.sqrt(np.nansum(matrix[[user, other]][:, over] ** 2, axis=1))
            similarities[other] = matrix[user, shared] @ matrix[other, shared] / norms.prod()
    rated = ~np.isnan(matrix[:, item])
    pool = [other for other in similarities if learner.chosen == "once" or rated[other]]
    nearest = sorted(pool, key=similarities.get)[::-1][: learner.neighbors]
    if not (voters := [other for other in nearest if rated[other]]):
        return None, 0
    departures = [matrix[other, item] - np.nanmean(matrix[other]) for other in voters]
    weights = [similarities[other] for other in voters]
    return np.nanmean(matrix[user]) + np.average(departures, weights=weights), len(voters)


@pytest.mark.parametrize("kind", [UserNeighbors, ItemNeighbors])
@pytest.mark.parametrize("similarity", ["cosine", "shared-cosine"])
@pytest.mark.parametrize("chosen", ["once", "each"])
@pytest.mark.parametrize(("shape", "density"), [((25, 20), 0.45), ((90, 40), 0.1)])
def test_it_matches_the_papers_equations(kind, similarity, chosen, shape, density):
    random = np.random.default_rng(1)
    # These sum exactly in float32, so that no processor's rounding can reorder close neighbours.
    ratings = random.integers(128, 640, shape) / 128
    matrix = np.where(random.random(shape) < density, ratings, np.nan)
    users, items = np.nonzero(~np.isnan(matrix))
    learner = kind(neighbors=3, min_common=2, similarity=similarity, chosen=chosen)
    fitted = learner.fit(pairs(users, items), matrix[users, items])
    asked = random.choice(users, 60), random.choice(items, 60)
    predictions, support = fitted.predict_with_support(pairs(*asked))
    fallback = Offsets().fit(pairs(users, items), matrix[users, items]).predict(pairs(*asked))
    assert support.any()
    for row, pair in enumerate(zip(*asked, strict=True)):
        arguments = (matrix, *pair) if kind is UserNeighbors else (matrix.T, *pair[::-1])
        expected, voters = equation_8(*arguments, learner)
        assert support[row] == voters
        assert predictions[row] == pytest.approx(expected or fallback[row], abs=1e-4)


@pytest.mark.parametrize("field", ["between", "similarity", "chosen"])
def test_a_state_that_would_mislead_the_kernels_is_refused(field):
    fitted = UserNeighbors().fit(pairs([1, 2], [1, 1]), np.array([3.0, 4.0]))
    with pytest.raises(ValueError, match="FittedNeighbors needs"):
        replace(fitted, **{field: "x"})


@pytest.fixture(scope="module")
def camps():
    """Two camps of users, who disagree on every item."""
    random = np.random.default_rng(0)
    users, items = np.divmod(random.permutation(60 * 50)[:2400], 50)
    ratings = 3 + np.where((users + items) % 2, 1, -1) + random.normal(0, 0.2, 2400)
    return users, items, ratings


@pytest.mark.parametrize("kind", [UserNeighbors, ItemNeighbors])
def test_the_default_finds_camps_that_offsets_miss(camps, kind):
    users, items, ratings = camps
    fitted = kind().fit(pairs(users[200:], items[200:]), ratings[200:])
    predictions = fitted.predict(pairs(users[:200], items[:200]))
    assert np.mean((predictions - ratings[:200]) ** 2) < 0.1
    assert all(int(name) % 2 == 0 for name in fitted.nearest("0", 10)[fitted.between])
    assert fitted.explain(pairs(users[:1], items[:1])).total == pytest.approx(predictions[0])


def test_several_counts_in_one_pass_match_separate_fits(camps):
    features = pairs(*camps[:2])
    together = UserNeighbors().fit(features, camps[2]).predict_with_each(features, [1, 4, 500])
    for count, (predictions, _) in zip([1, 4, 500], together, strict=True):
        alone = UserNeighbors(neighbors=count).fit(features, camps[2]).predict(features)
        np.testing.assert_allclose(predictions, alone)


def test_the_latest_rating_of_a_pair_stands():
    times = [datetime(2021, 1, 1), datetime(2020, 1, 1)]
    table = pl.DataFrame({"user": ["a", "a"], "item": ["x", "x"], "time": times})
    for columns, expected in ((table, 1), (table.drop("time"), 2)):
        histories = Histories.of(Dataset.of(columns, Schema()), np.array([1.0, 2.0]))
        assert histories.ratings.tolist() == [expected]


def test_it_needs_users_and_items():
    with pytest.raises(InputError, match="user="):
        UserNeighbors().fit(pairs([None, None], ["x", "y"]), np.ones(2))
