"""A model as a regressor."""

from collections.abc import Mapping
from typing import Any, Self

import polars as pl
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from aftertaste._core.arrays import Floats
from aftertaste.learners.registry import DEFAULT
from aftertaste.model.train import train
from aftertaste.sklearn.arguments import as_ratings, as_weights
from aftertaste.sklearn.base import ReviewEstimator
from aftertaste.sklearn.weights import needs_weighting, train_weighted

_TARGET = "target of fit"


class RatingRegressor(RegressorMixin, ReviewEstimator):  # type: ignore[misc]
    """Any Aftertaste model. `X` is texts, or a frame with the columns of a reviews file.

    Parameters
    ----------
    model : str
        The learner's name.
    alpha : float, optional
        Its penalty, if it has one.
    seed : int
    options : dict, optional
        More keywords for `train`: the learner's options, and those of reading. A search can set
        one as "options__NAME".

    Attributes
    ----------
    model_ : Model
        The fitted model.
    n_features_in_ : int
        The columns of X, and 1 for a list of texts.
    feature_names_in_ : numpy.ndarray
        Their names, if X had any.

    Examples
    --------
    >>> from aftertaste.sklearn import RatingRegressor
    >>> regressor = RatingRegressor("ridge").fit(["Good beer", "Bad beer"] * 10, [5, 1] * 10)
    >>> regressor.predict(["Good"]).item() > 3
    True
    """

    def __init__(
        self,
        model: str = DEFAULT,
        *,
        alpha: float | None = None,
        seed: int = 0,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self.alpha = alpha
        self.seed = seed
        self.options = options

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on every row.

        Parameters
        ----------
        X : list of str, frame or list of dicts
        y : array of float
        sample_weight : array of float, optional
            Every model leaves out the rows of weight 0. Only "ridge" takes other unequal weights:
            they weigh its squared errors, as in scikit-learn's `Ridge`, and not its choice of
            terms or of `alpha`. Other models refuse them.

        Returns
        -------
        RatingRegressor
        """
        rows = self._rows_to_fit(X)
        ratings, weights = as_ratings(y, rows.height), as_weights(sample_weight, rows.height)
        rated = rows.with_columns(pl.Series(_TARGET, ratings)).filter(weights > 0)
        ratings, weights = ratings[weights > 0], weights[weights > 0]
        options: dict[str, Any] = {"holdout": 0, "seed": self.seed, **(self.options or {})}
        options["rating"] = _TARGET
        options |= {} if self.alpha is None else {"alpha": self.alpha}
        # The caller's ratings are all meant, so none is taken for a stray value.
        low, high = float(ratings.min()), float(ratings.max())
        options.setdefault("scale", (low, high) if low < high else None)
        if needs_weighting(self.model, weights):
            self.model_ = train_weighted(rated, weights, options)
        else:
            self.model_ = train(rated, self.model, **options)
        return self

    def predict(self, X: Any) -> Floats:
        """A rating for each row of `X`. A frame needs every column that the model learned from."""
        check_is_fitted(self, "model_")
        used = [column for columns in self.model_.schema.sources.values() for column in columns]
        rows = self._rows_like_fit(X, used)
        return self.model_.predict(rows)["prediction"].to_numpy(writable=True)
