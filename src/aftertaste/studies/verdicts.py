"""What may be said of models that were scored on the same rows, and of groups of ratings."""

from collections.abc import Mapping, Sequence

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.figures import Cell, Table
from aftertaste.studies.experiment import Scored
from aftertaste.validation.metrics import Estimate
from aftertaste.validation.paired import (
    PairedComparison,
    compare_paired,
    is_clear,
    paired_difference,
)

DIFFERENCE_COLUMNS = ["difference", "low", "high"]
_MOST_NAMED = 2


def by_error(runs: Mapping[str, Scored]) -> PairedComparison:
    units = next(iter(runs.values())).units
    return compare_paired({name: run.errors for name, run in runs.items()}, units)


def by_accuracy(runs: Mapping[str, Scored]) -> PairedComparison:
    hits, units = {name: run.hits for name, run in runs.items()}, next(iter(runs.values())).units
    return compare_paired(hits, units, higher_is_better=True)


def verdict(comparison: PairedComparison) -> str:
    """A sentence, less its full stop, that names a winner only if there is one."""
    if comparison.winner:
        return f"The clear best is “{comparison.winner}”"
    tied = comparison.tied
    named = " and ".join(f"“{name}”" for name in tied)
    rivals = named if len(tied) <= _MOST_NAMED else f"{len(tied)} others"
    return f"There is no clear best: “{comparison.best}” is within chance of {rivals}"


def rise_in_error(run: Scored, other: Scored, rows: Mask | None = None) -> Estimate:
    """The MSE of `run` less that of `other`, on all test rows or on some."""
    chosen = slice(None) if rows is None else rows
    units = None if run.units is None else run.units[chosen]
    return paired_difference(run.errors[chosen], other.errors[chosen], units)


def gain(run: Scored, other: Scored, *, accuracy: bool = False, rows: Mask | None = None) -> int:
    """1 if `run` is clearly better than `other`, -1 if it is clearly worse, and otherwise 0.

    By error, on all test rows or on some; or by accuracy, on all.
    """
    lead = (
        paired_difference(run.hits, other.hits, run.units)
        if accuracy
        else rise_in_error(other, run, rows)
    )
    return int(np.sign(lead.value)) * is_clear(lead)


def against(run: Scored, other: Scored, *, accuracy: bool = False, rows: Mask | None = None) -> str:
    """`gain` in words that the name of `other` can follow."""
    words = {1: "clearly better than", 0: "not clearly different from", -1: "clearly worse than"}
    return words[gain(run, other, accuracy=accuracy, rows=rows)]


def difference_cells(comparison: PairedComparison, name: str) -> list[Cell]:
    gap = comparison.differences[name]
    return [gap.value, *([None, None] if name == comparison.best else [gap.low, gap.high])]


def difference_note(comparison: PairedComparison, measure: str) -> str:
    how = f"Each difference is in {measure}, from the best on the same rows, with its 95% interval."
    return f"{verdict(comparison)}. {how}"


def error_table(
    title: str,
    runs: Mapping[str, Scored],
    note: str = "",
    extra: Mapping[str, Sequence[Cell]] | None = None,
) -> Table:
    """Each model's MSE and its difference from the best. `extra` has more columns, by name."""
    measures = {"MSE": [run.mse for run in runs.values()], "R²": [run.r2 for run in runs.values()]}
    return _table(title, runs, by_error(runs), {**measures, **(extra or {})}, note)


def accuracy_table(
    title: str,
    runs: Mapping[str, Scored],
    note: str = "",
    extra: Mapping[str, Sequence[Cell]] | None = None,
) -> Table:
    """As `error_table`, for the share of rows that are put in the right class."""
    measures = {"accuracy": [run.accuracy for run in runs.values()]}
    return _table(title, runs, by_accuracy(runs), {**measures, **(extra or {})}, note)


def _table(
    title: str,
    runs: Mapping[str, Scored],
    comparison: PairedComparison,
    columns: Mapping[str, Sequence[Cell]],
    note: str,
) -> Table:
    """The first of `columns` is the measure that is compared."""
    measure, *others = columns
    if any(tuned := [run.tuned for run in runs.values()]):
        columns, others = {**columns, "tuned": tuned}, [*others, "tuned"]
    rows: list[list[Cell]] = [
        [
            name,
            columns[measure][at],
            *difference_cells(comparison, name),
            *(columns[each][at] for each in others),
        ]
        for at, name in enumerate(runs)
    ]
    header = ["model", measure, *DIFFERENCE_COLUMNS, *others]
    return Table(title, header, rows, f"{difference_note(comparison, measure)} {note}".strip())


def means_differ(values: Floats, groups: Ints) -> bool:
    """Whether the groups' means differ by more than chance: one-way analysis of variance, at 5%."""
    from scipy.special import fdtrc

    codes = np.unique(groups, return_inverse=True)[1]
    means = (np.bincount(codes, values) / np.bincount(codes))[codes]
    between, within = np.sum((means - values.mean()) ** 2), np.sum((values - means) ** 2)
    freedom = codes.max(), len(values) - codes.max() - 1
    if min(freedom) < 1 or not np.ptp(values):
        return False
    return not within or bool(fdtrc(*freedom, between * freedom[1] / (within * freedom[0])) < 0.05)
