"""The words of a name, and of a line that holds a name among prices, sizes and remarks."""

import functools
import re
import unicodedata
from typing import NamedTuple

from aftertaste.recommend.names.drink_words import SPELLINGS, TRADE_WORDS

MAX_LINE_CHARACTERS = 300
"""What follows is a description, not a name."""

_DROPPED = re.compile(r"['’‘`´\u0300-\u036f]|(?<!\w\w)\.(?=\w\b)|(?<=\d)\.(?=\d)|\.$")
_BREAKS = re.compile(r"[\W_]+")
_LETTERS = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ı": "i", "™": "", "®": "", "´": ""}
)
_NUMBER_NAMES = {full[0]: name for name, full in reversed(SPELLINGS.items()) if full[0].isdigit()}
_AMOUNT = r"\d+(?:[.,]\d+)?"
_MEASURES = re.compile(
    rf"""^\s*\d{{1,3}}[.)]\s                                 # its number on the list
    | [$€£¥]\s?{_AMOUNT} | (?<![\w.,]){_AMOUNT}\s?[$€£¥%°](?!\d)
    | \b{_AMOUNT}\s?(?:fl\.?\s?)?(?:oz|ml|cl|dl|l|ltr|ibus?|abv|eur|usd|kr|pk|pack)\b
    | \b(?:glass|bottle|btl|gls?|pint|half|can|abv|ibu)\W{{1,2}}{_AMOUNT}\b(?![.,]\d|%)
    | \b\d+[.,]\d+\b | \b\d+\s?/\s?\d+\b | (?<!\w)['’]\d\d\b""",
    re.IGNORECASE | re.VERBOSE,
)
_SEPARATORS = re.compile(r"[,;:|()\[\]\t•·–—]|\s[-/]\s|\.{3,}|…")
_SUFFIX = re.compile(r"(?:\s[-–—]|:|\swith)\s(.*)", re.IGNORECASE)
_BRACKETED = re.compile(r"\([^()]*\)| / .*")


@functools.lru_cache(maxsize=1 << 16)
def folded(text: str) -> str:
    """Lower case, with no accents or punctuation."""
    plain = unicodedata.normalize("NFKD", text.casefold().translate(_LETTERS))
    return _BREAKS.sub(" ", _DROPPED.sub("", plain)).strip()


def words_of(text: str | None) -> list[str]:
    """A name's words in order, folded, in one spelling, and without those of the trade."""
    chunks = (text or "").lower().replace("india pale ale", "ipa").split()
    return [word for chunk in chunks for word in _chunk_words(chunk)]


@functools.lru_cache(maxsize=1 << 17)
def _chunk_words(chunk: str) -> tuple[str, ...]:
    words = [chunk] if chunk.isascii() and chunk.isalnum() else folded(chunk).split()
    return tuple(
        [w for word in words if word not in TRADE_WORDS for w in SPELLINGS.get(word, (word,))]
    )


def run_together(first: str, second: str) -> str:
    """Two words as one. "Six Point" is "Sixpoint", though its first word has become a digit."""
    return _NUMBER_NAMES.get(first, first) + _NUMBER_NAMES.get(second, second)


def main_words(name: str) -> list[str]:
    """Without what stands in brackets or after a slash, which people leave out."""
    return words_of(_BRACKETED.sub(" ", name))


def suffix_words(name: str) -> list[str]:
    """What follows a dash, a colon or "with", where sites name an edition."""
    return words_of(found[1]) if (found := _SUFFIX.search(name)) else []


def is_year(word: str) -> bool:
    return len(word) == 4 and word.startswith(("19", "20")) and word.isdigit()


def reads_as_name(item: str) -> bool:
    """Whether an id can stand in for a name: "Beck's" can, and "B00CS3" cannot."""
    return " " in item or not any(map(str.isdigit, item))


class TypedLine(NamedTuple):
    parts: list[list[str]]
    """The words between commas, dashes and brackets."""
    optional: list[str]
    """Words that may or may not belong to the name, such as a strength or a price."""

    @classmethod
    def of(cls, line: str) -> "TypedLine":
        line = line[:MAX_LINE_CHARACTERS]
        figures = [
            figure.replace(",", "").replace(".", "")
            for measure in _MEASURES.findall(line)
            if measure[-1] in "%°" or re.fullmatch(r"\d+[.,]\d+", measure)
            for figure in re.findall(_AMOUNT, measure)
        ]
        parts = map(words_of, _SEPARATORS.split(_MEASURES.sub(" ", line)))
        return cls([part for part in parts if part], figures)


def typos_allowed(word: str) -> int:
    return 0 if len(word) < 4 or not word.isalpha() else 1 if len(word) < 9 else 2


def within_edits(first: str, second: str, edits: int) -> bool:
    """Whether so many insertions, deletions, substitutions or swaps of neighbours are enough."""
    if not edits or abs(len(first) - len(second)) > edits:
        return first == second
    same, shorter = 0, min(len(first), len(second))
    while same < shorter and first[same] == second[same]:
        same += 1
    if same == shorter:
        return True
    first, second, edits = first[same:], second[same:], edits - 1
    return (
        within_edits(first[1:], second[1:], edits)
        or within_edits(first[1:], second, edits)
        or within_edits(first, second[1:], edits)
        or (first[:2] == second[1::-1] and within_edits(first[2:], second[2:], edits))
    )
