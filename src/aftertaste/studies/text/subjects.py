"""Other things that a review's text gives away: its season, and the style of what it reviews."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste._core.figures import Chart, Table
from aftertaste.data.schema import LABEL_FACTS
from aftertaste.errors import InputError
from aftertaste.features.dataset import Texts
from aftertaste.features.ids import Labels
from aftertaste.learners.base import Learner
from aftertaste.learners.baselines import MostCommon
from aftertaste.learners.text.naive_bayes import NaiveBayes
from aftertaste.learners.text.svm import Svm
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment, ScoredFit
from aftertaste.studies.text.classifiers import BASELINE, PAPER_BAYES
from aftertaste.studies.text.name_masking import without_own_words
from aftertaste.studies.text.score_figures import accuracy_ranking, confusion_chart
from aftertaste.studies.text.typical import typical_words
from aftertaste.text.tokens import tokenize
from aftertaste.validation.classes import Classes
from aftertaste.validation.splits import hold_out

SEASONS = ["winter", "spring", "summer", "autumn"]
BEER_STYLES = {"lager": "lager", "IPA": "ipa|india pale ale", "stout": "stout"}
_FEWEST_OF_STYLE = 10


def seasons(context: Context) -> Findings:
    experiment = Experiment.of(context)
    experiment = experiment.take(experiment.features.notnull("time"))
    month = experiment.table["time"].dt.month().to_numpy().astype(int)
    labels = (month + 6 * context.southern) % 12 // 3
    if len(np.unique(labels)) < 2:
        raise Unsuited("All reviews are from the same season.")
    learners = {BASELINE: MostCommon(), "naive Bayes": PAPER_BAYES, "linear SVM": Svm()}
    runs = _classify(experiment, labels, SEASONS, learners)
    best = _best(runs)
    title = f"Text tells the season of {runs[best].accuracy:.0%} of reviews"
    months = f"December to February is {SEASONS[2 * context.southern]}."
    return Findings(
        f"Naive Bayes with a reduced vocabulary names the season of "
        f"{runs['naive Bayes'].accuracy:.1%} of reviews and the SVM of "
        f"{runs['linear SVM'].accuracy:.1%}, against {runs[BASELINE].accuracy:.1%} for the "
        "most common season.",
        [
            accuracy_ranking(title, runs, f"{months} {experiment.note}"),
            confusion_chart(f"{title}, by {best}", runs[best], "season", SEASONS),
            typical_words("season", experiment.features, labels, SEASONS),
        ],
    )


def styles(context: Context) -> Findings:
    experiment = Experiment.of(context)
    names, labels = style_groups(experiment.features.labels("style"))
    experiment, labels = experiment.take(labels >= 0), labels[labels >= 0]
    hidden = _style_words(names)
    learners = {
        BASELINE: MostCommon(),
        "naive Bayes": NaiveBayes(without_words=hidden),
        "linear SVM": Svm(without_words=hidden),
    }
    setups = {"as in the paper": experiment}
    with suppress(InputError):  # There are no items, or nearly all reviews are of one.
        setups["on new items with names masked"] = _without_names(experiment)
    findings: list[str] = []
    figures: list[Table | Chart] = []
    for setup, each in setups.items():
        runs = _classify(each, labels, names, learners)
        best = _best(runs)
        title = f"Text tells the style of {runs[best].accuracy:.1%} of reviews, {setup}"
        findings.append(f"{runs[best].accuracy:.1%} {setup} ({best})")
        figures += [
            accuracy_ranking(title, runs, f"Removed: {', '.join(hidden)}. {each.note}"),
            confusion_chart(f"{title}, by {best}", runs[best], "style", names),
            typical_words(
                "style", each.features, labels, names, f"Set up {setup}.", without_words=hidden
            ),
        ]
    return Findings(
        f"Telling {', '.join(names[:-1])} and {names[-1]} apart, with those words removed, the "
        f"best accuracy is {', and '.join(findings)}.",
        figures,
    )


def style_groups(styles: Labels) -> tuple[list[str], Ints]:
    """The paper's three if the data have them, or the three most common. Other rows get -1."""
    matches = np.array(
        [
            [bool(re.search(rf"\b({words})s?\b", name, re.IGNORECASE)) for name in styles.names]
            + [False]
            for words in BEER_STYLES.values()
        ]
    )
    labels = np.where(matches.sum(axis=0) == 1, matches.argmax(axis=0), -1)[styles.codes]
    if np.bincount(labels[labels >= 0], minlength=3).min() >= _FEWEST_OF_STYLE:
        return list(BEER_STYLES), labels
    counts = Counter(styles.codes[styles.codes >= 0].tolist()).most_common(3)
    common = [code for code, count in counts if count >= _FEWEST_OF_STYLE]
    if len(common) < 2:
        raise Unsuited(f"It needs two styles with {_FEWEST_OF_STYLE} reviews or more.")
    labels = np.select([styles.codes == code for code in common], range(len(common)), -1)
    return [styles.names[code] for code in common], labels


def _style_words(names: list[str]) -> tuple[str, ...]:
    words = tokenize(pl.Series(names)).words
    return tuple(word + end for word in words if word.isalnum() for end in ("", "s", "'s"))


def _without_names(experiment: Experiment) -> Experiment:
    """Whole items are held out, and each review loses the words of its item, maker and style."""
    table, share = experiment.table, max(float(experiment.is_test.mean()), 0.1)
    is_test = hold_out(experiment.features, share, experiment.context.seed, "item")
    naming = [name for name in ("item", *LABEL_FACTS) if name in table.columns]
    names = table.select(pl.concat_str(naming, separator=" ", ignore_nulls=True)).to_series()
    texts = Texts(table["text"])
    texts.corpus = without_own_words(experiment.features.corpus, tokenize(names))
    features = replace(experiment.features, texts=texts, text_rows=None)
    return replace(experiment, data=replace(experiment.data, features=features), is_test=is_test)


def _classify(
    experiment: Experiment, labels: Ints, names: list[str], learners: dict[str, Learner]
) -> dict[str, ScoredFit]:
    """Run the learners with `labels` in place of the ratings."""
    codes = np.arange(len(names), dtype=float)
    data = replace(experiment.data, ratings=labels.astype(float), classes=Classes(codes, codes))
    return replace(experiment, data=data).run_all(learners)


def _best(runs: dict[str, ScoredFit]) -> str:
    return max(runs.keys() - {BASELINE}, key=lambda name: (runs[name].accuracy, name))
