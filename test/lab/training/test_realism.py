"""Holds the simulated cameras beside real ones, by statistics that need no truth."""

import cv2
import numpy as np
import pytest

from edgesr_ros import read_frames
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.files.scenes import read_scenes
from edgesr_ros.lab.training.cameras import CameraSource

FRAMES = 25
ALIKE = 1.8  # the factor within which one simulated frame must match all of a real one's statistics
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
def simulated(data):
    source = CameraSource(read_scenes(data / "middlebury/train")[::4])

    def draw(kind, seed):
        return statistics(source.draw(np.random.default_rng(seed), kind).samples.z)

    return {kind: np.array([draw(kind, n) for n in range(FRAMES)]) for kind in REAL}


def mismatch(depth, frames):
    """The factor by which the closest frame differs, in the statistic in which it differs most."""
    floor = 0.001, 0.001, 0.5, 0  # so that a statistic near 0 does not decide
    ratios = (frames + floor) / np.add(statistics(depth), floor)
    return np.nanmin(np.maximum(ratios, 1 / ratios).max(axis=1))


@pytest.mark.parametrize(("kind", "pattern"), [(k, p) for k in REAL for p in REAL[k]])
def test_each_real_frame_has_a_simulated_twin(data, simulated, kind, pattern):
    assert mismatch(first_depth(data, pattern), simulated[kind]) < ALIKE


@pytest.mark.parametrize("noise", [0.005, 0.01, 0.03])
def test_true_depth_with_white_noise_has_none(data, simulated, noise):
    truth = first_depth(data, "real/stereo/art/truth.png")
    depth = cv2.GaussianBlur(fill_from_nearest(truth.astype(np.float32)), (0, 0), 0.5)
    depth *= np.random.default_rng(0).normal(1, noise, depth.shape)
    assert min(mismatch(depth, frames) for frames in simulated.values()) > ALIKE
