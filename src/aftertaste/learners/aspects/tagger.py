"""Which clause speaks of which aspect, learned with no labelled text.

Each clause has a hidden state: one of the aspects, or none. Its words give the odds of each, and
it tends to keep the state of the clause before it. Expectation-maximisation grows seed words into
a weight for every word, and learns the order in which reviews take up the aspects.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.serialization import State
from aftertaste.learners.aspects.clause_terms import ClauseTerms, padded
from aftertaste.learners.aspects.forward_backward import Posterior, forward_backward
from aftertaste.text.clauses import NEW_ROW

_ROUNDS = 3
_FIRST_STAY, _FREE_STAY = (0.8, 0.8, 0.4, 0), (0.97, 0.9, 0.7, 0)
"""By link, the chance that a clause just keeps the state: before training, and in any order."""
_LEARNING, _TAGGING = (0.8, 1.0), (0.55, 1.0)
"""The weights of a word's log odds and of its prior as a seed. Words are not independent."""
_PRIOR_USES, _PRIOR_TRANSITIONS = 2, 20
_OWN_REVIEW = 0.9
_FAINT_ODDS = 0.15
"""States whose log odds for a word are this near the best count as equal."""
_USUAL_WORDS, _LENGTH_POWER = 6, 0.4
"""A long clause's words repeat one another's evidence, so each counts for less."""
_REPEAT_PENALTY, _NONE_PENALTY, _ORDER_PENALTY = 2.0, 3.5, 3.0
"""Log odds against a return to an aspect, against no aspect, and against the usual order."""
_MIN_CHANCE = 1e-6


@dataclass(frozen=True, eq=False)
class ClauseTagger(State, tag="clause_tagger"):
    """The states are the aspects, and last "none"."""

    weights: Floats
    """Shape (words, states): log odds."""
    frequencies: Floats
    """Each state's share of clauses."""
    transitions: Floats
    """Shape (links, from, to), as in the reviews that it learned from."""

    def __post_init__(self) -> None:
        states = len(self.frequencies)
        self.require(self.weights.shape[1:] == (states,), "odds for each state")
        self.require(self.transitions.shape == (NEW_ROW + 1, states, states), "whole transitions")

    @classmethod
    def fit(cls, reviews: ClauseTerms, seeds: Floats) -> "ClauseTagger":
        """`seeds` are log odds of shape (words, states). An aspect with none gets no clause."""
        possible = np.append(seeds[:, :-1].any(axis=0), True)
        frequencies = _normalised(np.append(possible[:-1], 2.0))
        tagger = cls(seeds, frequencies, _sticky(frequencies, _FIRST_STAY))
        for _ in range(_ROUNDS):
            posterior = tagger.in_usual_order(reviews)
            odds = _log_odds(reviews, posterior.shares, len(seeds), possible)
            totals = posterior.shares.sum(axis=0, dtype=float)[: len(possible)]
            frequencies = _normalised(totals + possible)
            counts = posterior.transition_counts(reviews.clauses.links, tagger.transitions)
            counts += _PRIOR_TRANSITIONS * _sticky(frequencies, _FIRST_STAY)
            tagger = cls(
                _LEARNING[0] * odds + _LEARNING[1] * seeds, frequencies, _normalised(counts)
            )
        weights = _TAGGING[0] * (odds + _FAINT_ODDS).clip(max=0) + _TAGGING[1] * seeds
        return replace(tagger, weights=weights.astype(np.float32))

    def in_usual_order(self, reviews: ClauseTerms) -> Posterior:
        """The posterior for reviews that are laid out like those of training."""
        return forward_backward(self._emissions(reviews), reviews.clauses.links, self.transitions)

    def shares(self, reviews: ClauseTerms) -> Floats:
        """The probability of each state at each clause, `padded`.

        A review may keep to the usual order or to none, and each reading counts by its likelihood.
        """
        emissions, clauses = self._emissions(reviews), reviews.clauses
        usual = forward_backward(emissions, clauses.links, self.transitions)
        free = _sticky(self.frequencies, _FREE_STAY)
        first = forward_backward(emissions, clauses.links, free)
        odds = reviews.sum_by_review(np.log(usual.likelihoods / first.likelihoods)[:, None])
        trust = (1 + np.tanh((odds - _ORDER_PENALTY) / 2))[clauses.rows] / 2
        # Few reviews return to an aspect, so "caramel" is the taste once the smell is dealt with.
        penalties = _REPEAT_PENALTY * _elsewhere(reviews, first.shares)
        penalties[:, len(self.frequencies) - 1] = _NONE_PENALTY
        emissions *= np.exp(-penalties)
        second = forward_backward(emissions, clauses.links, free)
        return np.asarray(trust * usual.shares + (1 - trust) * second.shares)

    @functools.cached_property
    def _padded_weights(self) -> Floats:
        return padded(self.weights)

    def _emissions(self, reviews: ClauseTerms) -> Floats:
        odds = reviews.matrix(len(self.weights)).times(self._padded_weights)
        lengths = reviews.words.lengths().clip(min=1).astype(np.float32)
        odds -= functools.reduce(np.maximum, odds.T[: len(self.frequencies)])[:, None]
        odds *= ((_USUAL_WORDS / lengths) ** _LENGTH_POWER)[:, None]
        return np.asarray(np.exp(odds.clip(np.log(_MIN_CHANCE), 0, out=odds), out=odds))


def _log_odds(reviews: ClauseTerms, shares: Floats, width: int, possible: Mask) -> Floats:
    """How much likelier each word is in each state than in the rest of the reviews that use it.

    Against the whole corpus instead, a state would soon stand for a language or a kind of product.
    """
    matrix, lengths = reviews.matrix(width), reviews.words.lengths().astype(np.float32)
    words = reviews.sum_by_review(shares * lengths[:, None])
    usual = _normalised(words.sum(axis=0) + _MIN_CHANCE)
    mixes = _OWN_REVIEW * _normalised(words + usual) + (1 - _OWN_REVIEW) * usual
    found = matrix.transposed_times(shares) + _PRIOR_USES * usual
    expected = matrix.transposed_times(mixes[reviews.clauses.rows]) + _PRIOR_USES * usual
    odds = np.log(found / expected)[:, : len(possible)]
    return np.asarray(odds - odds[:, possible].max(axis=1, keepdims=True))


def _elsewhere(reviews: ClauseTerms, shares: Floats) -> Floats:
    """For each clause and state, from 0 to 1: whether the review has it outside this passage."""
    best = shares.argmax(axis=1)
    opens = (best != np.roll(best, 1)) | (reviews.clauses.links == NEW_ROW)
    passages = np.add.reduceat(shares, np.flatnonzero(opens))[np.cumsum(opens) - 1]
    return np.asarray((reviews.sum_by_review(shares)[reviews.clauses.rows] - passages).clip(0, 1))


def _sticky(frequencies: Floats, stay: tuple[float, ...]) -> Floats:
    """Transitions that keep the state, or else draw it afresh."""
    kept = np.array(stay)[:, None, None]
    return np.asarray(kept * np.eye(len(frequencies)) + (1 - kept) * frequencies)


def _normalised(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
