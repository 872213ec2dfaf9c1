from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.learners.collaborative.experience_levels import ExperienceLevels, rising_levels
from aftertaste.learners.collaborative.explicit_als import WIDTH, Regressions, as_regressors
from aftertaste.model.training_data import rated_rows


def test_a_step_is_each_vectors_ridge_solution():
    random = np.random.default_rng(0)
    own, other = random.integers(3, size=60), random.integers(9, size=60)
    regressors = as_regressors(random.normal(size=(9, WIDTH)))
    residuals = random.normal(size=60).astype(np.float32)
    pulls, penalties = random.normal(size=(3, WIDTH)).astype(np.float32), np.full(WIDTH, 2.0)
    changes = Regressions(own, 3, other, rank=4).changes(regressors, residuals, penalties, pulls)
    design = regressors[other[own == 1], :5]
    slope = design.T @ residuals[own == 1] + pulls[1, :5]
    expected = np.linalg.solve(design.T @ design + 2 * np.eye(5), slope)
    np.testing.assert_allclose(changes[1, :5], expected, atol=1e-3)


def test_the_levels_are_the_cheapest_that_never_fall():
    costs, starts = np.random.default_rng(0).random((13, 4)), np.array([0, 6, 6, 13])
    levels = rising_levels(costs.copy(), starts)
    for rows in np.arange(6), np.arange(6, 13):
        paths = combinations_with_replacement(range(4), len(rows))
        assert tuple(levels[rows]) == min(paths, key=lambda path: costs[rows, path].sum())


@pytest.fixture(scope="module")
def converts():
    """Each user turns, on a day of their own, from liking the even items to liking the odd."""
    random = np.random.default_rng(0)
    user, item = np.divmod(np.arange(80 * 60), 60)
    day = random.random(len(user))
    expert = day > random.uniform(0.15, 0.85, 80)[user]
    rating = 2.0 + 2 * (expert == item % 2) + random.normal(0, 0.3, len(user))
    table = pl.DataFrame({"user": user, "item": item, "rating": rating, "day": day})
    time = pl.datetime(2020, 1, 1) + pl.duration(days=1000 * pl.col("day"))
    data = rated_rows(at.read(table.select("user", "item", "rating", time=time)))
    held = random.random(len(user)) < 0.2
    return data.take(~held), data.take(held), expert[held]


def test_each_users_own_turning_point_is_found(converts):
    training, test, expert = converts
    fits = [
        ExperienceLevels(**options).fit(training.features, training.ratings)
        for options in ({"levels": 2}, {"levels": 2, "progress": "uniform"}, {"levels": 1})
    ]
    learned, uniform, plain = (
        np.mean((f.predict(test.features) - test.ratings) ** 2) for f in fits
    )
    assert learned < 0.5 * uniform < 0.5 * plain
    assert np.mean(fits[0].levels(test.features) == expert) > 0.95
