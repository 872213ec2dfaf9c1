"""Generated sentences against a plain recomputation, with ties, thin groups and no real effect."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste._core.wording import percent


def sections(frame, **options):
    return {s.title: s for s in at.report(at.insights(frame, **options)).sections}


def noisy(levels, counts, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(np.repeat(levels, counts), 0.7).round().clip(1, 5)


@pytest.mark.parametrize(
    ("counts", "title"),
    [
        ([2, 9, 6, 3], "The most common rating is 3.5, with 45% of reviews"),
        ([2, 8, 8, 2], "The most common ratings are 3.5 and 4, with 40% of reviews each"),
        ([5, 5, 5, 5], "No one rating has more than 25% of reviews"),
    ],
)
def test_the_most_common_rating_is_a_rating_and_not_a_class(counts, title):
    frame = pl.DataFrame({"rating": np.repeat([1, 3.5, 4, 5], counts)})
    chart = sections(frame)["The data"].figures[0]
    assert chart.title == title
    assert chart.series[0].values[chart.x.index("3.5")] == counts[1]


def test_the_best_item_is_no_single_review_and_shows_its_plain_mean():
    counts = [60, 60, 60, 1]
    frame = pl.DataFrame({"item": np.repeat(list("abcd"), counts)})
    frame = frame.with_columns(rating=noisy([4, 3, 2, 9], counts))
    finding = sections(frame)["Items"].finding
    mean = frame.filter(item="a")["rating"].mean()
    assert "with 5 or more reviews, the best is a (adjusted" in finding
    assert f"plain mean {mean:.2f} of 60 reviews" in finding


def test_a_tie_has_no_best_and_single_reviews_have_no_headline():
    frame = pl.DataFrame({"item": np.repeat(list("abc"), 40), "rating": [4, 5] * 40 + [1, 2] * 20})
    assert "none is clearly the best" in sections(frame)["Items"].finding
    assert "The worst is c" in sections(frame)["Items"].finding
    assert at.report(at.insights(frame)).summary[0].startswith("By item, the worst is c (adjusted")
    single = pl.DataFrame({"item": list("abcde"), "rating": [1, 2, 3, 4, 5]})
    assert "too few groups" in sections(single)["Items"].finding


def test_groups_that_do_not_differ_are_said_not_to():
    claims = 0
    for seed in range(30):
        frame = pl.DataFrame({"item": np.repeat(range(12), 30), "rating": noisy([4], 360, seed)})
        section = sections(frame)["Items"]
        claims += (
            "no clear difference" not in section.finding or "none" not in section.ranking.title
        )
    assert claims <= 3


def by_month(months, levels, counts):
    times = np.repeat([datetime(2024, month, 9) for month in months], counts).tolist()
    return pl.DataFrame({"time": times, "rating": noisy(levels, counts)})


def test_a_title_does_not_rest_on_two_reviews_and_empty_months_keep_their_place():
    made = sections(by_month([1, 2, 3, 6], [1, 4, 4, 4], [2, 80, 80, 80]))
    chart = made["By month"].figures[0]
    assert chart.title == "The mean rating shows no clear shift or drift"
    assert chart.x == made["The data"].figures[1].x == [f"2024-0{n}" for n in range(1, 7)]
    assert chart.series[1].values[3:5] == [None, None]
    assert made["The data"].figures[1].title == "No month had more than 80 reviews"


def test_a_title_gives_the_plain_means_on_each_side_of_a_shift():
    frame = by_month(range(1, 7), [4, 4, 4, 4, 3, 3], [50] * 6)
    before, after = frame["rating"][:200].mean(), frame["rating"][200:].mean()
    assert sections(frame)["By month"].figures[0].title == (
        f"The mean rating falls from {before:.2f} (2024-01 to 2024-04) "
        f"to {after:.2f} (2024-05 to 2024-06)"
    )


def test_each_app_shows_its_own_latest_versions_in_order(command):
    versions = [f"{major}.{minor}" for major in (1, 2, 3) for minor in range(20)]
    frame = pl.DataFrame(
        {"item": np.repeat(["mail", "maps", "news"], 600), "version": np.repeat(versions, 30)}
    ).with_columns(rating=noisy([4] * 39 + [2] + [4] * 20, [30] * 60))
    made = sections(frame)
    for major, app in enumerate(["mail", "maps", "news"], start=1):
        section = made[f"By version: {app}"]
        assert section.figures[0].x == [f"{major}.{minor}" for minor in range(20)]
        assert [row.name for row in section.ranking.rows] == section.figures[0].x[-12:]
    assert made["What changed: maps"].finding.startswith("Version 2.19 is down")
    frame.write_csv("apps.csv")
    printed = command("insights", "apps.csv").out
    assert all(f" {major}.19 " in printed for major in (1, 2, 3))


def test_rows_with_no_value_are_counted(command):
    frame = pl.DataFrame({"shop": ["a", "b", "a", None] * 25, "rating": noisy([3], 100)})
    assert sections(frame, by="shop")["By shop"].note.startswith("25 reviews have no shop")
    frame.write_csv("shops.csv")
    assert "25 reviews have no shop" in command("insights", "shops.csv", "--by", "shop").out


def test_only_well_supported_words_are_named_and_each_has_an_example():
    random = np.random.default_rng(0)
    chance = ["".join(letters) for letters in random.choice(list("bcdfghklm"), (500, 5))]
    good = random.random(600) < 0.5
    words = [[*random.choice(chance, 4), "de lovely" if each else "dreary"] for each in good]
    texts = [". ".join(random.permutation(each)) for each in words]
    frame = pl.DataFrame({"text": texts, "rating": noisy(2.5 + 1.5 * good, 1)})
    charts = sections(frame, themes="zzz")["Strongest words"].figures
    assert [[phrase.split()[-1] for phrase in chart.x] for chart in charts] == [
        ["lovely"],
        ["dreary"],
    ]
    assert all(chart.x[0] in chart.note for chart in charts)


def test_a_word_does_not_lift_a_group_that_complains_with_it():
    random = np.random.default_rng(0)
    shop = np.repeat(["many", "few"], [1500, 150])
    said = random.random(1650) < np.where(shop == "few", 0.7, 0.3)
    texts = np.where(said, "the service today", "the meal today")
    levels = 3 + said * np.where(shop == "few", -1, 1.5)
    frame = pl.DataFrame({"shop": shop, "text": texts, "rating": noisy(levels, 1)})
    found = at.insights(frame, by="shop", themes="zzz")
    assert found.words.filter(phrase="service")["effect"].item() > 0
    assert found.standings["shop"].table.filter(group="few")["lifts"].item() is None


@pytest.mark.parametrize("name", ["report.pdf", "report.csv", "report"])
def test_only_html_and_json_names_get_a_report(name, command, tmp_path):
    pl.DataFrame({"rating": [1, 2, 5]}).write_csv("reviews.csv")
    run = command("insights", "reviews.csv", "-o", name)
    assert run.code and ".html or .json" in run.err and not run.out
    with pytest.raises(at.OutputError):
        at.report(at.insights("reviews.csv")).save(name)
    assert not (tmp_path / name).exists()


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 0.00001, 0.0004, 0.042, 0.34, 0.9999, 1]
    assert list(map(percent, shares)) == ["0%", "<0.01%", "0.04%", "4.2%", "34%", "99.9%", "100%"]
