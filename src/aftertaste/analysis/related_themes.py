"""One new complaint often comes in words that belong to several themes. A comparison joins them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints, Mask
from aftertaste.analysis.inference import Difference
from aftertaste.analysis.mentions import Mentions
from aftertaste.text.word_vectors import unit_rows, word_vectors

_LEAST_SIMILARITY = 0.4
"""About one pair of themes in ten is this close."""
_LEAST_Z = 2.0
_NEW_RATIO = 3
_WORDS = 8


def leading_themes(mentions: Mentions, changes: Sequence[Difference], moved: Mask) -> Ints:
    """For each theme, the one that it is counted under: most often itself.

    `changes` are in each theme's share of complaints. Only a theme that clearly `moved` can lead,
    so joining raises no false alarm. Another follows it if its words are close in meaning and its
    complaints went the same way, unless it is an old complaint that clearly moved by itself.
    """
    leaders = np.arange(len(mentions))
    if mentions.named or not moved.any():
        return leaders
    words = (" ".join(mentions.words.get(name, [])[:_WORDS]).split() for name in mentions.names)
    vectors = unit_rows(np.array([word_vectors(each).sum(axis=0) for each in words]))
    first, second, z = np.array([(each.first, each.second, each.z) for each in changes]).T
    stands_alone = moved & (np.maximum(first, second) < _NEW_RATIO * np.minimum(first, second))
    free = np.ones(len(mentions), bool)
    for leader in np.argsort(-np.abs(second - first), kind="stable"):
        if moved[leader] and free[leader]:
            close = vectors @ vectors[leader] >= _LEAST_SIMILARITY
            followers = free & close & ~stands_alone & (z * np.sign(z[leader]) >= _LEAST_Z)
            leaders[followers] = leader
            free[followers] = free[leader] = False
    return leaders


def joined(mentions: Mentions, leaders: Ints) -> Mentions:
    """The same passages, each under its theme's leader."""
    if (leaders == np.arange(len(leaders))).all():
        return mentions
    names = pl.Series(mentions.names).gather(leaders)
    passages = mentions.passages.with_columns(theme=names.gather(mentions.passages["code"]))
    words = {name: mentions.words.get(name, []) for name in mentions.names}
    return Mentions.of(passages, words, mentions.indicators.shape[0])
