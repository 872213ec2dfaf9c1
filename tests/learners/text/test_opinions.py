import itertools

import numpy as np
import polars as pl
import pytest

import aftertaste as at
from aftertaste.text.opinion_triples import OpinionWords, find_opinions
from aftertaste.text.tokens import tokenize


def test_triples():
    texts = [
        "Not particularly amazing, but really very good.",
        "pretty",
        "",
        "good; pretty bad",
        "very",
    ]
    corpus = tokenize(pl.Series([*texts, "bad"]))
    roots = np.isin(corpus.words, ["amazing", "good", "bad", "pretty"])
    found = find_opinions(corpus.joined(), OpinionWords.of(corpus.words, roots))
    assert found.rows.tolist() == [0, 0, 1, 3, 3, 5]
    assert [[corpus.words[word] for word in each if word >= 0] for each in found.words] == [
        ["amazing", "particularly", "not"],
        ["good", "very", "really"],
        ["pretty"],
        ["good"],
        ["bad", "pretty"],
        ["bad"],
    ]


def test_a_negated_and_modified_root_is_scored_though_never_seen_so():
    roots = {"good": 1, "great": 1.5, "bad": -1, "awful": -1.5}
    rows = [
        (f"{negator}{modifier}{root}. Bottle {copy}", 5 + np.sign(own) * (abs(own) + more + less))
        for (root, own), (modifier, more), (negator, less), copy in itertools.product(
            roots.items(), [("", 0), ("very ", 0.5)], [("", 0), ("not ", -2)], range(30)
        )
    ]
    table = pl.DataFrame(rows, ["text", "rating"], orient="row")
    seen = table.filter(~pl.col("text").str.contains("not.*(great|awful)"))
    model = at.train(seen, "opinions", with_terms=False, holdout=0, scale=(1, 9))
    asked = [{"text": "not very great"}, {"text": "not awful"}]
    assert model.predict(asked)["prediction"].to_list() == pytest.approx([5, 5.5], abs=0.15)
    why = model.explain({"text": "a bottle, not awful"})
    assert why.base + sum(word.contribution for word in why.words[-2:]) == pytest.approx(
        why.prediction
    )
