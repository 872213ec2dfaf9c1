"""The bag of opinions: a review's rating from the mean score of its opinion triples.

    score = sign(root) · (β[root] + Σ β[modifier] + β[negator]),  β[root] ≥ 0,  β[negator] ≤ 0

The weights come from ridge regression under those bounds. A modifier or negator has one weight for
all roots, so "not very good" is scored even if it was never seen. Ridge on the terms then learns
what the opinions leave unexplained.

Qu, Ifrim and Weikum, "The bag-of-opinions method for review rating prediction from sparse text
patterns" (COLING 2010).
"""

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.options import require_positive
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index
from aftertaste.features.vectorizer import TextOptions
from aftertaste.learners.base import Attribution, Fitted
from aftertaste.learners.baselines import Constant
from aftertaste.learners.text.base import TextLearner
from aftertaste.learners.text.ridge import Ridge
from aftertaste.text.opinion_triples import NONE, OpinionWords, find_opinions
from aftertaste.text.sentiment import word_valences
from aftertaste.text.tokens import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

ROLES = ("root", "modifier", "negator")
_ROLE_OF_SLOT = np.array([0, 1, 1, 2])
_WEAKEST_ROOT = 0.15
_PENALTY = 0.5


@dataclass(frozen=True, eq=False)
class FittedOpinions(Fitted, tag="bag_of_opinions"):
    words: Index
    signs: Floats
    """For each word, 1 or -1 if it is a root, or else 0."""
    weights: Floats
    """Shape (words, 3): each word's weight in each of `ROLES`."""
    rest: Fitted
    """Predicts what the opinions leave, the intercept included."""

    def __post_init__(self) -> None:
        shapes = self.signs.shape, self.weights.shape
        self.require(shapes == ((len(self.words),), (len(self.words), 3)), "a row for each word")

    def predict(self, features: Dataset) -> Floats:
        return np.asarray(
            self.design(features) @ self.weights.ravel() + self.rest.predict(features)
        )

    def explain(self, row: Dataset) -> Attribution:
        rest, tokens = self.rest.explain(row), np.zeros(row.corpus.lengths[0])
        assert rest is not None
        places, _, columns, values = _entries(row.corpus, self.words, self.signs)
        np.add.at(tokens, places, values * self.weights.ravel()[columns])
        return replace(rest, tokens=tokens + rest.tokens if len(rest.tokens) else tokens)

    def design(self, features: Dataset) -> "csr_matrix":
        """A column for each of the flattened `weights`."""
        return _design(features.corpus, self.words, self.signs)

    def reviews_using(self, features: Dataset) -> Ints:
        """In the shape of `weights`: how many rows have each word in each role."""
        return np.asarray(self.design(features).getnnz(axis=0).reshape(self.weights.shape))

    def settings(self) -> dict[str, Any]:
        return self.rest.settings()

    def without_users(self) -> "FittedOpinions":
        return replace(self, rest=self.rest.without_users())


@dataclass(frozen=True, kw_only=True)
class BagOfOpinions(TextLearner):
    """Opinion triples, then ridge on the terms. The text options apply to the terms alone.

    Parameters
    ----------
    with_terms
        False leaves the opinions as the only features.
    alpha
        The penalty on the terms. By default, cross-validation chooses it.
    """

    ngrams: tuple[int, int] = (1, 1)
    with_terms: bool = True
    alpha: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "alpha")

    def fit(self, features: Dataset, target: Floats) -> FittedOpinions:
        corpus = features.corpus
        counts = zip(corpus.words, corpus.word_counts, strict=True)
        words = sorted(word for word, count in counts if count >= self.min_reviews)
        valences = word_valences(words)
        signs = np.sign(valences) * (np.abs(valences) >= _WEAKEST_ROOT)
        kinds = OpinionWords.of(words, signs != 0)
        (used,) = np.nonzero(kinds.is_root | kinds.is_modifier | kinds.is_negator)
        index, signs = Index([words[at] for at in used]), signs[used]
        design = _design(corpus, index, signs)
        weights = bounded_ridge(design, target)
        left = target - design @ weights
        rest: Fitted = Constant(float(left.mean()))
        if self.with_terms:
            options = {each.name: getattr(self, each.name) for each in fields(TextOptions)}
            rest = Ridge(**options, alpha=self.alpha, seed=self.seed).fit(features, left)
        return FittedOpinions(index, signs, weights.reshape(-1, len(ROLES)), rest)


def _entries(corpus: Corpus, words: Index, signs: Floats) -> tuple[Ints, Ints, Ints, Floats]:
    """For each word of each opinion: its root's place in the shard, its row, column and value."""
    position = np.append(words.find(corpus.words), NONE)
    sign = np.append(signs, 0)[position]
    shards = list(
        corpus.shards.gather(find_opinions, OpinionWords.of(corpus.words, sign[:-1] != 0))
    )
    places, rows, ids = (np.concatenate(part) for part in zip(*shards, strict=True))
    rows += np.repeat(corpus.bounds[:-1], [len(shard.rows) for shard in shards])
    values, known = sign[ids[:, 0]] / np.bincount(rows)[rows], position[ids]
    opinion, slot = np.nonzero(known >= 0)
    columns = known[opinion, slot] * len(ROLES) + _ROLE_OF_SLOT[slot]
    return places[opinion], rows[opinion], columns, values[opinion]


def _design(corpus: Corpus, words: Index, signs: Floats) -> "csr_matrix":
    from scipy.sparse import csr_matrix

    _, rows, columns, values = _entries(corpus, words, signs)
    return csr_matrix((values, (rows, columns)), (len(corpus), len(words) * len(ROLES)))


def bounded_ridge(design: "csr_matrix", target: Floats) -> Floats:
    """The weights of `FittedOpinions.design`'s columns, within their bounds, by L-BFGS-B."""
    from scipy.optimize import Bounds, minimize

    weights, (used,) = np.zeros(design.shape[1]), np.nonzero(design.getnnz(axis=0))
    if not len(used):
        return weights
    design, deviation, roles = design[:, used], target.std() or 1, used % len(ROLES)
    transposed, standard = design.T, target / deviation
    # Columns of equal length take far fewer steps.
    scales = 1 / np.sqrt(design.power(2).sum(axis=0).A1 + _PENALTY)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        own = scaled * scales
        errors = design @ own - standard
        errors -= errors.mean()
        slope = transposed @ errors + _PENALTY * own
        return (errors @ errors + _PENALTY * own @ own) / 2, slope * scales

    bounds = Bounds(np.where(roles == 0, 0, -np.inf), np.where(roles == 2, 0, np.inf))
    found = minimize(loss, 0 * scales, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    weights[used] = found.x * scales * deviation
    return weights
