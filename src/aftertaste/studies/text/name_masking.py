"""Hiding from each review the name of what it reviews."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste.features.ids import Index
from aftertaste.text.characters import is_punctuation
from aftertaste.text.lemmas import split_contraction
from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.text.tokens import Corpus, Tokens

_ROW = 1 << 32


def without_own_words(reviews: Corpus, names: Corpus) -> Corpus:
    """Drop from each row of `reviews` the words of the same row of `names`, plurals included."""
    telling = {word for word in names.words if word not in STOP_WORDS and not is_punctuation(word)}
    roots = Index(sorted(set(map(_root, telling))))
    root_ids = roots.find(_root(word) if word in telling else None for word in names.words)
    tokens = names.joined()
    keys = np.sort(_keys(tokens, root_ids)[root_ids[tokens.ids] >= 0])
    by_shard = [
        keys[slice(*np.searchsorted(keys, [start * _ROW, stop * _ROW]))] - start * _ROW
        for start, stop in pairwise(reviews.bounds.tolist())
    ]
    own = reviews.shards.colocate(by_shard)
    return replace(
        reviews, shards=reviews.shards.map(_masked, own, roots.find(map(_root, reviews.words)))
    )


def _root(word: str) -> str:
    return split_contraction(word)[0].removesuffix("s")


def _keys(tokens: Tokens, root_ids: Ints) -> Ints:
    """Each token's row and root, as one number."""
    rows = np.repeat(np.arange(len(tokens.offsets) - 1), np.diff(tokens.offsets))
    return rows * _ROW + root_ids[tokens.ids] + 1


def _masked(tokens: Tokens, own: Ints, root_ids: Ints) -> Tokens:
    kept = np.flatnonzero(~np.isin(_keys(tokens, root_ids), own))
    return tokens.keep(kept, np.searchsorted(kept, tokens.offsets))
