"""Dictionary forms of English words, and Snowball stems in many languages."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste.errors import OptionError
from aftertaste.text.tasting_lexicon import TASTING_TAGS
from aftertaste.text.tokens import Corpus, Tokens

if TYPE_CHECKING:
    from simplemma import Lemmatizer

_IRREGULAR = {
    "can't": ("can", "not"),
    "cannot": ("can", "not"),
    "won't": ("will", "not"),
    "shan't": ("shall", "not"),
    "ain't": ("is", "not"),
    "let's": ("let", "us"),
    **{f"{verb}nt": (verb, "not") for verb in ("do", "does", "did", "is", "was", "would", "could")},
}
_ENDINGS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'m": "am"}
_BEFORE_IS = {"it", "that", "there", "here", "he", "she", "what", "who", "where", "how", "this"}


def split_contraction(word: str) -> tuple[str, ...]:
    """Turn "don't" into "do" and "not". A possessive loses its ending."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if "'" not in word:
        return (word,)
    for ending, meaning in _ENDINGS.items():
        if word.endswith(ending) and word != ending:
            return word.removesuffix(ending), meaning
    owner = word.removesuffix("'s")
    return (owner, "is") if owner in _BEFORE_IS else (owner,)


def split_contractions(corpus: Corpus) -> Corpus:
    """Both halves of a contraction keep its span."""
    numbering: dict[str, int] = {}
    halves = np.full((2, len(corpus.words)), -1, np.int32)
    for position, word in enumerate(corpus.words):
        for half, part in enumerate(split_contraction(word)):
            halves[half, position] = numbering.setdefault(part, len(numbering))
    return Corpus(list(numbering), corpus.shards.map(_split, halves), corpus.bounds)


def _split(tokens: Tokens, halves: Ints) -> Tokens:
    doubled = np.flatnonzero((halves[1] >= 0).take(tokens.ids))
    sources = np.insert(np.arange(len(tokens.ids)), doubled, doubled)
    split = tokens.keep(sources, tokens.offsets + np.searchsorted(doubled, tokens.offsets))
    ids = halves[0].take(split.ids)
    ids[doubled + np.arange(len(doubled)) + 1] = halves[1].take(tokens.ids[doubled])
    return replace(split, ids=ids.view(np.uint32))


@functools.lru_cache(1 << 18)
def lemma(word: str) -> str:
    """The same for a word wherever it stands: "hops" is "hop", and "hoppier" is "hoppy"."""
    if not word.isalpha() or len(word) == 1:
        return word
    for plain in _uninflected(word):
        if plain in TASTING_TAGS:
            return plain
    return word if word in TASTING_TAGS else _lemmatizer().lemmatize(word, "en").lower()


@functools.cache
def _lemmatizer() -> "Lemmatizer":
    from simplemma import Lemmatizer

    return Lemmatizer(cache_max_size=0)


def _uninflected(word: str) -> list[str]:
    """Guesses for the tasting words that a general dictionary lacks."""
    if word.endswith(("ier", "iest")):
        return [word[: word.rindex("i")] + "y"]
    return [word[:-1]] if word.endswith("s") and TASTING_TAGS.get(word[:-1]) == "NN" else []


def check_language(language: str) -> None:
    import Stemmer

    if language not in (languages := Stemmer.algorithms()):
        raise OptionError(f"stems must be one of {', '.join(languages)}, not {language!r}.")


def stems(words: list[str], language: str) -> list[str]:
    import Stemmer

    found: list[str] = Stemmer.Stemmer(language, 0).stemWords(words)
    return [stem or word for stem, word in zip(found, words, strict=True)]
