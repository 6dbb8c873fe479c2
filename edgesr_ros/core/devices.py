"""Loads a method on the GPU if that gives the CPU's answer, and else on the CPU."""

import logging
from time import perf_counter
from typing import Protocol

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.projection import rig_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.fast import FastMapMethod, FastMethod
from edgesr_ros.core.methods.memory import Memory, Output
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.runtime.gpu import wants_gpu
from edgesr_ros.errors import InputError
from edgesr_ros.settings import AlgorithmSettings

CPU, GPU = "cpu", "cuda network, cpu fill"
MAX_DISAGREEMENT = 0.01  # of the pixels; half precision tips a few at the edges
_TIMED_FRAMES, _ENOUGH_SECONDS = 8, 2.0

logger = logging.getLogger(__name__)


class Method(Protocol):
    def step(self, color: Bytes, given: Samples, stamp: float | None, past: Memory) -> Output:
        """From contiguous RGB of the shape `given.shape`."""


def load_method(settings: AlgorithmSettings) -> tuple[Method, Loader, str]:
    """The method, what loaded its networks, and where they run."""
    on_cpu = build_method(settings, cpu := Loader("cpu", settings.precision))
    if not wants_gpu(settings.device):
        return on_cpu, cpu, CPU
    try:
        method = build_method(settings, gpu := Loader("cuda", settings.precision))
        check_agreement(method, settings)
        if settings.device == "auto":
            _check_speed(method, on_cpu)
    except Exception as error:  # drivers and torch each fail in their own way
        if settings.device == "cuda":
            raise InputError(
                f"device is 'cuda', but the GPU failed its check ({error}); set device to 'auto'."
            ) from error
        logger.warning("edgesr steps down from the GPU to the CPU: %s", error)
        return on_cpu, cpu, CPU
    return method, gpu, GPU


def build_method(settings: AlgorithmSettings, loader: Loader) -> Method:
    if settings.method == "paper":
        from edgesr_ros.core.methods.paper.method import PaperMethod

        return PaperMethod(settings, loader)
    return (FastMethod if SENSORS[settings.sensor].is_camera else FastMapMethod)(settings, loader)


def check_agreement(method: Method, settings: AlgorithmSettings) -> None:
    """With the CPU's result in many bits. Enough frames are alike to replay a CUDA graph."""
    is_paper = settings.method == "paper"  # which has a network for each factor
    reference = build_method(settings, Loader("cpu", "float32" if is_paper else "int16"))
    for seed, factor in enumerate((16, 8, 4, 2) if is_paper else (4, 2, 2, 2, 2, 2)):
        frame = trial_frame(192, 160, factor, seed)
        ours, theirs = (m.step(*frame, None, Memory()).result for m in (method, reference))
        agrees = np.isclose(ours.depth, theirs.depth, rtol=0.005, equal_nan=True)
        agrees &= np.isfinite(ours.confidence) & (ours.edges == theirs.edges)
        if (disagreement := 1 - agrees.mean()) > MAX_DISAGREEMENT:
            raise ValueError(f"{disagreement:.0%} of a test frame differs from the CPU's result")


def _check_speed(method: Method, reference: Method) -> None:
    ours, theirs = _seconds(method), _seconds(reference)
    if ours >= theirs:
        raise ValueError(
            f"it takes {1000 * ours:.0f} ms at 640x480, and the CPU {1000 * theirs:.0f} ms; "
            "set device to 'cuda' to use the GPU anyway"
        )


def _seconds(method: Method) -> float:
    """The best frame's, since the first prepares kernels and other programs interrupt."""
    frame, times = trial_frame(640, 480, 4), list[float]()
    while len(times) < _TIMED_FRAMES and sum(times[1:]) < _ENOUGH_SECONDS:
        start = perf_counter()
        method.step(*frame, None, Memory())
        times.append(perf_counter() - start)
    return min(times)


def trial_frame(width: int, height: int, factor: int, seed: int = 0) -> tuple[Bytes, Samples]:
    """Discs before a slanted wall, with their shadows and a hole: edges as in a furnished room.

    The depth is smeared and noisy, so that it goes through every network.
    """
    color = np.full((height, width, 3), 60, np.uint8)
    for y in range(80, height, 160):
        for x in range(90, width, 160):
            cv2.circle(color, (x, y), 35 + factor, (200, 160, 40), -1)
    truth = np.where(color[..., 0] > 60, 1, np.linspace(2, 3, width)).astype(np.float32)
    depth = np.roll(truth, -10, axis=1)[factor // 2 :: factor, factor // 2 :: factor]
    noise = np.random.default_rng(seed).normal(1, 0.003, depth.shape).astype(np.float32)
    depth = cv2.GaussianBlur(depth, (0, 0), 1) * noise
    depth[1:3, 1:3] = np.nan
    camera = Camera(
        width, height, [width * 1.1, 0, (width - 1) / 2, 0, width * 1.1, (height - 1) / 2, 0, 0, 1]
    )
    pose = np.eye(4) + 0.05 * np.eye(4, k=3)
    return color, rig_samples(depth, Rig(camera, camera.resized(*depth.shape[::-1]), pose))
