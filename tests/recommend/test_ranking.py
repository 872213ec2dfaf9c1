import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.data.schema import Schema
from aftertaste.features.csr import Csr, row_offsets
from aftertaste.features.dataset import Dataset
from aftertaste.learners.collaborative.ease import HeadEASE
from aftertaste.learners.collaborative.item_graph import WALK, ItemGraph
from aftertaste.recommend.recommender import Recommender
from aftertaste.recommend.signals import SIGNALS

RATED = np.random.default_rng(0).random((80, 12)) < 0.4
BY_USER = Csr.of(row_offsets(RATED.sum(axis=1)), RATED.nonzero()[1], np.ones(RATED.sum()))


def test_links_are_their_formula():
    graph = ItemGraph.fit(BY_USER, np.zeros(RATED.sum(), np.uint16), 12)
    found, counts = np.zeros((12, 12)), RATED.sum(axis=0)
    weights = graph.weights(np.arange(12))[:, WALK]
    np.add.at(found, (np.arange(12)[:, None], graph.neighbors), weights)
    sums = RATED.T / np.sqrt(RATED.sum(axis=1).clip(1)) @ RATED * (1 - np.eye(12))
    np.testing.assert_allclose(found, sums / np.outer((counts + 2) ** 0.6, counts**0.4), rtol=0.02)


def test_ease_is_a_ridge_regression_on_the_other_items():
    others, penalty = RATED[:, 1:].astype(float), 4 * RATED.sum(axis=0).mean()
    ridge = np.linalg.solve(others.T @ others + penalty * np.eye(11), others.T @ RATED[:, 0])
    found = HeadEASE.fit(BY_USER, 12).weights(np.arange(12))[:, 0]
    np.testing.assert_allclose(found, [0, *ridge], atol=5e-4)


def test_contributions_and_popularity_make_up_the_score(model):
    recommender, items = model.recommender, np.arange(61)
    profile, signals = recommender.known_user(4), recommender.signals
    batch = signals.batch([profile.history])
    features, scales = signals.features(batch, items[None]), recommender.mixture.scales
    total = signals.total(batch, scales)[0]
    np.testing.assert_allclose(total, scales @ features.signals[:, 0], rtol=1e-4)
    terms = (recommender.mixture.weights(features) * features.signals)[:, 0]
    popular = terms[[SIGNALS.index("popularity"), SIGNALS.index("trend")]].sum(0) / terms.sum(0)
    shares = recommender.ranker.contributions(profile, np.append(items, -1))
    np.testing.assert_allclose(shares.sum(axis=1), [*(1 - popular), 0], atol=1e-3)


def test_purchases_with_no_ratings_are_ranked(club):
    bought = Dataset.of(club.select(pl.col("user", "item").cast(pl.String)), Schema())
    recommender = Recommender.fit(None, bought, np.full(len(bought), np.nan), 0)
    profiles = [recommender.known_user(user) for user in range(30)]
    lists = recommender.best_for_each(profiles, 3, np.ones(61, bool), "pick")
    items = np.array(recommender.histories.items.names, int)[np.array(lists)]
    assert np.mean(items % 3 == np.arange(30)[:, None] % 3) > 0.9


def test_a_shared_model_has_no_trace_of_an_item_that_two_people_rated(model):
    full, shared = model.recommender, model.without_histories().recommender
    (rare,) = full.histories.items.find(["60"])
    assert full.graph.levels[rare].any()
    assert not shared.graph.levels[rare].any()
    assert not (shared.graph.levels.any(axis=1) & (shared.graph.neighbors == rare)).any()
    assert not shared.als.vectors[rare].any()
    assert rare not in shared.ease.items
    assert not len(shared.timeline.ticks)


def test_each_model_is_scored_on_its_own_lists_in_any_order(club):
    def scores(names):
        return {each.order: each.ndcg for each in at.evaluate(club, names, folds=2).ranking.lists}

    names = ["offsets", "user-neighbors", "item-neighbors", "factors"]
    found = scores(names)
    assert found == scores(names[::-1])
    assert len(set(found.values())) == 2 * len(names) + 1


@pytest.mark.parametrize("learner", ["user-neighbors", "item-neighbors"])
def test_neighbours_serve_a_newcomer_as_they_would_a_member(club, learner):
    model = at.train(club, learner, holdout=0, scale=(1, 5))
    listed = model.recommend(ratings=dict(club.filter(user=4)["item", "rating"].rows()), n=3)
    assert set(listed["style"]) == set(model.recommend(4, 3)["style"]) == {"Lager - Pale"}
