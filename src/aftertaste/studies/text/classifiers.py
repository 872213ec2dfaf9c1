"""Ratings as classes: naive Bayes, support vectors, and regression rounded to a class."""

from typing import Any

import numpy as np

from aftertaste._core.figures import Cell, Chart, Table
from aftertaste.learners.baselines import Mean, MostCommon
from aftertaste.learners.text.naive_bayes import FittedBayes, NaiveBayes
from aftertaste.learners.text.ridge import Ridge
from aftertaste.learners.text.svm import Svm, Svr
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment, ScoredFit
from aftertaste.studies.text.score_figures import (
    accuracy_ranking,
    best_by_accuracy,
    best_by_r2,
    confusion_chart,
    score_table,
)

BASELINE = "most common class"
TFIDF_SMOOTHING = 0.03
"""Adding 1 to tf-idf weights, which are far smaller than counts, would drown them."""
_SMALLEST_CLASS = 0.01
_FEWEST_IN_CLASS = 15

_VARIANTS: dict[str, dict[str, Any]] = {
    "basic": {},
    "reduced vocabulary": {"select": "deviation"},
    "bigrams": {"ngrams": (2, 2)},
    "lemmas": {"lemmas": True},
    "chi-squared selection": {"select": "chi2"},
    "tf-idf": {"weighting": "tfidf", "alpha": TFIDF_SMOOTHING},
    "complement": {"complement": True},
}
PAPER_BAYES = NaiveBayes(select="deviation")
"""The variant that did best in the paper."""


def run_bayes_variants(experiment: Experiment) -> dict[str, ScoredFit]:
    return experiment.run_all({name: NaiveBayes(**options) for name, options in _VARIANTS.items()})


def bayes(context: Context) -> Findings:
    experiment = Experiment.of(context)
    runs, baseline = run_bayes_variants(experiment), experiment.run(MostCommon())
    best = best_by_accuracy(runs)
    rows: list[list[Cell]] = [
        [name, run.accuracy, run.scores.by_class.within_one, run.fit.terms_used, run.tuned]
        for name, run in runs.items()
        if isinstance(run.fit, FittedBayes)
    ]
    winners = sum(run.accuracy > baseline.accuracy for run in runs.values())
    title = f"{winners} of {len(runs)} naive Bayes variants beat the most common class"
    return Findings(
        f"The best naive Bayes variant ({best}) puts {runs[best].accuracy:.1%} of reviews in the "
        f"right class, against {baseline.accuracy:.1%} for always guessing the most common one.",
        [
            accuracy_ranking(title, {BASELINE: baseline, **runs}, experiment.note),
            Table(
                "The variants", ["variant", "accuracy", "within one class", "terms", "tuned"], rows
            ),
        ],
    )


def support_vectors(context: Context) -> Findings:
    experiment = Experiment.of(context)
    others = {BASELINE: MostCommon(), "mean": Mean(), "ridge": Ridge()}
    machines = {"linear SVM": Svm(), "RBF SVM": Svm(kernel="rbf")}
    regressions = {"linear SVR": Svr(), "RBF SVR": Svr(kernel="rbf")}
    everything = experiment.run_all({**others, **machines, **regressions})
    svm = best_by_accuracy({name: everything[name] for name in machines})
    svr = best_by_r2({name: everything[name] for name in regressions})
    title = f"The most accurate is {best_by_accuracy(everything)}"
    return Findings(
        f"The {svm} is right for {everything[svm].accuracy:.1%} of reviews, against "
        f"{everything[BASELINE].accuracy:.1%} for the most common class. The {svr} has an R² of "
        f"{everything[svr].r2:.3f}, against {everything['ridge'].r2:.3f} for ridge.",
        [
            accuracy_ranking(title, everything, experiment.note),
            score_table("On tf-idf of words and bigrams", everything),
        ],
    )


def classes(context: Context) -> Findings:
    return _classified(Experiment.of(context), "")


def balanced(context: Context) -> Findings:
    experiment = Experiment.of(context)
    sizes = np.bincount(experiment.labels)
    large = np.flatnonzero(sizes >= max(_FEWEST_IN_CLASS, _SMALLEST_CLASS * len(experiment.labels)))
    if len(large) < 2:
        raise Unsuited(f"It needs two classes of {_FEWEST_IN_CLASS} reviews or more.")
    rows = np.zeros(len(experiment.labels), bool)
    for side in experiment.is_test, ~experiment.is_test:
        members = [side & (experiment.labels == label) for label in large]
        fewest = min(int(each.sum()) for each in members)
        rows |= np.any([context.sample(each, fewest) for each in members], axis=0)
    rare = np.count_nonzero(sizes) - len(large)
    opening = f"With {len(large)} classes of {rows.sum() // len(large):,} reviews each"
    opening += f" ({rare} too rare to use), " if rare else ", "
    return _classified(experiment.take(rows), opening)


def _classified(experiment: Experiment, opening: str) -> Findings:
    runs = experiment.run_all({"naive Bayes": PAPER_BAYES, "ridge": Ridge(), "linear SVM": Svm()})
    baseline = experiment.run(MostCommon())
    figures: list[Table | Chart] = [
        score_table("Accuracy by class", {BASELINE: baseline, **runs}, experiment.note)
    ]
    for name, run in runs.items():
        scores = run.scores.by_class
        title = f"With {name}, {scores.within_one:.0%} of reviews are within one class of the truth"
        figures.append(confusion_chart(title, run, "class", scores.classes))
    finding = (
        f"{opening}ridge rounded to the nearest class is right for {runs['ridge'].accuracy:.1%} "
        f"of reviews, naive Bayes with a reduced vocabulary for "
        f"{runs['naive Bayes'].accuracy:.1%} and the SVM for "
        f"{runs['linear SVM'].accuracy:.1%}, against {baseline.accuracy:.1%} for the most "
        "common class."
    )
    return Findings(finding[0].upper() + finding[1:], figures)
