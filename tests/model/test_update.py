import json
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste._core.serialization import encode
from aftertaste.errors import InputError
from aftertaste.model.anonymize import rarely_rated

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(scope="module")
def table():
    return at.generate(1500, words=20).table.sort("time")


@pytest.fixture(scope="module")
def old(table):
    return at.train(table[:1000], holdout=0)


@pytest.fixture(scope="module")
def new(old, table):
    return old.update(table[1000:1300])


def later(table, count, **values):
    """Rows for the most rated items, a day after all others."""
    items = table["item"].value_counts().sort("count", "item", descending=True)["item"][:count]
    columns = {"item": items.to_list(), "time": table["time"].max() + timedelta(days=1)}
    return pl.DataFrame(columns | values)


def predicted(model, rows, **options):
    return model.predict(rows, **options)["prediction"].to_numpy()


def test_it_reports_the_old_model_on_the_new_rows(old, new, table):
    rows = table[1000:1300]
    error = np.mean((predicted(old, rows.select("text")) - rows["rating"].to_numpy()) ** 2)
    assert new.rows == 1300
    assert new.evaluation.entry("text").scores.mse.value == pytest.approx(error)


def test_the_old_model_is_not_changed(old, table):
    before = {name: array.copy() for name, array in encode(old)[1].items()}
    old.update(table[1000:])
    for name, array in encode(old)[1].items():
        np.testing.assert_array_equal(array, before[name])


def test_rows_count_once(old, new, table):
    again = new.update(table[900:1300])
    assert (again.rows, again.evaluation) == (1300, None)
    overlapping = old.update(table[:1300])
    assert overlapping.evaluation.left_out == 1000
    np.testing.assert_allclose(
        predicted(overlapping, table[1300:]), predicted(new, table[1300:]), atol=1e-4
    )


def test_a_later_rating_of_the_same_item_replaces_the_earlier(old, table):
    user, item = table["user"][0], table["item"][0]
    model = old.update(later(table, 1, user=user, item=item, rating=1.0))
    assert model.rows == 1001
    assert model.describe(user=user).ratings == old.describe(user=user).ratings
    histories = model.recommender.histories
    items, ratings = histories.of_user(histories.users.positions[user])
    assert ratings[items == histories.items.positions[item]].tolist() == [1.0]


@pytest.mark.parametrize("learner", ["blend", "factors", "offsets"])
def test_new_users_are_learned(learner, old, table):
    model = old if learner == "blend" else at.train(table[:1000], learner, holdout=0)
    rows = [later(table, 12, user="fan", rating=5.0), later(table, 12, user="grump", rating=1.5)]
    model, item = model.update(pl.concat(rows)), table["item"][3]
    answers = model.predict([{"user": user, "item": item} for user in ("fan", "grump")])
    assert answers["evidence"].to_list() == ["history", "history"]
    assert answers["prediction"][0] > answers["prediction"][1] + 1
    assert set(model.recommend("fan", 20)["item"]).isdisjoint(rows[0]["item"])


def test_a_new_item_joins_the_lists_and_gets_a_profile(old, table, tmp_path):
    users = table["user"].unique(maintain_order=True)[:12].to_list()
    rows = later(table, 12, user=users, item="rauch", style="Rauchbier", rating=5.0)
    texts = [f"Wonderful campfire and bacon, {n}." for n in range(12)]
    old.update(rows.with_columns(text=pl.Series(texts))).save(tmp_path / "new.model")
    model = at.load(tmp_path / "new.model")
    assert model.recommend(n=1, find="campfire")["item"][0] == "rauch"
    assert model.recommend(n=1, style="Rauchbier")["item"][0] == "rauch"
    assert predicted(model, {"item": "rauch"}) > predicted(old, {"item": "rauch"}) + 0.3


def test_an_item_stays_hidden_until_three_people_have_rated_it(old, table):
    model, hidden = old, []
    for days, user in enumerate(["a", "a", "b", "c"]):
        row = later(table, 1, user=user, item="rare", rating=5.0)
        model = model.update(row.with_columns(pl.col("time") + timedelta(days=days)))
        hidden.append("rare" in rarely_rated(model.predictor, None)["item"])
    assert hidden == [True, True, True, False]
    assert model.without_histories().predictor.known.labels["user"].names == []


def test_intervals_widen_when_the_new_rows_are_noisier(old, new, table):
    noisy = old.update(table[1000:1300].with_columns(pl.col("rating").shuffle(0)))
    calm, wide = (m.predict(table[1300:].select("text", "time")) for m in (new, noisy))
    assert (wide["high"] - wide["low"]).mean() > 1.03 * (calm["high"] - calm["low"]).mean()


def test_intervals_widen_for_newcomers_when_they_alone_are_noisier(old, new, table):
    strangers = table[1000:1300].with_columns(user="new" + pl.col("user"))
    rows = pl.concat([table[1000:1300], strangers.with_columns(pl.col("rating").shuffle(0))])
    noisy, asked = old.update(rows.drop("text")), table[1300:].select("user", "item")

    def widening(rows):
        calm, wide = (m.predict(rows) for m in (new, noisy))
        return (wide["high"] - wide["low"]).mean() / (calm["high"] - calm["low"]).mean()

    assert widening(asked.with_columns(user=pl.lit("nobody"))) > 1.03 * widening(asked)


def test_the_mean_is_that_of_all_rows(table):
    model = at.train(table[:100], "mean", holdout=0).update(table[100:200])
    assert predicted(model, "Fine.")[0] == pytest.approx(table["rating"][:200].mean())


def test_rows_with_only_a_rating_or_with_no_rating(old, table):
    assert old.update(pl.DataFrame({"rating": [4.0]})).rows == 1001
    assert (
        old.update(table[1000:1010].with_columns(rating=pl.Series([4.0] + 9 * [None]))).rows == 1001
    )


def test_what_cannot_be_updated_says_why(old, table):
    with pytest.raises(InputError, match="without histories"):
        old.without_histories().update(table[1000:])
    with pytest.raises(InputError, match="cannot be updated: its learner"):
        at.train(table[:200], "bayes", holdout=0).update(table[1000:])
    with pytest.raises(InputError, match="scale"):
        old.update(table[1000:].with_columns(pl.col("rating") * 20))


@pytest.mark.parametrize("name", ["blend", "blend-features", "blend-networks", "factors"])
def test_a_model_of_format_1_is_updated(name, table):
    model = at.load(RELEASED / f"format-1-{name}.model")
    rows = later(table, 12, user="grump", rating=1.5, text="Thin, flat and stale.")
    asked = {"user": "grump", "item": table["item"][3]}
    updated = model.update(rows)
    assert updated.rows == model.rows + 12
    if "history" in model.evidence:
        assert predicted(updated, asked) < predicted(model, asked) - 0.3
        assert len(updated.recommend("grump", 3)) == 3


def test_offsets_of_format_1_say_what_they_lack(table):
    with pytest.raises(InputError, match="how many ratings each user and item had"):
        at.load(RELEASED / "format-1-offsets.model").update(later(table, 3, user="a", rating=2.0))


@pytest.mark.parametrize("shared", [False, True])
def test_a_newcomer_is_predicted_from_their_ratings(old, table, shared):
    model, row = old.without_histories() if shared else old, {"item": table["item"][3]}
    fan, grump = (dict.fromkeys(later(table, 12)["item"], rating) for rating in (5, 1.5))
    assert predicted(model, row, ratings=fan) > predicted(model, row, ratings=grump) + 1
    explanation = model.explain(row, ratings=grump)
    assert explanation.prediction == pytest.approx(predicted(model, row, ratings=grump)[0])
    assert explanation.parts["user"] < -0.2


def test_the_commands(old, table, command, tmp_path):
    old.save(tmp_path / "beer.model")
    table[900:1100].write_csv(tmp_path / "new.csv")
    result = command("update", "beer.model", "new.csv", "-o", "beer.model")
    assert "before the model learned" in result.out and "100 of them new" in result.err
    again = command("update", "beer.model", "new.csv", "-o", "beer.model", "--json")
    assert (json.loads(again.out)["rows"], json.loads(again.out)["added"]) == (1100, 0)
    assert command("update", "beer.model", "new.csv", "-o", "new.csv").code == 1
    assert (
        command("update", "beer.model", "new.csv", "-o", "beer.model", "--no-histories").code == 1
    )

    later(table, 12, rating=1.5).write_csv(tmp_path / "mine.csv")
    asked = "beer.model", "--item", table["item"][3], "--json"
    for name in ("predict", "explain"):
        mine, anyone = (command(name, *asked, *more) for more in (["--ratings", "mine.csv"], []))
        assert json.loads(mine.out)["prediction"] < json.loads(anyone.out)["prediction"] - 0.3
        assert command(name, *asked, "--ratings", "mine.csv", "--user", "u1").code == 1
