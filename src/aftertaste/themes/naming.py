"""A name for a cluster of words, as a person would give it."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.word_profile import LAST_SPACED, WordProfile

_FEWEST_USES = 3
_LEAST_SUBSTANCE = 0.17
"""Below it lie clusters such as "try, check, several" and "went, came, late"."""
_NOUN = 0.2
"""Verbs and adjectives are seldom more nameable than this."""
_SAME_THING = 0.65
"""The cosine above which one word's name covers another."""


def name_cluster(
    bags: ClauseBags, profile: WordProfile, members: Ints, centre: Floats
) -> str | None:
    """The cluster's commonest central noun, or two where one covers too little of it.

    Returns None for a cluster that is no theme: one of scattered, everyday words with few nouns.
    """
    mass, vectors = profile.mass[members], profile.vectors[members]
    nameable, cosines = profile.nameable[members], np.maximum(vectors @ centre, 0)
    # Salience counts only up to a point: it marks "battery" down for "battery life".
    uses = np.minimum(profile.counts[members], 2 * mass)
    merits = uses**0.85 * nameable * cosines**3 * (profile.counts[members] >= _FEWEST_USES)
    traits = [profile.keyness[members], nameable, cosines]
    keyness, nouns, cohesion = np.average(traits, axis=1, weights=mass)
    if not merits.any() or (keyness + 0.3) * nouns**0.5 * cohesion < _LEAST_SUBSTANCE:
        return None
    first = merits.argmax()
    name = usual_phrase(bags, profile, members[first])
    covered = vectors @ vectors[first] > _SAME_THING
    covered |= np.array([profile.words[word][:3] for word in members]) == name[:3]
    others = merits * ~covered * (nameable > _NOUN)
    second = others.argmax()
    needs_second = mass @ covered < 0.4 * mass.sum() and others[second] > 0.35 * merits[first]
    if needs_second and " " not in name:
        joiner = " and " if profile.is_english else ", "
        return name + joiner + usual_phrase(bags, profile, members[second])
    return name


def usual_phrase(bags: ClauseBags, profile: WordProfile, word: int) -> str:
    """The word, or the pair that it mostly stands in, such as "special effects"."""
    ids = bags.tokens.ids
    places = np.flatnonzero(ids == word)
    # A word before narrows a name usefully, as in "sound quality", so it needs a lesser share.
    for step, share in ((-1, 0.4), (1, 0.6)):
        partners = np.bincount(ids.take(places + step, mode="clip"), minlength=len(profile.words))
        partners[word] = 0
        partners *= (profile.nameable if step > 0 else profile.salience * profile.keyness) > 0.1
        partner = partners.argmax()
        if partners[partner] >= max(share * len(places), _FEWEST_USES):
            left, right = (profile.words[word], profile.words[partner])[::step]
            # Tokens of a script without spaces are pairs of characters that overlap.
            return left + right[1:] if left[1:] == right[:1] > LAST_SPACED else f"{left} {right}"
    return profile.words[word]
