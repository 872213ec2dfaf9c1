"""Bayesian matrix factorisation by Gibbs sampling, with offsets, time and facts about items."""

from aftertaste.learners.collaborative.bpmf.fitted import FittedBPMF
from aftertaste.learners.collaborative.bpmf.learner import BPMF

__all__ = ["BPMF", "FittedBPMF"]
