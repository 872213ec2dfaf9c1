"""The factor model from one person's side: their taste, applied to many items at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.dataset import Dataset
from aftertaste.features.keys import Key
from aftertaste.learners.collaborative.bpmf.design import CODE_BITS, ONE
from aftertaste.learners.collaborative.bpmf.fitted import TERM_SHIFT, FittedBPMF

_PASSES = 4
_LEAST_FACT_VARIANCE = 0.04
"""As a share of the noise. For an item that the model lacks, facts are all there is to go by."""


class ItemEmbeddings(NamedTuple):
    """Items as a stranger would find them today."""

    predictions: Floats
    design: Floats
    """What a user's vector is multiplied by: 1, then the item's factors."""
    doubts: Floats
    codes: dict[str, Ints]
    scores: dict[str, Floats]

    @classmethod
    def of(cls, model: FittedBPMF, items: Dataset) -> "ItemEmbeddings":
        """`items` has no user and no time."""
        coding, (codes, scores) = model.coding, model.coding.encode(items)
        rows = model.vector_rows(codes)[1]
        design = model.items[rows]
        design[:, 0] = 1
        return cls(
            model.predict(items).astype(np.float32),
            design,
            model.item_doubts[rows],
            {name: codes[coding.columns[name]].astype(np.intp) for name in coding.label_facts},
            {name: scores[coding.columns[name]] for name in coding.number_facts},
        )

    def take(self, rows: Ints) -> "ItemEmbeddings":
        return ItemEmbeddings(
            self.predictions[rows],
            self.design[rows],
            self.doubts[rows],
            {name: codes[rows] for name, codes in self.codes.items()},
            {name: scores[rows] for name, scores in self.scores.items()},
        )


@dataclass(frozen=True)
class UserEmbedding:
    """How a person differs from a stranger."""

    vector: Floats
    levels: dict[str, Floats]
    """For style, maker and the like, an amount for each label and a last zero for the unknown."""
    slopes: dict[str, float]

    @classmethod
    def of_user(cls, model: FittedBPMF, user: int) -> "UserEmbedding":
        """A user below 0 is a stranger."""
        levels, slopes = {}, {}
        for tag, term in enumerate(model.terms if user >= 0 else ()):
            if term.is_preference:
                first = tag << TERM_SHIFT | user << CODE_BITS
                own = slice(*model.keys.searchsorted([first, first + (1 << CODE_BITS)]))
                if isinstance(term.slope, str):
                    slopes[term.slope] = float(model.amounts[own].sum())
                elif isinstance(term.second, str):
                    size = len(model.coding.labels[term.second]) + 1
                    levels[term.second] = np.zeros(size, np.float32)
                    levels[term.second][model.keys[own] - first] = model.amounts[own]
        return cls(model.users[user] - model.users[-1], levels, slopes)

    @classmethod
    def of_ratings(
        cls, model: FittedBPMF, rated: ItemEmbeddings, ratings: Floats
    ) -> "UserEmbedding":
        """The posterior mean for a newcomer, with all that is known of items held fixed."""
        expected, noise = model.peers.of_someone_with(len(ratings))
        expected, noise = expected - model.users[-1], max(noise, 1e-12)
        learned, covariance = _newcomer_variances(model, noise)
        penalties = {
            name: 1 / max(learned.get(name, 0), _LEAST_FACT_VARIANCE)
            for name in (*rated.codes, *rated.scores)
        }
        size = rated.design.shape[1]
        design = np.column_stack([rated.design, *rated.scores.values()])
        prior = np.diag([0.0] * size + [penalties[name] for name in rated.scores])
        prior[:size, :size] = np.linalg.inv(covariance + 1e-9 * np.eye(size))
        solver = np.linalg.solve(design.T @ design + prior, design.T)

        levels: dict[str, Floats] = {
            name: np.zeros(len(model.coding.labels[name]) + 1) for name in rated.codes
        }
        left, weights = ratings - rated.predictions - rated.design @ expected, np.zeros(len(prior))
        groups = {
            name: np.unique(codes, return_inverse=True, return_counts=True)
            for name, codes in rated.codes.items()
        }
        for _ in range(_PASSES):
            left += design @ weights
            weights = solver @ left
            left -= design @ weights
            for name, codes in rated.codes.items():
                left += levels[name][codes]
                met, places, counts = groups[name]
                levels[name][met] = np.bincount(places, left) / (counts + penalties[name])
                levels[name][-1] = 0
                left -= levels[name][codes]
        slopes = dict(zip(rated.scores, weights[size:].tolist(), strict=True))
        return cls((expected + weights[:size]).astype(np.float32), levels, slopes)

    def predict(self, shelf: ItemEmbeddings) -> Floats:
        predictions: Floats = shelf.predictions + shelf.design @ self.vector
        for name, amounts in self.levels.items():
            predictions += amounts[shelf.codes[name]]
        for name, slope in self.slopes.items():
            predictions += slope * shelf.scores[name]
        return predictions


def _newcomer_variances(model: FittedBPMF, noise: float) -> tuple[dict[Key, float], Floats]:
    """Of the liking for each fact, and the covariance of the vector, as shares of `noise`."""
    of_facts, covariance = {}, model.peers.covariance / noise
    for term, variance in zip(model.terms, model.term_variances.tolist(), strict=True):
        if term.is_preference:
            of_facts[term.slope if term.second == ONE else term.second] = variance / noise
        elif term.first == "user":
            covariance[0, 0] += variance / noise  # Their drift and moods look like an offset.
    return of_facts, covariance
