"""Scoring items against a wish such as "smoky, chocolate, not too sweet"."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.wording import counted, quoted, series
from aftertaste.errors import InputError
from aftertaste.recommend.flavour.descriptors import FLAVOURS, base_form, is_filler
from aftertaste.recommend.flavour.profiles import FlavourProfiles
from aftertaste.recommend.names.drink_words import KIND_WORDS, word_set
from aftertaste.recommend.request_notes import remark
from aftertaste.text.characters import normal_form
from aftertaste.text.sentiment import PLAIN, negated_tokens, negation_roles
from aftertaste.text.tokens import Tokens
from aftertaste.text.word_vectors import unit_rows, word_vectors

Words = str | Sequence[str] | None

MAX_WORDS = 60
_LESSENING = frozenset(["less", "low", "minimal", "non", "avoid", "hate", "dislike"])
_PADDING = word_set("""
    very really quite slightly like want find give show looking please taste tasting drink lots
    plenty heavy big super nice good some ale
""")
_FEEDBACK_ITEMS = 30
_MIN_COSINE = 0.6
_AVOIDANCE = 0.7
"""The weight of an unwanted descriptor beside a wanted one."""
_MIN_STEP = 1.2
"""The ratio of shares from which one item has more of a flavour than another."""


@dataclass(frozen=True)
class Wish:
    """Descriptors that are wanted and unwanted, and the styles that were named among them."""

    profiles: FlavourProfiles
    wanted: list[int]
    unwanted: list[int]
    styles: list[str]

    @classmethod
    def of(cls, profiles: FlavourProfiles, more: Words, less: Words, styles: set[str]) -> "Wish":
        """Read what was typed. `styles` holds the words of the catalog's styles."""
        typed = [*_signed_words(more), *((word, False) for word, _ in _signed_words(less))]
        signs, named, unknown = dict[int, bool](), list[str](), list[str]()
        for word, is_wanted in typed:
            base = base_form(word)
            if is_wanted and base in styles and base in KIND_WORDS - FLAVOURS - {"strong", "pale"}:
                named.append(base)
            elif (descriptor := _descriptor(profiles, word)) is None:
                unknown.append(word)
            else:
                signs[descriptor] = is_wanted
        if not (signs or named):
            cause = f"Too few reviews speak of {quoted(unknown)}" if unknown else "Name a flavour"
            raise InputError(f"{cause}. Try {', '.join(profiles.commonest(8))}.")
        if unknown:
            remark(f"Left out {quoted(unknown)}, of which too few reviews speak.")
        wanted, unwanted = ([at for at in signs if signs[at] is sign] for sign in (True, False))
        return cls(profiles, wanted, unwanted, named)

    def scores(self) -> Floats:
        """Each item's mean log share of what is wanted, less that of what is not.

        Logarithms make it take all of the flavours. An item gets minus infinity unless its own
        reviewers use a wanted word.
        """
        profiles = self.profiles
        scores, is_attested = np.zeros(len(profiles.reviews), np.float32), profiles.reviews > 0
        if self.wanted:
            is_attested[:] = False
        for at in (*self.wanted, *self.unwanted):
            shares, items = profiles.column(at)
            if at in self.wanted:
                scores += np.log(shares, out=shares)
                is_attested[items] = True
            else:
                shares += profiles.usual[at] / 2
                scores -= _AVOIDANCE * np.log(shares, out=shares)
        scores /= max(len(self.wanted), 1)
        return np.where(is_attested, scores, np.float32(-np.inf))

    def steps_from(self, item: int) -> Mask:
        """The items with more of all that is wanted than this one has, and less of the rest."""
        passed = self.profiles.reviews > 0
        for at in (*self.wanted, *self.unwanted):
            shares, _ = self.profiles.column(at)
            if at in self.wanted:
                passed &= shares > min(shares[item] * _MIN_STEP, (1 + shares[item]) / 2)
            else:
                passed &= shares < shares[item] / _MIN_STEP
        return passed

    def likeness(self, item: int, others: Ints) -> Floats:
        """How alike they are in all other flavours: the Bhattacharyya coefficient of strengths."""
        roots = self._root_strengths(np.append(others, item))
        roots[:, [*self.wanted, *self.unwanted]] = 0
        directions = unit_rows(roots)
        return np.asarray(directions[:-1] @ directions[-1])

    def typicality(self, best: Ints) -> Floats:
        """How like the first few of these each is (pseudo-relevance feedback; Rocchio, 1971).

        Whoever asks for coffee means a stout sooner than a pumpkin beer that has some.
        """
        directions = unit_rows(self._root_strengths(best))
        return np.asarray(directions @ unit_rows(directions[:_FEEDBACK_ITEMS].sum(axis=0)))

    def _root_strengths(self, items: Ints) -> Floats:
        return np.sqrt(self.profiles.strengths(self.profiles.shares(items)))

    def reasons(self, items: Ints) -> list[str]:
        """How many of each item's reviewers use the words."""
        profiles, texts = self.profiles, []
        for item, counts in zip(items.tolist(), profiles.counts(items), strict=True):
            reviews = int(profiles.reviews[item])
            said = [f"{profiles.words[at]} in {counts[at]:.0f}" for at in self.wanted if counts[at]]
            rare = [
                profiles.words[at]
                for at in self.unwanted
                if counts[at] < profiles.usual[at] * reviews
            ]
            parts = [f"{series(said)} of {counted(reviews, 'review')}"] if said else []
            parts += [f"{series(rare)} in fewer reviews than usual"] if rare else []
            texts.append("; ".join(parts))
        return texts


def joined(*wishes: Words) -> str:
    """Several wishes as one."""
    lists = ([wish] if isinstance(wish, str) else wish or () for wish in wishes)
    return "; ".join(str(words) for each in lists for words in each)


def _signed_words(typed: Words) -> list[tuple[str, bool]]:
    """Each word that may describe, and whether it is outside a negation."""
    text = joined(typed)
    words = re.findall(r"[^\W\d_]+(?:'t)?|[,;.]", normal_form(text.lower()))
    if len(words) > MAX_WORDS:
        raise InputError(f"Ask for flavours in at most {MAX_WORDS} words.")
    words = ["not" if word in _LESSENING else word for word in words]
    roles, ids = negation_roles(words), np.arange(len(words))
    negated = negated_tokens(Tokens(ids, np.array([0, len(words)]), ids[:1]), roles)
    return [
        (word, not is_negated)
        for word, role, is_negated in zip(words, roles, negated, strict=True)
        if role == PLAIN and word not in _PADDING and not is_filler(word)
    ]


def _descriptor(profiles: FlavourProfiles, word: str) -> int | None:
    """The word's own, or the flavour nearest in meaning or in spelling."""
    if (own := profiles.positions.get(base_form(word))) is not None:
        return own
    flavours = [profiles.words[at] for at in np.flatnonzero(profiles.is_flavour)]
    vectors = word_vectors([word, *flavours])
    if vectors[0].any():
        cosines = vectors[1:] @ vectors[0]
        nearest = [flavours[cosines.argmax()]] if cosines.max(initial=0) >= _MIN_COSINE else []
    else:
        nearest = difflib.get_close_matches(word, flavours, 1, 0.8)
    for label in nearest:
        remark(f"Took {quoted([word])} to mean {quoted([label])}.")
        return profiles.positions[base_form(label)]
    return None
