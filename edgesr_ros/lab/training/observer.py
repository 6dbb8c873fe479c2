"""Crops as the edge network gets them: of clean maps, or of a camera's samples once refined."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.geometry.projection import grid_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.fast import FastMethod
from edgesr_ros.core.methods.memory import Memory
from edgesr_ros.core.methods.sensors import Sensor
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.simulation.reduction import reduce_map
from edgesr_ros.lab.training.crops import CropSource
from edgesr_ros.lab.training.rigs import random_ratio, through_random_rig
from edgesr_ros.settings import AlgorithmSettings

CROP = 128


class TrainingCrop(NamedTuple):
    color: Bytes
    samples: Samples
    truth: Floats
    known: Mask


class Observer:
    def __init__(self, sensor: Sensor, scenes: list[Scene], generated_share: float) -> None:
        self._sensor = sensor
        self._crops = CropSource(scenes, generated_share)

    def observe(self, rng: np.random.Generator) -> TrainingCrop:
        sensor = self._sensor
        ratio = random_ratio(rng) if sensor.is_camera else int(rng.choice([2, 4, 4, 8, 8, 8, 16]))
        crop = self._crops.draw(CROP, rng, scale=np.clip(ratio / 3, 1, 2.5) * rng.uniform(1, 1.4))
        if sensor.is_camera:
            return self._refined(*through_random_rig(crop, ratio, rng), crop.known)
        truth = _random_map(crop.disparity, rng)
        reduced = reduce_map(truth, sensor.name, int(ratio))
        reduced[reduced <= 0] = np.nan
        samples = grid_samples(reduced, truth.shape, truth.shape, point=sensor.is_point)
        return TrainingCrop(crop.color, samples, truth, crop.known)

    @cached_property
    def _method(self) -> FastMethod:
        return FastMethod(AlgorithmSettings(align=False), Loader())

    def _refined(self, color: Bytes, samples: Samples, truth: Floats, known: Mask) -> TrainingCrop:
        refined = self._method.step(color, samples, None, Memory()).refined
        return TrainingCrop(color, refined.samples, truth, known)


def _random_map(disparity: Floats, rng: np.random.Generator) -> Array:
    """Values of about 1, as maps come: depth, or whole levels that may run down to nearly 0."""
    kind, levels = rng.random(), np.rint(disparity)
    if kind < 0.12:
        return (np.median(disparity) / disparity).clip(max=3)
    if kind < 0.45:
        levels -= levels.min() - np.rint(np.exp(rng.uniform(0, 3.7)))
    return levels / 128
