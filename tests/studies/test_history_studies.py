from datetime import datetime

import numpy as np
import polars as pl
import pytest

import aftertaste as at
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
    errors = {row[0]: row[1:3] for row in results["regressions"].figures[0].rows}
    own, papers = map(float, errors["linear"])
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
