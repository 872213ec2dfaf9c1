"""What scikit-learn passes as X, y and sample_weight."""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.utils.validation import column_or_1d

from aftertaste._core.arrays import Floats
from aftertaste.errors import InputError
from aftertaste.io import are_dicts, as_frame


class DataError(InputError, ValueError):
    """scikit-learn and its users expect a `ValueError` for bad data."""


def is_table(X: Any) -> bool:
    return hasattr(X, "columns") or hasattr(X, "schema") or are_dicts(X)


def as_rows(X: Any) -> pl.DataFrame:
    """A table as it is, or texts as a column named text."""
    return as_frame(X) if is_table(X) else pl.DataFrame({"text": _listed_texts(X)})


def text_column(rows: pl.DataFrame) -> pl.Series:
    if rows.width != 1 and "text" not in rows.columns:
        raise DataError("Give one column of texts, or a frame with a column named text.")
    return (rows.to_series() if rows.width == 1 else rows["text"]).cast(pl.String)


def _listed_texts(given: Any) -> pl.Series:
    if isinstance(given, pl.Series):
        return given.cast(pl.String)
    if issparse(given):
        raise DataError("Give a list of texts. A sparse matrix is not supported.")
    if hasattr(given, "to_pylist"):
        given = given.to_pylist()
    elif hasattr(given, "__array__"):
        given = np.asarray(given)
        given = given[:, 0] if given.shape[1:] == (1,) else given
    if isinstance(given, str) or getattr(given, "ndim", 1) != 1:
        raise DataError("Give a list of texts, one for each review.")
    return pl.Series(list(map(_text, given)), dtype=pl.String)


def _text(value: object) -> str | None:
    if isinstance(value, str):
        return str(value)
    # pandas marks a missing text with NaN or NA.
    if str(value) not in ("None", "nan", "<NA>"):
        raise DataError(f"Give a list of texts. {value!r:.60} is not one.")
    return None


def as_ratings(y: Any, rows: int) -> Floats:
    if y is None:
        raise DataError("This estimator requires y to be passed, but the target y is None.")
    ratings = np.asarray(column_or_1d(y, warn=True), float)
    if len(ratings) != rows or not np.isfinite(ratings).all():
        raise DataError(f"y must hold a finite rating for each of the {rows} rows of X.")
    return ratings


def as_weights(sample_weight: Any, rows: int) -> Floats:
    weights = np.asarray(1 if sample_weight is None else sample_weight, float)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise DataError(f"sample_weight must hold a weight of 0 or more for each of {rows} rows.")
    if rows and not weights.any():
        raise DataError("Every sample weight is zero, which leaves nothing to learn from.")
    return weights
