"""Ratings from how often a review praises or complains of each theme.

Ganu, Elhadad and Marian, "Beyond the stars" (WebDB 2009), had people label the sentences that
their classifiers learned from. Here the themes and their polarity are found without labels.
"""

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.figures import Cell, Table
from aftertaste.learners.baselines import Mean
from aftertaste.learners.text.ridge import Ridge
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment, Scored
from aftertaste.studies.verdicts import against, error_table
from aftertaste.themes import find_themes

_MOST_REVIEWS = 20_000
_POLARITIES = ("complaint", "neutral", "praise")
_PENALTY = 1.0


def theme_counts(context: Context) -> Findings:
    experiment = Experiment.of(context).sample(_MOST_REVIEWS)
    names, counts = _count_mentions(experiment)
    shares = counts / counts.sum(axis=(1, 2), keepdims=True).clip(min=1)
    both, weights = _regress(experiment, shares.reshape(len(shares), -1))
    polarity, words = _regress(experiment, shares.sum(axis=1))[0], experiment.run(Ridge())
    runs = {
        "mean": experiment.run(Mean()),
        "sentiment alone": polarity,
        "theme and sentiment": both,
        "words and bigrams": words,
    }
    mentions = counts[~experiment.is_test].sum(axis=(0, 2)).tolist()
    rows: list[list[Cell]] = [
        [name, count, *own]
        for name, count, own in zip(names, mentions, weights.reshape(-1, 3).tolist(), strict=True)
    ]
    note = "What a review would gain if all its mentions were of this theme and kind."
    return Findings(
        f"The shares of praise and complaint on {len(names)} themes give an R² of {both.r2:.3f}. "
        f"That is {against(both, polarity)} sentiment with no themes ({polarity.r2:.3f}), and "
        f"{against(both, words)} ridge on words and bigrams ({words.r2:.3f}).",
        [
            error_table("Ratings from mentions", runs, experiment.note),
            Table("The weights", ["theme", "mentions", *_POLARITIES], rows, note),
        ],
    )


def _count_mentions(experiment: Experiment) -> tuple[list[str], Ints]:
    """The training rows' themes, and counts of the shape (rows, themes, polarities)."""
    is_test, seed = pl.Series(experiment.is_test), experiment.context.seed
    # Polarity is learned from ratings, so those of the test rows are taken away.
    table = experiment.table.select("text", rating=pl.when(~is_test).then("rating"))
    named = find_themes(table.filter(~is_test), seed=seed).words
    if not named:
        raise Unsuited("No theme recurs in the reviews.")
    mentions = find_themes(table, named=named, seed=seed).mentions
    theme = mentions["theme"].cast(pl.String).cast(pl.Enum(list(named))).to_physical()
    counts = np.zeros((len(table), len(named), len(_POLARITIES)), np.int32)
    np.add.at(
        counts,
        (mentions["row"].to_numpy(), theme.to_numpy(), mentions["polarity"].to_numpy() + 1),
        1,
    )
    return list(named), counts


def _regress(experiment: Experiment, columns: Floats) -> tuple[Scored, Floats]:
    ratings, centre = experiment.training.ratings, columns[~experiment.is_test].mean(axis=0)
    training, test = columns[~experiment.is_test] - centre, columns[experiment.is_test] - centre
    gram = training.T @ training + _PENALTY * np.eye(len(centre))
    weights = np.linalg.solve(gram, training.T @ ratings)
    return experiment.score(ratings.mean() + test @ weights), weights
