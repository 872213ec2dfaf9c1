"""How strongly each word points to each theme, and which themes a clause therefore mentions."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.word_profile import WordProfile

SURE = 0.65
"""A score that makes a mention whatever else the clause is about."""
_NEAR_BEST = 0.77
"""The share of the best theme's score that another needs."""
_UNRELATED = 0.18
"""The cosine below which a word says nothing for a theme."""
_INVERSE_TEMPERATURE = 3.0
"""How fast a word's weight for a theme falls with its cosine's gap to the nearest theme's."""
_CARRY = (0.85, 0.5, 0.35)
"""How much a clause's theme carries over to its neighbour, by their link."""
_LISTED_WORDS = 20
_LEAST_OUTRIGHT = 0.5
"""The share of a theme's mentions that must hold one of its own words."""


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
        weights = np.maximum(cosines - _UNRELATED, 0) * np.exp(_INVERSE_TEMPERATURE * behind)
        vocabulary = {profile.words[word]: row for row, word in enumerate(kept)}
        return cls(names, vocabulary, weights * profile.salience[kept, None], threshold)

    def words(self) -> dict[str, list[str]]:
        """For each theme, the commonest words that make a mention of it by themselves."""
        words = np.array(list(self.vocabulary), object)
        return {
            name: words[own][:_LISTED_WORDS].tolist()
            for name, own in zip(self.names, self._own_words().T, strict=True)
            if name is not None
        }

    def without_catch_alls(self, bags: ClauseBags) -> "ThemeScorer":
        """Hold to its own words a theme that is mostly reached through faint hints.

        A cluster of general words lies a little near every remark, so that "I won't buy it again"
        would be a complaint about style.
        """
        (clauses, themes, _), own = self.mentions(bags), self._own_words()
        is_outright = (self._matrix(bags) @ own.astype(np.float32))[clauses, themes] > 0
        balance = np.bincount(themes, is_outright - _LEAST_OUTRIGHT, len(self.names))
        return replace(self, weights=self.weights * (own | (balance >= 0)))

    def _own_words(self) -> Mask:
        least = np.maximum(self.weights.max(axis=1, initial=0), self.threshold)
        return np.asarray(self.weights >= least[:, None])

    def _matrix(self, bags: ClauseBags) -> sparse.csr_array:
        columns = bags.positions_in(self.vocabulary).take(bags.tokens.ids)
        return bags.matrix(columns, len(self.vocabulary))

    def mentions(self, bags: ClauseBags) -> tuple[Ints, Ints, Floats]:
        """The clause, theme and typicality of each mention, by theme and then by clause."""
        matrix = self._matrix(bags)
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
