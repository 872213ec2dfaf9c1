import numpy as np
import polars as pl
import pytest

from aftertaste.data.schema import Schema
from aftertaste.features.dataset import Dataset
from aftertaste.text.tokens import tokenize
from aftertaste.validation import groups
from aftertaste.validation.near_copies import copy_groups
from aftertaste.validation.splits import assign_folds

CHANGES = {
    "same": lambda words: words,
    "appended": lambda words: [*words, "...", "More"],
    "truncated": lambda words: [*words[: max(15, len(words) // 2)], "...", "More"],
    "prefixed": lambda words: ["Verified", "purchase:", *words],
    "edited": lambda words: [*words[:3], "typo", *words[4:]],
}


def random_texts(count, fewest=12, most=200):
    random = np.random.default_rng(0)
    lengths = random.integers(fewest, most, count)
    return [[f"w{word}" for word in random.integers(3000, size=length)] for length in lengths]


def joined(texts):
    return pl.Series("text", [" ".join(words) for words in texts])


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_changed_copy_joins_its_original_and_no_other(change):
    texts = random_texts(300)
    found = copy_groups(tokenize(joined([*texts, *map(change, texts)])))
    assert found.tolist() == [*range(300)] * 2


def test_short_texts_are_never_copies():
    assert copy_groups(tokenize(pl.Series(["Great beer!", "Great beer!", None]))).tolist() == [
        0,
        1,
        2,
    ]


def test_a_template_makes_no_giant_group():
    header = random_texts(1, 30, 31)[0]
    found = copy_groups(tokenize(joined([*header, f"own{row}"] for row in range(1000))))
    assert np.bincount(found).max() <= 20


def test_splits_keep_near_copies_together_and_look_for_them_once(monkeypatch):
    calls = []
    monkeypatch.setattr(groups, "copy_groups", lambda c: calls.append(c) or copy_groups(c))
    texts = random_texts(100)
    rows = Dataset.of(joined([*texts, *map(CHANGES["appended"], texts)]).to_frame(), Schema())
    for features in (rows, rows.take(np.arange(200) % 100 >= 10)):
        originals, copies = np.split(assign_folds(features, 5, seed=0), 2)
        assert (originals == copies).all()
    assert len(calls) == 1
