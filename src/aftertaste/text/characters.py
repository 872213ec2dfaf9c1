"""What part each Unicode character plays in a token."""

import functools
import unicodedata
from itertools import repeat

import numpy as np

from aftertaste._core.arrays import Array, Ints, Mask

LETTER, DIGIT, SPACE, APOSTROPHE, PUNCTUATION, SYMBOL, UNSPACED, INVISIBLE = range(8)

MARKS = '.!?\n,:;()"。！？，'
"""The punctuation that becomes tokens. All other punctuation only separates words."""
SENTENCE_ENDS = frozenset([*".!?\n。", "..."])

_BY_CATEGORY = {
    **dict.fromkeys(["Lu", "Ll", "Lt", "Lm", "Lo", "Mn", "Mc", "Nl", "No"], LETTER),
    **dict.fromkeys(["So", "Sc"], SYMBOL),
    "Nd": DIGIT,
    "Cf": INVISIBLE,
}
_UNSPACED_SCRIPTS = [
    (0x0E00, 0x0EFF),  # Thai and Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
]


@functools.cache
def character_classes() -> Ints:
    """A class for each code point. The last entry stands for all beyond it, which are Han."""
    classes = np.full(0x20001, SPACE, np.uint8)
    categories = map(unicodedata.category, map(chr, range(0x10000)))
    classes[:0x10000] = bytearray(map(_BY_CATEGORY.get, categories, repeat(SPACE)))
    for first, last in _UNSPACED_SCRIPTS:
        script = classes[first : last + 1]
        script[script == LETTER] = UNSPACED
    # Whole ranges, so that an emoji newer than this Python's tables is still a token.
    classes[0x10000:0x1F000] = LETTER
    classes[0x1F000:0x20000] = SYMBOL
    classes[0x20000] = UNSPACED
    classes[0xFE00:0xFE10] = classes[0x1F3FB:0x1F400] = INVISIBLE  # emoji styles and skin tones
    classes[[0x200B, 0xFFFD]] = SPACE
    classes[ord("%")] = SYMBOL
    classes[[ord(mark) for mark in "'’‘´`ʼ"]] = APOSTROPHE
    classes[[ord(mark) for mark in MARKS + "…“”"]] = PUNCTUATION
    return classes


_PLAIN = str.maketrans({**dict.fromkeys("’‘´`ʼ", "'"), "“": '"', "”": '"'})


def normal_form(token: str) -> str:
    """One spelling for tokens that differ only in case, composition or typography."""
    visible = "".join(c for c in token if unicodedata.category(c) not in ("Cf", "Cc"))
    return unicodedata.normalize("NFKC", visible.translate(_PLAIN)).lower().replace("\ufe0f", "")


def is_punctuation(word: str) -> bool:
    return word[:1] in MARKS


def initials(words: list[str]) -> Array:
    """Each word's first character."""
    return np.array(words, "U1")


def are_punctuation(firsts: Array) -> Mask:
    """`is_punctuation` for the `initials` of many words."""
    return np.strings.find(MARKS, firsts) >= 0
