"""What every learner promises."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import aftertaste as at
from aftertaste.learners.registry import LEARNERS
from aftertaste.text import tokens

NAMES = [name for name in LEARNERS if name != "encoder"]
ODD_ROWS = [
    {},
    {"text": ""},
    {"text": "zzyzx qwerty"},
    {"user": "stranger", "item": "unheard of"},
    {"user": "u1"},
    {"item": "b1", "time": "2099-01-01"},
    {"aroma": 4},
    {"style": "Cider", "abv": 1e6},
]


@pytest.mark.parametrize("name", NAMES)
def test_the_contract(name, beers, tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "SHARD_BYTES", 20_000)
    model = at.train(beers.train[:2200], name, holdout=0, threads=2)
    rows = beers.test[:300].drop("rating")
    answers, odd = model.predict(rows), model.predict(ODD_ROWS)

    for frame in answers, odd:
        low, prediction, high = frame.select("low", "prediction", "high").to_numpy().T
        assert ((low >= 1) & (low <= prediction) & (prediction <= high) & (high <= 5)).all()
    assert beers.test["rating"][:300].is_between(answers["low"], answers["high"]).mean() > 0.82
    assert odd["evidence"][0] == "none"

    alone = model.predict(rows.row(7, named=True))["prediction"][0]
    assert alone == pytest.approx(answers["prediction"][7], abs=1e-4)

    model.save(tmp_path / "saved.model")
    assert_frame_equal(at.load(tmp_path / "saved.model").predict(rows), answers, check_exact=True)

    at.train(beers.train[:2200], name, holdout=0, threads=1).save(tmp_path / "again.model")
    assert (tmp_path / "again.model").read_bytes() == (tmp_path / "saved.model").read_bytes()


AWKWARD = {
    "one user": lambda table: table.with_columns(user=pl.lit("me")),
    "one item": lambda table: table.with_columns(item=pl.lit("x")),
    "equal ratings": lambda table: table.with_columns(rating=4.0),
    "no text": lambda table: table.with_columns(text=pl.lit("")),
    "text on five rows": lambda table: table.with_columns(
        text=pl.when(pl.int_range(pl.len()) < 5).then("text")
    ),
    "no repeated word": lambda table: table.with_columns(
        text=pl.format("w{}", pl.int_range(pl.len()))
    ),
    "NaN and infinity": lambda table: table.with_columns(
        abv=pl.Series(np.resize([np.nan, np.inf, 5], len(table))),
        aroma=pl.Series(np.resize([np.nan, -np.inf, 3, 4], len(table))),
    ),
    "ratings alone": lambda table: table.select("rating"),
    "twelve rows": lambda table: table[:12],
}


@pytest.mark.parametrize("change", AWKWARD)
@pytest.mark.parametrize("name", NAMES)
def test_awkward_tables_give_an_answer_or_a_clear_error(name, change, beers):
    table = AWKWARD[change](beers.train[:60])
    try:
        model = at.train(table, name, holdout=0)
    except at.InputError as error:
        assert name != "blend", error
        assert "--" in str(error)
        return
    predictions = model.predict(beers.test[:20].drop("rating"))["prediction"]
    assert predictions.is_between(1, 5).all()
    if change == "equal ratings":
        np.testing.assert_allclose(predictions, 4, atol=0.11)
