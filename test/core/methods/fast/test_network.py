import numpy as np
import pytest
import torch
from networks import random_input
from skimage.data import stereo_motorcycle

from edgesr_ros import Upsampler
from edgesr_ros.core.methods.fast.layers import NARROW, WIDE
from edgesr_ros.core.methods.fast.network import Convolution, EdgeNetwork, load_network
from edgesr_ros.core.methods.weights import save_weights
from edgesr_ros.lab.simulation.reduction import reduce_map


def test_the_convolutions_gradient_is_autograds():
    torch.manual_seed(0)
    neighbours, convolution = torch.from_numpy(random_input(0)[1]), Convolution(8)
    x = torch.randn(len(neighbours), 8, requires_grad=True)
    # Only present cells, which are their own middle neighbour, are ever judged.
    pull = torch.randn_like(x) * (neighbours[:, 4:5] > 0)
    plain = x + x.relu()[neighbours].flatten(1) @ convolution.weight.T + convolution.bias
    ours, expected = (
        torch.autograd.grad((y * pull).sum(), (x, *convolution.parameters()))
        for y in (convolution(x, neighbours), plain)
    )
    torch.testing.assert_close((ours[0][1:], *ours[1:]), (expected[0][1:], *expected[1:]))


@pytest.mark.parametrize("width", [NARROW, WIDE])
def test_weights_of_either_width_load_whole(tmp_path, width):
    network = EdgeNetwork(width)
    save_weights(network, "fast_point", tmp_path / "mine", {})
    torch.testing.assert_close(
        load_network("fast_point", tmp_path / "mine").state_dict(), network.state_dict()
    )


@pytest.mark.parametrize("precision", ["auto", "float32"])
@pytest.mark.parametrize("sensor", ["point", "area"])
def test_a_symmetric_clean_map_gives_symmetric_depth(sensor, precision):
    def symmetric(image):
        return np.maximum(image, image.swapaxes(0, 1))

    color, _, disparity = (image[100:300, 130:330] for image in stereo_motorcycle())
    # With an odd factor, no pixel lies halfway between two samples.
    reduced = symmetric(reduce_map(np.nan_to_num(disparity, posinf=7), sensor, 5))
    depth = Upsampler(sensor=sensor, precision=precision)(symmetric(color), reduced).depth
    assert np.isclose(depth, depth.T, rtol=1e-3).mean() > 0.995
