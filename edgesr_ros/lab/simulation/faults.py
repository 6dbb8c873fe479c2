"""What real depth cameras and their drivers do to a sharp depth image. Holes are NaN."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.samples import Samples


def smeared(depth: Floats, samples: float, *, is_box: bool = False, power: float = 1.0) -> Floats:
    """Each step becomes a ramp about `samples` wide. What is averaged is depth to the `power`."""
    offsets = np.arange(-round(samples), round(samples) + 1)
    box = (samples / 2 + 0.5 - np.abs(offsets)).clip(0, 1)
    taps = box if is_box else np.exp(-0.5 * (offsets / (samples / 3.2)) ** 2)
    known = depth > 0
    total, weight = (
        cv2.sepFilter2D(image.astype(np.float32), -1, taps, taps, borderType=cv2.BORDER_REPLICATE)
        for image in (np.where(known, depth**power, 0), known)
    )
    return (np.where(known, total, np.nan) / np.maximum(weight, 1e-6)) ** np.float32(1 / power)


def frayed(depth: Floats, samples: float, rng: np.random.Generator) -> Floats:
    """Outlines wander by about `samples`."""
    rows, columns = np.indices(depth.shape, np.float32)
    across, down = (np.float32(samples) * smooth_noise(depth.shape, 1.5, rng) for _ in range(2))
    return cv2.remap(
        depth, columns + across, rows + down, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )


def with_streaks(depth: Floats, share: float, rng: np.random.Generator) -> Floats:
    """A `share` of the samples beside a jump hang anywhere between its two sides."""
    square = np.ones((3, 3), np.uint8)
    near = cv2.erode(np.nan_to_num(depth, nan=np.inf), square)
    far = cv2.dilate(np.nan_to_num(depth), square)
    along_edges = smooth_noise(depth.shape, rng.uniform(0.5, 2), rng)
    flies = (far / 1.08 > near) & (depth > 0) & (rng.random(depth.shape) < share)
    flying = depth.copy()
    flying[flies] = near[flies] + (far - near)[flies] * (0.5 + 0.3 * along_edges[flies]).clip(0, 1)
    return flying


def with_waves(depth: Floats, share: float, width: float, rng: np.random.Generator) -> Floats:
    """Noise common to `width` samples. At the median depth it is `share`, and it grows as z²."""
    typical = np.nanmedian(depth) if (depth > 0).any() else 1
    noise = share * smooth_noise(depth.shape, width, rng) * np.minimum(depth / typical, 4)
    return (depth * (1 + noise)).astype(np.float32)


def registered(samples: Samples, side: int) -> Floats:
    """As a driver gives depth in the colour camera: each sample paints a square, nearest on top.

    Squares smaller than the spacing leave a mesh of holes.
    """
    height, width = samples.shape
    known = samples.z > 0
    x, y = (np.floor(at[known] + side / 2).astype(int) for at in (samples.u, samples.v))
    inside = (x >= 0) & (x < width + side) & (y >= 0) & (y < height + side)
    canvas = np.full((height + side, width + side), np.inf, np.float32)
    np.minimum.at(canvas, (y[inside], x[inside]), samples.z[known][inside])
    squares = cv2.erode(canvas, np.ones((side, side), np.uint8), anchor=(0, 0))[:height, :width]
    return np.where(squares < 1e30, squares, np.float32(np.nan))


def smooth_noise(shape: tuple[int, ...], sigma: float, rng: np.random.Generator) -> Floats:
    """Of standard deviation 1."""
    noise = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), sigma)
    return noise / noise.std()
