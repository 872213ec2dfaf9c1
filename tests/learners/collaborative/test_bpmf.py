from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from aftertaste.data.schema import Schema
from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.keys import MATCH
from aftertaste.learners.baselines import Offsets
from aftertaste.learners.collaborative.bpmf import BPMF, gibbs, vectors
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings, UserEmbedding
from aftertaste.parallel import use_threads

NOISE = 0.3


def features(table, **schema):
    return Dataset.of(table, Schema(**schema))


def fit(table, schema=None, **options):
    return BPMF(**options).fit(features(table, **schema or {}), table["rating"].to_numpy())


def error(fitted, table):
    return np.mean((fitted.predict(features(table)) - table["rating"].to_numpy()) ** 2)


def planted(rows=12_000, users=150, items=120):
    """Offsets, two factors, a maker's standing and noise. Users below 15 are thrice as noisy."""
    random = np.random.default_rng(0)
    user, item = np.divmod(random.permutation(users * items)[:rows], items)
    left, right = random.normal(0, 0.6, (users, 3)), random.normal(0, 0.6, (items, 3))
    rating = 5 + left[user, 0] + right[item, 0] / 4 + (left[user, 1:] * right[item, 1:]).sum(axis=1)
    rating += item % 4 + random.normal(0, NOISE, rows) * np.where(user < 15, 3, 1)
    table = pl.DataFrame({"user": user, "item": item, "maker": item % 4, "rating": rating})
    return table.with_columns(pl.exclude("rating").cast(pl.String))


@pytest.fixture(scope="module")
def table():
    return planted()


@pytest.fixture(scope="module")
def fitted(table):
    return fit(table[:10_000], sweeps=60)


def test_it_finds_planted_factors(table, fitted):
    training, test = table[:10_000], table[10_000:]
    offsets = Offsets().fit(features(training), training["rating"].to_numpy())
    unavoidable = NOISE**2 * (0.9 + 0.1 * 9)
    assert error(fitted, test) < 1.25 * unavoidable < error(offsets, test) / 1.5


def test_many_rows_get_the_answers_that_few_do(table, fitted):
    rows = table.with_columns(maker=pl.when(pl.int_range(pl.len()) % 7 > 0).then("maker"))
    parts, std = fitted.parts_and_uncertainty(features(rows))
    few_parts, few_std = fitted.parts_and_uncertainty(features(rows[-500:]))
    np.testing.assert_allclose(std[-500:], few_std, rtol=1e-6)
    for key, part in few_parts.items():
        np.testing.assert_allclose(parts[key][-500:], part, atol=1e-7)


def test_uncertainty_is_honest_and_personal(table, fitted):
    test = table[10_000:]
    std = fitted.parts_and_uncertainty(features(test))[1]
    squares = ((fitted.predict(features(test)) - test["rating"].to_numpy()) / std) ** 2
    noisy = test["user"].cast(int).to_numpy() < 15
    assert 0.8 < squares.mean() < 1.2
    assert std[noisy].mean() > 2 * std[~noisy].mean()
    assert fitted.parts_and_uncertainty(features(test.drop("user")))[1].mean() > std.mean()


def test_a_new_item_gets_its_makers_standing(fitted):
    new = pl.DataFrame({"item": ["new"] * 4, "maker": ["0", "1", "2", "3"]})
    np.testing.assert_allclose(fitted.predict(features(new)), [5, 6, 7, 8], atol=0.25)


def test_parts_and_explanations_add_up(table, fitted):
    rows = pl.concat([table[:2], table[:2].with_columns(user=pl.lit("x"), item=pl.lit("y"))])
    predictions = fitted.predict(features(rows))
    assert fitted.mean + sum(fitted.parts(features(rows)).values()) == pytest.approx(predictions)
    explained = [fitted.explain(features(rows[at])) for at in range(4)]
    assert [each.total for each in explained] == pytest.approx(predictions)
    assert MATCH in explained[0].parts
    assert not {"user", MATCH} & explained[3].parts.keys()


def test_threads_do_not_change_the_result(table, monkeypatch):
    monkeypatch.setattr(gibbs, "_RUN_ROWS", 500)
    monkeypatch.setattr(vectors, "_SHARD_COST", 2000)
    answers = []
    for threads in (1, 2):
        with use_threads(threads):
            answers.append(fit(table, sweeps=5).predict(features(table)))
    np.testing.assert_array_equal(*answers)


def test_items_rated_once_are_known_by_price_name_and_named_features():
    random, rows = np.random.default_rng(0), 1500
    price, reserve, cask = np.exp(random.normal(3, 1, rows)), *random.integers(2, size=(2, rows))
    table = pl.DataFrame(
        {
            "item": [f"Wine {n} {'Reserve' * r}" for n, r in enumerate(reserve)],
            "price": price,
            "serving": np.where(cask, "cask", "can"),
            "rating": np.log(price) + reserve + cask + random.normal(0, NOISE, rows),
        }
    )
    table[0, "item"] = None
    schema = {"features": {"serving": "label"}}
    predictions = fit(table[:1000], schema).predict(features(table[1000:], **schema))
    assert np.mean((predictions - table["rating"].to_numpy()[1000:]) ** 2) < 1.5 * NOISE**2


def test_a_users_mood_carries_into_the_future():
    random, rows = np.random.default_rng(0), 4000
    user, day = random.integers(40, size=rows), random.integers(1460, size=rows)
    rating = np.where(day > 730, user % 2, 1 - user % 2) + random.normal(0, NOISE, rows)
    times = [datetime(2020, 1, 1) + timedelta(int(each)) for each in day]
    fitted = fit(pl.DataFrame({"user": user.astype(str), "time": times, "rating": rating}))
    for time in (None, datetime(2030, 1, 1)):
        rows = pl.DataFrame({"user": ["0", "1"], "time": pl.Series([time] * 2, dtype=pl.Datetime)})
        np.testing.assert_allclose(fitted.predict(features(rows)), [0, 1], atol=0.25)


@pytest.mark.parametrize("columns", [["user"], ["item"], ["maker"], ["user", "item", "maker"]])
@pytest.mark.parametrize("rows", [1, 10, 3000])
@pytest.mark.parametrize("constant", [False, True])
def test_thin_data_gives_sane_answers(table, columns, rows, constant):
    thin = table[:rows].select(*columns, rating=pl.lit(4.0) if constant else "rating")
    fitted = fit(thin, sweeps=15)
    predictions = fitted.predict(features(table[-50:]))
    assert (thin["rating"].min() - 1 <= predictions).all()
    assert (predictions <= thin["rating"].max() + 1).all()
    assert np.isfinite(fitted.parts_and_uncertainty(features(table[-50:]))[1]).all()
    assert len(fitted.predict(features(table[:0]))) == 0


def test_a_user_embedding_gives_the_models_own_predictions(table, fitted):
    rows = table.filter(user="20")
    items = ItemEmbeddings.of(fitted, features(rows.drop("user")))
    embedding = UserEmbedding.of_user(fitted, fitted.encoder.labels["user"].positions["20"])
    np.testing.assert_allclose(embedding.predict(items), fitted.predict(features(rows)), atol=1e-4)


def test_a_new_user_is_folded_in_without_refitting(table):
    fitted, errors = fit(table.filter(pl.col("user").cast(int) < 140), sweeps=40), []
    for user in map(str, range(140, 150)):
        rows = table.filter(user=user)
        items, ratings = (
            ItemEmbeddings.of(fitted, features(rows.drop("user"))),
            rows["rating"].to_numpy(),
        )
        embedding = UserEmbedding.fold_in(fitted, items.take(np.arange(30)), ratings[:30])
        errors.append(np.mean((embedding.predict(items) - ratings)[30:] ** 2))
    assert np.mean(errors) < 1.6 * NOISE**2


def test_without_users_everyone_is_unknown(table, fitted):
    expected = fitted.predict(features(table.drop("user")))
    np.testing.assert_allclose(fitted.without_users().predict(features(table)), expected)


@pytest.mark.parametrize("options", [{"rank": -1}, {"rank": 64}, {"sweeps": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(OptionError):
        BPMF(**options)
