from pathlib import Path

import numpy as np
import polars as pl
import pytest

import aftertaste as at


@pytest.mark.parametrize("name", ["ridge", "blend"])
def test_held_out_rows_shape_nothing(beers, name):
    """Changing held-out ratings, and half their texts, leaves the other answers as they were."""
    table = beers.train[:2500].with_columns(pl.format("{} n{}", "text", pl.int_range(pl.len())))
    before = at.evaluate(table, name, scale=(1, 5)).predictions
    held = before["row"].unique().sort()
    row = pl.int_range(pl.len())
    changed = table.with_columns(
        rating=pl.when(row.is_in(held.to_list())).then(6 - pl.col("rating")).otherwise("rating"),
        text=pl.when(row.is_in(held[::2].to_list()))
        .then(pl.col("text") + " leak not bad")
        .otherwise("text"),
    )
    after = at.evaluate(changed, name, scale=(1, 5)).predictions
    same = pl.col("row").is_in(held[1::2].to_list())
    answers = ["prediction", "low", "high"]
    np.testing.assert_allclose(before.filter(same)[answers], after.filter(same)[answers], atol=1e-6)


def test_the_printed_error_foretells_the_error_on_new_rows(ridge, beers):
    new = at.evaluate(beers.test, trained=[ridge]).entry("text").scores.mse.value
    expected = ridge.evaluation.entry("text").scores.mse
    assert expected.low * 0.9 < new < expected.high * 1.1
    answers = ridge.predict(beers.test)
    assert new == pytest.approx(((answers["prediction"] - answers["rating"]) ** 2).mean(), rel=0.01)


@pytest.mark.parametrize(
    "columns", [["text", "rating"], ["user", "item", "rating"], ["aroma", "taste", "rating"]]
)
def test_rows_that_a_model_learned_from_are_left_out_and_counted(beers, columns, tmp_path):
    old = beers.train[:300].select(columns)
    new = beers.test.join(beers.train, ["user", "item"], "anti")[:200].select(columns)
    at.train(old, holdout=0).save(tmp_path / "old.model")
    evaluation = at.evaluate(pl.concat([old, new]), trained=[tmp_path / "old.model"])
    assert (evaluation.left_out, evaluation.rows) == (300, 200)
    with pytest.raises(at.InputError, match="learned from each"):
        at.evaluate(old, trained=[tmp_path / "old.model"])


def test_a_leaderboard_keeps_kinds_of_evidence_apart(beers):
    evaluation = at.evaluate(beers.train, ["ridge", "bayes", "offsets"], alpha=2, folds=3)
    listed = {c.evidence: [entry.model for entry in c.entries] for c in evaluation.comparisons}
    assert listed == {"text": ["ridge", "bayes"], "history": ["offsets"]}
    assert evaluation.rows == 5000


def test_a_file_name_is_never_scored_as_a_review(ridge, beers, tmp_path):
    beers.test.write_csv(tmp_path / "new.csv")
    assert ridge.predict(Path(tmp_path / "new.csv")).height == beers.test.height
    with pytest.raises(at.OptionError, match="Path"):
        ridge.predict("new.csv")


@pytest.mark.parametrize("call", [at.evaluate, at.insights])
def test_a_negative_seed_is_refused(beers, call):
    with pytest.raises(at.OptionError, match="seed must be"):
        call(beers.train, seed=-1)
