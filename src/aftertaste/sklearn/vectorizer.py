"""Texts to a sparse matrix."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from aftertaste._core.arrays import Array
from aftertaste._core.options import with_options
from aftertaste.data.schema import Schema
from aftertaste.features.dataset import Dataset
from aftertaste.features.vectorizer import TextOptions, TextVectorizer
from aftertaste.io import clean_text
from aftertaste.sklearn.arguments import DataError, text_column
from aftertaste.sklearn.base import ReviewEstimator
from aftertaste.text.privacy import mask_contacts


class ReviewVectorizer(TransformerMixin, ReviewEstimator):  # type: ignore[misc]
    """Texts to a sparse float32 matrix, by default tf-idf of words and word pairs.

    E-mail addresses, phone numbers and order numbers are masked first, so none becomes a term.

    Parameters
    ----------
    ngrams, weighting, min_reviews, max_terms, punctuation, stop_words, lemmas, stems
        The text options of the same names.
    options : dict, optional
        Any other text options. A search can set one as "options__NAME".

    Attributes
    ----------
    n_features_in_ : int
        The columns of X, and 1 for a list of texts.
    feature_names_in_ : numpy.ndarray
        Their names, if X had any.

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
        """Learn the terms of `X`: texts, or a frame with one column or one named text."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit` and `transform` in one pass over `X`."""
        given = self.get_params(deep=False)
        others = given.pop("options") or {}
        options = with_options(TextOptions, given | dict(others), type(self).__name__)
        self.encoder_, matrix = TextVectorizer.fit(_masked(self._rows_to_fit(X)), options)
        return matrix.to_scipy()

    def transform(self, X: Any) -> Any:
        """A row for each text of `X`, and a column for each term."""
        check_is_fitted(self, "encoder_")
        names = list(getattr(self, "feature_names_in_", ()))
        column = names if len(names) == 1 else ["text"]
        rows = self._rows_like_fit(X, column)
        rows = rows[column] if column[0] in rows.columns else rows
        return self.encoder_.transform(_masked(rows)).to_scipy()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The terms. `input_features`, if given, is checked against what `fit` saw."""
        check_is_fitted(self, "encoder_")
        names = getattr(self, "feature_names_in_", None)
        if not (input_features is None or names is None or np.array_equal(names, input_features)):
            raise DataError("input_features is not equal to feature_names_in_.")
        return np.array(self.encoder_.names(), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def _masked(rows: pl.DataFrame) -> Dataset:
    texts = mask_contacts(clean_text(text_column(rows)))
    return Dataset.of(pl.DataFrame({"text": texts}), Schema())
