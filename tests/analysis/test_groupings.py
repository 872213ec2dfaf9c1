from datetime import datetime

import polars as pl
import pytest

import aftertaste as at

TIMES = [
    datetime(2023, 12, 31),
    datetime(2024, 1, 1),
    datetime(2024, 3, 31),
    datetime(2024, 12, 30),
]
FRAME = pl.DataFrame(
    {
        "item": ["a", "b", "c", "d"],
        "time": TIMES,
        "rating": [1, 2, 4, 5],
        "genres": ["Drama|Comedy", "Drama", "Comedy|War|Comedy", None],
        "tags": [["x", "y"], ["y"], [], ["x"]],
        "town": ["Bath, UK", "Bath, UK", "Bend, US", "Bend, US"],
        "version": ["2.9", "2.10-beta", "10.0", "2.9"],
    }
)


def groups(by, frame=FRAME):
    (standings,) = at.insights(frame, by=by).standings.values()
    return standings.table["group", "mean"].rows()


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("week", [("2023-W52", 1), ("2024-W01", 2), ("2024-W13", 4), ("2025-W01", 5)]),
        ("quarter", [("2023-Q4", 1), ("2024-Q1", 3), ("2024-Q4", 5)]),
        ("calendar year", [("2023", 1), ("2024", 11 / 3)]),
        ("version", [("2.9", 3), ("2.10-beta", 2), ("10.0", 4)]),
    ],
)
def test_periods_and_versions_run_in_order(by, expected):
    assert groups(by) == expected


def test_a_list_counts_under_each_of_its_values_and_a_name_with_a_comma_is_no_list():
    assert dict(groups("genres")) == {"Drama": 1.5, "Comedy": 2.5, "War": 4}
    assert dict(groups("tags")) == {"x": 3, "y": 1.5}
    assert dict(groups("town")) == {"Bath, UK": 1.5, "Bend, US": 4.5}


def test_a_files_own_quarter_comes_before_the_calendars():
    own = FRAME.with_columns(quarter=pl.Series(["old town", "port"] * 2))
    assert dict(groups("quarter", own)) == {"old town": 2.5, "port": 3.5}


@pytest.mark.parametrize(
    ("where", "ratings"),
    [
        ({"genres": "comedy"}, [1, 4]),
        ({"item": ["a", "d"]}, [1, 5]),
        ({"rating": "2.."}, [2, 4, 5]),
        ({"version": "2.10..11"}, [2, 4]),
        ({"month": 2024, "town": "Bend, US"}, [4, 5]),
        ({"day": "..2024-03"}, [1, 2, 4]),
        ({"quarter": "2024-q1"}, [2, 4]),
    ],
)
def test_where_keeps_the_reviews_that_it_names(where, ratings):
    profile = at.insights(FRAME, where=where).profile
    assert (profile.rows, profile.mean) == (len(ratings), sum(ratings) / len(ratings))


@pytest.mark.parametrize("where", [{"month": "2024-Q1"}, {"town": "Bath"}, {"version": "2"}])
def test_a_value_that_no_review_has_is_refused(where):
    with pytest.raises(at.OptionError, match="No review has"):
        at.insights(FRAME, where=where)


def test_dated_ratings_are_enough():
    bare = FRAME.select("time", "rating", "town")
    assert list(at.insights(bare).standings) == ["month"]
