"""`align` and `edgesr calibrate` on a LiDAR in a rendered room."""

from functools import cache
from pathlib import Path

import numpy as np
from analytic import beams
from recordings import START, cloud, image, info, tf, write_bag
from skimage.data import stereo_motorcycle

from edgesr_ros import Camera, CloudRig, Upsampler
from edgesr_ros.files.presets import read_preset
from edgesr_ros.lab.simulation.rooms import random_room
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.messages.transforms import pose_matrix

CAMERA = Camera(640, 400, [480, 0, 319.5, 0, 480, 199.5, 0, 0, 1])
MOUNT = rigid_transform((0, 0, 0), (0.05, -0.1, -0.05))
RAYS = beams(np.arange(-24, 20, 0.3)[:, None], np.arange(-40, 40, 0.2))


@cache
def frames():
    rng, found = np.random.default_rng(0), []
    room = random_room([stereo_motorcycle()[0]], rng)
    for n in range(8):
        pose = rigid_transform((-5 + 2 * np.sin(n), 4 * n - 14, np.cos(n)), (0, 0, 0.02 * n))
        ranges = room.trace(pose[:3] @ MOUNT[:, 3], RAYS.reshape(-1, 3) @ pose[:3, :3].T)
        ranges = rng.normal(ranges, 0.01).reshape(*RAYS.shape[:2], 1)
        found.append((room.render(CAMERA, pose).color, RAYS * ranges))
    return found


def bag(every_ring):
    given = rigid_transform((0.8, -1.2, 0.5), (0.02, 0, -0.02)) @ MOUNT
    records = [("/tf_static", START, tf(("color", "lidar", given)))]
    for n, (color, points) in enumerate(frames()):
        t = START + n * 10**9
        records.append(("/cam/image_raw", t, image(color, "rgb8", t, "color")))
        records.append(("/cam/camera_info", t, info(CAMERA, t, "color")))
        records.append(("/points", t, cloud(points[::every_ring].reshape(-1, 3), t, "lidar")))
    return write_bag(Path("in"), records)


def test_align_corrects_a_turned_lidar_and_leaves_a_true_one():
    def degrees(turn):
        upsample, rig = (
            Upsampler(device="cpu"),
            CloudRig(CAMERA, rigid_transform(turn, (0, 0, 0)) @ MOUNT),
        )
        shots = enumerate(frames()[:5])
        return [upsample(c, p.reshape(-1, 3), rig, n / 10).alignment.degrees for n, (c, p) in shots]

    assert max(degrees((0, 0, 0))) < 0.1 and abs(degrees((0.6, 0.8, 0))[-1] - 1) < 0.2


def test_calibrate_finds_the_mount(edgesr):
    edgesr("calibrate", bag(1), "rig.yaml")
    found = pose_matrix(read_preset("rig.yaml").settings["extrinsic"])
    assert np.abs(found - MOUNT)[:3, :3].max() < np.radians(0.25)  # as the command promises
    assert np.abs(found - MOUNT)[:3, 3].max() < 0.007


def test_calibrate_says_that_few_rings_cannot_decide(edgesr):
    printed = edgesr("calibrate", bag(7), "rig.yaml", fails=True)
    assert "cannot decide" in printed and not Path("rig.yaml").exists()
