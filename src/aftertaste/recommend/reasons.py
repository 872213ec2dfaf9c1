"""Why an item is on a person's list, in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.wording import counted, points, series
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings
from aftertaste.recommend.attribution import Listed, drivers
from aftertaste.recommend.flavour.profiles import FlavourProfiles
from aftertaste.recommend.person import Person
from aftertaste.recommend.ranker import RankBy
from aftertaste.recommend.recommender import Recommender

_FLAVOURS_COMPARED, _FLAVOURS_NAMED = 10, 3
_COMMON_SHARE = 0.2
"""Of the catalog. Two red wines have not much in common for being red."""


class _Crowd(NamedTuple):
    raters: Ints
    means: Floats
    """Of each item's ratings, with only the latest of each rater."""
    is_telling: dict[str, Mask]
    """For each style and each maker, and lastly for none, whether sharing it is worth saying."""

    @classmethod
    def of(cls, recommender: Recommender) -> "_Crowd":
        histories, size = recommender.histories, len(recommender.catalog)
        raters = np.bincount(histories.rated, minlength=size)
        means = np.bincount(histories.rated, histories.ratings, size) / np.maximum(raters, 1)
        is_telling = {}
        for name, labels in recommender.signals.labels.items():
            counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.names))
            is_telling[name] = np.append(counts <= _COMMON_SHARE * size, False)
        return cls(raters, means, is_telling)


_crowds: WeakKeyDictionary[Recommender, _Crowd] = WeakKeyDictionary()
_known_for: WeakKeyDictionary[FlavourProfiles, dict[int, list[str]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Reasons:
    recommender: Recommender
    flavours: FlavourProfiles | None

    def for_person(
        self, person: Person, indices: Ints, embeddings: ItemEmbeddings, order: RankBy
    ) -> list[str]:
        """For each item, the liked one that most drove its place, or else how others rate it."""
        listed = Listed(person.profile, indices, embeddings)
        return self._in_words(person, listed, *drivers(self.recommender, [listed], order))

    def for_users(self, lists: Sequence[Listed], order: RankBy) -> list[str]:
        """The same for many users of the model, end to end."""
        texts = []
        for listed, sources in zip(lists, drivers(self.recommender, lists, order), strict=True):
            texts += self._in_words(Person(self.recommender, listed.profile), listed, sources)
        return texts

    @cached_property
    def _crowd(self) -> _Crowd:
        if self.recommender not in _crowds:
            _crowds[self.recommender] = _Crowd.of(self.recommender)
        return _crowds[self.recommender]

    def _in_words(self, person: Person, listed: Listed, sources: Ints) -> list[str]:
        profile, indices = person.profile, listed.indices.tolist()
        if sources.max(initial=-1) < 0:
            return [*map(self._standing, indices)]
        same: list[list[str]] = [[] for _ in indices]
        for name, is_telling in self._crowd.is_telling.items():
            codes, theirs = listed.embeddings.codes[name], profile.tried_embeddings.codes[name]
            for row in np.flatnonzero(is_telling[codes] & (codes == theirs[sources])):
                same[row].append(name)
        causes = {at: _because_of(person, at) for at in {*sources.tolist()} - {-1}}
        texts = []
        for index, source, facts in zip(indices, sources.tolist(), same, strict=True):
            if source < 0:
                texts.append(self._standing(index))
                continue
            shared = shared_flavours(self.flavours, int(profile.tried[source]), index)
            links = "; ".join(filter(None, [f"same {series(facts)}" if facts else "", shared]))
            texts.append(f"{causes[source]} ({links})" if links else causes[source])
        return texts

    def _standing(self, index: int) -> str:
        if index < 0:
            return "judged by its facts alone"
        times = counted(int(self.recommender.catalog.counts[index]), "time")
        if _has_no_ratings(self.recommender):
            return f"chosen {times}"
        raters, mean = int(self._crowd.raters[index]), points(float(self._crowd.means[index]))
        if raters > 1:
            return f"rated {mean} on average by {raters:,} people"
        return f"rated {mean} by one person" if raters else f"rated {times}"


def _because_of(person: Person, position: int) -> str:
    name = person.name_of(position)
    if _has_no_ratings(person.recommender):
        return f"because you chose {name}"
    return f"because you rated {name} at {person.profile.ratings[position]:.3g}"


def _has_no_ratings(recommender: Recommender) -> bool:
    return recommender.als.liked_from == -np.inf


def shared_flavours(flavours: FlavourProfiles | None, first: int, second: int) -> str:
    """What two items of the catalog are both known for, as a phrase, or nothing."""
    if flavours is None:
        return ""
    # Everyone's lists have far more pairs than items, so each item's flavours are found once.
    known = _known_for.setdefault(flavours, {})
    for item in (first, second):
        if item not in known:
            known[item] = flavours.shared(item, item, _FLAVOURS_COMPARED)
    words = [word for word in known[second] if word in known[first]][:_FLAVOURS_NAMED]
    return f"both known for {series(words)}" if words else ""
