"""Generated scenes: textured shapes on slanted planes, with exact depth and no holes."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats

_FINE = 3  # shapes are drawn finer than the pixels, for the soft outline that a lens gives
_SHIFT = 4  # OpenCV's fractional bits


def generate_scene(
    size: int, photographs: Sequence[Bytes], rng: np.random.Generator, scale: float = 1.0
) -> tuple[Bytes, Floats]:
    """Square colour and disparity, the latter from 0 (far) to about 1. `scale` enlarges shapes."""
    is_plain, is_aliased = rng.random() < 0.15, rng.random() < 0.12
    color = _texture(size, photographs, rng, is_plain)
    disparity = _plane(size, 0.1, rng)
    for level in np.sort(rng.uniform(0.1, 1, rng.integers(2, 5 if is_plain else 10))):
        cover = _outline(size, rng, scale)
        inside = cover > 0.5
        surface = _plane(size, level, rng)
        if rng.random() < 0.4 and not inside.all():
            rim = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 5)
            surface += np.sqrt(cv2.blur(rim, (3, 3)).clip(0)) * np.float32(rng.uniform(0, 0.02))
        # Colour must not be trusted blindly: some shapes are only paint, and some are camouflaged.
        kind = rng.random()
        if kind > 0.15:
            cover = (inside.astype(np.float32) if is_aliased else cover) * (surface > disparity)
            disparity = np.where(inside, np.maximum(surface, disparity), disparity)
        if kind < 0.8:
            paint = _texture(size, photographs, rng, is_plain)
        else:
            paint = color * np.float32(1 if kind > 0.92 else rng.uniform(0.8, 1.2))
        color = cv2.blendLinear(paint, color, cover, 1 - cover)
    if not is_aliased:
        color = cv2.GaussianBlur(color, (0, 0), rng.uniform(0.2, 0.9))
    if not is_plain:
        color += rng.standard_normal(color.shape, np.float32) * np.float32(rng.uniform(0, 3))
    return color.clip(0, 255).round().astype(np.uint8), disparity.clip(0)


def _plane(size: int, level: float, rng: np.random.Generator) -> Floats:
    across, down = rng.normal(0, 1, 2) * rng.choice([0, 0.03, 0.1, 0.25])
    ramp = np.linspace(-0.5, 0.5, size)
    return (level + across * ramp + down * ramp[:, None]).astype(np.float32)


def _texture(
    size: int, photographs: Sequence[Bytes], rng: np.random.Generator, is_plain: bool
) -> Floats:
    tint = (rng.uniform(20, 235) + rng.normal(0, rng.uniform(0, 60), 3)).clip(0, 255)
    if is_plain:
        return np.full((size, size, 3), tint, np.float32)
    photograph = photographs[int(rng.integers(len(photographs)))]
    side = min(int(size * rng.uniform(0.15, 1.5)), *photograph.shape[:2])
    top, left = (rng.integers(n - side + 1) for n in photograph.shape[:2])
    patch = cv2.resize(photograph[top : top + side, left : left + side], (size, size))
    strength = rng.choice([0.1, 0.4, 0.7, 1.0, 1.0])
    mixing = np.column_stack([strength * np.eye(3)[rng.permutation(3)], (1 - strength) * tint])
    return cv2.transform(patch.astype(np.float32), mixing)


def _outline(size: int, rng: np.random.Generator, scale: float) -> Floats:
    """How much of each pixel a random polygon, ellipse, ring, box or set of rods covers."""
    canvas = np.zeros((size * _FINE, size * _FINE), np.uint8)
    centre = rng.uniform(0, size, 2)
    radii = scale * np.exp(rng.uniform(np.log(6), np.log(80)) + rng.normal(0, 0.4, 2))
    thickness = scale * np.exp(rng.uniform(np.log(0.9), np.log(9)))
    angle = rng.uniform(0, np.pi) if rng.random() < 0.6 else np.pi / 2 * rng.integers(2)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])

    def placed(points: Array) -> Array:
        return ((points @ turn + centre) * (_FINE << _SHIFT)).astype(np.int32)

    def loop(angles: Array, wobble: Array | float = 1.0) -> Array:
        return placed((np.stack([np.cos(angles), np.sin(angles)]) * wobble).T * radii)

    around = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    match rng.choice(["polygon", "blob", "blob", "box", "rods", "ring"]):
        case "polygon":
            corners = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(3, 9)))
            polygons = [loop(corners, rng.uniform(0.6, 1.4, corners.size))]
        case "blob":
            waves = [np.sin(n * around + rng.uniform(0, 7)) / n for n in rng.integers(2, 14, 4)]
            polygons = [loop(around, 1 + rng.uniform(0, 0.4) * np.sum(waves, axis=0))]
        case "box":
            polygons = [placed(square * radii)]
        case "rods":
            pitch = thickness * rng.uniform(2, 8)
            rod = square * (thickness / 2, 4 * radii[1])
            polygons = [
                placed(np.add(rod, (n * pitch, 0))) for n in range(rng.choice([1, 1, 2, 4]))
            ]
        case _:
            polygons = [loop(around), loop(around, max(1 - thickness / radii.min(), 0.3))]
    cv2.fillPoly(canvas, polygons, 255, shift=_SHIFT)
    return cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA) / np.float32(255)
