"""Ratings given in words: yes or no, thumbs, and the steps of a survey's scale."""

import polars as pl

_WORD_SCALES = (
    # The first value, then each step's spellings. Where several scales fit, the first is taken.
    (
        0,
        "no|n|false|non|nein|falsch|faux|not recommended|negative|neg|down|thumbs down|👎|dislike"
        "|disliked|rotten",
        "yes|y|true|oui|ja|sí|si|wahr|vrai|recommended|positive|pos|up|thumbs up|👍|like"
        "|liked|fresh",
    ),
    (1, "one", "two", "three", "four", "five"),
    (1, "strongly disagree", "disagree|somewhat disagree", "neutral|neither agree nor disagree",
     "agree|somewhat agree", "strongly agree"),
    (1, "very dissatisfied|very unsatisfied|extremely dissatisfied",
     "dissatisfied|unsatisfied|somewhat dissatisfied", "neutral|neither satisfied nor dissatisfied",
     "satisfied|somewhat satisfied", "very satisfied|extremely satisfied"),
    (1, "very unlikely", "unlikely|somewhat unlikely", "neutral|neither likely nor unlikely",
     "likely|somewhat likely", "very likely"),
    (1, "negative", "neutral", "positive"),
    (1, "very negative", "negative", "neutral", "positive", "very positive"),
    (1, "poor", "fair", "good", "very good", "excellent"),
    (1, "very poor|very bad|terrible|awful", "poor|bad", "fair|average|ok|okay|neutral|acceptable",
     "good", "very good|excellent|great"),
    (1, "very poor|terrible", "poor", "fair|average|ok|okay", "very good", "excellent"),
    (1, "very poor|very bad|terrible|awful", "poor|bad", "fair|average|ok|okay|neutral", "good",
     "very good|great", "excellent|outstanding"),
    (1, "did not like it", "it was ok", "liked it", "really liked it", "it was amazing"),
    (1, "hate it|strongly dislike|dislike very much", "dislike|dislike it",
     "neutral|neither like nor dislike", "like|like it", "love it|strongly like|like very much"),
    (1, "dislike extremely", "dislike very much", "dislike moderately", "dislike slightly",
     "neither like nor dislike", "like slightly", "like moderately", "like very much",
     "like extremely"),
)  # fmt: skip
_VALUES = [
    {word: float(n) for n, words in enumerate(steps, first) for word in words.split("|")}
    for first, *steps in _WORD_SCALES
]


def plain(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.replace_all("_", " ").str.strip_chars(" .!")


def rating_words(texts: pl.Series) -> dict[str, float]:
    """The scale of words that a column is written in; empty if most of it is in none.

    "Good" is 3 on one scale and 4 on another, so only the whole column can tell.
    """
    counts = dict(plain(texts.drop_nulls()).alias("word").value_counts().iter_rows())

    def fit(scale: dict[str, float]) -> tuple[int, int]:
        # Two words that a column tells apart must not share a step.
        used = scale.keys() & counts
        return sum(counts[word] for word in used), len({scale[word] for word in used})

    best = max(_VALUES, key=fit)
    return best if 2 * fit(best)[0] > texts.count() else {}
