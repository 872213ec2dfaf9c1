"""Updates against exact posteriors, planted structure and fits on all the rows."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.sparse import random_array

import aftertaste as at
from aftertaste.data.schema import Schema
from aftertaste.features.dataset import Dataset
from aftertaste.features.familiarity import TextFamiliarity
from aftertaste.features.ids import Labels
from aftertaste.features.vocabulary import TermOptions, Vocabulary
from aftertaste.learners.baselines import Offsets
from aftertaste.learners.blend.components import bag
from aftertaste.learners.collaborative.bpmf import BPMF
from aftertaste.learners.solvers.gaussian_update import posterior_mean
from aftertaste.text.tokens import tokenize


def rows_of(days=None, **labels):
    columns = {name: Labels.of(map(str, values)) for name, values in labels.items()}
    size = len(next(iter(labels.values())))
    return Dataset(size, Schema(), columns, {} if days is None else {"time": days})


def test_posterior_mean_is_ridge():
    design, target = random_array((40, 60), density=0.2, rng=0).tocsr(), np.arange(40.0)
    dense = design.toarray()
    exact = np.linalg.solve(dense.T @ dense + np.eye(60), dense.T @ target)
    np.testing.assert_allclose(posterior_mean(design, target), exact, atol=0.01)


def test_offsets_of_one_factor_equal_a_fit_on_all_rows():
    items, ratings = np.array([*"aabbb", *"acc"]), np.array([5, 4, 2, 1, 3, 4, 3, 4.0])
    old = Offsets().fit(rows_of(item=items[:5]), ratings[:5])
    ratings[5:] -= np.mean(ratings[5:] - old.predict(rows_of(item=items[5:])))  # The mean stays.
    new = old.updated(rows_of(item=items[5:]), ratings[5:], 5)
    exact = [(ratings[items == i] - old.mean).sum() / ((items == i).sum() + 3) for i in "abc"]
    np.testing.assert_allclose(new.offsets["item"], [*exact, 0], atol=1e-6)


@pytest.mark.parametrize(("steps", "recorded"), [(1, True), (10, True), (1, False)])
def test_bpmf_closes_most_of_the_gap_on_planted_tastes(steps, recorded):
    random, size = np.random.default_rng(0), 9000
    tastes, characters = random.normal(size=(200, 3)), random.normal(size=(80, 3))
    characters[:, 0], is_old = 1, np.arange(size) < 5000
    users = random.integers(np.where(is_old, 140, 200))
    items = random.integers(np.where(is_old, 65, 80))
    ratings = (tastes[users] * characters[items]).sum(axis=1) + random.normal(0, 0.7, size)
    rows, position = rows_of(user=users, item=items), np.arange(size)
    learner, is_test = BPMF(rank=3, sweeps=40), position >= 8000
    stale, whole = (learner.fit(rows.take(own), ratings[own]) for own in (is_old, ~is_test))
    updated = stale if recorded else replace(stale, support=None)
    for batch in np.array_split(position[5000:8000], steps):
        updated = updated.updated(rows.take(np.isin(position, batch)), ratings[batch], batch[0])
    before, after, best = (
        np.mean((fit.predict(rows) - ratings)[is_test] ** 2) for fit in (stale, updated, whole)
    )
    assert (before - after) / (before - best) > 0.85


def test_a_month_keeps_its_level_when_the_present_moves():
    random = np.random.default_rng(0)
    users, days = random.integers(10, size=3000), random.uniform(0, 360, 3000).round()
    moods = random.normal(size=(10, 13))[users, ((360 - days) // 30).astype(int)]
    rows = rows_of(days, user=users, item=random.integers(20, size=3000))
    old = BPMF(rank=0, sweeps=20).fit(rows, moods + random.normal(0, 0.3, 3000))
    new = old.updated(rows_of(np.array([450.0]), user=["new"], item=["new"]), np.zeros(1), 3000)
    np.testing.assert_allclose(new.predict(rows), old.predict(rows), atol=0.02)
    # Their last month's mood is no longer taken for the present one.
    now = rows_of(user=range(10), item=[0] * 10)
    assert new.predict(now).std() < 0.7 * old.predict(now).std()


def test_an_extended_vocabulary_counts_as_one_of_all_the_rows():
    texts, options = ["dark malt", "dark malt!", "dark rye", "rye, dark rye", "oak"], TermOptions()
    old, whole = (Vocabulary.fit(tokenize(pl.Series(t)), options)[0] for t in (texts[:2], texts))
    new = old.extended(tokenize(pl.Series(texts[2:])))
    assert new.terms()[: len(old)] == old.terms() and new.rows == whole.rows
    counts = [dict(zip(each.terms(), each.rows_with, strict=True)) for each in (new, whole)]
    assert counts[0] == counts[1]


@pytest.mark.parametrize("component", ["ridge", "bag"])
def test_text_components_learn_new_words(component, monkeypatch):
    if component == "bag":
        monkeypatch.setattr(bag, "MIN_ROWS", 300)
    table = at.generate(900, words=12).table.select("text", "rating")
    old = at.train(table[:600], holdout=0)
    is_flawed = pl.int_range(pl.len()) % 3 == 0
    new = old.update(
        table[600:].with_columns(
            text=pl.when(is_flawed).then(pl.col("text") + " Zorblat.").otherwise("text"),
            rating=pl.when(is_flawed).then(1.0).otherwise("rating"),
        )
    )
    asked = pl.DataFrame({"text": ["Good beer.", "Good beer. Zorblat."]})
    for name in (component, "rnn"):
        before, after = (
            np.diff(m.predictor.router.components[name].outputs(Dataset.of(asked, m.schema))[:, 0])
            for m in (old, new)
        )
        assert after < before - 0.05, name
    assert "zorblat" in new.predictor.familiarity.words.names


def test_a_word_becomes_familiar_at_its_second_use_in_any_update():
    familiarity, known = TextFamiliarity.of(tokenize(pl.Series(["dark malt"] * 9))), []
    for text in ("dark rye", "malt", "rye"):
        familiarity = familiarity.updated(tokenize(pl.Series([text])))
        known.append("rye" in familiarity.words.names)
    assert known == [False, False, True]
    assert familiarity.without_users().met_once is None
