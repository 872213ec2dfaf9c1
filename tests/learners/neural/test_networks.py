"""Each network's kernel beside a slow version that follows its description."""

from dataclasses import replace

import numpy as np
import pytest

from aftertaste.features.csr import Csr
from aftertaste.learners.neural import rnn
from aftertaste.learners.neural.bag_mlp import BagMLP
from aftertaste.learners.neural.dense_mlp import DenseMLP
from aftertaste.learners.neural.rnn import GatedRNN, WordRows
from aftertaste.learners.neural.rnn_kernels import TokenSequences
from aftertaste.learners.neural.sgd import Examples
from aftertaste.parallel import LocalShards
from aftertaste.text.tokens import Tokens

NOT, GOOD, BAD = 1, 2, 3
RANDOM = np.random.default_rng(0)


def through_head(head, preactivation):
    return head.weights @ np.maximum(preactivation + head.bias[0], 0) + head.intercepts


def examples_of(shard, targets):
    return Examples.of(LocalShards([shard]), np.array([0, len(targets)]), targets)


def read_slowly(network, vectors):
    context = summed = highest = ending = np.zeros(network.head.units)
    for value, message, gate, sensitivity in vectors[:: -1 if network.backward else 1].astype(
        float
    ):
        signal = np.maximum(value + network.shifts[0] + context * (sensitivity + 0.5), 0)
        summed, highest = summed + signal, np.maximum(highest, signal)
        ending, context = ending * 29 / 30 + signal, context * gate + message
    pools = np.stack([summed / np.sqrt(len(vectors) + 10), highest * 0.5, ending * 0.27])
    return through_head(network.head, (pools - network.shifts[1:]).ravel() @ network.dense)


@pytest.fixture(scope="module", params=[False, True], ids=["forward", "backward"])
def negation(request):
    """Half the verdicts follow a "not" at a distance, so no bag of words or pairs can tell."""
    ids = RANDOM.integers(4, 12, (4000, 8)).astype(np.uint32)
    good, negated = RANDOM.random((2, 4000)) < 0.5
    ids[:, 5] = np.where(good, GOOD, BAD)
    ids[negated, 2] = NOT
    text = TokenSequences(ids.ravel(), np.arange(4001) * 8, np.arange(12, dtype=np.uint32))
    truth = np.where(good ^ negated, 1, -1).astype(np.float32)
    tokens = Tokens(text.ids, text.offsets, np.zeros(4000, np.uint64))
    examples = examples_of(tokens, np.where(np.arange(4000) < 3500, truth, np.nan)[:, None])
    words = WordRows(text.table_rows, np.full(12, 1 / 12))
    return GatedRNN.train(examples, words, 6, 0, request.param), text, truth


def test_the_rnn_learns_negation_at_a_distance(negation):
    network, text, truth = negation
    outputs = network.run(text, np.arange(3500, 4000))
    assert np.mean(np.sign(outputs[:, 0]) == truth[3500:]) > 0.95
    slowly = read_slowly(network, network.table[text.ids[3500 * 8 : 3501 * 8]])
    np.testing.assert_allclose(outputs[0], slowly, atol=1e-4)


def test_integrated_gradients_add_up_to_the_change_from_typical_words(negation, monkeypatch):
    network, text, _ = negation
    monkeypatch.setattr(rnn, "_INTEGRATION_STEPS", 200)
    ids = text.ids[:8]
    typical = read_slowly(network, np.repeat(network.typical_word[None], 8, axis=0))
    change = read_slowly(network, network.table[ids]) - typical
    assert network.attribute(ids, np.ones(1)).sum() == pytest.approx(change[0], abs=0.03)


def test_tables_of_the_wrong_shape_are_refused(negation):
    with pytest.raises(ValueError, match="needs"):
        replace(negation[0], dense=negation[0].dense[:-1])


def test_the_bag_network_and_its_attributions():
    dense = (RANDOM.random((2000, 6)) < 0.5).astype(np.float32)
    rows = Csr.of(np.arange(2001) * 6, np.tile(np.arange(6), 2000), dense.ravel() / 2)
    truth = dense[:, :1] - dense[:, 1:2]
    network = BagMLP.train(examples_of(rows, truth), 6, 4, 0)
    outputs = network.run(rows, np.arange(2000))
    assert np.corrcoef(outputs[:, 0], truth[:, 0])[0, 1] > 0.9
    np.testing.assert_allclose(
        outputs[0], through_head(network.head, dense[0] / 2 @ network.weights), atol=1e-3
    )
    contributions = network.attribute(Csr.of([0, 6], np.arange(6), dense[0] / 2), np.ones(1))
    assert contributions.sum() == pytest.approx(
        (outputs[0] - through_head(network.head, 0))[0], abs=1e-5
    )


def test_the_dense_network_finds_a_bend_and_where_the_noise_is():
    inputs = RANDOM.normal(size=(8000, 3)).astype(np.float32)
    noise = np.where(inputs[:, 1] > 0, 0.8, 0.2)
    truth = (np.abs(inputs[:, 0]) + RANDOM.normal(0, noise)).astype(np.float32)
    correction, log_spread = DenseMLP.train(inputs, truth, np.arange(8000), 20, 0).run(inputs).T
    assert np.mean((correction - np.abs(inputs[:, 0])) ** 2) < 0.03
    assert log_spread[noise > 0.5].mean() > log_spread[noise < 0.5].mean() + 0.7
