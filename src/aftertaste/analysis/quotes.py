"""Single reviews worth reading: those that contradict their rating, and a few typical ones."""

import numpy as np
import polars as pl

from aftertaste.analysis.findings import Quote
from aftertaste.analysis.phrase_model import PhraseModel
from aftertaste.data.scale import Scale
from aftertaste.text.sentiment import negation_roles, token_valences, word_valences
from aftertaste.text.tokens import tokenize
from aftertaste.text.word_vectors import word_frequencies

CONTEXT = ("user", "item", "item_name", "time")
_LEAST_GAP, _LEAST_GAP_ALONE = 0.45, 0.6
"""As shares of the scale: where the lexicon agrees, and where it cannot, or the text is cut off."""
_OUTER_SCALE = 0.25
"""The share of the scale, at each end, that counts as plainly bad or plainly good."""
_LEAST_TONE, _LEAST_VALENCE = 0.6, 0.3
_FEWEST_BLAMES = 2
_CUT_OFF = r"(…|[^.]\.\.\.)\s*$"
_COMMON_FREQUENCY, _ENGLISH_SHARE = 4.0, 0.6
_LONGEST_QUOTE = 20_000
_STARKEST = 6
_READABLE = 120, 520


def contradictions(scored: pl.DataFrame, mean: float, scale: Scale) -> pl.DataFrame:
    """The reviews whose rating is at one end of the scale, and whose text plainly takes the other.

    The ridge takes honest praise of a despised kind of thing for blame, so a lexicon has to agree
    with it. `strength` is the geometric mean of the rating's and the prediction's distances from
    the mean.
    """
    rating, prediction = pl.col("rating"), pl.col("prediction")
    width, opposed = scale.high - scale.low, (rating - mean) * (mean - prediction)
    gap, place = (rating - prediction).abs() / width, (rating - scale.low) / width
    extreme = ~place.is_between(_OUTER_SCALE, 1 - _OUTER_SCALE, closed="none")
    across = (place - 0.5) * (prediction - scale.low - width / 2) < 0
    far = scored.filter(opposed > 0, across, extreme, gap >= _LEAST_GAP)
    agreed = gap >= _LEAST_GAP_ALONE
    if far.height and (tones := _tones(far["text"])) is not None:
        # The verdict may lie in what a site cut off.
        is_whole = ~pl.col("text").str.contains(_CUT_OFF)
        agreed = (agreed | is_whole) & ((prediction - rating).sign() * tones >= _LEAST_TONE)
    return (
        far.filter(agreed)
        .select(
            "position",
            "row",
            *(name for name in CONTEXT if name in scored.columns),
            rating,
            prediction,
            opposed.sqrt().alias("strength"),
            "text",
        )
        .sort("strength", "row", descending=[True, False])
    )


def _tones(texts: pl.Series) -> pl.Series | None:
    """Each text's praise less its blame, over both and a little more; None unless in English."""
    corpus = tokenize(texts)
    tokens, rows = corpus.joined(), np.repeat(np.arange(len(texts)), corpus.lengths)
    uses = corpus.word_counts * [word.isalpha() for word in corpus.words]
    if uses @ (word_frequencies(corpus.words) > _COMMON_FREQUENCY) < _ENGLISH_SHARE * uses.sum():
        return None
    valences = token_valences(tokens, negation_roles(corpus.words), word_valences(corpus.words))
    valences *= np.abs(valences) >= _LEAST_VALENCE
    net, both = (np.bincount(rows, v, len(texts)) for v in (valences, np.abs(valences)))
    # One "great" is a verdict, but one dark word may be a plot, a flavour or a joke.
    is_telling = (net > 0) | (np.bincount(rows, valences < 0, len(texts)) >= _FEWEST_BLAMES)
    return pl.Series(is_telling * net / (both + np.where(net > 0, 0.4, 1.2)))


def starkest(found: pl.DataFrame) -> pl.DataFrame:
    """As many that rate lower than they read as higher, where there are enough of both."""
    rank = pl.int_range(pl.len()).over(pl.col("rating") > pl.col("prediction"))
    chosen = found.sort(rank, maintain_order=True).head(_STARKEST)
    return chosen.sort(pl.col("rating") > pl.col("prediction"), maintain_order=True)


def typical(scored: pl.DataFrame) -> pl.DataFrame:
    """Reviews of a readable length near the top, the middle and the bottom of the scale."""
    readable = scored.filter(pl.col("text").str.len_bytes().is_between(*_READABLE))
    pool = readable if readable.height >= 20 else scored
    ratings, predictions = pool["rating"].to_numpy(), pool["prediction"].to_numpy()
    levels = np.quantile(ratings, [0.97, 0.4, 0.02])
    nearest = [int(np.argmin(abs(ratings - level) + abs(predictions - level))) for level in levels]
    return pool[list(dict.fromkeys(nearest))]


def quotes(rows: pl.DataFrame, phrase_model: PhraseModel) -> list[Quote]:
    found = []
    for row in rows.iter_rows(named=True):
        text, day = row["text"][:_LONGEST_QUOTE], row.get("time")
        facts = row.get("item_name") or row.get("item"), day and day.date().isoformat()
        about = " · ".join(filter(None, facts))
        found.append(
            Quote(
                text,
                phrase_model.highlight(text, row["position"]),
                row["rating"],
                row["prediction"],
                about,
            )
        )
    return found
