import numpy as np

from aftertaste.text.word_vectors import unit_rows
from aftertaste.themes.discovery import agglomerate


def groups(clusters):
    return sorted(sorted(map(int, members)) for members in clusters)


def plain_agglomerate(weighted, most):
    """Tries every pair at every step."""
    clusters = [[i] for i in range(len(weighted))]

    def length(members):
        return np.linalg.norm(weighted[members].sum(axis=0))

    while len(clusters) > most:
        pairs = [(a, b) for a in clusters for b in clusters if a < b]
        a, b = min(pairs, key=lambda p: length(p[0]) + length(p[1]) - length(p[0] + p[1]))
        clusters = [members for members in clusters if members not in (a, b)] + [a + b]
    return clusters


def test_clusters_match_a_plain_search():
    weighted = np.random.default_rng(0).normal(size=(25, 6))
    assert groups(agglomerate(weighted, 5, 2.0)) == groups(plain_agglomerate(weighted, 5))


def test_synonyms_merge_however_few_clusters_remain():
    weighted = unit_rows(np.array([[1, 0.1, 0], [1, 0, 0.1], [0, 1, 0], [0, 0, 1]]))
    assert groups(agglomerate(weighted, 10, 0.8)) == [[0, 1], [2], [3]]
