"""Takes the lens's distortion out of a colour image, in half the time of `cv2.remap`."""

from functools import lru_cache

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.lens import rectifying_map
from edgesr_ros.core.geometry.lookup import color_at
from edgesr_ros.core.runtime.jit import signed
from edgesr_ros.core.runtime.lanes import LANES, load, prefetch, store_pixels, where
from edgesr_ros.core.runtime.parallel import parallel

_AHEAD = 256  # pixels to fetch in advance; else a third of the time is spent waiting for memory
_UNSEEN = -1  # the column of a pixel that the lens did not see


def rectify(image: Bytes, camera: Camera) -> Bytes:
    """The image as `camera.rectified()` would have taken it, black where the lens saw nothing."""
    if camera.is_pinhole or min(camera.shape) < 2:
        return image
    if image.ndim == 2:
        return rectify(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), camera)[..., 0].copy()
    # Numba would compile the kernel anew for the read-only array that a message gives.
    given = np.ascontiguousarray(image)[:]
    given.flags.writeable = False
    sources = _sources(camera)
    result = np.empty(3 * LANES * len(sources), np.uint8)
    _resample(len(sources), given, sources, result)
    return result[: image.size].reshape(image.shape)


@lru_cache(maxsize=4)
def _sources(camera: Camera) -> Floats:
    """(groups, 2, 16): the column and the row that each rectified pixel comes from."""
    source, last = rectifying_map(camera).reshape(-1, 2), np.subtract(camera.shape[::-1], 1)
    is_seen = ((source >= -0.5) & (source <= last + 0.5)).all(axis=1, keepdims=True)
    source = np.pad(np.where(is_seen, source, _UNSEEN), ((0, -len(source) % LANES), (0, 0)))
    return np.ascontiguousarray(source.reshape(-1, LANES, 2).swapaxes(1, 2), np.float32)


@parallel
def _resample(group: int, image: Bytes, sources: Floats, result: Bytes) -> None:
    prefetch(image, (signed(sources[group, 1, 0]) + 1, signed(sources[group, 0, 0]) + _AHEAD, 0))
    u = load(sources, (group, 0, 0))
    red, green, blue = color_at(image, u, load(sources, (group, 1, 0)))
    seen = where(u > _UNSEEN, 1, 0)
    store_pixels(
        result, (3 * LANES * group,), (seen * red + 0.5, seen * green + 0.5, seen * blue + 0.5)
    )
