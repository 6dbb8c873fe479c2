"""How much depth changes from one frame to the next, beyond what the camera's motion explains."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats, Mask
from edgesr_ros.core.geometry.holes import fill_from_nearest
from edgesr_ros.report.scores import BAD, Scores

FLICKER, JUMPS = "flicker %", "jumps %"
JUMP = 0.04  # a larger change puts a pixel on another surface
FLOW_SIDE = 640  # pixels along the longer side, at which the colour is followed
LEAST_SIDE = 32  # below it OpenCV's flow has no pyramid
ROUND_TRIP = 1.0  # pixels by which following there and back may miss
SAME_SHADE = 12  # levels by which a followed pixel may change
LEAST_TEXTURE = 4  # the standard deviation of an image that can be followed, in levels
LEAST_FOLLOWED = 0.5  # of the pixels; with fewer it is a cut, or motion too quick
PROBES = 20_000  # about how many pixels the camera's motion is fitted to
FEWEST = 100  # pixels with depth in both frames


class Tracks(NamedTuple):
    """Where each pixel was a frame earlier. The colour and the input alone decide them."""

    x: Floats
    y: Floats
    is_followed: Mask


def follow(colors: tuple[Bytes, Bytes], given: tuple[Floats, Floats]) -> Tracks | None:
    """Each pair is the earlier image and the later one. None if the motion cannot be followed."""
    height, width = given[1].shape
    scale = min(FLOW_SIDE / max(height, width), 1)
    size = round(scale * width), round(scale * height)
    if given[0].shape != given[1].shape or min(size) < LEAST_SIDE:
        return None
    greys = (c if c.ndim == 2 else cv2.cvtColor(c, cv2.COLOR_RGB2GRAY) for c in colors)
    earlier, later = (cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in greys)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    back, forth = (flow.calc(a, b, None) for a, b in [(later, earlier), (earlier, later)])
    x, y = _sources(back)
    missed = np.linalg.norm(back + cv2.remap(forth, x, y, cv2.INTER_LINEAR), axis=2)
    change = cv2.blur(cv2.absdiff(later, cv2.remap(earlier, x, y, cv2.INTER_LINEAR)), (3, 3))
    is_followed = (missed < ROUND_TRIP) & (change < SAME_SHADE)
    if min(earlier.std(), later.std()) < LEAST_TEXTURE or is_followed.mean() < LEAST_FOLLOWED:
        return None
    x, y = _sources(cv2.resize(back, (width, height)) / np.float32(scale))
    is_followed = cv2.resize(is_followed.view(np.uint8), (width, height)) > 0
    had_depth = cv2.remap(given[0], x, y, cv2.INTER_NEAREST) > 0
    is_followed &= had_depth & (given[1] > 0)
    return Tracks(x, y, is_followed) if is_followed.sum() >= FEWEST else None


def flicker(earlier: Floats, later: Floats, tracks: Tracks) -> Scores:
    """Holes are judged by the nearest value."""
    if not ((earlier > 0).any() and (later > 0).any()):
        return {FLICKER: math.nan, JUMPS: math.nan}
    now = fill_from_nearest(later)
    changes = np.abs(now / carried(fill_from_nearest(earlier), now, tracks) - 1)[tracks.is_followed]
    # The cap keeps a slip of the flow at a tall jump from outweighing a whole surface.
    return {
        FLICKER: 100 * float(np.fmin(changes, BAD).mean()),
        JUMPS: 100 * float(np.mean(changes > JUMP)),
    }


def carried(earlier: Floats, later: Floats, tracks: Tracks) -> Floats:
    """The earlier depth in the later frame's view. Both have depth where a pixel is followed."""
    then = cv2.remap(earlier, tracks.x, tracks.y, cv2.INTER_NEAREST, borderValue=(math.nan,))
    # A rigid motion takes z to (a x + b y + c) z + d, whatever the camera's focal length.
    terms = np.dstack([tracks.x / later.shape[1], tracks.y / len(later), then * 0 + 1, 1 / then])
    probes = tuple(at[:: len(at) // PROBES + 1] for at in np.nonzero(tracks.is_followed))
    known, ratios = terms[probes].astype(float), later[probes] / then[probes]
    weights = np.ones(len(ratios))
    for _ in range(8):
        motion = np.linalg.lstsq(known * weights[:, None], ratios * weights, rcond=None)[0]
        changes = np.abs(ratios - known @ motion)
        weights = 1 / (1 + changes / (3 * np.median(changes) + 1e-9))
    return np.asarray(then * (terms @ motion.astype(np.float32)))


def _sources(flow: Floats) -> tuple[Floats, Floats]:
    rows, columns = np.indices(flow.shape[:2], np.float32)
    return columns + flow[..., 0], rows + flow[..., 1]
