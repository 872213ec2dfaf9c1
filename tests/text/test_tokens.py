import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aftertaste.text import tokens
from aftertaste.text.characters import normal_form
from aftertaste.text.tokens import cut_into_shards, tokenize


def words(*texts):
    corpus = tokenize(pl.Series(texts, dtype=pl.String))
    joined = corpus.joined()
    return [[corpus.words[i] for i in row] for row in np.split(joined.ids, joined.offsets[1:-1])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Crème BRÛLÉE", "crème brûlée"),
        ("cre\u0300me", "crème"),
        ("don’t Don't 'quoted'", "don't don't quoted"),
        ("good...very good…malt/hop-forward", "good . very good ... malt hop forward"),
        ("4.5/5, 8/10. 7%", "4.5/5 , 8/10 . 7 %"),
        ("great👍🏽❤️!!!", "great 👍 ❤ !"),
        ("很好喝 IPA啤", "很好 好喝 ipa 啤"),
        ("ОЧЕНЬ вкусно", "очень вкусно"),
        ("soft\u00adhyphen zero\u200bwidth", "softhyphen zero width"),
        ("ＩＰＡ ﬁne", "ipa fine"),
    ],
)
def test_hand_worked_cases(text, expected):
    assert words(text) == words(text, "")[:1] == [expected.split()]


def test_empty_and_null_rows_have_no_tokens():
    assert words(None, "", " - ", "ale") == [[], [], [], ["ale"]]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text("abAB1 '.,/!-\n", max_size=20), min_size=1, max_size=4))
def test_ascii_agrees_with_a_regular_expression(texts):
    word = r"[a-z\d](?:[a-z\d]|'(?=[a-z])|(?<=\d)[.,/](?=\d))*"
    found = [re.finditer(rf"({word})|([.,!\n])\2*", text.lower()) for text in texts]
    assert words(*texts) == [[m[1] or m[2] for m in matches] for matches in found]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=20), min_size=1, max_size=3))
def test_spans_point_at_each_token_in_any_text(texts):
    corpus = tokenize(pl.Series(texts), spans=True)
    joined = corpus.joined()
    rows = np.repeat(np.arange(len(texts)), corpus.lengths)
    for word, row, (start, end) in zip(joined.ids, rows, joined.spans, strict=True):
        written = texts[row][start:end]
        assert corpus.words[word] == (written if written == "\n" else normal_form(written))


def test_more_distinct_words_than_the_first_table_holds():
    expected = [f"w{n}" for n in range(70_000)]
    assert words(" ".join(expected)) == [expected]


def test_shards_do_not_depend_on_how_rows_arrive(monkeypatch):
    monkeypatch.setattr(tokens, "SHARD_BYTES", 500)
    texts = pl.Series(["ale " * (n % 40) for n in range(100)])
    at_once = [shard.to_list() for shard in cut_into_shards([texts])]
    batches = (texts[start : start + 7] for start in range(0, 100, 7))
    assert [shard.to_list() for shard in cut_into_shards(batches)] == at_once
    assert len(at_once) > 10
    assert [text for shard in at_once for text in shard] == texts.to_list()
