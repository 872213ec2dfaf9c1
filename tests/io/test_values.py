import random
from datetime import datetime

import polars as pl
import pytest

from aftertaste.data.scale import Scale
from aftertaste.errors import InputError
from aftertaste.io import clean_text, read
from aftertaste.io.clean.dates import parse_times
from aftertaste.io.clean.values import parse_amount, parse_rating

RATINGS = {
    "13/20": (13, 20), "4,5": (4.5, None), "4.5 out of 5 stars": (4.5, 5), "92 pts": (92, None),
    "★★★★☆": (4, 5), "★★★½": (3.5, None), "3½": (3.5, None), "3 1/2": (3.5, None), "85%": (85, 100),
    "4,0 von 5 Sternen": (4, 5), "Rated 3 out of 5": (3, 5), "Five stars": (5, None),
    "90-92": (91, None), "great": None, "3/0": None, "2021-03-04": None, "4 5": None,
}  # fmt: skip
AMOUNTS = {
    "$1,299.00": 1299, "1.299,00 €": 1299, "5,4 %": 5.4, "1,299": 1299, "USD 12": 12, "-3.5": -3.5,
    "1 299,50": 1299.5, "10-15": None, "1.2.3": None, "cheap": None, "$1.2k": 1200, "2kg": 2,
}  # fmt: skip
NOON = [
    "2021-03-04T12:00:00Z", "2021-03-04T14:00:00+02:00", "2021/03/04 12:00", "1614859200",
    "1614859200000", "March 4, 2021 at 12:00 PM", "4. März 2021 12:00", "4 mars 2021 à 12:00",
    "Thu Mar 04 04:00:00 -0800 2021", "Thu, 04 Mar 2021 12:00:00 GMT", "04-Mar-21 12:00",
    "Reviewed in Spain on March 4th, 2021 12:00", "44259.5", "2021-03-04 12:00:00.000",
]  # fmt: skip


def test_ratings_and_amounts_as_people_write_them():
    assert {text: parse_rating(text) for text in RATINGS} == RATINGS
    assert {text: parse_amount(text) for text in AMOUNTS} == AMOUNTS
    assert parse_amount("1.299", decimal_comma=True) == 1299


def test_dates_in_the_usual_spellings():
    times, day_first = parse_times(pl.Series([*NOON, "soon", "2021-13-45", "0001-01-01"]))
    assert times.to_list() == [datetime(2021, 3, 4, 12)] * len(NOON) + [None] * 3
    assert day_first is None


def test_one_date_settles_the_order_of_the_whole_column(read_text, small_blocks):
    rows = "rating,date\n" + "4,03/04/2021\n" * 100
    assert read_text(rows + "4,25/12/2021\n").table["time"][0] == datetime(2021, 4, 3)
    assert read_text(rows + "4,12/25/2021\n").table["time"][0] == datetime(2021, 3, 4)
    assert read_text(rows, dates="day-first").table["time"][0] == datetime(2021, 4, 3)
    with pytest.raises(InputError, match=r"03 April 2021 or 04 March 2021.*dates="):
        read_text(rows).for_training()


def test_markup_goes_and_ordinary_signs_stay():
    texts = {
        "One<br/><br />two <a href='x'>link</a>": "One\ntwo link",
        "caf&eacute; &amp;amp; &#8217;": "café & ’",
        "UPDATED: FEB 19, 2003 Still good": "Still good",
        " <p> </p>": None,
    } | {same: same for same in ("<3 it", "a < b and c > d", "a<b but b>c", "R&D; <sigh>")}
    assert clean_text(pl.Series(list(texts))).to_list() == list(texts.values())


def scale_of(ratings, **options):
    return read(pl.DataFrame({"rating": ratings}, strict=False), **options)


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [
        ([2, 3, 4], (1, 5, 1)),
        ([0.5, 3, 4.5], (0.5, 5, 0.5)),
        ([3, 7, 9], (1, 10, 1)),
        ([0, 7, 9], (0, 10, 1)),
        ([84, 91, 97], (80, 100, 1)),
        ([62, 91, 97], (50, 100, 1)),
        ([12, 35, 97], (0, 100, 1)),
        (["3/20", "4/20"], (1, 20, 1)),
        ([-2, -1, 0, 2] * 60, (-2, 2, 1)),
        ([0, 1] * 20, (0, 1, 1)),
        ([1, 2, 4, 6, 7] * 60, (1, 7, 1)),
        ([3.17, 4.02, 2.55], (1, 5, None)),
    ],
)
def test_scales_snap_to_a_convention(ratings, expected):
    reviews = scale_of(ratings)
    assert reviews.schema.scale == Scale(*expected)
    assert not reviews.reading.left_out


@pytest.mark.parametrize(("usual", "stray"), [([1, 3, 5], 45), ([1, 3, 5], -1), ([80, 90, 100], 9)])
def test_a_stray_is_reported_and_does_not_stretch_the_scale(usual, stray):
    reviews = scale_of([*usual * 4, stray])
    assert reviews.schema.scale == Scale(usual[0], usual[-1], 1)
    assert reviews.table["rating"][-1] is None
    assert (reviews.reading.left_out[0].lines, reviews.reading.left_out[0].examples) == (
        [13],
        [str(stray)],
    )


def test_unrated_spellings_and_a_given_scale():
    reviews = scale_of(
        ["4", "", "N/A", "-", "Null", "0", "skip", "2"], missing=[0, "Skip"], scale=(0, 10)
    )
    assert reviews.table["rating"].to_list() == [4, *[None] * 6, 2]
    assert reviews.schema.scale == Scale(0, 10, 1, guessed=False)
    assert not reviews.reading.left_out


def test_a_scale_that_changes_stops_training_and_names_the_break(file_of):
    rng = random.Random(0)
    old = [f"{rng.choice([2, 3, 4, 4, 5])},2019-06-{day:02}\n" for day in range(1, 31)]
    new = [f"{rng.choice([6, 7, 8, 8, 10])},2020-01-{day:02}\n" for day in range(1, 31)]
    shuffled = file_of("rating,date\n" + "".join(rng.sample(old + new, 60)))
    with pytest.raises(InputError, match="ends at 5 until about 2020-01-01, and at 10 after"):
        read(shuffled).for_training()
    files = [
        file_of("rating,date\n" + "".join(rows), f"{n}.csv") for n, rows in enumerate([old, new])
    ]
    with pytest.raises(InputError, match=r"ends at 5 in .*0\.csv, but at 10 in .*1\.csv"):
        read(files).for_training()
    assert len(read(shuffled, scale=(1, 10)).for_training()) == 60


def test_stated_tops_that_differ_are_converted_only_when_asked():
    ratings = ["4/5", "3/5", "5/5", "8/10", "5/10"]
    with pytest.raises(InputError, match=r"out of 5, but out of 10 at .*line 4"):
        scale_of(ratings).for_training()
    assert scale_of(ratings, scale=(1, 10)).for_training().table["rating"].to_list() == [
        8,
        6,
        10,
        8,
        5,
    ]


def test_low_ratings_on_one_scale_are_no_break():
    rng = random.Random(1)
    poor, usual = rng.choices([1, 1, 1, 2, 5], k=40), rng.choices(range(4, 11), k=200)
    assert not scale_of(poor + usual).reading.problems
    assert not scale_of(sorted(poor + usual)).reading.problems


def test_placeholder_and_absurd_dates_are_unknown_and_reported(read_text):
    days = [f"20{10 + n % 8}-03-14" for n in range(40)]
    odd = ["1970-01-01", "1969-12-31 19:00:00", "1900-01-01", "2108-03-14", "1918-03-14"]
    reviews = read_text("rating,date\n" + "".join(f"4,{day}\n" for day in days + odd))
    assert reviews.table["time"].is_null().to_list() == [False] * 40 + [True] * 5
    assert reviews.reading.left_out[0].lines == [42, 43, 44, 45, 46]


def test_a_slow_start_and_a_long_pause_keep_their_dates(read_text):
    years = [1998, 2003, *[2015, 2016] * 200, 2020]
    reviews = read_text("rating,date\n" + "".join(f"4,{year}-06-14\n" for year in years))
    assert not reviews.table["time"].has_nulls()


def test_a_pandas_categorical_of_integers_is_a_label():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(
        {"rating": pd.Categorical([4, 2, 3]), "shop": pd.Categorical([7, None, 9])}
    )
    reviews = read(frame, features=["shop"])
    assert reviews.schema.features == {"shop": "label"}
    assert reviews.table.rows() == [(4, "7"), (2, None), (3, "9")]
