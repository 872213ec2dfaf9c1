import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from aftertaste.features import vocabulary as module
from aftertaste.features.vocabulary import TermOptions, Vocabulary
from aftertaste.text import tokens
from aftertaste.text.tokens import tokenize

RANDOM = np.random.default_rng(0)
TEXTS = [" ".join(f"w{n}" for n in RANDOM.zipf(1.5, RANDOM.integers(30))) for _ in range(400)]


def fit(texts, **options):
    return Vocabulary.fit(tokenize(pl.Series(texts)), TermOptions(**options))


@pytest.mark.parametrize("ngrams", [(1, 1), (1, 2), (2, 2), (1, 3)])
@pytest.mark.parametrize("weighting", ["tfidf", "counts", "binary"])
def test_matrices_agree_with_scikit_learn(ngrams, weighting, monkeypatch):
    monkeypatch.setattr(tokens, "SHARD_BYTES", 2000)
    monkeypatch.setattr(module, "_TABLE_BYTES_A_KEY", 1 << 22)
    if weighting == "tfidf":
        reference = TfidfVectorizer(ngram_range=ngrams, min_df=2, sublinear_tf=True)
    else:
        reference = CountVectorizer(ngram_range=ngrams, min_df=2, binary=weighting == "binary")
    expected = reference.fit_transform(TEXTS[:300])
    vocabulary, matrix = fit(TEXTS[:300], ngrams=ngrams, weighting=weighting)
    assert sorted(vocabulary.terms()) == sorted(reference.vocabulary_)
    order = [reference.vocabulary_[term] for term in vocabulary.terms()]
    np.testing.assert_allclose(matrix.to_scipy().toarray(), expected[:, order].toarray(), atol=1e-6)
    new = vocabulary.transform(tokenize(pl.Series(TEXTS[300:]))).to_scipy().toarray()
    np.testing.assert_allclose(new, reference.transform(TEXTS[300:])[:, order].toarray(), atol=1e-6)


def test_rows_outside_the_corpus_shape_nothing():
    chosen = np.arange(len(TEXTS)) >= 100
    taken, _ = Vocabulary.fit(tokenize(pl.Series(TEXTS)).take(chosen), TermOptions())
    alone, _ = fit(TEXTS[100:])
    assert taken.terms() == alone.terms()
    assert taken.rows_with.tolist() == alone.rows_with.tolist()


def test_punctuation_ends_a_phrase_unless_it_counts_as_a_word():
    assert set(fit(["not bad. thin"] * 2)[0].terms()) == {"not", "bad", "thin", "not bad"}
    assert "bad ." in fit(["not bad. thin"] * 2, punctuation=True)[0].terms()


def test_caps_keep_the_most_frequent():
    texts = ["a b c", "a b c", "a b"]
    assert fit(texts, max_phrases=1)[0].terms() == ["a", "b", "a b", "c"]
    assert fit(texts, max_words=1)[0].terms() == ["a"]


def test_a_term_is_shared_among_its_tokens():
    vocabulary, _ = fit(["not bad"] * 2)
    amounts = np.array([{"not": -2.0, "bad": -3.0, "not bad": 8.0}[t] for t in vocabulary.terms()])
    shares = vocabulary.share_among_tokens(
        tokenize(pl.Series(["not bad, not zzz"])), np.arange(3), amounts
    )
    assert shares.tolist() == [3, 1, 0, -1, 0]
