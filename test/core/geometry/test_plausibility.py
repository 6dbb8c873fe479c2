import tracemalloc

import cv2
import numpy as np
import pytest
from analytic import make_rig
from hypothesis import given
from hypothesis import strategies as st

from edgesr_ros import Camera, InputError, Rig
from edgesr_ros.core.geometry.lens import rays, rectifying_map
from edgesr_ros.core.geometry.plausibility import check_rig
from edgesr_ros.lab.simulation.tof import rigid_transform

BESIDE = rigid_transform((0, 0, 0), (0.032, 0, 0))
OAK = [-4.1, 11.2, 0.0007, -0.0004, 18.5, -4.2, 11.6, 17.4, 0, 0, 0, 0, -0.025, -0.006]


def camera(size=(96, 90), fx=70, fy=None, centre=None, skew=0, d=(), model="plumb_bob"):
    cx, cy = centre or np.subtract(size, 1) / 2
    return Camera(*size, [fx, skew, cx, 0, fy or fx, cy, 0, 0, 1], d, model)


COLOR = camera((320, 240), 300)
IMPOSSIBLE = [
    (camera(d=[39, -99, 103, 39, -99]), "D = .39, -99, 103, 39, -99. gives no ray"),
    (camera(d=[-8]), "no ray"),
    (camera(d=[-30, 2], model="equidistant"), "no ray"),
    (camera(d=[1e200] * 8), "D = "),
    (camera(d=[39]), "magnifies"),
    (camera(fx=75, fy=7_500_000), "fy = 7500000"),
    (camera(fx=7500, fy=75), "far from square"),
    (camera(fx=75, fy=0.75), "too wide"),
    (camera(fx=1e9), "too narrow"),
    (camera(skew=47.5), "skew"),
    (camera(centre=(4750, 44)), "centre"),
    (camera(centre=(0, 0)), "centre"),
    (Camera(96, 90, camera().k.T), "row by row"),
]


@pytest.mark.parametrize(("bad", "cause"), IMPOSSIBLE)
def test_an_impossible_camera_is_refused_by_name(bad, cause):
    with pytest.raises(InputError, match=f"depth calibration is implausible.*{cause}"):
        check_rig(Rig(COLOR, bad, BESIDE))
    with pytest.raises(InputError, match=f"colour calibration is implausible.*{cause}"):
        check_rig(Rig(bad, COLOR, BESIDE))


@pytest.mark.parametrize(
    ("depth", "transform", "cause"),
    [
        (camera(), rigid_transform((0, 0, 0), (25, 0, 0)), "not millimetres"),
        (camera(), rigid_transform((90, 0, 0), (0, 0, 0)), "optical frames"),
        (camera(fx=300), rigid_transform((55, 0, 0), (0, 0, 0)), "overlap by 0%"),
        (camera(fx=70_000), BESIDE, "colour pixels apart"),
    ],
)
def test_an_impossible_pair_is_refused(depth, transform, cause):
    with pytest.raises(InputError, match=cause):
        check_rig(Rig(COLOR, depth, transform))


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (camera((80, 60), 25, d=[-0.3]), "no ray for 8"),
        (COLOR.resized(80, 4), "far from square"),
        (camera(centre=(95, 89)), "unless that is a crop"),
        (camera(centre=(-10, 44)), "unless that is a crop"),
        (camera(d=[0.1, -0.05, 0.08, 0, 0]), "p1 or p2"),
        (camera(skew=4), "skew"),
    ],
)
def test_an_unlikely_camera_works_with_a_caution(depth, cause):
    assert cause in " ".join(check_rig(Rig(COLOR, depth, BESIDE)))


@pytest.mark.parametrize(
    "real",
    [
        make_rig().depth,
        camera((1024, 1024), 504, d=[5.3, 3.4, 0, 0, 0.17, 5.6, 5.2, 0.92]),  # like Azure's WFOV
        camera((848, 800), 286, d=[-0.006, 0.04, -0.04, 0.007], model="equidistant"),
        camera((1280, 720), 653.8, d=[-0.0518, 0.0564, -0.0008, 0.0014, -0.0187]),
        camera((1280, 720), 1030, d=OAK),
        camera((1280, 720), 900).resized(640, 480),
        camera((8, 8), 9.6),
    ],
)
def test_real_cameras_pass_without_a_word(real):
    assert check_rig(Rig(COLOR, real, BESIDE)) == check_rig(Rig(real, COLOR, BESIDE)) == ()


def test_no_table_of_the_images_size_is_made():
    huge = camera((8192, 8192), 6000, d=[39, -99, 103, 39, -99])
    tracemalloc.start()
    with pytest.raises(InputError):
        check_rig(Rig(huge, huge, BESIDE))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


@given(st.floats(-0.1, 0.1), st.floats(-0.1, 0.1))
def test_a_tilted_sensor_agrees_with_opencv(about_x, about_y):
    d = np.array([*OAK[:8], 0.002, -0.001, 0.001, 0.0005, about_x, about_y])
    lens = camera((64, 48), 52, d=d)
    points = np.dstack([rays(lens), np.ones(lens.shape)]).reshape(-1, 1, 3)
    pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), lens.k, d)[0].reshape(48, 64, 2)
    assert np.abs(pixels - np.dstack(np.meshgrid(range(64), range(48)))).max() < 0.01
    sources = cv2.initUndistortRectifyMap(lens.k, d, None, lens.k, (64, 48), cv2.CV_32FC2)[0]
    assert np.abs(rectifying_map(lens) - sources).max() < 0.001
