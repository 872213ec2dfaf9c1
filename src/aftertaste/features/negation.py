"""Give denied praise and blame tokens of their own, so that "never boring" is not "boring".

A model learns negation only for the phrases that it meets often. So a word of praise or blame in a
negator's scope becomes "¬word", and the negator becomes one of two tokens, which say whether it
denies a fault or a merit. Every token keeps its place. These rules are part of the model format.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.dataset import Dataset, Texts
from aftertaste.features.graded_words import graded_valences
from aftertaste.text.sentiment import (
    NEGATOR,
    PLAIN,
    negated_tokens,
    negation_roles,
    token_valences,
)
from aftertaste.text.tokens import Corpus, Tokens

_DENIALS = ["¬+", "¬-"]
"""What a negator becomes where the phrase comes to praise, and to blame."""
_LEAST_VALENCE = 0.15


class _Phrases(NamedTuple):
    """Each negator of a shard, followed by its scope."""

    tokens: Tokens
    places: Ints


def with_negation_marked(features: Dataset) -> Dataset:
    """The same rows with marked tokens, which are found once for all splits and all readers."""
    if features.texts is None:
        return features
    texts = Texts.tokenised(features.derived_corpus(mark_negation))
    return replace(features, texts=texts, text_rows=None)


def mark_negation(corpus: Corpus, _: pl.Series | None = None) -> Corpus:
    roles = negation_roles(corpus.words)
    if NEGATOR not in roles:
        return corpus
    phrases = corpus.shards.map(_phrases, roles)
    denied = np.unique(np.concatenate(list(phrases.gather(_denied_words, roles))))
    found = graded_valences([corpus.words[at] for at in denied])
    polar = denied[is_polar := np.abs(found) >= _LEAST_VALENCE]
    valences, new_ids = np.zeros(len(roles), np.float32), np.arange(len(roles), dtype=np.uint32)
    valences[polar], new_ids[polar] = (
        found[is_polar],
        len(roles) + len(_DENIALS) + np.arange(len(polar)),
    )
    words = [*corpus.words, *_DENIALS, *("¬" + corpus.words[at] for at in polar)]
    shards = corpus.shards.map(_marked, phrases, roles, valences, new_ids)
    return Corpus(words, shards, corpus.bounds)


def _phrases(tokens: Tokens, roles: Ints) -> _Phrases:
    is_negator = (roles == NEGATOR).take(tokens.ids)
    places = np.flatnonzero(is_negator | negated_tokens(tokens, roles))
    offsets = np.append(np.flatnonzero(is_negator[places]), len(places))
    return _Phrases(Tokens(tokens.ids[places], offsets, tokens.digests[:0]), places)


def _denied_words(phrases: _Phrases, roles: Ints) -> Ints:
    words = np.unique(phrases.tokens.ids)
    return np.asarray(words[roles[words] == PLAIN])


def _marked(
    tokens: Tokens, phrases: _Phrases, roles: Ints, valences: Floats, new_ids: Ints
) -> Tokens:
    ids, negators = tokens.ids.copy(), phrases.tokens.offsets[:-1]
    ids[phrases.places] = new_ids[phrases.tokens.ids]
    sums = np.add.reduceat(token_valences(phrases.tokens, roles, valences), negators)
    ids[phrases.places[negators[sums != 0]]] = len(roles) + (sums[sums != 0] < 0)
    return replace(tokens, ids=ids)
