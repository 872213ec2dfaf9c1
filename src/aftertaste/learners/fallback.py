"""Sending each row to the learner for the evidence that it carries."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence, has_evidence
from aftertaste.learners.base import (
    Attribution,
    CrossFitter,
    Explainer,
    Fitted,
    KnowsUsers,
    Learner,
)
from aftertaste.learners.baselines import Mean, Offsets
from aftertaste.validation.classes import Classes
from aftertaste.validation.sampling import subsample
from aftertaste.validation.splits import SMALL_FILE, assign_folds

_CALIBRATION_ROWS = 10_000


class PredictionWithScale(NamedTuple):
    prediction: Floats
    spread: Floats
    """The likely size of each error, up to a factor that calibration finds."""


class Trial(NamedTuple):
    """Answers for training rows, from fits that had not seen them."""

    truth: Floats
    answer: PredictionWithScale


class Router(State, ABC):
    @property
    @abstractmethod
    def kinds(self) -> list[Evidence]:
        """The mixes of evidence that it answers from, the most informed first and NONE last."""

    @property
    def own_kinds(self) -> list[Evidence]:
        """The kinds that it is judged on, which leaves out those answered by a baseline."""
        return self.kinds[:-1] or self.kinds

    @abstractmethod
    def answer(
        self, features: Dataset, asked: Mapping[Evidence, Mask]
    ) -> dict[Evidence, PredictionWithScale]:
        """For each kind, answers for the rows asked, from that evidence alone."""

    @abstractmethod
    def explain(self, row: Dataset, evidence: Evidence) -> Attribution | None:
        """None where the learner cannot say why."""

    @abstractmethod
    def fitted_parts(self) -> list[Fitted]:
        """The fits inside, for callers that look for an ability such as ranking."""

    @abstractmethod
    def without_users(self) -> "Router":
        """The same, but every user is a stranger and nothing of them is left in its state."""

    def settings(self) -> dict[str, Any]:
        return {}


@runtime_checkable
class AspectReader(Protocol):
    """A router that can tell aspect ratings from text alone."""

    def aspects_from_text(self, features: Dataset) -> dict[str, Floats]: ...

    def aspect_sentences(self, row: Dataset) -> dict[str, Ints]:
        """For each aspect, the first and past-the-last token of each sentence that speaks of it."""


@runtime_checkable
class RouterLearner(Protocol):
    def fit_router(
        self, features: Dataset, target: Floats, *, final: bool
    ) -> tuple[Router, dict[Evidence, Trial]]:
        """Unless `final`, it is one of many that are only scored, and may be fitted lightly."""

    def refit_router(
        self, router: Router, features: Dataset, target: Floats, learned: Mask
    ) -> Router:
        """Learn from all these rows, and keep what validation on the `learned` ones chose."""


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

    def answer(
        self, features: Dataset, asked: Mapping[Evidence, Mask]
    ) -> dict[Evidence, PredictionWithScale]:
        answers = {}
        for kind, rows in asked.items():
            prediction = self.fits[kind.label].predict(features.take(rows))
            answers[kind] = PredictionWithScale(prediction, np.ones(len(prediction)))
        return answers

    def explain(self, row: Dataset, evidence: Evidence) -> Attribution | None:
        fit = self.fits[evidence.label]
        return fit.explain(row) if isinstance(fit, Explainer) else None

    def fitted_parts(self) -> list[Fitted]:
        return list(self.fits.values())

    def settings(self) -> dict[str, Any]:
        return self.chosen

    def without_users(self) -> "Fallbacks":
        fits = {
            k: f.without_users() if isinstance(f, KnowsUsers) else f for k, f in self.fits.items()
        }
        return replace(self, fits=fits)


@dataclass(frozen=True)
class WithFallbacks:
    """One learner, then offsets or the mean for the rows that lack its evidence."""

    learner: Learner
    classes: Classes

    def fit_router(
        self, features: Dataset, target: Floats, *, final: bool
    ) -> tuple[Router, dict[Evidence, Trial]]:
        folds = assign_folds(features, 5, self.learner.seed)
        fits, trials, chosen = {}, {}, dict[str, Any]()
        for learner in self._learners(features):
            rows = has_evidence(features, learner.evidence)
            own_folds = np.unique(folds[rows], return_inverse=True)[1]
            if own_folds.max(initial=0) > 0:
                own_target = self._target_for(learner, target[rows])
                fit, held_out, settings = _cross_fit(
                    learner, features.take(rows), own_target, own_folds
                )
                chosen |= settings
                tried = ~np.isnan(held_out)
                answer = PredictionWithScale(held_out[tried], np.ones(np.count_nonzero(tried)))
                fits[learner.evidence.label] = fit
                trials[learner.evidence] = Trial(target[rows][tried], answer)
            elif learner is self.learner:
                raise _lacking(learner.evidence)
        return Fallbacks(fits, chosen), trials

    def refit_router(
        self, router: Router, features: Dataset, target: Floats, learned: Mask
    ) -> Router:
        assert isinstance(router, Fallbacks)
        fits = dict(router.fits)
        for learner in self._learners(features):
            if learner.evidence.label in fits:
                rows = has_evidence(features, learner.evidence)
                own_target = self._target_for(learner, target[rows])
                settled = replace(learner, **router.chosen) if learner is self.learner else learner
                fits[learner.evidence.label] = settled.fit(features.take(rows), own_target)
        return replace(router, fits=fits)

    def _learners(self, features: Dataset) -> list[Learner]:
        learners = [self.learner]
        if self.learner.evidence in (Evidence.TEXT, Evidence.ASPECTS) and (
            features.any_present("user") or features.any_present("item")
        ):
            learners.append(Offsets())
        return [*learners, Mean()] if self.learner.evidence else learners

    def _target_for(self, learner: Learner, ratings: Floats) -> Floats:
        return self.classes.nearest_centre(ratings) if learner.classifies else ratings


def _cross_fit(
    learner: Learner, features: Dataset, target: Floats, folds: Ints
) -> tuple[Fitted, Floats, dict[str, Any]]:
    """The fit on all rows, held-out predictions (NaN past enough), and what was chosen."""
    if isinstance(learner, CrossFitter):
        fit, held_out = learner.cross_fit(features, target, folds)
        return fit, held_out, fit.settings()
    held_out = np.full(len(features), np.nan)
    chosen: dict[str, Any] = {}
    for fold in range(folds.max() + 1 if len(features) < SMALL_FILE else 1):
        held = folds == fold
        fit = learner.fit(features.take(~held), target[~held])
        # The first fold's choice of settings serves the rest.
        chosen |= fit.settings()
        learner = replace(learner, **chosen)
        held = subsample(held, _CALIBRATION_ROWS, learner.seed)
        held_out[held] = fit.predict(features.take(held))
    return learner.fit(features, target), held_out, chosen


def _lacking(evidence: Evidence) -> InputError:
    what, option = {
        Evidence.TEXT: ("review text", "--text"),
        Evidence.ASPECTS: ("aspect ratings", "--aspect"),
    }.get(evidence, ("users or items", "--user or --item"))
    return InputError(
        f"This model learns from {what}, and too few rated rows have any. "
        f"Name the column with {option}, or choose another --model."
    )
