"""Errors as the paper gives them: with each rating divided by the top of its scale."""

from aftertaste._core.figures import Cell
from aftertaste.studies.context import Context

ERROR_COLUMNS = ["MSE", "MSE on the paper's scale"]
SCALE_NOTE = "The paper divides each rating by the top of its scale, so that 14/20 is 0.7."


def scale_top(context: Context) -> float:
    return context.scale.high or 1


def both_scales(context: Context, mse: float) -> list[Cell]:
    # Errors on the paper's scale differ in the fifth decimal, which a table would round away.
    return [f"{mse:.4f}", f"{mse / scale_top(context) ** 2:.5f}"]
