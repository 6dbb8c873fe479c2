"""Checks the arrays that a caller gives, and brings them into one form."""

import math

import numpy as np

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.geometry.camera import Camera, CloudRig, check_size
from edgesr_ros.core.geometry.cloud import transformed
from edgesr_ros.core.geometry.lattice import MAX_RATIO, WIDEST_SPACING
from edgesr_ros.core.runtime.jit import single
from edgesr_ros.core.runtime.lanes import Lanes, where
from edgesr_ros.core.runtime.parallel import elementwise
from edgesr_ros.errors import InputError
from edgesr_ros.settings import AlgorithmSettings

# What drivers write for "too far" or "saturated": the last 16-bit count, also divided by 1000.
NO_READING, NO_READING_METRES = 65535, np.float32(65535) / np.float32(1000)
# No depth camera sees mostly things beyond this many metres, or nearer than as many millimetres.
FARTHEST_METRES, LEAST_NEAR_SHARE = 65, 0.05
OBJECT_METRES = 0.1, 30  # as millimetres, these would lie inside the camera
FAR_PLANE, FARTHEST_CLIP = 100, 500  # metres at which simulators commonly end, and at most
FARTHEST_RETURN = 200  # metres, within which any LiDAR has some of its points
MAX_POINTS = 2**23  # a LiDAR sends up to 2**19, and the largest 3D cameras nearly this many


def checked_color(color: Array) -> Array:
    color = np.asarray(color)
    kinds = (np.uint8,) if color.shape[2:] == (3,) else (np.uint8, np.uint16)
    if color.dtype not in kinds or color.ndim < 2 or color.shape[2:] not in ((), (1,), (3,)):
        raise InputError(
            f"The colour image is {color.dtype} of shape {color.shape}; "
            "give uint8 of shape (height, width, 3) in RGB order, or uint8 or uint16 of shape "
            "(height, width)."
        )
    check_size("The colour image", color.shape[1], color.shape[0])
    return color[..., 0] if color.shape[2:] == (1,) else color


def depth_in_metres(depth: Array, settings: AlgorithmSettings) -> Floats:
    """As `checked_depth`, by `depth_unit` or `float_unit`."""
    metres = checked_depth(depth, settings.depth_unit)
    if np.asarray(depth).dtype.kind != "f":
        return metres
    if settings.float_unit != "auto":
        return metres * np.float32(settings.float_unit)
    if _looks_like_millimetres(metres):
        raise InputError(
            f"The float depth is about {np.nanmedian(metres):.4g}, which looks like millimetres; "
            "set float_unit to 0.001, or to 1 if it really is metres."
        )
    return metres


def _looks_like_millimetres(depth: Floats) -> bool:
    near, far = (np.count_nonzero(x) for x in (depth < FARTHEST_METRES, depth >= FARTHEST_METRES))
    if near >= LEAST_NEAR_SHARE * far:
        return False
    values = depth[depth >= FARTHEST_METRES]
    level = np.median(values)
    if np.mean(np.abs(values / level - 1) < 0.02) < 0.9:
        return True
    # One plane is a simulator's far one if something stands before it, or if no wall would be so.
    has_object = np.count_nonzero((depth > OBJECT_METRES[0]) & (depth < OBJECT_METRES[1])) >= 4
    is_clipped = level <= FARTHEST_CLIP and np.mean(values == level) > 0.9
    return not (has_object or is_clipped or abs(level / FAR_PLANE - 1) < 0.02)


def cloud_in_metres(cloud: Array, rig: CloudRig, settings: AlgorithmSettings) -> Floats:
    """(rows, columns, 3), with NaN for no return. An unorganised cloud is one row."""
    cloud = np.asarray(np.ma.filled(cloud, 0))
    if cloud.dtype.kind != "f" or cloud.ndim not in (2, 3) or cloud.shape[-1] != 3:
        raise InputError(
            f"The cloud is {cloud.dtype} of shape {cloud.shape}; give floats of shape (n, 3) or "
            "(height, width, 3), with x, y and z alone."
        )
    check_point_count(cloud.size // 3)
    with np.errstate(over="ignore", invalid="ignore"):
        points = (cloud if cloud.ndim == 3 else cloud[None]).astype(np.float32, order="C")
    points[~is_return(points)] = np.nan
    if settings.float_unit != "auto":
        return points * np.float32(settings.float_unit)
    # From the camera, as the origin of a frame such as odom may be far away.
    probes = points.reshape(-1, 3)[:: points.size // 3000 + 1]
    distances = np.linalg.norm(transformed(probes, rig.depth_to_color), axis=1)
    if np.sum(distances < FARTHEST_RETURN) < LEAST_NEAR_SHARE * np.sum(distances > 0):
        raise InputError(
            f"The cloud's points are about {np.nanmedian(distances):.4g} away, which looks like "
            "millimetres; set float_unit to 0.001, or to 1 if it really is metres."
        )
    return points


def is_return(points: Floats) -> Mask:
    """Not NaN and not the origin; nor, in a frame away from the sensor, the sensor's own place."""
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.einsum("...k,...k->...", points, points)
    is_real, flat = (squares > 0) & (squares < 1e24), squares.ravel()
    # That place shows as one point that repeats, as no measured one does more than twice.
    repeats = np.flatnonzero(
        (flat[2:] == flat[1:-1]) & (flat[2:] == flat[:-2]) & is_real.ravel()[2:]
    )
    if len(repeats):
        run = points.reshape(-1, 3)[repeats[len(repeats) // 2] :][:3]
        is_same = (points == run[0]).all(axis=-1)
        is_real &= ~is_same | (run != run[0]).any() | is_same.all()
    return is_real


def check_point_count(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(
            f"The cloud has {count} points, and the limit is {MAX_POINTS}; give one sweep or frame."
        )


def metres_per_unit(depth: Array, settings: AlgorithmSettings) -> float:
    if np.asarray(depth).dtype.kind != "f":
        return settings.depth_unit
    return 1.0 if settings.float_unit == "auto" else float(settings.float_unit)


def checked_depth(depth: Array, integer_unit: float, *, is_measured: bool = True) -> Floats:
    """A float32 copy with NaN for holes. Only a measured image has codes among its values."""
    depth = np.asarray(np.ma.filled(depth, 0))  # what a masked array hides is a hole
    if depth.dtype.kind not in "uif" or depth.ndim < 2 or depth.shape[2:] not in ((), (1,)):
        raise InputError(
            f"The depth image is {depth.dtype} of shape {depth.shape}; "
            "give numbers of shape (height, width), or give points with a CloudRig."
        )
    check_size("The depth image", depth.shape[1], depth.shape[0])
    with np.errstate(over="ignore", invalid="ignore"):
        values = depth.reshape(depth.shape[:2]).astype(np.float32, order="C")
    is_float = depth.dtype.kind == "f"
    codes = (
        (NO_READING, NO_READING_METRES if is_float else np.nan) if is_measured else (np.nan,) * 2
    )
    return _with_holes(values, *map(single, (1 if is_float else integer_unit, *codes)))


@elementwise(np.float32)
def _with_holes(value: Lanes, unit: float, code: float, rounded_code: float) -> Lanes:
    is_code, depth = (value == code) | (abs(value - rounded_code) < 2e-5), value * unit
    # Some drivers mark holes with the largest float; such values would overflow when inverted.
    return where((depth > 1e-12) & (depth < 1e12) & ~is_code, depth, math.nan)


def size_mismatch(name: str, image: Array, camera: Camera) -> str:
    """Empty if the image has its calibration's size."""
    if image.shape[:2] == camera.shape:
        return ""
    return (
        f"The {name} image is {image.shape[1]}x{image.shape[0]}, but its calibration is for "
        f"{camera.width}x{camera.height}; give the calibration of this resolution."
    )


def check_calibrated_size(name: str, image: Array, camera: Camera) -> None:
    if mismatch := size_mismatch(name, image, camera):
        raise InputError(mismatch)


def check_ratio(spacing: float) -> None:
    if not 1 / (4 * MAX_RATIO) <= spacing <= WIDEST_SPACING:
        raise InputError(
            f"The depth samples lie {spacing:.3g} output pixels apart, but 1/{4 * MAX_RATIO} to "
            f"{MAX_RATIO} is supported; check both sizes and calibrations, or change output_scale."
        )
