"""The words that set one group of reviews apart from the others."""

from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.figures import Cell, Table
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextOptions, TextVectorizer
from aftertaste.learners.text.naive_bayes import ClassSums
from aftertaste.studies.context import Context, Findings
from aftertaste.studies.experiment import Experiment

SHOWN = 10
_RAREST = 0.005
"""A typical word is in at least this share of its group's reviews."""
_FEWEST_REVIEWS = 5
_PRIOR_SHARE = 0.1
"""The prior weighs as much as this share of the average group."""


def class_words(context: Context) -> Findings:
    experiment = Experiment.of(context)
    names = experiment.data.classes.names
    table = typical_words(
        "class", experiment.features, experiment.labels, names, note=experiment.sampled
    )
    told = [row for row in table.rows if row[-1]]
    ends = [told[-1], told[0]] if told[1:] else told
    found = [f"Typical of class {name}: {_first_few(words)}." for name, *_, words in ends]
    return Findings(" ".join(found) or "No word is clearly typical of any class.", [table])


def typical_words(
    what: str, features: Dataset, labels: Ints, names: list[str], note: str = "", **options: Any
) -> Table:
    """Each group's most probable words, as the paper ranks them, and its most typical."""
    counting = TextOptions(ngrams=(1, 1), weighting="binary", mask_scores=True, **options)
    encoder, matrix = TextVectorizer.fit(features, counting)
    counts, sizes = ClassSums.of(matrix, labels, len(names))
    scores = np.where((counts >= _RAREST * sizes) & _clearly_commoner(counts), log_odds(counts), 0)

    def leaders(values: Floats, count: int) -> str:
        top = np.argsort(-values, kind="stable")[:count]
        return ", ".join(encoder.vocabulary.terms(top[values[top] > 0]))

    rows: list[list[Cell]] = [
        [name, int(sizes[at]), leaders(counts[:, at], 4), leaders(scores[:, at], SHOWN)]
        for at, name in enumerate(names)
        if sizes[at]
    ]
    columns = [what, "reviews", "most probable words", "most typical words"]
    method = (
        f"A typical word is in {_FEWEST_REVIEWS} or more of the group's reviews, and in more than "
        "chance explains. They are ranked by log-odds against all other reviews, with a prior."
    )
    return Table(f"The words of each {what}", columns, rows, f"{method} {note}".strip())


def _clearly_commoner(counts: Floats) -> Mask:
    """A binomial test of each word in each group, at 5% for all of them together (Bonferroni)."""
    from scipy.special import bdtrc

    uses = counts.sum(axis=1, keepdims=True).astype(int)
    chances = bdtrc(counts - 1, uses, counts.sum(axis=0) / max(counts.sum(), 1))
    tests = np.count_nonzero(uses >= _FEWEST_REVIEWS) * np.count_nonzero(counts.sum(axis=0))
    return np.asarray((counts >= _FEWEST_REVIEWS) & (chances * tests < 0.05))


def log_odds(counts: Floats) -> Floats:
    """For counts of shape (words, groups): each word's log-odds in a group against the rest.

    A Dirichlet prior from all groups together shrinks them, and each is lowered by two standard
    errors, so that neither a rare word nor a slight excess of "the" comes first.
    """
    everywhere = counts.sum(axis=1, keepdims=True)
    prior = 1 + everywhere * _PRIOR_SHARE / counts.shape[1]
    inside, outside = counts + prior, everywhere - counts + prior
    odds = [each / (each.sum(axis=0) - each).clip(min=1) for each in (inside, outside)]
    return np.asarray(np.log(odds[0] / odds[1]) - 2 * np.sqrt(1 / inside + 1 / outside))


def _first_few(words: Cell) -> str:
    return ", ".join(str(words).split(", ")[:4])
