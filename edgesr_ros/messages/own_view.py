"""The camera of an organised cloud that has no colour camera beside it, and no info."""

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.cloud import transformed
from edgesr_ros.core.geometry.organised import PROBES, find_grid
from edgesr_ros.errors import InputError
from edgesr_ros.messages.clouds import decode_cloud
from edgesr_ros.messages.header import Message, stamp_of
from edgesr_ros.messages.transforms import TransformTree

OFF_AXIS = 0.3  # radians and metres, summed, by which a frame may miss the sensor's
LARGEST_RESIDUAL = 0.5  # pixels between a point and its pixel of the amplitude image


def view_of_cloud(cloud: Message, tree: TransformTree, *, has_guide: bool) -> tuple[Camera, str]:
    """And the frame in which it looks along z: the cloud's own if that does, else one of TF's."""
    points, own = decode_cloud(cloud), cloud.header.frame_id
    points[~points.any(axis=2)] = np.nan
    views = []
    for frame, matrix in tree.rigidly_attached(own, stamp_of(cloud)):
        grid = find_grid(seen := transformed(points, matrix))
        if grid and (miss := np.abs([*grid.centre, *grid.baseline, grid.roll]).sum()) < OFF_AXIS:
            camera = _lens_of(seen.reshape(*grid.shape, 3)) if has_guide else grid.pinhole()
            views += [(miss * (frame != own), frame, camera)] if camera else []
    if not views:
        raise InputError(
            f"There is no colour camera, and the cloud in {own!r} gives no view of its own, as it "
            "is a LiDAR's, unorganised, empty, or far from any optical frame in TF; start the "
            "colour camera and give its topic and info, or use the sensor's depth image."
        )
    _, frame, camera = min(views, key=lambda view: view[0])
    return camera, frame


def _lens_of(points: Floats) -> Camera | None:
    """An amplitude image has the cloud's own pixels, so it needs the lens that put them there."""
    rows, columns = (at[:: len(at) // PROBES + 1] for at in np.nonzero(points[..., 2] > 0))
    x, y = (points[rows, columns, :2] / points[rows, columns, 2:]).T.astype(float)
    fits, r2 = [], x * x + y * y
    for ray, pixel in (x, columns), (y, rows):
        terms = np.column_stack([np.ones_like(ray), *(ray * r2**n for n in range(4))])
        fits.append(fit := np.linalg.lstsq(terms, pixel, rcond=None)[0])
        if fit[1] <= 0 or np.median(np.abs(terms @ fit - pixel)) > LARGEST_RESIDUAL:
            return None
    (cx, fx, *bends), (cy, fy, *_) = fits
    k1, k2, k3 = np.divide(bends, fx).round(5)
    height, width = points.shape[:2]
    return Camera(width, height, [fx, 0, cx, 0, fy, cy, 0, 0, 1], [k1, k2, 0, 0, k3])
