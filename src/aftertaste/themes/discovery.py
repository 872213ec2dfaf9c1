"""Themes as clusters of the words that a file uses most tellingly."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.text.word_vectors import unit_rows, word_vectors
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.naming import name_cluster
from aftertaste.themes.scoring import ThemeScorer
from aftertaste.themes.word_profile import WordProfile

_CLUSTERED_WORDS, _MOST_CLUSTERS = 400, 30
_SYNONYMOUS = 0.8
"""Clusters with a greater cosine are one theme, however few clusters remain."""
_SAME_MEANING = 0.68
"""The same for two words' shipped vectors."""
_THRESHOLD = 0.26
_THRESHOLD_OWN_VECTORS = 0.45
"""A file's own vectors have few dimensions, so their cosines run higher."""


def discover_themes(bags: ClauseBags, profile: WordProfile) -> ThemeScorer:
    """Cluster the file's words, and name the clusters."""
    clusters, centres = cluster_words(profile)
    names = [name_cluster(bags, profile, *pair) for pair in zip(clusters, centres, strict=True)]
    # Each half of a phrase may lie in a cluster of its own.
    names = [None if name in names[:i] else name for i, name in enumerate(names)]
    threshold = _THRESHOLD if profile.is_english else _THRESHOLD_OWN_VECTORS
    return ThemeScorer.of(profile, names, centres, threshold).without_catch_alls(bags)


def cluster_words(profile: WordProfile) -> tuple[list[Ints], Floats]:
    """The words of each cluster, and its centre."""
    mass = profile.mass * (1 + profile.nameable) * np.minimum(0.3 + profile.keyness, 1)
    mass *= (profile.counts > 1) & profile.vectors.any(axis=1)
    chosen = np.argsort(-mass, kind="stable")[: min(_CLUSTERED_WORDS, np.count_nonzero(mass))]
    weighted = profile.vectors[chosen] * (mass[chosen, None] ** 0.6).astype(np.float32)
    clusters = agglomerate(weighted, _MOST_CLUSTERS, _SYNONYMOUS)
    if profile.is_english:
        clusters = _join_synonyms(clusters, [profile.words[word] for word in chosen])
    sums = np.array([weighted[members].sum(axis=0) for members in clusters], np.float32)
    centres = unit_rows(sums.reshape(len(clusters), weighted.shape[1]))
    return [chosen[members] for members in clusters], centres


def _join_synonyms(clusters: list[Ints], words: list[str]) -> list[Ints]:
    """Join clusters whose first, heaviest words mean the same in general, as "smell" and "aroma".

    The two may have such different contexts in the file that their vectors have drifted apart.
    """
    leaders = word_vectors([words[members[0]] for members in clusters])
    joined: dict[int, list[Ints]] = {}
    for i, cosines in enumerate(leaders @ leaders.T):
        same = next((j for j in joined if cosines[j] > _SAME_MEANING), i)
        joined.setdefault(same, []).append(clusters[i])
    return [np.concatenate(parts) for parts in joined.values()]


def agglomerate(weighted: Floats, most: int, synonymous: float) -> list[Ints]:
    """Ward's method on the sphere, for vectors whose lengths are their weights.

    Each step joins the two clusters that lose least of the total weighted cosine between members
    and their centre. Once `most` remain, it joins only those whose cosine exceeds `synonymous`.
    """
    products = (weighted @ weighted.T).astype(np.float64)
    lengths = np.sqrt(np.diag(products))
    labels, alive = np.arange(len(weighted)), np.ones(len(weighted), bool)

    def losses(row: int) -> Floats:
        joined = np.sqrt(np.maximum(lengths[row] ** 2 + lengths**2 + 2 * products[row], 0))
        return np.where(
            alive & (np.arange(len(alive)) != row), lengths[row] + lengths - joined, np.inf
        )

    costs = np.array([losses(row) for row in range(len(labels))])
    for remaining in range(len(weighted), 1, -1):
        eligible = costs
        if remaining <= most:
            eligible = np.where(products > synonymous * np.outer(lengths, lengths), costs, np.inf)
        kept, gone = divmod(int(eligible.argmin()), len(labels))
        if np.isinf(eligible[kept, gone]):
            break
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        lengths[kept] = np.sqrt(products[kept, kept])
        labels[labels == gone], alive[gone] = kept, False
        costs[kept] = costs[:, kept] = losses(kept)
        costs[gone] = costs[:, gone] = np.inf
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(alive)]
