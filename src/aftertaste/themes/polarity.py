"""Whether a clause praises or complains: a lexicon, corrected by the file's own ratings.

A rating is modelled as the sum of tanh(strength) over the review's clauses, damped by their number,
which is multiple-instance learning. Each review is read with weights fitted to the other folds, so
its own rating never shapes its polarities.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.text.sentiment import (
    NEGATOR,
    negated_tokens,
    negation_roles,
    token_valences,
    word_valences,
)
from aftertaste.text.tasting_lexicon import TASTING_TAGS
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.word_profile import WordProfile

FOLDS = 8
_FEWEST_RATED = 30
_NEGATOR_VALENCE = -0.3
_SPILL = (0.7, 0.15, 0.0)
"""How much of its neighbour's strength a clause takes, by their link."""
_MARGIN = 0.35
"""What learned weights alone must exceed, in standard deviations of their sum over a clause."""
_LEAST_MARGIN = 0.05
_TASTING_SHARE = 0.03
"""Of all tokens, the nouns of tasting. Reviews of restaurants have a tenth as many."""
_TASTING_MARGIN, _LEAST_TASTING_MARGIN, _CONTRADICTED = 1.6, 0.6, 0.3
"""Most clauses of a tasting note only describe, as "dry, with sour cherry" does."""
_LEAST_Z = 2.0
"""How clearly the learned weights must predict ratings that they did not see."""
_SLOPE = 0.75
"""What a clause of praise adds to a short review's rating, in standard deviations."""
_PENALTY, _STEPS, _STEP_SIZE = 4.0, 12, 0.12
_SHARED = 1.0
"""How freely words share weight through their vectors."""
_REVERSED = 0.6
"""How much of a learned weight negation reverses."""


@dataclass(frozen=True)
class PolarityModel:
    vocabulary: dict[str, int]
    weights: Floats
    """Shape (2 × words, folds): what each word adds to the lexicon, then each negated word."""
    margins: Floats
    """For each fold."""
    is_english: bool
    """The lexicon would misread another language's "die" or "pain"."""
    is_tasting: bool

    def strengths(self, bags: ClauseBags) -> Floats:
        """Each clause's strength: above zero for praise, below for complaint, or exactly zero."""
        prior, matrix = _features(bags, self.vocabulary, self.is_english)
        folds = _folds(bags)[bags.clauses.rows]
        own = prior + (matrix @ self.weights)[np.arange(len(folds)), folds]
        total, stated, least = own, prior, _LEAST_TASTING_MARGIN
        if not self.is_tasting:
            links = bags.neighbours(_SPILL)
            total, stated, least = own + links @ own, prior + links @ prior, _LEAST_MARGIN
        # A word can go with low ratings and yet only describe, as "yellow" does of a beer. So
        # it takes more to count where the lexicon does not agree.
        agreement = np.sign(total) * stated
        margin = np.maximum(self.margins[folds] - 3 * np.maximum(agreement, 0), least)
        if self.is_tasting:
            # "Delicious and easy to drink" is said of modest wines, and is no complaint.
            margin[agreement < -_CONTRADICTED] = np.inf
        return np.asarray(np.sign(total) * np.maximum(np.abs(total) - margin, 0), np.float32)


def fit_polarity(bags: ClauseBags, table: pl.DataFrame, profile: WordProfile) -> PolarityModel:
    """Learn what the words of `bags` mean, from such ratings as `table` has for its rows."""
    rows = bags.clauses.rows
    ratings = table.get_column("rating", default=pl.repeat(None, len(table), eager=True))
    values = ratings.cast(pl.Float32).to_numpy()[:, None]
    sizes, folds = np.bincount(rows, minlength=len(table)), _folds(bags)
    training = np.isfinite(values) & (sizes[:, None] > 0)
    training = (training & (folds[:, None] != np.arange(FOLDS))).astype(np.float32)
    learned = np.flatnonzero((bags.counts > 1) & (profile.opinion > 0))
    kind = profile.is_english, profile.is_english and _is_tasting(bags)
    lexicon_alone = PolarityModel({}, np.zeros((0, FOLDS), np.float32), np.zeros(FOLDS), *kind)
    if training.sum(axis=0).min() < _FEWEST_RATED or not len(learned):
        return lexicon_alone

    vocabulary = {bags.words[word]: i for i, word in enumerate(learned)}
    prior, matrix = _features(bags, vocabulary, profile.is_english)
    pooling = _membership(rows, len(table), _SLOPE / (sizes[rows] + 1) ** 0.6)
    target = _centred(np.nan_to_num(values), training)
    spread = np.sqrt((target**2).sum(axis=0) / training.sum(axis=0))
    target /= spread + 1e-6
    items = table.get_column("item", default=ratings.is_null()).rank("dense").fill_null(0)
    by_item = _membership(items.to_numpy(), len(table) + 1, np.ones(len(table)))
    item_sizes = by_item @ training + 3

    def gradient(weights: Floats) -> Floats:
        tones = np.tanh(prior[:, None] + matrix @ weights)
        errors = _centred(pooling @ tones - target, training)
        # An intercept for each item keeps its style from being taken for an opinion.
        errors -= by_item.T @ (by_item @ errors / item_sizes) * training
        # Ratings that are all alike teach nothing.
        errors *= spread > 1e-4
        return np.asarray(matrix.T @ ((pooling.T @ errors) * (1 - tones * tones)))

    tied = _TiedWeights(profile.opinion[learned, None], _SHARED * profile.vectors[learned])
    # The penalty grows with the file, so that a word needs a large effect, not just a sure one.
    weights = _minimise(gradient, tied, _PENALTY * max(1, len(table) / 1000) ** 0.5)
    held_out = (pooling @ np.tanh(prior[:, None] + matrix @ weights))[range(len(table)), folds]
    if not _predicts(held_out, values[:, 0], training.any(axis=1)):
        return lexicon_alone
    if not profile.is_english:
        # With no lexicon to say where neutral lies, it is put at the average clause.
        uses, scales = matrix.sum(axis=0), np.tile(tied.scales, (2, 1))
        weights -= scales * (uses @ weights / (uses @ scales))
    # The longer reviews are, the more of their clauses only describe.
    margin = np.clip(_MARGIN * sizes.mean() / 5, _MARGIN, 3 * _MARGIN)
    margin = _TASTING_MARGIN if lexicon_alone.is_tasting else margin
    return PolarityModel(vocabulary, weights, margin * (matrix @ weights).std(axis=0), *kind)


def _is_tasting(bags: ClauseBags) -> bool:
    nouns = [TASTING_TAGS.get(word) == "NN" for word in bags.words]
    return bool(bags.counts @ nouns >= _TASTING_SHARE * bags.counts.sum())


def _predicts(tones: Floats, ratings: Floats, rated: Mask) -> bool:
    """Whether the two clearly rise together. If not, the weights have learned only noise."""
    # By ranks, so that no one rating can decide it.
    ranks = pl.DataFrame({"tone": tones, "rating": ratings}).filter(rated).select(pl.all().rank())
    return bool(ranks.select(pl.corr("tone", "rating")).item() * len(ranks) ** 0.5 > _LEAST_Z)


def _membership(groups: Ints, count: int, values: Floats) -> sparse.csr_array:
    """Shape (count, members), with each member's value in the row of its group."""
    entries = values.astype(np.float32), (groups, np.arange(len(groups)))
    return sparse.csr_array(entries, shape=(count, len(groups)))


@dataclass(frozen=True)
class _TiedWeights:
    """The words' weights, as a linear map of parameters that are all penalised alike.

    A word's weight is its own parameter plus a function of its vector, which like words share. Its
    negation reverses a part of that, and has a parameter too.
    """

    scales: Floats
    vectors: Floats

    def forward(self, parameters: Floats) -> Floats:
        own, negated, shared = np.split(parameters, [len(self.scales), 2 * len(self.scales)])
        plain = own + self.vectors @ shared
        return np.vstack([self.scales * plain, self.scales * (negated - _REVERSED * plain)])

    def backward(self, gradient: Floats) -> Floats:
        plain, negated = (self.scales * half for half in np.split(gradient, 2))
        own = plain - _REVERSED * negated
        return np.vstack([own, negated, self.vectors.T @ own])


def _minimise(gradient: Callable[[Floats], Floats], tied: _TiedWeights, penalty: float) -> Floats:
    """Adam with a ridge penalty. Unlike a line search, it keeps the folds wholly apart."""
    words, dimensions = tied.vectors.shape
    parameters, mean, square = np.zeros((3, 2 * words + dimensions, FOLDS), np.float32)
    for step in range(1, _STEPS + 1):
        slope = tied.backward(gradient(tied.forward(parameters))) + penalty * parameters
        mean += 0.3 * (slope - mean)
        square += (slope * slope - square) / step
        parameters -= _STEP_SIZE * (1 - step / (_STEPS + 1)) * mean / (np.sqrt(square) + 1e-3)
    return tied.forward(parameters)


def _centred(values: Floats, training: Floats) -> Floats:
    """Less each fold's mean over its training rows, and zero in the other rows."""
    means = (values * training).sum(axis=0) / training.sum(axis=0)
    return np.asarray((values - means) * training)


def _features(
    bags: ClauseBags, vocabulary: dict[str, int], is_english: bool
) -> tuple[Floats, sparse.csr_array]:
    """What the lexicon makes of each clause, and the clause's words, plain or negated."""
    roles, valences = negation_roles(bags.words), word_valences(bags.words) * is_english
    valences[roles == NEGATOR] = _NEGATOR_VALENCE
    prior = bags.sums(token_valences(bags.tokens, roles, valences))
    columns = bags.positions_in(vocabulary).take(bags.tokens.ids)
    columns[negated_tokens(bags.tokens, roles) & (columns >= 0)] += len(vocabulary)
    return prior, bags.matrix(columns, 2 * len(vocabulary))


def _folds(bags: ClauseBags) -> Ints:
    """By the text's digest, so that a copy of a review cannot pass on its rating."""
    return ((bags.tokens.digests >> np.uint64(32)) % np.uint64(FOLDS)).astype(np.int64)
