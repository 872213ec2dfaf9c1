"""Naive Bayes: multinomial (McCallum and Nigam, 1998) or complement (Rennie et al., 2003).

Picks the class c with the largest log P(c) + Σ_t x_t·log((N_ct + α) / (N_c + α·terms)).
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.jit import kernel
from aftertaste._core.options import require_not_negative, require_positive
from aftertaste.errors import OptionError
from aftertaste.features.csr import Csr, Matrix, times_wide
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextVectorizer
from aftertaste.learners.text.base import TextClassifier, TextLearner
from aftertaste.validation.splits import assign_folds

_CANDIDATES = 10


class ClassSums(NamedTuple):
    """All that naive Bayes needs to know of its training rows."""

    terms: Floats
    """Shape (terms, classes)."""
    rows: Floats

    @classmethod
    def of(cls, matrix: Matrix, labels: Ints, count: int) -> "ClassSums":
        zeros = partial(np.zeros, (matrix.width, count))
        terms, _ = matrix.shards.accumulate(_add_class_sums, zeros, matrix.colocate(labels))
        return cls(terms, np.bincount(labels, minlength=count).astype(float))

    def deviations(self) -> Floats:
        """How many standard deviations a term's most unusual class lies from its mean frequency."""
        totals = self.terms.sum(axis=0)
        frequencies = self.terms[:, totals > 0] / totals[totals > 0]
        if not frequencies.size:
            return np.zeros(len(self.terms))
        apart = np.abs(frequencies - frequencies.mean(axis=1, keepdims=True)).max(axis=1)
        return np.asarray(apart / frequencies.std(axis=1).clip(min=1e-300))

    def chi_squared(self) -> Floats:
        expected = np.outer(self.terms.sum(axis=1), self.rows / self.rows.sum())
        return np.asarray(((self.terms - expected) ** 2 / expected.clip(min=1e-300)).sum(axis=1))


def _add_class_sums(rows: Csr, labels: Ints, out: Floats) -> None:
    _add_by_class(rows, labels.astype(np.uint32), out)


@kernel
def _add_by_class(rows: Csr, labels: Ints, out: Floats) -> None:
    for row in range(len(labels)):
        label = labels[row]
        for at in range(rows.offsets[row], rows.offsets[row + 1]):
            out[rows.columns[at], label] += rows.values[at]


@dataclass(frozen=True, eq=False)
class FittedBayes(TextClassifier, tag="naive_bayes"):
    encoder: TextVectorizer
    classes: Floats
    weights: Floats
    """Shape (terms, classes): log probabilities less their mean; zero for a term left out."""
    priors: Floats
    terms_used: int
    chosen: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        shape = self.encoder.width, len(self.classes)
        self.require(self.weights.shape == shape and self.priors.shape == shape[1:], "its shapes")

    def class_scores(self, features: Dataset) -> Floats:
        return times_wide(self.encoder.transform(features), self.weights) + self.priors


@dataclass(frozen=True, kw_only=True)
class NaiveBayes(TextLearner):
    classifies = True
    can_use_cluster = True

    ngrams: tuple[int, int] = (1, 1)
    weighting: Literal["tfidf", "counts", "binary"] = "counts"
    alpha: float = 1.0
    """Added to every count; 1 is Laplace smoothing."""
    complement: bool = False
    """Judge each class by the words of all the others, and use no prior."""
    select: Literal["all", "deviation", "chi2"] = "all"
    threshold: float | None = None
    """For `deviation`: drop a term unless one class is this many deviations from its mean."""
    terms: int | None = None
    """For `chi2`: how many terms to keep."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "alpha", "terms")
        require_not_negative(self, "threshold")
        for option, selection in ("threshold", "deviation"), ("terms", "chi2"):
            if getattr(self, option) is not None and self.select != selection:
                raise OptionError(f"{option} applies to select={selection} only. Set that too.")

    @property
    def can_explain(self) -> bool:
        return False

    def fit(self, features: Dataset, target: Floats) -> FittedBayes:
        encoder, matrix = TextVectorizer.fit(features, self)
        classes, labels = np.unique(target, return_inverse=True)
        sums = ClassSums.of(matrix, labels, len(classes))
        kept, chosen = np.ones(matrix.width, bool), {}
        if self.select != "all":
            option = "terms" if self.select == "chi2" else "threshold"
            if (limit := getattr(self, option)) is None:
                held = assign_folds(features, 5, self.seed) == 0
                limit = chosen[option] = self._tune(sums, matrix.take(held), labels[held])
            kept = next(self._selections(sums, [limit]))
        return FittedBayes(encoder, classes, *self._weights(sums, kept), int(kept.sum()), chosen)

    def _tune(self, sums: ClassSums, matrix: Matrix, labels: Ints) -> float:
        """The limit that classifies the validation rows best, when learning from the others."""
        held = ClassSums.of(matrix, labels, len(sums.rows))
        rest = ClassSums((sums.terms - held.terms).clip(min=0), sums.rows - held.rows)
        seen = rest.terms.sum(axis=1) > 1e-9
        limits, hits = self._limits(rest), []
        for kept in self._selections(rest, limits):
            weights, priors = self._weights(rest, kept & seen)
            hits.append(np.sum((times_wide(matrix, weights) + priors).argmax(axis=1) == labels))
        return limits[int(np.argmax(hits))]

    def _limits(self, sums: ClassSums) -> list[float]:
        terms, classes = sums.terms.shape
        if self.select == "chi2":
            return sorted({max(terms >> halvings, 1) for halvings in range(_CANDIDATES)})[::-1]
        # The farthest of n values lies between 1 and √(n − 1) deviations from their mean.
        steps = np.linspace(1, np.sqrt(max(classes - 1, 1)), _CANDIDATES)[1:-1]
        return sorted({0.0, *steps.round(2).tolist()})

    def _selections(self, sums: ClassSums, limits: list[float]) -> Iterator[Mask]:
        if self.select == "chi2":
            ranks = np.argsort(np.argsort(-sums.chi_squared(), kind="stable"))
            return (ranks < limit for limit in limits)
        deviations = sums.deviations()
        return (deviations >= limit for limit in limits)

    def _weights(self, sums: ClassSums, kept: Mask) -> tuple[Floats, Floats]:
        counts = sums.terms[kept]
        if self.complement:
            counts = counts.sum(axis=1, keepdims=True) - counts
        counts += self.alpha
        logs = np.log(counts / counts.sum(axis=0)) * (-1 if self.complement else 1)
        # A shift that all classes share changes no prediction, and keeps float32 sums exact.
        weights = np.zeros(sums.terms.shape, np.float32)
        weights[kept] = logs - logs.mean(axis=1, keepdims=True)
        priors = np.log(sums.rows.clip(min=1e-300) / sums.rows.sum())
        return weights, priors * (not self.complement)
