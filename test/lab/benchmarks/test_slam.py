import json
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from edgesr_ros.core.geometry.projection import rig_samples
from edgesr_ros.errors import InputError
from edgesr_ros.lab.benchmarks import mesh, odometry
from edgesr_ros.lab.benchmarks.sequences import Sequence, reduced
from edgesr_ros.lab.benchmarks.suites import slam
from edgesr_ros.lab.benchmarks.walks import walk
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.settings import Settings

needs_open3d = pytest.mark.skipif(not find_spec("open3d"), reason="needs Open3D")


@pytest.fixture(scope="module")
def room():
    return walk("time of flight", 320, 6)


@pytest.fixture
def sequence(room, tmp_path):
    """Its folder and its intrinsics."""
    lines = {"rgb": [], "depth": [], "groundtruth": []}
    for n, (pose, shot) in enumerate(zip(room.poses, room.shots, strict=True)):
        cv2.imwrite(str(tmp_path / f"rgb{n}.png"), shot.color[..., ::-1])
        cv2.imwrite(str(tmp_path / f"depth{n}.png"), np.rint(5000 * shot.truth).astype(np.uint16))
        numbers = *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()
        rests = f"rgb{n}.png", f"depth{n}.png", " ".join(map(str, numbers))
        for kind, rest in zip(lines, rests, strict=True):
            lines[kind].append(f"{1 + n / 10:.1f} {rest}\n")
    for kind, text in lines.items():
        (tmp_path / f"{kind}.txt").write_text("".join(text))
    return tmp_path, tuple(room.shots[0].rig.color.k[[0, 1, 0, 1], [0, 1, 2, 2]])


def rows():
    return json.loads(Path("report/report.json").read_text())["tables"][0]["rows"]


def test_errors_by_hand():
    start, step = rigid_transform((10, 20, 30), (1, 2, 3)), rigid_transform((0, 0, 0), (1, 0, 0))
    poses = np.array([start, start @ step, start @ step @ step])
    steps = [rigid_transform((0, 0, 0), (1.3, 0, 0))] * 2
    assert odometry.step_error(steps, poses) == pytest.approx(0.3)
    assert odometry.trajectory_error(steps, poses) == pytest.approx(0.3 * np.sqrt(2 / 3))


@pytest.mark.parametrize("factor", slam.FACTORS)
def test_reduced_depth_lands_on_the_pixels_that_it_came_from(factor):
    depth = np.random.default_rng(0).uniform(1, 2, (45, 62)).astype(np.float32)
    u, v, z = rig_samples(
        *reduced(depth, np.array([[50, 0, 29], [0, 52, 24], [0, 0, 1.0]]), factor)
    )[:3]
    assert u == pytest.approx(np.rint(u), abs=1e-3) and v == pytest.approx(np.rint(v), abs=1e-3)
    assert z == pytest.approx(depth[np.rint(v).astype(int), np.rint(u).astype(int)])


def test_features_track_a_rendered_room(sequence):
    read = Sequence(sequence[0], Settings(), sequence[1])
    steps = [
        odometry.feature_step(odometry.track_corners(a.color, b.color), a.depth, read.k)
        for a, b in pairwise(read.frames())
    ]
    assert odometry.step_error(steps, read.poses) < 0.004  # of steps of 14 mm


def test_without_corners_the_camera_stands_still():
    blank = np.zeros((48, 64, 3), np.uint8)
    step = odometry.feature_step(odometry.track_corners(blank, blank), blank[..., 0], np.eye(3))
    assert np.array_equal(step, np.eye(4))


def test_what_a_sequence_lacks_is_named(edgesr, sequence):
    folder, intrinsics = sequence
    assert "--intrinsics" in edgesr("benchmark", "slam", folder, fails=True)
    (folder / "groundtruth.txt").write_text("1.0 0 0 0\n")
    with pytest.raises(InputError, match="qx qy qz qw"):
        Sequence(folder, Settings(), intrinsics)


def test_the_stereo_camera_measures_the_room():
    shot = walk("stereo", 480, 2).shots[0]
    assert np.nanmedian(np.abs(shot.depth / shot.truth[::2, ::2] - 1)) < 0.05


@needs_open3d
def test_the_suite(edgesr, sequence):
    options = "--intrinsics", *sequence[1], "--method", "fast", "--report", "report"
    edgesr("benchmark", "slam", sequence[0], *options)
    assert list(rows()) == [slam.FULL, "x4, fast", "x4, bilinear", "x8, fast", "x8, bilinear"]
    for name in slam.FULL, "x4, fast":
        assert max(rows()[name].values()) < 7


@needs_open3d
def test_true_depth_gives_the_true_mesh(room):
    depths = [shot.truth for shot in room.shots]
    truth = mesh.Truth(room.room, room.shots[0].rig.color, room.poses, depths)
    scores = truth.score(depths)
    assert scores["error mm"] < 3 and scores["complete %"] > 80
    assert (
        truth.score(depth + np.float32(0.03) for depth in depths)["error mm"]
        > 3 * scores["error mm"]
    )


@needs_open3d
def test_the_mesh_is_better_than_plain_registrations(edgesr, monkeypatch):
    monkeypatch.setattr(slam, "WALK_WIDTH", 320)
    monkeypatch.setattr(slam, "WALK_FRAMES", 6)
    edgesr("benchmark", "slam", "--generated", "--method", "fast", "--report", "report")
    ours, plain = (rows()[f"time of flight, {way}"] for way in ("fast", "plain registration"))
    assert ours["error mm"] < plain["error mm"]


@needs_open3d
def test_a_mesh_looks_from_its_pose_like_the_depth_that_made_it(room):
    camera, pose = room.shots[0].rig.color, rigid_transform((10, 20, 30), (1, 2, 3))
    truth = np.full(camera.shape, 1.5, np.float32)
    (seen,) = mesh.depths_of(mesh.fused([truth] * 4, [pose] * 4, camera), [pose], camera)
    assert np.nanmedian(np.abs(seen - truth)) < 0.001


@needs_open3d
def test_a_real_cameras_map_becomes_flat_and_whole(edgesr, data, tmp_path):
    source, folder = data / "sequences/d435_arm", tmp_path / "d435_arm"
    folder.mkdir()
    for name in "rgb", "depth":
        (folder / name).symlink_to((source / name).resolve())
    for name in "rgb", "depth", "groundtruth":
        lines = (source / f"{name}.txt").read_text().splitlines(keepends=True)
        (folder / f"{name}.txt").write_text("".join(lines[:10]))
    edgesr("benchmark", "map", folder, "--method", "fast", "--report", "report")
    given, ours = rows()["the camera's depth"], rows()["fast"]
    assert ours["waviness mm"] < given["waviness mm"] / 2 and ours["pieces"] < given["pieces"]
    assert ours["misfit mm"] < 1.25 * given["misfit mm"]


@needs_open3d
def test_too_few_views_for_a_mesh_are_refused(edgesr, sequence):
    folder, intrinsics = sequence
    cv2.imwrite(str(folder / "depth0.png"), np.zeros((240, 320), np.uint16))
    said = edgesr(
        "benchmark", "map", folder, "--method", "fast", "--intrinsics", *intrinsics, fails=True
    )
    assert "give a longer sequence" in said
