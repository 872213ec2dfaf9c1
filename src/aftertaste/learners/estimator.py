"""A scikit-learn estimator as a learner, so that it is split, calibrated and scored like ours."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats
from aftertaste._core.wording import quoted, shortened
from aftertaste.errors import OptionError
from aftertaste.features.dataset import LABELS, Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.vectorizer import TextOptions, TextVectorizer
from aftertaste.learners.base import Fitted, Learner

_MICROSECONDS_A_DAY = 86_400e6
_OF_TEXT = ("text", "tfidf")


@dataclass(frozen=True, kw_only=True)
class SklearnLearner(Learner):
    """Fits a fresh clone of `estimator` each time. `for_rows` must first settle what it is given.

    Attributes
    ----------
    columns
        "text" for a list of texts, "tfidf" for their matrix, or the names of a frame's columns.
    roles
        For each column of the frame, the clean table's name for it.
    """

    estimator: Any
    columns: str | tuple[str, ...] | None = None
    roles: dict[str, str] = field(default_factory=dict)
    evidence: Evidence = Evidence.TEXT  # type: ignore[misc]

    can_stream = can_explain = can_rank = False

    @classmethod
    def of(cls, estimator: Any, options: Mapping[str, Any]) -> "SklearnLearner":
        """`options` are `seed`, `columns` and the estimator's own parameters."""
        from sklearn.base import clone

        own, estimator = dict(options), clone(estimator, safe=False)
        seed, columns = own.pop("seed", 0), own.pop("columns", None)
        parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
        if unknown := [name for name in own if name not in parameters]:
            raise OptionError(
                f"{type(estimator).__name__} has no option {unknown[0]!r}. "
                f"It has: {quoted(['columns', *parameters])}."
            )
        unseeded = (k for k, v in parameters.items() if k.endswith("random_state") and v is None)
        if own := dict.fromkeys(unseeded, seed) | own:
            estimator.set_params(**own)
        if columns is not None and (not isinstance(columns, str) or columns not in _OF_TEXT):
            columns = (columns,) if isinstance(columns, str) else tuple(columns)
        return cls(seed=seed, estimator=estimator, columns=columns)

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return getattr(_tags(self.estimator), "estimator_type", None) == "classifier"

    def for_rows(self, features: Dataset) -> "SklearnLearner":
        """The same, with its columns chosen and checked, and its evidence following from them."""
        schema = features.schema
        present = ["text"] * features.has_column("text")
        present += [*features.label_columns, *features.number_columns]
        columns = self.columns or _usual_columns(self.estimator, present)
        if isinstance(columns, str):
            return replace(self, columns=columns)
        known = {schema.sources[n][0]: n for n in present if len(schema.sources.get(n, ())) == 1}
        known |= {name: name for name in present}
        if unknown := [name for name in columns if name not in known]:
            raise OptionError(
                f"An estimator cannot be given {unknown[0]!r}. It may have {quoted(present)}, and "
                "any other column but the rating that features= names."
            )
        roles = {name: known[name] for name in columns}
        used = [kind for kind in ~Evidence.NONE if {*kind.columns(schema)} & {*roles.values()}]
        evidence = Evidence(sum(used)) or Evidence.HISTORY
        return replace(self, columns=columns, roles=roles, evidence=evidence)

    def fit(self, features: Dataset, target: Floats) -> "FittedSklearn":
        from sklearn.base import clone

        vectorizer = None
        if self.columns == "tfidf":
            vectorizer = TextVectorizer.fit(features, TextOptions())[0]
        values, labels = np.unique(target, return_inverse=True)
        estimator = clone(self.estimator, safe=False)
        fitted = FittedSklearn(
            estimator, self.roles, vectorizer, values if self.classifies else None
        )
        with fitted.explaining_failure():
            estimator.fit(fitted.inputs(features), labels if self.classifies else target.copy())
        return fitted


@dataclass(frozen=True, eq=False)
class FittedSklearn(Fitted):
    """It has no tag, since only pickle could save the estimator."""

    estimator: Any
    roles: dict[str, str]
    vectorizer: TextVectorizer | None
    class_ratings: Floats | None

    def inputs(self, features: Dataset) -> Any:
        if self.vectorizer:
            return self.vectorizer.transform(features).to_scipy()
        if not self.roles:
            return features.text_list()
        frame = pl.DataFrame({name: _column(features, role) for name, role in self.roles.items()})
        return frame.to_pandas() if find_spec("pandas") else frame

    def predict(self, features: Dataset) -> Floats:
        """A classifier that has probabilities gives its expected rating."""
        if not len(features):
            return np.zeros(0)
        inputs, ratings = self.inputs(features), self.class_ratings
        with self.explaining_failure():
            if ratings is None:
                predicted = self.estimator.predict(inputs)
            elif hasattr(self.estimator, "predict_proba"):
                predicted = self.estimator.predict_proba(inputs) @ ratings
            else:
                predicted = ratings[self.estimator.predict(inputs)]
        values = np.asarray(predicted, np.float64).ravel()
        if len(values) != len(features) or not np.isfinite(values).all():
            raise OptionError(
                f"{type(self.estimator).__name__} must predict one finite number for every row, "
                "even for a user or item that it has not met."
            )
        return values

    @contextmanager
    def explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, KeyError) as error:
            given = "a tf-idf matrix" if self.vectorizer else "a list of texts"
            given = f"a frame of {quoted(list(self.roles))}" if self.roles else given
            raise OptionError(
                f"{type(self.estimator).__name__} failed on {given}: {shortened(str(error), 300)} "
                'To give it something else, pass (estimator, {"columns": ["user", "item"]}), or '
                '"text" or "tfidf" in place of the list.'
            ) from error


def _usual_columns(estimator: Any, present: list[str]) -> str | tuple[str, ...]:
    """What the step that meets the input asks for."""
    first = _first_step(estimator)
    if hasattr(first, "transformers"):
        lists = [[c] if isinstance(c, str) else c for *_, c in first.transformers]
        named = all(isinstance(c, list) and all(isinstance(n, str) for n in c) for c in lists)
        if not named or first.remainder != "drop":
            return tuple(present)
        return tuple(dict.fromkeys(name for names in lists for name in names))
    if "text" not in present:
        return tuple(present)
    takes = getattr(_tags(first), "input_tags", None)
    is_numeric = takes and takes.sparse and not takes.string and not hasattr(first, "func")
    return "tfidf" if is_numeric else "text"


def _first_step(estimator: Any) -> Any:
    """Looks inside pipelines, unions, ensembles and searches."""
    for name in ("steps", "transformer_list", "estimators"):
        if isinstance(parts := getattr(estimator, name, None), list) and parts:
            return _first_step(parts[0][1])
    if hasattr(estimator, "n_estimators"):  # A forest's `estimator` is only its template.
        return estimator
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return estimator if inner is None else _first_step(inner)


def _tags(estimator: Any) -> Any:
    from sklearn.base import BaseEstimator
    from sklearn.utils import get_tags

    return get_tags(estimator) if isinstance(estimator, BaseEstimator) else None


def _column(features: Dataset, role: str) -> pl.Series:
    if role == "text":
        return pl.Series(features.text_list(), dtype=pl.String)
    if role in LABELS or features.schema.features.get(role) == "label":
        return pl.Series(features.labels(role).values(), dtype=pl.String)
    numbers = pl.Series(features.numbers(role), nan_to_null=True)
    if role == "time":
        return (numbers * _MICROSECONDS_A_DAY).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return numbers
