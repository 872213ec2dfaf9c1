"""What a review's clauses say of each aspect: a linear model of the clauses that speak of it.

Aspect k reads r_k = Σ_c a_ck Σ_{t ∈ c} w_tk, over the clauses c and their terms t, where the
attention a_ck is the probability that c speaks of k, over the root of all the words spent on k.
Stochastic gradient descent minimises ½ Σ_k (y_k − r_k)². Each w_tk is the sum of a weight that all
aspects share and one of k's own, so "great" is learned once, and "thin" may still differ.
"""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste._core.simd import aligned_copy, as_lanes, load, store, total, zero
from aftertaste.learners.aspects.clause_terms import ClauseTerms, padded
from aftertaste.learners.neural.sgd import schedule

_PRIOR_WORDS = 3
_EPOCHS = 3
_RATE = 0.18
_SHARED_RATE, _PAIR_RATE = 1.5, 0.5
"""As multiples of the rate: for the weights that aspects share, and for pairs of words."""
_PRIOR_USES, _STEP_POWER = 30, 0.4
_NEGATED_VALENCE = -0.6
_MAX_REPEATS = 5
"""A term takes no more steps in one review, or a word typed 100 times would overshoot."""


class Attended(NamedTuple):
    """Reviews, and the weight of each of their clauses for each aspect."""

    reviews: ClauseTerms
    attention: Floats

    @classmethod
    def of(cls, reviews: ClauseTerms, shares: Floats) -> "Attended":
        """`shares` are the tagger's."""
        lengths = reviews.words.lengths().astype(np.float32)
        words = reviews.sum_by_review(shares * lengths[:, None])
        scales = (words + _PRIOR_WORDS) ** -0.5
        return cls(reviews, shares * scales.take(reviews.clauses.rows, axis=0))

    def read(self, weights: Floats, rows: Ints | None = None) -> Floats:
        """Each aspect's reading for the given reviews, or all. `weights` are `padded`."""
        rows = np.arange(len(self.reviews.bounds) - 1) if rows is None else rows
        return self.descend(weights, rows, np.zeros((0, weights.shape[1]), "f4"), np.zeros(0, "f4"))

    def descend(
        self,
        weights: Floats,
        rows: Ints,
        targets: Floats,
        steps: Floats,
        rate: float = 0.0,
        decrement: float = 0.0,
    ) -> Floats:
        """Visit `rows` in turn, moving `weights`. Returns what each read before its own step.

        `targets` has two rows a review: the scores, and ones for the aspects that have a score.
        `steps` scales the rate for each term.
        """
        readings, reviews = np.empty((len(rows), weights.shape[1]), np.float32), self.reviews
        lanes = as_lanes(self.attention), as_lanes(weights), as_lanes(targets), as_lanes(readings)
        layout = reviews.bounds, reviews.words.offsets, reviews.terms
        _descend(*layout, *lanes, rows, steps, np.zeros(len(steps), np.int64), rate, decrement)
        return readings


class SentimentTrainer:
    """Fits the weights of `Attended.read` on any of the training rows."""

    def __init__(self, attended: Attended, scores: Floats, valences: Floats, terms: int) -> None:
        """`scores` are standardised, and NaN where missing. `valences` has one for each word."""
        self.attended = attended
        self.targets = padded(np.stack([np.nan_to_num(scores), ~np.isnan(scores)], axis=1))
        self.lexicon = np.zeros((terms, self.targets.shape[2]), np.float32)
        self.lexicon[: 2 * len(valences)] = np.append(valences, _NEGATED_VALENCE * valences)[
            :, None
        ]
        self.by_lexicon = attended.read(self.lexicon) * self.targets[:, 1]
        # Rare terms take longer steps, as they would under AdaGrad.
        uses = np.bincount(attended.reviews.terms.ravel(), minlength=terms)
        self.steps = ((_PRIOR_USES / (uses + _PRIOR_USES)) ** _STEP_POWER).astype(np.float32)
        self.steps[2 * len(valences) :] *= _PAIR_RATE

    def fit(self, rows: Ints, seed: int) -> Floats:
        """Weights, `padded`, that start from the multiple of the lexicon that fits best."""
        known, scores = self.by_lexicon[rows], self.targets[rows, 0]
        slope = max((known * scores).sum() / ((known**2).sum() + 1), 0)
        weights = aligned_copy(self.lexicon * slope)
        targets = self.targets.reshape(-1, weights.shape[1])
        for epoch in schedule(rows, _EPOCHS, _RATE, np.random.default_rng(seed)):
            self.attended.descend(
                weights, epoch.rows, targets, self.steps, epoch.rate, epoch.decrement
            )
        return weights


@kernel
def _descend(
    bounds: Ints,
    offsets: Ints,
    terms: Ints,
    attention: Array,
    weights: Array,
    targets: Array,
    readings: Array,
    rows: Ints,
    steps: Floats,
    taken: Ints,
    rate: float,
    decrement: float,
) -> None:
    for visit in range(len(rows)):
        row, reading = rows[visit], zero(weights)
        for clause in range(bounds[row], bounds[row + 1]):
            words = pairs = zero(weights)
            for at in range(offsets[clause], offsets[clause + 1]):
                words += load(weights, terms[at, 0])
                pairs += load(weights, terms[at, 1])
            reading += (words + pairs) * load(attention, clause)
        store(readings, visit, reading)
        if rate > 0:
            errors = (load(targets, 2 * row) - reading) * load(targets, 2 * row + 1)
            for clause in range(bounds[row], bounds[row + 1]):
                own = errors * load(attention, clause) * (rate - visit * decrement)
                change = own + total(own) * _SHARED_RATE
                for at in range(offsets[clause], offsets[clause + 1]):
                    for side in range(2):
                        term = terms[at, side]
                        taken[term] = max(taken[term], visit * _MAX_REPEATS)
                        if taken[term] < (visit + 1) * _MAX_REPEATS:
                            taken[term] += 1
                            store(weights, term, load(weights, term) + change * steps[term])
