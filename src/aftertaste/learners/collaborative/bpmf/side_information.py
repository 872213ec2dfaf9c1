"""What is known of a user or an item apart from its ratings. It sets the mean of their prior."""

from typing import Any, NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.learners.collaborative.bpmf.kernels import Links

_COMPONENTS = 30
_POWER_STEPS = 3
_STYLES = 48
_THIN_COMPANY = 8


class SideInformation(NamedTuple):
    matrix: Floats
    """A row for each user or item. Zero columns pad the width to a multiple of four."""
    groups: Ints
    """Columns of one group share the strength of their prior."""

    @classmethod
    def of(cls, *blocks: Floats) -> "SideInformation":
        widths = [block.shape[1] for block in blocks]
        padding = np.zeros((len(blocks[0]), -sum(widths) % 4), np.float32)
        groups = np.repeat(np.arange(len(blocks) + 1), [*widths, padding.shape[1]])
        return cls(np.hstack([*blocks, padding], dtype=np.float32), groups)


def activity(links: Links) -> list[Floats]:
    """A constant, and how much each has rated or been rated."""
    counts = np.log1p(np.diff(links.starts))[:, None]
    if len(counts) > 1:
        counts[-1] = counts[:-1].min()  # A newcomer is most like the least active.
    return [np.ones_like(counts), counts - counts.mean()]


def implicit_feedback_svd(links: Links, partners: int, random: np.random.Generator) -> Floats:
    """Who rated what, as its leading principal components: SVD++ in a few columns."""
    from scipy.sparse import csr_array

    counts = np.diff(links.starts)
    # The company of one rating would only repeat its partner, and rob the partner's own offset.
    weights = np.maximum(counts - 1, 0) / (counts + _THIN_COMPANY) / np.sqrt(np.maximum(counts, 1))
    shares = np.repeat(weights, counts).astype(np.float32)
    shares[links.starts[-2] :] = 0
    rated = csr_array((shares, links.partners, links.starts), shape=(len(counts), partners))
    directions = random.standard_normal((partners, min(_COMPONENTS, partners)), np.float32)
    for _ in range(_POWER_STEPS):
        directions = _orthonormal(rated.T @ (rated @ directions))
    components: Floats = rated @ directions
    components -= components.mean(axis=0)
    return components


def one_hot_frequent(codes: Ints) -> Floats:
    """One column for each of the most frequent labels."""
    counts = np.bincount(codes[codes >= 0])
    frequent = np.argsort(-counts, kind="stable")[:_STYLES]
    return np.asarray(codes[:, None] == frequent[counts[frequent] > 2], np.float32)


def _orthonormal(columns: Any) -> Floats:
    squares, axes = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    real = squares > squares.max(initial=0) * 1e-7
    return np.asarray(columns @ (axes[:, real] / np.sqrt(squares[real])).astype(np.float32))
