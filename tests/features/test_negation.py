import polars as pl
import pytest

from aftertaste.features.negation import mark_negation
from aftertaste.text import tokens
from aftertaste.text.tokens import tokenize

CASES = {
    "Not watery, never boring.": "¬+ ¬watery , ¬+ ¬boring .",
    "Lovely, but not very fresh": "lovely , but ¬- very ¬fresh",
    "It isn't bland, dull or stale": "it ¬+ ¬bland , ¬dull or ¬stale",
    "Not too sweet": "¬+ too ¬sweet",
    "Not the bottle. Great": "not the bottle . great",
    "not": "not",
    "Awful": "awful",
    "": "",
    "Nicht lecker": "nicht lecker",
}


def spelled(texts):
    corpus = mark_negation(tokenize(pl.Series(texts)))
    ids, offsets = corpus.joined().ids, corpus.joined().offsets
    return [
        " ".join(corpus.words[word] for word in ids[offsets[row] : offsets[row + 1]])
        for row in range(len(texts))
    ]


@pytest.mark.parametrize("text", CASES)
def test_denied_words_and_their_negators_are_marked(text):
    assert spelled([text]) == [CASES[text]]


@pytest.mark.parametrize("shard_bytes", [40, 10_000])
def test_other_rows_and_shards_change_nothing(shard_bytes, monkeypatch):
    monkeypatch.setattr(tokens, "SHARD_BYTES", shard_bytes)
    assert spelled(list(CASES)) == list(CASES.values())
