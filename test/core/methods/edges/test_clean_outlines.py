"""Sharp input must come out whole: no slits, no false edges, no leaks and no silent strays."""

import cv2
import numpy as np
import pytest
from analytic import Panel, ground_truth, make_rig, photograph

from edgesr_ros import Rig
from edgesr_ros.lab.simulation.faults import smooth_noise
from edgesr_ros.lab.simulation.rays import BALL, BOX, CYLINDER
from edgesr_ros.lab.simulation.rooms import TEXTURE_SIDE, Room, Solid

RED = 200, 60, 50
PAINTS = np.float32([Panel.shade, RED])[:, None, None] * np.ones(
    (TEXTURE_SIDE, TEXTURE_SIDE, 1), np.float32
)


def through(room, rig, noise=0):
    rig = Rig(rig.color.rectified(), rig.depth, rig.depth_to_color)
    color, truth = room.render(rig.color, np.eye(4))
    depth = room.depth(rig.depth, rig.depth_to_color)
    depth *= 1 + noise * np.random.default_rng(0).standard_normal(depth.shape, np.float32)
    return (color, depth, rig), truth


@pytest.mark.parametrize("ratio", [1, 1.2, 1.5, 2, 3, 5])
@pytest.mark.parametrize("baseline", [0.032, -0.032])
def test_a_solid_box_is_whole_to_within_a_pixel(upsample, ratio, baseline):
    rig = make_rig(ratio, (640, 480), baseline)
    scene = [Panel(3.0), Panel(0.5, RED, x=(-0.1, 0.1), y=(-0.1, 0.1))]
    result = upsample(*photograph(scene, rig), rig)
    box = (ground_truth(scene, rig, result.camera)[0] < 1).astype(np.uint8)
    inside = cv2.erode(box, np.ones((3, 3))) > 0
    assert np.count_nonzero(~(np.abs(result.depth[inside] - 0.5) < 0.005)) <= 8  # at its corners


@pytest.mark.parametrize(("ratio", "height"), [(1, 0.15), (2, 0.3), (3, 0.3), (3, 0.6), (6, 0.5)])
@pytest.mark.parametrize("noise", [0, 0.003])
def test_an_empty_floor_and_wall_have_no_edge_and_no_hole(upsample, ratio, height, noise):
    floor = Solid(BOX, (0, height + 1, 0), (9, 1, 9), texture=1)
    room = Room([Solid(BOX, (0, 0, 0), (9, 5, 4)), floor], PAINTS, (0, -2, 0))
    result = upsample(*through(room, make_rig(ratio, (640, 480)), noise)[0])
    shared = np.s_[20:-20, 110:-110]
    assert np.count_nonzero(result.edges[shared]) <= 3
    assert np.isfinite(result.depth[shared]).all()


@pytest.mark.parametrize("ratio", [1, 1.6, 3])
def test_the_rims_of_holes_in_a_steep_wall_are_no_edges(upsample, ratio):
    rig, rng = make_rig(ratio, (320, 240), baseline=0.015), np.random.default_rng(0)
    wall = Solid(BOX, (0.25, 0, 0), (0.01, 5, 5), turn=(0, -0.1, 0), texture=1)
    (color, depth, rig), _ = through(
        Room([Solid(BOX, (0, 0, 0), (9, 9, 9)), wall], PAINTS, (0, -2, 0)), rig, 0.001
    )
    depth[smooth_noise(depth.shape, 2, rng) > 1.2] = np.nan
    result = upsample(color, depth, rig)
    holes = np.isnan(result.depth[:, 200:]).view(np.uint8)
    rims = cv2.morphologyEx(holes, cv2.MORPH_GRADIENT, np.ones((2, 2)))
    assert np.count_nonzero(result.edges[:, 200:]) < 0.02 * rims.sum()


@pytest.mark.parametrize("ratio", [1, 2, 3, 4])
def test_a_small_cube_keeps_its_size(upsample, ratio):
    rig, sizes = make_rig(ratio, (640, 480)), []
    for at in np.linspace(0, 0.02, 5):
        scene = [Panel(3.0), Panel(2.0, RED, x=(at, at + 0.04), y=(0.7 * at, 0.7 * at + 0.04))]
        pixels = np.count_nonzero(upsample(*photograph(scene, rig), rig).depth < 2.5)
        sizes.append(pixels**0.5 * 2000 / rig.color.k[0, 0])
    assert sizes == pytest.approx([40] * 5, abs=2.5)


@pytest.mark.parametrize("ratio", [1.2, 2, 3])
def test_the_wall_does_not_show_through_the_flank_of_a_mug(upsample, ratio):
    mug = Solid(CYLINDER, (-0.01, 0, 0.22), (0.04, 0.05, 0.04), texture=1)
    room = Room([Solid(BOX, (0, 0, 0), (9, 5, 0.8)), mug], PAINTS, (0, -2, 0))
    frame, truth = through(room, make_rig(ratio, baseline=0.06))
    depth = upsample(*frame).depth[120:240]
    past_first_near = np.maximum.accumulate(depth < 0.3, axis=1)
    assert np.count_nonzero(past_first_near & (truth[120:240] < 0.3) & (depth > 0.3)) < 10


@pytest.mark.parametrize("ratio", [1, 2, 4, 8])
@pytest.mark.parametrize("noise", [0, 0.003])
def test_a_stray_never_grows_and_leaves_doubt_where_it_goes(upsample, ratio, noise):
    depth = 2 + 2 * noise * np.random.default_rng(0).standard_normal((40, 40), np.float32)
    depth[20, 20] = 1
    result = upsample(np.full((40 * ratio, 40 * ratio, 3), 128, np.uint8), depth)
    assert np.count_nonzero(result.depth < 1.9) <= ratio**2
    under = np.s_[20 * ratio : 21 * ratio, 20 * ratio : 21 * ratio]
    assert (result.confidence[under][result.depth[under] > 1.9] < 0.3).all()
    assert result.confidence[: 15 * ratio].min() > 0.9


@pytest.mark.parametrize("ratio", [1, 2, 3, 6])
@pytest.mark.parametrize("noise", [0, 0.003])
def test_a_camouflaged_blob_of_four_samples_survives(upsample, ratio, noise):
    depth = np.full((40, 40), 2, np.float32)
    depth[20:22, 20:22] = 1
    depth *= 1 + noise * np.random.default_rng(0).standard_normal((40, 40), np.float32)
    result = upsample(np.full((40 * ratio, 40 * ratio, 3), 128, np.uint8), depth)
    assert np.count_nonzero(np.abs(result.depth - 1) < 0.02) >= 4


@pytest.mark.parametrize("kind", [CYLINDER, BALL])
@pytest.mark.parametrize("ratio", [2, 3, 6])
def test_a_near_round_thing_whose_outline_differs_between_the_views_is_not_moved(
    upsample, kind, ratio
):
    thing = Solid(kind, (-0.01, 0, 0.22), (0.04, 0.05, 0.04), texture=1)
    room = Room([Solid(BOX, (0, 0, 0), (9, 5, 0.8)), thing], PAINTS, (0, -2, 0))
    alignment = upsample(*through(room, make_rig(ratio, baseline=0.06))[0]).alignment
    assert alignment.pixels == 0 and not alignment.is_lost
