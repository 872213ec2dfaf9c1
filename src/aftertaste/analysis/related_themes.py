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
_LOOSE_SIMILARITY, _SURGE_Z, _SURGE_RATIO = 0.25, 2.5, 2
"""Complaints that doubled need less likeness, and to any theme that has joined."""
_NEW_RATIO = 3
_WORDS = 8


def leading_themes(
    mentions: Mentions, changes: Sequence[Difference], moved: Mask, wordiness: float
) -> Ints:
    """For each theme, the one that it is counted under: most often itself.

    `changes` are in each theme's share of complaints. Only a theme that clearly `moved` can lead,
    so joining raises no false alarm. Another follows it if its words are close in meaning and its
    complaints went the same way, unless it is an old complaint that clearly moved by itself. So
    "service" draws in "staff", and that "waiter". A change counts only beyond `wordiness`, the
    ratio of how much the two groups write.
    """
    leaders = np.arange(len(mentions))
    if mentions.named or not moved.any():
        return leaders
    words = (" ".join(mentions.words.get(name, [])[:_WORDS]).split() for name in mentions.names)
    vectors = unit_rows(np.array([word_vectors(each).sum(axis=0) for each in words]))
    first, second, z = np.array([(c.first, c.second, c.z_beyond(wordiness)) for c in changes]).T
    more, fewer = np.maximum(first, second), np.minimum(first, second)
    stands_alone = moved & (more < _NEW_RATIO * fewer)
    surged = (np.abs(z) >= _SURGE_Z) & (more >= _SURGE_RATIO * fewer)
    similarities = vectors @ vectors.T
    free = np.ones(len(mentions), bool)
    for leader in np.argsort(-np.abs(second - first), kind="stable"):
        if moved[leader] and free[leader]:
            along = free & (z * np.sign(z[leader]) >= _LEAST_Z)
            members = along & ~stands_alone & (similarities[leader] >= _LEAST_SIMILARITY)
            members[leader] = True
            links = (similarities >= _LOOSE_SIMILARITY) & along & surged & surged[leader]
            while (reached := links[members].any(axis=0) & ~members).any():
                members |= reached
            leaders[members], free[members] = leader, False
    return leaders


def joined(mentions: Mentions, leaders: Ints) -> Mentions:
    """The same passages, each under its theme's leader."""
    if (leaders == np.arange(len(leaders))).all():
        return mentions
    names = pl.Series(mentions.names).gather(leaders)
    passages = mentions.passages.with_columns(theme=names.gather(mentions.passages["code"]))
    words = {name: mentions.words.get(name, []) for name in mentions.names}
    return Mentions.of(passages, words, mentions.indicators.shape[0])
