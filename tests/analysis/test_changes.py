import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.analysis import analyze
from aftertaste.analysis.changes import compare_groups
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.mentions import Mentions
from aftertaste.analysis.scope import Excerpt, Scope
from aftertaste.analysis.shifts import find_shifts
from aftertaste.reports.sections.changes import describe_comparison


def effects(comparison):
    return dict(comparison.parts["part", "effect"].rows())


def test_the_version_is_used_by_default_and_its_complaint_is_named(app_reviews):
    frame = app_reviews()
    found = at.insights(frame)
    (change,) = found.comparisons
    old, new = frame[:600], frame[600:]
    assert change.gap == pytest.approx(new["rating"].mean() - old["rating"].mean())
    assert sum(effects(change).values()) == pytest.approx(change.gap)
    assert change.themes["effect"].sum() == pytest.approx(effects(change)["themes"])
    (battery,) = change.themes.filter("clear").to_dicts()
    assert battery["low"] < -0.3 < battery["high"]
    assert battery["quote"] in frame["text"][battery["row"]] and battery["row"] >= 600

    shares = [side["text"].str.contains("battery is bad").mean() for side in (old, new)]
    error = np.sqrt(old["rating"].var() / 600 + new["rating"].var() / 600)
    sentence, size = at.report(found).summary[0], -change.gap
    assert sentence.startswith(
        f"Version 2.10 is down {size:.2f} ({size - 1.96 * error:.2f} to {size + 1.96 * error:.2f})"
    )
    assert f"battery rose from {shares[0]:.1%} to {shares[1]:.0%} of reviews" in sentence
    assert sentence.endswith("Nothing else moved the rating clearly.")
    praised, criticised = found.standings["App Version"].table["praised", "criticised"]
    assert (praised.count(), criticised.to_list()) == (0, [None, "battery"])


def test_new_complaints_may_cost_more_than_the_old_ones_did(app_reviews):
    frame = app_reviews(4000, battery=(0.2, 0.2))
    graver = (pl.int_range(4000) >= 2000) & (pl.int_range(4000) % 5 == 0)
    graver &= ~pl.col("text").str.contains("battery")
    worse = frame.with_columns(
        rating=pl.col("rating") - 3 * graver,
        text=pl.when(graver).then("The battery is bad. " + pl.col("text")).otherwise("text"),
    )
    planted = (worse["rating"] - frame["rating"])[2000:].mean()
    assert at.insights(worse).comparisons[0].themes["effect"][0] == pytest.approx(planted, rel=0.15)


def test_random_splits_are_called_noise(app_reviews):
    scope = Scope.of(Excerpt.of(at.read(app_reviews(600)), {}))
    themes, random = analyze.find_themes(scope.table), np.random.default_rng(0)
    mentions, alarms = Mentions.of(themes.mentions, themes.words, 600), 0
    for share in [0.5, 0.1] * 50:
        second = random.random(600) < share
        groups = Grouping.of("half", pl.Series(second).cast(pl.String))
        change = compare_groups(scope, mentions, groups, {"a": ~second, "b": second})
        alarms += not describe_comparison(change).endswith("that chance could explain.")
        assert change.clear or "no clear difference" in describe_comparison(change)
    assert alarms <= 6


def test_copies_of_one_review_are_not_many_witnesses(app_reviews):
    frame = app_reviews(battery=(0.05, 0.05))
    text = "The login is bad and I will tell everyone that I know about it for years. Avoid."
    copies = frame.tail(50).with_columns(text=pl.lit(text), rating=pl.lit(1.0))
    found = at.insights(pl.concat([frame, copies]))
    assert found.comparisons[0].gap < -0.3
    assert not found.comparisons[0].clear
    assert not found.comparisons[0].themes["clear"].any()
    assert found.quotes["text"].str.contains("tell everyone").sum() <= 1


def test_a_change_in_what_was_reviewed_is_put_down_to_the_mix():
    random = np.random.default_rng(0)
    late, quality = np.arange(4000) >= 2000, np.linspace(3, 7, 40)
    item = (40 * random.random(4000) ** np.where(late, 1.6, 1)).astype(int)
    frame = pl.DataFrame({"item": item, "rating": random.normal(quality[item], 0.5), "late": late})
    change = at.insights(frame, "late", compare=("false", "true"), scale=(0, 10)).comparisons[0]
    truth = quality[item[late]].mean() - quality[item[~late]].mean()
    assert effects(change)["mix of items"] == pytest.approx(truth, abs=0.03)
    assert change.parts.filter("clear")["part"].to_list() == ["mix of items"]


def test_a_sub_rating_takes_its_part():
    random = np.random.default_rng(0)
    shop = np.repeat(["north", "south"], 1000)
    food, service = random.normal(6, 1, 2000), random.normal(6 - (shop == "south"), 1)
    rating = random.normal(0.6 * food + 0.4 * service, 0.3)
    frame = pl.DataFrame({"shop": shop, "food": food, "service": service, "rating": rating})
    options = {"aspects": ["food=0:11", "service=0:11"], "scale": (0, 11)}
    change = at.insights(frame, "shop", compare=("North", "rest"), **options).comparisons[0]
    assert effects(change)["service"] == pytest.approx(-0.4, abs=0.05)
    assert change.parts.filter("clear")["part"].to_list() == ["service"]
    assert sum(effects(change).values()) == pytest.approx(change.gap)


def test_thin_and_mistyped_comparisons_say_so(app_reviews, command):
    app_reviews(200).write_csv("apps.csv")
    days = ["insights", "apps.csv", "--by", "day", "--compare", "2024-01-01"]
    assert "too few reviews to compare" in command(*days, "2024-02..").out
    assert "No review has '2031' as its day" in command(*days, "2031").err
    assert "holds the other" in command(*days, "2024-01").err
    assert "one --by" in command("insights", "apps.csv", "--compare", "1", "2").err
    assert "COLUMN=VALUE" in command("insights", "apps.csv", "--where", "rating<=2").err


def shifts_in(levels, seed, scatter=0.0):
    random = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(levels)), random.integers(2, 120, len(levels)))
    ratings = random.normal(random.normal(levels, scatter)[codes], 1).round().clip(1, 5)
    return [int(after[0]) for _, after in find_shifts(codes, ratings, np.arange(len(codes)))]


def test_a_step_and_a_dip_are_found_where_they_are():
    assert shifts_in([4.0] * 20 + [3.4] * 10, seed=0) == [20]
    assert shifts_in([4.0] * 10 + [2.5] * 2 + [4.0] * 10, seed=0) == [10, 12]


@pytest.mark.parametrize(
    ("levels", "scatter"), [([4.2] * 36, 0), ([4.0] * 36, 0.15), (np.linspace(3, 4, 36), 0)]
)
def test_noise_and_slow_drift_are_no_shifts(levels, scatter):
    assert sum(bool(shifts_in(levels, seed, scatter)) for seed in range(100)) <= 7


def test_a_shift_in_time_is_explained(app_reviews):
    found = at.insights(app_reviews(2400).drop("App Version"))
    (change,) = found.comparisons
    assert (change.a.label, change.b.label) == ("2024-01 to 2024-06", "2024-07 to 2024-12")
    assert change.themes.filter("clear")["theme"].to_list() == ["battery"]
    assert found.tables()["shifts"]["at"].to_list() == ["2024-07"]


@pytest.mark.parametrize("items", [1, 2, 5])
def test_a_few_items_do_not_soak_up_a_theme(app_reviews, items):
    frame = app_reviews().with_columns(item=pl.int_range(1200) % items)
    change = at.insights(frame, "App Version", compare=("2.9", "2.10")).comparisons[0]
    assert change.themes["effect"][0] == pytest.approx(-0.3, abs=0.06)
    assert change.parts.filter("clear")["part"].to_list() == ["themes"]


def test_thin_versions_join_the_yardstick(app_reviews):
    old = pl.format("1.{}", pl.int_range(1200) // 60)
    version = pl.when(pl.int_range(1200) < 600).then(old).otherwise(pl.lit("2.0"))
    (change,) = at.insights(app_reviews().with_columns(version.alias("App Version"))).comparisons
    assert (change.a.label, change.a.reviews, change.b.label) == ("1.6 to 1.9", 240, "2.0")


@pytest.mark.parametrize(("other", "joined"), [("charging", True), ("delivery", False)])
def test_a_complaint_in_the_words_of_two_close_themes_is_counted_once(app_reviews, other, joined):
    frame = app_reviews(2400, battery=(0.03, 0.33))
    reworded = pl.col("text").str.replace("battery", other)
    frame = frame.with_columns(
        text=pl.when(pl.int_range(2400) % 3 == 0).then(reworded).otherwise("text")
    )
    (change,) = at.insights(frame).comparisons
    themes = {row["theme"]: row for row in change.themes.to_dicts()}
    assert themes["battery"]["effect"] == pytest.approx(-0.3 if joined else -0.2, abs=0.04)
    assert themes[other]["counted_under"] == ("battery" if joined else None)
    assert ("battery (with charging) rose" in describe_comparison(change)) == joined
    assert change.themes["effect"].sum() == pytest.approx(effects(change)["themes"])
    (named,) = at.insights(frame, themes=["battery", other]).comparisons
    assert named.themes["counted_under"].count() == 0


def test_a_missing_column_is_blamed_on_the_option_that_names_it(app_reviews):
    with pytest.raises(at.InputError, match="'shop', which `where=` names"):
        at.insights(app_reviews(50), where={"shop": "north"})


def test_shorter_reviews_are_no_change_in_any_theme(app_reviews):
    frame = app_reviews(2400, battery=(0.15, 0.15))
    others = (
        app_reviews(2400, (0.15, 0.15), seed)["text"].str.replace_all("The ", f"The {prefix}")
        for seed, prefix in enumerate("xyz", start=1)
    )
    is_long = (pl.int_range(2400) < 1200) | (pl.int_range(2400) % 5 < 3)
    longer = pl.concat_str("text", *others, separator=" ")
    wordy = frame.with_columns(text=pl.when(is_long).then(longer).otherwise("text"))
    (change,) = at.insights(wordy).comparisons
    assert not change.themes["moved"].any()
    assert change.themes["counted_under"].count() == 0
