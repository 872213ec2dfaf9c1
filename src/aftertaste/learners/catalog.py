"""Learners by name, with their options checked."""

import importlib
from collections.abc import Mapping
from typing import Any

from aftertaste.learners.base import Learner
from aftertaste.learners.options import require_one_of, with_options
from aftertaste.learners.routing import RouterLearner

DEFAULT = "blend"

# Named, not imported, so that a command loads only the learner that it uses.
LEARNERS = {
    "blend": "blend.Blend",
    "encoder": "blend.EncoderBlend",
    "mean": "baselines.Mean",
    "most-common": "baselines.MostCommon",
    "offsets": "baselines.Offsets",
    "ridge": "ridge.Ridge",
    "least-squares": "lasso.LeastSquares",
    "lasso": "lasso.Lasso",
    "elastic-net": "lasso.ElasticNet",
    "bayes": "bayes.NaiveBayes",
    "svm": "svm.Svm",
    "svr": "svm.Svr",
    "factors": "factors.Factors",
    "user-neighbors": "neighbors.UserNeighbors",
    "item-neighbors": "neighbors.ItemNeighbors",
    "aspect-linear": "aspects.AspectLinear",
    "aspect-sgd": "aspects.AspectSgd",
    "aspect-tree": "aspects.AspectTree",
    "aspect-forest": "aspects.AspectForest",
    "aspect-svr": "aspects.AspectSvr",
}


def make_learner(name: str, options: Mapping[str, Any] | None = None) -> Learner | RouterLearner:
    return with_options(learner_class(name), options or {}, owner=name)


def learner_class(name: str) -> type[Learner | RouterLearner]:
    require_one_of(LEARNERS, name, "model")
    module, class_name = LEARNERS[name].split(".")
    kind: type[Learner] = getattr(importlib.import_module(f"{__package__}.{module}"), class_name)
    return kind
