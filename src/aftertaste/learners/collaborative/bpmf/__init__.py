"""Bayesian probabilistic matrix factorisation (BPMF), with offsets, time and facts about items.

    rating = mean + b[user] + c[item] + x[user]·y[item] + Σ terms + noise

The vectors (b, x) and (c, y) are normal about a linear function of side information, with a learned
covariance. Each term (`design.py`) is a random effect with a learned variance. The precision of
the noise is a user's factor times an item's. A Gibbs sampler gives the posterior means.

Salakhutdinov and Mnih, "Bayesian probabilistic matrix factorization using Markov chain Monte Carlo"
(ICML 2008). Side information follows Simm and others, "Macau: scalable Bayesian factorization with
high-dimensional side information using MCMC" (MLSP 2017).
"""

from aftertaste.learners.collaborative.bpmf.fitted import FittedBPMF
from aftertaste.learners.collaborative.bpmf.learner import BPMF

__all__ = ["BPMF", "FittedBPMF"]
