import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.evaluation.ranking import ndcg_and_recall
from aftertaste.recommend.selection import top_k


@pytest.mark.parametrize("rank_by", ["pick", "rating"])
def test_a_list_holds_untried_items_to_the_users_taste(club, model, rank_by):
    listed = model.recommend(4, 5, rank_by=rank_by)
    tried = club.filter(user=4)
    assert listed.equals(model.recommend("4", 5, rank_by=rank_by))
    assert not set(listed["item"]) & set(tried["item"].cast(pl.String))
    assert listed["style"].to_list() == ["Lager - Pale"] * 5
    asked = [{"user": 4, "item": item} for item in listed["item"]]
    assert listed["prediction"].to_list() == pytest.approx(
        model.predict(asked)["prediction"].to_list()
    )
    assert listed["flag"].null_count() == 5


@pytest.mark.parametrize("rank_by", ["pick", "rating"])
def test_two_lucky_ratings_do_not_top_every_list(model, rank_by):
    firsts = pl.concat(model.recommend_all(1, rank_by=rank_by))
    assert (firsts["item"] == "60").mean() < 0.34


@pytest.mark.parametrize("options", [{}, {"rank_by": "rating"}, {"aspect": "aroma", "abv": (4, 8)}])
def test_everyones_lists_are_each_ones_list(model, options):
    everyone = pl.concat(model.recommend_all(3, **options))
    own, alone = everyone.filter(user="7"), model.recommend(7, 3, **options)
    assert everyone["user"].n_unique() == 120
    assert own["rank"].to_list() == [1, 2, 3]
    assert own.select("item", "reason").equals(alone.select("item", "reason"))
    np.testing.assert_allclose(own["prediction"], alone["prediction"], rtol=1e-5)


def test_an_aspect_ranks_and_predicts_itself(model):
    listed = model.recommend(4, 3, aspect="aroma")
    assert all(item.endswith("5") for item in listed["item"])
    assert listed["prediction"].is_sorted(descending=True)
    assert listed["prediction"].min() > 3.8


def test_filters(model):
    listed = model.recommend(4, 50, style=["stout", "IPA"], maker="brauerei sud", abv=(5, None))
    assert listed.height
    assert set(listed["maker"]) == {"Brauerei Süd"}
    assert "Lager - Pale" not in listed["style"]
    assert listed["abv"].min() >= 5


def test_an_empty_list_says_why(model, caplog):
    with caplog.at_level("INFO", "aftertaste"):
        listed = model.recommend(4, abv=(50, 60))
    assert listed.schema == model.recommend(4).schema
    assert not listed.height
    assert "Nothing is left" in caplog.text


def test_strangers_and_unknown_items_are_flagged(model):
    assert model.recommend("nobody", 3)["flag"].to_list() == ["new user"] * 3
    with pytest.raises(at.InputError, match="no item 'no such beer'"):
        model.similar("no such beer", 3)


def test_similar_items_and_neighbours(model):
    similar = model.similar(9, 5)
    assert similar.equals(model.similar("batch 9", 5))
    assert "9" not in similar["item"]
    assert set(similar["style"]) == {"Stout - Imperial"}
    assert similar["similarity"].is_sorted(descending=True)
    assert np.mean([int(user) % 3 == 0 for user in model.neighbors(3, 10)["user"]]) >= 0.7


def test_finding_items(club, model):
    assert model.find_items("sud port")["item"].to_list() == ["1"]
    assert model.find_items("3")["item"][0] == "3"
    assert model.find_items("", 1)["ratings"][0] == club["item"].value_counts()["count"].max()
    assert not model.find_items("(zzz").height


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "whole number"),
        ({"aspect": "colour"}, "aroma"),
        ({"style": "Lagre - Pale"}, "Lager - Pale"),
        ({"abv": (9, 3)}, "lower first"),
        ({"rank_by": "luck"}, "pick or rating"),
        ({"ratings": {"1": 4}}, "not both"),
    ],
)
def test_bad_requests_name_the_remedy(model, options, message):
    with pytest.raises(at.AftertasteError, match=message):
        model.recommend(4, **options)


def test_a_model_with_no_history_cannot_recommend(club):
    model = at.train(club, "aspect-linear", holdout=0)
    assert not model.can_recommend
    with pytest.raises(at.InputError, match="default model"):
        model.recommend(4)


def test_items_with_no_users_are_ranked_for_anyone(club):
    model = at.train(club.drop("user"), "offsets", holdout=0)
    assert model.recommend(ratings={3: 5}, n=4).height == model.similar(3, 4).height == 4


def test_a_saved_model_gives_the_same_lists(model, tmp_path):
    model.save(tmp_path / "club.model")
    assert at.load(tmp_path / "club.model").recommend(4).equals(model.recommend(4))


@pytest.mark.parametrize(
    "learner", ["blend", "factors", "offsets", "user-neighbors", "aspect-linear"]
)
def test_a_shared_model_holds_nothing_of_users(club, learner, tmp_path):
    named = club.with_columns(user=pl.format("secret{}", "user"))
    full = at.train(named, learner, holdout=0, scale=(1, 5))
    full.without_histories().save(tmp_path / "shared.model")
    shared = at.load(tmp_path / "shared.model")
    assert b"secret" not in (tmp_path / "shared.model").read_bytes()
    assert not len(shared.fingerprints.hashes)
    rows = [{"user": user, "item": 3} for user in ("secret0", "secret1", "nobody")]
    stranger = full.predict(rows)["prediction"][2]
    assert shared.predict(rows)["prediction"].to_list() == pytest.approx([stranger] * 3)
    if shared.can_recommend:
        assert not len(shared.recommender.histories.ratings)
        lists = (each.recommend(ratings={3: 5}).drop("reason") for each in (shared, full))
        assert pl.DataFrame.equals(*lists)


def test_evaluate_ranks_beside_most_popular(club):
    evaluation = at.evaluate(club, ["user-neighbors", "factors"], folds=3, n=5)
    lists = {each.order: each for each in evaluation.ranking.lists}
    assert lists["factors: pick"].ndcg > 1.5 * lists["most-popular"].ndcg
    assert lists["factors: pick"].coverage > lists["most-popular"].coverage
    assert any("Coverage of user-neighbors" in note for note in evaluation.notes)


def test_ndcg_and_recall_by_hand():
    ndcg, recall = ndcg_and_recall(np.array([7, 1, 9]), np.array([1, 2]), 3)
    assert (ndcg, recall) == pytest.approx((1 / np.log2(3) / (1 + 1 / np.log2(3)), 0.5))


@pytest.mark.parametrize(("size", "n"), [(5, 10), (50, 10), (5000, 3), (5000, 200)])
@pytest.mark.parametrize("barred", [0, 0.5, 0.999])
def test_highest_is_a_stable_sort(size, n, barred):
    random = np.random.default_rng(size)
    scores = np.where(random.random(size) < barred, -np.inf, random.integers(500, size=size))
    order = np.argsort(-scores, kind="stable")[:n]
    assert top_k(scores, n).tolist() == order[np.isfinite(scores[order])].tolist()
