import polars as pl
import pytest

from aftertaste.text.stated_scores import states_score
from aftertaste.text.tokens import tokenize
from aftertaste.text.words import WordOptions, prepare


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("a solid 4/5 from me", "a solid from me"),
        ("8 out of 10, easily", ", easily"),
        ("Nine out of ten", ""),
        ("lovely 92 pts", "lovely"),
        ("lovely 92pts", "lovely"),
        ("worth 3.5 stars", "worth"),
        ("about 4.5 / 5", "about"),
        ("7,5/10", ""),
        ("rerated at 5/20", "rerated at"),
        ("taste: 4.25 | overall: 4", "taste : overall :"),
    ],
)
def test_scores_are_found_and_masked(text, masked):
    corpus = tokenize(pl.Series(["plain", text, None]))
    assert states_score(corpus).tolist() == [False, True, False]
    rest = prepare(corpus, WordOptions(mask_scores=True))
    assert " ".join(rest.words[word] for word in rest.joined().ids[1:]) == masked


@pytest.mark.parametrize(
    "text",
    [
        "a 1/2 inch head",
        "2/5 inch of foam",
        "1/5 of the glass",
        "bottled on 3/10",
        "best before: 10/20",
        "on 4/20",
        "bottled 4/20",
        "bottled in 4/20",
        "consumed 4/20",
        "expires: 9/20",
        "4/5/2019",
        "05/10",
        "a 50/50 blend",
        "a 1pt 9oz bottle",
        "4.5-5% abv",
        "9 out of 10 people",
        "appearance: 2 fingers of foam",
    ],
)
def test_dates_and_measures_are_not_scores(text):
    assert not states_score(tokenize(pl.Series([text]))).any()


def test_a_score_does_not_run_from_one_row_into_the_next():
    assert not states_score(tokenize(pl.Series(["had 4", "stars above", "overall", "5"]))).any()
