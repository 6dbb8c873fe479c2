import numpy as np
import pytest
from recordings import PERIOD, RIG, START, info, tf

from edgesr_ros import InputError
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.messages.camera_info import camera_from_info, info_of_message
from edgesr_ros.messages.transforms import TransformTree

EIGHT = np.array([0.5, -2.6, 0.001, 0.002, 1.5, 0.4, -2.5, 1.4])


def camera_of(message, **options):
    return camera_from_info(info_of_message(message), **options)


@pytest.mark.parametrize(
    "label", ["plumb_bob", "Plumb Bob", "rational_polynomial", "Inverse Brown Conrady", ""]
)
def test_every_term_counts_whatever_the_label(label):
    camera = camera_of(info(RIG.color, distortion_model=label, d=EIGHT, p=np.zeros(12)))
    assert camera.model == "rational_polynomial" and np.array_equal(camera.d, EIGHT)


@pytest.mark.parametrize("label", ["equidistant", "Kannala Brandt4", "FISHEYE"])
def test_a_fisheye_may_come_with_trailing_zeros(label):
    camera = camera_of(info(RIG.color, distortion_model=label, d=np.pad(EIGHT[:4], (0, 4))))
    assert camera.model == "equidistant" and camera.d.size == 4


def test_roi_is_subtracted_before_binning():
    roi = {"x_offset": 20, "y_offset": 10, "width": 100, "height": 80}
    camera = camera_of(info(RIG.color, roi=roi, binning_x=2, binning_y=2))
    assert camera.shape == (40, 50)
    assert camera.k[0].tolist() == pytest.approx([72, 0, (80.3 - 20) / 2])


def test_a_rectified_image_goes_by_p():
    p = np.array([150.0, 0, 81, -7, 0, 150, 61, 0, 0, 0, 1, 0])
    camera = camera_of(info(RIG.color, p=p), is_rectified=True)
    assert camera.is_pinhole and camera.k[0].tolist() == [150, 0, 81]


def test_transforms_chain_through_static_and_moving_frames():
    a, b, c = (rigid_transform((10 * n, 20, -30 * n), (n, 0.2, -0.1)) for n in (1, 2, 3))
    tree = TransformTree()
    tree.add(tf(("/base", "mount", a), ("mount", "color", b)), is_static=True)
    tree.add(tf(("base", "/depth", c)), is_static=True)
    for n in range(2):  # the robot's own motion is long out of date, and must not matter
        tree.add(tf(("odom", "base", a if n else b), stamp=n + 1), is_static=False)
    assert tree.lookup("color", "depth", START) == pytest.approx(np.linalg.inv(a @ b) @ c)


def test_a_moving_transform_is_interpolated_but_not_guessed():
    tree = TransformTree()
    for n in range(2):
        link = "color", "depth", rigid_transform((0, 0, 0), (n, 0, 0))
        tree.add(tf(link, stamp=START + n * PERIOD), is_static=False)
    assert tree.lookup("color", "depth", START + PERIOD // 4)[0, 3] == pytest.approx(0.25)
    with pytest.raises(InputError, match="moves"):
        tree.lookup("color", "depth", START + 50 * PERIOD)


def test_a_missing_link_or_a_loop_names_both_frames():
    tree = TransformTree()
    tree.add(tf(("a", "depth", np.eye(4)), ("depth", "a", np.eye(4))), is_static=True)
    with pytest.raises(InputError, match="from 'depth' to 'color'"):
        tree.lookup("color", "depth", START)
