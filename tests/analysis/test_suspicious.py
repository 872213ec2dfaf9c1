from datetime import datetime, timedelta

import polars as pl
import pytest

import aftertaste as at

SPAM = "Simply the finest drink that money can buy, so order a whole case from our shop today."


@pytest.fixture(scope="module")
def table():
    return at.generate(3000, words=80).table.select("user", "item", "time", "rating", "text")


def flagged(table, kind):
    return at.insights(table, by="month", themes="zzz").suspicious.filter(kind=kind)


def test_honest_reviews_are_left_alone(table):
    found = at.insights(table, themes="zzz")
    assert found.suspicious.height == 0
    assert found.cautions == []


def test_copies_are_listed_with_their_spread(table):
    texts = table["text"].clone().scatter([5, 50, 500], [SPAM, SPAM, SPAM + " Cheers!"])
    copied = flagged(table.with_columns(text=texts), "copied text")
    assert copied["row"].to_list() == [5, 50, 500]
    users = table["user"].gather([5, 50, 500]).n_unique()
    assert f"by {users} users have the same text" in copied["reason"][0]


@pytest.mark.parametrize(("rating", "listed"), [(1.0, 30), (None, 0)])
def test_a_burst_is_suspicious_only_if_its_ratings_are_unusual(table, rating, listed):
    burst = (
        table.filter(item="b0")
        .head(30)
        .with_columns(
            user="new" + pl.int_range(30).cast(pl.String),
            time=pl.Series([datetime(2019, 5, 7) + timedelta(hours=n) for n in range(30)]),
            rating=pl.coalesce(pl.lit(rating), "rating"),
            text=None,
        )
    )
    found = flagged(pl.concat([table, burst]), "burst")
    assert (found["row"] >= 3000).sum() == listed
    assert found["time"].dt.week().is_in([19]).all()
    assert all(
        f"{len(found)} reviews of b0 came in 2019-W19" in reason for reason in found["reason"]
    )


def test_a_reviewer_who_marks_upside_down_is_found_and_a_harsh_one_is_not(table):
    rating, user = pl.col("rating"), pl.col("user")
    marked = pl.when(user == "u9").then(6 - rating).when(user == "u8").then((rating - 2).clip(1))
    found = flagged(table.with_columns(rating=marked.otherwise(rating)), "inverted scale")
    assert set(found["user"]) == {"u9"}


def test_a_whole_file_upside_down_gets_a_caution(table):
    found = at.insights(table.with_columns(rating=6 - pl.col("rating")), themes="zzz")
    assert "upside down" in at.report(found).cautions[0]
