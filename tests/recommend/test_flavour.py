import json

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.recommend.flavour import tallying

NOTES = [
    "Smoky and chocolatey, lovely bacon.",
    "Smoked malt and chocolate. Sweet.",
    "Lemon and grass, no smoke at all. Chocolate brown label.",
    "Banana and cloves. Awful carbonation.",
]


@pytest.fixture(scope="module")
def reviews():
    """Item `i` tastes as `NOTES[i % 4]`. u0 loves banana; nobody else has a taste of their own."""
    random = np.random.default_rng(0)
    rows = [
        (f"u{user}", str(item), f"{NOTES[item % 4]} Glass {user} {item}.", rating)
        for user in range(40)
        for item in random.choice(48, 28, replace=False)
        for rating in [round(3 + 1.5 * (user == 0 and item % 4 == 3) + random.normal(0, 0.3), 1)]
    ]
    rows += [("u1", "lone", f"Rhubarb, rhubarb and rhubarb {n}.", 3.0) for n in range(4)]
    return pl.DataFrame(rows, ["user", "item", "text", "rating"], orient="row")


@pytest.fixture(scope="module")
def tasted(reviews):
    return at.train(reviews, "factors", holdout=0, scale=(1, 5))


def kinds(listed):
    return {int(item) % 4 for item in listed["item"]}


def test_a_profile_counts_reviewers_and_skips_negations_and_colours(tasted, reviews):
    lemony, count = tasted.describe(2), reviews.filter(item="2").height
    assert {(f.word, f.mentions) for f in lemony.flavours} == {("lemon", count), ("grass", count)}
    assert "bacon" in [each.word for each in tasted.describe(0).praised]
    assert [each.word for each in tasted.describe(3).faulted] == ["carbonation"]
    lone = tasted.describe("lone")
    assert (lone.reviews, lone.flavours[0].mentions) == (1, 1)
    assert "1 review" in lone.notes[0]


def test_search_by_flavour(tasted, reviews):
    assert kinds(tasted.recommend(find="smoke, chocolate", n=20)) == {0, 1}
    assert kinds(tasted.recommend(find="something smoky, not too sweet")) == {0}
    assert kinds(tasted.recommend(like=1, less="sweet", n=5)) == {0}
    assert kinds(tasted.recommend(like=0, more="sweet", n=5)) == {1}
    own = tasted.recommend("u3", find="bananna")
    assert kinds(own) == {3}
    assert not set(own["item"]) & set(reviews.filter(user="u3")["item"])
    count = reviews.filter(item=own["item"][0]).height
    assert own["reason"][0] == f"banana in {count} of {count} reviews"
    assert tasted.recommend(find="lemon", candidates=[0, 2, 3])["item"][0] == "2"
    with pytest.raises(at.InputError, match="Too few reviews speak of 'zzzz'"):
        tasted.recommend(find="zzzz")


def test_shared_flavours(tasted):
    first, second, third = tasted.recommender.catalog.facts.index.find(["0", "1", "2"])
    assert {word[:4] for word in tasted.flavours.shared(first, second)} == {"smok", "choc"}
    assert tasted.flavours.shared(first, third) == tasted.flavours.shared(first, -1) == []


def test_a_taste_is_reported_only_where_there_is_one(tasted, reviews):
    fan = tasted.describe(user="u0")
    assert {p.name for p in fan.likes} == {p.name for p in fan.above_crowd} == {"banana", "cloves"}
    own = reviews.filter(pl.col("item").cast(int, strict=False) % 4 == 3, user="u0")
    assert (fan.likes[0].items, fan.likes[0].mean) == pytest.approx(
        (own.height, own["rating"].mean())
    )
    others = [tasted.describe(user=f"u{user}") for user in range(2, 40)]
    assert sum(bool(t.likes or t.dislikes or t.above_crowd or t.below_crowd) for t in others) <= 4
    assert "No like or dislike is clear" in tasted.describe(ratings={0: 5, 3: 1}).notes[0]


def test_a_shared_model_holds_no_one_persons_words(tasted, tmp_path):
    tasted.without_histories().save(tmp_path / "shared.model")
    shared = at.load(tmp_path / "shared.model")
    assert b"rhubarb" not in (tmp_path / "shared.model").read_bytes()
    assert not shared.describe("lone").flavours
    assert kinds(shared.recommend(find="banana")) == {3}


def test_streamed_text_gives_the_same_profiles(tasted, reviews, tmp_path):
    reviews.write_parquet(tmp_path / "reviews.parquet")
    streamed = at.train(
        tmp_path / "reviews.parquet", "factors", holdout=0, scale=(1, 5), memory="1GB"
    )
    assert streamed.describe(0).flavours == tasted.describe(0).flavours


def test_a_model_with_no_text_says_so(model):
    assert "no flavour profiles" in model.describe(3).notes[0]
    assert [each.name for each in model.describe(3).standings] == ["rating", "aroma"]
    assert [p.name for p in model.describe(user=4).dislikes if "Lager" in p.name] == []
    with pytest.raises(at.InputError, match="no flavour profiles"):
        model.recommend(find="smoky")


def test_the_commands(tasted, command):
    tasted.save("tasted.model")
    assert "lemon" in command("describe", "tasted.model", "--item", 2).out
    assert "banana" in command("describe", "tasted.model", "--user", "u0").out
    assert command("describe", "tasted.model").code == 1
    listed = command("recommend", "tasted.model", "--like", 1, "--less", "sweet", "--json").out
    assert json.loads(listed) == tasted.recommend(like=1, less="sweet").to_dicts()


def test_counting_in_blocks_gives_the_same_profiles(tasted, reviews, monkeypatch):
    monkeypatch.setattr(tallying, "_BLOCK", 50)
    again = at.train(reviews, "factors", holdout=0, scale=(1, 5))
    assert [again.describe(item) for item in range(48)] == [
        tasted.describe(item) for item in range(48)
    ]
