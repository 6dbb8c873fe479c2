import numpy as np
import pytest

from edgesr_ros.core.geometry.noise import EXACT, residual_noise, white_noise, wide_noise
from edgesr_ros.lab.simulation.faults import smooth_noise

ROWS, COLUMNS = np.indices((200, 300), np.float32)
ROOM = np.where(COLUMNS % 100 < 30, np.float32(0.7), 1 / (0.25 + 0.003 * ROWS))


def grain(seed=0):
    return np.random.default_rng(seed).standard_normal(ROOM.shape, np.float32)


@pytest.mark.parametrize("noise", [0.001, 0.01])
@pytest.mark.parametrize("unit", [1, 1000])
def test_slopes_edges_holes_and_the_unit_do_not_count_as_noise(noise, unit):
    z = np.where(grain(1) > 1.5, np.nan, unit * ROOM * (1 + noise * grain()))
    assert white_noise(z) == pytest.approx(noise, rel=0.1)


def test_waves_are_not_exact_though_neighbours_agree():
    wavy = ROOM * (1 + 0.003 * smooth_noise(ROOM.shape, 4, np.random.default_rng(0)))
    assert max(white_noise(wavy), wide_noise(ROOM)) < EXACT < wide_noise(wavy)


@pytest.mark.parametrize(("base", "slope"), [(0.004, 0), (0, 0.002)], ids=["tof", "stereo"])
def test_residuals_show_how_the_noise_grows_with_depth(base, slope):
    noise = residual_noise(ROOM * (1 + (base + slope * ROOM) * grain()), ROOM)
    assert noise.at(np.array([1, 3])) == pytest.approx([base + slope, base + 3 * slope], rel=0.2)
