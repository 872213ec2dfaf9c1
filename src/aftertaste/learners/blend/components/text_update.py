"""What the text components share in an update."""

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.features.csr import Csr
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import padded
from aftertaste.features.vocabulary import Vocabulary
from aftertaste.learners.blend.components.base import TrainingSet
from aftertaste.learners.neural.sgd import Continuation
from aftertaste.learners.solvers.gaussian_update import posterior_mean

_EPOCHS = 2
_FULL_PACE_SHARE = 0.1
"""An update with less than this share of all rows learns more slowly: its steps average less."""
_LEVEL_PRIOR_ROWS = 250


def text_residuals(data: TrainingSet) -> Floats:
    """What the old blend's text missed, with their mean shrunk as if by some rows that had none.

    The mean has to count: Huber's loss does not aim at it, so over many updates it would drift.
    """
    residuals = data.scores - data.base_predictions[Evidence.TEXT].rating
    weight = len(data) / (len(data) + _LEVEL_PRIOR_ROWS)
    # A large update moves the level at one stroke, before the corrections can allow for it.
    weight = max(weight * (1 - _size(data)), len(data) / data.file_rows)
    return np.asarray(residuals - residuals.mean() * (1 - weight))


def continuation(data: TrainingSet, outputs: int, pace: float) -> Continuation:
    """Outputs move by what the blend missed, which keeps them in the stackers' units."""
    changes = np.repeat(text_residuals(data)[:, None], outputs, axis=1)
    pace *= _size(data) ** 0.5
    return Continuation(changes, _EPOCHS, pace, data.seed)


def ridge_changes(
    old: Vocabulary, rows: Csr, scales: Floats, residuals: Floats, penalty: float
) -> Floats:
    """Ridge on the residuals, which holds each weight by the penalty and its term's old reviews.

    `rows` are the new reviews over a vocabulary that extends `old`, and has these `scales`.
    """
    from scipy.sparse import csr_array, diags_array

    # An entry is about its term's scale over its row's length, in old reviews as in new.
    unit = np.mean((rows.values / scales[rows.columns]) ** 2) if len(rows.values) else 0.0
    squares = padded(old.rows_with, len(scales)) * scales**2 * unit
    deviations = (penalty + squares) ** -0.5
    design = csr_array(rows.to_scipy(len(scales))) @ diags_array(deviations)
    return np.asarray(posterior_mean(design, residuals) * deviations)


def _size(data: TrainingSet) -> float:
    """From 0 for a tiny update to 1 for one that gets the full pace."""
    return min(len(data) / data.file_rows / _FULL_PACE_SHARE, 1)
