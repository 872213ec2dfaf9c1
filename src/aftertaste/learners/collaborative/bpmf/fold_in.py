"""The factor model for one user and many items, and folding in a user whom it has not seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.dataset import Dataset
from aftertaste.features.keys import Key
from aftertaste.learners.collaborative.bpmf.design import CODE_BITS, ONE
from aftertaste.learners.collaborative.bpmf.fitted import FittedBPMF
from aftertaste.learners.collaborative.bpmf.posterior import TERM_SHIFT

_PASSES = 4
_MIN_FACT_VARIANCE = 0.04
"""As a share of the noise. For an item that the model lacks, facts are all there is to go by."""


class ItemEmbeddings(NamedTuple):
    """Items as an unknown user would find them today."""

    predictions: Floats
    design: Floats
    """What a user's vector is multiplied by: 1, then the item's factors."""
    variances: Floats
    codes: dict[str, Ints]
    scores: dict[str, Floats]
    indices: Ints
    """Among the model's items; negative for one that it lacks."""

    @classmethod
    def of(cls, model: FittedBPMF, items: Dataset) -> "ItemEmbeddings":
        """`items` has no user and no time."""
        encoder, (codes, scores) = model.encoder, model.encoder.encode(items)
        rows = model.vector_rows(codes)[1]
        design = model.items[rows]
        design[:, 0] = 1
        return cls(
            model.predict(items).astype(np.float32),
            design,
            model.item_variances[rows],
            {name: codes[encoder.columns[name]].astype(np.intp) for name in encoder.label_facts},
            {name: scores[encoder.columns[name]] for name in encoder.number_facts},
            codes[encoder.columns["item"]],
        )

    def take(self, rows: Ints) -> "ItemEmbeddings":
        return ItemEmbeddings(
            self.predictions[rows],
            self.design[rows],
            self.variances[rows],
            {name: codes[rows] for name, codes in self.codes.items()},
            {name: scores[rows] for name, scores in self.scores.items()},
            self.indices[rows],
        )


@dataclass(frozen=True)
class UserEmbedding:
    """How a user differs from an unknown one."""

    vector: Floats
    levels: dict[str, Floats]
    """For style, maker and the like, a value for each label and a last zero for the unknown."""
    slopes: dict[str, float]

    @classmethod
    def of_user(cls, model: FittedBPMF, user: int) -> "UserEmbedding":
        """A user below 0 is unknown."""
        levels, slopes = {}, {}
        for tag, term in enumerate(model.terms if user >= 0 else ()):
            if term.is_preference:
                first = tag << TERM_SHIFT | user << CODE_BITS
                own = slice(*model.keys.searchsorted([first, first + (1 << CODE_BITS)]))
                if isinstance(term.slope, str):
                    slopes[term.slope] = float(model.coefficients[own].sum())
                elif isinstance(term.second, str):
                    size = len(model.encoder.labels[term.second]) + 1
                    levels[term.second] = np.zeros(size, np.float32)
                    levels[term.second][model.keys[own] - first] = model.coefficients[own]
        return cls(model.users[user] - model.users[-1], levels, slopes)

    @classmethod
    def fold_in(cls, model: FittedBPMF, rated: ItemEmbeddings, ratings: Floats) -> "UserEmbedding":
        """The posterior mean for a new user, with all that is known of items held fixed."""
        expected, noise = model.cold_start.for_count(len(ratings))
        expected, noise = expected - model.users[-1], max(noise, 1e-12)
        learned, covariance = _prior_variances(model, noise)
        penalties = {
            name: 1 / max(learned.get(name, 0), _MIN_FACT_VARIANCE)
            for name in (*rated.codes, *rated.scores)
        }
        size = rated.design.shape[1]
        design = np.column_stack([rated.design, *rated.scores.values()])
        prior = np.diag([0.0] * size + [penalties[name] for name in rated.scores])
        prior[:size, :size] = np.linalg.inv(covariance + 1e-9 * np.eye(size))
        solver = np.linalg.solve(design.T @ design + prior, design.T)

        levels: dict[str, Floats] = {
            name: np.zeros(len(model.encoder.labels[name]) + 1) for name in rated.codes
        }
        residuals, weights = (
            ratings - rated.predictions - rated.design @ expected,
            np.zeros(len(prior)),
        )
        groups = {
            name: np.unique(codes, return_inverse=True, return_counts=True)
            for name, codes in rated.codes.items()
        }
        for _ in range(_PASSES):
            residuals += design @ weights
            weights = solver @ residuals
            residuals -= design @ weights
            for name, codes in rated.codes.items():
                residuals += levels[name][codes]
                seen, inverse, counts = groups[name]
                levels[name][seen] = np.bincount(inverse, residuals) / (counts + penalties[name])
                levels[name][-1] = 0
                residuals -= levels[name][codes]
        slopes = dict(zip(rated.scores, weights[size:].tolist(), strict=True))
        return cls((expected + weights[:size]).astype(np.float32), levels, slopes)

    def predict(self, items: ItemEmbeddings) -> Floats:
        predictions: Floats = items.predictions + items.design @ self.vector
        for name, coefficients in self.levels.items():
            predictions += coefficients[items.codes[name]]
        for name, slope in self.slopes.items():
            predictions += slope * items.scores[name]
        return predictions


def _prior_variances(model: FittedBPMF, noise: float) -> tuple[dict[Key, float], Floats]:
    """Of the liking for each fact, and the covariance of the vector, as shares of `noise`."""
    of_facts, covariance = {}, model.cold_start.covariance / noise
    for term, variance in zip(model.terms, model.term_variances.tolist(), strict=True):
        if term.is_preference:
            of_facts[term.slope if term.second == ONE else term.second] = variance / noise
        elif term.first == "user":
            covariance[0, 0] += variance / noise  # Their drift over time looks like an offset.
    return of_facts, covariance
