"""LiDAR sweeps of scenes with known answers."""

import cv2
import numpy as np
import pytest
from analytic import LIDAR_AXES, Panel, beams, cast, directions, returns, sweep
from scipy import ndimage

from edgesr_ros import Camera, CloudRig, InputError, Upsampler
from edgesr_ros.lab.simulation.tof import rigid_transform

CAMERA = Camera(640, 480, [520, 0, 319.5, 0, 520, 239.5, 0, 0, 1])
BOX = Panel(3.0, (200, 70, 40), x=(-0.7, 0.5), y=(-0.42, 0.55))
WALL = Panel(9.0, tilt=0.3)
SKY = Panel(1000.0, (190, 215, 250))
ABOVE = rigid_transform((0.5, -1, 0.3), (0.05, -0.3, -0.1))
BESIDE = rigid_transform((0, 0, 0), (0.3, -0.02, 0))


def view(panels):
    truth, which = cast(panels, directions(CAMERA))
    shades = np.array([panel.shade for panel in panels])[which]
    return np.random.default_rng(0).normal(shades, 2).clip(0, 255).astype(np.uint8), truth, which


def noisy(points):
    ranges = np.linalg.norm(points, axis=-1, keepdims=True)
    return points * (1 + np.random.default_rng(1).normal(0, 0.015, ranges.shape) / ranges)


def run(upsample, panels, points, mount=ABOVE):
    color, truth, which = view(panels)
    return upsample(color, noisy(points), CloudRig(CAMERA, mount @ LIDAR_AXES)), truth, which


def rosette(panels, mount, count=24_000):
    turn = np.arange(count) * 0.011
    places = 22 * (np.exp(1j * turn) + np.exp(-0.61803j * turn))
    return returns(panels, mount, beams(places.imag, places.real))


def scattered(panels, mount):
    return returns(panels, mount, beams(*np.random.default_rng(2).uniform(-40, 40, (2, 14_000))))


PATTERNS = {
    "0.2 degrees": lambda *scene: sweep(*scene, apart=0.2, top=29),
    "0.7 degrees": lambda *scene: sweep(*scene, apart=0.7, top=29),
    "2 degrees": lambda *scene: sweep(*scene, apart=2, top=29),
    "rosette": rosette,
    "scattered": scattered,
}


@pytest.mark.parametrize("mount", [ABOVE, BESIDE], ids=["above", "beside"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_it_is_dense_with_the_colours_outlines_and_nothing_shines_through(upsample, pattern, mount):
    result, truth, which = run(upsample, [WALL, BOX], PATTERNS[pattern]([WALL, BOX], mount), mount)
    error, is_box = np.abs(result.depth / truth - 1), which == 1
    inland = ndimage.distance_transform_edt(is_box)
    assert np.mean(result.depth[20:-20, 20:-20] > 0) > 0.93
    assert np.nanmedian(error) < 0.002
    assert np.mean(error[inland > 3] < 0.03) > 0.99
    assert not (result.depth[inland > 6] > 3.5).any()
    outline = np.count_nonzero(inland == 1)
    assert np.count_nonzero(error > 0.1) / outline < 2.0  # pixels by which it is off


@pytest.mark.parametrize("apart", [0.4, 2])
def test_nothing_is_invented_above_the_top_ring(upsample, apart):
    points = sweep([WALL], np.eye(4), apart, top=5)
    depth = run(upsample, [WALL], points, np.eye(4))[0].depth
    rays = directions(CAMERA)
    elevation = np.degrees(np.arctan2(-rays[..., 1], np.hypot(rays[..., 0], 1)))
    assert np.isnan(depth[elevation > 5.6]).all() and np.mean(depth[elevation < 4.5] > 0) > 0.98


@pytest.mark.parametrize("apart", [0.4, 2])
def test_the_sky_between_posts_stays_empty(upsample, apart):
    posts = [Panel(6.0, (60, 50, 40), x=(x, x + 0.15)) for x in np.arange(-2, 2, 0.45)]
    result, _, which = run(upsample, [SKY, *posts], sweep([SKY, *posts], ABOVE, apart))
    assert np.mean(result.depth[ndimage.distance_transform_edt(which == 0) > 5] > 0) < 0.01
    assert np.mean(result.depth[60:][which[60:] > 0] > 0) > 0.85


def test_a_pole_that_the_colour_hides_stays_and_all_points_are_obstacles(upsample):
    scene = [WALL, Panel(4.0, WALL.shade, x=(0.2, 0.24))]
    points = sweep(scene, ABOVE, 1)
    behind = np.array([[[-2, 0.3, 0.1]] * points.shape[1]])
    result = run(upsample, scene, np.vstack([points, behind]))[0]
    assert np.mean((np.abs(result.depth - 4) < 0.1).any(axis=1)[60:]) > 0.95
    obstacles = result.obstacles()
    assert np.ptp(obstacles[np.abs(obstacles[:, 2] - 4) < 0.1, 1]) > 3.9
    assert np.count_nonzero(np.linalg.norm(obstacles - [-0.2, -0.4, -2.1], axis=1) < 0.15) > 0


def test_clearing_stops_at_the_box(upsample):
    ends = run(upsample, [WALL, BOX], sweep([WALL, BOX], ABOVE, 0.7))[0].clearing()
    x, y = (3 * ends[:, :2] / ends[:, 2:]).T
    on_box = (np.abs(x + 0.1) < 0.55) & (np.abs(y - 0.06) < 0.44)
    assert on_box.sum() > 300 and ends[on_box, 2].max() < 3.1 and ends[:, 2].max() > 9


def test_far_depth_is_kept(upsample):
    far = [Panel(140.0), Panel(70.0, BOX.shade, x=(-10, 10), y=(-8, 8))]
    depth = run(upsample, far, sweep(far, ABOVE, 0.5))[0].depth
    assert depth[240, [320, 20]] == pytest.approx([70, 140], rel=0.005)


def test_the_clouds_frame_and_order_do_not_matter(upsample):
    points, (color, _, _) = noisy(sweep([WALL, BOX], ABOVE, 1)), view([WALL, BOX])
    plain = upsample(color, points, CloudRig(CAMERA, ABOVE @ LIDAR_AXES)).depth
    base = rigid_transform((10, 20, 100), (1, -2, 0.5))
    moved = np.random.default_rng(0).permutation(points.reshape(-1, 3) @ base[:3, :3].T)
    rig = CloudRig(CAMERA, ABOVE @ LIDAR_AXES @ np.linalg.inv(base))
    other = upsample(color, np.nan_to_num(moved + base[:3, 3]), rig).depth
    assert np.mean(np.isclose(plain, other, rtol=0.005, equal_nan=True)) > 0.995


@pytest.mark.parametrize(
    "points",
    [
        np.empty((0, 3)),
        np.zeros((9, 3)),
        [[0, 0, 2.0]],
        [[0, 0, -2.0]],
        np.full((4, 40, 3), np.inf),
    ],
    ids=["none", "origins", "one", "behind", "infinite"],
)
def test_a_cloud_of_next_to_nothing_gives_next_to_nothing(upsample, points):
    result = upsample(view([WALL])[0], points, CloudRig(CAMERA, np.eye(4)))
    assert result.depth.shape == CAMERA.shape and np.mean(result.depth > 0) < 0.005
    assert len(result.obstacles()) <= 1 and len(result.clearing()) <= 1


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.ones((9, 4)), "x, y and z alone"),
        (np.ones((9, 3), int), "give floats"),
        (np.full((9, 3), 3000.0), "looks like millimetres"),
        (np.broadcast_to(np.float32(1), (2**23 + 1, 3)), "the limit is 8388608"),
    ],
)
def test_a_bad_cloud_is_refused(upsample, points, cause):
    with pytest.raises(InputError, match=cause):
        upsample(None, points, CloudRig(CAMERA, np.eye(4)))


def test_the_range_and_the_mask_hold_for_a_sweep(tmp_path):
    mask = np.zeros(CAMERA.shape, np.uint8)
    mask[150:350, 180:420] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    upsample = Upsampler(device="cpu", mask=tmp_path / "mask.png", max_depth=9.0)
    result = run(upsample, [WALL, BOX], sweep([WALL, BOX], ABOVE, 1))[0]
    for z in result.obstacles()[:, 2], result.depth[result.depth > 0]:
        assert 5 < z.min() < z.max() <= 9
