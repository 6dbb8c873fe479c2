import numpy as np
import pytest

from edgesr_ros import Camera
from edgesr_ros.lab.simulation.rays import BALL, BOX, CYLINDER
from edgesr_ros.lab.simulation.rooms import TEXTURE_SIDE, Room, Solid, random_room
from edgesr_ros.lab.simulation.tof import rigid_transform

CAMERA = Camera(81, 61, [80, 0, 40, 0, 80, 30, 0, 0, 1])
WALLS = Solid(BOX, (0, 0, 0), (4, 4, 4))
GREY = np.full((1, TEXTURE_SIDE, TEXTURE_SIDE, 3), 120, np.float32)


@pytest.mark.parametrize(
    ("kind", "pixels"),
    [(BOX, (160 / 3) ** 2), (BALL, np.pi * 80**2 / 15), (CYLINDER, 41.3 * 50.3)],
)
def test_a_solid_has_its_distance_and_its_size(kind, pixels):
    depth = Room([WALLS, Solid(kind, (0, 0, 2), (0.5,) * 3)], GREY, (0, 0, 0)).depth(
        CAMERA, np.eye(4)
    )
    assert (depth[30, 40], depth[0, 0]) == pytest.approx((1.5, 4))
    assert np.count_nonzero(depth < 3) == pytest.approx(pixels, rel=0.04)


def test_a_thing_shades_the_wall_away_from_the_lamp():
    room = Room([WALLS, Solid(BALL, (0, 0, 2), (0.2,) * 3)], GREY, lamp=(-1, 0, 0))
    color, depth = room.render(CAMERA, np.eye(4))
    assert depth[30, 60] == depth[30, 20] == 4
    assert color[30, 60, 0] < 0.7 * color[30, 20, 0]


def test_two_poses_see_the_same_points():
    rng = np.random.default_rng(0)
    room = random_room([rng.integers(0, 256, (32, 32, 3), np.uint8)], rng)
    pose = rigid_transform((2, -3, 4), (0.05, -0.02, 0.04))
    rows, columns = np.indices(CAMERA.shape)
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(CAMERA.k).T
    points = (rays * room.depth(CAMERA, pose)[..., None]) @ pose[:3, :3].T + pose[:3, 3]
    fine = CAMERA.resized(486, 366)
    u, v = np.rint((points @ fine.k.T)[..., :2] / points[..., 2:]).astype(int).transpose(2, 0, 1)
    inside = (u >= 0) & (u < fine.width) & (v >= 0) & (v < fine.height)
    seen = room.depth(fine, np.eye(4))[v[inside], u[inside]]
    assert np.isclose(seen, points[inside, 2], rtol=0.01).mean() > 0.9
