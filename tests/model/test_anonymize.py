from pathlib import Path

import numpy as np
import polars as pl
import pytest

import aftertaste as at


@pytest.fixture(scope="module")
def table(beers):
    """300 items, each with its own maker, that one person rated twice and at random."""
    rating = pl.Series(np.random.default_rng(0).integers(1, 6, 300), dtype=pl.Float64)
    lone = beers.train[:300].with_columns(
        item=pl.format("lone {}", pl.int_range(300)),
        maker=pl.format("small {}", pl.int_range(300)),
        rating=rating,
        aroma=rating,
    )
    again = lone.with_columns(pl.col("time") + pl.duration(days=400), text=pl.lit(None, pl.String))
    return pl.concat([lone, again, beers.train[300:2500]]).drop("item_name")


@pytest.mark.parametrize("name", ["blend", "factors", "ridge", "item-neighbors"])
def test_an_item_that_one_person_rated_does_not_give_the_rating_away(table, name, beers):
    model = at.train(table, name, holdout=0)
    shared, lone = model.without_histories(), table[:300]

    def leak(model, column):
        predictions = model.predict(lone.select(column, "time"))["prediction"]
        return np.corrcoef(predictions, lone["rating"])[0, 1] if predictions.std() > 1e-6 else 0

    assert leak(model, "item") > 0.6
    assert abs(leak(shared, "item")) < 0.2
    if shared.can_recommend:
        menu = shared.recommend(n=300, candidates=lone["item"].to_list(), aspect="aroma")
        assert abs(menu.join(lone, on="item").select(pl.corr("prediction", "rating")).item()) < 0.2
    rows = beers.test.select("item")
    assert np.corrcoef(*(m.predict(rows)["prediction"] for m in (model, shared)))[0, 1] > 0.85


def test_a_released_model_hides_its_rarely_rated_items_too():
    model = at.load(Path(__file__).parent / "released/format-1-offsets.model")
    items = model.find_items(n=100)
    predictions = model.without_histories().predict(items.select("item"))["prediction"]
    assert predictions.filter(items["ratings"] < 3).n_unique() == 1
    assert predictions.filter(items["ratings"] >= 3).n_unique() > 1
