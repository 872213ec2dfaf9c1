"""Ratings as numbers: what the features, the penalty and each part of speech are worth."""

from functools import partial
from typing import Any

import numpy as np

from aftertaste._core.arrays import Mask
from aftertaste._core.figures import Cell, Table
from aftertaste.learners.baselines import Mean
from aftertaste.learners.solvers.conjugate_gradient import MAX_STEPS
from aftertaste.learners.text.base import LinearText
from aftertaste.learners.text.lasso import ElasticNet, Lasso, LeastSquares
from aftertaste.learners.text.ridge import Ridge
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.text import score_figures as charts
from aftertaste.studies.text.lab import PAPER_WORDS, Lab, Trial, paper_ridge
from aftertaste.text.stated_scores import states_score
from aftertaste.text.tags import TAG_NAMES, Tag
from aftertaste.validation.metrics import mean_squared_error

_BIGRAMS: dict[str, Any] = {"ngrams": (1, 2), "max_phrases": 500}
_MEANINGFUL: tuple[Tag, ...] = ("NOUN", "ADJ", "VERB", "NUM")
TFIDF = "tf-idf with all bigrams"


def preprocessing(context: Context) -> Findings:
    lab = Lab.of(context)
    steps: dict[str, dict[str, Any]] = {
        "words": {},
        "without stop words": {"stop_words": True},
        "lemmas": {"lemmas": True},
        "stems": {"stems": "english"},
        "words and 500 bigrams": _BIGRAMS,
        "lemmas and 500 bigrams": {"lemmas": True, **_BIGRAMS},
        "words and length": {"length": True},
    }
    if (lab.training.features.notnull("user") & lab.training.features.notnull("time")).any():
        steps["words and experience"] = {"experience": True}
    trials = lab.trials({name: paper_ridge(**options) for name, options in steps.items()})
    best, tfidf = charts.best_by_r2(trials), lab.trial(Ridge())
    everything = {**trials, TFIDF: tfidf}
    title = f"Ridge does best on {charts.best_by_r2(everything)}"
    return Findings(
        f"On word counts, ridge has an R² of {trials['words'].r2:.3f}, and {trials[best].r2:.3f} "
        f"with the best of the paper's options ({best}). On {TFIDF} it has {tfidf.r2:.3f}.",
        [
            charts.r2_ranking(title, "features", everything, lab.note),
            charts.score_table("Ridge, tuned by 5-fold cross-validation", everything),
        ],
    )


def regularisers(context: Context) -> Findings:
    lab = Lab.of(context)
    tuned: dict[str, type[Ridge | Lasso]] = {
        "ridge": Ridge,
        "lasso": Lasso,
        "elastic net": ElasticNet,
    }
    trials = lab.trials(
        {
            "mean": Mean(),
            "least squares": LeastSquares(**PAPER_WORDS),
            "ridge, penalty 1": paper_ridge(alpha=1.0),
            "lasso, penalty 1": Lasso(**PAPER_WORDS, alpha=1.0),
            **{name: kind(**PAPER_WORDS) for name, kind in tuned.items()},
            **{f"{name} on tf-idf": kind() for name, kind in tuned.items()},
        }
    )
    rows: list[list[Cell]] = [
        [name, trial.scores.mse.value, trial.r2, _weights_used(trial), trial.chosen]
        for name, trial in trials.items()
    ]
    note = (
        "On word counts, as in the paper, or on tf-idf of words and bigrams where named. Least "
        f"squares stops after {MAX_STEPS} steps, which on a large file acts as a slight penalty."
    )
    return Findings(
        f"Tuned, the lasso has an R² of {trials['lasso'].r2:.3f} on word counts, beside "
        f"{trials['ridge'].r2:.3f} for ridge and {trials['least squares'].r2:.3f} with no penalty. "
        f"At a penalty of 1 it keeps {_weights_used(trials['lasso, penalty 1']):,} words.",
        [
            charts.r2_ranking(
                f"The best is {charts.best_by_r2(trials)}", "model", trials, lab.note
            ),
            Table("The penalties", ["model", "MSE", "R²", "non-zero weights", "tuned"], rows, note),
        ],
    )


def parts_of_speech(context: Context) -> Findings:
    lab = Lab.of(context)
    on_words = partial(Ridge, ngrams=(1, 1))
    alone = lab.trials({name: on_words(tags=(tag,)) for tag, name in TAG_NAMES.items()})
    alone = {name: trial for name, trial in alone.items() if _weights_used(trial)}
    if not alone:
        raise Unsuited("No word helps to predict the rating.")
    together = lab.trials(
        {
            "all words": on_words(),
            "NOUN, ADJ, VERB and NUM": on_words(tags=_MEANINGFUL),
            "everything but those": on_words(without_tags=_MEANINGFUL),
        }
    )
    whole, chosen, rest = together.values()
    best = charts.best_by_r2(alone)
    trials = together | dict(sorted(alone.items(), key=lambda pair: -pair[1].r2))
    note = f"Tuned ridge on tf-idf of words, with the {lab.tagger} tagger. {lab.note}"
    return Findings(
        f"Alone, {best} say the most (R² {alone[best].r2:.3f}). Nouns, adjectives, verbs and "
        f"numbers give {chosen.r2:.3f}, all other words {rest.r2:.3f}, and all words "
        f"{whole.r2:.3f}.",
        [charts.r2_ranking(f"{best.capitalize()} say the most", "words used", trials, note)],
    )


def stated_scores(context: Context) -> Findings:
    lab = Lab.of(context)
    stating = states_score(lab.features.corpus)
    if not stating.any():
        return Findings("No review states its own score, so there is nothing to mask.", [])
    plain, masked = lab.trial(Ridge()), lab.trial(Ridge(mask_scores=True))
    tested, truth = stating[lab.held], lab.testing.ratings

    def error(trial: Trial, chosen: Mask) -> float:
        return mean_squared_error(truth[chosen], trial.predicted[chosen])

    groups = {"all": np.ones_like(tested), "that state a score": tested, "that do not": ~tested}
    rows: list[list[Cell]] = [
        [name, int(chosen.sum()), error(plain, chosen), error(masked, chosen)]
        for name, chosen in groups.items()
        if chosen.any()
    ]
    columns = ["test reviews", "count", "MSE as written", "MSE with scores masked"]
    return Findings(
        f"{stating.mean():.1%} of the reviews state a score in their text. Masking the scores "
        f"takes ridge's MSE from {plain.scores.mse.value:.4f} to {masked.scores.mse.value:.4f}.",
        [Table("The error with and without stated scores", columns, rows, lab.note)],
    )


def _weights_used(trial: Trial) -> int:
    return int(np.count_nonzero(trial.fit.weights)) if isinstance(trial.fit, LinearText) else 0
