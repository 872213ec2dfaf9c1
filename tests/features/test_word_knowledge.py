import hashlib

import numpy as np
import polars as pl

from aftertaste.features.graded_words import graded_valences
from aftertaste.features.word_knowledge import WIDTH, WordKnowledge, english_weights, row_sums
from aftertaste.text.tokens import tokenize
from aftertaste.text.word_vectors import _column

FOREIGN = ["Die Farbe war hell, aber der Geschmack leider ziemlich langweilig", "zzyzx", "很好喝"]


def features(texts):
    corpus = tokenize(pl.Series(texts))
    return WordKnowledge.of(corpus.words).features(corpus)


def test_words_are_graded_as_reviewers_use_them():
    assert (np.diff(graded_valences(["horrid", "mediocre", "okay", "nice", "splendid"])) > 0).all()


def test_the_verdict_follows_negation_and_contrast():
    rising = ["Awful.", "Not great.", "Poured.", "Never boring.", "Superb."]
    assert (np.diff(features(rising)[:, 0]) > 0).all()
    last_good, last_bad = features(["Dull, but superb.", "Superb, but dull."])[:, 0]
    assert last_good > last_bad


def test_other_languages_and_empty_texts_have_zeros():
    assert not features([*FOREIGN, "", "Great"])[:-1].any()
    texts = [*FOREIGN, "A realy tasty and well made ale", "👍"]
    assert english_weights(tokenize(pl.Series(texts))).tolist() == [0, 0, 0, 1, 1]


def test_the_tokens_contributions_add_up_to_the_weighted_features(beers):
    corpus = tokenize(pl.Series(["", *beers.test["text"][:50], ""]))
    known, tokens = WordKnowledge.of(corpus.words), corpus.joined()
    weights = np.random.default_rng(0).normal(size=WIDTH).astype(np.float32)
    sums = row_sums(known.contributions(tokens, weights), tokens.offsets)
    np.testing.assert_allclose(sums, known.features(corpus) @ weights, atol=1e-4)


def test_what_saved_models_rely_on_is_unchanged():
    """The word table and these rules are part of the model format: see docs/architecture.md."""
    columns = (_column(name).tobytes() for name in ("words", "vectors", "frequencies", "valences"))
    assert hashlib.sha256(b"".join(columns)).hexdigest()[:16] == "2e21ef9050056ff2"
    texts = [
        "Not thin, dull or stale, but too sweet. I wish it were superb.",
        "It isn't quite what I call a good, tasty, tasty ale 👍",
    ]
    expected = [[-0.1283, 0.0947, 0.0189], [0.3755, 0.0178, 0.0136]]
    np.testing.assert_allclose(features(texts)[:, [0, 1, -1]], expected, atol=2e-4)
