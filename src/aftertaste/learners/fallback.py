"""A learner of one kind of evidence, with baselines for the rows that lack it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.caller import for_caller, option
from aftertaste._core.wording import quoted
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.base import (
    Attribution,
    CrossFit,
    CrossValidation,
    Fitted,
    Learner,
    OutOfFold,
)
from aftertaste.learners.baselines import Constant, Mean, Offsets
from aftertaste.learners.router import PredictionWithScale, Router
from aftertaste.learners.text.base import TextClassifier
from aftertaste.validation.classes import Classes

_WORDS = {
    Evidence.TEXT: ("review text", ["text"]),
    Evidence.ASPECTS: ("aspect ratings", ["aspects"]),
    Evidence.HISTORY: ("users or items", ["user", "item"]),
}


@dataclass(frozen=True, eq=False)
class Fallbacks(Router, tag="fallbacks"):
    fits: dict[str, Fitted]
    """By evidence, in order of preference."""
    chosen: dict[str, Any]

    @property
    def kinds(self) -> list[Evidence]:
        return [Evidence.named(label) for label in self.fits]

    @property
    def own_kinds(self) -> list[Evidence]:
        return self.kinds[:1]

    def predict_from(
        self, features: Dataset, asked: Mapping[Evidence, Mask]
    ) -> dict[Evidence, PredictionWithScale]:
        answers = {}
        for kind, rows in asked.items():
            prediction = self.fits[kind.label].predict(features.take(rows))
            answers[kind] = PredictionWithScale(prediction, np.ones(len(prediction)))
        return answers

    def explain_from(self, row: Dataset, evidence: Evidence) -> Attribution | None:
        return self.fits[evidence.label].explain(row)

    def fitted_parts(self) -> list[Fitted]:
        return list(self.fits.values())

    def settings(self) -> dict[str, Any]:
        return self.chosen

    def updated(self, features: Dataset, target: Floats, learned: int) -> "Fallbacks":
        fits = dict(self.fits)
        for kind in self.kinds:
            rows, fit = has_evidence(features, kind), fits[kind.label]
            # The mean behind a learner of format 1 is not marked as one, and may stay.
            is_spare = kind not in self.own_kinds and isinstance(fit, Constant) and not fit.is_mean
            if rows.any() and not is_spare:
                fits[kind.label] = fit.updated(features.take(rows), target[rows], learned)
        return replace(self, fits=fits)

    def without_users(self) -> "Fallbacks":
        return replace(self, fits={kind: fit.without_users() for kind, fit in self.fits.items()})


@dataclass(frozen=True, kw_only=True)
class WithFallbacks(Learner):
    """A meta-learner: `learner`, then offsets or the mean for the rows that lack its evidence."""

    evidence = ~Evidence.NONE

    learner: Learner
    classes: Classes

    def fit(self, features: Dataset, target: Floats) -> Fallbacks:
        return self.cross_fit(features, target, CrossValidation()).fitted

    def cross_fit(
        self, features: Dataset, target: Floats, cv: CrossValidation
    ) -> CrossFit[Fallbacks]:
        folds = cv.folds_of(features, self.learner.seed)
        fits, out_of_fold, chosen = {}, {}, dict[str, Any]()
        for learner in self._learners(features):
            kind, rows = learner.evidence, has_evidence(features, learner.evidence)
            own_cv = replace(
                cv, folds=(own_folds := np.unique(folds[rows], return_inverse=True)[1])
            )
            if own_folds.max(initial=0) > 0:
                result = learner.cross_fit(*self._rows_for(learner, features, target), own_cv)
                fit, held_out = result.fitted, result.out_of_fold[kind]
                if isinstance(fit, TextClassifier):
                    fit, held_out = self._debiased(fit, held_out, target[rows])
                fits[kind.label] = fit
                out_of_fold[kind] = held_out._replace(rows=np.flatnonzero(rows)[held_out.rows])
                chosen |= result.settings
            elif learner is self.learner:
                raise lacking_evidence(kind)
        return CrossFit(Fallbacks(fits, chosen), out_of_fold, chosen)

    def refit(
        self, previous: CrossFit[Fitted], features: Dataset, target: Floats, seen: Mask
    ) -> Fallbacks:
        settled = replace(self, learner=replace(self.learner, **previous.settings))
        fits = {
            learner.evidence.label: learner.fit(*self._rows_for(learner, features, target))
            for learner in settled._learners(features)
            if learner.evidence in previous.out_of_fold
        }
        if isinstance(fit := fits[label := self.learner.evidence.label], TextClassifier):
            before = previous.out_of_fold[self.learner.evidence]
            fits[label] = self._debiased(fit, before, target[seen])[0]
        return Fallbacks(fits, previous.settings)

    def _debiased(
        self, fit: TextClassifier, held_out: OutOfFold, ratings: Floats
    ) -> tuple[Fitted, OutOfFold]:
        """The classifier and its held-out answers, with the best rating for each chosen class."""
        chosen = self.classes.assign(held_out.prediction)
        values = self.classes.values_when_chosen(chosen, ratings[held_out.rows], fit.classes)
        answers = values[np.searchsorted(self.classes.assign(fit.classes), chosen)]
        return replace(fit, classes=values), held_out._replace(prediction=answers)  # type: ignore[type-var]

    def _learners(self, features: Dataset) -> list[Learner]:
        learners = [self.learner]
        if self.learner.evidence in (Evidence.TEXT, Evidence.ASPECTS) and (
            features.any_present("user") or features.any_present("item")
        ):
            learners.append(Offsets())
        return [*learners, Mean()] if self.learner.evidence else learners

    def _rows_for(
        self, learner: Learner, features: Dataset, ratings: Floats
    ) -> tuple[Dataset, Floats]:
        rows = has_evidence(features, learner.evidence)
        target = self.classes.class_means(ratings[rows]) if learner.classifies else ratings[rows]
        return features.take(rows), target


def for_any_row(learner: Learner, classes: Classes) -> Learner:
    """A learner whose fits are `Router`s: this one, with fallbacks if it needs them."""
    return learner if len(learner.evidence) > 1 else WithFallbacks(learner=learner, classes=classes)


def lacking_evidence(evidence: Evidence, unused: Sequence[str] = ()) -> InputError:
    """The error for a learner of `evidence` that has none. `unused` columns might have held it."""
    what = ", ".join(_WORDS[kind][0] for kind in evidence)
    return InputError(
        f"This model learns from {what}, and too few rated rows have any. "
        + (f"Not used: {quoted(list(unused))}. " if unused else "")
        + f"Name the column with {column_options(evidence)}, or choose another "
        + for_caller(command_line="--model.", python="model.")
    )


def column_options(evidence: Evidence) -> str:
    """The options that name a column of this evidence."""
    *first, last = (option(name) for kind in evidence for name in _WORDS[kind][1])
    return f"{', '.join(first)} or {last}" if first else last
