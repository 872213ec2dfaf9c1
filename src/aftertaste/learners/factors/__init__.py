"""Bayesian matrix factorisation by Gibbs sampling, with offsets, time and facts about items."""

from aftertaste.learners.factors.fitted import FittedFactors
from aftertaste.learners.factors.learner import Factors

__all__ = ["Factors", "FittedFactors"]
