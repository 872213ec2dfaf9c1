from datetime import datetime

import numpy as np
import polars as pl
import pytest

import aftertaste as at


def planted(seed, items=300, users=400, rows=6000):
    """Harsh reviewers seek out the first half of the items, and generous ones the second."""
    random = np.random.default_rng(seed)
    quality, bias = random.normal(0, 0.5, items), np.sort(random.normal(0, 0.7, users))
    item = random.integers(items, size=rows)
    loyal = random.integers(users // 2, size=rows) + (item >= items // 2) * (users // 2)
    user = np.where(random.random(rows) < 0.6, loyal, random.integers(users, size=rows))
    rating = 10 + quality[item] + bias[user] + random.normal(0, 0.5, rows)
    frame = pl.DataFrame({"user": user, "item": item, "rating": rating})
    frame = frame.unique(["user", "item"], maintain_order=True)
    return frame.cast({"user": pl.String, "item": pl.String}), 10 + quality + bias[user].mean()


def by_group(found, by):
    return {row["group"]: row for row in found.standings[by].table.iter_rows(named=True)}


@pytest.mark.parametrize("seed", range(3))
def test_standings_see_through_harsh_reviewers_and_their_intervals_hold(seed):
    frame, quality = planted(seed)
    table = at.insights(frame, by="item", scale=(0, 20)).standings["item"].table
    truth = quality[table["group"].cast(int).to_numpy()]
    errors = {name: np.mean((table[name].to_numpy() - truth) ** 2) for name in ("standing", "mean")}
    assert errors["standing"] < errors["mean"] / 4
    assert np.mean((table["low"].to_numpy() <= truth) & (truth <= table["high"].to_numpy())) > 0.9
    assert (table["high"] - table["low"]).mean() < 0.6
    assert table["standing"].is_sorted(descending=True)


@pytest.mark.parametrize("noise", [0.1, 1.0])
def test_intervals_hold_where_each_item_has_one_review(noise):
    random = np.random.default_rng(0)
    quality = random.normal(10, 1, 1000)
    frame = pl.DataFrame({"item": range(1000), "rating": random.normal(quality, noise)})
    table = at.insights(frame, scale=(0, 20)).standings["item"].table
    truth = pl.Series(quality[table["group"].cast(int).to_numpy()])
    assert ((table["low"] <= truth) & (truth <= table["high"])).mean() > 0.93


def test_two_lucky_ratings_do_not_top_the_table():
    random = np.random.default_rng(0)
    item = random.integers(60, size=3000)
    rating = np.clip(np.round(3 + item / 60 + random.normal(0, 0.9, 3000)), 1, 5)
    frame = pl.DataFrame({"item": [*map(str, item), "lucky", "lucky"], "rating": [*rating, 5, 5]})
    found = at.insights(frame)
    assert by_group(found, "item")["lucky"]["mean"] == 5
    assert "lucky" not in found.standings["item"].table["group"][:3].to_list()


def test_one_time_reviewers_do_not_flatten_a_bad_version():
    random = np.random.default_rng(0)
    version = np.repeat(["2.9", "2.10", "1.5"], 400)
    rating = np.clip(np.round(random.normal(np.where(version == "2.10", 2, 4), 0.8)), 1, 5)
    frame = pl.DataFrame(
        {"user": [f"u{n}" for n in range(1200)], "build": version, "rating": rating}
    )
    standings = at.insights(frame, by="build").standings["build"]
    assert standings.table["group"].to_list() == ["1.5", "2.9", "2.10"]
    assert standings.table["standing"].to_list() == pytest.approx(standings.table["mean"], abs=0.01)
    bad = rating[version == "2.10"]
    reach = (standings.table["high"] - standings.table["low"])[2] / 2
    assert reach == pytest.approx(1.96 * bad.std(ddof=1) / 20, rel=0.05)


def test_one_loud_reviewer_counts_for_less_than_many():
    random = np.random.default_rng(1)
    voices = np.concatenate([np.arange(200) % 4, np.arange(200) + 4])
    rating = 10 + random.normal(0, 1, 204)[voices] + random.normal(0, 0.3, 400)
    frame = pl.DataFrame(
        {"user": [f"u{v}" for v in voices], "item": [f"i{n}" for n in range(400)], "rating": rating}
    ).with_columns(maker=pl.Series(["few"] * 200 + ["many"] * 200))
    groups = by_group(at.insights(frame, by="maker", scale=(0, 20)), "maker")
    width = {name: row["high"] - row["low"] for name, row in groups.items()}
    assert width["few"] > 3 * width["many"]


def test_months_run_in_order_and_unknown_times_are_left_out():
    times = [datetime(2023, 12, 5), datetime(2024, 2, 1), None, datetime(2024, 1, 31)] * 5
    frame = pl.DataFrame({"time": times, "rating": [1, 5, 2, 3] * 5, "item": map(str, range(20))})
    table = at.insights(frame, by="month").standings["month"].table
    assert table.select("group", "reviews", "mean").rows() == [
        ("2023-12", 5, 1),
        ("2024-01", 5, 3),
        ("2024-02", 5, 5),
    ]


def test_strengths_are_grouped_in_bands():
    table = at.insights(at.generate(1500, words=0), by="abv").standings["abv"].table
    assert 5 <= table.height <= 10
    assert table["reviews"].sum() == 1500
    starts = [float(name.split()[0]) for name in table["group"]]
    assert starts == sorted(starts)


def test_an_unknown_column_is_named():
    with pytest.raises(at.AftertasteError, match="colour"):
        at.insights(at.generate(100, words=0), by="colour")


def test_identical_ratings_give_no_nan():
    frame = pl.DataFrame({"user": list("abcabc"), "item": list("xxxyyy"), "rating": [4.0] * 6})
    reviews = at.Reviews(frame, at.generate(10).schema)
    table = at.insights(reviews).standings["item"].table
    assert table.select("standing", "low", "high").to_numpy() == pytest.approx(4, abs=1e-3)


def test_like_groups_get_a_sentence_unless_asked_for(command):
    ratings = np.random.default_rng(0).integers(1, 6, 1200)
    makers = [f"Works {n % 40}" for n in range(1200)]
    pl.DataFrame({"maker": makers, "rating": ratings}).write_csv("like.csv")
    usual = command("insights", "like.csv").out
    assert "No clear difference in rating by maker" in usual
    assert "Works" not in usual and "Left out" not in usual
    assert "Works" in command("insights", "like.csv", "--by", "maker").out
    assert "'Works 39'" in command("insights", "like.csv", "--where", "maker=ks 39").err
