"""`Result.obstacles()` and `clearing()`, on scenes with known answers."""

import numpy as np
import pytest
from analytic import Panel, directions, make_rig, photograph
from photographs import motorcycle
from PIL import Image
from scipy.spatial import cKDTree

from edgesr_ros import Camera, Rig, Upsampler
from edgesr_ros.lab.simulation.tof import rigid_transform

NARROW = make_rig(size=(240, 180))
# The colour sees x / z within 0.56, and the depth within 0.9.
RIG = Rig(NARROW.color, Camera(130, 80, [72, 0, 65, 0, 72, 40, 0, 0, 1]), NARROW.depth_to_color)
WALL = Panel(2.0)


def measured(depth, rig=RIG):
    points = (directions(rig.depth) * depth[..., None]).reshape(-1, 3)
    return points @ rig.depth_to_color[:3, :3].T + rig.depth_to_color[:3, 3]


def obstacles(panels, **settings):
    return Upsampler(device="cpu", **settings)(*photograph(panels, RIG), RIG).obstacles()


@pytest.mark.parametrize("size", [0.02, 0.1])
def test_one_point_per_voxel_of_all_that_was_measured(size):
    scene = [Panel(2.0, tilt=0.3)]
    cloud = obstacles(scene, voxel_size=size)
    assert cloud.dtype == np.float32 and np.isfinite(cloud).all()
    assert len(np.unique(np.floor(np.float64(cloud) / size), axis=0)) == len(cloud)
    assert np.abs(cloud[:, 2] - 0.3 * cloud[:, 0] - 2).max() < 0.02
    assert cKDTree(cloud).query(measured(photograph(scene, RIG)[1]))[0].max() < 1.8 * size


@pytest.mark.parametrize("column", [5, 60, 124], ids=["left of the view", "in it", "right of it"])
@pytest.mark.parametrize("rows", [slice(None), slice(40, 42)], ids=["rod", "speck"])
def test_thin_things_stay(column, rows):
    width = 2 if rows.start else 1
    color, depth = photograph([WALL], RIG)
    depth[rows, column : column + width] = 0.8
    upsample = Upsampler(device="cpu", edge_margin=4, min_confidence=0.9, voxel_size=0.05)
    near = measured(depth)[depth.ravel() < 1]
    assert cKDTree(upsample(color, depth, RIG).obstacles()).query(near)[0].max() < 0.09


def test_the_margin_and_the_confidence_do_not_touch_them():
    scene = [WALL, Panel(1.0, (210, 70, 40), x=(-0.15, 0.15), y=(-0.1, 0.1))]
    assert np.array_equal(obstacles(scene), obstacles(scene, edge_margin=3, min_confidence=0.9))


def test_the_range_holds_outside_the_view_too():
    z = obstacles([Panel(2.0, tilt=0.5)], min_depth=1.5, max_depth=3.0)[:, 2]
    assert 1.5 <= z.min() < 1.53 and 2.9 < z.max() <= 3


def test_mixed_pixels_outside_the_view_are_no_obstacles(upsample):
    color, depth = photograph([WALL], RIG)
    depth[:, :8], depth[:, 8] = 1, 1.5
    z = upsample(color, depth, RIG).obstacles()[:, 2]
    assert (z < 1.1).any() and not ((z > 1.1) & (z < 1.9)).any()


def test_the_body_goes_on_outside_the_view_but_hides_nothing_else_there(tmp_path):
    marks = np.zeros(RIG.color.shape, bool)
    marks[60:120, :60] = True
    Image.fromarray(marks).save(tmp_path / "mask.png")
    arm = Panel(0.5, (20, 20, 20), x=(-9, -0.2), y=(-0.04, 0.04))
    post = Panel(1.2, x=(-0.95, -0.85))
    assert obstacles([WALL, arm, post])[:, 2].min() < 0.6
    x, y, z = obstacles([WALL, arm, post], mask=tmp_path / "mask.png").T
    assert z.min() > 1.1 and ((z < 1.3) & (x < -0.8) & (np.abs(y) < 0.15)).any()


def test_what_lies_outside_the_view_is_aligned_too():
    shot = motorcycle()
    color = np.ascontiguousarray(shot.color[:, :-120])
    lens = shot.rig.color
    camera = Camera(lens.width - 120, lens.height, lens.k, lens.d)

    def outside(degrees, align):
        pose = rigid_transform((degrees, 0, 0), (0, 0, 0)) @ shot.rig.depth_to_color
        upsample = Upsampler(device="cpu", align=align, voxel_size=0)
        for frame in range(3):
            result = upsample(color, shot.depth, Rig(camera, shot.rig.depth, pose), frame / 30)
        x, y, z = result.obstacles().T
        return np.median((y / z)[x / z * lens.k[0, 0] + lens.k[0, 2] > camera.width + 20])

    true = outside(0, False)
    assert abs(outside(1, True) - true) < 0.3 * abs(outside(1, False) - true)


def test_no_depth_is_an_empty_cloud(upsample):
    assert upsample(None, np.zeros(RIG.depth.shape), RIG).obstacles().shape == (0, 3)
    assert upsample(None, np.zeros(RIG.depth.shape), RIG).clearing().shape == (0, 3)


def test_a_wrapped_wall_hides_no_box():
    rig = make_rig(baseline=0.04)
    color, depth = photograph([Panel(7.65), Panel(1.5, (200, 50, 50), x=(0, 0.3), y=(0, 0.3))], rig)
    upsample = Upsampler(device="cpu", min_depth=0.3)
    wrapped, bare = (upsample(color, np.where(depth > 7, x, depth), rig).depth for x in (0.15, 0))
    assert np.sum(np.abs(wrapped - 1.5) < 0.01) > 0.95 * np.sum(bare > 0) > 0
    assert np.nanmin(wrapped) > 1.49


def test_a_thing_that_really_is_too_near_stays_a_hole():
    rig = make_rig(baseline=0.04)
    thing = Panel(0.2, (200, 50, 50), x=(-0.04, 0.04), y=(-0.04, 0.04))
    result = Upsampler(device="cpu", min_depth=0.3)(*photograph([WALL, thing], rig), rig)
    assert np.mean(result.depth[result.color[..., 0] == 200] > 0) < 0.01


BOX = Panel(1.0, (200, 50, 50), x=(-0.2, 0.1), y=(-0.1, 0.2))


@pytest.mark.parametrize(
    ("beyond", "settings", "end"),
    [(np.inf, {}, 10), (np.inf, {"max_depth": 4}, 4), (8, {"max_depth": 4}, 4), (8, {}, 8)],
)
def test_rays_cross_open_space_and_stop_at_things(beyond, settings, end):
    color, depth = photograph([Panel(8.0), BOX], RIG)
    result = Upsampler(device="cpu", **settings)(color, np.where(depth > 2, beyond, depth), RIG)
    x, y, z = result.clearing().T
    meets_box = (np.abs(x / z + 0.05) < 0.14) & (np.abs(y / z - 0.05) < 0.14)
    assert meets_box.sum() > 100 and z[meets_box].max() < 1.01
    assert z[z > 2] == pytest.approx(end, rel=0.03)
    free = np.column_stack([x, y])[z > 2] / z[z > 2, None]
    assert cKDTree(free).query([(-0.8, 0), (0.3, 0.3), (0.8, -0.4)])[0].max() < 0.02
    assert result.obstacles()[:, 2].max() < (8.1 if end == 8 else 1.1)


@pytest.mark.parametrize("hole", [0, np.nan, -np.inf])
@pytest.mark.parametrize(
    ("beyond", "settings"),
    [(2, {}), (2, {"fill_holes": 100}), (2, {"max_depth": 1.8}), (np.inf, {})],
)
def test_no_ray_crosses_a_thing_that_returns_nothing(hole, beyond, settings):
    color, depth = photograph([WALL, Panel(1.0, (10, 10, 10), x=BOX.x, y=BOX.y)], RIG)
    result = Upsampler(device="cpu", **settings)(
        color, np.where(depth < 1.5, hole, np.float32(beyond)), RIG
    )
    x, y, z = result.clearing().T
    assert len(z) > 3000
    assert not ((np.abs(x / z + 0.05) < 0.14) & (np.abs(y / z - 0.05) < 0.14)).any()
