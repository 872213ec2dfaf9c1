"""Figures that several text studies draw."""

from collections.abc import Mapping

import numpy as np

from aftertaste._core.figures import Cell, Chart, Series, Table
from aftertaste.studies.experiment import Scored
from aftertaste.studies.verdicts import (
    accuracy_table,
)


def accuracy_ranking(title: str, runs: Mapping[str, Scored], note: str) -> Chart:
    """With 95% intervals."""
    shares, rows = np.array([(run.accuracy, run.scores.rows) for run in runs.values()]).T
    margins = 1.96 * np.sqrt(shares * (1 - shares) / rows)
    ends = (shares - margins).clip(0).tolist(), (shares + margins).clip(max=1).tolist()
    series = Series("accuracy", shares.tolist(), *ends)
    return Chart("ranking", title, "model", "accuracy", list(runs), [series], note=note)


def r2_ranking(title: str, x_label: str, runs: Mapping[str, Scored], note: str = "") -> Chart:
    each = [run.scores.r2 for run in runs.values()]
    series = Series("R²", [r.value for r in each], [r.low for r in each], [r.high for r in each])
    return Chart("ranking", title, x_label, "R²", list(runs), [series], note=note)


def class_table(
    title: str, runs: Mapping[str, Scored], note: str = "", **extra: list[Cell]
) -> Table:
    """For classes of ratings, which have an order."""
    near: list[Cell] = [run.scores.by_class.within_one for run in runs.values()]
    return accuracy_table(title, runs, note, {"within one class": near, **extra})


def confusion_chart(title: str, run: Scored, what: str, classes: list[str]) -> Chart:
    """Classes that no test row has or is given are left out."""
    counts = np.array(run.scores.by_class.confusion)
    used = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    names = [classes[position] for position in used]
    rows = [Series(n, row) for n, row in zip(names, counts[used][:, used].tolist(), strict=True)]
    return Chart("heatmap", title, f"predicted {what}", f"true {what}", names, rows)
