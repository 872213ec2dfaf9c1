"""Figures that several text studies draw."""

from collections.abc import Mapping

import numpy as np

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.studies.experiment import ScoredFit
from aftertaste.validation.metrics import ClassScores


def best_by_accuracy(runs: Mapping[str, ScoredFit]) -> str:
    return max(runs, key=lambda name: runs[name].accuracy)


def best_by_r2(runs: Mapping[str, ScoredFit]) -> str:
    return max(runs, key=lambda name: runs[name].r2)


def accuracy_ranking(title: str, hits: Mapping[str, float], rows: int, note: str = "") -> Chart:
    """With 95% intervals, for `rows` test rows."""
    shares = np.array(list(hits.values()))
    margins = 1.96 * np.sqrt(shares * (1 - shares) / rows)
    ends = (shares - margins).clip(0).tolist(), (shares + margins).clip(max=1).tolist()
    series = Series("accuracy", shares.tolist(), *ends)
    return Chart("ranking", title, "model", "accuracy", list(hits), [series], note=note)


def r2_ranking(title: str, x_label: str, runs: Mapping[str, ScoredFit], note: str = "") -> Chart:
    each = [run.scores.r2 for run in runs.values()]
    series = Series("R²", [r.value for r in each], [r.low for r in each], [r.high for r in each])
    return Chart("ranking", title, x_label, "R²", list(runs), [series], note=note)


def score_table(title: str, runs: Mapping[str, ScoredFit], note: str = "") -> Table:
    rows: list[list[Cell]] = [
        [name, t.scores.mse.value, t.r2, t.accuracy, t.scores.by_class.within_one, t.tuned]
        for name, t in runs.items()
    ]
    return Table(title, ["model", "MSE", "R²", "accuracy", "within one class", "tuned"], rows, note)


def confusion_chart(title: str, scores: ClassScores, what: str = "class") -> Chart:
    """Classes that no test row has or is given are left out."""
    counts = np.array(scores.confusion)
    used = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    names = [scores.classes[position] for position in used]
    rows = [Series(n, row) for n, row in zip(names, counts[used][:, used].tolist(), strict=True)]
    return Chart("heatmap", title, f"predicted {what}", f"true {what}", names, rows)
