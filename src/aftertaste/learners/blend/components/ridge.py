"""Ridge regression on tf-idf and on what is known of the language, for small files.

Minimises ‖Xw + b − y‖² + α‖w − w₀‖², where X holds the terms and then each `TextPrior`'s columns,
and w₀ is what the priors expect. So the priors answer while there are few rows, and then fade.
"""

from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.features.csr import Csr, Matrix, row_offsets
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import padded
from aftertaste.features.negation import with_negation_marked
from aftertaste.features.vectorizer import TextOptions, TextVectorizer
from aftertaste.learners.blend.components import bag
from aftertaste.learners.blend.components.base import ComponentFit, FittedComponent, TrainingSet
from aftertaste.learners.blend.components.text_model import FittedTextModel, TextModel, as_read
from aftertaste.learners.blend.components.text_prior import LexiconPrior, TextPrior
from aftertaste.learners.blend.components.text_update import ridge_changes, text_residuals
from aftertaste.learners.text.base import LinearText
from aftertaste.learners.text.ridge import choose_penalty, solve_ridge

_PENALTIES, _USUAL_PENALTY = 2.0 ** np.arange(-2, 6), np.array([2.0])
_ENOUGH_TO_TUNE = 200
"""With fewer rows, cross-validation chooses worse than a fixed penalty does."""
_TOLERANCE = 3e-3


@dataclass(frozen=True, eq=False)
class FittedRidgeComponent(FittedTextModel, tag="ridge_component"):
    trust = 4.0

    fit: LinearText
    priors: tuple[tuple[TextPrior, Floats], ...] = ()
    """Each with the weights of its columns."""
    marks_negation: bool = False

    def __post_init__(self) -> None:
        for prior, weights in self.priors:
            self.require(weights.shape == prior.expected_weights.shape, "a weight for each column")

    @property
    def is_pretrained(self) -> bool:
        return any(prior.is_multilingual for prior, _ in self.priors)

    @property
    def reads_english(self) -> bool:
        return bool(self.priors)

    def outputs(self, features: Dataset) -> Floats:
        known = sum(prior.predict(features, weights) for prior, weights in self.priors)
        terms = self.fit.predict(as_read(features, self.marks_negation))
        return np.asarray(terms + known)[:, None]

    def attribute(self, row: Dataset, weights: Floats) -> Floats:
        known = sum(prior.attribute(row, own) for prior, own in self.priors)
        terms = self.fit.explain(as_read(row, self.marks_negation)).tokens
        return np.asarray((terms + known) * weights[0])

    def updated(self, data: TrainingSet) -> "FittedRidgeComponent":
        """The terms' weights move, and those of the priors stay."""
        features, fit = as_read(data.features, self.marks_negation), self.fit
        old = fit.encoder.vocabulary
        vocabulary = old.extended(features.corpus)
        encoder, residuals = replace(fit.encoder, vocabulary=vocabulary), text_residuals(data)
        rows, penalty = (
            encoder.transform(features).joined(),
            fit.chosen.get("alpha", _USUAL_PENALTY[0]),
        )
        changes = ridge_changes(
            old, rows, vocabulary.scales[:-1], residuals - residuals.mean(), penalty
        )
        weights = padded(fit.weights, len(vocabulary)) + changes.astype(fit.weights.dtype)
        intercept = fit.intercept + float(residuals.mean())
        return replace(self, fit=LinearText(encoder, weights, intercept, fit.chosen))


@dataclass(frozen=True)
class RidgeComponent(TextModel):
    name = "ridge"

    encoder: TextPrior | None = None
    """Read beside the lexicon. With one, ridge is worth its time on a file of any size."""

    def suits(self, data: TrainingSet) -> bool:
        return self.encoder is not None or len(data) < bag.MIN_ROWS

    def fit(self, data: TrainingSet, previous: FittedComponent | None) -> ComponentFit:
        priors = [LexiconPrior(), *filter(None, [self.encoder])]
        # The priors say much the same, so they share the mean and the variance that one would have.
        scale = np.float32(len(priors) ** -0.5)
        dense = np.hstack([prior.transform(data.features) for prior in priors]) * scale
        expected = np.concatenate([prior.expected_weights for prior in priors]) * scale
        guess = dense @ expected

        marked = with_negation_marked(data.features)
        vectorizer, terms = TextVectorizer.fit(marked, TextOptions(punctuation=True))
        matrix, target, held_out = _beside(terms, dense), data.scores - guess, None
        if isinstance(previous, FittedRidgeComponent):
            penalty = previous.fit.chosen["alpha"]
        else:
            assert data.folds is not None
            penalties = _PENALTIES if len(data) >= _ENOUGH_TO_TUNE else _USUAL_PENALTY
            penalty, held_out = choose_penalty(matrix, target, data.folds, penalties, _TOLERANCE)
            held_out = (guess + held_out)[:, None]
        weights, intercept = solve_ridge(matrix, target, penalty, _TOLERANCE)

        fit = LinearText(vectorizer, weights[: terms.width], intercept, {"alpha": penalty})
        ends = np.cumsum([len(prior.expected_weights) for prior in priors])
        own = np.split(((weights[terms.width :] + expected) * scale).astype(np.float32), ends[:-1])
        weighed = tuple(zip(priors, own, strict=True))
        return self.result(FittedRidgeComponent(fit, weighed, marks_negation=True), held_out)


def _beside(sparse: Matrix, dense: Floats) -> Matrix:
    shards = sparse.shards.map(_rows_beside, sparse.colocate(dense), sparse.width)
    return Matrix(shards, sparse.bounds, sparse.width + dense.shape[1])


def _rows_beside(sparse: Csr, dense: Floats, first_column: int) -> Csr:
    """Zeros stay out, so that texts which a prior cannot read cost nothing."""
    filled = dense != 0
    lengths = np.column_stack([sparse.lengths(), filled.sum(axis=1)])
    is_dense = np.repeat(np.tile([False, True], len(dense)), lengths.ravel())
    columns, values = np.empty(len(is_dense), np.uint32), np.empty(len(is_dense), np.float32)
    columns[~is_dense], values[~is_dense] = sparse.columns, sparse.values
    numbers = np.broadcast_to(first_column + np.arange(dense.shape[1]), dense.shape)
    columns[is_dense], values[is_dense] = numbers[filled], dense[filled]
    return Csr.of(row_offsets(lengths.sum(axis=1)), columns, values)
