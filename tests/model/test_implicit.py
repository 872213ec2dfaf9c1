import numpy as np
import polars as pl
import pytest

import aftertaste as at


@pytest.fixture(scope="module")
def purchases():
    """Each of 300 people buys six things from one of five shelves."""
    random = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"shelf{user % 5} thing{thing}")
        for user in range(300)
        for thing in random.permutation(20)[:6]
    ]
    return pl.DataFrame(rows, ["user", "item"], orient="row")


@pytest.fixture(scope="module")
def model(purchases):
    return at.train(purchases)


def test_who_bought_what_is_enough_to_recommend(model, purchases):
    bought = purchases.filter(user="u2")["item"]
    lists = [
        model.recommend("u2", 5),
        model.recommend(n=5, ratings=bought.to_frame()),
        model.without_histories().recommend(n=5, ratings=bought.to_frame()),
        model.similar(bought[0], 5),
        next(model.recommend_all(5)).filter(user="u2"),
    ]
    for listed in lists:
        assert listed["item"].str.starts_with("shelf2").all()
        assert listed["prediction"].null_count() == 5
    assert not set(lists[0]["item"]) & set(bought)
    assert lists[0]["reason"].str.starts_with("because you chose shelf2").all()


def test_a_menu_is_ranked_by_what_they_are_likely_to_choose(model):
    menu = model.recommend("u2", candidates=[f"shelf{shelf} thing0" for shelf in range(5)])
    assert menu["item"][0] == "shelf2 thing0"


def test_it_predicts_no_rating_and_says_why(model, purchases):
    for ask in (
        lambda: model.predict({"user": "u2"}),
        lambda: model.explain(user="u2"),
        lambda: model.recommend("u2", rank_by="rating"),
        lambda: model.describe(user="u2"),
        lambda: model.update(purchases),
    ):
        with pytest.raises(at.AftertasteError, match="no ratings"):
            ask()
    with pytest.raises(at.InputError, match="no rating column"):
        at.train(purchases, "ridge")


def test_the_commands(purchases, command):
    purchases.write_csv("orders.csv")
    trained = command("train", "orders.csv", "-o", "orders.model")
    assert "who chose what" in trained.err
    assert "shelf2" in command("recommend", "orders.model", "--user", "u2").out
    described = command("describe", "orders.model", "--item", "shelf2 thing0")
    assert (described.code, "no ratings" in described.err) == (1, True)
