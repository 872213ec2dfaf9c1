"""Latent Dirichlet allocation (Blei, Ng and Jordan, 2003), fitted by stepwise EM.

Each word of document d comes from topic k with a chance in proportion to θ_dk·φ_wk. θ and φ are
the expected counts plus their Dirichlet priors, normalised. A word's row of φ is one SIMD value.
"""

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste._core.simd import aligned_copy, aligned_zeros, as_lanes, load, store, total, zero
from aftertaste.features.csr import Csr
from aftertaste.parallel import map_ranges

MAX_TOPICS = 128
_DOCUMENT_PRIOR, _WORD_PRIOR = 0.5, 0.02
_LANES = 16
_UPDATES, _BATCH_ENTRIES, _FEWEST_IN_BATCH = 80, 100_000, 256
_FITTING_STEPS, _INFERENCE_STEPS = 8, 12


def fit_topics(documents: Csr, words: int, topics: int, seed: int) -> Floats:
    """φ, of shape (words, topics): each topic's chance of each word.

    The work does not grow with the corpus: a fixed number of random batches is drawn.

    Parameters
    ----------
    documents
        Each document's word counts.
    words, topics
        How many there are of each.
    seed
        Fixes the start and the batches.
    """
    random, count = np.random.default_rng(seed), len(documents.offsets) - 1
    size = max(_BATCH_ENTRIES * count // max(len(documents.values), 1), _FEWEST_IN_BATCH)
    size = min(size, count)
    chances = word_chances(random.gamma(20, size=(words, topics)))
    counts = np.zeros_like(chances)
    for update in range(_UPDATES):
        batch = np.sort(random.choice(count, size, replace=False))
        found = expected_counts(documents, batch, chances, None, _FITTING_STEPS)[1]
        # Long steps while the topics take shape, then an average that stills the batches' noise.
        step = 1 if update == 0 or size == count else min(0.6, (_UPDATES - update) / 40)
        counts += np.float32(step) * (found * np.float32(count / size) - counts)
        chances = word_chances(counts)
    return chances


def word_chances(counts: Floats) -> Floats:
    """φ, from each word's expected count in each topic."""
    smoothed = counts.astype(np.float32) + np.float32(_WORD_PRIOR)
    return np.asarray(smoothed / (np.ones(len(smoothed), np.float32) @ smoothed))


def topic_shares(documents: Csr, chances: Floats) -> Floats:
    """θ, of shape (documents, topics). An empty document has equal shares."""
    padded, topics = _padded(chances), chances.shape[1]

    def infer(start: int, stop: int) -> Floats:
        shares = aligned_copy(np.ones((stop - start, padded.shape[1])))
        lanes = as_lanes(padded), as_lanes(shares), as_lanes(padded[:0])
        _expect(documents, np.arange(start, stop), _INFERENCE_STEPS, _DOCUMENT_PRIOR, *lanes)
        return shares[:, :topics] + np.float32(_DOCUMENT_PRIOR)

    shares = np.concatenate(map_ranges(infer, len(documents.offsets) - 1))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def expected_counts(
    documents: Csr, chosen: Ints, chances: Floats, shares: Floats | None, steps: int
) -> tuple[Floats, Floats]:
    """The E step: how many words each topic gives to each chosen document, and of each word.

    θ starts at `shares`, or level, and is refitted between `steps` passes over each document.
    """
    padded, topics = _padded(chances), chances.shape[1]
    by_document = _padded(np.ones((len(chosen), topics)) if shares is None else shares)
    by_word = aligned_zeros(*padded.shape)
    lanes = as_lanes(padded), as_lanes(by_document), as_lanes(by_word)
    _expect(documents, chosen, steps, _DOCUMENT_PRIOR, *lanes)
    return by_document[:, :topics], by_word[:, :topics]


def _padded(matrix: Floats) -> Floats:
    """To one of a few widths, since each is compiled apart. A spare topic has no words."""
    width = max(_LANES, 1 << (matrix.shape[1] - 1).bit_length())
    padded = aligned_zeros(len(matrix), width)
    padded[:, : matrix.shape[1]] = matrix
    return padded


@kernel
def _expect(
    documents: Csr,
    chosen: Ints,
    steps: int,
    prior: float,
    chances: Array,
    by_document: Array,
    by_word: Array,
) -> None:
    """`by_document` comes in as shares and goes out as counts. `by_word` may be empty."""
    offsets, columns, values = documents
    for position, row in enumerate(chosen):
        shares = load(by_document, position)
        for step in range(steps):
            sums, collect = zero(chances), step == steps - 1 and len(by_word) > 0
            for at in range(offsets[row], offsets[row + 1]):
                joint = load(chances, columns[at]) * shares
                counts = joint * (values[at] / total(joint))
                sums += counts
                if collect:
                    store(by_word, columns[at], load(by_word, columns[at]) + counts)
            store(by_document, position, sums)
            shares = sums + prior
