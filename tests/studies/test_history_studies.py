from datetime import datetime

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.reports.export import to_frame
from aftertaste.studies import history
from aftertaste.studies.history import aspect_regressions


@pytest.fixture(scope="module")
def table():
    """Taste sets the rating, which rises with ABV and is a point higher in 2021."""
    random, rows = np.random.default_rng(0), 900
    user, item = np.divmod(random.permutation(30 * 40)[:rows], 40)
    late, strong = random.random(rows) < 0.7, item % 2
    taste = (2 + late + strong + random.normal(0, 0.5, rows)).round().clip(1, 5)
    return pl.DataFrame(
        {
            "user": user,
            "item": item,
            "abv": 4.5 + 4 * strong,
            "time": [datetime(2020 + each, 6, 1) for each in late],
            "aroma": random.integers(1, 6, rows),
            "taste": taste,
            "rating": 4 * taste - random.integers(2, size=rows),
        }
    )


@pytest.fixture(scope="module")
def results(table):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(aspect_regressions, "_TREES", (3, 10))
        return at.study(table, only=["history"], scale=(1, 20))


def test_every_study_runs(results):
    assert [section.name for section in results.sections] == [s.name for s in history.STUDIES]


def test_trends(table, results):
    late = table.filter(pl.col("time").dt.year() == 2021)
    assert results["years"].figures[0].series[0].values == [900 - len(late), len(late)]
    overall = results["aspects-by-year"].figures[0].series[0]
    assert overall.values[1] == pytest.approx(late["rating"].mean() / 20)
    assert "highest at 8–9 and lowest at 4–5" in results["aspects-by-abv"].finding


def test_regressions(results):
    errors, weights = map(to_frame, results["regressions"].figures)
    own, papers = errors.filter(model="linear").select("MSE", "MSE on the paper's scale").row(0)
    assert weights["weight"].to_list() == pytest.approx([0, 4, -0.5], abs=0.15)
    assert "sub-ratings" in results["regressions"].finding
    assert errors.filter(model="mean")["low"][0] > 0 == errors["difference"].min()
    assert own == pytest.approx(0.25, abs=0.03)
    assert papers == pytest.approx(own / 400, abs=1e-5)
    assert results["leave-out"].finding.startswith("Leaving out taste")


def test_neighbours(results):
    nearest, answers = results["one-user"].figures
    assert len(nearest.rows) == 5
    assert all(shared >= 10 for _, _, shared in nearest.rows)
    assert all(1 <= row[-1] <= 5 for row in answers.rows)
    coverage = results["neighbors"].figures[1].series[0].values
    assert coverage == sorted(coverage)
    assert coverage[0] < coverage[-1]


def test_what_the_file_cannot_support_is_skipped(table):
    results = at.study(table[:200].select("user", "item", "rating"), only=["history"])
    assert [section.name for section in results.sections] == ["neighbors"]
    assert "10 items" in next(each for each in results.skipped if each.name == "one-user").reason
    strangers = table.select("user", "rating", item=pl.int_range(pl.len()))
    assert "too few items" in at.study(strangers, only="neighbors").skipped[0].reason


def test_the_papers_measure_leaves_out_the_fallback(table):
    section = at.study(table, only="neighbors", min_common=41)["neighbors"]
    covered, everything = map(to_frame, section.figures[3:])
    assert covered.row(0)[:3] == ("equation 7", 0, None) and "cover no test row" in section.finding
    assert "equation 7" not in everything["model"]
    assert set(section.figures[0].series[0].values) == {None}


def test_the_user_and_the_shared_items_can_be_chosen(table):
    section = at.study(table, only="one-user", neighbors_of="7", min_common=14)["one-user"]
    assert section.figures[0].title == "The nearest neighbours of 7"
    assert to_frame(section.figures[0])["shared items"].min() >= 14
    with pytest.raises(at.OptionError, match="nobody"):
        at.study(table, only="one-user", neighbors_of="nobody")


def test_splits(table):
    """Only the last tenth of the file is rated against its aspects."""
    taste = pl.Series(np.random.default_rng(0).integers(1, 6, 2000))
    rating = pl.when(pl.int_range(2000) < 1800).then(taste).otherwise(6 - taste)
    reviews = pl.select(taste=taste, aroma=taste.shuffle(0), rating=rating)
    results = at.study(reviews, only="leave-out", split="first")
    expected = ((6 - 2 * taste[1800:]) ** 2).mean()
    assert to_frame(results["leave-out"].figures[1])["MSE"][0] == pytest.approx(expected, abs=1e-3)
    assert "neighbour's rating" in at.study(table, only="neighbors", split="user").skipped[0].reason
    with pytest.raises(at.InputError, match="time="):
        at.study(reviews, split="time")
