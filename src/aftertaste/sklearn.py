"""Estimators for scikit-learn pipelines."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from aftertaste._core.arrays import Array, Floats
from aftertaste._core.options import with_options
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextOptions, TextVectorizer
from aftertaste.io import as_frame, clean_text
from aftertaste.learners.registry import DEFAULT
from aftertaste.model.train import train

__all__ = ["RatingRegressor", "ReviewVectorizer"]

_TARGET = "target of fit"


class ReviewVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Texts to a sparse float32 matrix, by default tf-idf of words and word pairs.

    Parameters
    ----------
    ngrams, weighting, min_reviews, max_terms, punctuation, stop_words, lemmas, stems
        The text options of the same names.
    options : dict, optional
        Any other text options.

    Examples
    --------
    >>> from aftertaste.sklearn import ReviewVectorizer
    >>> ReviewVectorizer().fit(["Good beer", "Bad beer"]).get_feature_names_out().tolist()
    ['beer']
    """

    def __init__(
        self,
        *,
        ngrams: tuple[int, int] = TextOptions.ngrams,
        weighting: str = TextOptions.weighting,
        min_reviews: int = TextOptions.min_reviews,
        max_terms: int = TextOptions.max_terms,
        punctuation: bool = TextOptions.punctuation,
        stop_words: bool = False,
        lemmas: bool = False,
        stems: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.ngrams = ngrams
        self.weighting = weighting
        self.min_reviews = min_reviews
        self.max_terms = max_terms
        self.punctuation = punctuation
        self.stop_words = stop_words
        self.lemmas = lemmas
        self.stems = stems
        self.options = options

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        given = self.get_params()
        others = given.pop("options") or {}
        options = with_options(TextOptions, given | dict(others), type(self).__name__)
        self.encoder_, matrix = TextVectorizer.fit(_text_rows(X), options)
        return matrix.to_scipy()

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.encoder_.transform(_text_rows(X)).to_scipy()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(self.encoder_.names(), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class RatingRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Any Aftertaste model. `X` is texts, or a frame with the columns of a reviews file.

    Parameters
    ----------
    model : str
        The learner's name.
    alpha : float, optional
        Its penalty, if it has one.
    seed : int
    options : dict, optional
        More keywords for `train`: the learner's options, and those of reading.

    Attributes
    ----------
    model_ : Model
        The fitted model.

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

    def fit(self, X: Any, y: Any) -> Self:
        rows, target = _frame(X), np.asarray(y, float).ravel()
        if len(target) != rows.height or not np.isfinite(target).all():
            raise InputError(
                f"y must hold a finite rating for each of the {rows.height} rows of X."
            )
        options = dict(self.options or {})
        options |= {} if self.alpha is None else {"alpha": self.alpha}
        # The caller's ratings are all meant, so none is taken for a stray value.
        spans = target.min(initial=np.inf) < target.max(initial=-np.inf)
        options.setdefault("scale", (float(target.min()), float(target.max())) if spans else None)
        rated = rows.with_columns(pl.Series(_TARGET, target))
        self.model_ = train(rated, self.model, holdout=0, seed=self.seed, rating=_TARGET, **options)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.model_.predict(_frame(X))["prediction"].to_numpy(writable=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def _frame(rows: Any) -> pl.DataFrame:
    return as_frame(rows) if hasattr(rows, "columns") else pl.DataFrame({"text": _texts(rows)})


def _texts(given: Any) -> pl.Series:
    if hasattr(given, "columns"):
        frame = as_frame(given)
        if frame.width != 1 and "text" not in frame.columns:
            raise InputError("Give one column of texts, or a frame with a column named text.")
        given = frame.to_series() if frame.width == 1 else frame["text"]
    if isinstance(given, pl.Series):
        return given.cast(pl.String)
    if isinstance(given, np.ndarray) and given.shape[1:] == (1,):
        given = given[:, 0]
    if isinstance(given, str) or getattr(given, "ndim", 1) != 1:
        raise InputError("Give a list of texts, one for each review.")
    return pl.Series(list(map(_text, given)), dtype=pl.String)


def _text(value: object) -> str | None:
    if isinstance(value, str):
        return value
    # pandas marks a missing text with NaN or NA.
    if str(value) not in ("None", "nan", "<NA>"):
        raise InputError(f"Give a list of texts. {value!r:.60} is not one.")
    return None


def _text_rows(given: Any) -> Dataset:
    return Dataset.of(pl.DataFrame({"text": clean_text(_texts(given))}), Schema())
