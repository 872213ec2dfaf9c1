"""What the default knows of English before it sees a file."""

import numpy as np
import polars as pl
import pytest

import aftertaste as at

PRAISE, BLAME = "Splendid and marvellous, a triumph.", "Horrid and abysmal, a disgrace."


@pytest.fixture(scope="module")
def small(beers):
    return at.train(beers.train[:100].select("text", "rating"), holdout=0)


def test_english_words_that_training_never_used_are_read(small, beers):
    assert not beers.train["text"].str.contains("(?i)splendid|triumph|horrid|abysmal").any()
    answers, usual = small.predict([PRAISE, BLAME]), small.predict({})["prediction"][0]
    assert answers["evidence"].to_list() == ["text", "text"]
    assert answers["prediction"][1] + 0.3 < usual < answers["prediction"][0] - 0.2


def test_gibberish_and_other_languages_stay_unfamiliar(small):
    answers = small.predict(
        ["zzyzx qwfp", "Die Farbe war hell, der Geschmack langweilig und schlecht"]
    )
    assert answers["evidence"].to_list() == ["none (unfamiliar text)"] * 2


def test_the_ratings_overrule_the_prior(beers):
    """On a scale where 1 is best, every expectation is wrong."""

    def error(sign):
        train, test = (
            t.select("text", rating=3 + sign * (pl.col("rating") - 3))
            for t in (beers.train[:1000], beers.test)
        )
        predictions = at.train(train, holdout=0).predict(test["text"])["prediction"]
        return np.mean((predictions - test["rating"]).to_numpy() ** 2)

    assert error(-1) < 1.1 * error(1)


@pytest.mark.parametrize("name", ["small", "blend"])
def test_negation_turns_a_word_over(name, request):
    model = request.getfixturevalue(name)
    denied, plain = model.predict(["Not watery, never boring.", "Watery, boring."])["prediction"]
    assert denied > plain + 0.3
    why = model.explain("Lovely aroma, but thin and not very fresh.")
    assert {word.text: word.contribution for word in why.words}["fresh"] < 0
