"""Flatness, and the relief that it must not cost."""

import cv2
import numpy as np
import pytest

from edgesr_ros import Camera
from edgesr_ros.core.geometry.cloud import points_of
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.lab.simulation.faults import smooth_noise
from edgesr_ros.report.shading import EMPTY, shaded
from edgesr_ros.report.worth.flatness import find_flat_patches, waviness
from edgesr_ros.report.worth.relief import find_erased
from edgesr_ros.report.worth.verdict import MOST_ERASED

CAMERA = Camera(480, 360, [400, 0, 239.5, 0, 400, 179.5, 0, 0, 1])
X, Y = np.moveaxis(rays(CAMERA), 2, 0)
WALL, NOISE, SPACING = np.full(CAMERA.shape, 2, np.float32), 0.006, 2
ROWS, COLUMNS = np.indices(CAMERA.shape)
BOX = (abs(ROWS - 180) < 50) & (abs(COLUMNS - 240) < 50)


def noisy(depth):
    return depth + np.float32(NOISE) * smooth_noise(depth.shape, 2, np.random.default_rng(0))


def erased(given, output, shift=0):
    patches = find_flat_patches(points_of(given, CAMERA), CAMERA)
    return 100 * find_erased(given, output.astype(np.float32), patches, SPACING, shift).mean()


@pytest.mark.parametrize("slant", [0, 0.8])
def test_waviness_is_the_distance_from_the_plane(slant):
    plane = (2 / (1 + slant * Y)).astype(np.float32)
    given = points_of(plane * noisy(WALL) / 2, CAMERA)
    before, after = waviness(given, plane, find_flat_patches(given, CAMERA), CAMERA)
    assert before == pytest.approx(1000 * NOISE / np.hypot(1, slant), rel=0.1) and after < 0.01


@pytest.mark.parametrize(
    "depth",
    [2 - 0.15 * (X > 0), 2 / (1 + np.abs(X)), 2 - np.sqrt((0.01 - X**2).clip(0)) * 2],
    ids=["step", "corner", "pillar"],
)
def test_only_planes_count_as_flat(depth):
    patches = find_flat_patches(points_of(noisy(depth.astype(np.float32)), CAMERA), CAMERA)
    assert len(patches) > 20
    assert not any(columns.min() < 225 and columns.max() > 255 for (_, columns), *_ in patches)


@pytest.mark.parametrize("value", [np.nan, 2])
@pytest.mark.parametrize("size", [(1, 1), (200, 3)])
def test_a_tiny_image_has_no_flat_surface_and_loses_nothing(size, value):
    depth = np.full(size[::-1], value, np.float32)
    assert find_flat_patches(np.dstack([depth] * 3), CAMERA.resized(*size)) == []
    assert not find_erased(depth, depth, [], 1, 0).any()


@pytest.mark.parametrize(
    "relief",
    [
        0.06 * ((abs(ROWS - 180) < 12) & (abs(COLUMNS - 240) < 12)),
        0.1 * (COLUMNS % 24 < 8) * (COLUMNS > 300),
        0.8 * (abs(COLUMNS - 240) < 2),
    ],
    ids=["tile", "ribs", "wire"],
)
def test_a_blur_that_flattens_relief_erases_it(relief):
    truth = WALL - relief.astype(np.float32)
    given = noisy(truth)
    assert erased(given, truth) == 0
    assert erased(given, cv2.GaussianBlur(given, (0, 0), 16)) > MOST_ERASED


def test_a_bite_is_erased_but_fattening_and_a_known_shift_are_not():
    truth = WALL - BOX
    fattened = noisy(cv2.erode(truth, np.ones((9, 9))))
    assert erased(fattened, truth) == 0
    assert erased(noisy(truth), np.roll(truth, 12, 1), shift=12) == 0
    bite = np.hypot(ROWS - 180, COLUMNS - 280) < 20
    assert erased(noisy(truth), np.where(bite, 2, truth)) > MOST_ERASED
    assert erased(noisy(truth), np.full_like(truth, np.nan)) == 100


def test_shading_shows_waves_and_holes():
    holed = np.where(BOX, np.float32("nan"), WALL)
    flat, wavy = shaded(holed, CAMERA), shaded(noisy(WALL), CAMERA)
    assert (flat[BOX] == EMPTY).all() and np.ptp(flat[~BOX], axis=0).max() <= 1
    assert wavy[..., 0].std() > 10
