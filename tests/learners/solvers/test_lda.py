import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_matrix

from aftertaste.features.csr import Matrix
from aftertaste.learners.solvers.lda import expected_counts, fit_topics, topic_shares


def planted(documents, words=60, topics=5):
    random = np.random.default_rng(0)
    chances = random.dirichlet(np.full(words, 0.1), topics)
    shares = random.dirichlet(np.full(topics, 0.2), documents)
    counts = random.multinomial(80, shares @ chances)
    return counts, Matrix.of(csr_matrix(counts)).joined(), chances.T, shares


def test_the_e_step_splits_each_word_among_the_topics():
    counts, documents, chances, shares = planted(20)
    joint = shares[:, None] * chances
    split = counts[..., None] * joint / joint.sum(axis=2, keepdims=True)
    by_document, by_word = expected_counts(documents, np.arange(20), chances, shares, 1)
    np.testing.assert_allclose(by_document, split.sum(axis=1), atol=1e-3)
    np.testing.assert_allclose(by_word, split.sum(axis=0), atol=1e-3)


def test_planted_topics_and_shares_are_recovered():
    _, documents, chances, shares = planted(6000)
    found = fit_topics(documents, 60, 5, seed=0)
    distances = np.abs(chances[:, :, None] - found[:, None]).sum(axis=0)
    own, matched = linear_sum_assignment(distances)
    assert distances[own, matched].max() < 0.1
    assert np.abs(topic_shares(documents, found)[:, matched] - shares).mean() < 0.04
