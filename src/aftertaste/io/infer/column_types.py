"""What a column's first values look like, whatever it is called."""

import polars as pl

from aftertaste.io.clean import values
from aftertaste.io.clean.dates import parse_times
from aftertaste.io.clean.rating_words import rating_words

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}"


def present(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return values.strings(column.drop_nulls()).drop_nulls()
    texts = values.strings(column).drop_nulls().str.strip_chars()
    return texts.filter(~texts.str.to_lowercase().is_in(values.NO_NUMBER))


def words_of(column: pl.Series) -> dict[str, float]:
    """The value of each word, if the column's ratings are words."""
    texts = values.strings(column)
    if (
        column.dtype.is_numeric()
        or 2 * texts.cast(pl.Float64, strict=False).count() >= texts.count()
    ):
        return {}
    return rating_words(present(texts))


def as_ratings(column: pl.Series) -> pl.Series:
    return values.ratings(column, words_of(column))[0]


def holds_ratings(column: pl.Series, share: float = 0.5) -> bool:
    parsed = as_ratings(present(column).head(300))
    return (parsed.abs() <= 100).sum() >= share * len(parsed)


def holds_marks(column: pl.Series) -> bool:
    """Whether the values alone look like ratings: a few, out of 5 or 10, or from 50 to 100."""
    texts = present(column).head(300)
    coded = texts.str.contains(r"^\p{L}.*\d").any()
    if coded or texts.is_empty() or not holds_ratings(texts, 0.9):
        return False
    marks = as_ratings(texts).drop_nulls().to_numpy()
    low, high = marks.min(), marks.max()
    # Counts, such as of likes, are mostly 0.
    counts = low == 0 and not words_of(texts) and (marks == 0).mean() > 0.3
    numbering = len(marks) > 5 and len(set(marks)) == len(marks)
    return bool(0 <= low < high <= 10 or 50 <= low < high <= 100) and not (counts or numbering)


def holds_verdicts(column: pl.Series) -> bool:
    """Whether the values are yes and no, 1 and 0, or the words of a scale."""
    return bool(words_of(column)) or set(as_ratings(present(column)).unique()) == {0, 1}


def holds_dates(column: pl.Series) -> bool:
    """Unlike `holds_times`, this takes no year or small number for a time."""
    texts = present(column).head(100)
    spelled = texts.str.contains(r"^.{0,30}\d\D+\d.{0,30}$|^1\d{9}(?:\d{3})?$")
    decimal = texts.str.contains(r"^\d+[.,]\d+$")
    return 2 * (spelled & ~decimal).sum() > len(texts) and holds_times(column)


def holds_times(column: pl.Series) -> bool:
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    times, day_first = parse_times(present(column).head(100))
    return 2 * (times if day_first is None else times.fill_null(day_first)).count() >= len(times)


def holds_words(column: pl.Series) -> bool:
    texts = present(column.drop_nulls().head(200))
    worded = texts.str.contains(r"[^\d\s.,/:+-]").sum()
    return column.dtype != pl.Boolean and 2 * worded >= len(texts)


def holds_text(column: pl.Series) -> bool:
    """Words, but not "Yes" or "Very good", which would hand a model the rating."""
    return holds_words(column) and not words_of(column)


def holds_phrases(column: pl.Series) -> bool:
    texts = present(column.drop_nulls().head(200))
    spaced = 2 * texts.str.contains(rf"\p{{L}} |{_UNSPACED}").sum() > len(texts)
    return spaced and texts.n_unique() > 5 and holds_text(texts)


def is_prose(column: pl.Series) -> bool:
    texts = present(column.drop_nulls().head(200)).str.head(300)
    words = texts.str.count_matches(rf"\p{{L}}{{2}}\W* |{_UNSPACED}").sum()
    return words >= 3 * len(texts) > 0 and variety(texts) > 0.6 and not column.dtype.is_nested()


def restates(column: pl.Series, other: pl.Series) -> bool:
    """Whether a text mostly has another's words, as a cleaned or shortened copy does."""
    ours, theirs = (
        values.strings(each.head(100)).str.head(2000).str.to_lowercase().str.extract_all(r"\w{4}")
        for each in (column, other)
    )
    shared = ours.list.set_intersection(theirs).list.len() / ours.list.n_unique()
    shares = shared.drop_nulls().drop_nans().to_numpy()
    return bool(2 * (shares > 0.8).sum() > len(shares))


def follows(column: pl.Series, leader: pl.Series, repeats: int = 1) -> bool:
    """Whether the column has one value for each of the leader's, which repeats enough to tell."""
    # Python gives up at the first clash, which is usually in the first few rows.
    seen: dict[str, str] = {}
    pairs = zip(values.strings(leader).to_list(), values.strings(column).to_list(), strict=True)
    rows = 0
    for key, value in pairs:
        if key is not None and value is not None:
            if seen.setdefault(key, value) != value:
                return False
            rows += 1
    return rows - len(seen) >= repeats and (len(seen) == 1 or len(set(seen.values())) > 1)


def run_length(column: pl.Series) -> float:
    """The mean number of rows for each value, if each value's rows are together; otherwise 0."""
    texts = values.strings(column).drop_nulls()
    distinct = texts.n_unique()
    return len(texts) / distinct if 0 < len(texts.rle()) == distinct else 0


def variety(column: pl.Series) -> float:
    return column.drop_nulls().n_unique() / max(column.count(), 1)


def holds_amounts(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    texts = present(column)
    numeric = texts.str.contains(r"^[-+]?\p{Sc}?\s*[\d.,]+(?:[eE][-+]?\d+)?\s*[%\p{Sc}]?$").sum()
    return numeric >= 0.95 * len(texts) > 0 and not texts.str.contains(r"^0\d").any()
