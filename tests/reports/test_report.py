import json
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste._core.figures import Chart, Section, Series, Skipped, Table
from aftertaste.reports import Report
from aftertaste.studies.results import DataSummary, StudyResults


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def studied(*figures):
    data = DataSummary("<b>set</b>", 10, 10, 2, 2, "1 to 5", 3.0, 1.0, synthetic=False)
    sections = [Section("one", "<b>title</b>", "<b>finding</b>", list(figures), "<b>source</b>")]
    return StudyResults([data], False, 0, sections, [Skipped("two", "Two", "`<b>why</b>`")], {})


@pytest.fixture(scope="module")
def reviews():
    return at.generate(2500, words=25)


@pytest.fixture(scope="module")
def model(reviews):
    return at.train(reviews, "ridge")


@pytest.fixture(scope="module")
def report(model, reviews):
    return at.report(model, reviews=reviews)


def test_a_model_gets_every_section_and_the_figures_of_its_evaluation(report, model):
    assert [s.name for s in report.sections if s.name not in ("contradictions", "suspicious")] == [
        *("leaderboard", "calibration", "activity", "words", "examples", "themes", "drivers"),
        *("by-item", "by-maker", "by-style", "by-calendar year", "data"),
    ]
    answers = model.evaluation.predictions
    miss = (answers["rating"] - answers["prediction"]).abs().mean()
    assert f"by {miss:.2f} on average" in report.summary[1]
    against_actual = report.sections[1].figures[0]
    assert sum(against_actual.counts) == answers.height
    means = against_actual.series[0].values
    assert np.average(means, weights=against_actual.counts) == pytest.approx(
        answers["rating"].mean()
    )


def test_error_by_activity_matches_a_direct_count(report, model, reviews):
    table = reviews.table.with_columns(written=pl.len().over("user")).with_row_index("row")
    answers = model.evaluation.predictions.join(table.cast({"row": pl.Int64}), on="row")
    errors = answers.filter(pl.col("written").is_between(10, 29))
    chart = report.sections[2].figures[0]
    expected = ((errors["prediction"] - errors["rating"]) ** 2).mean() ** 0.5
    assert chart.series[0].values[chart.x.index("10–29")] == pytest.approx(expected)


def test_samples_are_highlighted_by_the_model_itself(report, model):
    quote = report.sections[4].quotes[0]
    assert quote.prediction == pytest.approx(model.predict(quote.text)["prediction"][0])


def test_the_page_is_small_self_contained_and_labelled_synthetic(report, tmp_path):
    report.save(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    page = Page(html)
    links = [v for _, given in page.tags for k, v in given.items() if k.endswith(("href", "src"))]
    assert all(link.startswith(("#", "data:")) for link in links)
    assert len(html) < 1_000_000
    assert "Synthetic data." in page.text


def test_json_and_the_notebook_hold_the_same_results(report, tmp_path):
    report.save(tmp_path / "report.JSON")
    saved = json.loads((tmp_path / "report.JSON").read_text(encoding="utf-8"))
    assert saved["summary"] == report.summary
    items = next(section for section in saved["sections"] if section["name"] == "by-item")
    assert items["league"]["places"][0]["name"] in Page(report.html).text
    assert Page(report._repr_html_()).tags[0][1]["srcdoc"] == report.html


def test_what_does_not_apply_is_listed_with_its_reason(model, tmp_path):
    model.save(tmp_path / "model")
    assert "loaded from a file" in Page(at.report(at.load(tmp_path / "model")).html).text
    bare = at.generate(80, words=0).table.select("user", "item", "rating")
    made = at.report(at.train(bare, "offsets"), reviews=bare)
    reasons = {skipped.name: skipped.reason for skipped in made.skipped}
    assert reasons["text"] == "The reviews have no text."
    assert reasons["maker"] == "There is no maker column."
    assert isinstance(at.report(model.evaluation), Report)


def test_other_reviews_than_the_evaluated_are_refused(model):
    with pytest.raises(at.OptionError, match="not the reviews"):
        at.report(model, reviews=at.generate(2500, seed=1, words=0))
    with pytest.raises(at.OptionError, match="not from str"):
        at.report("reviews.csv")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["bars", "ranking", "lines", "heatmap"])
def test_labels_stay_text_in_every_kind_of_chart(kind):
    labels = ["<b>x</b>", "$a^$ or $5", "啤酒\x00"]
    series = [Series("_<b>", [1, None, 3], [0, None, 2], [2, None, 4]), Series("b", [1.5, 2, 3])]
    chart = Chart(kind, "<b>", "$\\frac$ <b>", "</svg><b>", labels, series, [5, 50, 500], "<b>")
    table = Table("<b>", ["<b>", '"><b>'], [["<b>" * 30, float("nan")]], "<b>")
    html = at.report(studied(chart, table)).html
    drawn = Page(html[html.index("<svg") : html.index("</svg>")]).text
    assert all(label in drawn for label in ("<b>x</b>", "$a^$ or $5", "啤酒", "_<b>"))
    assert [tag for tag, _ in Page(html).tags].count("b") == 1  # the masthead's


def test_long_texts_and_tables_do_not_swell_the_page():
    table = Table("Long", ["text"], [["word " * 5000]] * 2000)
    page = at.report(studied(table)).html
    assert len(page) < 200_000
    assert "1,850 more rows" in page
