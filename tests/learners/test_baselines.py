import numpy as np
import polars as pl

from aftertaste._core.serialization import Node, build, rewrite
from aftertaste.data.schema import Schema
from aftertaste.features.dataset import Dataset
from aftertaste.learners.baselines import Offsets, backfit
from aftertaste.model.migrations import migrate

ROWS = Dataset.of(pl.DataFrame({"user": ["a", "a", "b"], "item": ["x", "y", "x"]}), Schema())


def test_backfitting_converges_to_ridge_regression():
    random, sizes = np.random.default_rng(0), (5, 8, 3)
    factors = [random.integers(-1, size, size=300) for size in sizes]
    values = random.normal(size=300)
    design = np.hstack([c[:, None] == np.arange(n) for c, n in zip(factors, sizes, strict=True)])
    expected = np.linalg.solve(1.0 * design.T @ design + 3 * np.eye(sum(sizes)), design.T @ values)
    offsets, residuals = backfit(factors, values, 3, sweeps=100)
    np.testing.assert_allclose(np.concatenate([each[:-1] for each in offsets]), expected)
    np.testing.assert_allclose(residuals, values - design @ expected)
    assert [each[-1] for each in offsets] == [0, 0, 0]


def test_without_users_the_user_part_is_zero():
    fitted = Offsets().fit(ROWS, np.array([1.0, 2.0, 5.0]))
    parts = fitted.without_users().parts(ROWS)
    assert not parts["user"].any()
    np.testing.assert_array_equal(parts["item"], fitted.parts(ROWS)["item"])


def test_format_1_offsets_without_users_gain_an_empty_index():
    indexes, offsets = {"item": Node("Index", {"names": ["x"]})}, {"item": np.array([1.0, 0.0])}
    stored = Node("FittedOffsets", {"mean": 3.0, "indexes": indexes, "offsets": offsets})
    parts = rewrite(migrate(stored, 1), build).parts(ROWS)
    assert {name: list(part) for name, part in parts.items()} == {
        "item": [1, 0, 1],
        "user": [0, 0, 0],
    }
