"""Several data sets side by side."""

from dataclasses import astuple
from itertools import combinations

from aftertaste._core.caller import for_caller
from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.learners.baselines import MostCommon
from aftertaste.learners.text.ridge import Ridge
from aftertaste.studies.context import Context, Findings, Unsuited
from aftertaste.studies.experiment import Experiment
from aftertaste.studies.text.classifiers import BASELINE, run_bayes_variants
from aftertaste.studies.text.strongest_words import SHOWN, strongest_words

_COMPARED = 100


def compare(context: Context) -> Findings:
    if not context.others:
        raise Unsuited(
            "It needs another data set, as in "
            + for_caller(
                command_line="`study --compare beer.csv wine.csv`.",
                python='`study("beer.csv", compare=["wine.csv"])`.',
            )
        )
    experiments = {each.name: _experiment(each) for each in (context, *context.others)}
    ridge = {name: each.run(Ridge()) for name, each in experiments.items()}
    rows: list[list[Cell]] = [
        [name, len(each.is_test), len(each.data.classes), run.mse, *astuple(run.scores.r2)]
        for (name, each), run in zip(experiments.items(), ridge.values(), strict=True)
    ]
    note = " ".join(f"{name}: {each.sampled}" for name, each in experiments.items() if each.sampled)
    note = f"Each MSE is in its own scale's units; R² can be compared. {note}".strip()
    easiest = max(ridge, key=lambda name: ridge[name].r2)
    lead = f"Text explains ratings best in {easiest} (R² {ridge[easiest].r2:.3f})"
    # Sets share no rows to pair, so the intervals themselves must lie apart.
    if sum(run.scores.r2.high >= ridge[easiest].scores.r2.low for run in ridge.values()) > 1:
        lead = f"No set's ratings are clearly the best explained (R² up to {ridge[easiest].r2:.3f})"
    words, shared = _word_tables(experiments)
    return Findings(
        f"{lead}. Of each set's "
        f"{_COMPARED} strongest words either way, all sets share {shared['positive']} positive "
        f"and {shared['negative']} negative ones.",
        [
            Table(
                "Ridge on each set",
                ["data", "reviews", "classes", "MSE", "R²", "low", "high"],
                rows,
                note,
            ),
            _accuracies(experiments),
            *words,
        ],
    )


def _experiment(context: Context) -> Experiment:
    if not context.features.any_present("text"):
        raise Unsuited(f"{context.name} has no review text.")
    return Experiment.of(context)


def _accuracies(experiments: dict[str, Experiment]) -> Chart:
    series = []
    for name, experiment in experiments.items():
        variants = {f"Bayes, {kind}": run for kind, run in run_bayes_variants(experiment).items()}
        baseline, ridge = experiment.run(MostCommon()), experiment.run(Ridge())
        runs = {BASELINE: baseline, **variants, "ridge": ridge}
        hits = [run.accuracy for run in runs.values()]
        series.append(Series(name, list(hits)))
    return Chart("ranking", "Accuracy on each set", "model", "accuracy", list(runs), series)


def _word_tables(experiments: dict[str, Experiment]) -> tuple[list[Table], dict[str, int]]:
    """A table for each sign, and how many words all the sets share."""
    extremes = {name: strongest_words(each, _COMPARED) for name, each in experiments.items()}
    tables, shared = [], {}
    for sign in "positive", "negative":
        words = {name: each.terms(getattr(each, sign)) for name, each in extremes.items()}
        groups = {"all sets": list(words)}
        if len(words) > 2:
            groups |= {" and ".join(pair): list(pair) for pair in combinations(words, 2)}
        groups |= {f"only {name}": [name] for name in words}
        found = {label: _in_just(names, words) for label, names in groups.items()}
        rows: list[list[Cell]] = [[k, len(v), ", ".join(v[:SHOWN])] for k, v in found.items()]
        shared[sign] = len(found["all sets"])
        title = f"The {_COMPARED} most {sign} words of each set"
        tables.append(Table(title, ["found in", "words", "the strongest"], rows))
    return tables, shared


def _in_just(names: list[str], words: dict[str, list[str]]) -> list[str]:
    """The words that these sets have and no other does."""
    return [w for w in words[names[0]] if [n for n in words if w in words[n]] == names]
