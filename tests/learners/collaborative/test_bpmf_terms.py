import numpy as np
import pytest

import aftertaste as at
from aftertaste.features.dataset import Dataset
from aftertaste.learners.collaborative.bpmf import BPMF, columns, learner
from aftertaste.learners.collaborative.bpmf.columns import SCORE_STEP, NarrowColumns
from aftertaste.learners.collaborative.bpmf.design import DesignEncoder, level_keys
from aftertaste.learners.collaborative.bpmf.effects import KeyedEffect
from aftertaste.learners.collaborative.ordering import stable_order


@pytest.fixture(scope="module")
def rated():
    reviews = at.generate(3000, seed=1)
    return Dataset.of(reviews.table, reviews.schema), reviews.table["rating"].to_numpy()


def test_stable_order_is_that_of_argsort():
    codes = np.random.default_rng(0).integers(-1, 50, 1000, dtype=np.int32)
    assert np.array_equal(stable_order(codes), np.argsort(codes, kind="stable"))


def test_narrow_columns_hold_what_the_encoder_gives(rated, monkeypatch):
    monkeypatch.setattr(columns, "_PIECE", 700)
    features, order = rated[0], np.random.default_rng(0).permutation(3000)
    encoder = DesignEncoder.of(features)
    narrow, (codes, scores) = NarrowColumns.of(encoder, features, order), encoder.encode(features)
    for name, at_ in encoder.columns.items():
        assert np.array_equal(narrow.codes[name], codes[at_, order])
    for name in encoder.knots:
        expected = scores[encoder.columns[name], order]
        assert narrow.scores[name] * SCORE_STEP == pytest.approx(expected, abs=SCORE_STEP)


@pytest.mark.parametrize("in_runs", [False, True])
def test_a_term_has_a_level_for_each_known_pair(in_runs):
    random = np.random.default_rng(0)
    firsts, seconds = random.integers(-1, 30, 501, np.int32), random.integers(-1, 9, 501, np.int8)
    slopes, weights = random.integers(-9000, 9000, 501, np.int16), random.random(501, np.float32)
    firsts = np.sort(firsts) if in_runs else firsts
    cuts = firsts.searchsorted([0, 7, 20]).tolist() if in_runs else []
    effect, keys = KeyedEffect(firsts, seconds, slopes, cuts), level_keys(firsts, seconds)
    distinct, levels = np.unique(keys[keys >= 0], return_inverse=True)
    found = effect.keys(np.ones(len(effect.values), bool))
    assert np.array_equal(np.sort(found), distinct)
    expected = np.bincount(levels, (weights * (slopes * SCORE_STEP) ** 2)[keys >= 0])
    assert effect.precisions(weights)[np.argsort(found)] == pytest.approx(expected, rel=1e-4)


def test_dropping_slight_levels_shrinks_the_model_and_hardly_moves_it(rated, monkeypatch):
    features, ratings = rated
    whole = BPMF(sweeps=10).fit(features, ratings)
    monkeypatch.setattr(learner, "_MANY_LEVELS", 100)
    pruned = BPMF(sweeps=10).fit(features, ratings)
    assert len(pruned.keys) < 0.6 * len(whole.keys)
    assert np.mean((pruned.predict(features) - whole.predict(features)) ** 2) < 1e-3 * ratings.var()
