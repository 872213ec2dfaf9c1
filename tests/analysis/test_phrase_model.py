import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.analysis import phrase_model

FLIPPED = [11, 222, 333, 444]
THEME = "zzz"
"""No review mentions it, so these tests do not depend on how themes are found."""


@pytest.fixture(scope="module")
def apps():
    """Zorp is loved and often named. Version 2.1 crashes. Four ratings are upside down."""
    random = np.random.default_rng(0)
    filler = ["screen", "menu", "button", "list", "photo", "page", "account", "update", "tab"]
    rows = []
    for row in range(1500):
        app, version = random.choice(["zorp", "blim", "quax"]), random.choice(["1.5", "1.6", "2.1"])
        odds = {"lovely": 0.7 if app == "zorp" else 0.2, "fast": 0.3, "ugly": 0.2}
        odds["crashes"] = 0.6 if version == "2.1" else 0.05
        said = [word for word, odd in odds.items() if random.random() < odd]
        if row in FLIPPED:
            said = ["lovely", "fast"] if row % 2 else ["ugly", "crashes"]
        rating = 3 + sum({"lovely": 1, "fast": 1, "ugly": -1, "crashes": -1}[w] for w in said)
        rating += (app == "zorp") * (random.random() < 0.6)
        rating = (1 if row % 2 else 5) if row in FLIPPED else min(rating, 5)
        nickname = ["zorpy"] * (app == "zorp")
        text = ". ".join(random.permutation([*said, app, *nickname, *random.choice(filler, 4)]))
        rows.append({"item": app, "build": version, "rating": rating, "text": text})
    rows[0]["rating"] = rows[1]["text"] = None
    return pl.DataFrame(rows)


@pytest.fixture(scope="module")
def found(apps):
    return at.insights(apps, by=["item", "build"], themes=THEME)


def test_the_planted_words_are_the_strongest(found, apps):
    assert set(found.words["phrase"][:2]) == {"lovely", "fast"}
    assert set(found.words["phrase"][-2:]) == {"ugly", "crashes"}
    ugly = apps.filter(pl.col("text").str.contains("ugly")).drop_nulls()
    row = found.words.filter(phrase="ugly").row(0, named=True)
    assert (row["reviews"], row["mean_rating"]) == (
        ugly.height,
        pytest.approx(ugly["rating"].mean()),
    )


def test_a_group_gets_its_own_phrases_and_not_its_name_or_nickname(found):
    assert found.standings["item"].table.select("group", "lifts").row(0) == ("zorp", "lovely")
    sinks = dict(found.standings["build"].table.select("group", "sinks").iter_rows())
    assert sinks == {"1.5": None, "1.6": None, "2.1": "crashes"}


def test_upside_down_ratings_are_the_starkest_contradictions(found, apps):
    starkest = found.contradictions.head(len(FLIPPED))
    assert sorted(starkest["row"]) == FLIPPED
    assert starkest["text"].to_list() == apps["text"].gather(starkest["row"]).to_list()


def test_a_review_is_not_judged_by_a_model_that_learned_it():
    """Each text is noise, which only a model that has seen it could match to its rating."""
    random = np.random.default_rng(0)
    words = ["".join(letters) for letters in random.choice(list("bcdfghklm"), (600, 6))]
    texts = [" ".join(random.choice(words, 20)) for _ in range(200)]
    found = at.insights(pl.DataFrame({"text": texts, "rating": random.integers(1, 6, 200)}))
    assert found.contradictions is None
    assert "no better than" in found.skipped[-1].reason


def test_a_file_too_large_to_learn_whole_is_still_read_whole(apps, found, monkeypatch):
    monkeypatch.setattr(phrase_model, "LEARNED_BYTES", 40_000)
    monkeypatch.setattr(phrase_model, "_BATCH_BYTES", 30_000)
    sampled = at.insights(apps, by="build", themes=THEME)
    assert sorted(sampled.contradictions["row"][: len(FLIPPED)]) == FLIPPED
    assert (
        sampled.standings["build"]
        .phrases.drop("effect")
        .equals(found.standings["build"].phrases.drop("effect"))
    )


def test_the_marked_words_add_up_to_the_number_on_the_card(found):
    """Both come from the fold that left the review out, so all cards share a few intercepts."""
    cards = [*found.examples, *found.contradicting]
    inside = [card for card in cards if 1 < card.prediction < 5]
    bases = [card.prediction - sum(word.contribution for word in card.words) for card in inside]
    assert len(bases) >= 3
    assert np.ptp(bases) < 0.15


def test_threads_do_not_change_the_result(apps, found):
    assert at.to_json(
        at.insights(apps, by=["item", "build"], themes=THEME, threads=1)
    ) == at.to_json(found)


def test_synthetic_exports_are_labelled(tmp_path):
    for path in at.insights(at.generate(300), by="style").export(tmp_path / "new", "parquet"):
        assert "synthetic" in pl.read_parquet(path).columns


def test_the_command_prints_exports_and_reports(apps, found, tmp_path):
    apps.write_csv(tmp_path / "apps.csv")
    arguments = ["insights", "apps.csv", "--by", "build", "--export", "tables", "-o", "report.json"]
    command = [sys.executable, "-m", "aftertaste", *arguments, "--theme", THEME]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "By build: zorp" in printed.stdout
    assert "crashes" in printed.stdout
    assert pl.read_csv(tmp_path / "tables/contradictions.csv").height == found.contradictions.height
    assert pl.read_csv(tmp_path / "tables/standings-build.csv").height == 3
    assert "By build: zorp" in [
        s["title"] for s in json.loads((tmp_path / "report.json").read_text())["sections"]
    ]


def test_random_groups_get_no_phrases():
    table = at.generate(800, seed=1).labelled().select("rating", "text")
    shops = np.random.default_rng(0).integers(150, size=len(table))
    found = at.insights(table.with_columns(shop=pl.format("s{}", pl.Series(shops))), by="shop")
    assert found.words["clear"].sum() > 20
    assert found.standings["shop"].phrases.height <= 1
