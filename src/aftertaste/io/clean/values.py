"""Ids, names, numbers and ratings as people write them.

Each kind has a function for one value, which defines it, and one for a column, which calls the
first only on the distinct values that a plain cast cannot handle.
"""

import html
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste.io.clean.markup import ENTITY
from aftertaste.io.clean.rating_words import plain

NO_LABEL = ("", "-", "NA", "N/A", "n/a", "#N/A", "null", "Null", "NULL", "NaN", "nan", "\\N")
NO_TEXT = ("NA", "N/A", "#N/A", "NULL", "\\N")
NO_NUMBER = (
    *(label.lower() for label in NO_LABEL),
    *("--", "–", "—", "?", ".", "none", "nil", "nat", "<na>", "n.a.", "k.a.", "nr", "nv", "n.v."),
    *("unrated", "not rated", "no rating", "unknown"),
)
NOBODY = (
    *("A Google user", "A Google User", "Google user", "Un utilisateur de Google"),
    *("Ein Google-Nutzer", "Un usuario de Google", "Amazon Customer", "Kindle Customer"),
    *("A TripAdvisor Member", "Anonymous", "anonymous", "Anonym", "Anonyme", "Anónimo"),
    *("Verified Buyer", "[deleted]", "匿名用户"),
)
"""What sites show in place of a name."""
_ROUNDED_ID = r"^\d(?:[.,]\d+)?[eE]\+\d\d$"
_UNTIDY = r'^\s|\s$|^="|\.0+$|&.*;|\p{M}|[\u200b\ufeff]'

_PLAIN_MARKS = str.maketrans("−．，／", "-.,/", "\ufe0f")
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)"
_UNIT = r"(?:stars?|points?|pts?|p|[ée]toiles?|sternen?|stern|punkten?|estrellas?|puntos?|[*★⭐])"
_RATING = re.compile(
    rf"(?:rated |rating |[^\W\d]+ ?: ?)?(?P<value>{_NUMBER})?\s*"
    rf"(?P<part>[¼½¾]|(?<=\d )1/2)?\+?\s*{_UNIT}?\s*"
    rf"(?:(?:/|out of|of|sur|von|de|sobre)\s*(?P<top>{_NUMBER})|(?P<percent>%))?\s*{_UNIT}?\.?"
    r"(?:\s*[-–:=(]\s*[^\W\d][^\d]*)?"  # a survey's "4 - Good"
)
_POINTS_RANGE = re.compile(r"\(?([5-9]\d)\s*[-–]\s*([5-9]\d|100)\)?\+?")
_STARS = re.compile(r"([★⭐*]*)(½?)(☆*)")
_PARTS = {"¼": 0.25, "½": 0.5, "1/2": 0.5, "¾": 0.75}
_WORDS = {word: str(n) for n, word in enumerate(["one", "two", "three", "four", "five"], start=1)}
_AMOUNT = re.compile(r"[^\d,.+-]{0,5}([-+]?)[^\d,.+-]?([.,]?\d[\d.,'’ ]*)([^\d]{0,10})")
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}


def is_missing(text: str) -> bool:
    return text.strip().lower() in NO_NUMBER


def clean_label(text: str) -> str | None:
    """An id or a name in one spelling: "17.0" is "17", and `="007"` is "007"."""
    if not text.isalnum() or not text.isascii():
        while (plain := re.sub(ENTITY, lambda match: html.unescape(match[0]), text)) != text:
            text = plain
        text = unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", text)).strip()
        text = re.sub(r'^="(.*)"$|^(-?\d+)\.0+$', r"\1\2", text)
    return None if text in NO_LABEL else text


def parse_rating(text: str) -> tuple[float, float | None] | None:
    """A rating and the top of its scale, where it says: "13/20", "4,5 Sterne", "★★★½"."""
    text = " ".join(text[:100].translate(_PLAIN_MARKS).lower().split())
    text = re.sub(r"""^\[u?['"]?|['"]?\]$""", "", text)  # a list of one, as a scraper printed it
    text = re.sub(r"^[a-z]+(?= stars?$)", lambda word: _WORDS.get(word[0], word[0]), text)
    if text and (stars := _STARS.fullmatch(text.replace(" ", ""))):
        return len(stars[1]) + len(stars[2]) / 2, float(len(stars[0])) if stars[3] else None
    if span := _POINTS_RANGE.fullmatch(text):
        return (int(span[1]) + int(span[2])) / 2, None
    match = _RATING.fullmatch(text)
    if not match or not (match["value"] or match["part"]):
        return None
    value = float((match["value"] or "0").replace(",", ".")) + _PARTS.get(match["part"], 0)
    top = float(match["top"].replace(",", ".")) if match["top"] else None
    if top is not None and top <= 0:
        return None
    return value, 100.0 if match["percent"] else top


def parse_amount(text: str, decimal_comma: bool = False) -> float | None:
    """A price, a strength or any other quantity: "$1,299.00", "5,4 %", "1.299,00 €"."""
    match = _AMOUNT.fullmatch(" ".join(text[:100].translate(_PLAIN_MARKS).split()))
    if not match:
        return None
    digits = re.sub("['’ ]", "", match[2]).rstrip(".,")
    grouping = "." if decimal_comma else ","
    if "," in digits and "." in digits:
        grouping = min(",.", key=digits.rindex)
    elif digits.count(".") > 1 or digits.count(",") > 1:
        grouping = "." if "." in digits else ","
    elif not re.fullmatch(rf"[1-9]\d{{0,2}}[{grouping}]\d{{3}}", digits):
        grouping = " "
    if grouping in digits and not re.fullmatch(
        rf"\d+(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}}(?:\D\d*)?", digits
    ):
        return None
    try:
        amount = float(match[1] + digits.replace(grouping, "").replace(",", "."))
    except ValueError:
        return None
    return amount * _MULTIPLES.get(re.split(r"\W", match[3])[0], 1)


def strings(column: pl.Series) -> pl.Series:
    """Any column as text. A list's members are joined."""
    dtype = column.dtype
    if dtype == pl.String:
        return column
    if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join(", ")
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
        cells = (
            v.decode(errors="replace") if isinstance(v, bytes) else v for v in column.to_list()
        )
        return pl.Series(column.name, [v if v is None else str(v) for v in cells], pl.String)
    return (column.fill_nan(None) if dtype.is_float() else column).cast(pl.String)


def ids(column: pl.Series, nobody: Collection[str] = ()) -> pl.Series:
    """`labels`, but null for the names in `nobody` and for ids that have lost digits."""
    if column.dtype.is_float():
        column = nulled(column, are_rounded(column))
    return labels(column, pl.first().is_in(list(nobody)) | pl.first().str.contains(_ROUNDED_ID))


def are_rounded(column: pl.Series) -> pl.Series:
    """Which ids have lost their last digits, as 7.65612E+16 has."""
    if column.dtype.is_float():
        return column.abs() >= 2**53
    return strings(column).str.contains(_ROUNDED_ID)


def labels(column: pl.Series, unknown: pl.Expr | None = None) -> pl.Series:
    if column.dtype.is_integer():
        return column.cast(pl.String)
    if column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 2**63)).all():
        return column.cast(pl.Int64).cast(pl.String)
    texts = strings(column)
    distinct = texts.unique().alias("label").to_frame()
    suspect = pl.first().str.contains(_UNTIDY) | pl.first().is_in(NO_LABEL)
    untidy = distinct.filter(suspect).to_series()
    changes = {text: label for text in untidy if (label := clean_label(text)) != text}
    if unknown is not None:
        changes |= dict.fromkeys(distinct.filter(unknown).to_series())
    return texts.replace(changes) if changes else texts


def nulled(column: pl.Series, where: pl.Series) -> pl.Series:
    return column.clone().scatter(where.arg_true(), None) if where.any() else column


def without(column: pl.Series, missing: Collection[str]) -> pl.Series:
    """Null in place of the spellings that the user says mean "no value"."""
    if not missing or column.dtype != pl.String:
        return column
    spellings = [text.strip().lower() for text in missing]
    return column.set(column.str.strip_chars().str.to_lowercase().is_in(spellings), None)


def _cast(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The plain numbers in a column, and the text of every other value."""
    if column.dtype == pl.Float32:
        column = column.cast(pl.String)  # so that 4.1 stays 4.1
    if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        column = strings(column)
    numbers = column.cast(pl.Float64, strict=False)
    finite = numbers.is_finite()
    if numbers.null_count() == column.null_count() and finite.all():
        return numbers, pl.Series(dtype=pl.String)
    finite = finite.fill_null(False)
    return numbers.set(~finite, None), strings(column).set(finite, None)


def ratings(
    column: pl.Series, words: Mapping[str, float] | None = None
) -> tuple[pl.Series, pl.Series | None]:
    """The ratings in a column, and the tops that they state, if any do."""
    numbers, rest = _cast(column)
    if not rest.count():
        return numbers, None
    if words:
        worded = plain(rest).replace_strict(words, default=None, return_dtype=pl.Float64)
        numbers = numbers.fill_null(worded)
    counts = dict(rest.drop_nulls().alias("text").value_counts().iter_rows())
    parsed = _with_constant_word(counts, column.count())
    parsed |= {text: rating for text in counts if (rating := parse_rating(text))}
    if not parsed:
        return numbers, None
    values, tops = zip(*parsed.values(), strict=True)
    position = rest.replace_strict(list(parsed), range(len(parsed)), default=None)
    numbers = numbers.fill_null(pl.Series(values, dtype=pl.Float64).gather(position))
    return numbers, pl.Series(tops, dtype=pl.Float64).gather(position) if any(tops) else None


def _with_constant_word(
    counts: Mapping[str, int], total: int
) -> dict[str, tuple[float, float | None]]:
    """Read "4 bintang" or "5 üzerinden 4", if most of a column has the same words.

    Only their first two letters are compared, since many languages have several plurals.
    """
    found, shapes = {}, Counter[tuple[str, ...]]()
    for text, count in counts.items():
        parts = re.split(r"(\d+(?:[.,]\d+)?)", text.lower()) if len(text) < 40 else []
        words = [word for part in parts[::2] for word in re.findall(r"[^\W_]+", part)]
        numbers = sorted(float(number.replace(",", ".")) for number in parts[1::2])
        if 0 < len(words) <= 3 and numbers and numbers[1:] in ([], [5], [10], [20], [100]):
            shape = tuple(word[:2] for word in words)
            found[text] = shape, (numbers[0], numbers[1] if numbers[1:] else None)
            shapes[shape] += count
    return {text: rating for text, (shape, rating) in found.items() if 2 * shapes[shape] > total}


def amounts(column: pl.Series, decimal_comma: bool = False) -> pl.Series:
    numbers, rest = _cast(column)
    if decimal_comma and column.dtype == pl.String:
        numbers, rest = numbers.clear(len(numbers)), column
    parsed = {t: parse_amount(t, decimal_comma) for t in rest.drop_nulls().unique()}
    parsed = {t: value for t, value in parsed.items() if value is not None and math.isfinite(value)}
    if not parsed:
        return numbers
    return numbers.fill_null(rest.replace_strict(parsed, default=None, return_dtype=pl.Float64))


def are_shares(strengths: Floats) -> bool:
    """Whether 5% alcohol is written 0.05. A drink without alcohol has 0 or about 0.5."""
    return bool(len(strengths) and strengths.max() < 0.7 and 0.02 < np.median(strengths) < 0.25)


def uses_decimal_comma(column: pl.Series) -> bool:
    return column.dtype == pl.String and bool(
        column.str.contains(r"^\D{0,4}[\d. ]*\d,\d{1,2}\D{0,6}$").any()
    )


def unreadable(column: pl.Series, parsed: pl.Series) -> pl.Series:
    """The rows whose value is there but could not be parsed."""
    if parsed.null_count() == column.null_count():
        return pl.Series(dtype=pl.UInt32)
    rows = (parsed.is_null() & column.is_not_null()).arg_true()
    texts = strings(column.gather(rows))
    return rows.filter(~texts.str.strip_chars().str.to_lowercase().is_in(NO_NUMBER))
