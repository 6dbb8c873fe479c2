"""Holds the simulated cameras beside real ones, by statistics that need no truth."""

import cv2
import numpy as np
import pytest

from edgesr_ros import read_frames
from edgesr_ros.files.scenes import read_scenes
from edgesr_ros.lab.training.cameras import CameraSource

FRAMES, SLACK = 25, 1.2  # so few frames do not span their kind
REAL = {
    "real pair": ["real/stereo/art/depth.png", "real/stereo/books/depth.png"],
    "rendered pair": ["bags/ros1/realsense_d435.bag", "sequences/tum_fr1_xyz/depth/*.png"],
    "soft tof": ["bags/kinect_v2", "bags/azure_kinect"],
}


def statistics(depth):
    """Roughness at 1 and at 4 samples and the share beside a hole, in %; a jump's width."""
    w = 1 / np.where(depth > 0, depth, np.nan).astype(np.float32)

    def roughness(stride):
        bends = np.abs((w[:, 2 * stride :] + w[:, : -2 * stride]) / w[:, stride:-stride] - 2)
        return 100 * bends[bends < 0.1].mean()

    beside_hole = np.isnan(w[:, 1:] + w[:, :-1])[np.isfinite(w[:, 1:])].mean()
    steps = np.lib.stride_tricks.sliding_window_view(np.abs(np.diff(np.log(w))), 8, axis=1)
    rises = np.abs(np.log(w[:, 8:] / w[:, :-8]))
    widths = (rises / steps.max(axis=2).clip(1e-6))[rises > 0.15]
    width = np.median(widths[widths > 0]) if (widths > 0).any() else np.nan
    return roughness(1), roughness(4), 100 * beside_hole, width


def first_depth(data, pattern):
    path = min(data.glob(pattern))
    if path.suffix == ".png":
        return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return next(read_frames(path, max_skew=0.15)).depth


@pytest.fixture(scope="module")
def source(data):
    return CameraSource(read_scenes(data / "middlebury/train")[::4])


@pytest.mark.parametrize("kind", REAL)
def test_real_frames_lie_within_their_simulated_kind(data, source, kind):
    drawn = (source.draw(np.random.default_rng(n), kind).samples.z for n in range(FRAMES))
    simulated = [statistics(z) for z in drawn]
    low, high = np.nanmin(simulated, axis=0), np.nanmax(simulated, axis=0)
    real = np.array([statistics(first_depth(data, pattern)) for pattern in REAL[kind]])
    assert ((low / SLACK <= real) & (real <= SLACK * high)).all()
