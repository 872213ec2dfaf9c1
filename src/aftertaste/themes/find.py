"""From a table of reviews to its themes and their mentions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from aftertaste.text.clauses import clause_roles, split_clauses
from aftertaste.text.stop_words import STOP_WORDS
from aftertaste.text.tags import TAG_CODES, read_word
from aftertaste.text.tokens import Tokens, tokenize


@dataclass(frozen=True)
class Themes:
    """The themes of some reviews.

    Attributes
    ----------
    mentions
        A row for each passage and theme: `row` (the position in the table), `start` and `end`
        (characters of its text), `theme`, `polarity` (1, 0 or -1), `strength` (signed) and
        `typicality` (how surely the passage is about the theme, from 0 to 1).
    words
        Each theme's words, commonest first.
    """

    mentions: pl.DataFrame
    words: dict[str, list[str]]


def find_themes(
    table: pl.DataFrame, *, named: Mapping[str, Sequence[str]] | None = None, seed: int = 0
) -> Themes:
    """Find what the reviews talk about, and where.

    Parameters
    ----------
    table
        A clean table with `text`. A `rating`, if present, helps to tell praise from complaint.
    named
        Themes of your own, each with its seed words, if any. Exactly these are returned.
    seed
        Fixes the random choices.
    """
    corpus = tokenize(table["text"], spans=True)
    parts = corpus.shards.gather(_clause_words, clause_roles(corpus.words))
    shifted = [
        p.with_columns(pl.col("row") + b) for p, b in zip(parts, corpus.bounds, strict=False)
    ]
    tokens = pl.concat(shifted)
    common = (corpus.words[i] for i in np.argsort(-corpus.word_counts, kind="stable")[:2000])
    nouns = [w for w in common if w not in STOP_WORDS and read_word(w)[0] == TAG_CODES["NOUN"]]
    words = {name: [*name.lower().split(), *seeds] for name, seeds in (named or {}).items()}
    words = words or {noun: [noun] for noun in nouns[:15]}
    ids = {word: i for i, word in enumerate(corpus.words)}
    pairs = [(ids[w], name) for name, own in words.items() for w in own if w in ids]
    anchors = pl.DataFrame(pairs, {"word": pl.UInt32, "theme": pl.String}, orient="row")

    folds = np.random.default_rng(seed).integers(5, size=len(table))
    ratings = table["rating"].to_numpy() if "rating" in table.columns else np.zeros(len(table))
    centred = np.nan_to_num((ratings - np.nanmean(ratings)) / (np.nanstd(ratings) or 1))
    row, word = tokens["row"].to_numpy(), tokens["word"].to_numpy().astype(np.int64)
    cell = word * 5 + folds[row]
    sums, counts = (np.bincount(cell, w, 5 * len(ids)).reshape(-1, 5) for w in (centred[row], None))
    means = (sums.sum(1)[:, None] - sums) / (counts.sum(1)[:, None] - counts + 10)
    strength = pl.col("strength").sum().over("row", "start")
    mentions = (
        tokens.with_columns(strength=means.ravel()[cell])
        .with_columns(strength)
        .join(anchors, on="word")
        .unique(["row", "start", "theme"])
        .sort("row", "start", "theme")
    )
    polarity = (pl.col("strength").sign() * (pl.col("strength").abs() > 0.2)).cast(pl.Int8)
    chosen = ("row", "start", "end", "theme", polarity.alias("polarity"), "strength")
    return Themes(mentions.select(*chosen, typicality=pl.lit(1.0)), words)


def _clause_words(tokens: Tokens, roles: np.ndarray) -> pl.DataFrame:
    clauses = split_clauses(tokens, roles)
    start, end = clauses.character_spans(tokens)
    sizes = clauses.stops - clauses.starts
    owner = np.repeat(np.arange(len(clauses)), sizes)
    at = np.arange(len(owner)) + (clauses.stops - np.cumsum(sizes))[owner]
    columns = {"row": clauses.rows[owner], "start": start[owner], "end": end[owner]}
    return pl.DataFrame({**columns, "word": tokens.ids[at]})
