import numpy as np
import polars as pl
import pytest

from aftertaste.text.sentiment import negated_tokens, negation_roles, token_valences, word_valences
from aftertaste.text.tokens import tokenize


def negated(*texts):
    corpus = tokenize(pl.Series(texts))
    tokens = corpus.joined()
    inside = negated_tokens(tokens, negation_roles(corpus.words))
    return " ".join(corpus.words[word] for word in tokens.ids[inside])


def valence(text):
    corpus = tokenize(pl.Series([text]))
    tables = negation_roles(corpus.words), word_valences(corpus.words)
    return token_valences(corpus.joined(), *tables).sum()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no off flavors, not watery, never boring", "off flavors watery boring"),
        ("not watery, thin or dull. Lovely", "watery thin or dull"),
        ("It isn’t sweet, just rich", "sweet"),
        ("didnt like it but finished it", "like it"),
        ("not only cheap", ""),
        ("nicht lecker", "lecker"),
    ],
)
def test_scope_of_negation(text, expected):
    assert negated(text) == expected


def test_negation_stops_with_its_row():
    assert negated("I think not", "good beer", "no") == ""


def test_valences_have_the_expected_signs():
    words = ["delicious", "👍", "flimsy", "bland", "table", "the", "zzqx"]
    assert np.sign(word_valences(words)).tolist() == [1, 1, -1, -1, 0, 0, 0]


def test_context_changes_a_valence():
    assert valence("bad") < valence("not good") < 0 < valence("not bad")
    assert valence("too sweet") < 0 < valence("not too sweet")
    assert valence("I wish it were better") < 0
