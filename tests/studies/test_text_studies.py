import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import aftertaste as at
from aftertaste._core.figures import Chart, Section, Series, Table
from aftertaste.cli import build_app
from aftertaste.cli.sections import show_section
from aftertaste.features.ids import Labels
from aftertaste.studies import experiment, text
from aftertaste.studies.text.name_masking import without_own_words
from aftertaste.studies.text.strongest_words import _example
from aftertaste.studies.text.subjects import style_groups
from aftertaste.text.tokens import tokenize


def planted(rows=600, good="superb", seed=0):
    """One word sets the rating, one the season and one the style. The rest is noise."""
    random = np.random.default_rng(seed)
    mood, style = random.integers(3, size=(2, rows))
    month = random.choice([1, 7], rows)
    noise = [
        "glass",
        "bottle",
        "head",
        "the",
        "a",
        "pours",
        "with",
        "colour",
        "nose",
        "finish",
        "of",
        "slowly",
    ]
    words = zip(
        np.array(["awful", "plain", good])[mood],
        np.where(month == 1, "snow", "beach"),
        np.array(["corn", "grapefruit", "coffee"])[style],
        map(" ".join, random.choice(noise, (rows, 8))),
        strict=True,
    )
    return pl.DataFrame(
        {
            "text": list(map(" ".join, words)),
            "rating": 2.0 * mood + 1,
            "style": np.array(["Pale Lager", "American IPA", "Oatmeal Stout"])[style],
            "item": [f"beer {n}" for n in 3 * random.integers(20, size=rows) + style],
            "month": month,
        }
    ).select(pl.exclude("month"), time=pl.datetime(2020, pl.col("month"), 15))


@pytest.fixture(scope="module")
def results():
    return at.study(planted(), only="text", compare={"other": planted(good="sublime", seed=1)})


def table(section, title):
    found = next(f for f in section.figures if isinstance(f, Table) and title in f.title)
    return {row[0]: dict(zip(found.columns, row, strict=True)) for row in found.rows}


def ranking(section, position=0):
    chart = [f for f in section.figures if getattr(f, "kind", "") == "ranking"][position]
    return dict(zip(chart.x, chart.series[0].values, strict=True))


def test_every_study_runs_and_gives_well_formed_figures(results):
    assert [section.name for section in results.sections] == [each.name for each in text.STUDIES]
    for figure in (figure for section in results.sections for figure in section.figures):
        if isinstance(figure, Table):
            assert {len(row) for row in figure.rows} == {len(figure.columns)}
        else:
            assert {len(series.values) for series in figure.series} == {len(figure.x)}


def test_numbers_are_numbers(results):
    tables = [f for section in results.sections for f in section.figures if isinstance(f, Table)]
    cells = [cell for each in tables for row in each.rows for cell in row[1:]]
    assert not [c for c in cells if isinstance(c, str) and re.fullmatch(r"[-+\d.,%]+", c)]


def test_noise_is_not_reported_as_a_finding():
    reviews = planted().with_columns(pl.col("text").shuffle(0), pl.col("time").shuffle(1))
    names = ["months", "bayes", "words", "class-words", "parts-of-speech", "seasons", "styles"]
    found = at.study(reviews, only=names)
    assert [each.name for each in found.skipped] == ["words"]
    for name, claim in {
        "months": "do not clearly differ",
        "bayes": "no clear best",
        "class-words": "No word is clearly typical",
        "parts-of-speech": "No part of speech",
        "seasons": "does not clearly tell",
        "styles": "does not clearly tell",
    }.items():
        assert claim in found[name].finding


def test_the_planted_words_are_found(results):
    assert next(iter(table(results["words"], "positive words"))) == "superb"
    word, facts = next(iter(table(results["words"], "negative words").items()))
    assert (word, facts["their mean rating"]) == ("awful", 1) and "awful" in facts["example"]
    for name, group, typical in [
        ("class-words", "5", "superb"),
        ("seasons", "winter", "snow"),
        ("styles", "IPA", "grapefruit"),
    ]:
        assert table(results[name], "words of each")[group]["most typical words"] == typical


def test_models_beat_their_baselines(results):
    assert (
        ranking(results["bayes"])["basic"]
        > 0.95
        > 0.5
        > ranking(results["bayes"])["most common class"]
    )
    penalties = ranking(results["regularisers"])
    assert penalties["lasso"] > 0.95 and penalties["lasso, penalty 1"] < 0.01
    tags = ranking(results["parts-of-speech"])
    assert tags["adjectives"] > 0.95 and tags["everything but those"] < 0.1


def test_balanced_classes_are_equal_in_the_test_rows(results):
    assert table(results["balanced"], "Accuracy of")["most common class"]["accuracy"] == 1 / 3
    assert list(table(results["balanced"], "by class")) == ["1", "3", "5"]


def test_comparison_tells_shared_words_from_own(results):
    assert "awful" in table(results["compare"], "negative")["all sets"]["the strongest"]
    assert table(results["compare"], "positive")["only other"]["the strongest"].startswith(
        "sublime"
    )


def test_southern_seasons_are_opposite():
    section = at.study(planted(200), only="seasons", southern=True)["seasons"]
    assert table(section, "words of each")["summer"]["most typical words"] == "snow"


def test_names_give_the_style_away_only_in_the_papers_set_up():
    reviews = planted().with_columns(item_name=pl.col("item").str.replace(" ", ""))
    reviews = reviews.with_columns(
        text=pl.format("{} {}", "item_name", "style").str.replace(r" \w+", "")
    )
    section = at.study(reviews, only="styles")["styles"]
    assert ranking(section, 0)["linear SVM"] > 0.95 and ranking(section, 1)["linear SVM"] < 0.7


def test_items_that_cannot_be_held_out_leave_the_papers_set_up():
    finding = at.study(planted(200).with_columns(item=pl.lit("x")), only="styles")["styles"].finding
    assert "the paper's set-up" in finding and "new items" not in finding


def test_each_review_loses_only_its_own_names():
    reviews = tokenize(pl.Series(["the Fox's best, like owls", "fox or owls", "fox"]))
    masked = without_own_words(reviews, tokenize(pl.Series(["The Fox", "Owl", None])))
    assert (
        " ".join(masked.words[w] for w in masked.joined().ids) == "the best , like owls fox or fox"
    )


def test_styles_match_whole_words_or_fall_back_to_the_most_common():
    beers = ["Pale Lager", "India Pale Ale", "Stout - Milk", "Principal Ale", "Stout Lager", None]
    assert style_groups(Labels.of(beers * 10))[1][:6].tolist() == [0, 1, 2, -1, -1, -1]
    wines = Labels.of(["Syrah"] * 10 + ["Merlot"] * 20 + ["Gamay"])
    assert style_groups(wines)[0] == ["Merlot", "Syrah"]


def test_masking_takes_away_what_stated_scores_give():
    reviews = planted(300).with_columns(text=pl.format("beer {}/5", pl.col("rating").cast(int)))
    errors = table(at.study(reviews, only="stated-scores")["stated-scores"], "error")["all"]
    assert errors["MSE as written"] < 0.1 and errors["MSE with scores masked"] > 2


def test_a_large_file_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(experiment, "MAX_ROWS", 200)
    assert "sample of 200 of 600" in at.study(planted(), only="bayes")["bayes"].figures[0].note


def test_studies_are_skipped_with_the_reason():
    names = ["ratings", "seasons", "bayes", "compare"]
    found = at.study(planted(30).select("text", "rating"), only=names)
    reasons = {each.name: each.reason for each in found.skipped}
    assert [section.name for section in found.sections] == ["ratings"]
    assert "time=" in reasons["seasons"] and "50" in reasons["bayes"]
    assert "compare=" in reasons["compare"]
    with pytest.raises(at.OptionError, match="Did you mean 'bayes'"):
        at.study(planted(30), only="bays")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "written", [pl.lit("..."), pl.format("w{}", pl.int_range(80)), pl.lit("ok")]
)
def test_text_that_says_nothing_breaks_no_study(written):
    found = at.study(planted(80).with_columns(text=written), only="text")
    assert len(found.sections) + len(found.skipped) == len(text.STUDIES)


def test_the_command_prints_tables_or_json(tmp_path):
    files = [str(tmp_path / name) for name in ("beer.csv", "wine.csv")]
    for seed, file in enumerate(files):
        planted(100, seed=seed).write_csv(file)
    command = ["study", "--compare", *files, "--only", "ratings", "--only", "compare"]
    printed = CliRunner().invoke(build_app(), command, catch_exceptions=False).stdout
    assert "The frequency of each class" in printed and "wine.csv" in printed
    data = json.loads(CliRunner().invoke(build_app(), [*command, "--json"]).stdout)
    assert [section["name"] for section in data["sections"]] == ["ratings", "compare"]
    assert [each["reviews"] for each in data["data"]] == [100, 100]
    exporting = [*command, "--export", str(tmp_path / "out"), "--format", "csv", "--split", "first"]
    CliRunner().invoke(build_app(), exporting, catch_exceptions=False)
    assert pl.read_csv(tmp_path / "out" / "ratings-2.csv")["reviews"].sum() == 100


def test_sections_print_every_kind_of_chart_and_keep_text_as_text(capsys):
    hostile = "[red]x[/red]\x1b[2J"
    chart = Chart("bars", hostile, "x", "y", [hostile, "b"], [Series("s", [-1.5, None])], [3, 4])
    charts = [replace(chart, kind=kind) for kind in ("bars", "ranking", "lines", "heatmap")]
    show_section(Section("name", hostile, hostile, charts))
    printed = capsys.readouterr().out
    assert printed.count("-1.500") == 4 and "[red]x[/red]" in printed and "\x1b" not in printed


def test_a_whole_run_prints_findings_and_each_reason_to_skip_once(command):
    at.write_table(at.generate(200).table.select("rating", "time"), "bare.csv")
    brief, whole = (command("study", "bare.csv", *more).out for more in ([], ["--details"]))
    assert "The mean rating is" in brief and brief.count("It needs review text") == 1
    assert "The frequency of each class" in whole and "The frequency of each" not in brief


def test_a_word_is_not_shown_by_a_review_that_denies_it():
    texts = pl.Series(["It wasn't horrible at all.", "Simply horrible.", "Not so horrible."])
    assert _example("horrible", texts, np.array([2.0, 1, 2]), False) == "Simply horrible."
