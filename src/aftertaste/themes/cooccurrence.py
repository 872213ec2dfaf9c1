"""What the file's own clauses say of its words' meanings."""

import numpy as np
from scipy import sparse

from aftertaste._core.arrays import Floats, Mask
from aftertaste.text.word_vectors import unit_rows
from aftertaste.themes.clause_bags import ClauseBags

_CONTEXT = (0.45, 0.25, 0.18)
"""How much a neighbouring clause counts as a word's context, by their link."""
_FAINT = 0.25
"""A difference in context this small is partly discounted."""
_WIDE_CONTEXT = (0.8, 0.5, 0.3)
_DIMENSIONS, _MOST_CONTEXTS = 20, 600
_STEM = 5
"""Words that share this many first letters are taken for forms of one word."""


def context_vectors(bags: ClauseBags, salience: Floats, vectors: Floats) -> Floats:
    """The direction in which each word's context differs from the average context.

    This tells the "head" of a beer from that of a firm.
    """
    matrix = bags.word_matrix(salience > 0)
    weighted = vectors * salience[:, None]
    clauses = matrix @ weighted
    context = matrix.T @ (clauses + bags.neighbours(_CONTEXT) @ clauses)
    counts = bags.counts.astype(np.float32)[:, None]
    context -= counts * weighted
    average = salience @ context / max(float(salience @ counts[:, 0]), 1)
    excess = (context / counts - average) * (salience > 0)[:, None]
    return np.asarray(excess / np.sqrt((excess**2).sum(axis=1, keepdims=True) + _FAINT**2))


def own_vectors(bags: ClauseBags, chosen: Mask) -> Floats:
    """Unit vectors for the chosen words from co-occurrence alone, and zeros for the rest.

    They are the principal components of positive pointwise mutual information (Levy and Goldberg,
    2014).
    """
    if not chosen.any():
        return np.zeros((len(chosen), 1), np.float32)
    _, stems = np.unique([word[:_STEM] for word in bags.words], return_inverse=True)
    matrix = bags.matrix(np.where(chosen, stems, -1).take(bags.tokens.ids), stems.max() + 1)
    uses = matrix.sum(axis=0)
    contexts = np.argsort(-uses, kind="stable")[:_MOST_CONTEXTS]
    around = matrix[:, contexts]
    pairs = sparse.coo_array(matrix.T @ (around + bags.neighbours(_WIDE_CONTEXT) @ around))
    # A word is not its own context.
    pairs.data -= uses[pairs.row] * (pairs.row == contexts[pairs.col])
    by_stem, by_context = pairs.sum(axis=1), pairs.sum(axis=0)
    expected = by_stem[pairs.row] * by_context[pairs.col] / max(by_context.sum(), 1)
    pairs.data = np.maximum(np.log((pairs.data + 1) / (expected + 1)), 0)
    _, axes = np.linalg.eigh((pairs.T @ pairs).toarray())
    vectors = unit_rows((pairs.tocsr() @ axes[:, -_DIMENSIONS:])[stems])
    centre = np.average(vectors, axis=0, weights=bags.counts * chosen)
    return np.asarray(unit_rows(vectors - centre) * chosen[:, None], np.float32)
