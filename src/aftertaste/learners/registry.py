"""Learners by name, with their options checked."""

import importlib
from collections.abc import Mapping
from typing import Any

from aftertaste._core.options import require_one_of, with_options
from aftertaste.learners.base import Learner

DEFAULT = "blend"

# Named, not imported, so that a command loads only the learner that it uses.
LEARNERS = {
    "blend": "blend.Blend",
    "pretrained": "blend.PretrainedBlend",
    "encoder": "blend.EncoderBlend",
    "mean": "baselines.Mean",
    "most-common": "baselines.MostCommon",
    "offsets": "baselines.Offsets",
    "ridge": "text.ridge.Ridge",
    "least-squares": "text.lasso.LeastSquares",
    "lasso": "text.lasso.Lasso",
    "elastic-net": "text.lasso.ElasticNet",
    "bayes": "text.naive_bayes.NaiveBayes",
    "svm": "text.svm.Svm",
    "svr": "text.svm.Svr",
    "lda": "text.topic_ridge.TopicRidge",
    "opinions": "text.opinions.BagOfOpinions",
    "factors": "collaborative.bpmf.BPMF",
    "user-neighbors": "collaborative.neighbors.UserNeighbors",
    "item-neighbors": "collaborative.neighbors.ItemNeighbors",
    "experience-levels": "collaborative.experience_levels.ExperienceLevels",
    "hft": "collaborative.hft.HFT",
    "aspect-linear": "aspects.linear.AspectLinear",
    "aspect-sgd": "aspects.linear.AspectSgd",
    "aspect-tree": "aspects.forest.AspectTree",
    "aspect-forest": "aspects.forest.AspectForest",
    "aspect-svr": "aspects.svr.AspectSvr",
}


def make_learner(name: str, options: Mapping[str, Any] | None = None) -> Learner:
    return with_options(learner_class(name), options or {}, owner=name)


def learner_class(name: str) -> type[Learner]:
    require_one_of(LEARNERS, name, "model")
    module, class_name = LEARNERS[name].rsplit(".", 1)
    kind: type[Learner] = getattr(importlib.import_module(f"{__package__}.{module}"), class_name)
    return kind
