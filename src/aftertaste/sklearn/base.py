"""The conventions that both estimators keep."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator

from aftertaste._core.wording import quoted
from aftertaste.sklearn.arguments import DataError, as_rows, is_table

_NESTED = "options__"


class ReviewEstimator(BaseEstimator):  # type: ignore[misc]
    """Each key of `options` is a parameter too, as in "options__min_reviews"."""

    options: Mapping[str, Any] | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        options = self.options if deep and isinstance(self.options, Mapping) else {}
        return {**super().get_params(deep), **{_NESTED + k: v for k, v in options.items()}}

    def set_params(self, **params: Any) -> Self:
        nested = {k.removeprefix(_NESTED): v for k, v in params.items() if k.startswith(_NESTED)}
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(_NESTED)})
        if nested:
            self.options = {**(self.options or {}), **nested}
        return self

    def _rows_to_fit(self, X: Any) -> pl.DataFrame:
        rows = as_rows(X)
        if not rows.height:
            raise DataError("X has 0 samples. Give a text or a row for each review.")
        # An index that pandas names is read as a column, and is no feature to scikit-learn.
        names = list(X.columns) if hasattr(X, "iloc") and is_table(X) else rows.columns
        self.n_features_in_ = len(names)
        if is_table(X) and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return rows

    def _rows_like_fit(self, X: Any, needed: list[str]) -> pl.DataFrame:
        """Columns go by name, so their order and any others do not matter."""
        rows = as_rows(X)
        if is_table(X) and hasattr(self, "feature_names_in_"):
            missing = [n for n in needed if n in self.feature_names_in_ and n not in rows.columns]
            if missing:
                raise DataError(
                    "The feature names should match those that were passed during fit. "
                    f"X lacks {quoted(missing)}. Fill a column with nulls if it is unknown."
                )
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        # An array holds texts, which may be missing. Several columns need names, so a frame.
        inputs.one_d_array, inputs.two_d_array = True, False
        inputs.string = inputs.dict = inputs.allow_nan = True
        return tags
