"""Ratings as classes: naive Bayes, support vectors, and regression rounded to a class."""

from typing import Any

import numpy as np

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.learners.baselines import Mean, MostCommon
from aftertaste.learners.text.naive_bayes import FittedBayes, NaiveBayes
from aftertaste.learners.text.ridge import Ridge
from aftertaste.learners.text.svm import Svm, Svr
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment, ScoredFit
from aftertaste.studies.text.regressions import PAPER_WORDS, paper_ridge
from aftertaste.studies.text.score_figures import accuracy_ranking, class_table, confusion_chart
from aftertaste.studies.verdicts import (
    against,
    by_accuracy,
    by_error,
    error_table,
    gain,
    verdict,
)

BASELINE = "most common class"
TFIDF_SMOOTHING = 0.03
"""Adding 1 to tf-idf weights, which are far smaller than counts, would drown them."""
_SMALLEST_CLASS = 0.01
_FEWEST_IN_CLASS = 15
_THRESHOLDS = 6
_MOST_FOR_COUNTS = 10_000
"""An SVM converges several times more slowly on raw counts."""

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
    variants, baseline = run_bayes_variants(experiment), experiment.run(MostCommon())
    runs, comparison = {BASELINE: baseline, **variants}, by_accuracy(variants)
    winners = sum(gain(run, baseline, accuracy=True) > 0 for run in variants.values())
    title = f"{winners} of {len(variants)} naive Bayes variants clearly beat the most common class"
    top = variants[comparison.best]
    return Findings(
        f"Naive Bayes puts up to {top.accuracy:.1%} of reviews in the right class, which is "
        f"{against(top, baseline, accuracy=True)} always guessing the most common one "
        f"({baseline.accuracy:.1%}). {verdict(by_accuracy(runs))}.",
        [
            accuracy_ranking(title, runs, experiment.note),
            class_table("The variants", runs, terms=[*map(_terms_used, runs.values())]),
            _threshold_curve(experiment),
        ],
    )


def _terms_used(run: ScoredFit) -> int | None:
    return run.fit.terms_used if isinstance(run.fit, FittedBayes) else None


def _threshold_curve(experiment: Experiment) -> Chart:
    # The farthest of n classes lies between 1 and √(n − 1) deviations from their mean.
    classes = len(np.unique(experiment.labels[~experiment.is_test]))
    thresholds = np.linspace(1, np.sqrt(max(classes - 1, 1)), _THRESHOLDS + 1)[1:-1].round(2)
    learners = {
        f"{each:g}": NaiveBayes(select="deviation", threshold=each) for each in thresholds.tolist()
    }
    runs = experiment.run_all({"0": NaiveBayes(), **learners})
    kept = ", ".join(f"{_terms_used(run):,} at {name}" for name, run in runs.items())
    note = f"Words kept: {kept}. The tuned threshold is chosen on training rows, not on this curve."
    series = [Series("accuracy", [run.accuracy for run in runs.values()])]
    title, x_label = "Accuracy as the vocabulary is reduced", "threshold, in standard deviations"
    return Chart("lines", title, x_label, "test accuracy", list(runs), series, note=note)


def support_vectors(context: Context) -> Findings:
    experiment = Experiment.of(context)
    machines = {"linear SVM": Svm(), "RBF SVM": Svm(kernel="rbf")}
    regressions = {"ridge": Ridge(), "linear SVR": Svr(), "RBF SVR": Svr(kernel="rbf")}
    runs = experiment.run_all({BASELINE: MostCommon(), **machines, **regressions})
    svm = by_accuracy({name: runs[name] for name in machines}).best
    svr = by_error({name: runs[name] for name in ("linear SVR", "RBF SVR")}).best
    errors = {"mean": experiment.run(Mean()), **{name: runs[name] for name in regressions}}
    note = (
        "On tf-idf of words and bigrams. The SVMs scale each term by how unevenly classes use it."
    )
    return Findings(
        f"An SVM is right for up to {runs[svm].accuracy:.1%} of reviews, "
        f"{against(runs[svm], runs[BASELINE], accuracy=True)} the most common class "
        f"({runs[BASELINE].accuracy:.1%}). An SVR reaches an R² of {runs[svr].r2:.3f}, "
        f"{against(runs[svr], runs['ridge'])} ridge ({runs['ridge'].r2:.3f}).",
        [
            accuracy_ranking(verdict(by_accuracy(runs)), runs, experiment.note),
            class_table("As classifiers", runs, note),
            error_table("As regressions", errors),
            _papers_svm(experiment.sample(_MOST_FOR_COUNTS)),
        ],
    )


def _papers_svm(experiment: Experiment) -> Table:
    steps = {
        BASELINE: MostCommon(),
        "word counts, as in the paper": Svm(kernel="rbf", emphasis=False, **PAPER_WORDS),
        "tf-idf with bigrams": Svm(kernel="rbf", emphasis=False),
        "that with terms scaled, as above": Svm(kernel="rbf"),
    }
    return class_table(
        "The RBF SVM, from the paper's to ours", experiment.run_all(steps), experiment.note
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
    bayes, ridge = "naive Bayes, as in the paper", "ridge on word counts, as in the paper"
    ours = {"ridge on tf-idf": Ridge(), "linear SVM on scaled tf-idf": Svm()}
    models = experiment.run_all({bayes: PAPER_BAYES, ridge: paper_ridge(), **ours})
    runs = {BASELINE: experiment.run(MostCommon()), **models}
    figures: list[Table | Chart] = [
        class_table("Accuracy of each model", runs, experiment.note),
        _recall_table(runs),
    ]
    for name, run in models.items():
        scores = run.scores.by_class
        title = f"With {name}, {scores.within_one:.0%} of reviews are within one class of the truth"
        figures.append(confusion_chart(title, run, "class", scores.classes))
    finding = (
        f"{opening}the paper's ridge, rounded to a class, is right for {runs[ridge].accuracy:.1%} "
        f"of reviews and its naive Bayes for {runs[bayes].accuracy:.1%}, against "
        f"{runs[BASELINE].accuracy:.1%} for the most common class. {verdict(by_accuracy(runs))}."
    )
    return Findings(finding[0].upper() + finding[1:], figures)


def _recall_table(runs: dict[str, ScoredFit]) -> Table:
    confusions = np.array([run.scores.by_class.confusion for run in runs.values()])
    names, sizes = runs[BASELINE].scores.by_class.classes, confusions[0].sum(axis=1)
    rows: list[list[Cell]] = [
        [name, int(sizes[at]), *(confusions[:, at, at] / sizes[at]).tolist()]
        for at, name in enumerate(names)
        if sizes[at]
    ]
    note = "The share of each class's test reviews that a model puts in that class."
    return Table("Accuracy by class", ["class", "test reviews", *runs], rows, note)
