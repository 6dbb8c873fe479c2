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
    is_plain, is_aliased = rng.random() < 0.1, rng.random() < 0.12
    color = random_texture(size, photographs, rng, is_plain)
    disparity = _plane(size, 0.1, rng)
    if rng.random() < 0.35:
        color, disparity = _with_crease(color, disparity, rng.uniform(0, size, 2), 1, rng)
    if not is_plain and rng.random() < 0.35:
        color, disparity = _with_relief(color, disparity, rng, scale)
    for level in np.sort(rng.uniform(0.1, 1, rng.integers(2, 5 if is_plain else 10))):
        cover = random_outline(size, rng, scale)
        inside = cover > 0.5
        surface = _plane(size, level, rng)
        if rng.random() < 0.4 and not inside.all():
            rim = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 5)
            surface += np.sqrt(cv2.blur(rim, (3, 3)).clip(0)) * np.float32(rng.uniform(0, 0.02))
        paint = random_texture(size, photographs, rng, is_plain)
        if rng.random() < 0.25 and inside.any():
            paint, surface = _with_crease(paint, surface, rng.choice(np.argwhere(inside)), -1, rng)
        if not is_plain and rng.random() < 0.25:
            paint, surface = _with_relief(paint, surface, rng, scale)
        # Colour must not be trusted blindly: some shapes are only paint, and some are camouflaged.
        kind = rng.random()
        if kind > 0.15:
            cover = (inside.astype(np.float32) if is_aliased else cover) * (surface > disparity)
            disparity = np.where(inside, np.maximum(surface, disparity), disparity)
        if kind > 0.8:
            paint = color * np.float32(1 if kind > 0.94 else rng.uniform(0.7, 1.3))
        if not is_aliased and rng.random() < 0.12:  # out of focus, or moving
            blur = np.exp(rng.uniform(-0.5, 1.2, 2))
            cover = cv2.GaussianBlur(cover, (0, 0), blur[0], sigmaY=blur[1])
        color = cv2.blendLinear(paint, color, cover, 1 - cover)
    if not is_aliased:
        color = cv2.GaussianBlur(color, (0, 0), rng.uniform(0.2, 0.9))
    if not is_plain:
        color += rng.standard_normal(color.shape, np.float32) * np.float32(rng.uniform(0, 3))
    return color.clip(0, 255).round().astype(np.uint8), disparity.clip(0, 1.5)


def _plane(size: int, level: float, rng: np.random.Generator) -> Floats:
    across, down = rng.normal(0, 1, 2) * rng.choice([0, 0.03, 0.1, 0.1, 0.25, 0.25, 0.6])
    ramp = np.linspace(-0.5, 0.5, size)
    return (level + across * ramp + down * ramp[:, None]).astype(np.float32)


def _with_crease(
    paint: Floats, surface: Floats, through: Array, sign: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A second face, often steep: nearer as in a room's corner, or farther as on a box."""
    angle = (
        rng.uniform(0, 7)
        if rng.random() < 0.5
        else np.pi / 2 * rng.integers(4) + rng.normal(0, 0.1)
    )
    rows, columns = np.indices(surface.shape, np.float32)
    beyond = (rows - through[0]) * np.cos(angle) + (columns - through[1]) * np.sin(angle)
    slope = sign * np.exp(rng.uniform(-1.5, 1.2)) / len(surface)
    light = 1 + rng.normal(0, 0.2) * (beyond + 0.5).clip(0, 1)
    return (paint * light[..., None]).astype(np.float32), (surface + slope * beyond.clip(0)).astype(
        np.float32
    )


def _with_relief(
    paint: Floats, surface: Floats, rng: np.random.Generator, scale: float
) -> tuple[Floats, Floats]:
    """Bumps or folds, lit from one side."""
    knots = (len(surface) / scale / np.exp(rng.uniform(1.8, 4, 2))).astype(int) + 2
    heights = rng.standard_normal(knots, np.float32)
    heights = cv2.resize(heights, surface.shape, interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.4:
        heights = np.abs(heights) * np.float32(rng.choice([-1, 1]))
    light = cv2.Sobel(heights, -1, *rng.permutation(2).tolist()) * np.float32(rng.choice([-1, 1]))
    light = 1 + light * np.float32(rng.uniform(0, 0.2) / (light.std() + 1e-6))
    depth = np.exp(rng.uniform(-3.2, -1)) / knots.max()
    return paint * light.clip(0.3)[..., None], surface + heights * np.float32(depth)


def random_texture(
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


def random_outline(size: int, rng: np.random.Generator, scale: float) -> Floats:
    """How much of each pixel a random polygon, blob, ring, box, set of rods or tuft covers."""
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
    match rng.choice(["polygon", "blob", "blob", "box", "rods", "tuft", "ring"]):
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
        case "tuft":
            along = np.linspace(0, 1, 8)[:, None]
            half_width = (1.15 - along) * (thickness * 0.6, 0)
            polygons = []
            for root, lean, bend in rng.normal(0, 0.5, (rng.integers(2, 10), 3)):
                spine = np.hstack([root + lean * along + bend * along**2, along]) * 2 * radii
                polygons.append(placed(np.vstack([spine - half_width, (spine + half_width)[::-1]])))
        case _:
            polygons = [loop(around), loop(around, max(1 - thickness / radii.min(), 0.3))]
    cv2.fillPoly(canvas, polygons, 255, shift=_SHIFT)
    return cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA) / np.float32(255)
