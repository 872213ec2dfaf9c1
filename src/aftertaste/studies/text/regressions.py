"""Ratings as numbers: what the features, the penalty and each part of speech are worth."""

from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np

from aftertaste._core.arrays import Mask
from aftertaste._core.figures import Cell, Table
from aftertaste._core.wording import percent
from aftertaste.learners.baselines import Mean
from aftertaste.learners.solvers.conjugate_gradient import MAX_STEPS
from aftertaste.learners.text.base import LinearText
from aftertaste.learners.text.lasso import ElasticNet, Lasso, LeastSquares
from aftertaste.learners.text.ridge import Ridge
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment, ScoredFit
from aftertaste.studies.text.score_figures import r2_ranking
from aftertaste.studies.verdicts import (
    DIFFERENCE_COLUMNS,
    against,
    by_error,
    error_table,
    gain,
    rise_in_error,
    verdict,
)
from aftertaste.text.stated_scores import states_score
from aftertaste.text.tags import TAG_NAMES, Tag

PAPER_WORDS: dict[str, Any] = {"ngrams": (1, 1), "weighting": "counts", "max_words": 200_000}
"""The paper's bag of words."""
_BIGRAMS: dict[str, Any] = {"ngrams": (1, 2), "max_phrases": 500}
_MEANINGFUL: tuple[Tag, ...] = ("NOUN", "ADJ", "VERB", "NUM")
TFIDF = "tf-idf with all bigrams"


def paper_ridge(**options: Any) -> Ridge:
    return Ridge(**PAPER_WORDS | options)


def tuned_penalty(experiment: Experiment) -> dict[str, Any]:
    """That of plain ridge. It spares variants with nearly the same features most of the work."""
    return experiment.run(Ridge()).fit.settings()


def preprocessing(context: Context) -> Findings:
    experiment = Experiment.of(context)
    steps: dict[str, dict[str, Any]] = {
        "words": {},
        "without stop words": {"stop_words": True},
        "lemmas": {"lemmas": True},
        "stems": {"stems": "english"},
        "words and 500 bigrams": _BIGRAMS,
        "lemmas and 500 bigrams": {"lemmas": True, **_BIGRAMS},
        "words and length": {"length": True},
    }
    features = experiment.training.features
    if (features.notnull("user") & features.notnull("time")).any():
        steps["words and experience"] = {"experience": True}
    runs = experiment.run_all({name: paper_ridge(**options) for name, options in steps.items()})
    top, tfidf = runs[by_error(runs).best], experiment.run(Ridge())
    everything = {**runs, TFIDF: tfidf}
    return Findings(
        f"On word counts, ridge has an R² of {runs['words'].r2:.3f}, and up to {top.r2:.3f} with "
        f"the paper's options. On {TFIDF} it has {tfidf.r2:.3f}, which is {against(tfidf, top)} "
        "that.",
        [
            r2_ranking(verdict(by_error(everything)), "features", everything, experiment.note),
            error_table("Ridge, tuned by 5-fold cross-validation", everything),
        ],
    )


def regularisers(context: Context) -> Findings:
    experiment = Experiment.of(context)
    tuned: dict[str, type[Ridge | Lasso]] = {
        "ridge": Ridge,
        "lasso": Lasso,
        "elastic net": ElasticNet,
    }
    runs = experiment.run_all(
        {
            "mean": Mean(),
            "least squares": LeastSquares(**PAPER_WORDS),
            "ridge, penalty 1": paper_ridge(alpha=1.0),
            "lasso, penalty 1": Lasso(**PAPER_WORDS, alpha=1.0),
            **{name: kind(**PAPER_WORDS) for name, kind in tuned.items()},
            **{f"{name} on tf-idf": kind() for name, kind in tuned.items()},
        }
    )
    weights = {"non-zero weights": [*map(_weights_used, runs.values())]}
    note = (
        "On word counts, as in the paper, or on tf-idf of words and bigrams where named. Least "
        f"squares stops after {MAX_STEPS} steps, which on a large file acts as a slight penalty."
    )
    return Findings(
        f"Tuned, the lasso has an R² of {runs['lasso'].r2:.3f} on word counts, "
        f"{against(runs['lasso'], runs['ridge'])} ridge ({runs['ridge'].r2:.3f}). With no penalty "
        f"it is {runs['least squares'].r2:.3f}. "
        f"At a penalty of 1 the lasso keeps {_weights_used(runs['lasso, penalty 1']):,} words.",
        [
            r2_ranking(verdict(by_error(runs)), "model", runs, experiment.note),
            error_table("The penalties", runs, note, weights),
        ],
    )


def parts_of_speech(context: Context) -> Findings:
    experiment = Experiment.of(context)
    on_words = partial(Ridge, ngrams=(1, 1))
    alone = experiment.run_all({name: on_words(tags=(tag,)) for tag, name in TAG_NAMES.items()})
    alone = {name: run for name, run in alone.items() if _weights_used(run)}
    if not alone:
        raise Unsuited("No word helps to predict the rating.")
    together = experiment.run_all(
        {
            "all words": on_words(),
            "NOUN, ADJ, VERB and NUM": on_words(tags=_MEANINGFUL),
            "everything but those": on_words(without_tags=_MEANINGFUL),
        }
    )
    whole, chosen, rest = together.values()
    comparison = by_error(alone)
    top = alone[comparison.best]
    if gain(top, experiment.run(Mean())) <= 0:
        title = "No part of speech clearly predicts the rating alone"
    elif comparison.winner:
        title = f"Alone, {comparison.winner} say the most"
    else:
        title = f"Alone, {comparison.best} and {comparison.tied[0]} say about as much"
    runs = together | dict(sorted(alone.items(), key=lambda pair: -pair[1].r2))
    note = f"Tuned ridge on tf-idf of words, with the {context.tagger} tagger. {experiment.note}"
    return Findings(
        f"{title} (R² {top.r2:.3f}). Nouns, adjectives, verbs and "
        f"numbers give {chosen.r2:.3f}, all other words {rest.r2:.3f}, and all words "
        f"{whole.r2:.3f}.",
        [
            r2_ranking(title, "words used", runs, note),
            error_table("Ridge on each choice of words", runs),
        ],
    )


def stated_scores(context: Context) -> Findings:
    experiment = Experiment.of(context)
    stating = states_score(experiment.features.corpus)
    if not stating.any():
        return Findings("No review states its own score, so there is nothing to mask.", [])
    plain, masked = (
        experiment.run(Ridge()),
        experiment.run(Ridge(mask_scores=True, **tuned_penalty(experiment))),
    )
    tested = stating[experiment.is_test]

    def errors(chosen: Mask) -> list[Cell]:
        before, after = (float(run.errors[chosen].mean()) for run in (plain, masked))
        return [before, after, *astuple(rise_in_error(masked, plain, chosen))]

    groups = {"all": np.ones_like(tested), "that state a score": tested, "that do not": ~tested}
    rows: list[list[Cell]] = [
        [name, int(chosen.sum()), *errors(chosen)]
        for name, chosen in groups.items()
        if chosen.any()
    ]
    columns = [
        "test reviews",
        "count",
        "MSE as written",
        "MSE with scores masked",
        *DIFFERENCE_COLUMNS,
    ]
    return Findings(
        f"{percent(stating.mean())} of the reviews state a score in their text. With the scores "
        f"masked, ridge's MSE is {masked.mse:.4f}, {against(masked, plain)} {plain.mse:.4f} as "
        "written.",
        [Table("The error with and without stated scores", columns, rows, experiment.note)],
    )


def _weights_used(run: ScoredFit) -> int:
    return int(np.count_nonzero(run.fit.weights)) if isinstance(run.fit, LinearText) else 0
