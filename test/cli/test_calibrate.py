"""`edgesr calibrate` on bags of rendered rooms."""

import re

import cv2
import numpy as np
import pytest
import yaml
from recordings import START, image, info, message, millimetres, pixels_of, read_bag, tf, write_bag
from scipy.spatial.transform import Rotation
from skimage.data import stereo_motorcycle

from edgesr_ros import Camera
from edgesr_ros.lab.simulation.rooms import random_room
from edgesr_ros.lab.simulation.tof import rigid_transform, tof_rig

CAMERAS = tof_rig(Camera(400, 300, [350, 0, 199.5, 0, 350, 149.5, 0, 0, 1]), ratio=2)
TRUTH = rigid_transform((2.5, -3.5, 2.4), (0.09, -0.03, 0.03))
PERIOD = 10**9 // 15


def room(seed):
    return random_room([stereo_motorcycle()[0]], np.random.default_rng(seed))


def shot(scene, color_pose, depth_pose):
    depth = scene.depth(CAMERAS.depth, depth_pose @ TRUTH)
    return scene.render(CAMERAS.color, color_pose).color, depth


def bag_of(path, shots, transform=None, skew=0):
    records = [] if transform is None else [("/tf_static", START, tf(("c", "d", transform)))]
    for n, (color, depth) in enumerate(shots):
        stamp = START + n * PERIOD
        records += [
            ("/rgb/image", stamp, image(color, "rgb8", stamp, "c")),
            ("/rgb/camera_info", stamp, info(CAMERAS.color, stamp, "c")),
            ("/tof/image", stamp + skew, image(millimetres(depth), "16UC1", stamp + skew, "d")),
            ("/tof/camera_info", stamp + skew, info(CAMERAS.depth, stamp + skew, "d")),
        ]
    return write_bag(path, records)


def assert_true_transform(preset):
    pose = preset["extrinsic"]
    turn = Rotation.from_quat(pose[3:]) * Rotation.from_matrix(TRUTH[:3, :3]).inv()
    assert np.degrees(turn.magnitude()) < 0.2
    assert np.linalg.norm(pose[:3] - TRUTH[:3, 3]) < 0.006


@pytest.fixture(scope="module")
def scenes():
    return [shot(room(seed), np.eye(4), np.eye(4)) for seed in range(6)]


@pytest.mark.parametrize(
    "transform",
    [None, rigid_transform((0, 0, 0), (90, -30, 30)), rigid_transform((0, 0, 40), (0, 0, 0))],
    ids=["missing", "millimetres", "far off"],
)
def test_six_scenes_give_the_transform_from_the_identity(edgesr, tmp_path, scenes, transform):
    said = edgesr("calibrate", bag_of(tmp_path / "bag", scenes, transform), "mine.yaml")
    preset = yaml.safe_load((tmp_path / "mine.yaml").read_text())
    assert_true_transform(preset)
    assert preset["calibrated"] is True
    assert "From the identity" in said and "±" in said and "stamp_offset" not in preset
    assert (tmp_path / "mine.png").stat().st_size > 10_000


def test_replay_takes_the_preset_and_earlier_choices_stay(edgesr, tmp_path, scenes):
    bag = bag_of(tmp_path / "bag", scenes, rigid_transform((0, 1, 0), (0.02, 0, 0)) @ TRUTH)
    (tmp_path / "old.yaml").write_text(
        "max_gap: 2\nbase_frame: 'a: b'\nnominal_extrinsic: [0.05, 0, 0, 0, 0, 0, 1]"
    )
    assert "From the given" in edgesr("calibrate", bag, "mine.yaml", "--camera", "old.yaml")
    preset = yaml.safe_load((tmp_path / "mine.yaml").read_text())
    assert (preset["max_gap"], preset["base_frame"], preset["frame"]) == (2, "a: b", "c")
    assert preset["nominal_extrinsic"] == [0.05, 0, 0, 0, 0, 0, 1]
    assert "exists" in edgesr("calibrate", bag, "mine.yaml", fails=True)

    edgesr("replay", bag, "out", "--camera", "mine.yaml", "--no-align")
    depth = pixels_of(read_bag(tmp_path / "out")["/edgesr/depth/image_rect"][0][1]) / 1000
    truth = room(0).depth(CAMERAS.color, np.eye(4))
    assert (np.abs(depth - truth) > 0.02 * truth)[depth > 0].mean() < 0.02


def test_the_realsense_sdks_own_unit_counts(edgesr, tmp_path, scenes):
    sensor = "/device_0/sensor_0"
    unit = message("std_msgs/Float32", data=0.00025)
    records = [(f"{sensor}/option/Depth Units/value", START, unit)]
    for n, (color, depth) in enumerate(scenes):
        stamp = START + n * PERIOD
        for stream, content, camera in (
            ("Color_0", image(color, "rgb8", stamp, "0"), CAMERAS.color),
            ("Depth_0", image(millimetres(4 * depth), "mono16", stamp, "0"), CAMERAS.depth),
        ):
            records.append((f"{sensor}/{stream}/image/data", stamp, content))
            records.append((f"{sensor}/{stream}/info/camera_info", stamp, info(camera, stamp)))
    # A mask of the output's size must not trouble the picture, which has another.
    cv2.imwrite("body.png", np.zeros((150, 200), np.uint8))
    (tmp_path / "old.yaml").write_text("mask: body.png\noutput_scale: 0.5")
    edgesr("calibrate", write_bag(tmp_path / "bag", records), "mine.yaml", "--camera", "old.yaml")
    assert_true_transform(yaml.safe_load((tmp_path / "mine.yaml").read_text()))


def test_a_moving_camera_gives_the_stamp_offset(edgesr, tmp_path):
    def pose(t):
        turn = 7 * np.sin(3.1 * t), 14 * np.sin(2.3 * t + 1), 3 * np.sin(2 * t)
        return rigid_transform(turn, (0.15 * np.sin(2 * t), 0.05 * np.sin(3 * t), 0))

    scene, skew, offset = room(1), 4_000_000, -0.045
    times = np.arange(36) * PERIOD / 1e9
    shots = [shot(scene, pose(t), pose(t + skew / 1e9 + offset)) for t in times]
    said = edgesr("calibrate", bag_of(tmp_path / "bag", shots, skew=skew), "mine.yaml")
    found, error = map(float, re.search(r"stamp_offset: (\S+) ± (\S+) ms", said).groups())
    assert error > 0 and abs(found - 1000 * offset) < 3 * error
    preset = yaml.safe_load((tmp_path / "mine.yaml").read_text())
    assert preset["stamp_offset"] == pytest.approx(offset, abs=0.003)
    assert_true_transform(preset)


def test_a_recording_whose_parts_disagree_is_refused(edgesr, tmp_path):
    """As under a loose mount, which the fit's own error does not show."""
    turns = (rigid_transform((0, 0.3 * (-1) ** n, 0), (0, 0, 0)) for n in range(6))
    loose = [shot(room(seed), np.eye(4), turn) for seed, turn in enumerate(turns)]
    said = edgesr("calibrate", bag_of(tmp_path / "bag", loose, TRUTH), "mine.yaml", fails=True)
    assert "standard error" in said


@pytest.mark.parametrize("fault", ["wall", "dark", "unrelated", "one edge"])
def test_a_recording_that_cannot_decide_writes_nothing(edgesr, tmp_path, scenes, fault):
    colors, depths = map(np.array, zip(*scenes, strict=True))
    if fault in ("wall", "one edge"):
        depths[:] = 2
    if fault == "one edge":
        colors[:, :, :200], colors[:, :, 200:], depths[:, :, :110] = 50, 200, 1
    colors = {"dark": colors // 64, "unrelated": np.roll(colors, 1, axis=0)}.get(fault, colors)
    bag = bag_of(tmp_path / "bag", zip(colors, depths, strict=True), np.eye(4))
    said = edgesr("calibrate", bag, "mine.yaml", fails=True)
    assert "cannot decide" in said and "Record about ten seconds" in said
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]
