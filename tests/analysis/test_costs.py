import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.analysis.mentions import parse_themes

THEMES = ["battery", "screen", "price", "login"]


def test_counts_and_costs_match_a_plain_regression(app_reviews):
    frame = app_reviews()
    themes = at.insights(frame).themes
    said = {
        (t, w): frame["text"].str.contains(f"{t} is {w}") for t in THEMES for w in ("bad", "good")
    }
    design = np.column_stack([*said.values(), np.ones(frame.height)])
    slopes = dict(zip(said, np.linalg.lstsq(design, frame["rating"])[0], strict=False))
    for row in themes.iter_rows(named=True):
        bad, good = said[row["theme"], "bad"], said[row["theme"], "good"]
        assert (row["complaints"], row["praise"]) == (bad.sum(), good.sum())
        assert (row["reviews"], row["share"]) == ((bad | good).sum(), (bad | good).mean())
        assert row["cost"] == pytest.approx(-slopes[row["theme"], "bad"] * bad.mean(), abs=1e-4)
    assert themes["theme"].to_list() == ["battery", "login", "screen", "price"]
    assert themes["clear"].to_list() == [True, True, True, False]
    assert themes["low"][0] < 0.2 < themes["high"][0]


def test_only_the_complaint_that_grew_is_rising(app_reviews):
    frame = app_reviews()
    found = at.insights(frame)
    rising = found.themes.drop_nulls("trend").row(named=True, by_predicate=pl.lit(True))
    assert (rising["theme"], rising["trend"]) == ("battery", "rising")
    late = frame.filter(pl.col("time").dt.to_string("%Y-%m") >= rising["since"])
    assert rising["later"] == pytest.approx(late["text"].str.contains("battery is bad").mean())
    assert found.trends.filter(theme="battery")["complaints"].sum() == rising["complaints"]


def test_rows_count_in_the_whole_table_and_contacts_are_masked(app_reviews, tmp_path):
    frame = app_reviews(300).with_columns(
        pl.col("text").str.replace("is bad", "is bad mail jo@example·com").str.replace("·", "."),
        rating=pl.when(pl.int_range(pl.len()) % 7 > 0).then("rating"),
    )
    frame = pl.concat([frame.head(1), frame]).with_columns(user=pl.lit("someone"))
    found = at.insights(frame, where={"App Version": "2.10"})
    found.export(tmp_path, "parquet")
    mentions, texts = pl.read_parquet(tmp_path / "mentions.parquet"), at.read(frame).table["text"]
    assert mentions["row"].min() > 150
    assert frame["rating"].gather(mentions["row"]).has_nulls()
    for row, start, end, theme, polarity, text in mentions.iter_rows():
        assert texts[row][start:end].startswith(
            f"The {theme} is {'bad' if polarity < 0 else 'good'}"
        )
        assert len(text) == end - start
    assert all(quote[:12] in texts[row] for row, quote in found.quotes["row", "text"].rows())
    assert "jo@" not in at.to_json(found.tables()) + at.report(found).html
    battery = found.themes.filter(theme="battery")
    assert found.passages("battery", -1)["row"].n_unique() == battery["complaints"].item()


def test_a_file_with_no_ratings_has_themes_and_changes_but_no_costs(app_reviews, command):
    frame = app_reviews().drop("rating")
    found = at.insights(frame)
    assert found.themes["cost"].count() == 0
    assert found.themes["complaints"].is_sorted(descending=True)
    assert found.comparisons[0].themes.filter("clear")["theme"].to_list() == ["battery"]
    frame.write_csv("unrated.csv")
    run = command("insights", "unrated.csv", "-o", "report.html", "--export", "tables")
    assert run.code == 0
    assert "Complaints about battery rose from" in run.out


def test_two_candidates_for_the_rating_are_not_taken_for_none(app_reviews):
    frame = app_reviews(100).select("text", stars=pl.lit(4), score=pl.int_range(100) % 5 + 1)
    frame = frame.with_columns(stars=pl.col("score").reverse())
    with pytest.raises(at.InputError, match="more than one column"):
        at.insights(frame)


def test_a_named_theme_keeps_its_name_even_if_nobody_mentions_it():
    found = at.insights(at.generate(300, themes=True), themes=["Shipping=delivery", "zzz"])
    reviews = dict(found.themes["theme", "reviews"].rows())
    assert set(reviews) == {"Shipping", "zzz"}
    assert reviews["Shipping"] > 20
    assert parse_themes(["a = b, c", "a=d", "e"]) == {"a": ["b", "c", "d"], "e": []}
    with pytest.raises(at.OptionError, match="NAME=word"):
        parse_themes("=b")


def test_a_sites_stock_text_is_no_mention_and_no_copy(app_reviews, command):
    stock = "The login is bad for guests, so this customer could leave a rating but no comment."
    frame = app_reviews(600)
    frame = frame.with_columns(text=frame["text"].scatter(range(0, 600, 4), stock))
    found = at.insights(frame)
    assert (found.mentions["row"] % 4 > 0).all()
    assert found.suspicious.is_empty()
    frame.write_csv("stock.csv")
    assert "150 rows repeat a stock text" in command("insights", "stock.csv").err
