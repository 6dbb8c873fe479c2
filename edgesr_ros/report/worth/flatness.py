"""How far large, flat surfaces wave. The input alone decides which surfaces those are."""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.cloud import points_of

WAVINESS = "waviness mm"
SIDE = 1 / 6  # of a patch, in focal lengths: half a metre at 3 m
WIDEST = 1 / 5  # of the image's shorter side, for a long lens
PARTS, PART_POINTS = 3, 10  # along a patch's side, and along a part's
LEAST_MEASURED = 0.6  # of a patch, and of each of its parts
LEAST_SAMPLES = 50  # of a patch; a plane fits a few samples of anything
ROUGHEST = 0.02  # of the depth; more is clutter
# A step, a crease or a curve leaves a patch this many times as far from its plane as its parts are.
BENT = 1.8
FEWEST = 3  # patches


class Patch(NamedTuple):
    pixels: tuple[Array, Array]  # rows and columns, on a square grid
    depth: float
    noise: float  # the input's standard deviation from the plane, as a share of the depth


def find_flat_patches(points: Floats, camera: Camera) -> list[Patch]:
    """`points` has each pixel's sample in its own place. Spread over the square that it paints, a
    sample would make a slanted plane into stairs."""
    shape = points.shape[:2]
    count = PARTS * PART_POINTS
    side = max(round(min(SIDE * camera.k[0, 0], WIDEST * min(shape))), count)
    steps, patches = np.arange(count) * side // count, []
    tops, lefts = (range(0, length - side + 1, side // 2) for length in shape)
    for rows, columns in (np.ix_(top + steps, left + steps) for top in tops for left in lefts):
        whole = points[rows, columns]
        parts = [part for band in np.split(whole, PARTS) for part in np.split(band, PARTS, 1)]
        if min(np.mean(part[..., 2] > 0) for part in parts) < LEAST_MEASURED:
            continue
        if len(np.unique(whole[whole[..., 2] > 0], axis=0)) < LEAST_SAMPLES:
            continue
        noise = _off_plane(whole)[0]
        if noise < min(ROUGHEST, BENT * np.median([_off_plane(part)[0] for part in parts]) + 1e-5):
            patches.append(Patch((rows, columns), float(np.nanmedian(whole[..., 2])), noise))
    return patches if len(patches) >= FEWEST else []


def waviness(
    points: Floats, output: Floats, patches: list[Patch], camera: Camera
) -> tuple[float, float]:
    """Of each, the median patch's RMS distance from its own plane, where both have a depth."""
    has_both, clouds = (points[..., 2] > 0) & (output > 0), (points, points_of(output, camera))
    metres = [
        [_off_plane(cloud[patch.pixels][has_both[patch.pixels]])[1] for cloud in clouds]
        for patch in patches
        if has_both[patch.pixels].mean() >= LEAST_MEASURED / 2
    ]
    before, after = 1000 * np.median(metres, axis=0) if metres else (math.nan, math.nan)
    return float(before), float(after)


def _off_plane(points: Floats) -> tuple[float, float]:
    """The RMS along the rays as a share of the depth, and across the plane in metres."""
    points = points[points[..., 2] > 0].astype(float)
    # In inverse depth, so that the noise, which lies along the rays, does not tilt the plane.
    normal = np.linalg.lstsq(points / points[:, 2:], 1 / points[:, 2], rcond=None)[0]
    share = math.sqrt(np.mean((points @ normal - 1) ** 2))
    return share, share / float(np.linalg.norm(normal))
