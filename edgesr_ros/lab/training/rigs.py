"""Random rigs and their faults, so that `tof` suits cameras that it has never met."""

from functools import partial

import cv2
import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.projection import project_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.lab.simulation.faults import frayed, smooth_noise
from edgesr_ros.lab.simulation.tof import TofSensor, rigid_transform
from edgesr_ros.lab.training.crops import Crop

FOCAL = 500.0
LEFT_SHIFTED = 0.015  # the share of frames whose motion `align` fails to undo


def random_ratio(rng: np.random.Generator) -> float:
    """Mostly the ratios of ToF rigs, with the rest of 0.5 to 16 and registered depth at 1."""
    low, high = [(1, 1), (0.5, 2), (2, 7), (6, 17)][rng.choice(4, p=[0.05, 0.1, 0.68, 0.17])]
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def through_random_rig(
    crop: Crop, ratio: float, rng: np.random.Generator
) -> tuple[Bytes, Samples, Floats]:
    """The colour and the samples that the upsampler would get, and the true depth."""
    w = crop.disparity / crop.disparity.max()
    truth = 1 / w ** np.float32(np.exp(rng.uniform(-0.4, 1.1)))  # from 1 m; only ratios matter
    truth = truth.clip(max=50)
    rig = random_rig(truth, ratio, rng)
    is_ideal = rng.random() < 0.18
    sensor = TofSensor(
        noise=0 if is_ideal else np.exp(rng.normal(np.log(0.003), 0.7)).clip(max=0.015),
        mixes=not is_ideal and ratio > 1.2 and rng.random() < 0.85,
        drops_mixed=rng.choice([0, 0.5, rng.random(), 1], p=[0.15, 0.4, 0.3, 0.15]),
        drops_dark=0 if is_ideal else rng.uniform(0, 0.5),
    )
    depth = sensor.capture(crop.color, truth, rig, rng)
    if not is_ideal:
        depth = _with_depth_faults(depth, rng)
        if rng.random() < 0.2:
            error = rigid_transform(np.degrees(rng.normal(0, 0.9, 3) / FOCAL), (0, 0, 0))
            rig = Rig(rig.color, rig.depth, error @ rig.depth_to_color)
    return with_color_faults(crop.color, rng, LEFT_SHIFTED), project_samples(depth, rig), truth


def random_rig(truth: Floats, ratio: float, rng: np.random.Generator) -> Rig:
    size = len(truth)
    color = centred_camera(size, FOCAL, FOCAL)
    # The baseline follows from the width of the widest shadow, in pixels.
    shadow = 0 if rng.random() < 0.12 else min(np.exp(rng.normal(np.log(9), 0.9)), 70)
    baseline = min(shadow / (FOCAL * (1 / truth.min() - 1 / truth.max()) + 1e-6), 0.3)
    direction = np.pi / 2 * rng.integers(4) + rng.normal(0, rng.choice([0.02, 0.5]))
    offset = baseline * np.array([np.cos(direction), np.sin(direction), 0])
    roll = rng.normal(0, rng.choice([0, 1, 1, 1, 20]))
    # The depth camera turns towards the crop, which stands for a small part of a wide view.
    towards = np.degrees(np.array([offset[1], -offset[0], 0]) / np.median(truth))
    pose = rigid_transform(towards, offset) @ rigid_transform((0, 0, roll), (0, 0, 0))
    fx, fy = FOCAL / ratio * np.exp(rng.normal(0, 0.02, 2))
    side = int((1.1 + abs(roll) / 60) * size / ratio) + 3
    return Rig(color, centred_camera(side, fx, fy, rng.random()), pose)


def centred_camera(side: int, fx: float, fy: float, shift: float = 0.0) -> Camera:
    centre = (side - 1) / 2 + shift
    return Camera(side, side, [fx, 0, centre, 0, fy, centre, 0, 0, 1])


def _with_depth_faults(depth: Floats, rng: np.random.Generator) -> Floats:
    noise = partial(smooth_noise, depth.shape, rng=rng)
    if rng.random() < 0.08:  # stereo's ragged edges
        depth = frayed(depth, rng.uniform(0.3, 1), rng)
    if rng.random() < 0.08:  # a soft lens, or a driver's filter
        blurred = cv2.GaussianBlur(depth, (3, 3), rng.uniform(0.4, 0.8))
        depth = np.where(np.isnan(blurred), depth, blurred)
    if rng.random() < 0.12:  # drivers that discard everything near a jump
        rim = cv2.morphologyEx(np.nan_to_num(depth, nan=1), cv2.MORPH_GRADIENT, np.ones((3, 3)))
        depth[(rim > 0.1 * depth) & (noise(1) > rng.uniform(-2, 0.5))] = np.nan
    if rng.random() < 0.15:  # wide holes
        depth[noise(rng.uniform(1, 4)) > rng.uniform(0.8, 2)] = np.nan
    if rng.random() < 0.1:  # stray returns
        stray = rng.random(depth.shape) < 0.004
        depth[stray] *= np.exp(rng.normal(0, 0.25, stray.sum()))
    return depth


def with_color_faults(color: Bytes, rng: np.random.Generator, shifted: float) -> Bytes:
    """`shifted` is the chance of fast motion between the two exposures."""
    if rng.random() < shifted:
        shift = np.column_stack([np.eye(2), rng.uniform(-12, 12, 2)])
        color = cv2.warpAffine(color, shift, color.shape[:2], borderMode=cv2.BORDER_REFLECT)
    if rng.random() < 0.2:
        color = cv2.GaussianBlur(color, (0, 0), rng.uniform(0.5, 1.8))
    if rng.random() < 0.08:
        color = cv2.cvtColor(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.1:
        dim = color * rng.uniform(0.05, 0.5) + rng.normal(0, rng.uniform(0, 4), color.shape)
        color = dim.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        _, jpeg = cv2.imencode(".jpg", color, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(50, 96))])
        color = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    return np.zeros_like(color) if rng.random() < 0.02 else color
