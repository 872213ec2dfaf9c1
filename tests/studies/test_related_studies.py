import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.reports.export import to_frame
from aftertaste.studies import related


@pytest.fixture(scope="module")
def results(beers):
    return at.study(beers.train[:1200], only="related")


def errors(section):
    return dict(to_frame(section.figures[0]).select("model", "MSE").rows())


def test_every_study_runs_but_that_of_absent_tags(results):
    assert [s.name for s in results.sections] == [
        s.name for s in related.STUDIES if s.name != "html"
    ]
    for section in results.sections:
        assert all(len(to_frame(figure)) for figure in section.figures)


def test_each_kind_of_feature_beats_the_mean(results):
    for name, model in ("opinions", "opinions"), ("theme-counts", "theme and sentiment"):
        assert errors(results[name])[model] < 0.8 * errors(results[name])["mean"]
    aspects = to_frame(results["sentence-aspects"].figures[0])
    assert (aspects["of the default model"] < aspects["MSE of the mean"]).all()


def test_theme_counts_never_see_a_test_rating(beers):
    reviews = beers.train[:400].select("text", "rating")
    changed = reviews.with_columns(
        pl.concat([reviews["rating"][:320], reviews["rating"][320:].reverse()])
    )
    first, second = (
        at.study(each, only="theme-counts", split="first")["theme-counts"]
        for each in (reviews, changed)
    )
    assert first.figures[1] == second.figures[1] and errors(first) != errors(second)


@pytest.mark.parametrize("column", ["text", "Review Body"])
def test_html_tags_are_counted_before_they_are_stripped(column, tmp_path):
    random = np.random.default_rng(0)
    bold = random.random(300) < 0.5
    texts = [f"a <b>beer</b> {n}" if each else f"a beer {n}" for n, each in enumerate(bold)]
    reviews = pl.DataFrame({column: ["unrated", *texts], "rating": [None, *(2.0 + 2 * bold)]})
    reviews.write_csv(tmp_path / "tagged.csv")
    section = at.study(tmp_path / "tagged.csv", only="html")["html"]
    assert errors(section)["with tags"] < 0.5 * errors(section)["words and bigrams"]
    assert section.figures[1].rows[0] == ["emphasis", bold.sum(), 4, 2]
    assert "read again" in at.study(at.read(reviews), only="html").skipped[0].reason


@pytest.mark.parametrize("change", [0, 1])
def test_experts_are_described_only_if_they_differ(change):
    """With experience, the odd items gain and the even ones lose."""
    random = np.random.default_rng(0)
    user, item = np.divmod(np.arange(120 * 30), 30)
    day = random.integers(1000, size=len(user))
    rating = 5 + change * (item % 2 - 0.5) * day / 250 + random.normal(0, 0.5, len(user))
    time = pl.datetime(2020, 1, 1) + pl.duration(days=pl.Series(day))
    reviews = pl.DataFrame({"user": user, "item": item, "rating": rating}).with_columns(time=time)
    section = at.study(reviews, only="experience")["experience"]
    assert ("nothing sure" in section.finding) != change
    if change:
        assert all((gap > 0) == int(name) % 2 for name, gap, *_ in section.figures[2].rows)
