"""Figures that several text studies draw."""

from collections.abc import Mapping

import numpy as np

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.studies.text.lab import Trial
from aftertaste.validation.metrics import ClassScores


def best_by_accuracy(trials: Mapping[str, Trial]) -> str:
    return max(trials, key=lambda name: trials[name].accuracy)


def best_by_r2(trials: Mapping[str, Trial]) -> str:
    return max(trials, key=lambda name: trials[name].r2)


def accuracy_ranking(title: str, hits: Mapping[str, float], rows: int, note: str = "") -> Chart:
    """With 95% intervals, for `rows` test rows."""
    shares = np.array(list(hits.values()))
    margins = 1.96 * np.sqrt(shares * (1 - shares) / rows)
    ends = (shares - margins).clip(0).tolist(), (shares + margins).clip(max=1).tolist()
    series = Series("accuracy", shares.tolist(), *ends)
    return Chart("ranking", title, "model", "accuracy", list(hits), [series], note=note)


def r2_ranking(title: str, x_label: str, trials: Mapping[str, Trial], note: str = "") -> Chart:
    each = [trial.scores.r2 for trial in trials.values()]
    series = Series("R²", [r.value for r in each], [r.low for r in each], [r.high for r in each])
    return Chart("ranking", title, x_label, "R²", list(trials), [series], note=note)


def score_table(title: str, trials: Mapping[str, Trial], note: str = "") -> Table:
    rows: list[list[Cell]] = [
        [name, t.scores.mse.value, t.r2, t.accuracy, t.scores.by_class.within_one, t.chosen]
        for name, t in trials.items()
    ]
    return Table(title, ["model", "MSE", "R²", "accuracy", "within one class", "tuned"], rows, note)


def confusion_chart(title: str, scores: ClassScores, what: str = "class") -> Chart:
    """Classes that no test row has or is given are left out."""
    counts = np.array(scores.confusion)
    used = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    names = [scores.classes[position] for position in used]
    rows = [Series(n, row) for n, row in zip(names, counts[used][:, used].tolist(), strict=True)]
    return Chart("heatmap", title, f"predicted {what}", f"true {what}", names, rows)
