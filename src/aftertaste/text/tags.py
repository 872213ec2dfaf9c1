"""Universal parts of speech, from a lexicon and each word's two neighbours.

The lexicon is Brill's (1992): see `lexicon/LICENSE`. Work is done once for each distinct word,
and a token's tag is then one look-up.
"""

import functools
import lzma
from dataclasses import replace
from importlib.resources import files
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints, Mask
from aftertaste.text.characters import is_punctuation
from aftertaste.text.lemmas import split_contractions
from aftertaste.text.tasting_lexicon import TASTING_TAGS
from aftertaste.text.tokens import Corpus, Tokens

Tag = Literal[
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN",
    "SCONJ", "SYM", "VERB", "X",
]  # fmt: skip
TAGS: tuple[str, ...] = (*get_args(Tag), "PUNCT")
"""`Tokens.tags` holds positions in this."""
TAG_CODES = {tag: code for code, tag in enumerate(TAGS)}
TAG_NAMES: dict[Tag, str] = {
    "ADJ": "adjectives",
    "NOUN": "nouns",
    "VERB": "verbs",
    "ADV": "adverbs",
    "NUM": "numbers",
    "PROPN": "proper nouns",
    "PRON": "pronouns",
    "DET": "determiners",
    "ADP": "prepositions",
    "AUX": "auxiliaries",
    "CCONJ": "conjunctions",
    "SCONJ": "subordinators",
    "PART": "particles",
    "INTJ": "interjections",
    "SYM": "symbols",
    "X": "unclassified words",
}


def _inverted(groups: dict[str, str]) -> dict[str, str]:
    return {member: name for name, members in groups.items() for member in members.split()}


_UNIVERSAL = _inverted(
    {
        "ADJ": "JJ JJR JJS",
        "ADP": "IN RP TO",
        "ADV": "RB RBR RBS",
        "AUX": "MD",
        "CCONJ": "CC",
        "DET": "DT PDT",
        "INTJ": "UH",
        "NOUN": "NN NNS",
        "NUM": "CD",
        "PRON": "PRP PRP$ WP WP$ WDT EX",
        "PROPN": "NNP NNPS",
        "SCONJ": "WRB",
        "SYM": "SYM",
        "VERB": "VB VBD VBG VBN VBP VBZ",
    }
)
# Where the universal tags cut across Penn's.
_CLOSED_CLASSES = _inverted(
    {
        "AUX": "be am is are was were been being",
        "PART": "not",
        "PRON": "i that something nothing anything everything someone anyone everyone none",
        "SCONJ": "if because while although since unless whether whereas",
        "ADV": "overall more much",
        "ADP": "up out off down",
    }
)
_ENDINGS = (
    ("ly", "RB"),
    ("ing", "VBG"),
    ("ed", "VBN"),
    (("y", "ish", "ous", "ful", "less", "able", "ible", "ive", "ic", "esque", "ier", "iest"), "JJ"),
)
_BEFORE_VERB = {"to": "PART", **dict.fromkeys(["do", "does", "did", "have", "has", "had"], "AUX")}
_SUBJECTS = {"i", "we", "you", "they", "he", "she", "it"}

# What a word leads us to expect of the next.
_ANYTHING, _NOUN, _VERB = range(3)


class _WordTable(NamedTuple):
    """By word."""

    tags: Ints
    """Shape (words, 4): the tag under each expectation, then the tag before a verb."""
    expects: Ints
    is_verbal: Mask


def tag_by_lexicon(corpus: Corpus, texts: pl.Series | None = None) -> Corpus:
    """The corpus with its contractions split and its tokens tagged."""
    split = split_contractions(corpus)
    table = np.array([read_word(word) for word in split.words], np.uint8).reshape(-1, 6)
    word_table = _WordTable(table[:, :4].copy(), table[:, 4].copy(), table[:, 5] > 0)
    return replace(split, shards=split.shards.map(_tagged, word_table))


def _tagged(tokens: Tokens, word_table: _WordTable) -> Tokens:
    ids, edges = tokens.ids, tokens.offsets
    expected = np.append(np.uint8(_ANYTHING), word_table.expects.take(ids))
    expected[edges] = _ANYTHING
    verbal = np.append(word_table.is_verbal.take(ids), False)
    verbal[edges] = False
    tags = word_table.tags.take(ids * np.uint32(4) + expected[:-1])
    before_verb = np.flatnonzero(verbal[1:])
    auxiliaries = word_table.tags[ids[before_verb], 3]
    tags[before_verb] = np.where(auxiliaries < len(TAGS), auxiliaries, tags[before_verb])
    return replace(tokens, tags=tags)


@functools.lru_cache(1 << 18)
def read_word(word: str) -> tuple[int, ...]:
    """One row of `_WordTable`."""
    penn = _penn_tag(word)
    usual = _CLOSED_CLASSES.get(word) or _UNIVERSAL.get(penn, "X")
    if is_punctuation(word):
        usual = "PUNCT"
    # "A nice pour" and "it tastes flat": the neighbour tells a noun from a verb.
    as_noun = "NOUN" if usual == "VERB" and penn in ("VB", "VBP", "VBZ") else usual
    as_verb = "VERB" if word == "like" or (usual == "NOUN" and _can_be_verb(word)) else usual
    if word in _BEFORE_VERB:
        as_noun = usual
    expects = _ANYTHING
    if word in _SUBJECTS or penn == "MD":
        expects = _VERB
    elif word in ("a", "an", "the") or penn in ("PRP$", "JJ"):
        expects = _NOUN
    before_verb = TAG_CODES.get(_BEFORE_VERB.get(word, ""), len(TAGS))
    is_verbal = word == "not" or penn in ("VB", "VBP", "VBN", "VBD", "RB")
    return *(TAG_CODES[tag] for tag in (usual, as_noun, as_verb)), before_verb, expects, is_verbal


def _can_be_verb(word: str) -> bool:
    stem = word.removesuffix("s").removesuffix("e")
    return any(_lexicon().get(stem + ending, "").startswith("VB") for ending in ("ed", "ing"))


def _penn_tag(word: str) -> str:
    lexicon = _lexicon()
    if len(word) == 1 and word.isalpha() and word not in "ai":
        return "NN"
    if word[:1].isdigit():
        return "CD"
    if not word[:1].isalpha():
        return "NN" if word == "%" else "SYM"
    if word.endswith("s") and TASTING_TAGS.get(word[:-1]) == "NN":
        return "NNS"
    if known := TASTING_TAGS.get(word) or lexicon.get(word) or lexicon.get(word.title()):
        return known
    return next((tag for endings, tag in _ENDINGS if word.endswith(endings)), "NN")


@functools.cache
def _lexicon() -> dict[str, str]:
    packed = files("aftertaste.text").joinpath("lexicon", "penn_tags.txt.xz").read_bytes()
    lines = map(str.split, lzma.decompress(packed).decode().splitlines())
    return {word: tag for tag, *words in lines for word in words}
