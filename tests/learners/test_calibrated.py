"""Intervals and fallbacks on rows that differ from the training rows."""

import numpy as np
import polars as pl
import pytest

import aftertaste as at

HISTORY = ["user", "item", "time"]


def coverage(model, rows):
    answers = model.predict(rows.drop("rating"))
    return rows["rating"].is_between(answers["low"], answers["high"]).mean()


@pytest.mark.parametrize("name", ["blend", "ridge"])
def test_text_that_cannot_be_read_gets_the_answer_for_no_text(name, beers, request):
    model, backwards = request.getfixturevalue(name), beers.test["text"][0][::-1]
    texts = ["lorem ipsum", "Dieses Bier ist absolut widerlich und ungenießbar", backwards]
    for given, evidence in ({}, "none"), ({"user": "u1", "item": "b1"}, "history"):
        answers = model.predict([given | {"text": text} for text in [None, *texts]])
        assert answers["evidence"].to_list() == [evidence, *[f"{evidence} (unfamiliar text)"] * 3]
        figures = answers.select("prediction", "low", "high").to_numpy()
        np.testing.assert_allclose(figures, figures[[0] * 4], atol=1e-6)


def test_ordinary_texts_are_read_in_full(blend, beers):
    assert (blend.predict(beers.test["text"])["evidence"] == "text").mean() > 0.98


def test_a_partly_unfamiliar_text_counts_in_part_and_its_explanation_adds_up(blend, beers):
    worst = beers.test.sort("rating")["text"][0]
    texts = [worst + " zzyzx" * count for count in range(0, 60, 2)]
    answers, usual = blend.predict(texts), blend.predict({})["prediction"][0]
    partly = answers.filter(evidence="text (unfamiliar text)")
    assert partly["prediction"].is_between(answers["prediction"][0], usual).all()
    assert answers["prediction"][-1] == usual
    why = blend.explain(partly["text"][0])
    total = why.base + sum(word.contribution for word in why.words) + sum(why.parts.values())
    assert (total, why.evidence) == (pytest.approx(why.prediction), "text (unfamiliar text)")


@pytest.mark.parametrize(
    "columns", [["aroma"], ["appearance"], ["taste", *HISTORY], ["item"], ["user"]], ids=str
)
def test_intervals_hold_with_little_evidence(blend, beers, columns):
    assert coverage(blend, beers.test.select(*columns, "rating")) == pytest.approx(0.9, abs=0.04)


def test_intervals_hold_for_new_users(blend, beers):
    rows = beers.test.select("rating", "item", "time", user="new " + pl.col("user"))
    assert coverage(blend, rows) == pytest.approx(0.9, abs=0.04)


@pytest.fixture(scope="module")
def drifting():
    """Each item's standing is a random walk, so the future is harder than the past."""
    random, rows, items = np.random.default_rng(0), 22_000, 400
    days, item = np.sort(random.integers(3300, size=rows)), random.integers(items, size=rows)
    walks = random.normal(0, 0.045, (3300, items)).cumsum(axis=0)
    return pl.DataFrame(
        {
            "user": random.integers(2000, size=rows),
            "item": item,
            "time": pl.Series(days + 14_000).cast(pl.Date),
            "rating": (50 + walks[days, item] + random.normal(0, 0.3, rows)).round(2),
        }
    )


@pytest.mark.parametrize("name", ["blend", "factors"])
def test_a_dated_file_is_scored_and_calibrated_on_its_latest_rows_too(drifting, name):
    past, future = drifting[:20_000], drifting[20_000:]
    model = at.train(past, name, scale=(0, 100))
    at_random, latest = (
        e.entry("history").scores.mse for e in (model.evaluation, model.evaluation.latest)
    )
    real = ((model.predict(future.drop("rating"))["prediction"] - future["rating"]) ** 2).mean()
    assert real > 1.5 * at_random.high
    assert latest.value == pytest.approx(real, rel=0.3)
    assert coverage(model, future) == pytest.approx(0.9, abs=0.04)


def test_the_command_prints_both_errors(beers, command):
    beers.train[:400].write_csv("reviews.csv")
    out = command("train", "reviews.csv", "-o", "m.model", "--model", "offsets").out
    assert "cross-validation at random" in out
    assert "On the latest reviews" in " ".join(out.split()) and "Latest MSE" in out
    undated = command(
        "train", "reviews.csv", "-o", "m.model", "--model", "offsets", "--ignore", "time"
    )
    assert "latest" not in undated.out


def test_the_default_is_no_worse_than_its_parts_on_sparse_ratings_that_crowd_the_top():
    random, rows = np.random.default_rng(0), 36_000
    user, item = random.integers(4000, size=rows), random.integers(2500, size=rows)
    liking = 5.2 + random.normal(0, 0.8, 4000)[user] + random.normal(0, 0.8, 2500)[item]
    rating = (liking + random.normal(0, 1.6, rows)).round().clip(1, 5)
    table = pl.DataFrame({"user": user, "item": item, "rating": rating})
    training, test = table[:30_000], table[30_000:]
    errors = {}
    for name in "offsets", "factors", "blend":
        model = at.train(training, name, holdout=0)
        predictions = model.predict(test.drop("rating"))["prediction"]
        errors[name] = ((predictions - test["rating"]) ** 2).mean()
    assert errors["blend"] < 1.005 * min(errors.values())
    assert np.polyfit(predictions, test["rating"], 1)[0] == pytest.approx(1, abs=0.1)
    assert coverage(model, test) == pytest.approx(0.9, abs=0.02)
