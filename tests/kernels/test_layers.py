import numpy as np
import pytest
from scipy.special import expit

from rtsep.kernels import layers


def normal(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [rng.normal(0, 1, shape).astype(np.float32) for shape in shapes]


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(1, 336, 512), (26, 64, 8), (6, 360, 80), (3, 1, 33)])
def test_linear_equals_numpy(rows, inputs, outputs):
    x, weight, bias = normal(rows, (rows, inputs), (outputs, inputs), outputs)
    made = layers.linear(x, layers.packed(weight, bias))
    np.testing.assert_allclose(made[:, :outputs], x @ weight.T + bias, atol=1e-3)


def test_wider_weights_convolve():
    x, weight, bias = normal(0, (9, 5), (7, 15), 7)
    windows = np.hstack([x[:-2], x[1:-1], x[2:]])
    np.testing.assert_allclose(
        layers.linear(x, layers.packed(weight, bias))[:, :7], windows @ weight.T + bias, atol=1e-4
    )


def test_normalisation_equals_numpy_inside_its_margins():
    x, scale_and_shift = normal(0, (5, 64), (2, 64))
    standard = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    expected = np.pad(standard * scale_and_shift[0] + scale_and_shift[1], ((1, 1), (0, 0)))
    np.testing.assert_allclose(layers.normalised(x, scale_and_shift, 1), expected, atol=1e-3)


def test_an_lstm_step_equals_the_textbook():
    x, state, weight, bias = normal(0, (5, 32), (2, 5, 16), (64, 48), 64)
    enter, forget, candidate, leave = np.split(np.hstack([x, state[0]]) @ weight.T + bias, 4, axis=1)
    cells = expit(forget) * state[1] + expit(enter) * np.tanh(candidate)
    layers.lstm(x, state, layers.packed(weight, bias))
    np.testing.assert_allclose(state, [expit(leave) * np.tanh(cells), cells], atol=1e-3)
