"""The passages to quote for a theme."""

import numpy as np
import polars as pl

from aftertaste._core.arrays import Mask
from aftertaste.analysis.mentions import Mentions
from aftertaste.analysis.scope import Scope
from aftertaste.data.schema import TEXT_FIELDS
from aftertaste.text.sentiment import word_valences

QUOTES_A_SIDE = 3
_CANDIDATES = 300
_READABLE = 28, 150
_COMPARED = 2000
_ALIKE = 0.5
_FIRM = 0.8
_FRAGMENT, _INDIRECT = 0.6, 0.5
"""What is left of the merit of part of a sentence, and of a passage with no word for its side."""
_LEAST_VALENCE = 0.6
_FIELD_MARKS = dict.fromkeys(map(ord, TEXT_FIELDS.values()))
_DEPENDENT = (
    r"(?i)^(\w+, )?(when|if|al(though|beit)|(even )?though|while|since|because|as|unless)\b"
)


def one_line(text: str) -> str:
    """Without line breaks, or the invisible marks that open the fields of a joined text."""
    return " ".join(text.translate(_FIELD_MARKS).split())


def with_passages(mentions: pl.DataFrame, texts: pl.Series) -> pl.DataFrame:
    """`mentions` with the `text` that each one spans."""
    start, end = pl.col("start"), pl.col("end")
    passage = pl.lit(texts).gather(pl.col("row")).str.slice(start, end - start)
    return mentions.with_columns(text=passage)


def typical_quotes(scope: Scope, mentions: Mentions) -> pl.DataFrame:
    """For each theme, a few complaints and a few passages of praise, unlike each other."""
    ranked = _ranked(scope, _thinned(mentions.passages.filter(pl.col("polarity") != 0)))
    best = ranked.filter(pl.int_range(pl.len()).over("code", "polarity") < _CANDIDATES)
    sides = _worded(scope, best).partition_by("code", "polarity")
    chosen = [side[_varied(side)] for side in sides] or [_worded(scope, best)]
    quotes = pl.concat(chosen).sort("code", "polarity", maintain_order=True)
    rows = pl.Series(scope.rows).gather(quotes["row"])
    return quotes.select("theme", "polarity", rows.alias("row"), "rating", "text")


def telling_quote(
    scope: Scope, mentions: Mentions, column: int, inside: Mask, outside: Mask
) -> tuple[int, str] | None:
    """The row and text of a passage that is most like those inside, and least like those outside.

    `column` is one of `mentions.indicators`. A new complaint need not resemble the old ones.
    """
    said = mentions.passages.filter(code=column // 3, polarity=column % 3 - 1)
    rows = said["row"].to_numpy()
    here, there = (
        _worded(scope, _ranked(scope, _thinned(said.filter(side[rows]))))
        for side in (inside, outside)
    )
    if here.is_empty():
        return None
    excess = _word_shares(here).join(_word_shares(there), on="word", how="left", suffix="_there")
    words = here.with_row_index("place").explode("word").join(excess, on="word")
    telling = (pl.col("share") - pl.col("share_there").fill_null(0)).clip(0).sqrt().mean().round(9)
    scores = words.group_by("place").agg(pl.first("fitting", "merit"), telling=telling)
    score = pl.col("merit") * pl.col("telling").rank()
    place = scores.sort("fitting", score, "place", descending=[True, True, False])["place"]
    best = here.row(place[0] if len(place) else 0, named=True)
    return int(scope.rows[best["row"]]), best["text"]


def _thinned(passages: pl.DataFrame) -> pl.DataFrame:
    """An even sample of each side of each theme, which is enough to choose from."""
    kept = pl.int_range(pl.len()) % (pl.len() // _COMPARED + 1) == 0
    return passages.filter(kept.over("code", "polarity"))


def _ranked(scope: Scope, passages: pl.DataFrame) -> pl.DataFrame:
    """First those of a readable length whose rating takes their side; then by `merit`.

    That is high for a passage that is both surely about its theme and firm in its opinion.
    """
    rows = passages["row"]
    known = "rating" in scope.table.columns
    ratings = scope.table["rating"] if known else pl.Series(dtype=pl.Float64).clear(len(scope))
    agrees = ((pl.col("rating") - ratings.mean()) * pl.col("polarity") >= 0).fill_null(True)
    readable = (pl.col("end") - pl.col("start")).is_between(*_READABLE)
    force = pl.col("strength").abs()
    # Beyond the usual strong opinion, a stronger one is a rant and no more typical.
    firm = force.quantile(_FIRM).over("code", "polarity") + 1e-9
    return (
        passages.with_columns(rating=ratings.gather(rows), copy=scope.copies[rows.to_numpy()])
        .with_columns(
            fitting=2 * readable.cast(pl.Int8) + agrees.cast(pl.Int8),
            merit=pl.col("typicality") * ((force + 1e-9) / firm).clip(0, 1),
        )
        .sort("fitting", "merit", descending=True, maintain_order=True)
    )


def _worded(scope: Scope, passages: pl.DataFrame) -> pl.DataFrame:
    """With the text tidied for quoting. A whole sentence that says its opinion plainly is best."""
    text = pl.col("text").str.replace_all(r"\s+", " ").str.strip_chars(" ,;:-")
    words = pl.col("text").str.to_lowercase().str.extract_all(r"\w+").list.unique()
    whole, lead = pl.lit(scope.table["text"]).gather(pl.col("row")), pl.col("start").clip(0, 3)
    starts_late = whole.str.slice(pl.col("start") - lead, lead).str.contains(r"[\w,] *$")
    ends_early = ~whole.str.slice(pl.col("end"), 2).str.contains(r"^ ?([.!\n。！]|$)")
    flaws = starts_late, ends_early, ends_early & text.str.contains(_DEPENDENT)
    worded = with_passages(passages, scope.table["text"]).with_columns(
        text.str.replace(r"^(and|but|so|yet|though) ", ""),
        merit=pl.col("merit") * _FRAGMENT ** pl.sum_horizontal(flaws),
        word=words,
    )
    is_plain = pl.col("polarity") * _valences(worded["word"]) >= _LEAST_VALENCE
    merit = pl.col("merit") * pl.when(is_plain).then(1).otherwise(_INDIRECT)
    return worded.with_columns(merit).sort("fitting", "merit", descending=True, maintain_order=True)


def _valences(words: pl.Series) -> pl.Series:
    """The sum for each list of words, taken at face value."""
    flat = words.to_frame().with_row_index().explode(words.name).drop_nulls()
    valences = word_valences(flat[words.name].to_list())
    return pl.Series(np.bincount(flat["index"], valences, len(words)))


def _word_shares(passages: pl.DataFrame) -> pl.DataFrame:
    counts = passages.select("word").explode("word").drop_nulls().group_by("word").len()
    return counts.select("word", share=pl.col("len") / max(passages.height, 1))


def _varied(passages: pl.DataFrame) -> list[int]:
    """The places of the first few that come from different texts and share few words."""
    chosen: dict[int, tuple[int, set[str]]] = {}
    for place, (copy, listed) in enumerate(passages.select("copy", "word").iter_rows()):
        words = set(listed)
        alike = (c == copy or len(words & w) >= _ALIKE * len(words | w) for c, w in chosen.values())
        if not any(alike):
            chosen[place] = copy, words
        if len(chosen) == QUOTES_A_SIDE:
            break
    return list(chosen)
