"""How the signals combine into the chance that a user tries an item, and how that is learned.

    chance ∝ (Σ_k scale_k · gate_k · signal_k) ^ power · Π_m multiplier_m ^ exponent_m
    log gate_k = a_k + Σ_c b_kc · context_c

So a signal may count for more with rare items, say, or with users who have rated little. The
parameters maximise the likelihood of held-out items among each user's candidates (a conditional
logit), under a normal prior, by Fisher scoring.
"""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Mask
from aftertaste._core.serialization import State
from aftertaste.parallel import map_ranges
from aftertaste.recommend.signals import CONTEXTS, MULTIPLIERS, SIGNALS, Features

_GATES = len(SIGNALS), 1 + len(CONTEXTS)
_PRIOR_POWER = 1.5
_PRIOR_PRECISION = 2.0
_STEPS = 6
_USERS_AT_ONCE = 64
"""Their slopes stay in the processor's cache."""
_TINY = np.float32(1e-12)


@dataclass(frozen=True, eq=False)
class Mixture(State, tag="mixture"):
    scales: Floats
    """For each signal. Their plain weighted sum picks the candidates."""
    gates: Floats
    """For each signal, a and then b for each context."""
    context_limits: Floats
    """Shape (2, contexts): the range that tuning saw, beyond which gates stay as they are."""
    exponents: Floats
    """For each multiplier."""
    power: float
    depth: int = 10
    """Candidates for each place on a list, and for ten places more."""

    def __post_init__(self) -> None:
        shapes = [a.shape for a in (self.scales, self.gates, self.context_limits, self.exponents)]
        expected = [(len(SIGNALS),), _GATES, (2, len(CONTEXTS)), (len(MULTIPLIERS),)]
        self.require(shapes == expected, "a weight for each signal")

    @classmethod
    def plain(cls, scales: Floats) -> "Mixture":
        """The weighted sum alone."""
        shapes = _GATES, (2, len(CONTEXTS)), len(MULTIPLIERS)
        gates, limits, exponents = (np.zeros(shape, np.float32) for shape in shapes)
        return cls(scales, gates, limits, exponents, 1.0)

    @classmethod
    def fit(cls, scales: Floats, features: Features, offered: Mask, chosen: Floats) -> "Mixture":
        """Learn from users whose candidates include an item that they went on to try.

        Parameters
        ----------
        scales
        features
            Of the candidates.
        offered
            Shape (users, candidates): false for padding.
        chosen
            Of that shape: above 0 where the user tried the candidate. A row's sum is its weight.
        """
        seen = features.contexts[:, offered]
        centres, limits = seen.mean(axis=1), np.array([seen.min(axis=1), seen.max(axis=1)])
        signals = features.signals * scales[:, None, None]
        centred = features.contexts - centres[:, None, None]
        likelihood = ConditionalLogit(
            Features(signals, centred, features.multipliers), offered, chosen
        )
        gates, exponents, power = _unpack(likelihood.maximise())
        gates[:, 0] -= gates[:, 1:] @ centres
        return cls(scales, gates, limits, exponents, power)

    def shortlist(self, n: int) -> int:
        """Gates and liking seldom lift an item onto a list of `n` from beyond these candidates."""
        return self.depth * (n + 10)

    def weights(self, features: Features) -> Floats:
        """Shape (signals, users, candidates): each signal's scale times its gate."""
        low, high = self.context_limits[..., None, None]
        contexts = np.minimum(np.maximum(features.contexts, low), high)
        return self.scales[:, None, None] * _gate(self.gates, contexts)

    def chances(self, features: Features) -> Floats:
        """Shape (users, candidates), up to a factor for each user."""
        total = (self.weights(features) * features.signals).sum(axis=0, dtype=np.float64)
        boosts = np.exp(np.einsum("m,muc->uc", self.exponents, features.multipliers))
        return np.asarray((total + _TINY) ** self.power * boosts)


class ConditionalLogit:
    """The posterior of a `Mixture`'s parameters, as one vector of departures from the prior."""

    size = _GATES[0] * _GATES[1] + len(MULTIPLIERS) + 1

    def __init__(self, features: Features, offered: Mask, chosen: Floats) -> None:
        self._features, self._chosen = features, chosen.astype(np.float32)
        self._barred = np.where(offered, np.float32(0), np.float32(-1e4))
        self._totals = self._chosen.sum(axis=1, keepdims=True)

    def maximise(self) -> Floats:
        best = np.zeros(self.size)
        lowest = self.loss(best)
        for _ in range(_STEPS):
            gradient, information = self.derivatives(best)
            step = np.linalg.solve(information, gradient)
            step /= max(np.abs(step).max(), 1)
            for length in (1, 0.4, 0.1):
                if (loss := self.loss(tried := best - length * step)) < lowest:
                    best, lowest = tried, loss
                    break
            else:
                break
        return best

    def loss(self, parameters: Floats) -> float:
        def misfit(start: int, stop: int) -> float:
            log_chances = self._forward(parameters, slice(start, stop))[2]
            return -float(np.sum(self._chosen[start:stop] * log_chances, dtype=np.float64))

        misfits = map_ranges(misfit, len(self._chosen), 4 * _USERS_AT_ONCE)
        return float(sum(misfits) + _PRIOR_PRECISION / 2 * parameters @ parameters)

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The gradient of `loss`, and Fisher's information in place of its Hessian."""
        parts = map_ranges(
            lambda start, stop: self._derivatives(parameters, slice(start, stop)),
            len(self._chosen),
            _USERS_AT_ONCE,
        )
        gradient, information = (np.sum(each, 0, float) for each in zip(*parts, strict=True))
        information += _PRIOR_PRECISION * np.eye(self.size)
        return gradient + _PRIOR_PRECISION * parameters, information

    def _derivatives(self, parameters: Floats, users: slice) -> tuple[Floats, Floats]:
        terms, total, log_chances = self._forward(parameters, users)
        slopes = np.empty((self.size, *total.shape), np.float32)
        by_gate = slopes[: _GATES[0] * _GATES[1]].reshape(*_GATES, *total.shape)
        np.multiply(terms, _unpack(parameters)[2] / total, out=by_gate[:, 0])
        np.multiply(by_gate[:, :1], self._features.contexts[:, users], out=by_gate[:, 1:])
        slopes[-1 - len(MULTIPLIERS) : -1] = self._features.multipliers[:, users]
        slopes[-1] = np.log(total)
        chances = np.exp(np.maximum(log_chances, -30))
        slopes -= np.einsum("puc,uc->pu", slopes, chances)[..., None]
        flat = slopes.reshape(self.size, -1)
        gradient = -(flat @ self._chosen[users].ravel())
        slopes *= np.sqrt(chances * self._totals[users])
        return gradient, flat @ flat.T

    def _forward(self, parameters: Floats, users: slice) -> tuple[Floats, Floats, Floats]:
        """Each gated signal, their sum, and the logarithm of each candidate's chance."""
        gates, exponents, power = _unpack(parameters)
        signals, contexts, multipliers = (each[:, users] for each in self._features)
        terms = signals * _gate(gates, contexts)
        total = terms.sum(axis=0) + _TINY
        scores = power * np.log(total) + np.tensordot(exponents, multipliers, 1)
        scores += self._barred[users]
        scores -= scores.max(axis=1, keepdims=True)
        return terms, total, scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


def _unpack(parameters: Floats) -> tuple[Floats, Floats, float]:
    gates, exponents = np.split(parameters[:-1].astype(np.float32), [_GATES[0] * _GATES[1]])
    return gates.reshape(_GATES), exponents, _PRIOR_POWER + float(parameters[-1])


def _gate(gates: Floats, contexts: Floats) -> Floats:
    logs = gates[:, 1:] @ contexts.reshape(len(contexts), -1) + gates[:, :1]
    return np.exp(logs).reshape(len(gates), *contexts.shape[1:])
