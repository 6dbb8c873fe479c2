import numpy as np
import pytest
from analytic import Panel, make_rig, photograph

from edgesr_ros import InputError, Upsampler

RIG = make_rig(size=(160, 120))


@pytest.mark.parametrize("metres", [0.08, 0.543, 20])
def test_float_millimetres_are_refused_until_their_unit_is_given(upsample, metres):
    rig = make_rig(size=(160, 120), baseline=0.005)
    color, depth = photograph([Panel(metres)], rig)
    with pytest.raises(InputError, match=r"float_unit to 0\.001"):
        upsample(color, depth * 1000, rig)
    result = Upsampler(float_unit=0.001)(color, depth * 1000, rig)
    assert np.nanmedian(result.depth) == pytest.approx(metres, rel=1e-4)


def test_a_far_sky_is_not_taken_for_millimetres(upsample):
    result = upsample(*photograph([Panel(900.0), Panel(8.0, y=(2, 9))], RIG), RIG)
    assert np.nanmin(result.depth) == pytest.approx(8, rel=1e-3)


@pytest.mark.parametrize(("far", "side"), [(100, 0), (200, 0), (1000, 0.1), (250, 0.3)])
def test_nor_is_a_simulators_far_plane(upsample, far, side):
    box = Panel(2.0, (200, 50, 50), x=(0, side), y=(0, side))
    color, depth = photograph([Panel(far), box], RIG)
    result = upsample(color, np.where(depth > 3, np.float32(far), depth), RIG)
    assert np.nanmin(result.depth) == pytest.approx(2 if side else far, rel=0.02)


def test_without_a_rig_the_limits_go_by_float_unit():
    depth = np.where(np.arange(16) < 8, 1000.0, 2000.0) * np.ones((12, 1))
    result = Upsampler(float_unit=0.001, max_depth=1.5)(np.zeros((48, 64), np.uint8), depth)
    assert np.nanmax(result.depth) == pytest.approx(1000)


@pytest.mark.parametrize("rig", [RIG, None])
@pytest.mark.parametrize("kind", [np.uint16, np.int32, np.float32])
def test_the_last_sixteen_bit_count_is_a_hole(upsample, rig, kind):
    color, depth = photograph([Panel(2.0)], RIG)
    depth = np.rint(depth * 1000)
    depth[15:30, 20:35] = 65535
    result = upsample(color, depth / 1000 if kind is np.float32 else depth.astype(kind), rig)
    assert np.nanmax(result.depth) < 1.1 * np.nanmin(result.depth)
    assert np.isnan(result.depth[60, 80])
