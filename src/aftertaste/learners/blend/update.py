"""Adding rows to a fitted blend. They are new to it, so its columns for them are out of fold."""

from dataclasses import replace

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.blend.columns import Columns
from aftertaste.learners.blend.components.base import CONTENT, FittedComponent, Inputs, TrainingSet
from aftertaste.learners.blend.stacker import Stacker
from aftertaste.learners.neural.dense_mlp import CORRECTION

_LATEST_SHARE = 0.15
"""Of the rows learned, those that taught a stacker about the future: its fold of the latest."""
_SHRINKAGE = 0.1
"""Added to the diagonal of the hidden units' covariance, as a share of its mean."""
_LEAST_GAIN = 0.2
"""Networks that validation trusted less than this move less, too."""


def updated_components(
    inputs: Inputs, kinds: list[Evidence], data: TrainingSet
) -> dict[str, FittedComponent]:
    """Each component, after the rows that have its evidence."""
    present = [
        kind for kind in CONTENT if kind in kinds and has_evidence(data.features, kind).any()
    ]
    data = replace(data, base_predictions={kind: inputs.base_prediction(kind) for kind in present})
    components = dict(inputs.components)
    for name, component in components.items():
        if len(own := data.take(has_evidence(data.features, component.evidence))):
            components[name] = component.updated(replace(own, file_rows=data.others + len(own)))
    return components


def updated_stackers(
    inputs: Inputs, stackers: dict[str, Stacker], data: TrainingSet
) -> dict[str, Stacker]:
    """Those with history learn from the rows. The others stay, since corrections build on them."""
    stackers = dict(stackers)
    for label, stacker in stackers.items():
        mix = Evidence.named(label)
        if Evidence.HISTORY in mix and (rows := has_evidence(data.features, mix)).any():
            columns = inputs.columns(mix).take(rows)
            stackers[label] = _refitted(stacker, columns, data.scores[rows], data.others)
    return stackers


def _refitted(stacker: Stacker, columns: Columns, scores: Floats, learned: int) -> Stacker:
    """Move the last layer of each network's correction, by Bayesian linear regression.

    The new rows are what a stacker had the fewest of: later than all that the components knew, and
    with real newcomers. Their own covariance stands in for that of the earlier rows.
    """
    inputs, networks = stacker.network_inputs(columns.matrix(stacker.keys))[1], []
    errors = scores - stacker.predict(columns).prediction
    errors *= stacker.gain / max(stacker.gain, _LEAST_GAIN) ** 2
    for network in stacker.networks:
        hidden = np.maximum(inputs @ network.weights + network.head.bias, 0).astype(float)
        gram, head = hidden.T @ hidden, network.head.copy()
        shrunk = gram + (_SHRINKAGE * gram.diagonal().mean() + 1e-6) * np.eye(len(gram))
        precision = gram + shrunk * _LATEST_SHARE * learned / len(scores)
        head.weights[CORRECTION] += np.linalg.solve(precision, hidden.T @ errors)
        networks.append(replace(network, head=head))
    return replace(stacker, networks=tuple(networks))
