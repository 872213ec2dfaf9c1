import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.learners.blend import trainer
from aftertaste.learners.blend.components import bag

HISTORY = ["user", "item", "maker", "style", "abv", "time"]
ASPECTS = ["appearance", "aroma", "palate", "taste"]
COLUMNS = {"text": ["text"], "history": HISTORY, "aspects": ASPECTS}


def error(model, table, columns):
    return ((model.predict(table.select(columns))["prediction"] - table["rating"]) ** 2).mean()


def test_more_evidence_gives_less_error_and_each_beats_its_simplest_part(blend, ridge, beers):
    text, history, both = (
        error(blend, beers.test, c) for c in (["text"], HISTORY, ["text", *HISTORY])
    )
    assert both < min(text, history)
    assert text < error(ridge, beers.test, ["text"])
    assert history < error(at.train(beers.train, "offsets", holdout=0), beers.test, HISTORY)


@pytest.mark.parametrize("kind", COLUMNS)
def test_missing_evidence_costs_nothing(blend, beers, kind):
    specialist = at.train(beers.train.select(*COLUMNS[kind], "rating"), holdout=0)
    assert error(blend, beers.test, COLUMNS[kind]) < 1.04 * error(
        specialist, beers.test, COLUMNS[kind]
    )


def test_each_row_names_its_evidence(blend):
    rows = [
        {"text": "Fine."},
        {"user": "u1", "item": "b1"},
        {"text": "Fine.", "user": "u1", "aroma": 4},
        {"text": "Fine.", "user": "stranger"},
        {"user": "u1", "item": "unheard of"},
        {"text": "  "},
    ]
    assert blend.predict(rows)["evidence"].to_list() == [
        "text",
        "history",
        "text+aspects+history",
        "text (new user)",
        "history (new item)",
        "none",
    ]


def test_an_item_brings_its_facts(blend, beers):
    rows = beers.train[:20]
    bare, full = (
        blend.predict(rows.select(c))["prediction"] for c in (["user", "item", "time"], HISTORY)
    )
    np.testing.assert_allclose(bare, full, atol=1e-6)


@pytest.mark.parametrize("level", [0.5, 0.9])
@pytest.mark.parametrize(
    "columns", [["text"], HISTORY, ["item"], ["aroma"], ["text", *HISTORY, *ASPECTS]]
)
def test_intervals_cover(blend, beers, columns, level):
    answers = blend.predict(beers.test.select(columns), level=level)
    covered = beers.test["rating"].is_between(answers["low"], answers["high"]).mean()
    # One aspect of four, or no user, is rarer in training than the cases that are calibrated.
    assert covered == pytest.approx(
        level, abs=0.04 if len(columns) > 1 or columns == ["text"] else 0.1
    )


def test_class_probabilities_are_calibrated(blend, beers):
    answers = blend.predict(beers.test.select("text"), probabilities=True)
    shares = answers.select("^p_.*$")
    np.testing.assert_allclose(shares.sum_horizontal(), 1)
    came_true = beers.test["rating"].to_numpy()[:, None] == [float(n[2:]) for n in shares.columns]
    bins = (shares.to_numpy() * 10).astype(int)
    for number in range(4):
        assert came_true[bins == number].mean() == pytest.approx(
            shares.to_numpy()[bins == number].mean(), abs=0.04
        )


def test_aspects_are_read_from_text(blend, beers):
    answers = blend.predict(beers.test.select("text"), aspect_scores=True)
    for name in ASPECTS:
        assert ((answers[f"predicted_{name}"] - beers.test[name]) ** 2).mean() < 0.7 * beers.test[
            name
        ].var()


def test_the_bag_network_takes_over_on_large_files(beers, ridge, monkeypatch):
    monkeypatch.setattr(bag, "MIN_ROWS", 1000)
    model = at.train(beers.train.select("text", "rating"))
    assert set(model.predictor.router.components) == {"bag", "rnn", "length"}
    assert error(model, beers.test, ["text"]) < error(ridge, beers.test, ["text"])
    why = model.explain(beers.test["text"][0])
    assert why.base + sum(w.contribution for w in why.words) + sum(
        why.parts.values()
    ) == pytest.approx(why.prediction)


def test_noise_is_called_noise_and_costs_little(beers):
    table = beers.train[:200].with_columns(pl.col("rating").shuffle(0))
    evaluation = at.train(table).evaluation
    assert any("not clearly better" in note for note in evaluation.notes)
    for comparison in evaluation.comparisons:
        assert (
            comparison.entries[0].scores.mse.value < 1.15 * comparison.baselines["mean"].mse.value
        )


def test_scores_too_good_to_trust_are_flagged(beers, blend):
    table = beers.train[:2000].with_columns(rating=pl.mean_horizontal(ASPECTS))
    table = table.with_columns(text=pl.format("{} {}/5", "text", pl.col("rating").round(1)))
    notes = " ".join(at.train(table, "mean").evaluation.notes)
    assert "state a score" in notes
    assert "formula" in notes
    assert blend.evaluation.notes == []


def test_the_shortcuts_for_large_files_cost_little(blend, beers, monkeypatch):
    """Fewer folds, no trigrams, a sample for the stackers, and fewer folds of history."""
    monkeypatch.setattr(trainer, "_FEWER_FOLDS", {1000: 3, 2000: 2})
    monkeypatch.setattr(trainer, "_STACKER_ROWS", 2500)
    monkeypatch.setattr(bag, "MIN_ROWS", 1000)
    monkeypatch.setattr(bag, "_TRIGRAM_TOKENS", 1000)
    model = at.train(beers.train)
    assert model.predictor.router.components["bag"].vocabulary.options.ngrams == (1, 2)
    for columns in ["text"], HISTORY, ["text", *HISTORY, *ASPECTS]:
        assert error(model, beers.test, columns) < 1.08 * error(blend, beers.test, columns)
        answers = model.predict(beers.test.select(columns))
        covered = beers.test["rating"].is_between(answers["low"], answers["high"]).mean()
        assert covered == pytest.approx(0.9, abs=0.04)
