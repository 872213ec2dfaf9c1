"""What every learner promises."""

import functools
from contextlib import nullcontext
from dataclasses import fields

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import aftertaste as at
from aftertaste.learners.base import CrossValidation
from aftertaste.learners.registry import LEARNERS, learner_class, make_learner
from aftertaste.model.train_options import TrainOptions
from aftertaste.model.training_data import rated_rows
from aftertaste.text import tokens

NAMES = [name for name in LEARNERS if name not in ("encoder", "pretrained")]
R2_FLOORS = {"none": -0.2, "text": 0.5, "history": 0.38, "aspects": 0.84, "blend": 0.87}
R2_FLOORS |= {"least-squares": 0.33, "bayes": 0.44}
"""On generated reviews: by the learner's name, or else by its evidence."""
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
        assert name != "blend" or change == "ratings alone", error
        assert "=`" in str(error)
        return
    predictions = model.predict(beers.test[:20].drop("rating"))["prediction"]
    assert predictions.is_between(1, 5).all()
    if change == "equal ratings":
        np.testing.assert_allclose(predictions, 4, atol=0.11)


@pytest.fixture(scope="module")
def models(beers):
    table = beers.train[:2200].with_columns(user="person " + pl.col("user"))
    return functools.cache(lambda name: at.train(table, name, holdout=0))


@pytest.mark.parametrize("name", NAMES)
def test_planted_structure_is_learned(name, models, beers):
    rows = beers.test.with_columns(user="person " + pl.col("user"))
    learner, predictions = make_learner(name), models(name).predict(rows.drop("rating"))
    r2 = 1 - ((predictions["prediction"] - rows["rating"]) ** 2).mean() / rows["rating"].var()
    assert r2 > R2_FLOORS[name if name in R2_FLOORS else learner.evidence.label]


@pytest.mark.parametrize("name", NAMES)
def test_users_are_forgotten(name, models, beers, tmp_path):
    models(name).without_histories().save(tmp_path / "shared.model")
    assert b"person u" not in (tmp_path / "shared.model").read_bytes()
    rows, shared = beers.train[:50].drop("rating"), at.load(tmp_path / "shared.model")
    members, strangers = (
        shared.predict(rows.with_columns(user=prefix + pl.col("user")))["prediction"]
        for prefix in ("person ", "stranger ")
    )
    assert members.equals(strangers)


@pytest.mark.parametrize("name", NAMES)
def test_a_learner_can_do_what_it_declares(name, models, beers):
    learner, model = make_learner(name), models(name)
    row = beers.test.drop("rating").row(0, named=True)
    assert model.can_recommend == learner.can_rank
    with nullcontext() if learner.can_explain else pytest.raises(at.OptionError):
        assert model.explain(row).prediction == model.predict(row)["prediction"][0]


@pytest.mark.parametrize("name", NAMES)
def test_every_learner_fits_cross_fits_and_refits(name, beers):
    data, learner = rated_rows(at.read(beers.train[:300])), make_learner(name)
    seen = np.arange(300) < 250
    part = data.take(seen)
    previous = learner.cross_fit(part.features, part.ratings, CrossValidation())
    assert set(previous.out_of_fold[learner.evidence].rows) == set(range(250))
    for fitted in (
        learner.fit(data.features, data.ratings),
        learner.refit(previous, data.features, data.ratings, seen),
    ):
        assert fitted.predict(data.features).mean() == pytest.approx(data.ratings.mean(), abs=0.4)


def test_an_editor_knows_every_option():
    options = {field.name for name in LEARNERS for field in fields(learner_class(name))} - {"seed"}
    assert options | set(at.ReadOptions.__annotations__) == set(TrainOptions.__annotations__)
