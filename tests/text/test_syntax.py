from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.data.schema import Schema
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextOptions, TextVectorizer
from aftertaste.text import spacy_tags, tokens
from aftertaste.text.html_tags import count_html_tags
from aftertaste.text.syntax import followed_by

needs_spacy = pytest.mark.skipif(
    not (find_spec("spacy") and find_spec(spacy_tags.MODEL)), reason="needs spaCy and its model"
)


def terms(texts, **options):
    features = Dataset.of(pl.DataFrame({"text": texts}), Schema())
    encoder, matrix = TextVectorizer.fit(features, TextOptions(min_reviews=1, **options))
    names = np.array(encoder.names())
    return [set(names[row.indices]) for row in matrix.to_scipy()]


def test_tags_make_n_grams_of_their_own():
    words = {"creamy", "head", "creamy head", "good"}
    found = terms([None, "Creamy head, good", ""], tag_ngrams=True)
    assert found == [set(), {*words, "<adj>", "<noun>", "<adj> <noun>"}, set()]


def test_rows_are_joined_whatever_their_shards(monkeypatch):
    second = tokens.tokenize(pl.Series(["x a", None, "y"]))
    monkeypatch.setattr(tokens, "SHARD_BYTES", 30)
    both = followed_by(tokens.tokenize(pl.Series(["a", "b", None])), second)
    assert [both.words[word] for word in both.joined().ids] == ["a", "x", "a", "b", "y"]
    assert both.lengths.tolist() == [3, 1, 1]


@needs_spacy
def test_a_dependency_pair_reaches_past_other_words():
    found = terms(["", "The beer has a creamy, white head."], dependencies=True)[1]
    assert {"amod(head,creamy)", "nsubj(has,beer)"} <= found
    assert not any(" " in term and "(" in term for term in found)


@pytest.mark.parametrize("option", ["tag_ngrams", pytest.param("dependencies", marks=needs_spacy)])
def test_explanations_add_up(option, beers):
    model = at.train(beers.train[:100], "ridge", holdout=0, **{option: True})
    why = model.explain({"text": f"{beers.test['text'][0]} I can't"})
    total = why.base + sum(word.contribution for word in why.words) + sum(why.parts.values())
    assert total == pytest.approx(why.prediction, abs=1e-4)


def test_pairs_cannot_bring_back_hidden_words():
    with pytest.raises(at.OptionError, match="mask_scores"):
        TextOptions(dependencies=True, mask_scores=True)


def test_only_real_html_tags_count():
    texts = ['<A HREF="x">a</a> &lt;i&gt;b&lt;/i&gt;<BR />', "<3 <big> a <b and c> d", None]
    assert count_html_tags(pl.Series(texts)).rows() == [(1, 1, 1), (0, 0, 0), (0, 0, 0)]
