"""Sentiment before any rating is seen: each word's valence, and what negation does to it."""

from itertools import repeat

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.text.clauses import AND, COMMA, CONTRAST, MARK, clause_roles
from aftertaste.text.tokens import Tokens
from aftertaste.text.word_vectors import look_up

PLAIN, OR, IDIOM, EXCESS, WISH, NEGATOR, PAUSE, BREAK = range(8)
"""A word's part in negation."""

_NEGATORS = """
no not never none nothing neither nor without hardly barely scarcely cannot nobody nowhere zero
lack lacks lacked lacking
nicht kein keine keinen ohne nie pas jamais sans aucun sin nunca non senza mai não sem niet geen
zonder inte ikke не нет без
"""
_CONTRACTED = "ai are ca could did does do had has have is must should was were wo would"
_ROLES = {
    **{verb + ending: NEGATOR for verb in _CONTRACTED.split() for ending in ("n't", "nt")},
    **dict.fromkeys(_NEGATORS.split(), NEGATOR),
    "or": OR,
    # "Not only" and "can't wait" deny nothing.
    **dict.fromkeys(["only", "wait", "beat", "believe", "stop", "doubt", "matter"], IDIOM),
    **dict.fromkeys(["too", "overly", "excessively"], EXCESS),
    **dict.fromkeys(["wish", "wished", "should", "expected", "expecting", "hoped", "hoping"], WISH),
}
_EMOJI = dict.fromkeys("👍👌👏❤😍🥰😊😀😃😁🙂😋🤩💯", 1) | dict.fromkeys(
    "👎😡😠🤬😞😢🙁☹😒🤮🤢💩", -1
)
_SCOPE = 5
"""How many tokens a negator reaches."""
_NEGATED_PRAISE, _NEGATED_BLAME = -0.8, -0.5
"""'Not good' is nearly 'bad', but 'not bad' is well short of 'good'."""


def word_valences(words: list[str]) -> Floats:
    """Each word's sentiment out of context: about 1 for "good", -2 for "bad", and 0 for most.

    It covers English and a few emoji.
    """
    valences = look_up(words, "valences") / np.float32(40)
    return valences + np.fromiter(map(_EMOJI.get, words, repeat(0)), np.float32, len(words))


def negation_roles(words: list[str]) -> Ints:
    """The part that each distinct word plays, for `negated_tokens` and `token_valences`."""
    roles = np.fromiter(map(_ROLES.get, words, repeat(PLAIN)), np.uint8, len(words))
    in_clauses = clause_roles(words)
    roles[(in_clauses >= MARK) | (in_clauses == CONTRAST) | (in_clauses == AND)] = BREAK
    roles[in_clauses == COMMA] = PAUSE
    return roles


def negated_tokens(tokens: Tokens, roles: Ints) -> Mask:
    """Which tokens of one shard lie in the scope of a negator.

    A scope runs for a few tokens, up to punctuation or a conjunction. It crosses the commas of a
    list that ends in "or", as in "not watery, thin or dull".

    Parameters
    ----------
    tokens
        A shard of a corpus.
    roles
        ``negation_roles(corpus.words)``.
    """
    return _in_scope(roles.take(tokens.ids), tokens.offsets, NEGATOR)


def token_valences(tokens: Tokens, roles: Ints, valences: Floats) -> Floats:
    """Each token's valence where it stands.

    Negation reverses and weakens it. Praise after "too" or "I wish" turns to blame.

    Parameters
    ----------
    tokens
        A shard of a corpus.
    roles
        ``negation_roles(corpus.words)``.
    valences
        ``word_valences(corpus.words)``.
    """
    kinds, values = roles.take(tokens.ids), valences.take(tokens.ids)
    excess = _in_scope(kinds, tokens.offsets, EXCESS, 1)
    values[excess] = -np.maximum(np.abs(values[excess]), 0.5)
    wished = _in_scope(kinds, tokens.offsets, WISH)
    values[wished] *= -0.5
    negated = _in_scope(kinds, tokens.offsets, NEGATOR)
    values[negated] *= np.where(values[negated] > 0, _NEGATED_PRAISE, _NEGATED_BLAME)
    return values


def _in_scope(kinds: Ints, offsets: Ints, opener: int, reach: int = _SCOPE) -> Mask:
    openers = np.flatnonzero(kinds == opener)
    if not len(openers):
        return np.zeros(len(kinds), bool)
    ends = offsets[np.searchsorted(offsets, openers, side="right")]
    places = openers[:, None] + np.arange(1, reach + 1)
    ahead = np.where(places < ends[:, None], kinds.take(places, mode="clip"), BREAK)
    unbroken = np.logical_and.accumulate((ahead != BREAK) & (ahead != opener), axis=1)
    before_or = np.logical_or.accumulate((unbroken & (ahead == OR))[:, ::-1], axis=1)[:, ::-1]
    reached = np.logical_and.accumulate(unbroken & ((ahead != PAUSE) | before_or), axis=1)
    inside = np.zeros(len(kinds), bool)
    inside[places[reached & (ahead[:, :1] != IDIOM) & (ahead != PAUSE)]] = True
    return inside
