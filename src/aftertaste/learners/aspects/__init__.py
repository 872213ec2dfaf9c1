"""The overall rating from the aspect ratings, by each of Jiao and Fang's regressions."""

from aftertaste.learners.aspects.forest import AspectForest, AspectTree
from aftertaste.learners.aspects.linear import AspectLinear, AspectSgd
from aftertaste.learners.aspects.svr import AspectSvr

__all__ = ["AspectForest", "AspectLinear", "AspectSgd", "AspectSvr", "AspectTree"]
