"""Error against how much is known of the user and of the item."""

import numpy as np
import polars as pl

from aftertaste._core.figures import Chart, Section, Series, Skipped, Table
from aftertaste._core.wording import evidence_words, points
from aftertaste.evaluation.results import Evaluation
from aftertaste.reports.sections.accuracy import held_out_predictions

_STARTS = (1, 2, 5, 10, 30, 100, 300)
_BANDS = ("1", "2–4", "5–9", "10–29", "30–99", "100–299", "300+")
_SIZEABLE = 30
_TITLE = "Error by user and item activity"


def activity_section(evaluation: Evaluation, table: pl.DataFrame | None) -> Section | Skipped:
    """`table` holds the rated reviews that the evaluation's rows point into."""
    if evaluation.on_test_file:
        return Skipped("activity", _TITLE, "The model was scored on a separate test set.")
    if table is None:
        return Skipped("activity", _TITLE, "The reviews were not given: pass reviews=.")
    entry = evaluation.headline.entries[0]
    held_out = held_out_predictions(evaluation, entry)
    roles = [role for role in ("user", "item") if role in table.columns]
    charts: list[Table | Chart] = [
        chart for role in roles if (chart := _chart(held_out, table, role))
    ]
    if not charts:
        alike = "Users and items do not differ enough in their number of reviews."
        return Skipped("activity", _TITLE, alike if roles else "There is no user or item column.")
    finding = (
        f"The error from {evidence_words(entry.evidence)}, against the number of reviews that the "
        "file has of each reviewer and item."
    )
    return Section("activity", "Where the model errs", finding, charts)


def _chart(held_out: pl.DataFrame, table: pl.DataFrame, role: str) -> Chart | None:
    sizes = table.select(pl.col(role).count().over(role))[role].gather(held_out["row"])
    band = pl.Series("band", np.searchsorted(_STARTS, sizes.to_numpy(), side="right") - 1)
    squares = (pl.col("prediction") - pl.col("rating")) ** 2
    bands = (
        held_out.group_by(band)
        .agg(mse=squares.mean(), deviation=squares.std().fill_null(0), reviews=pl.n_unique("row"))
        .filter(pl.col("band") >= 0, pl.col("reviews") >= 5)
        .sort("band")
    )
    if bands.height < 2:
        return None
    mse, counts = bands["mse"].to_numpy(), bands["reviews"].to_numpy()
    margin = 1.96 * bands["deviation"].to_numpy() / np.sqrt(counts)
    error, low, high = np.sqrt(np.maximum([mse, mse - margin, mse + margin], 0)).tolist()
    labels = [_BANDS[each] for each in bands["band"]]
    sizeable = np.flatnonzero(counts >= _SIZEABLE)
    first, last = (sizeable[0], sizeable[-1]) if len(sizeable) > 1 else (0, len(mse) - 1)
    if abs(mse[first] - mse[last]) > np.hypot(margin[first], margin[last]):
        title = (
            f"Error {'falls' if mse[last] < mse[first] else 'rises'} from {points(error[first])} "
            f"for {role}s with few reviews to {points(error[last])} for those with many"
        )
    else:
        title = f"Error is much the same for {role}s with few reviews and with many"
    x_label = f"Reviews {'by' if role == 'user' else 'of'} the {role}"
    line = Series("RMSE", error, low, high)
    note = "The band is a 95% interval."
    return Chart(
        "lines", title, x_label, "RMSE, in rating points", labels, [line], counts.tolist(), note
    )
