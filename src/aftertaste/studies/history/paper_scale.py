"""Errors as the paper gives them: with each rating divided by the top of its scale."""

from collections.abc import Mapping

from aftertaste._core.figures import Table
from aftertaste.studies.context import Context
from aftertaste.studies.experiment import Scored
from aftertaste.studies.verdicts import (
    error_table,
)

SCALE_NOTE = "The paper divides each rating by the top of its scale, so that 14/20 is 0.7."


def scale_top(context: Context) -> float:
    return context.scale.high or 1


def table_on_both_scales(
    context: Context, title: str, runs: Mapping[str, Scored], note: str = ""
) -> Table:
    papers = {
        "MSE on the paper's scale": [run.mse / scale_top(context) ** 2 for run in runs.values()]
    }
    return error_table(title, runs, f"{SCALE_NOTE} {note}".strip(), papers)
