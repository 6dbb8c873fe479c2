import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import random_input

from edgesr_ros import Upsampler
from edgesr_ros.core.backends.cpu.integer_network import IntegerNetwork
from edgesr_ros.core.backends.cpu.reference import reference_outputs
from edgesr_ros.core.methods.fast.layers import NARROW, read_network
from edgesr_ros.core.methods.fast.mirror import from_both_views
from edgesr_ros.core.methods.fast.network import EdgeNetwork, load_network
from edgesr_ros.core.methods.weights import as_arrays, save_weights
from edgesr_ros.core.runtime.lanes import FIXED_STEP
from edgesr_ros.lab.demo import motorcycle


@pytest.mark.parametrize("model", ["fast_tof", "fast_point", "fast_area"])
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.tuples(st.integers(1, 30), st.integers(1, 30)), st.floats(0, 1))
def test_fixed_point_gives_torchs_outputs(model, seed, shape, share):
    network, arrays = load_network(model), random_input(seed, shape, share)
    with torch.inference_mode():
        expected = network(*map(torch.from_numpy, arrays)).numpy()
    plain = reference_outputs(read_network(model), *arrays)
    np.testing.assert_allclose(plain.reshape(expected.shape), expected, atol=1e-3)
    quick = IntegerNetwork(read_network(model))
    assert quick.is_faithful()
    np.testing.assert_allclose(quick.forward(*arrays) * FIXED_STEP, expected, atol=0.25)


def test_weights_that_outgrow_fixed_point_keep_their_depth_and_say_so(tmp_path, caplog):
    network, shot = load_network("fast_tof"), motorcycle()
    # The same function, with a hidden layer 64 times as large.
    network.head[0].weight.data *= 64
    network.head[0].bias.data *= 64
    network.head[2].weight.data /= 64
    save_weights(network, "fast_tof", tmp_path / "mine", {})
    upsamplers = [Upsampler(weights=w, device="cpu") for w in (tmp_path / "mine", "")]
    assert "outgrow 16 bits" in upsamplers[0].cautions[0] and not upsamplers[1].cautions
    assert "outgrow 16 bits" in caplog.text
    mine, shipped = (upsample(*shot[:3]).depth for upsample in upsamplers)
    assert np.isclose(mine, shipped, rtol=2e-3, equal_nan=True).mean() > 0.998


def test_the_sum_of_two_views_saturates_in_fixed_point():
    network = EdgeNetwork(NARROW)
    network.head[-1].bias.data.fill_(200)
    both = from_both_views(
        as_arrays(network.state_dict()), lambda halved: IntegerNetwork(halved).forward
    )
    assert (both(*random_input(0)) == 32767).all()


def test_precisions_give_the_same_depth():
    shot = motorcycle()
    quick, exact = (Upsampler(device="cpu", precision=p)(*shot[:3]) for p in ("auto", "float32"))
    # Beside an outline the surface model mixes planes, which magnifies its rounding.
    for rtol, share in (1e-3, 0.99), (1e-2, 0.999):
        assert np.isclose(quick.depth, exact.depth, rtol, equal_nan=True).mean() > share
