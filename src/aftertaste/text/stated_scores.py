"""Scores that a review states in its own words: "4/5", "8 out of 10", "92 pts", "overall: 4.5"."""

import re
from enum import IntFlag, auto
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.text.characters import is_punctuation
from aftertaste.text.tokens import Corpus, Tokens


class _Role(IntFlag):
    NUMBER = auto()
    DECIMAL = auto()
    FRACTION = auto()
    """One token that reads as a score unless its neighbours say otherwise: "4/5", "92pts"."""
    TOP = auto()
    OUT = auto()
    OF = auto()
    POINTS = auto()
    LABEL = auto()
    JOINER = auto()
    MEASURE = auto()
    DATE_CUE = auto()
    END = auto()


_TOPS = (5, 10, 20, 100)
_SPELLED = "zero one two three four five six seven eight nine ten"
_LISTS = {
    _Role.OUT: "out",
    _Role.OF: "of",
    _Role.POINTS: "pts points stars star",
    _Role.LABEL: "score scored rating rated grade overall total appearance look aroma smell nose "
    "taste flavor flavour palate mouthfeel feel drinkability",
    _Role.JOINER: ": (",
    _Role.MEASURE: "% inch inches finger fingers cm mm oz ounce ounces ml cl l liter litre pint "
    "full minutes seconds hours days weeks months years times people beers wines bottles",
    _Role.DATE_CUE: "on date dated bottled canned brewed packaged released purchased bought by "
    "before since until from bb bbe best exp code stamped vintage reviewed",
}
_ROLES = {word: int(role) for role, words in _LISTS.items() for word in words.split()}
_VALUES = {word: float(value) for value, word in enumerate(_SPELLED.split())}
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
        roles = np.array([_ROLES.get(word, 0) for word in words] + [_Role.END], np.int32)
        values, tops = np.zeros(len(roles)), np.full(len(roles), np.nan)
        for position, word in enumerate(words):
            if word[:1].isdigit() or word in _VALUES:
                roles[position], values[position], tops[position] = _read_number(word)
            elif is_punctuation(word):
                roles[position] |= _Role.END
        return cls(roles, values, tops)


def states_score(corpus: Corpus) -> Mask:
    """The rows that state a score. Dates and measures, such as "1/2 inch", are not scores."""
    return np.concatenate(list(corpus.shards.gather(_rows, ScoreWords.of(corpus.words))))


def stated_shares(corpus: Corpus) -> Floats:
    """Each row's last stated score as a share of its top (0.8 for "4/5"), or NaN."""
    if not any(word[:1].isdigit() or word in _VALUES for word in corpus.words):
        return np.full(len(corpus), np.nan)
    return np.concatenate(list(corpus.shards.gather(_shares, ScoreWords.of(corpus.words))))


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
    first, last = tokens.ids[starts], tokens.ids[starts + lengths - 1]
    tops = np.where(
        (lengths > 1) & (words.roles[last] & _Role.TOP > 0), words.values[last], words.tops[first]
    )
    whole = ~np.isnan(tops)
    shares = np.full(len(tokens.offsets) - 1, np.nan)
    shares[np.searchsorted(tokens.offsets, starts[whole], side="right") - 1] = (
        words.values[first] / tops
    )[whole]
    return shares


def _find(tokens: Tokens, words: ScoreWords) -> tuple[Ints, Ints]:
    """Each score's first token, and how many it has."""
    at = np.flatnonzero((words.roles & (_Role.NUMBER | _Role.FRACTION) > 0).take(tokens.ids))
    row = np.searchsorted(tokens.offsets, at, side="right")
    first, end = tokens.offsets[row - 1], tokens.offsets[row]

    def word(step: int) -> Ints:
        inside = (first <= at + step) & (at + step < end)
        return np.where(inside, tokens.ids.take(at + step, mode="clip").astype(np.int64), -1)

    def has(step: int, role: _Role) -> Mask:
        return np.asarray(words.roles[word(step)] & role > 0)

    def follows(role: _Role) -> Mask:
        return has(-1, role) | (has(-1, _Role.JOINER) & has(-2, role))

    def is_top(step: int) -> Mask:
        fits = words.values[word(0)] <= words.values[word(step)]
        return has(step, _Role.TOP) & fits & ~has(step + 1, _Role.MEASURE | _Role.OF)

    number = has(0, _Role.NUMBER)
    fraction = has(0, _Role.FRACTION) & ~has(1, _Role.MEASURE | _Role.OF)
    forms = [
        (number & has(1, _Role.OUT) & has(2, _Role.OF) & is_top(3), 4),
        (number & has(1, _Role.POINTS), 2),
        # "4.5 / 5": a slash between spaces is no token.
        (has(0, _Role.DECIMAL) & is_top(1), 2),
        (fraction & ~follows(_Role.DATE_CUE), 1),
        (number & follows(_Role.LABEL) & has(1, _Role.END | _Role.LABEL), 1),
    ]
    lengths = np.select(*zip(*forms, strict=True))
    return at[lengths > 0], lengths[lengths > 0]
