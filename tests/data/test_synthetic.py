import polars as pl
import pytest

from aftertaste.data.synthetic.generator import generate
from aftertaste.io import read


@pytest.fixture(scope="module")
def table():
    return generate(20_000).table


def mean_rating(table, words):
    return table.filter(pl.col("text").str.contains(words))["rating"].mean()


def test_the_seed_decides_and_the_schema_is_what_reading_finds():
    reviews = generate(500, seed=1)
    assert reviews.table.equals(generate(500, seed=1).table)
    assert not reviews.table.equals(generate(500, seed=2).table)
    assert read(reviews.labelled()).schema == reviews.schema


@pytest.mark.parametrize("words", [15, 50, 200])
def test_length_follows_the_option(words):
    texts = generate(1000, words=words).table["text"]
    assert texts.str.split(" ").list.len().mean() == pytest.approx(words, rel=0.1)


def test_words_follow_ratings_with_negation(table):
    assert (
        mean_rating(table, "delicious")
        > mean_rating(table, "not bad")
        > mean_rating(table, "awful")
    )
    assert mean_rating(table, "not disappointing") > mean_rating(table, "is disappointing") + 1


def test_styles_have_their_words_seasons_and_appeal(table):
    stouts, lagers = (table.filter(pl.col("style").str.contains(s)) for s in ("Stout", "Lager"))
    assert stouts["text"].str.contains("coffee").mean() > 0.2
    assert not lagers["text"].str.contains("coffee").any()
    assert stouts["rating"].mean() > lagers["rating"].mean()
    summer = [each["time"].dt.month().is_between(6, 8).mean() for each in (stouts, lagers)]
    assert summer[1] > 2 * summer[0]


def test_activity_is_skewed_and_the_vocabulary_keeps_growing(table):
    for name in ("user", "item"):
        counts = table[name].value_counts()["count"]
        assert counts.max() > 5 * counts.median()
    sizes = [table["text"][:n].str.split(" ").explode().n_unique() for n in (2_000, 20_000)]
    assert sizes[1] > 3 * sizes[0]


def test_themes_add_remarks_and_one_complaint_multiplies():
    plain, themed = generate(4000).table, generate(4000, themes=True).table
    assert themed.drop("rating", "text").equals(plain.drop("rating", "text"))
    assert themed["text"].str.starts_with(plain["text"]).all()
    lost = (plain["rating"] - themed["rating"]).alias("lost")
    by_era = themed.with_columns(lost).group_by(late=pl.col("time").dt.year() >= 2020)
    early, late = by_era.agg(pl.mean("lost")).sort("late")["lost"]
    assert late - early == pytest.approx(0.3 * 1.5, abs=0.08)
