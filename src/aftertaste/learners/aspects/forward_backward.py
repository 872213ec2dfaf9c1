"""The posterior of a hidden Markov chain over the clauses of each review (Rabiner, 1989)."""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste._core.simd import as_lanes, lane, load, store, total, zero
from aftertaste.learners.aspects.clause_terms import padded
from aftertaste.text.clauses import NEW_ROW


class Posterior(NamedTuple):
    """Each array has a row for each clause."""

    shares: Floats
    """The probability of each state, given the whole review."""
    filtered: Floats
    """The same, given the review up to and with this clause."""
    ahead: Floats
    """The likelihood of the review from this clause on in each state, over its mean."""
    likelihoods: Floats
    """Of each clause, given those before it."""

    def transition_counts(self, links: Ints, transitions: Floats) -> Floats:
        """How often each of `transitions` is expected to have been taken."""
        states, counts = transitions.shape[1], np.empty(transitions.shape)
        for link, chances in enumerate(transitions):
            at = np.flatnonzero(links == link)
            pairs = np.einsum("ci,cj->ij", self.filtered[at - 1], self.ahead[at])
            counts[link] = chances * pairs[:states, :states]
        # A review's first clause follows no state.
        counts[NEW_ROW] = counts[NEW_ROW].sum(axis=0)
        return counts


def forward_backward(emissions: Floats, links: Ints, transitions: Floats) -> Posterior:
    """Find the probability of each state at each clause.

    Parameters
    ----------
    emissions
        Each clause's likelihood in each state, `padded`.
    links
        How each clause joins the one before it, as in `Clauses`.
    transitions
        Shape (links, from, to). Under `NEW_ROW`, every row holds the chances of the first state.
    """
    shares, filtered, ahead = np.empty((3, *emissions.shape), np.float32)
    likelihoods = np.empty(len(links), np.float32)
    onward, backward = (
        as_lanes(padded(each).reshape(-1, emissions.shape[1]))
        for each in (transitions, transitions.transpose(0, 2, 1))
    )
    out = as_lanes(shares), as_lanes(filtered), as_lanes(ahead)
    _sweep(as_lanes(emissions), links, onward, backward, *out, likelihoods)
    return Posterior(shares, filtered, ahead, likelihoods)


@kernel
def _sweep(
    emissions: Array,
    links: Ints,
    onward: Array,
    backward: Array,
    shares: Array,
    filtered: Array,
    ahead: Array,
    likelihoods: Floats,
) -> None:
    states, chances = len(onward) // (NEW_ROW + 1), zero(emissions)
    for clause in range(len(links)):
        first, before = links[clause] * states, chances
        if links[clause] == NEW_ROW:
            chances = load(onward, first)
        else:
            chances = zero(emissions)
            for state in range(states):
                chances += load(onward, first + state) * lane(before, state)
        chances *= load(emissions, clause)
        likelihoods[clause] = total(chances)
        chances /= likelihoods[clause]
        store(filtered, clause, chances)
    after = zero(emissions) + 1
    for clause in range(len(links) - 1, -1, -1):
        store(shares, clause, load(filtered, clause) * after)
        onwards = load(emissions, clause) * after / likelihoods[clause]
        store(ahead, clause, onwards)
        after = zero(emissions)
        if links[clause] == NEW_ROW:
            after += 1
        else:
            for state in range(states):
                after += load(backward, links[clause] * states + state) * lane(onwards, state)
