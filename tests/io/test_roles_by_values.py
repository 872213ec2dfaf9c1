"""Where names cannot tell a column's role, its values do."""

import numpy as np
import polars as pl
import pytest

from aftertaste.errors import InputError
from aftertaste.io import clean_rows, read, read_batches

ROWS = 60
RANDOM = np.random.default_rng(0)
STARS = RANDOM.integers(1, 6, ROWS).tolist()
HOTELS = [f"Hotel {'ABCDE'[n // 12]}" for n in range(ROWS)]


def sentences(words):
    return [" ".join(RANDOM.choice(words.split(), 6)) for _ in range(ROWS)]


TEXTS = sentences("room clean noisy staff small view warm late")
OTHERS = sentences("price cheap parking steep taxi early lift broken")
DAYS = [f"2023-03-{1 + n % 28:02}" for n in range(ROWS)]


def roles(**columns):
    return read(pl.DataFrame(columns)).reading.roles


def test_what_is_constant_within_an_item_is_neither_rating_nor_aspect():
    classes = [3 + n // 24 for n in range(ROWS)]
    found = roles(hotel=HOTELS, stars=classes, score=STARS, hotel_rating=classes)
    assert found == {"item": ["hotel"], "rating": ["score"]}
    assert "rating" not in roles(hotel=HOTELS, stars=classes, review=TEXTS)


def test_a_name_is_the_item_if_it_comes_in_runs_and_otherwise_the_user():
    assert roles(Name=HOTELS, rating=STARS, review=TEXTS)["item"] == ["Name"]
    people = [f"Guest {n % 25}" for n in range(ROWS)]
    assert roles(Name=people, rating=STARS, review=TEXTS)["user"] == ["Name"]


def test_a_headline_is_never_the_item_though_it_repeats():
    headlines = ["Love it", "Not bad", "Great", "Awful"] * 15
    assert roles(title=headlines, body=TEXTS, rating=STARS)["text"] == ["title", "body"]
    assert roles(title=HOTELS, body=TEXTS, rating=STARS)["item"] == ["title"]


def test_an_id_beats_a_name_and_some_names_are_nobody():
    assert roles(user=HOTELS, user_id=range(ROWS), rating=STARS)["user"] == ["user_id"]
    reviews = read(pl.DataFrame({"user": ["A Google user", "Ana"], "rating": [4, 2]}))
    assert reviews.table["user"].to_list() == [None, "Ana"]


def test_an_unknown_kind_of_item_is_found_by_its_id():
    found = roles(review_id=range(ROWS), lodge_id=[n % 7 for n in range(ROWS)], rating=STARS)
    assert found["item"] == ["lodge_id"]


def test_all_text_columns_are_text_but_no_copy_reply_or_verdict():
    found = roles(
        rating=STARS,
        content=TEXTS,
        clean_text=[text.upper() for text in TEXTS],
        parking_comments=OTHERS,
        reply_text=sentences("thank sorry again visit"),
        liked=["Yes", "No"] * 30,
        cons=[None, "Stairs"] * 30,
    )
    assert found["text"] == ["content", "parking_comments", "cons"]


@pytest.mark.parametrize("header", ["päivä,tykkäykset,arvosana,arvostelu\n", ""])
def test_values_settle_a_foreign_header_or_none(read_text, header):
    likes = [0, 0, 0, 2, 0, 7] * 10
    rows = zip(DAYS, likes, STARS, TEXTS, strict=True)
    table = read_text(header + "".join(",".join(map(str, row)) + "\n" for row in rows)).table
    assert table.columns == ["time", "rating", "text"]
    assert table["rating"].to_list() == STARS


def test_files_with_no_ratings_are_read_and_get_none():
    assert set(roles(user=HOTELS, item=DAYS, quantity=STARS)) == {"user", "item"}
    assert set(roles(review=TEXTS, version=STARS)) == {"text"}


def test_amazons_bare_ratings_may_have_the_item_first(read_text):
    row = read_text("B000052YAN,A2V608ILSK1M5R,4.0,1436745600\n").table.row(0)
    assert row[:2] == ("A2V608ILSK1M5R", "B000052YAN")


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("recommended", [True, False, True], [1, 0, 1]),
        ("Recommendation", ["Not Recommended", "Recommended"], [0, 1]),
        ("rating", ["👍", "👎"], [1, 0]),
        ("rating", ["Good", "Poor", "Very good", "Excellent"], [3, 1, 4, 5]),
        ("rating", ["Good", "Poor", "Very poor", "Excellent"], [4, 2, 1, 5]),
        ("rating", ["Strongly agree", "Disagree", "N/A"], [5, 2, None]),
        ("starRating", ["FIVE", "TWO"], [5, 2]),
        ("rating", ["1 звезда", "5 звёзд", "4 звезды", "2 дня назад"], [1, 5, 4, None]),
        ("rating", ["5 üzerinden 4", "5 üzerinden 2,5"], [4, 2.5]),
        ("rating", ["['4.0']", "['2.0']"], [4, 2]),
    ],
)
def test_ratings_in_words(name, cells, expected):
    assert read(pl.DataFrame({name: cells})).table["rating"].to_list() == expected


def test_a_model_reads_words_and_strengths_as_its_training_did():
    frame = pl.DataFrame({"rating": ["Very poor", "Good"], "abv": [0.05, 0.115]})
    reviews = read(frame)
    assert reviews.table.rows() == [(5, 1), (11.5, 4)]
    assert next(read_batches(frame[1:], like=reviews.schema)).clean.row(0) == (11.5, 4)
    assert clean_rows([{"abv": 0.115, "rating": "good"}], reviews.schema).row(0) == (11.5, 4)


def test_spam_is_left_out_except_from_a_file_to_predict():
    frame = pl.DataFrame({"state": ["published", "spam"], "rating": [4, 1], "body": ["a", "b"]})
    reviews = read(frame)
    assert len(reviews) == 1 and "spam" in reviews.reading.left_out[0].reason
    assert next(read_batches(frame, like=reviews.schema)).clean["text"].to_list() == ["a", "b"]


def test_ratings_alone_are_refused_with_the_unused_columns():
    with pytest.raises(InputError, match=r"'company'.*item="):
        read(pl.DataFrame({"company": HOTELS, "rating": STARS})).for_training()


def test_repeated_rows_do_not_make_facts_of_aspects():
    table = pl.DataFrame({"item": range(ROWS), "rating": STARS, "aroma": STARS[::-1]})
    assert list(read(pl.concat([table, table[:25]])).schema.aspects) == ["aroma"]
