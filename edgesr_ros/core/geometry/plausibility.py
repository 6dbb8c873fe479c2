"""Refuses a calibration that cannot describe its images, and doubts one that is only unlikely."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.geometry.camera import AnyRig, Camera, Rig
from edgesr_ros.core.geometry.lens import rays_through
from edgesr_ros.errors import InputError


class Limit(NamedTuple):
    unlikely: float
    impossible: float


BASELINE = Limit(0.5, 2.0)  # metres
TURN = Limit(30.0, 60.0)  # degrees between the optical axes
SPAN = Limit(8.0, 20.0)  # a side of the image, in focal lengths
SKEW = Limit(0.02, 0.2)  # as a share of the focal length
OBLONG = Limit(1.5, 4.0)  # a pixel's longer side over its shorter one
RAYLESS = Limit(0.4, 0.85)  # the share of pixels without a ray; wide lenses lose their corners
PINCUSHION = Limit(1.15, 1.5)  # how much the lens magnifies the typical pixel's radius
TANGENTIAL = Limit(0.05, 1.0)  # p1 and p2, which a real lens keeps under 0.01
UNSHARED = Limit(0.75, 0.999)  # the share of the narrower view that the other one misses
NARROW_SPAN = 0.035  # focal lengths, or 2 degrees
MAX_FOCAL = 1e6  # pixels
OFF_CENTRE = 0.22  # of a side; a calibration for twice or half the size is 0.25 off or more
MAX_OUTSIDE = 1.5  # focal lengths from the centre to the image, as for a crop of a wide view
RATIOS = 1 / 64, 360.0  # colour pixels per sample that some output_scale can serve

_PROBES = 33  # per side; the checks never build a table of the image's size
_DISTANCES = np.geomspace(0.1, 100, 19)  # metres at which the views may meet


class _Finding(NamedTuple):
    is_unlikely: bool
    is_impossible: bool
    text: str  # the numbers at fault, and the cure


def check_rig(rig: AnyRig) -> tuple[str, ...]:
    """Cautions for the user, or an InputError. Cached, so it may be called for every frame."""
    if not isinstance(rig, Rig):  # a cloud's frame may be anywhere, and face any way
        return check_camera("colour", rig.color)
    return _check(rig.color, rig.depth, rig.depth_to_color.tobytes())


@lru_cache(maxsize=16)
def check_camera(name: str, camera: Camera) -> tuple[str, ...]:
    """As `check_rig`, for one camera."""
    return _judge(f"The {name} calibration", _matrix_findings(camera)) + _judge(
        f"The {name} calibration", _lens_findings(camera)
    )


@lru_cache(maxsize=16)
def _check(color: Camera, depth: Camera, transform: bytes) -> tuple[str, ...]:
    cautions = check_camera("colour", color) + check_camera("depth", depth)
    pair = _pair_findings(color, depth, np.frombuffer(transform).reshape(4, 4))
    return cautions + _judge("The calibration", pair)


def _judge(subject: str, findings: Iterator[_Finding]) -> tuple[str, ...]:
    """Stops at the first refusal, so each check may rely on those before it."""
    cautions = []
    with np.errstate(all="ignore"):  # absurd numbers overflow
        for finding in findings:
            if finding.is_impossible:
                raise InputError(f"{subject} is implausible: {finding.text}")
            if finding.is_unlikely:
                cautions.append(f"{subject} is unlikely: {finding.text}")
    return tuple(cautions)


def _against(limit: Limit, value: float, text: str) -> _Finding:
    return _Finding(value > limit.unlikely, value > limit.impossible, text)


def _matrix_findings(camera: Camera) -> Iterator[_Finding]:
    k, size = camera.k, np.array([camera.width, camera.height])
    focal, centre = np.diag(k)[:2], k[:2, 2]
    span, image = size / focal, f"{camera.width}x{camera.height}"
    focals = f"fx = {focal[0]:.7g} and fy = {focal[1]:.7g} for {image}"
    yield _Finding(
        False,
        not np.allclose(k[2], [0, 0, 1]),
        f"the last row of K is {k[2].tolist()}; give K row by row, as fx 0 cx 0 fy cy 0 0 1.",
    )
    yield _against(
        SPAN, span.max(), f"K has {focals}, too wide a view; give the focal lengths in pixels."
    )
    oblong = focal.max() / focal.min()
    yield _Finding(
        oblong > OBLONG.unlikely,
        oblong > OBLONG.impossible and span.min() < NARROW_SPAN,  # else it may have been resized
        f"K has {focals}, so its pixels are far from square; check both focal lengths.",
    )
    yield _Finding(
        span.max() < NARROW_SPAN,
        focal.max() > MAX_FOCAL,
        f"K has {focals}, too narrow a view; give the focal lengths in pixels.",
    )
    yield _against(
        SKEW,
        np.abs([k[0, 1], k[1, 0]] / focal).max(),
        f"K has a skew of {k[0, 1]:g} and {k[1, 0]:g}; give it as fx 0 cx 0 fy cy 0 0 1.",
    )
    off_centre = np.abs(centre - (size - 1) / 2)
    is_unset = not centre.any() and size.min() > 2
    yield _Finding(
        (off_centre > OFF_CENTRE * size + 1).any(),
        is_unset or ((off_centre - size / 2) / focal).max() > MAX_OUTSIDE,
        f"K has its centre at ({centre[0]:g}, {centre[1]:g}) in an image of {image}; unless that "
        "is a crop, give the calibration of this resolution, with the centre in pixels.",
    )


def _lens_findings(camera: Camera) -> Iterator[_Finding]:
    if camera.is_pinhole:
        return
    terms = f"D = [{', '.join(f'{term:g}' for term in camera.d)}]"
    order = "k1 k2 k3 k4" if camera.model == "equidistant" else "k1 k2 p1 p2 k3"
    cure = f"check the lens model and the order of its terms ({order}), or calibrate again."
    straight, bent = _probe(camera), _probe(camera.rectified())
    has_ray = np.isfinite(straight).all(axis=1)
    rayless = 1 - has_ray.mean()
    yield _against(RAYLESS, rayless, f"{terms} gives no ray for {rayless:.0%} of the image; {cure}")
    gain = np.nanmedian(np.hypot(*bent.T) / np.hypot(*straight.T))
    yield _against(PINCUSHION, gain, f"{terms} magnifies the image {gain:.3g} times; {cure}")
    if camera.model != "equidistant":
        tangential = np.abs(camera.d[2:4]).max(initial=0)
        yield _against(TANGENTIAL, tangential, f"{terms} has a p1 or p2 of {tangential:g}; {cure}")


def _pair_findings(color: Camera, depth: Camera, depth_to_color: Array) -> Iterator[_Finding]:
    baseline = float(np.linalg.norm(depth_to_color[:3, 3]))
    yield _against(
        BASELINE,
        baseline,
        f"the cameras are {baseline:.3g} m apart; give the transform in metres, not millimetres.",
    )
    turn = np.degrees(np.arccos(np.clip(depth_to_color[2, 2], -1, 1)))
    yield _against(
        TURN,
        turn,
        f"the cameras face {turn:.0f} degrees apart; use both optical frames (z forward), and the "
        "order qx qy qz qw.",
    )
    ratios = np.diag(color.k)[:2] / np.diag(depth.k)[:2]
    yield _Finding(
        False,
        ratios.min() < RATIOS[0] or ratios.max() > RATIOS[1],
        f"by the focal lengths, depth samples lie {ratios[0]:.3g} colour pixels apart across and "
        f"{ratios[1]:.3g} down; give both cameras' fx and fy in pixels.",
    )
    shared = _shared_view(color, depth, depth_to_color)
    yield _against(
        UNSHARED,
        1 - shared,
        f"the colour and depth views overlap by {shared:.0%}; check the transform, and the centre "
        "in each K.",
    )


def _shared_view(color: Camera, depth: Camera, depth_to_color: Array) -> float:
    """The overlap at the best distance, by bounding boxes, as a share of the narrower view."""
    rays, view = _probe(depth), _probe(color.rectified())
    directions = np.column_stack([rays, np.ones(len(rays))]) @ depth_to_color[:3, :3].T
    low, high, best = view.min(axis=0), view.max(axis=0), 0.0
    for distance in _DISTANCES:
        points = directions * distance + depth_to_color[:3, 3]
        points = points[points[:, 2] > 0]
        if len(points) > 1:
            seen = points[:, :2] / points[:, 2:]
            first, last = seen.min(axis=0), seen.max(axis=0)
            common = (np.minimum(last, high) - np.maximum(first, low)).clip(0)
            best = max(best, (common / np.minimum(last - first, high - low)).prod())
    return best


@lru_cache(maxsize=8)
def _probe(camera: Camera) -> Array:
    """(n, 2): the rays of a coarse grid from corner to corner."""
    across, down = (np.linspace(-0.5, side - 0.5, _PROBES) for side in camera.shape[::-1])
    return rays_through(np.dstack(np.meshgrid(across, down)).reshape(-1, 2), camera)
