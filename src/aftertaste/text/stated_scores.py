"""Scores that a review states in its own words: "4/5", "8 out of 10", "92 pts", "overall: 4.5"."""

import re
from itertools import repeat
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.text.characters import are_punctuation, initials
from aftertaste.text.tokens import Corpus, Tokens


class _Role:
    """Bits, as plain integers: NumPy takes ten times as long over an `IntFlag`."""

    NUMBER, DECIMAL, TOP, OUT, OF, POINTS, LABEL, JOINER, MEASURE, DATE_CUE, END = (
        1 << bit for bit in range(11)
    )
    FRACTION = END << 1
    """One token that reads as a score unless its neighbours say otherwise: "4/5", "92pts"."""
    IN = END << 2


_TOPS = (5, 10, 20, 100)
_SPELLED = "zero one two three four five six seven eight nine ten"
_LISTS = {
    _Role.NUMBER: _SPELLED,
    _Role.OUT: "out",
    _Role.OF: "of",
    _Role.IN: "in",
    _Role.POINTS: "pts points stars star",
    _Role.LABEL: "score scored rating rated grade overall total appearance look aroma smell nose "
    "taste flavor flavour palate mouthfeel feel drinkability",
    _Role.JOINER: ": (",
    _Role.MEASURE: "% inch inches finger fingers cm mm oz ounce ounces ml cl l liter litre pint "
    "full minutes seconds hours days weeks months years times people beers wines bottles",
    _Role.DATE_CUE: "on date dated bottled canned brewed packaged released purchased bought by "
    "before since until from bb bbe best exp code stamped vintage reviewed consumed opened sampled "
    "revisited acquired received ordered delivered arrived expires expired expiry expiration pkg",
}
_ROLES = {word: role for role, words in _LISTS.items() for word in words.split()}
_VALUES = {word: float(value) for value, word in enumerate(_SPELLED.split())}
_STEPS = np.array([0, 1, 2, 3, 4, -2, -1])[:, None]
# A leading zero marks a date: 05/10.
_NUMBER = r"((?:0|[1-9][0-9]{0,2})(?:[.,][0-9]{1,2})?)"
_NUMERIC = re.compile(rf"{_NUMBER}(?:/{_NUMBER}|(pts|points|stars?))?")


class ScoreWords(NamedTuple):
    """What each word can be in a stated score. The last entry stands for a row's edge."""

    roles: Ints
    values: Floats
    tops: Floats
    """What a fraction is out of; NaN for any other word."""

    @classmethod
    def of(cls, words: list[str]) -> "ScoreWords":
        roles = np.full(len(words) + 1, _Role.END, np.int32)
        roles[:-1] = np.fromiter(map(_ROLES.get, words, repeat(0)), np.int32, len(words))
        values, tops, firsts = np.zeros(len(roles)), np.full(len(roles), np.nan), initials(words)
        roles[:-1][are_punctuation(firsts)] |= _Role.END
        for at in np.flatnonzero(
            np.strings.isdigit(firsts) | (roles[:-1] == _Role.NUMBER)
        ).tolist():
            roles[at], values[at], tops[at] = _read_number(words[at])
        return cls(roles, values, tops)


def states_score(corpus: Corpus) -> Mask:
    """The rows that state a score. Dates and measures, such as "1/2 inch", are not scores."""
    return np.concatenate(list(corpus.shards.gather(_rows, ScoreWords.of(corpus.words))))


def stated_shares(corpus: Corpus) -> Floats:
    """Each row's last stated score as a share of its top (0.8 for "4/5"), or NaN."""
    words = ScoreWords.of(corpus.words)
    if not (words.roles & (_Role.NUMBER | _Role.FRACTION)).any():
        return np.full(len(corpus), np.nan)
    return np.concatenate(list(corpus.shards.gather(_shares, words)))


def score_tokens(tokens: Tokens, words: ScoreWords) -> Mask:
    """The tokens that form a stated score."""
    starts, lengths = _find(tokens, words)
    found = np.zeros(len(tokens.ids), bool)
    for step in range(lengths.max(initial=0)):
        found[starts[lengths > step] + step] = True
    return found


def _read_number(word: str) -> tuple[int, float, float]:
    if word in _VALUES:
        return _Role.NUMBER | _Role.TOP * (_VALUES[word] in _TOPS), _VALUES[word], np.nan
    if not (match := _NUMERIC.fullmatch(word.replace(",", "."))):
        return 0, 0.0, np.nan
    value, top = float(match[1]), float(match[2] or 100)
    if value > top or top not in _TOPS:
        return 0, 0.0, np.nan
    if match[2] or match[3]:
        return _Role.FRACTION, value, top if match[2] else np.nan
    return (
        _Role.NUMBER | _Role.DECIMAL * ("." in match[1]) | _Role.TOP * (value in _TOPS),
        value,
        np.nan,
    )


def _rows(tokens: Tokens, words: ScoreWords) -> Mask:
    rows = np.zeros(len(tokens.offsets) - 1, bool)
    rows[np.searchsorted(tokens.offsets, _find(tokens, words)[0], side="right") - 1] = True
    return rows


def _shares(tokens: Tokens, words: ScoreWords) -> Floats:
    starts, lengths = _find(tokens, words)
    shares = np.full(len(tokens.offsets) - 1, np.nan)
    if not len(starts):
        return shares
    first, last = tokens.ids[starts], tokens.ids[starts + lengths - 1]
    tops = np.where(
        (lengths > 1) & (words.roles[last] & _Role.TOP > 0), words.values[last], words.tops[first]
    )
    whole = ~np.isnan(tops)
    shares[np.searchsorted(tokens.offsets, starts[whole], side="right") - 1] = (
        words.values[first] / tops
    )[whole]
    return shares


def _find(tokens: Tokens, words: ScoreWords) -> tuple[Ints, Ints]:
    """Each score's first token, and how many it has."""
    at = np.flatnonzero((words.roles & (_Role.NUMBER | _Role.FRACTION) > 0).take(tokens.ids))
    row = np.searchsorted(tokens.offsets, at, side="right")
    # The words around each number, with -1 past the edges of its row. `around[0]` is the number.
    places = at + _STEPS
    inside = (tokens.offsets[row - 1] <= places) & (places < tokens.offsets[row])
    around = np.where(inside, tokens.ids.take(places, mode="clip").astype(np.int64), -1)
    roles, values = words.roles[around], words.values[around]

    def has(step: int, role: int) -> Mask:
        return np.asarray(roles[step] & role != 0)

    def follows(role: int) -> Mask:
        return has(-1, role) | (has(-1, _Role.JOINER) & has(-2, role))

    def is_top(step: int) -> Mask:
        fits: Mask = values[0] <= values[step]
        return has(step, _Role.TOP) & fits & ~has(step + 1, _Role.MEASURE | _Role.OF)

    number = has(0, _Role.NUMBER)
    fraction = has(0, _Role.FRACTION) & ~has(1, _Role.MEASURE | _Role.OF)
    is_date = follows(_Role.DATE_CUE) | (has(-1, _Role.IN) & has(-2, _Role.DATE_CUE))
    forms = [
        (number & has(1, _Role.OUT) & has(2, _Role.OF) & is_top(3), 4),
        (number & has(1, _Role.POINTS), 2),
        # "4.5 / 5": a slash between spaces is no token.
        (has(0, _Role.DECIMAL) & is_top(1), 2),
        (fraction & ~is_date, 1),
        (number & follows(_Role.LABEL) & has(1, _Role.END | _Role.LABEL), 1),
    ]
    lengths = np.zeros(len(at), np.int64)
    for found, length in reversed(forms):
        lengths[found] = length
    return at[lengths > 0], lengths[lengths > 0]
