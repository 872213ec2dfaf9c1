"""What each word of a file means, and how much it says about a clause's subject."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.text.characters import is_punctuation
from aftertaste.text.clauses import WORD, clause_roles
from aftertaste.text.sentiment import PLAIN, negation_roles, word_valences
from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.text.tags import TAG_CODES, read_word
from aftertaste.text.word_vectors import unit_rows, word_frequencies, word_vectors
from aftertaste.themes.clause_bags import ClauseBags
from aftertaste.themes.cooccurrence import context_vectors, own_vectors

LAST_SPACED = "\u0dff"
"""Thai, Chinese, Japanese and Korean, which need other rules, lie above this character."""
# Nouns that would head no theme, whatever is reviewed.
_VAGUE = """
thing things lot lots bit tad way ways kind sort type part side end couple pair amount hint hints
note notes touch reason fact problem problems issue issues point one ones half rest bunch stuff
plenty others few course chance time times day days week weeks month months year years today night
review reviews star stars rating product products item purchase experience
people person friend friends wife husband son daughter mom dad mother father family guy guys
"""
_VERDICTS = """
good great excellent bad terrible awful nice love amazing disappointing happy recommend decent
"""
_ENGLISH_SHARE = 0.7
"""Text is English if the shipped table has this share of its words of four letters or more."""
_SALIENCE = {"NOUN": 1, "PROPN": 1, "ADJ": 1.15, "VERB": 0.85, "ADV": 0.2}
_NAMEABLE = {"NOUN": 1, "PROPN": 1, "ADJ": 0.2, "VERB": 0.15}
_OPINION = {"ADJ": 1, "VERB": 0.6, "ADV": 0.6, "NOUN": 0.2, "PROPN": 0.2, "PUNCT": 0}
_CONTEXT_WEIGHT = 0.9
"""How far a common word's context in this file can move its shipped vector."""


@dataclass(frozen=True)
class WordProfile:
    """Each array has an entry for each of `words`."""

    words: list[str]
    counts: Ints
    salience: Floats
    """How much the word says about a clause's subject: 1 for a telling noun, 0 for "the"."""
    nameable: Floats
    """How well it would serve as a theme's name: about 1 for "battery", and 0 for "however"."""
    is_name: Mask
    """It mostly has a capital in mid-sentence, or stands in the name of what is reviewed."""
    keyness: Floats
    """Log10 of how much commoner it is here than in general, from 0 to 2."""
    opinion: Floats
    """How likely it is to carry an opinion: about 1 for an adjective."""
    vectors: Floats
    """Unit vectors of meaning in this file, or zeros."""
    centre: Floats | None
    """What was taken from each shipped vector, or None if these were not used."""

    @property
    def is_english(self) -> bool:
        return self.centre is not None

    @property
    def mass(self) -> Floats:
        return np.asarray(self.salience * self.counts, np.float32)


def profile_words(bags: ClauseBags, table: pl.DataFrame) -> WordProfile:
    """Study the words of `bags`, which holds the text of `table`."""
    words = bags.words
    spelled = np.array([word[0].isalpha() for word in words], bool)
    content = spelled & (clause_roles(words) == WORD) & (negation_roles(words) == PLAIN)
    content &= np.array([len(word) > 1 for word in words], bool)
    allowed = content * np.where(_in_own_name(bags, table), 0.1, 1)
    # Short words prove little: "de", "la" and "die" are all in the table.
    telling = spelled & np.array([len(word) > 3 or not word.isascii() for word in words], bool)
    known = telling & (word_frequencies(words) > 0)
    if bags.counts @ known > _ENGLISH_SHARE * (bags.counts @ telling):
        # The words of a few foreign reviews would gather in a cluster of their own.
        allowed *= _share_of_context(bags, known, telling) > _ENGLISH_SHARE
        return _english(bags, allowed * ~_among(words, " ".join(STOP_WORDS)), table["text"])
    return _any_language(bags, allowed, spelled)


def informativeness(frequencies: Floats) -> Floats:
    """From 0 for an everyday word to 1, given `word_frequencies`."""
    return np.clip((6.7 - frequencies) / 1.6, 0, 1)


def _english(bags: ClauseBags, allowed: Floats, texts: pl.Series) -> WordProfile:
    words, counts = bags.words, bags.counts
    tags = np.array([read_word(word)[0] for word in words])
    frequencies, vectors = word_frequencies(words), word_vectors(words)
    known, valences = frequencies > 0, np.abs(word_valences(words))
    subject = _as_subject(bags, tags == TAG_CODES["NOUN"])
    heads = np.isin(tags, [TAG_CODES["NOUN"], TAG_CODES["ADJ"]]) & (allowed > 0)
    is_name = _capitalised(texts, words) > 0.4 * counts
    # "The battery" is a part of the product, and "this phone" is the product itself.
    is_product = _beside(bags, _among(words, "this these"), 1) > 0.12
    nearest_verdict = (vectors @ word_vectors(_VERDICTS.split()).T).max(axis=1)

    factors = (
        _by_tag(tags, _SALIENCE) * allowed,
        informativeness(frequencies),
        np.where(known, counts / (counts + 0.3), 0.5),  # stray words
        np.clip((0.72 - nearest_verdict) / 0.2, 0.2, 1),  # pure sentiment
        0.8 + 0.65 * subject,
        1 - 0.8 * _beside(bags, heads, -1),  # modifiers, as in "citrus aroma"
        np.where(is_product | _among(words, _VAGUE), 0.1, 1),
        np.where(is_name, 0.3, 1),
    )
    salience = np.prod(factors, axis=0).astype(np.float32)

    # Every word of a file shares its domain, which would otherwise make them all alike.
    mass = salience * counts * known
    centre = (0.9 * (mass @ vectors) / (mass.sum() + 10)).astype(np.float32)
    vectors = unit_rows(vectors - centre) * known[:, None]
    trust = (_CONTEXT_WEIGHT * counts / (counts + 10) * (known | (counts > 4))).astype(np.float32)
    nameable = _by_tag(tags, _NAMEABLE) * (0.2 + np.minimum(subject, 1))
    nameable *= [word.isalpha() for word in words]
    return WordProfile(
        words,
        counts,
        salience,
        nameable=nameable * (salience > 0.2) * ~is_name * np.clip(1.2 - valences, 0.1, 1),
        is_name=is_name | ((allowed > 0) & (allowed < 1)),
        keyness=np.clip(np.log10(counts / counts.sum()) + 9 - frequencies, 0, 2),
        opinion=(_by_tag(tags, _OPINION, 0.3) + valences).astype(np.float32),
        vectors=unit_rows(vectors + trust[:, None] * context_vectors(bags, salience, vectors)),
        centre=centre,
    )


def _any_language(bags: ClauseBags, allowed: Floats, spelled: Mask) -> WordProfile:
    """With no dictionary, short common words are taken for grammar, and what follows for nouns."""
    words, counts = bags.words, bags.counts
    # A character of an East Asian script holds about as much as three letters.
    unspaced = np.array([word[0] > LAST_SPACED for word in words], bool)
    lengths = np.array([len(word) for word in words]) * np.where(unspaced, 3, 1)
    shares = counts / max(int(counts @ spelled), 1)
    grammar = spelled & ((lengths < 3) | (shares > 0.0006 * 3.0 ** (np.minimum(lengths, 8) - 2)))
    # Articles and prepositions seldom come last before a punctuation mark.
    is_mark = np.array([is_punctuation(word) for word in words], bool)
    closing = _beside(bags, is_mark, -1) + 1 / (counts + 4)
    closing /= max(float(np.average(closing, weights=counts)), 1e-9)
    closing[unspaced] = 1
    grammar |= spelled & (closing < 0.2)
    chosen = (allowed > 0) & ~grammar & (counts > 2)
    salience = (allowed * chosen * np.minimum(closing, 1)).astype(np.float32)
    after_grammar = _beside(bags, grammar & (shares > 0.01), 1)
    return WordProfile(
        words,
        counts,
        salience,
        nameable=(salience > 0.2) * np.minimum(closing, 1) * (0.2 + after_grammar),
        is_name=(allowed > 0) & (allowed < 1),
        keyness=np.ones(len(words)),
        opinion=np.select([is_mark, grammar], [0, 0.4], 1).astype(np.float32),
        vectors=own_vectors(bags, chosen),
        centre=None,
    )


def _as_subject(bags: ClauseBags, is_noun: Mask) -> Floats:
    """How often each word stands as in "the battery", "battery is" or "Battery:"."""
    words = bags.words
    return np.asarray(
        _beside(bags, _among(words, "the"), 1)
        + 2 * _beside(bags, _among(words, "is was are were :"), -1)
        + 0.7 * _beside(bags, _among(words, ". !"), 1) * is_noun
    )


def _by_tag(tags: Ints, values: Mapping[str, float], default: float = 0) -> Floats:
    return np.array([values.get(tag, default) for tag in TAG_CODES], float)[tags]


def _among(words: list[str], chosen: str) -> Mask:
    members = set(chosen.split())
    return np.array([word in members for word in words], bool)


def _beside(bags: ClauseBags, marked: Mask, distance: int) -> Floats:
    """The share of each word's uses that come `distance` after a marked word, shrunk to zero."""
    ids = bags.tokens.ids
    following = ids.take(np.flatnonzero(marked.take(ids)) + distance, mode="wrap")
    return np.bincount(following, minlength=len(marked)) / (bags.counts + 4)


def _share_of_context(bags: ClauseBags, marked: Mask, among: Mask) -> Floats:
    """For each word, the mean share of marked words in the reviews that use it."""
    ids, offsets = bags.tokens.ids, bags.tokens.offsets
    part, whole = (np.diff(np.append(0, np.cumsum(m.take(ids)))[offsets]) for m in (marked, among))
    shares = np.repeat((part + 2) / (whole + 2), np.diff(offsets))
    return np.bincount(ids, shares, len(marked)) / bags.counts


def _capitalised(texts: pl.Series, words: list[str]) -> Ints:
    """How often each word has a capital in mid-sentence."""
    found = texts.str.extract_all(r"[a-z] [A-Z][a-z]+").explode().drop_nulls()
    counts = dict(found.str.slice(2).str.to_lowercase().value_counts().rows())
    return np.array([counts.get(word, 0) for word in words])


def _in_own_name(bags: ClauseBags, table: pl.DataFrame) -> Mask:
    """Words that are used mostly in reviews of an item or maker that has them in its name."""
    columns = [name for name in ("item", "item_name", "maker") if name in table.columns]
    if not columns:
        return np.zeros(len(bags.words), bool)
    joined = pl.concat_str(columns, separator=" ", ignore_nulls=True)
    names = ClauseBags.of(table.select(joined).to_series())
    named = names.positions_in({word: i for i, word in enumerate(bags.words)})[names.tokens.ids]
    width = len(bags.words) + 1
    used, owned = (
        pl.Series(np.repeat(np.arange(len(table)), np.diff(tokens.offsets)) * width + ids)
        for tokens, ids in ((bags.tokens, bags.tokens.ids), (names.tokens, named))
    )
    own_uses = bags.tokens.ids[used.is_in(owned.implode()).to_numpy()]
    return np.asarray(np.bincount(own_uses, minlength=len(bags.words)) > 0.5 * bags.counts)
