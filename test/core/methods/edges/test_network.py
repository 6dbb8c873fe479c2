import numpy as np
import pytest
import torch
from skimage.data import stereo_motorcycle

from edgesr_ros import InputError, Upsampler
from edgesr_ros.core.methods.edges.network import NARROW, WIDE, cell_network
from edgesr_ros.core.networks.description import read_network
from edgesr_ros.core.networks.torch_network import TorchNetwork
from edgesr_ros.core.networks.torch_weights import save_weights
from edgesr_ros.lab.simulation.reduction import reduce_map


@pytest.mark.parametrize("described", [NARROW, WIDE])
def test_weights_of_either_width_load_whole(tmp_path, described):
    network = TorchNetwork(described)
    save_weights(network, "fast_point", tmp_path / "mine", {})
    loaded = TorchNetwork(*read_network("fast_point", tmp_path / "mine", NARROW, WIDE))
    torch.testing.assert_close(loaded.state_dict(), network.state_dict())


def test_weights_of_other_shapes_are_refused(tmp_path):
    save_weights(TorchNetwork(cell_network(48)), "fast_tof", tmp_path / "mine", {})
    with pytest.raises(InputError, match="does not fit"):
        Upsampler(weights=tmp_path / "mine")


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
