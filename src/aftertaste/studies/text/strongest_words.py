"""The words and phrases that ridge finds most positive and most negative."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.features.csr import Csr
from aftertaste.learners.baselines import Mean
from aftertaste.learners.text.base import LinearText
from aftertaste.learners.text.ridge import Ridge
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment
from aftertaste.studies.text.regressions import paper_ridge
from aftertaste.studies.verdicts import gain
from aftertaste.text.sentiment import NEGATOR, negation_roles

SHOWN = 15
_CONTEXT_CHARACTERS = 40
_EXAMPLES_TRIED = 20


class Extremes(NamedTuple):
    """Columns of a fit, the strongest first."""

    fit: LinearText
    positive: Ints
    negative: Ints

    @classmethod
    def of(
        cls, experiment: Experiment, learner: Ridge, words_in_term: int, count: int
    ) -> "Extremes":
        fit = experiment.run(learner).fit
        assert isinstance(fit, LinearText)
        vocabulary = fit.encoder.vocabulary
        # A weight that rests on a handful of reviews is mostly noise.
        common = vocabulary.rows_with >= np.clip(vocabulary.rows // 500, 2, 20)
        columns = np.flatnonzero(common & (vocabulary.term_lengths() == words_in_term))
        rising = columns[np.argsort(fit.weights[columns], kind="stable")]
        weights = fit.weights[rising]
        return cls(fit, rising[weights > 0][::-1][:count], rising[weights < 0][:count])

    def terms(self, columns: Ints) -> list[str]:
        return self.fit.encoder.vocabulary.terms(columns)


def strongest_words(experiment: Experiment, count: int) -> Extremes:
    return Extremes.of(experiment, paper_ridge(), 1, count)


def words(context: Context) -> Findings:
    experiment = Experiment.of(context)
    single = strongest_words(experiment, SHOWN)
    if not (len(single.positive) and len(single.negative)):
        raise Unsuited("Too few words recur for any to count as positive or negative.")
    if gain(experiment.run(paper_ridge()), experiment.run(Mean())) <= 0:
        raise Unsuited("Words do not clearly predict the test ratings, so their weights are noise.")
    up, down = single.fit.weights[single.positive], single.fit.weights[single.negative]
    best, worst = single.terms(single.positive)[0], single.terms(single.negative)[0]
    ratio = -down.mean() / up.mean()
    columns = np.concatenate([single.positive, single.negative[::-1]])
    title = f"The most negative words weigh {ratio:.1f} times as much as the most positive"
    weights = [Series("weight", single.fit.weights[columns].tolist())]
    note = f"Ridge on word counts: a weight is the change in rating for each use. {experiment.note}"
    return Findings(
        f'Each "{best}" adds {up[0]:.2f} to the rating, and each "{worst}" takes {-down[0]:.2f} '
        f"off it. {title}.",
        [
            Chart("ranking", title, "word", "weight", single.terms(columns), weights, note=note),
            *_tables(experiment, single, "words", ""),
            *_tables(
                experiment,
                Extremes.of(experiment, Ridge(), 2, SHOWN),
                "phrases",
                "Weights of ridge on tf-idf, which cannot be compared with those of the words.",
            ),
        ],
    )


def _tables(experiment: Experiment, extremes: Extremes, what: str, note: str) -> list[Table]:
    fit, rated = extremes.fit, experiment.training.ratings
    shown = np.concatenate([extremes.positive, extremes.negative])
    matrix = fit.encoder.transform(experiment.training.features)
    wanted = np.isin(np.arange(matrix.width), shown)
    found = list(matrix.shards.gather(_entries, matrix.colocate(np.arange(len(matrix))), wanted))
    rows, columns = (np.concatenate(part) for part in zip(*found, strict=True))
    texts = experiment.table["text"].filter(~experiment.is_test)

    def describe(column: int, term: str) -> list[Cell]:
        using = rows[columns == column]
        example = _example(term, texts.gather(using), rated[using], fit.weights[column] > 0)
        return [term, float(fit.weights[column]), len(using), float(rated[using].mean()), example]

    headers = [what[:-1], "weight", "reviews", "their mean rating", "example"]
    return [
        Table(
            f"The most {sign} {what}",
            headers,
            list(map(describe, each, extremes.terms(each))),
            note,
        )
        for sign, each in (("positive", extremes.positive), ("negative", extremes.negative))
        if len(each)
    ]


def _entries(rows: Csr, numbers: Ints, wanted: Mask) -> tuple[Ints, Ints]:
    """The row and column of each entry in the wanted columns."""
    at = np.flatnonzero(wanted.take(rows.columns)).astype(np.uint64)
    return numbers[np.searchsorted(rows.offsets, at, side="right") - 1], rows.columns[at]


def _is_denied(before: str) -> bool:
    words = re.findall(r"[\w']+", before[-_CONTEXT_CHARACTERS:].lower().replace("’", "'"))
    return bool(words) and NEGATOR in negation_roles(words[-4:])


def _example(term: str, texts: pl.Series, rated: Floats, is_positive: bool) -> str:
    """The words around a plain use of a term, in a review that is rated the way that it points."""
    pattern = r"\W+".join(re.escape(word).replace("'", ".") for word in term.split())
    wanted = np.quantile(rated, 0.75 if is_positive else 0.25)
    uses = []
    for row in np.argsort(np.abs(rated - wanted), kind="stable")[:_EXAMPLES_TRIED].tolist():
        text = " ".join(texts[row].split())
        match = re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE)
        start, end = match.span() if match else (0, 0)
        uses.append((not match or _is_denied(text[:start]), text, start, end))
    _, text, start, end = min(uses, key=lambda use: use[0])
    first, last = max(start - _CONTEXT_CHARACTERS, 0), end + _CONTEXT_CHARACTERS
    # Cut at spaces, where there are any.
    if first > 0:
        first = text.find(" ", first, start) + 1 or first
    if last < len(text):
        last = max(text.rfind(" ", end, last), end)
    return "…" * (first > 0) + text[first:last] + "…" * (last < len(text))
