"""How strongly each word points to each theme, and which themes a clause therefore mentions."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.word_profile import WordProfile

SURE = 0.65
"""A score that makes a mention whatever else the clause is about."""
_NEAR_BEST = 0.77
"""The share of the best theme's score that another needs."""
_UNRELATED = 0.18
"""The cosine below which a word says nothing for a theme."""
_RIVALRY = 3.0
_CARRY = (0.85, 0.5, 0.35)
"""How much a clause's theme carries over to its neighbour, by their link."""
_LISTED_WORDS = 20


@dataclass(frozen=True)
class ThemeScorer:
    """A clause's score for a theme is the sum of its words' weights, helped by its neighbours."""

    names: list[str | None]
    """A cluster without a name is no theme, but keeps its clauses from going to the nearest one."""
    vocabulary: dict[str, int]
    """The row of each word in `weights`, commonest first."""
    weights: Floats
    """Shape (words, names)."""
    threshold: float
    """The least score that makes a mention."""

    @classmethod
    def of(
        cls, profile: WordProfile, names: list[str | None], centres: Floats, threshold: float
    ) -> "ThemeScorer":
        """A word weighs by its salience and its cosine, and most for the centre nearest to it."""
        kept = np.flatnonzero(profile.salience)
        kept = kept[np.argsort(-profile.counts[kept], kind="stable")]
        cosines = profile.vectors[kept] @ centres.T
        behind = cosines - cosines.max(axis=1, keepdims=True, initial=0)
        weights = np.maximum(cosines - _UNRELATED, 0) * np.exp(_RIVALRY * behind)
        vocabulary = {profile.words[word]: row for row, word in enumerate(kept)}
        return cls(names, vocabulary, weights * profile.salience[kept, None], threshold)

    def words(self) -> dict[str, list[str]]:
        """For each theme, the commonest words that make a mention of it by themselves."""
        words = np.array(list(self.vocabulary), object)
        least = np.maximum(self.weights.max(axis=1, initial=0), self.threshold)
        return {
            name: words[weights >= least][:_LISTED_WORDS].tolist()
            for name, weights in zip(self.names, self.weights.T, strict=True)
            if name is not None
        }

    def mentions(self, bags: ClauseBags) -> tuple[Ints, Ints, Floats]:
        """The clause, theme and typicality of each mention, by theme and then by clause."""
        columns = bags.positions_in(self.vocabulary).take(bags.tokens.ids)
        matrix = bags.matrix(columns, len(self.vocabulary))
        # Many weak hints in a long clause should not add up to a mention.
        matrix.data /= np.repeat(1 + 0.035 * np.diff(matrix.indptr), np.diff(matrix.indptr))
        own = matrix @ self.weights
        shares = own / (own @ np.ones((len(self.names), 1), np.float32) + 0.3)
        links = bags.neighbours(_CARRY)
        scores = (links + 0.4 * (links @ links)) @ shares
        scores *= own + 0.25
        scores += own
        by_theme = np.ascontiguousarray(scores.T)
        least = np.clip(_NEAR_BEST * by_theme.max(axis=0, initial=0), self.threshold, SURE)
        has_name = np.array([name is not None for name in self.names], bool)
        themes, clauses = np.nonzero((by_theme >= least) & has_name[:, None])
        return clauses, themes, shares[clauses, themes]
