"""Columns to one prediction and the scale of its error: a weighted sum, then a small network."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.learners.blend.columns import ColumnKey, Columns
from aftertaste.learners.neural.dense_mlp import CORRECTION, LOG_SPREAD, DenseMLP
from aftertaste.learners.router import PredictionWithScale
from aftertaste.parallel import parallel_map

_EXPECTED_VARIANCE, _FREE_VARIANCE = 0.02, 0.25
"""The prior on a weight, with and without an expected value."""
_MIN_NETWORK_ROWS = 1500
_NETWORK_STEPS = 800_000
_MAX_INPUT = 6.0


class Samples(NamedTuple):
    """Out-of-fold columns with their true, standardised ratings."""

    columns: Columns
    truth: Floats
    folds: Ints
    priors: dict[ColumnKey, float]
    """The weight that an estimate should get unless these rows show otherwise. NaN for any."""


@dataclass(frozen=True, eq=False)
class Stacker(State, tag="stacker"):
    keys: tuple[ColumnKey, ...]
    """The estimates first, then the context."""
    centres: Floats
    weights: Floats
    """Zero for the context."""
    intercept: float
    scales: Floats
    """Takes each column, and last the weighted sum, to a variance of one."""
    networks: tuple[DenseMLP, ...] = ()
    gain: float = 0.0
    """Takes the networks' correction to the rating's scale, shrunk as far as validation advises."""

    def __post_init__(self) -> None:
        # A file holds them as plain tuples.
        object.__setattr__(self, "keys", tuple(map(ColumnKey._make, self.keys)))
        count = len(self.keys)
        self.require(self.centres.shape == self.weights.shape == (count,), "a weight a column")
        self.require(self.scales.shape == (count + 1,), "a scale an input")
        self.require(all(len(n.weights) == count + 1 for n in self.networks), "networks that fit")

    @classmethod
    def fit(
        cls, samples: Samples, seed: int, *, linear: bool = False
    ) -> tuple["Stacker", Mask, PredictionWithScale]:
        """The stacker, the samples that it was validated on, and its predictions for them."""
        keys = samples.columns.keys
        matrix, truth = samples.columns.matrix(keys), samples.truth
        centres, used = matrix.mean(axis=0, dtype=float), len(samples.columns.estimates)
        weights = np.zeros(len(keys))
        expected = np.array([samples.priors.get(key, np.nan) for key in keys[:used]])
        weights[:used], left_out = _bayesian_weights(
            matrix[:, :used] - centres[:used], truth - truth.mean(), expected
        )
        deviations = np.append(matrix.std(axis=0, dtype=float), left_out.std())
        # A column that hardly varies must not be blown up into noise.
        scales = np.where(deviations > 1e-4, 1 / deviations.clip(min=0.05), 0)
        stacker = cls(keys, centres, weights, float(truth.mean()), scales)
        answer, validated = (
            PredictionWithScale(left_out + truth.mean(), np.ones(len(truth))),
            np.ones(len(truth), bool),
        )
        if not linear and len(truth) >= _MIN_NETWORK_ROWS and len(np.unique(samples.folds)) > 1:
            stacker, answer, checked = stacker._with_networks(
                matrix, samples, answer.prediction, seed
            )
            validated = checked
        return stacker, validated, PredictionWithScale(*(each[validated] for each in answer))

    def _with_networks(
        self, matrix: Floats, samples: Samples, summed: Floats, seed: int
    ) -> tuple["Stacker", PredictionWithScale, Mask]:
        """Each network leaves out one fold, on which it is then judged."""
        inputs, errors = self.network_inputs(matrix)[1], samples.truth - summed
        error_size = errors.std() or 1.0
        target, outputs = (errors / error_size).astype(np.float32), np.zeros((len(errors), 2))
        folds = np.unique(samples.folds)[: 5 if len(errors) < 30_000 else 2]
        epochs = int(np.clip(_NETWORK_STEPS / len(errors), 3, 25))

        def train(fold: int) -> DenseMLP:
            held = samples.folds == fold
            network = DenseMLP.train(inputs, target, np.flatnonzero(~held), epochs, seed + fold)
            outputs[held] = network.run(inputs[held])
            return network

        networks = tuple(parallel_map(train, folds.tolist()))
        corrections = outputs[:, CORRECTION]
        shrinkage = np.clip(corrections @ target / (corrections @ corrections + 1e-9), 0, 1)
        stacker = replace(self, networks=networks, gain=float(shrinkage * error_size))
        return stacker, stacker._answer(summed, outputs), np.isin(samples.folds, folds)

    def predict(self, columns: Columns) -> PredictionWithScale:
        summed, inputs = self.network_inputs(columns.matrix(self.keys))
        if not self.networks:
            return PredictionWithScale(summed, np.ones(len(summed)))
        outputs = sum(network.run(inputs) for network in self.networks) / len(self.networks)
        return self._answer(summed, np.asarray(outputs, float))

    def attribute(self, row: Columns) -> tuple[float, Floats, Floats]:
        """The base, each column's distance from its centre, and the mean slope on the way there.

        The prediction is the base plus each distance times its slope (integrated gradients).
        """
        matrix = row.matrix(self.keys)
        summed, inputs = self.network_inputs(matrix)
        distances = np.append(matrix[0] - self.centres, summed - self.intercept)
        base, credits = self.intercept, np.zeros(len(distances))
        for network in self.networks:
            more_base, more = network.attribute(inputs[0].astype(float))
            base += more_base * self.gain / len(self.networks)
            credits += more * self.gain / len(self.networks)
        slopes = np.divide(credits, distances, out=np.zeros_like(credits), where=distances != 0)
        return base, distances[:-1], slopes[:-1] + self.weights * (1 + slopes[-1])

    def network_inputs(self, matrix: Floats) -> tuple[Floats, Floats]:
        centred = matrix - self.centres
        summed = np.einsum("rc,c->r", centred, self.weights)
        inputs = np.empty((len(matrix), len(self.scales)), np.float32)
        inputs[:, :-1], inputs[:, -1] = centred, summed
        inputs *= self.scales
        return summed + self.intercept, inputs.clip(-_MAX_INPUT, _MAX_INPUT, out=inputs)

    def _answer(self, summed: Floats, outputs: Floats) -> PredictionWithScale:
        scale = np.exp(outputs[:, LOG_SPREAD].clip(-3, 2))
        return PredictionWithScale(summed + self.gain * outputs[:, CORRECTION], scale)


def _bayesian_weights(estimates: Floats, truth: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """Bayesian weights for centred columns, and each row's fit with that row left out."""
    prior = np.nan_to_num(expected)
    variances = np.where(np.isnan(expected), _FREE_VARIANCE, _EXPECTED_VARIANCE)
    gram, moments, noise = (
        estimates.T @ estimates,
        estimates.T @ (truth - estimates @ prior),
        truth.var(),
    )
    for _ in range(2):
        inverse = np.linalg.inv(gram + np.diag(noise / variances + 1e-6))
        weights = prior + inverse @ moments
        errors = truth - estimates @ weights
        noise = errors.var()
    leverage = np.einsum("rc,rc->r", estimates @ inverse, estimates) + 1 / len(truth)
    return weights, truth - errors / (1 - leverage).clip(min=0.05)
