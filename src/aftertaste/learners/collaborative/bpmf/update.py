"""Adding ratings to a fit without the earlier ones, by assumed density filtering (Opper, 1998).

The old posterior is the new prior: each vector and each level is independently normal about its
mean, with the variance that its `Support` implies. With the product of the factors linearised, the
new rows are a sparse linear regression on the changes, which is solved for all of them at once.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import count_codes
from aftertaste.learners.collaborative.bpmf.design import EncodedRows
from aftertaste.learners.collaborative.bpmf.growth import P, with_room_for
from aftertaste.learners.collaborative.bpmf.noise import NOISE_PRIOR_WEIGHT
from aftertaste.learners.collaborative.bpmf.posterior import BPMFPosterior, Support
from aftertaste.learners.solvers.gaussian_update import posterior_mean

_TINY = 1e-12
_LEAST_SHARE = 1e-7
"""About the smallest float16."""


@dataclass(frozen=True, eq=False)
class _Side:
    """The users or the items, with the posterior covariance (C⁻¹ + n M / σ²)⁻¹ of each vector.

    C is the prior's covariance, n the vector's ratings, σ² their noise, and M the mean outer
    product of what it is multiplied by. One change of axes makes that diagonal for every n.
    """

    vectors: Floats
    counts: Floats
    noise: Floats
    """σ², beside a typical member of the other side."""
    covariance: Floats
    moments: Floats

    @cached_property
    def _axes(self) -> tuple[Floats, Floats]:
        spreads, directions = np.linalg.eigh(self.covariance)
        root = directions * np.sqrt(spreads.clip(min=0))
        gains, rotation = np.linalg.eigh(root.T @ self.moments @ root)
        return root @ rotation, gains.clip(min=0)

    @property
    def axes(self) -> Floats:
        return self._axes[0]

    def shares(self, rows: Ints, added: Floats | float = 0.0) -> Floats:
        """Shape (rows, axes): the posterior variance, as a share of the prior's."""
        weights = (self.counts[rows] + added) / self.noise[rows]
        return np.asarray(1 / (1 + weights[:, None] * self._axes[1]))

    def variance_left(self, rows: Ints, added: Floats) -> Floats:
        """The share of a prediction's variance, from these vectors, that more ratings leave."""
        after, before = (self.shares(rows, n) @ self._axes[1] + _TINY for n in (added, 0.0))
        return np.asarray(after / before)

    def expected_change(self, rows: Ints, added: Floats) -> Floats:
        """The prior mean follows the number of ratings: regulars differ from one-time raters."""
        rated = self.counts > 0
        if not rated.any():
            return np.zeros((len(rows), len(self.axes)))
        activity = np.log1p(self.counts[rated], dtype=float)
        centred = activity - activity.mean()
        slopes = centred @ self.vectors[rated] / (centred @ centred + 10)
        before = np.maximum(np.log1p(self.counts[rows]), activity.min())
        rise = np.maximum(np.log1p(self.counts[rows] + added), before) - before
        along_axes = rise[:, None] * (np.linalg.pinv(self.axes) @ slopes)
        return np.asarray((along_axes * self.shares(rows)) @ self.axes.T)

    def counts_implied_by(self, variances: Floats) -> Floats:
        weights = np.geomspace(1e5, 0.1, 60) / self.noise[-1]
        gains = self._axes[1]
        implied = (gains / (1 + weights[:, None] * gains)).sum(axis=1)
        return np.asarray(np.interp(variances, implied, weights) * self.noise).clip(min=1)


class _VectorChanges:
    """One side's part in the regression: a block of columns for each vector that has new rows."""

    def __init__(self, side: _Side, codes: Ints) -> None:
        self.side, self._known = side, codes >= 0
        self.rows, self._slots, added = np.unique(
            codes[self._known], return_inverse=True, return_counts=True
        )
        self.added = added.astype(np.float32)
        self._deviations = np.sqrt(side.shares(self.rows))
        self.start = side.vectors.copy()
        self.start[self.rows] += side.expected_change(self.rows, self.added)

    def design(self, others: Floats) -> Any:
        """`others` has each row's vector of the other side."""
        from scipy.sparse import csr_array

        size = others.shape[1]
        values = _regressors(others[self._known]) @ self.side.axes * self._deviations[self._slots]
        columns = self._slots[:, None] * size + np.arange(size)
        starts = np.append(0, np.cumsum(self._known)) * size
        shape = len(others), len(self.rows) * size
        return csr_array((values.ravel(), columns.ravel(), starts), shape)

    def vectors(self, solution: Floats) -> Floats:
        vectors = self.start.copy()
        changes = solution.reshape(self._deviations.shape) * self._deviations
        vectors[self.rows] += changes @ self.side.axes.T
        return vectors

    def variances(self, old: Floats) -> Floats:
        variances = old.copy()
        variances[self.rows] *= self.side.variance_left(self.rows, self.added)
        return variances

    def noise(self, old: Floats, ratios: Floats) -> Floats:
        """`ratios` has each row's squared error over the noise that was expected of it."""
        sums = np.bincount(self._slots, ratios[self._known], len(self.rows)).clip(min=0)
        weights, noise = self.side.counts[self.rows] + NOISE_PRIOR_WEIGHT, old.copy()
        noise[self.rows] *= (weights + sums) / (weights + self.added)
        return noise


class _LevelChanges:
    """The terms' part in the regression: a column for each level that has new rows."""

    def __init__(self, model: BPMFPosterior, shares: Floats, encoded: EncodedRows) -> None:
        from scipy.sparse import csr_array

        levels, self._shares = model.levels(encoded), shares
        terms, rows = np.nonzero(levels >= 0)
        self._touched, columns = np.unique(levels[terms, rows], return_inverse=True)
        priors = model.term_variances[model.term_of_keys()[self._touched]]
        self._deviations = np.sqrt(priors * shares[self._touched].astype(float).clip(_LEAST_SHARE))
        values = model.slopes_of(encoded)[terms, rows] * self._deviations[columns]
        self.design = csr_array((values, (rows, columns)), (levels.shape[1], len(self._touched)))

    def coefficients(self, old: Floats, solution: Floats) -> Floats:
        coefficients = old.copy()
        coefficients[self._touched] += solution * self._deviations
        return coefficients

    def shares(self, noise: Floats) -> Floats:
        shares = self._shares.copy()
        shares[self._touched] /= 1 + (1 / noise) @ self.design.power(2)
        return shares


def updated_bpmf(model: P, features: Dataset, target: Floats) -> P:
    """The fit, after these ratings too."""
    from scipy.sparse import diags_array, hstack

    model, support = with_room_for(model, model.support or _implied_support(model), features)
    encoded, at = model.encoder.encode(features), model.encoder.columns
    user_rows, item_rows = model.vector_rows(encoded.codes)
    user_codes, item_codes = encoded.codes[at["user"]], encoded.codes[at["item"]]
    users, items = map(_VectorChanges, _sides(model, support), (user_codes, item_codes))
    levels = _LevelChanges(model, support.level_shares, encoded)
    model = replace(model, users=users.start, items=items.start)
    # A row with no id is someone's only one, so what is unknown of them is noise.
    noise = _TINY + model.user_noise[user_rows].astype(float) * model.item_noise[item_rows]
    noise += (user_codes < 0) * model.user_variances[user_rows]
    noise += (item_codes < 0) * model.item_variances[item_rows]

    blocks = [users.design(model.items[item_rows]), items.design(model.users[user_rows])]
    design = diags_array(noise**-0.5) @ hstack([*blocks, levels.design], format="csr")
    errors = (target - model.predict(features)) * noise**-0.5
    solution = posterior_mean(design, errors)
    by_user, by_item, by_level = np.split(solution, np.cumsum([b.shape[1] for b in blocks]))
    # The error before a fit times the error after it has the noise's variance as its mean.
    ratios = errors * (errors - design @ solution)
    return replace(
        model,
        users=users.vectors(by_user),
        items=items.vectors(by_item),
        user_noise=users.noise(model.user_noise, ratios),
        item_noise=items.noise(model.item_noise, ratios),
        user_variances=users.variances(model.user_variances),
        item_variances=items.variances(model.item_variances),
        coefficients=levels.coefficients(model.coefficients, by_level),
        support=Support(
            support.user_counts + count_codes(user_codes, len(model.users) - 1),
            support.item_counts + count_codes(item_codes, len(model.items) - 1),
            support.item_covariance,
            levels.shares(noise),
        ),
    )


def _regressors(vectors: Floats) -> Floats:
    """As what the other side's vectors are multiplied by: 1, and then the factors."""
    return np.column_stack([np.ones(len(vectors)), vectors[:, 1:]])


def _sides(model: BPMFPosterior, support: Support) -> tuple[_Side, _Side]:
    def side(own: tuple[Floats, ...], other: tuple[Floats, ...], covariance: Floats) -> _Side:
        (vectors, counts, noise), (others, other_counts, other_noise) = own, other
        weights, regressors = other_counts + _TINY, _regressors(others)
        moments = (regressors.T * weights) @ regressors / weights.sum(dtype=float)
        typical = np.average(other_noise, weights=weights)
        return _Side(vectors, counts, _TINY + noise * typical, covariance, moments)

    users = model.users, support.user_counts, model.user_noise
    items = model.items, support.item_counts, model.item_noise
    return side(users, items, model.cold_start.covariance), side(
        items, users, support.item_covariance
    )


def _implied_support(model: BPMFPosterior) -> Support:
    """For format 1. A vector's variance tells its ratings. A term's levels share them evenly."""
    covariance = model.items.T @ model.items / len(model.items)
    covariance[0, 0] = max(covariance[0, 0], model.item_variances[-1] / 2)
    ones = np.ones(len(model.users)), np.ones(len(model.items))
    users, items = _sides(model, Support(*ones, covariance, model.coefficients))
    user_counts = users.counts_implied_by(model.user_variances).astype(np.float32)
    item_counts = items.counts_implied_by(model.item_variances).astype(np.float32)
    user_counts[-1] = item_counts[len(model.encoder.labels["item"]) :] = 0
    terms, rows = model.term_of_keys(), max(user_counts.sum(), item_counts.sum())
    precisions = rows / np.bincount(terms)[terms] / users.noise[-1]
    shares = 1 / (1 + precisions * np.append(model.term_variances, 0)[terms])
    return Support(user_counts, item_counts, covariance, shares.astype(np.float16))
