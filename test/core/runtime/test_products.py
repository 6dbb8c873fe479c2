"""A layer's tile against exact integers, which makes every processor's result the same."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgesr_ros.core.networks import layer_kernels
from edgesr_ros.core.networks.layer_kernels import BLOCK, SPAN, Activations, Matrix
from edgesr_ros.core.runtime.lanes.products import BYTES, SHORTS


@pytest.mark.parametrize("operands", [BYTES, SHORTS], ids=["bytes", "shorts"])
@given(st.integers(0, 999), st.integers(1, 60), st.sampled_from([1, 4, 9]), st.integers(1, 5))
def test_a_layer_is_exact_and_saturates(operands, seed, nodes, tap_count, vectors):
    rng, width, rows = np.random.default_rng(seed), 16 * vectors, nodes + -nodes % BLOCK
    limits = np.iinfo(operands.inputs)
    inputs = rng.integers(limits.min, limits.max, (nodes, 16), operands.inputs, endpoint=True)
    taps = rng.integers(0, nodes, (nodes, tap_count), np.int32)
    weights = rng.integers(-127, 128, (width, 16 * tap_count), operands.weights)
    tiles = weights.reshape(vectors, 16, -1, operands.group).swapaxes(1, 2).copy()
    offsets, biases = rng.uniform(-100, 100, (2, width)).astype(np.float32)
    scales, step = rng.random(width, np.float32), 0.25 / limits.max
    plus = rng.integers(-(2**14), 2**14, (rows, width), np.int16)
    result = Activations(np.empty_like(plus), np.ones(1, np.int64))
    matrix = Matrix(tiles, offsets, scales, biases)
    layer_kernels.multiply(rows // BLOCK, matrix, inputs, step, taps, plus, result)
    sums = (inputs[taps].reshape(nodes, -1).astype(int) @ weights.T.astype(int)).astype(np.float32)
    values = (
        (sums - offsets) * (scales * np.float32(step)) + biases + plus[:nodes] / np.float32(256)
    )
    np.testing.assert_array_equal(result.values[:nodes], np.rint(256 * values).clip(-32767, 32767))
    assert 0 <= result.peak[0] - max(result.values.max(), 1) <= 1


@given(st.integers(0, 999), st.integers(0, 2 * SPAN), st.integers(255, 32767))
def test_requantising_spans_the_bytes_and_pads_with_zero(seed, count, peak):
    values = np.random.default_rng(seed).integers(-32767, peak, count, np.int16, endpoint=True)
    result, gain = np.empty(count + 16, BYTES.inputs), 255 * 2**16 // peak
    zero = -128 if BYTES.inputs == np.int8 else 0
    layer_kernels.requantise(-(-result.size // SPAN), values, 0, gain, zero, result)
    expected = np.floor(np.pad(values.clip(0), (0, 16)) * (gain / 2**16) + 0.5)
    np.testing.assert_array_equal(result.astype(int) - zero, expected)
