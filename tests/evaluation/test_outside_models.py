from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import aftertaste as at
from aftertaste.features.evidence import Evidence
from aftertaste.learners.base import Fitted, Learner
from aftertaste.learners.text import ridge as ours


@pytest.fixture(scope="module")
def rows(beers):
    table = beers.train[:2600].unique(["user", "item"], maintain_order=True)
    return table[:2100], table[2100:]


def squared_errors(evaluation, model):
    answers = evaluation.predictions.filter(model=model).sort("row")
    return ((answers["prediction"] - answers["rating"]) ** 2).to_numpy()


def test_an_estimator_predicts_what_it_would_alone_and_gaps_are_paired(rows):
    train, test = rows
    mine = make_pipeline(TfidfVectorizer(), Ridge())
    models = {"mine": mine, "weak": ("ridge", {"alpha": 300}), "ridge": "ridge"}
    found = at.evaluate(train, models, test=test)
    assert not hasattr(mine[-1], "coef_")
    alone = mine.fit(train["text"].to_list(), train["rating"]).predict(test["text"].to_list())
    given = found.predictions.filter(model="mine")["prediction"].to_numpy()
    assert np.isclose(given, alone.clip(1, 5), atol=1e-3).mean() > 0.97
    best, gap = found.entry("text"), found.entry("text", "weak").difference
    expected = stats.ttest_rel(squared_errors(found, "weak"), squared_errors(found, best.model))
    assert (gap.low, gap.high) == pytest.approx(tuple(expected.confidence_interval()), rel=0.01)
    assert best.difference.value == 0


def test_equal_models_have_no_winner(rows):
    found = at.evaluate(rows[0], {"a": "ridge:alpha=2", "b": ours.Ridge(alpha=2)}, split="time")
    assert (found.headline.winner, found.headline.tied) == (None, ["b"])
    assert "no clear difference between a and b" in at.report(found).summary[0]


def test_columns_decide_the_leaderboard_and_never_hold_the_rating(rows):
    ids = OneHotEncoder(handle_unknown="ignore"), ["user", "item"]
    models = {
        "ids": make_pipeline(make_column_transformer(ids), Ridge()),
        "both": make_pipeline(make_column_transformer(ids, (TfidfVectorizer(), "text")), Ridge()),
        "parts": (LinearRegression(), {"columns": ["aroma", "taste"]}),
        "classes": LogisticRegression(),
    }
    found = at.evaluate(rows[0], models, test=rows[1])
    assert {c.entries[0].model: c.evidence for c in found.comparisons} == {
        "ids": "history",
        "both": "text+history",
        "parts": "aspects",
        "classes": "text",
    }
    assert all(c.entries[0].scores.r2.low > 0 for c in found.comparisons)
    with pytest.raises(at.OptionError, match="cannot be given 'rating'"):
        at.evaluate(rows[0], (Ridge(), {"columns": ["rating"]}))
    with pytest.raises(at.OptionError, match="failed on a frame of 'user'"):
        at.evaluate(rows[0], (Ridge(), {"columns": ["user"]}))


@dataclass(frozen=True)
class FittedMedian(Fitted):
    value: float

    def predict(self, features):
        return np.full(len(features), self.value)


class Median(Learner):
    evidence = Evidence.TEXT

    def fit(self, features, target):
        return FittedMedian(np.median(target))


@pytest.mark.parametrize(("model", "held"), [(Ridge(), "Ridge"), (Median(), "FittedMedian")])
def test_a_model_that_needs_pickle_predicts_but_is_not_saved(rows, model, held, tmp_path):
    trained = at.train(rows[0], model)
    assert trained.predict(rows[1])["prediction"].is_between(1, 5).all()
    with pytest.raises(at.OutputError, match=f"holds a {held}, which only pickle"):
        trained.save(tmp_path / "mine.model")
    assert not list(tmp_path.iterdir())


def test_one_of_our_learners_as_an_object_is_saved_under_its_name(rows, tmp_path):
    at.train(rows[0], ours.Ridge(alpha=2), holdout=0).save(tmp_path / "a.model")
    model = at.load(tmp_path / "a.model")
    assert (model.name, model.settings) == ("ridge", {"alpha": 2})


def test_a_test_set_stays_whole_and_is_never_learned_from(rows):
    train, test = rows
    clean, leaky = (at.train(t, "ridge", test=test) for t in (train, pl.concat([train, test[:50]])))
    assert (leaky.rows, leaky.evaluation.rows) == (train.height, test.height)
    assert "50 reviews that the test set repeats" in leaky.evaluation.notes[0]
    assert leaky.evaluation.entry("text").scores.mse == clean.evaluation.entry("text").scores.mse
    assert "activity" in [each.name for each in at.report(clean).skipped]
    with pytest.raises(at.InputError, match="in the test set too"):
        at.evaluate(train, "ridge", test=train)


@pytest.mark.parametrize("folds", [None, 2])
def test_exported_splits_and_predictions_make_a_round_trip(rows, folds, tmp_path):
    first = at.evaluate(rows[0], "ridge", folds=folds, export_splits=tmp_path)
    answers = []
    for path in tmp_path.glob("test*.parquet"):
        train = path.with_name(path.name.replace("test", "train"))
        assert not {*pl.read_parquet(train)["row"]} & {*pl.read_parquet(path)["row"]}
        answers.append(
            at.train(train, "ridge", holdout=0).predict(path).select("row", "prediction")
        )
    theirs = pl.concat(answers).sample(fraction=1, shuffle=True, seed=0)
    found = at.evaluate(rows[0], "ridge", folds=folds, predictions={"theirs": theirs})
    entry, expected = found.entry("text", "theirs"), first.entry("text").scores.mse.value
    assert entry.scores.mse.value == pytest.approx(expected, rel=0.02)
    assert not entry.has_intervals
    with pytest.raises(at.InputError, match="no prediction for 1 of"):
        at.evaluate(rows[0], "ridge", folds=folds, predictions=theirs[1:])


def test_predictions_in_the_test_sets_order_are_scored_and_others_refused(rows):
    train, test = rows
    perfect = test.select("rating", prediction="rating")
    found = at.evaluate(train, "ridge", test=test, predictions={"oracle": perfect})
    assert (found.headline.winner, found.entry("text").scores.mse.value) == ("oracle", 0)
    assert "ridge's 90% interval" in at.report(found).sections[1].finding
    for file, words in [
        (perfect.reverse(), "does not line up"),
        (perfect[1:], "predictions for"),
        (perfect.with_columns(prediction=pl.lit("n/a")), "not numbers"),
    ]:
        with pytest.raises(at.InputError, match=words):
            at.evaluate(train, "ridge", test=test, predictions=file)


def test_reviews_with_nothing_to_learn_from_are_refused(rows):
    with pytest.raises(at.InputError, match="too few rated rows have any"):
        at.evaluate(rows[0].select("rating"))


def test_the_command_compares_two_settings_and_exports_numbers(rows, command):
    at.write_table(rows[0], "train.csv")
    at.write_table(rows[1], "test.csv")
    models = "--model", "ridge", "--model", "ridge:alpha=300:ngrams=1,1"
    shown = command("evaluate", "train.csv", "--test", "test.csv", *models, "--export", "out")
    assert "From text, ridge has clearly the lowest error." in shown.out
    table = pl.read_csv("out/leaderboard.csv")
    assert table["Difference"][1] == pytest.approx(table["MSE"][1] - table["MSE"][0], abs=1e-12)


def test_the_report_gives_the_latest_error_and_auc(rows):
    liked = rows[0].with_columns(rating=(pl.col("rating") >= 4).cast(int))
    found = at.evaluate(liked, "ridge")
    report, latest = at.report(found), found.latest.entry("text").scores
    assert f"by {latest.mae.value:.2f} on the latest reviews" in report.summary[0]
    assert report.key_figures[3].value == f"{latest.auc:.3f}"
    table = report.sections[0].figures[-1]
    assert table.rows[0][table.columns.index("Log loss")] == latest.log_loss
