"""From the ways in which a caller can name a model, to a learner that is ready to fit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple, Protocol, TypeAlias

from aftertaste.errors import OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import has_evidence
from aftertaste.learners.base import Learner
from aftertaste.learners.estimator import SklearnLearner
from aftertaste.learners.fallback import lacking_evidence
from aftertaste.learners.registry import LEARNERS, learner_class, make_learner

_BEFORE_AN_OPTION = re.compile(r"[:,\s]+(?=[\w-]+=)")


class Estimator(Protocol):
    def fit(self, X: Any, y: Any) -> Any: ...
    def predict(self, X: Any) -> Any: ...


_Bare: TypeAlias = str | Learner | Estimator
LearnerSpec: TypeAlias = _Bare | tuple[_Bare, Mapping[str, Any]]


class ParsedSpec(NamedTuple):
    """A learner's name or an estimator, or a learner from outside, with its options."""

    model: _Bare
    options: dict[str, Any]

    @classmethod
    def of(cls, spec: Any) -> "ParsedSpec":
        model, options = spec if _is_pair(spec) else (spec, {})
        if isinstance(model, str):
            name, *pairs = _BEFORE_AN_OPTION.split(model)
            return cls(name, dict(pair.split("=", 1) for pair in pairs) | dict(options))
        fits = isinstance(model, Learner) or (hasattr(model, "fit") and hasattr(model, "predict"))
        if isinstance(model, type) or not fits:
            raise OptionError(
                "A model is a learner's name, a learner, or an estimator with `fit` and `predict`, "
                f"such as Ridge(), not {model!r:.80}."
            )
        if registered := _registered_name(type(model)):
            usual = type(model)()
            given = {f.name: getattr(model, f.name) for f in fields(model)}
            changed = {name: v for name, v in given.items() if v != getattr(usual, name)}
            return cls(registered, changed | dict(options))
        return cls(model, dict(options))

    @property
    def name(self) -> str:
        if isinstance(self.model, str):
            return self.model
        steps = getattr(self.model, "steps", None)
        return type(steps[-1][1] if steps else self.model).__name__

    def learner(self, seed: int, settings: Mapping[str, Any]) -> Learner:
        """Its own options come before the `settings` that it shares with others."""
        options = {**settings, **self.options}
        if isinstance(self.model, str):
            return make_learner(self.model, {"seed": seed, **options})
        if isinstance(self.model, Learner):
            if options:
                raise OptionError(f"Give {self.name} its options when you make it.")
            return self.model
        return SklearnLearner.of(self.model, {"seed": seed, **options})


def named_specs(models: Any) -> dict[str, ParsedSpec]:
    """Each model under the name that it has on the leaderboard."""
    if isinstance(models, Mapping):
        return {str(name): ParsedSpec.of(spec) for name, spec in models.items()}
    is_list = isinstance(models, list | tuple) and not _is_pair(models)
    named: dict[str, ParsedSpec] = {}
    for number, given in enumerate([] if models is None else models if is_list else [models], 1):
        spec = ParsedSpec.of(given)
        name = ":".join([spec.name, *(f"{key}={value}" for key, value in spec.options.items())])
        is_another = name in named and not isinstance(spec.model, str)
        named[f"{name} #{number}" if is_another else name] = spec
    return named


def make_learners(
    specs: Mapping[str, ParsedSpec], settings: Mapping[str, Any], seed: int
) -> dict[str, Learner]:
    """Each setting goes to the named learners that have it. If none does, it goes to all."""
    ours = {n: make_learner(spec.model) for n, spec in specs.items() if isinstance(spec.model, str)}
    takers = {
        key: [name for name in ours if hasattr(ours[name], key.replace("-", "_"))] or list(specs)
        for key in settings
    }
    return {
        name: spec.learner(seed, {k: v for k, v in settings.items() if name in takers[k]})
        for name, spec in specs.items()
    }


def ready_for(learner: Learner, features: Dataset, unused: Sequence[str]) -> Learner:
    """The learner, unless these rows have nothing that it learns from. `unused` columns might."""
    if isinstance(learner, SklearnLearner):
        learner = learner.for_rows(features)
    needed = learner.evidence
    if needed and not any(has_evidence(features, kind).sum() > 1 for kind in needed):
        raise lacking_evidence(needed, unused)
    return learner


def _registered_name(kind: type) -> str | None:
    named = (name for name, path in LEARNERS.items() if path.endswith(f".{kind.__name__}"))
    return next((name for name in named if learner_class(name) is kind), None)


def _is_pair(spec: Any) -> bool:
    return isinstance(spec, tuple) and len(spec) == 2 and isinstance(spec[1], Mapping)
