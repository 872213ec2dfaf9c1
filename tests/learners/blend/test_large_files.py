"""What the default model does only for much text, tried on little."""

import polars as pl
import pytest

import aftertaste as at
from aftertaste.learners.blend.components import bag, text_model
from aftertaste.text import tokens


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(bag, "MIN_ROWS", 1000)
    monkeypatch.setattr(tokens, "SHARD_BYTES", 20_000)


def error(rows, beers, **options):
    predictions = at.train(rows, **options).predict(beers.test.select("text"))["prediction"]
    return ((predictions - beers.test["rating"]) ** 2).mean()


def test_a_file_sorted_by_rating_trains_as_well(beers):
    rows = beers.train.select("text", "rating")
    assert error(rows.sort("rating"), beers, holdout=0) < 1.04 * error(rows, beers, holdout=0)


def test_a_warm_refit_is_as_good_and_learns_the_words_of_the_latest_rows(beers, monkeypatch):
    rows = beers.train.select("text", "rating", "time").sort("time")
    latest = (pl.int_range(pl.len()) >= 4600) & (pl.col("rating") <= 3)
    rows = rows.with_columns(
        text=pl.col("text") + pl.when(latest).then(pl.lit(" zorp")).otherwise(pl.lit(""))
    )
    cold = error(rows, beers)
    monkeypatch.setattr(text_model, "_MANY_TOKENS", 0)
    model = at.train(rows)
    texts = beers.test["text"]
    plain, marked = (
        model.predict(each.to_list())["prediction"] for each in (texts, texts + " zorp")
    )
    assert ((plain - beers.test["rating"]) ** 2).mean() < 1.04 * cold
    assert marked.mean() < plain.mean() - 0.1
