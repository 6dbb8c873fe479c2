"""Crops as the edge network gets them: of clean maps, or of a camera's samples once refined."""

from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.backends.cpu.backend import CpuBackend
from edgesr_ros.core.geometry.exactness import is_exact
from edgesr_ros.core.geometry.projection import grid_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.fast.method import FastMethod
from edgesr_ros.core.methods.memory import Memory
from edgesr_ros.core.methods.sensors import Sensor
from edgesr_ros.files.scenes import Scene
from edgesr_ros.settings import AlgorithmSettings
from edgesr_ros.simulation.reduction import reduce_map
from edgesr_ros.training.cameras import CameraSource
from edgesr_ros.training.crops import CropSource
from edgesr_ros.training.rigs import random_ratio, through_random_rig

CROP = 128
STEREO_SHARE = 0.25  # of a camera's crops
STEREO_FRAMES = 2000  # that those are cut from, as a frame costs as much as four other crops
REACHABLE = 0.04  # a share of the depth, between a stereo pixel's truth and a sample beside it


class Observed(NamedTuple):
    color: Bytes
    samples: Samples
    truth: Floats
    known: Mask


class Observer:
    def __init__(self, sensor: Sensor, scenes: list[Scene], generated_share: float) -> None:
        self._sensor = sensor
        self._crops = CropSource(scenes, generated_share)
        self._scenes, self._stereo_frame = scenes, cache(self._match_frame)

    def observe(self, rng: np.random.Generator) -> Observed:
        sensor = self._sensor
        if sensor.is_camera and rng.random() < STEREO_SHARE:
            return _cut(self._stereo_frame(int(rng.integers(STEREO_FRAMES))), rng)
        ratio = random_ratio(rng) if sensor.is_camera else int(rng.choice([2, 4, 4, 8, 8, 8, 16]))
        crop = self._crops.draw(CROP, rng, scale=np.clip(ratio / 3, 1, 2.5) * rng.uniform(1, 1.4))
        if sensor.is_camera:
            return self._refined(*through_random_rig(crop, ratio, rng), crop.known)
        truth = _random_map(crop.disparity, rng)
        reduced = reduce_map(truth, sensor.name, int(ratio))
        reduced[reduced <= 0] = np.nan
        samples = grid_samples(reduced, truth.shape, truth.shape, point=sensor.is_point)
        return Observed(crop.color, samples, truth, crop.known)

    @cached_property
    def _method(self) -> FastMethod:
        return FastMethod(AlgorithmSettings(), CpuBackend("cpu", "auto"))

    def _refined(self, color: Bytes, samples: Samples, truth: Floats, known: Mask) -> Observed:
        refined, _, _ = self._method.refine(color, samples, Memory(is_exact=is_exact(samples.z)))
        return Observed(color, refined, truth, known)

    @cached_property
    def _cameras(self) -> CameraSource:
        return CameraSource(self._scenes)

    def _match_frame(self, seed: int) -> Observed:
        """A whole one, as the guard needs that to tell how the camera fattens outlines."""
        color, samples, truth, _, _ = self._cameras.draw(np.random.default_rng(seed), "real pair")
        samples = self._refined(color, samples, truth, truth > 0).samples
        # Where the matcher has missed a surface, blanking would be the best that could be learnt.
        nearest = cv2.resize(samples.z, color.shape[:2], interpolation=cv2.INTER_NEAREST_EXACT)
        steps = product(round(samples.spacing) * np.arange(-1, 2), repeat=2)
        errors = [np.abs(np.roll(nearest, step, (0, 1)) / truth - 1) for step in steps]
        unit = np.float32(np.nanmedian(samples.z))
        samples = samples._replace(z=samples.z / unit)
        return Observed(color, samples, truth / unit, np.fmin.reduce(errors) < REACHABLE)


def _cut(frame: Observed, rng: np.random.Generator) -> Observed:
    color, samples, truth, known = frame
    top, left = rng.integers(len(color) - CROP + 1, size=2)
    crop = np.s_[top : top + CROP, left : left + CROP]
    u, v = samples.u - np.float32(left), samples.v - np.float32(top)
    beyond = np.maximum(np.abs(u - CROP / 2), np.abs(v - CROP / 2)) - CROP / 2
    z = np.where(beyond < 2 * samples.spacing, samples.z, np.float32(np.nan))
    samples = samples._replace(u=u, v=v, z=z, shape=(CROP, CROP))
    return Observed(color[crop].copy(), samples, truth[crop], known[crop])


def _random_map(disparity: Floats, rng: np.random.Generator) -> Array:
    """Values of about 1, as maps come: depth, or whole levels that may run down to nearly 0."""
    kind, levels = rng.random(), np.rint(disparity)
    if kind < 0.12:
        return (np.median(disparity) / disparity).clip(max=3)
    if kind < 0.45:
        levels -= levels.min() - np.rint(np.exp(rng.uniform(0, 3.7)))
    return levels / 128
