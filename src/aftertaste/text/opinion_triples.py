"""Opinions as triples: a root word, the words that modify it, and the word that negates it.

In "not particularly amazing" the root is "amazing". Roots are the words of the sentiment lexicon.
"""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Ints, Mask
from aftertaste.text.sentiment import NEGATOR, negated_tokens, negation_roles
from aftertaste.text.tokens import Tokens

MODIFIERS = frozenset(
    """
    absolutely almost amazingly awfully bit completely decidedly deeply enough entirely
    especially exceptionally excessively extremely fairly highly immensely incredibly insanely kinda
    least less little mildly moderately more most mostly much nearly overly particularly perfectly
    pretty quite rather real really reasonably relatively remarkably seriously simply slightly so
    somewhat super surprisingly tad terribly thoroughly too totally truly utterly very way
    """.split()  # noqa: SIM905
)
NONE = -1
"""In place of a word that an opinion lacks."""


class OpinionWords(NamedTuple):
    """By distinct word."""

    is_root: Mask
    is_modifier: Mask
    roles: Ints

    @classmethod
    def of(cls, words: list[str], is_root: Mask) -> "OpinionWords":
        roles = negation_roles(words)
        is_modifier = np.fromiter((word in MODIFIERS for word in words), bool, len(words))
        return cls(is_root & (roles != NEGATOR), is_modifier, roles)

    @property
    def is_negator(self) -> Mask:
        return np.asarray(self.roles == NEGATOR)


class Opinions(NamedTuple):
    """The opinions of one shard, in order."""

    places: Ints
    """The position of each root among the tokens."""
    rows: Ints
    words: Ints
    """Shape (opinions, 4): the ids of the root, two modifiers (the nearer first) and a negator."""


def find_opinions(tokens: Tokens, words: OpinionWords) -> Opinions:
    """A root has the modifiers that stand just before it, and the negator whose scope it is in."""
    ids = tokens.ids
    is_root = words.is_root.take(ids)
    # In "pretty good" the first word is a modifier, though alone it is a root.
    before_root = np.append(is_root[1:], False)
    before_root[tokens.offsets[1:] - 1] = False
    places = np.flatnonzero(is_root & ~(before_root[: len(ids)] & words.is_modifier.take(ids)))
    rows = np.searchsorted(tokens.offsets, places, side="right") - 1
    found = np.full((len(places), 4), NONE, np.int64)
    found[:, 0] = ids[places]
    unbroken = np.ones(len(places), bool)
    for back in 1, 2:
        earlier = ids.take(places - back, mode="clip")
        unbroken &= (places - back >= tokens.offsets[rows]) & words.is_modifier[earlier]
        found[unbroken, back] = earlier[unbroken]
    negators = np.flatnonzero(words.is_negator.take(ids))
    negated = negated_tokens(tokens, words.roles)[places]
    found[negated, 3] = ids[negators[np.searchsorted(negators, places[negated]) - 1]]
    return Opinions(places, rows, found)
