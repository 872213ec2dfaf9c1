"""`insights`: one pass over the reviews that serves every table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from aftertaste._core.figures import Skipped
from aftertaste._core.progress import track
from aftertaste.analysis import groupings, phrases, quotes
from aftertaste.analysis.groupings import Grouping
from aftertaste.analysis.phrase_model import PhraseModel
from aftertaste.analysis.profile import profile
from aftertaste.analysis.results import Insights, Standings
from aftertaste.analysis.standings import RaterBias, fit_offsets, standings_table
from aftertaste.data.reviews import Reviews
from aftertaste.data.schema import CATEGORY_FACTS, LABEL_FACTS
from aftertaste.errors import InputError
from aftertaste.io import ReadOptions, Source, read
from aftertaste.parallel import limit_threads
from aftertaste.validation.classes import Classes
from aftertaste.validation.metrics import score
from aftertaste.validation.splits import check_seed

MIN_TEXTS = 30
_TEXT_TITLE = "Strongest words, sample reviews, contradictions and each group's phrases"


def insights(
    reviews: Source,
    by: str | Sequence[str] | None = None,
    *,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[ReadOptions],
) -> Insights:
    """Find standings, the phrases that lift or sink them, and contradictory reviews.

    Parameters
    ----------
    reviews
        Anything that `read` takes.
    by
        Roles, "month", or any columns of the file to group by. By default, those that the file has
        of item, maker, style and time.
    seed
        Fixes the folds of the text model, and its sample of a large file.
    threads
        How many threads to use; by default, one for each core.
    **reading
        See `ReadOptions`.

    Returns
    -------
    Insights
        What the reviews cannot support is listed in its `skipped`, with the reason.

    Examples
    --------
    >>> import aftertaste as at
    >>> found = at.insights(at.generate(300), by="style")
    >>> found.standings["style"].table.columns[:5]
    ['group', 'name', 'reviews', 'mean', 'standing']
    """
    check_seed(seed)
    with limit_threads(threads):
        if not isinstance(reviews, Reviews) and (keep := groupings.columns_to_keep(by)):
            reading["keep"] = [*groupings.listed(reading.get("keep")), *keep]
        whole = read(reviews, **reading)
        rated = whole.for_training()
        if len(rated) < 2 or rated.schema.scale is None:
            raise InputError(f"Too few rated rows to compare: there are {len(rated)}.")
        roles: dict[str, Grouping] = {
            role: Grouping.of(role, rated.table[role])
            for role in ("item", "user")
            if role in rated.table.columns
        }
        chosen, skipped = _groupings(rated, roles, by)
        standings = {
            groups.by: _standings(rated, groups, roles)
            for groups in track(chosen, "Ranking", len(chosen))
        }
        found = Insights(profile(rated), standings, skipped, rated.schema.synthetic)
        return _with_text(found, whole, rated, chosen, roles, seed)


def _groupings(
    rated: Reviews, roles: dict[str, Grouping], by: str | Sequence[str] | None
) -> tuple[list[Grouping], list[Skipped]]:
    asked = groupings.listed(by)
    chosen, skipped = [], []
    for name in asked or groupings.usual_groupings(rated.table):
        groups = roles.get(name) or groupings.grouping(rated, name)
        if len(groups) >= 2:
            chosen.append(groups)
        else:
            reason = f"The rated reviews have fewer than two values of {name}."
            skipped.append(Skipped(name, f"Standings by {name}", reason))
    for name in () if asked else ("item", *CATEGORY_FACTS, "time"):
        if name not in rated.table.columns:
            skipped.append(Skipped(name, f"Standings by {name}", f"There is no {name} column."))
    return chosen, skipped


def _standings(rated: Reviews, groups: Grouping, roles: dict[str, Grouping]) -> Standings:
    assert rated.schema.scale is not None
    ratings = rated.table["rating"].to_numpy()
    rater = "item" if groups.by == "user" else "user"
    bias = RaterBias.unknown(len(ratings))
    if rater in roles and len(roles[rater]) > 1:
        others = [role.codes for name, role in roles.items() if name not in (rater, groups.by)]
        bias = RaterBias.of(ratings, roles[rater].codes, [groups.codes, *others])
    table = standings_table(groups, ratings, bias, rated.schema.scale)
    table = table.insert_column(1, _names(rated.table, groups).alias("name"))
    if not groups.ordered:
        table = table.sort("standing", "group", descending=[True, False])
    return Standings(groups.by, rater if np.ptp(bias.offsets) else None, groups.ordered, table)


def _facts(table: pl.DataFrame, groups: Grouping, names: Sequence[str]) -> pl.DataFrame:
    """Each group's key, and for items their last known value of each fact."""
    present = [name for name in names if name in table.columns and groups.by == "item"]
    facts = groups.keys.to_frame("key")
    if not present:
        return facts
    known = table.group_by(key="item").agg(pl.col(present).drop_nulls().last())
    return facts.join(known, on="key", how="left", maintain_order="left")


def _names(table: pl.DataFrame, groups: Grouping) -> pl.Series:
    """Many makers have a "Porter", so an item's name says whose it is."""
    facts = _facts(table, groups, ("item_name", "maker"))
    name = pl.coalesce(*{"item_name"}.intersection(facts.columns), "key")
    if "maker" in facts.columns:
        unsaid = ~name.str.contains(pl.col("maker"), literal=True)
        name = pl.when(unsaid).then(pl.format("{} ({})", name, "maker")).otherwise(name)
    return facts.select(name).to_series()


def _with_text(
    found: Insights,
    whole: Reviews,
    rated: Reviews,
    chosen: list[Grouping],
    roles: dict[str, Grouping],
    seed: int,
) -> Insights:
    table, texts = rated.table, found.profile.counts.get("texts", 0)
    if texts < MIN_TEXTS:
        few = f"Only {texts} reviews have text, and at least {MIN_TEXTS} are needed."
        return _without_text(found, few if texts else "The reviews have no text.")
    ratings = table["rating"].to_numpy()
    residuals = fit_offsets(ratings, [role.codes for role in roles.values()])[1]
    try:
        phrase_model = PhraseModel.learn(table, residuals, seed)
    except InputError as inseparable:
        return _without_text(found, str(inseparable))
    learned = ratings[phrase_model.learned]
    r2 = score(learned, phrase_model.held_out, Classes.of(found.profile.scale), seed=seed).r2
    if r2.low <= 0:
        return _without_text(found, "The text predicts ratings no better than their mean does.")

    tallies = [phrases.PhraseTally(groups, phrase_model) for groups in chosen]
    predicted, totals = np.empty(table.height), np.zeros((len(phrase_model.phrases), 2))
    for rows, values, presence in phrase_model.read(table):
        predicted[rows] = values
        totals += presence.T @ np.column_stack([np.ones(len(values)), ratings[rows]])
        for tally in tallies:
            tally.add(rows, ~np.isnan(values), presence)

    scale = found.profile.scale
    scored = table.with_columns(
        row=whole.training_rows().arg_true(),
        prediction=pl.Series(predicted.clip(scale.low, scale.high)),
    ).filter(pl.col("prediction").is_not_nan())
    contradictions = quotes.contradictions(scored, float(learned.mean()))
    words = {
        "phrase": pl.Series(phrase_model.phrases, dtype=pl.String),
        "effect": phrase_model.effects,
    }
    words |= {"reviews": totals[:, 0].astype(np.int64), "mean_rating": totals[:, 1] / totals[:, 0]}
    return replace(
        found,
        standings={
            groups.by: _with_phrases(found.standings[groups.by], tally, table, groups)
            for groups, tally in zip(chosen, tallies, strict=True)
        },
        words=pl.DataFrame(words),
        contradictions=contradictions,
        text_r2=r2.value,
        examples=quotes.quotes(quotes.typical(scored), phrase_model),
        contradicting=quotes.quotes(quotes.starkest(contradictions), phrase_model),
    )


def _without_text(found: Insights, reason: str) -> Insights:
    return replace(found, skipped=[*found.skipped, Skipped("text", _TEXT_TITLE, reason)])


def _with_phrases(
    standings: Standings, tally: phrases.PhraseTally, table: pl.DataFrame, groups: Grouping
) -> Standings:
    facts = _facts(table, groups, LABEL_FACTS)
    found = tally.table(facts.select(pl.concat_str("*", separator=" ", ignore_nulls=True))[:, 0])
    lists = phrases.joined(found)
    beside = standings.table.join(lists, on="group", how="left", maintain_order="left")
    return replace(standings, table=beside, phrases=found)
