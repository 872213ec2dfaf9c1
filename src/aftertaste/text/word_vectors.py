"""What is known of 56,000 English words before any review is read: meaning and frequency.

`scripts/make_word_table.py` makes the table, and `lexicon/LICENSE` credits its sources.
"""

import functools
from importlib.resources import files
from typing import Literal

import numpy as np

from aftertaste._core.arrays import Array, Floats

_ENDINGS = (
    ("'s", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ness", ""), ("iness", "y"), ("ed", ""),
    ("ed", "e"), ("ing", ""), ("ing", "e"), ("ish", ""), ("y", ""), ("ey", ""),
)  # fmt: skip
_SHORTEST_STEM = 4


def word_vectors(words: list[str]) -> Floats:
    """A unit vector for each word, or zeros for an unknown one.

    Words of like meaning have a large dot product. An unlisted form of a listed word, such as
    "tannins" or "citrusy", gets that word's vector.

    Parameters
    ----------
    words
        In lower case, as in ``Corpus.words``.

    Returns
    -------
    An array of shape (words, 128).
    """
    packed = look_up(words, "vectors")
    levels = np.hstack([packed >> 4, packed & 15]) - np.float32(7.5)
    return unit_rows(levels * packed.any(axis=1, keepdims=True))


def word_frequencies(words: list[str]) -> Floats:
    """How common each word is in general English: log10 of its uses in a billion words, or 0."""
    return look_up(words, "frequencies") / np.float32(25)


def unit_rows(vectors: Floats) -> Floats:
    """Each row scaled to length one. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-9))


def look_up(words: list[str], column: Literal["vectors", "frequencies", "valences"]) -> Array:
    """Each word's entry as it is stored, or zeros."""
    rows = np.fromiter(map(_row, words), np.int64, len(words))
    entries: Array = _column(column)[rows]
    entries[rows < 0] = 0
    return entries


@functools.lru_cache(1 << 18)
def _row(word: str) -> int:
    rows = _rows()
    if word in rows:
        return rows[word]
    for ending, plain in _ENDINGS:
        if word.endswith(ending):
            stem = word.removesuffix(ending) + plain
            if len(stem) >= _SHORTEST_STEM and stem in rows:
                return rows[stem]
    return -1


@functools.cache
def _rows() -> dict[str, int]:
    return {word: row for row, word in enumerate(_column("words").tobytes().decode().split())}


@functools.cache
def _column(name: str) -> Array:
    path = files("aftertaste.text").joinpath("lexicon", "word_table.npz")
    with path.open("rb") as file, np.load(file) as table:
        return np.asarray(table[name])
