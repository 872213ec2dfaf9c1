"""One training step of each network, against finite differences of its loss in plain NumPy."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import huber

from aftertaste._core.simd import aligned_copy, as_lanes
from aftertaste.features.csr import Csr
from aftertaste.learners.neural import bag_mlp, dense_mlp, rnn, rnn_kernels
from aftertaste.learners.neural.output_layer import HUBER_DELTA, OutputLayer
from aftertaste.learners.neural.sgd import Epoch, Targets, schedule

RATE, SEED = 0.05, 8
ONE_STEP = Epoch(np.zeros(1, int), RATE, 0.0, np.uint64(SEED))
# A near target, one beyond the Huber loss's bend, and a missing one.
TARGETS = Targets(np.float32([[0.4, -5, np.nan]]), np.float32([0.5, 0.3, 0.2]))


def random_parameters(outputs, units, **shapes):
    random = np.random.default_rng(0)
    shapes |= {"bias": (1, units), "output": (outputs, units), "intercepts": (1, outputs)}
    return {name: aligned_copy(random.normal(0, 0.2, shape)) for name, shape in shapes.items()}


def snapshot(parameters):
    return {name: values.astype(float) for name, values in parameters.items()}


def head_of(parameters):
    return OutputLayer(parameters["bias"], parameters["output"], parameters["intercepts"][0])


def hidden_of(parameters, preactivation):
    return np.maximum(preactivation + parameters["bias"][0], 0)


def outputs_of(parameters, preactivation):
    return parameters["output"] @ hidden_of(parameters, preactivation) + parameters["intercepts"][0]


def text_loss(parameters, preactivation):
    errors = outputs_of(parameters, preactivation) - TARGETS.values[0]
    return np.nansum(TARGETS.loss_weights * huber(float(HUBER_DELTA), errors))


def damped(rate, inputs):
    return rate / (1 + 0.01 * inputs @ inputs)


def head_rates(parameters, preactivation, rate):
    step = damped(rate, hidden_of(parameters, preactivation))
    return {"bias": rate, "output": step, "intercepts": step}


def uniform_draws(count):
    """What dropout draws from the epoch's seed."""
    states = [SEED]
    for _ in range(count):
        states.append((states[-1] * 6364136223846793005 + 1442695040888963407) % 2**64)
    return np.array([state / 2**64 for state in states[1:]])


def gradient_of(loss, parameters, name):
    shape = parameters[name].shape
    flat = approx_fprime(
        parameters[name].ravel(), lambda x: loss(parameters | {name: x.reshape(shape)}), 1e-7
    )
    return flat.reshape(shape)


def assert_descended(loss, before, after, rates):
    for name, rate in rates.items():
        expected = gradient_of(loss, before, name)
        assert np.abs(expected).max() > 0.01, name
        taken = (before[name] - after[name]) / rate
        np.testing.assert_allclose(taken, expected, atol=3e-4, err_msg=name)


def test_the_bag_mlp_and_its_output_layer_descend_the_huber_loss():
    parameters = random_parameters(3, 16, weights=(8, 16))
    before, values = snapshot(parameters), np.linspace(0.2, 0.9, 8)
    kept = uniform_draws(8) >= 0.5
    assert 1 < kept.sum() < 8
    layers = as_lanes(parameters["weights"]), head_of(parameters).lanes
    buffers = np.empty(8, np.uint32), np.empty(8, np.float32)
    bag_mlp._train(Csr.of([0, 8], np.arange(8), values), ONE_STEP, TARGETS, *layers, *buffers)

    def preactivation(p):
        return 2 * (values * kept) @ p["weights"]

    # The update leaves out dropout's factor of two, which halves the weights' rate.
    rates = head_rates(before, preactivation(before), RATE * bag_mlp._HEAD_RATE)
    rates["weights"] = RATE / 2
    assert_descended(lambda p: text_loss(p, preactivation(p)), before, parameters, rates)


@pytest.mark.parametrize("target", [-1.5, 0.8, 9.0])
def test_the_dense_mlp_descends_both_its_losses_and_decays(target):
    parameters, decay = random_parameters(2, 64, weights=(3, 64)), 0.2
    parameters["intercepts"][0, 1] = 1.5  # A scale this wide keeps its gradient from the clip.
    before, inputs = snapshot(parameters), np.float32([[0.5, -1, 2]])
    layers = as_lanes(parameters["weights"]), head_of(parameters).lanes
    dense_mlp._train(inputs, np.float32([target]), ONE_STEP, decay, *layers)
    preactivation = inputs[0] @ before["weights"]
    error = abs(outputs_of(before, preactivation)[0] - target)

    def loss(p):
        mean, log_scale = outputs_of(p, inputs[0] @ p["weights"])
        laplace = error * np.exp(-log_scale) + log_scale
        return huber(6, mean - target) + dense_mlp._SCALE_LOSS_WEIGHT * laplace

    after = snapshot(parameters)
    after["weights"] += RATE * decay * before["weights"]
    after["output"] /= 1 - RATE * decay
    rates = head_rates(before, preactivation, RATE) | {"weights": RATE}
    assert_descended(loss, before, after, rates)


def test_the_dense_mlps_attributions_are_the_path_integral_of_its_gradient():
    parameters, inputs = random_parameters(2, 64, weights=(3, 64)), np.array([0.5, -1, 2])
    network = dense_mlp.DenseMLP(parameters["weights"], head_of(parameters))
    base, contributions = network.attribute(inputs)
    at_zero, at_inputs = network.run(np.float32([0 * inputs, inputs]))[:, dense_mlp.CORRECTION]
    assert (base, contributions.sum()) == pytest.approx((at_zero, at_inputs - at_zero), abs=1e-5)
    gradients = [
        approx_fprime(t * inputs, lambda x: outputs_of(parameters, x @ parameters["weights"])[0])
        for t in np.arange(0.5, 500) / 500
    ]
    np.testing.assert_allclose(contributions, inputs * np.mean(gradients, axis=0), atol=2e-3)


def rnn_parameters(words):
    shapes = {"table": (4 * words, 32), "shifts": (4, 32), "dense": (96, 32)}
    parameters = random_parameters(3, 32, **shapes)
    parameters["table"][2::4] = np.random.default_rng(1).uniform(0.2, 0.8, (words, 32))
    return parameters


def rnn_layers(parameters):
    arrays = (as_lanes(parameters[name]) for name in ("table", "shifts", "dense"))
    return rnn_kernels.Layers(*arrays, head_of(parameters).lanes)


def rnn_pools(parameters, words, keep=1.0):
    context, signals = 0, []
    for value, message, gate, sensitivity in parameters["table"].reshape(-1, 4, 32)[words]:
        signals.append(
            np.maximum(value + parameters["shifts"][0] + context * (sensitivity + 0.5), 0)
        )
        context = context * gate + message
    summed = np.sum(signals, axis=0) / (keep * np.sqrt(len(words) / keep + 10))
    ending = (29 / 30) ** np.arange(len(words))[::-1] @ signals
    pools = np.stack([summed, np.max(signals, axis=0) * 0.5, ending * 0.27])
    return (pools - parameters["shifts"][1:]).ravel()


@pytest.mark.parametrize("backward", [False, True])
def test_every_parameter_of_the_rnn_descends_the_huber_loss(backward):
    parameters, ids = rnn_parameters(6), np.uint32([3, 0, 5, 1, 4, 2])
    before, word_rates = snapshot(parameters), np.float32([1, 0.9, 0.8, 0.7, 0.6, 0.5])
    text = rnn_kernels.TokenSequences(ids, np.array([0, 6]), np.arange(6, dtype=np.uint32))
    layers, scratch = rnn_layers(parameters), rnn._scratch(text.offsets, 32)
    rnn_kernels.train(text, ONE_STEP, backward, layers, scratch, TARGETS, word_rates)
    words = ids[:: -1 if backward else 1][uniform_draws(6) < 0.9]
    assert 3 < len(words) < 6
    pools, dense_rate = rnn_pools(before, words, 0.9), RATE * rnn_kernels._DENSE_RATE

    def loss(p):
        return text_loss(p, rnn_pools(p, words, 0.9) @ p["dense"])

    by_vector = [1, 1, rnn_kernels._GATE_RATE, rnn_kernels._SENSITIVITY_RATE]
    rates = head_rates(before, pools @ before["dense"], dense_rate)
    rates["dense"] = damped(dense_rate, pools)
    rates["table"] = RATE * np.outer(word_rates, by_vector).reshape(-1, 1)
    assert_descended(loss, before, parameters, rates)

    # The first shift is a bias. The others are running means of the pools, and take no gradient.
    moved = parameters["shifts"] - before["shifts"]
    expected = gradient_of(loss, before, "shifts")[0]
    np.testing.assert_allclose(-moved[0] / (dense_rate / 10), expected, atol=3e-4)
    np.testing.assert_allclose(moved[1:].ravel() / (RATE / 300), pools, atol=3e-4)


def test_the_gradient_behind_the_rnns_attributions():
    parameters, output_weights = rnn_parameters(5), np.array([2, -1, 0.5])
    scratch = rnn._scratch(np.array([0, 5]), 32)
    found = rnn_kernels.table_gradient(rnn_layers(parameters), scratch, output_weights)

    def output(p):
        return output_weights @ outputs_of(p, rnn_pools(p, np.arange(5)) @ p["dense"])

    expected = gradient_of(output, snapshot(parameters), "table")
    np.testing.assert_allclose(found.reshape(-1, 32), expected, atol=1e-4)


def test_the_rate_falls_linearly_to_zero():
    epochs = schedule(np.arange(4), 3, 0.6, np.random.default_rng(0))
    rates = [epoch.rate - epoch.decrement * step for epoch in epochs for step in range(4)]
    np.testing.assert_allclose(rates, np.linspace(0.6, 0, 13)[:-1])
