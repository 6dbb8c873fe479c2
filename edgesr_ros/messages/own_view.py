"""The camera of an organised cloud that has no colour camera beside it, and no info."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.cloud import transformed
from edgesr_ros.core.geometry.organised import LEAST_PROBES, PROBES, find_grid
from edgesr_ros.core.inputs import is_return
from edgesr_ros.errors import InputError
from edgesr_ros.messages.clouds import decode_cloud
from edgesr_ros.messages.header import Message, stamp_of
from edgesr_ros.messages.transforms import TransformTree

OFF_AXIS = 0.3  # radians and metres, summed, by which a frame may miss the sensor's
BETTER = 2  # times the returns, for which a stream's view is fitted anew
RIDGE = np.diag([0, 0, 1e-5, 1e-5, 1e-5])  # keeps the lens tame where only the middle returns
LARGEST_RESIDUAL = 0.5  # pixels between a point and its pixel of the amplitude image


class EmptyCloudError(InputError):
    pass


class CloudView(NamedTuple):
    camera: Camera
    frame: str  # in which it looks along z
    fits_guide: bool  # an amplitude image has its pixels
    source: tuple[str, int, bool]  # the cloud's frame and size, and whether there is a guide
    returns: int  # that it rests on


def view_of_cloud(
    cloud: Message, tree: TransformTree, unit: float, has_guide: bool, last: CloudView | None
) -> CloudView:
    """In the cloud's own frame if that will do, else in one of TF's. It stays `last` if it can."""
    points, own = decode_cloud(cloud) * np.float32(unit), cloud.header.frame_id
    points[~(is_real := is_return(points))] = np.nan
    source, returns = (own, is_real.size, has_guide), int(is_real.sum())
    if last and (not returns or (source == last.source and returns < BETTER * last.returns)):
        return last
    if returns < LEAST_PROBES:
        raise EmptyCloudError(
            "The cloud is empty; check that the sensor is uncovered and in range."
        )
    views = []
    for frame, matrix in tree.rigidly_attached(own, stamp_of(cloud)):
        grid = find_grid(seen := transformed(points, matrix))
        if grid and (miss := np.abs([*grid.centre, *grid.baseline, grid.roll]).sum()) < OFF_AXIS:
            lens = _lens_of(seen.reshape(*grid.shape, 3)) if has_guide else None
            view = CloudView(lens or grid.pinhole(), frame, lens is not None, source, returns)
            views.append((not view.fits_guide, miss * (frame != own), view))
    if not views:
        raise InputError(
            f"There is no colour camera, and the cloud in {own!r} gives no view of its own, as it "
            "is a LiDAR's, unorganised, or far from any optical frame in TF; give the colour "
            "camera's topic and info, or use the sensor's depth image."
        )
    return min(views, key=lambda ranked: ranked[:2])[2]


def _lens_of(points: Floats) -> Camera | None:
    """An amplitude image has the cloud's own pixels, so it needs the lens that put them there."""
    rows, columns = (at[:: len(at) // PROBES + 1] for at in np.nonzero(points[..., 2] > 0))
    x, y = (points[rows, columns, :2] / points[rows, columns, 2:]).T.astype(float)
    fits, r2 = [], x * x + y * y
    for ray, pixel in (x, columns), (y, rows):
        terms = np.column_stack([np.ones_like(ray), *(ray * r2**n for n in range(4))])
        fits.append(fit := np.linalg.solve(terms.T @ terms + RIDGE, terms.T @ pixel))
        if fit[1] <= 0 or np.median(np.abs(terms @ fit - pixel)) > LARGEST_RESIDUAL:
            return None
    (cx, fx, *bends), (cy, fy, *_) = fits
    k1, k2, k3 = np.divide(bends, fx).round(5)
    height, width = points.shape[:2]
    return Camera(width, height, [fx, 0, cx, 0, fy, cy, 0, 0, 1], [k1, k2, 0, 0, k3])
