"""Loads a method on the best device that gives the CPU's answer."""

import logging
from typing import Protocol

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.fast.method import FastMethod
from edgesr_ros.core.inference import choose_device
from edgesr_ros.core.samples import Samples, grid_samples
from edgesr_ros.errors import InputError
from edgesr_ros.settings import Settings

CPU, GPU_NETWORK, GPU = "cpu", "cuda network, cpu fill", "cuda"
MAX_DISAGREEMENT = 0.01  # of the pixels; half precision tips a few at the edges

logger = logging.getLogger(__name__)


class Method(Protocol):
    def __call__(self, color: Bytes, samples: Samples) -> tuple[Floats, Bytes, Floats]:
        """Depth, edges and confidence, from contiguous RGB of the shape `samples.shape`."""


def load_method(settings: Settings) -> tuple[Method, str]:
    """The method, and where it runs."""
    on_cpu = build_method(settings, CPU)
    if choose_device(settings.device).type == "cpu":
        return on_cpu, CPU
    for place in (GPU, GPU_NETWORK) if settings.method == "fast" else (GPU_NETWORK,):
        try:
            method = build_method(settings, place)
            check_agreement(method, on_cpu)
        except Exception as error:  # drivers, torch and Numba each fail in their own way
            logger.warning("edgesr cannot use %r and steps down: %s", place, error)
        else:
            return method, place
    if settings.device == "cuda":
        raise InputError("device is 'cuda', but the GPU failed its check; set device to 'auto'.")
    return on_cpu, CPU


def build_method(settings: Settings, place: str) -> Method:
    device = "cpu" if place == CPU else "cuda"
    if settings.method == "paper":
        from edgesr_ros.core.paper.method import PaperMethod

        return PaperMethod(settings, device)
    if place == GPU:
        from edgesr_ros.core.gpu.method import GpuMethod

        return GpuMethod(settings, device)
    return FastMethod(settings, device)


def check_agreement(method: Method, reference: Method) -> None:
    """On two generated frames, so that a result left over from the first cannot pass."""
    for radius in (30, 45):
        color = np.full((120, 160, 3), 60, np.uint8)
        cv2.circle(color, (70, 60), radius, (200, 160, 40), -1)
        depth = np.where(color[..., 0] > 60, 1, np.linspace(2, 3, 160))[1::4, 1::4]
        samples = grid_samples(depth.astype(np.float32), (120, 160), (120, 160), point=True)
        results = method(color, samples)[0], reference(color, samples)[0]
        disagreement = 1 - np.isclose(*results, rtol=0.005, equal_nan=True).mean()
        if disagreement > MAX_DISAGREEMENT:
            raise ValueError(f"{disagreement:.0%} of a test frame differs from the CPU's result")
