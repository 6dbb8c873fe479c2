import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import random_cells
from photographs import motorcycle

from edgesr_ros import Upsampler
from edgesr_ros.core.methods.edges.network import NARROW, WIDE, on_cells
from edgesr_ros.core.networks.description import read_network
from edgesr_ros.core.networks.integer import IntegerNetwork
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.torch_network import TorchNetwork
from edgesr_ros.core.networks.torch_weights import as_arrays
from edgesr_ros.core.networks.weight_files import read_weights, write_arrays
from edgesr_ros.core.runtime.lanes import FIXED_STEP


@pytest.mark.parametrize("model", ["fast_tof", "fast_point", "fast_area"])
@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.tuples(st.integers(1, 30), st.integers(1, 30)), st.floats(0, 1))
def test_fixed_point_gives_torchs_outputs(model, seed, shape, share):
    shipped, cells = read_network(model, "", NARROW, WIDE), random_cells(seed, shape, share)
    expected = on_cells(Loader(precision="float32").load(*shipped))(*cells)()
    quick = Loader(precision="int16").in_integers(*shipped)
    np.testing.assert_allclose(on_cells(quick)(*cells)() * FIXED_STEP, expected, atol=0.25)


@pytest.mark.parametrize(
    ("model", "hidden", "last"),
    [("fast_tof", ["head.0"], "head.2"), ("surfaces", ["detail", "context"], "sample_head")],
)
def test_weights_that_outgrow_fixed_point_keep_their_depth_and_say_so(
    tmp_path, caplog, model, hidden, last
):
    weights, shot = read_weights(model), motorcycle()
    # The same function, with a hidden layer 64 times as large.
    for layer in hidden:
        weights[f"{layer}.weight"] *= 64
        weights[f"{layer}.bias"] *= 64
    weights[f"{last}.weight"] /= 64
    write_arrays(tmp_path / "mine", weights, {"model": model})
    upsamplers = [
        Upsampler(weights=w, device="cpu", precision="int16") for w in (tmp_path / "mine", "")
    ]
    assert "outgrow 16 bits" in upsamplers[0].cautions[0] and not upsamplers[1].cautions
    assert "outgrow 16 bits" in caplog.text
    mine, shipped = (upsample(*shot[:3]).depth for upsample in upsamplers)
    assert np.isclose(mine, shipped, rtol=2e-3, equal_nan=True).mean() > 0.998


@pytest.mark.parametrize("bits", [8, 16])
def test_a_network_that_gives_nothing_but_its_bias(bits):
    weights = {name: 0 * x for name, x in as_arrays(TorchNetwork(NARROW).state_dict()).items()}
    weights["head.2.bias"].fill(-3)
    assert (on_cells(IntegerNetwork(NARROW, weights, bits))(*random_cells(0))() == -3 * 256).all()


def test_weights_that_eight_bits_would_spoil_run_in_sixteen():
    network, weights = read_network("fast_tof", "", NARROW)
    # The same function, with a few hidden channels that dwarf the others.
    for name, factor in ("head.0.weight", 1 / 32), ("head.0.bias", 1 / 32):
        weights[name][8:] *= factor
    weights["head.2.weight"][:, 8:] *= 32
    cells = random_cells(0)
    chosen, exact = (
        on_cells(Loader(precision=p).load(network, weights)) for p in ("auto", "int16")
    )
    np.testing.assert_array_equal(chosen(*cells)(), exact(*cells)())


def test_eight_bits_move_under_one_pixel_in_five_hundred():
    shot = motorcycle()
    quick, exact = (Upsampler(device="cpu", precision=p)(*shot[:3]) for p in ("auto", "float32"))
    assert np.isclose(quick.depth, exact.depth, 1e-3, equal_nan=True).mean() > 0.99
    assert np.isclose(quick.depth, exact.depth, 1e-2, equal_nan=True).mean() > 0.998
    assert np.abs(quick.confidence - exact.confidence).mean() < 0.003


def test_the_sum_of_two_views_saturates_in_fixed_point():
    weights = as_arrays(TorchNetwork(NARROW).state_dict())
    weights["head.2.bias"].fill(100)
    half = IntegerNetwork(NARROW, weights, 16)
    assert (on_cells(half, half)(*random_cells(0))() == 32767).all()


def test_precisions_give_the_same_depth():
    shot = motorcycle()
    quick, exact = (Upsampler(device="cpu", precision=p)(*shot[:3]) for p in ("int16", "float32"))
    # Beside an outline the surface model mixes planes, which magnifies its rounding.
    for rtol, share in (1e-3, 0.99), (1e-2, 0.999):
        assert np.isclose(quick.depth, exact.depth, rtol, equal_nan=True).mean() > share
