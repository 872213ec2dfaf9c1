import numpy as np
import polars as pl

from aftertaste.text.word_vectors import unit_rows
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.discovery import agglomerate
from aftertaste.themes.scoring import ThemeScorer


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


def test_a_theme_that_is_mostly_hinted_at_is_held_to_its_own_words():
    weights = np.array([[0.9, 0], [0.2, 0], [0.2, 0], [0, 0.9], [0, 0.2], [0, 0.2]], np.float32)
    words = ["style", "buy", "again", "head", "white", "finger"]
    scorer = ThemeScorer(["style", "head"], {w: at for at, w in enumerate(words)}, weights, 0.26)
    texts = ["style", "buy again", "buy again", "head", "head", "white finger"]
    bags = ClauseBags.of(pl.Series(texts))
    assert scorer.mentions(bags)[0].tolist() == [0, 1, 2, 3, 4, 5]
    assert scorer.without_catch_alls(bags).mentions(bags)[0].tolist() == [0, 3, 4, 5]
