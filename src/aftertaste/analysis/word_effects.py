"""What a linear model of the words adds: telling phrases, sample reviews and contradictions."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste.analysis import phrases, quotes
from aftertaste.analysis.findings import Standings
from aftertaste.analysis.group_summary import group_facts
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.passages import one_line
from aftertaste.analysis.phrase_model import PhraseModel
from aftertaste.analysis.results import Insights
from aftertaste.analysis.scope import Scope
from aftertaste.analysis.standings import fit_offsets
from aftertaste.data.schema import LABEL_FACTS
from aftertaste.errors import InputError
from aftertaste.validation.classes import Classes
from aftertaste.validation.metrics import score

MIN_TEXTS = 30
_AROUND = 40


def with_words(
    found: Insights, rated: Scope, chosen: list[Grouping], seed: int
) -> tuple[Insights, Floats]:
    """Also gives the rating that each text suggests. InputError says why the text cannot serve."""
    table, ratings, scale = rated.table, rated.ratings, found.profile.scale
    assert ratings is not None and scale is not None
    texts = found.profile.counts.get("texts", 0)
    if texts < MIN_TEXTS:
        few = f"Only {texts} rated reviews have text, and at least {MIN_TEXTS} are needed."
        raise InputError(few if texts else "The reviews have no text.")
    residuals = fit_offsets(ratings, [role.codes for role in rated.roles.values()])[1]
    model = PhraseModel.learn(rated, residuals, seed)
    learned = ratings[model.learned]
    r2 = score(learned, model.held_out, Classes.of(scale), seed=seed).r2
    if not r2.low > 0:
        raise InputError("The text predicts ratings no better than their mean does.")

    tallies = [phrases.PhraseTally(groups, model, ratings) for groups in chosen]
    predicted, words = _read(rated, ratings, model, tallies)
    predicted = predicted.clip(scale.low, scale.high)
    shown = [name for name in (*quotes.CONTEXT, "rating", "text") if name in table.columns]
    scored = table.select(
        *shown,
        position=pl.int_range(pl.len()),
        row=pl.Series(rated.rows),
        prediction=pl.Series(predicted),
    ).filter(pl.col("prediction").is_not_nan())
    contradictions = quotes.contradictions(scored, float(learned.mean()), scale)
    standings = dict(found.standings)
    for groups, tally in zip(chosen, tallies, strict=True):
        facts = group_facts(table, groups, LABEL_FACTS)
        names = facts.select(pl.concat_str("*", separator=" ", ignore_nulls=True)).to_series()
        own = tally.table(names, words["reviews"].to_numpy(), scored.height)
        standings[groups.by] = _with_phrases(standings[groups.by], own)
    return replace(
        found,
        standings=standings,
        words=words,
        contradictions=contradictions.drop("position"),
        text_r2=r2.value,
        examples=quotes.quotes(quotes.typical(scored), model),
        contradicting=quotes.quotes(quotes.starkest(contradictions), model),
    ), predicted


def _read(
    rated: Scope, ratings: Floats, model: PhraseModel, tallies: list[phrases.PhraseTally]
) -> tuple[Floats, pl.DataFrame]:
    """One pass over the texts, for their predictions, the tallies and the table of phrases."""
    predicted, totals = np.empty(len(rated)), np.zeros((len(model.phrases), 2))
    examples = np.full(len(model.phrases), -1)
    for rows, values, presence in model.read(rated):
        predicted[rows] = values
        totals += presence.T @ np.column_stack([np.ones(len(values)), ratings[rows]])
        for tally in tallies:
            tally.add(rows, ~np.isnan(values), presence)
        # A phrase's example is the best-rated review that has it, or the worst if it sinks.
        order = np.argsort(ratings[rows], kind="stable")
        holders = presence[order].tocsc()
        ends = np.where(model.effects > 0, holders.indptr[1:] - 1, holders.indptr[:-1])
        wanted = (examples < 0) & (np.diff(holders.indptr) > 0) & model.clear
        examples[wanted] = rows.start + order[holders.indices[ends[wanted]]]
    words = pl.DataFrame(
        {
            "phrase": pl.Series(model.phrases, dtype=pl.String),
            "effect": model.effects,
            "reviews": totals[:, 0].astype(np.int64),
            "mean_rating": totals[:, 1] / totals[:, 0],
            "clear": model.clear,
            "example": _in_context(model.phrases, examples, rated.table["text"]),
        }
    )
    return predicted, words


def _in_context(terms: list[str], rows: Ints, texts: pl.Series) -> pl.Series:
    holding = texts.gather(pl.Series(rows).replace(-1, None))
    pairs = zip(terms, holding, strict=True)
    return pl.Series([text and _snippet(term, text) for term, text in pairs], dtype=pl.String)


def _snippet(term: str, text: str) -> str | None:
    """The phrase with a few whole words on each side."""
    text = one_line(text)
    lowered = text.lower().replace("’", "'")
    whole_word = re.search(rf"(?<!\w){re.escape(term)}(?!\w)", lowered)
    # A script without spaces has no whole words.
    if (at := whole_word.start() if whole_word else lowered.find(term)) < 0:
        return None
    start, end = max(at - _AROUND, 0), at + len(term) + _AROUND
    start = text.find(" ", start, at) + 1 or start if start else 0
    end = max(text.rfind(" ", at, end), at + len(term)) if end < len(text) else len(text)
    return "… " * (start > 0) + text[start:end] + " …" * (end < len(text))


def _with_phrases(standings: Standings, own: pl.DataFrame) -> Standings:
    beside = standings.table.join(
        phrases.joined(own), on="group", how="left", maintain_order="left"
    )
    return replace(standings, table=beside, phrases=own)
