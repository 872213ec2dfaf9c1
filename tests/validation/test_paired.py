import numpy as np
import pytest
from scipy import stats

from aftertaste.validation.paired import compare_paired, is_clear, paired_difference


def test_the_interval_is_that_of_a_paired_t_test():
    first, second = np.random.default_rng(0).normal(size=(2, 2000))
    found, expected = paired_difference(first, second), stats.ttest_rel(first, second)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(), abs=1e-4)


def test_pairing_finds_a_gap_that_separate_intervals_hide():
    random = np.random.default_rng(0)
    hard = random.chisquare(1, 500)
    found = compare_paired({"worse": hard + random.normal(0.02, 0.05, 500), "better": hard})
    assert found.winner == "better" and found.differences["worse"].high < hard.std() / 500**0.5
    assert found.differences["better"].high == 0


@pytest.mark.parametrize("rows", [30, 1000])
@pytest.mark.parametrize("models", [2, 6])
def test_equal_models_seldom_have_a_winner(rows, models):
    hits = np.random.default_rng(0).random((400, models, rows)) < 0.45
    found = [compare_paired(dict(enumerate(each)), higher_is_better=True) for each in hits]
    assert np.mean([each.winner is not None for each in found]) < 0.07


def test_a_handful_of_rows_or_none_decides_nothing():
    right = np.ones(1000, bool)
    assert not is_clear(paired_difference(right, np.arange(1000) >= 4))
    assert compare_paired({"a": right, "b": right}).tied == ["b"]


def test_repeats_of_a_row_count_once():
    first, second = np.random.default_rng(0).normal(size=(2, 100))
    once = paired_difference(first, second)
    thrice = paired_difference(np.tile(first, 3), np.tile(second, 3), np.tile(np.arange(100), 3))
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))
