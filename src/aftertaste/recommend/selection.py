"""Choosing the highest of many scores."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints


def top_k(scores: Floats, n: int) -> Ints:
    """The indices of the `n` highest finite scores, falling. Ties go to the earlier."""
    if len(scores) > 20 * n:
        # The n-th highest of a sample is a floor under the n-th highest of all.
        sample = scores[:: int(np.sqrt(len(scores) / n))]
        (indices,) = np.nonzero(scores >= np.partition(sample, -n)[-n])
    else:
        indices = np.arange(len(scores))
    near = scores[indices]
    if len(near) > n:
        indices = indices[near >= np.partition(near, -n)[-n]]
    indices = indices[np.argsort(-scores[indices], kind="stable")[:n]]
    return indices[np.isfinite(scores[indices])]


def top_k_each(scores: Floats, n: int) -> Ints:
    """`top_k` of each row, padded with -1."""
    chosen = np.full((len(scores), min(n, scores.shape[1])), -1)
    for row, own in zip(chosen, scores, strict=True):
        indices = top_k(own, n)
        row[: len(indices)] = indices
    return chosen
