import numpy as np
import polars as pl
import pytest

import aftertaste as at

CONTACT = " Write to zelda.quux@plugh.example or call 555-867-5309 on order 112-4567890-1234567."
PIECES = ["zelda", "quux", "plugh", "867", "5309", "4567890", "1234567"]


def words_in(state, found=None):
    """Every string that a model holds."""
    found = set() if found is None else found
    if isinstance(state, str):
        found.add(state)
    elif isinstance(state, dict | list | tuple):
        for part in [*state, *state.values()] if isinstance(state, dict) else state:
            words_in(part, found)
    elif hasattr(state, "__dict__"):
        words_in(vars(state), found)
    return found


@pytest.mark.parametrize(("name", "memory"), [("blend", None), ("ridge", None), ("ridge", "1GB")])
def test_no_vocabulary_holds_a_piece_of_a_contact_detail(beers, tmp_path, name, memory):
    signed = pl.when(pl.int_range(pl.len()) % 5 == 0).then(pl.col("text") + CONTACT)
    beers.train[:2500].with_columns(text=signed.otherwise("text")).write_csv(tmp_path / "r.csv")
    words = words_in(at.train(tmp_path / "r.csv", name, memory=memory, holdout=0))
    assert "write" in words
    assert words.isdisjoint(PIECES)


@pytest.mark.parametrize("name", ["ridge", "bayes"])
def test_a_streamed_model_is_the_one_trained_in_memory(beers, tmp_path, name):
    aspects = list(at.generate(10).schema.aspects)
    stock = pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.lit("Keine Bewertung verfasst."))
    table = beers.train[:2500].with_columns(
        text=stock.otherwise("text"), rating=pl.mean_horizontal(aspects)
    )
    table.drop("user").write_csv(path := tmp_path / "r.csv")
    streamed, in_memory = at.train(path, name, memory="1GB"), at.train(path, name)
    assert any("formula" in note for note in streamed.evaluation.notes)
    streamed.save(tmp_path / "streamed")
    in_memory.save(tmp_path / "in_memory")
    assert (tmp_path / "streamed").read_bytes() == (tmp_path / "in_memory").read_bytes()
    with pytest.raises(at.InputError, match="learned from each"):
        at.evaluate(path, trained=[streamed])


@pytest.mark.parametrize("change", ["{} ... More", "Verified purchase: {}"])
def test_near_copies_of_learned_rows_are_not_scored_as_new(beers, ridge, change):
    copies = beers.train[:200].select("rating", text=pl.format(change, "text"))
    new = beers.test[:200].select("rating", "text")
    assert at.evaluate(pl.concat([copies, new]), trained=[ridge]).left_out > 170
    assert at.evaluate(new, trained=[ridge]).left_out <= 2


def test_a_model_with_no_fingerprints_says_that_it_cannot_check(beers, ridge):
    notes = at.evaluate(beers.train[:200], trained=[ridge.without_histories()]).notes
    assert any("cannot" in note for note in notes)


@pytest.mark.parametrize("name", ["bayes", "svm"])
@pytest.mark.parametrize("holdout", [0, 0.1])
def test_a_classifier_of_quarter_points_predicts_no_higher_than_they_are(beers, name, holdout):
    lowered = np.random.default_rng(0).random(5000) < 0.5
    table = beers.train.select("text", rating=pl.col("rating") - pl.Series(lowered * 0.25))
    answers = at.train(table[:3000], name, holdout=holdout).predict(table[3000:])
    assert abs((answers["prediction"] - answers["rating"]).mean()) < 0.06


@pytest.mark.parametrize("name", ["blend", "ridge"])
def test_a_model_with_no_evidence_is_refused(name):
    table = pl.DataFrame({"rating": [1, 2, 3, 4, 5] * 10, "zq": ["a", "b"] * 25})
    with pytest.raises(at.InputError, match=r"'zq'.*text="):
        at.train(table, name)
    assert (
        at.train(table.select("rating"), "mean").predict(table.select("zq"))["prediction"][0] == 3
    )


def test_a_table_with_no_usable_column_gets_no_predictions(ridge, tmp_path):
    table = pl.DataFrame({"zq": ["good", "thin"]})
    table.write_csv(tmp_path / "new.csv")
    for rows in table, tmp_path / "new.csv":
        with pytest.raises(at.InputError, match=r"'zq'.*text="):
            ridge.predict(rows)
    assert ridge.predict(table, text="zq")["evidence"].to_list() == ["text", "text"]
