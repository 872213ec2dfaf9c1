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
from aftertaste.studies.verdicts import (
    accuracy_table,
    against,
    by_accuracy,
    gain,
)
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
    bayes, baseline = runs["naive Bayes"], runs[BASELINE]
    months = f"December to February is {SEASONS[2 * context.southern]}."
    return Findings(
        f"{_headline(runs, 'season')}. The paper's naive Bayes gets {bayes.accuracy:.1%}, "
        f"{against(bayes, baseline, accuracy=True)} guessing the most common season.",
        [
            *_figures(runs, "season", SEASONS, "", f"{months} {experiment.note}"),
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
    setups = {"in the paper's set-up": experiment}
    with suppress(InputError):  # There are no items, or nearly all reviews are of one.
        setups["on new items with names masked"] = _without_names(experiment)
    findings: list[str] = []
    figures: list[Table | Chart] = []
    for setup, each in setups.items():
        runs = _classify(each, labels, names, learners)
        findings.append(f"{_headline(runs, 'style')}, {setup}.")
        figures += [
            *_figures(
                runs, "style", names, f", {setup}", f"Removed: {', '.join(hidden)}. {each.note}"
            ),
            typical_words(
                "style", each.features, labels, names, f"Set up {setup}.", without_words=hidden
            ),
        ]
    return Findings(
        f"The styles are {', '.join(names[:-1])} and {names[-1]}, and those words are removed. "
        + " ".join(findings),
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
    data = replace(experiment.data, features=features)
    return replace(experiment, data=data, is_test=is_test, split_by="item")


def _classify(
    experiment: Experiment, labels: Ints, names: list[str], learners: dict[str, Learner]
) -> dict[str, ScoredFit]:
    """Run the learners with `labels` in place of the ratings."""
    codes = np.arange(len(names), dtype=float)
    data = replace(experiment.data, ratings=labels.astype(float), classes=Classes(codes, codes))
    return replace(experiment, data=data).run_all(learners)


def _leader(runs: dict[str, ScoredFit]) -> str:
    return by_accuracy({name: run for name, run in runs.items() if name != BASELINE}).best


def _headline(runs: dict[str, ScoredFit], what: str) -> str:
    top, baseline = runs[_leader(runs)], runs[BASELINE]
    shares = f"{top.accuracy:.1%} of reviews, against {baseline.accuracy:.1%} by guessing"
    if gain(top, baseline, accuracy=True) > 0:
        return f"Text tells the {what} of {shares}"
    return f"Text does not clearly tell the {what}: it is right for {shares}"


def _figures(
    runs: dict[str, ScoredFit], what: str, names: list[str], setup: str, note: str
) -> list[Table | Chart]:
    leader = _leader(runs)
    return [
        accuracy_ranking(_headline(runs, what) + setup, runs, note),
        accuracy_table(f"Accuracy of each model{setup}", runs),
        confusion_chart(f"What {leader} takes each {what} for{setup}", runs[leader], what, names),
    ]
