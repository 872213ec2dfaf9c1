import polars as pl
import pytest

from aftertaste.text.clauses import (
    CONTINUES,
    CONTRASTS,
    NEW_ROW,
    NEW_SENTENCE,
    clause_roles,
    split_clauses,
)
from aftertaste.text.tokens import tokenize


def clauses_of(*texts):
    corpus = tokenize(pl.Series(texts, dtype=pl.String), spans=True)
    tokens = corpus.joined()
    clauses = split_clauses(tokens, clause_roles(corpus.words))
    places = zip(clauses.rows, *clauses.character_spans(tokens), strict=True)
    return clauses, [texts[row][start:end] for row, start, end in places]


@pytest.mark.parametrize(
    "expected",
    [
        "Lovely aroma|, |but thin",
        "Malt, toffee and figs",
        "Nice flavour|, |flat finish|. ",
        "The food and service were great",
        "The room was cold| |and the waiter was rude",
        "It is good though|. |Très café|… |😍 again",
        "Dull|<br/><br/>|Slow|>",
        "很好喝|。|太甜了",
    ],
)
def test_clauses_end_where_a_reader_would_pause(expected):
    parts = expected.split("|")
    assert clauses_of("".join(parts))[1] == parts[::2]


def test_links_and_rows_skip_texts_without_words():
    clauses, _ = clauses_of(None, "Good head, fine lace, but sour. Meh", "", "?!", "but why")
    assert clauses.rows.tolist() == [1, 1, 1, 1, 4]
    assert clauses.links.tolist() == [NEW_ROW, CONTINUES, CONTRASTS, NEW_SENTENCE, NEW_ROW]


def test_no_words_give_no_clauses():
    assert clauses_of("...", None)[1] == []
