"""Scenes with scanned objects as cameras of every kind see them, for the surface model."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.occlusion import visible_samples
from edgesr_ros.core.geometry.projection import rig_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.simulation import faults
from edgesr_ros.lab.simulation.chip import StereoChip
from edgesr_ros.lab.simulation.furnishing import furnished_view, log_uniform, open_floor
from edgesr_ros.lab.simulation.lidar import ring_pattern, rosette_pattern
from edgesr_ros.lab.simulation.rooms import Room
from edgesr_ros.lab.simulation.scans import Scan
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.lab.training.cameras import SIDE, CameraSource, softened, through_lens
from edgesr_ros.lab.training.rigs import FOCAL, centred_camera, with_color_faults

# Each kind's share of the examples. The first three are the repair's own.
KINDS = {
    "real pair": 0.38,
    "rendered pair": 0.08,
    "soft tof": 0.04,
    "chip": 0.14,
    "terraces": 0.06,
    "structured light": 0.05,
    "smeared tof": 0.04,
    "sharp tof": 0.16,
    "finished": 0.03,
    "lidar": 0.02,
}
# Rooms are mostly planes. These shares see photographs, or the network would flatten every curve.
PHOTOGRAPHED = {"sharp tof": 0.65, "finished": 0.6, "smeared tof": 0.3, "chip": 0.1}
FINE = 2  # rays along a sample's side
ONE_SURFACE = 0.05  # the most that four true pixels may differ by, to be interpolated


class Capture(NamedTuple):
    color: Bytes
    samples: Samples  # SIDE a side
    truth: Floats  # in the colour image; NaN where unknown
    own_truth: Floats | None = None  # per sample, for a camera whose outlines should be left alone
    is_sparse: bool = False


class SurfaceSource(CameraSource):
    def __init__(self, scenes: list[Scene], scans: Sequence[Scan], textures: list[Bytes]) -> None:
        super().__init__(scenes)
        self._scans, self._paints = scans, self._photographs + 3 * textures

    def capture(self, rng: np.random.Generator, kind: str = "") -> Capture:
        kind = kind or str(rng.choice(list(KINDS), p=list(KINDS.values())))
        if kind in ("real pair", "rendered pair", "soft tof"):
            color, samples, truth, _, _ = self.draw(rng, kind)
            return Capture(color, samples, truth if kind == "rendered pair" else _unstepped(truth))
        if rng.random() < PHOTOGRAPHED.get(kind, 0):
            rig = _random_rig(FOCAL, rng, is_registered=True)
            own = color, truth = self._photograph(rng, is_stepped=kind == "sharp tof")
        else:
            room, pose, focal = self._room(rng)
            if kind == "terraces" and rng.random() < 0.6:
                room, pose = open_floor(room, rng)
            is_registered = rng.random() < 0.5 or kind in ("finished", "lidar")
            rig = _random_rig(focal, rng, is_registered=is_registered)
            own = color, truth = room.render(rig.color, pose)
            own = own if is_registered else _own_view(room, pose, rig, color)
        depth, ideal = _measure(kind, *own, rng)
        samples = _samples(depth, rig)
        own_truth = None if ideal is None else _samples(ideal, rig, is_hidden=False).z
        return Capture(_guide(color, kind, rng), samples, truth, own_truth, kind == "lidar")

    def _photograph(self, rng: np.random.Generator, *, is_stepped: bool) -> tuple[Bytes, Floats]:
        """Or a generated scene; with its depth."""
        color, disparity, _ = self._crops.draw(FINE * SIDE, rng, scale=rng.uniform(0.7, 1.6))
        if not is_stepped:  # under white noise, the truth's whole levels are relief like any other
            disparity = cv2.bilateralFilter(disparity, 13, 1.5, 3)
        truth = (disparity.max() / disparity) ** np.float32(np.exp(rng.uniform(-0.3, 0.7)))
        return color, truth.clip(max=20)

    def _room(self, rng: np.random.Generator) -> tuple[Room, Array, float]:
        return furnished_view(self._paints, self._scans, SIDE, rng)


def _random_rig(focal: float, rng: np.random.Generator, *, is_registered: bool) -> Rig:
    color = centred_camera(SIDE, focal, focal).resized(FINE * SIDE, FINE * SIDE)
    if is_registered:
        return Rig(color, color.resized(SIDE, SIDE), np.eye(4))
    way = np.pi / 2 * rng.integers(4) + rng.normal(0, 0.1)
    offset = log_uniform(0.01, 0.06, rng) * np.array([np.cos(way), np.sin(way), 0])
    k = centred_camera(SIDE, focal, focal, rng.random()).k
    depth = Camera(SIDE, SIDE, k, [rng.normal(0, 0.1), 0, 0, 0])
    return Rig(color, depth, rigid_transform(rng.normal(0, 0.6, 3), offset))


def _own_view(room: Room, pose: Array, rig: Rig, color: Bytes) -> tuple[Bytes, Floats]:
    """The depth camera's. Its colours only say what is dark, so they are looked up."""
    camera = rig.depth.resized(FINE * SIDE, FINE * SIDE)
    depth = room.depth(camera, pose @ rig.depth_to_color)
    samples = rig_samples(depth, Rig(rig.color, camera, rig.depth_to_color))
    return cv2.remap(
        color, samples.u, samples.v, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE
    ), depth


def _samples(depth: Floats, rig: Rig, *, is_hidden: bool = True) -> Samples:
    """On the whole sensor, however sparse `depth` is."""
    samples = rig_samples(np.where(depth > 0, depth, np.float32(1)), rig)
    samples = samples._replace(z=np.where(depth > 0, samples.z, np.float32(np.nan)))
    return visible_samples(samples) if is_hidden else samples


def _measure(
    kind: str, color: Bytes, fine: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats | None]:
    """What a camera reports, and, if it is sharp, what it would without noise."""
    sharp = _at_centres(fine)
    ideal: Floats | None = None
    if kind in ("chip", "terraces", "structured light"):
        depth = _random_chip(kind, float(np.median(sharp)), rng).capture(sharp, rng)
    elif kind == "lidar":
        return _swept(sharp, rng), None
    elif kind == "finished":  # as this package's own output, whose holes are to be filled
        depth = faults.with_waves(sharp, log_uniform(1e-4, 1.5e-3, rng), 3, rng)
        shaded = StereoChip(focal_baseline=rng.uniform(5, 40), smear=0).capture(sharp, rng)
        depth[np.isnan(shaded)] = np.nan
    else:
        depth, ideal = _time_of_flight(fine, sharp, rng, is_sharp=kind == "sharp tof")
    return _with_dropouts(
        depth, cv2.resize(color, (SIDE, SIDE), interpolation=cv2.INTER_AREA), rng
    ), ideal


def _at_centres(fine: Floats) -> Floats:
    w = 1 / fine
    mean, corner = cv2.resize(w, (SIDE, SIDE), interpolation=cv2.INTER_AREA), w[::FINE, ::FINE]
    return np.reciprocal(np.where(np.abs(mean - corner) < ONE_SURFACE / 3 * corner, mean, corner))


def _random_chip(kind: str, typical_depth: float, rng: np.random.Generator) -> StereoChip:
    if kind == "terraces":
        disparity = log_uniform(7, 50, rng)
        return StereoChip(
            focal_baseline=disparity * typical_depth, fattening=rng.choice([0, 0, 1]),
            fraying=rng.choice([0, 0.5]), smear=0, waves=rng.choice([0, 0.05, 0.15]),
            grain=rng.choice([0, 0, 0.1]), step=rng.choice([1, 1, 1, 0.5, 0.25]),
            shadow=rng.choice([0, 0.5]),
        )  # fmt: skip
    if kind == "structured light":
        return StereoChip(
            focal_baseline=log_uniform(12, 60, rng) * typical_depth, fattening=rng.uniform(0, 0.6),
            fraying=rng.uniform(0.2, 0.7), smear=0, waves=rng.uniform(0.02, 0.06),
            wave_width=rng.uniform(0.6, 2), grain=rng.uniform(0, 0.03),
            step=rng.choice([1 / 8, 1 / 8, 1 / 16]), shadow=rng.uniform(0.25, 0.6),
        )  # fmt: skip
    return StereoChip(
        focal_baseline=log_uniform(6, 60, rng) * typical_depth,
        fattening=rng.choice([0, 0.5, 1, 1, 2]) * rng.uniform(0.5, 1.3),
        fraying=rng.uniform(0, 1),
        smear=log_uniform(0.6, 5, rng),
        smeared_step=log_uniform(0.25, 2, rng),
        waves=log_uniform(0.015, 0.14, rng),
        wave_width=log_uniform(0.8, 4, rng),
        grain=rng.uniform(0, 0.012),
        shadow=rng.choice([0, 0.25, 0.5, 0.5, 1]),
    )


def _time_of_flight(
    fine: Floats, sharp: Floats, rng: np.random.Generator, *, is_sharp: bool
) -> tuple[Floats, Floats | None]:
    """The edge network reads a sharp camera's mixed samples, so those count as right."""
    is_exact = is_sharp and rng.random() < 0.2
    ideal = sharp
    if not is_exact and rng.random() < 0.75:
        sums = [cv2.resize(fine**-n, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for n in (1, 2)]
        ideal = sums[0] / sums[1]  # near surfaces return more light
    depth = ideal.copy() if is_sharp else softened(ideal, rng, is_ideal=False)
    if not is_exact:
        noise = log_uniform(0.001, 0.015, rng) * (depth / np.median(sharp)) ** rng.uniform(-0.5, 1)
        grain = faults.smooth_noise(depth.shape, rng.choice([0.1, 0.1, 0.1, 0.6]), rng)
        depth *= 1 + noise.clip(max=0.03) * grain * np.exp(
            0.2 * faults.smooth_noise(depth.shape, 8, rng)
        )
        is_mixed = np.abs(ideal / sharp - 1) > 0.015
        depth[is_mixed & (rng.random(depth.shape) < rng.choice([0, 0.5, 1]))] = np.nan
    return depth, ideal if is_sharp else None


def _swept(sharp: Floats, rng: np.random.Generator) -> Floats:
    """From above the camera, so that some of the background shines through near things."""
    if rng.random() < 0.75:
        returns = ring_pattern(SIDE, log_uniform(2.5, 14, rng), rng.uniform(1, 2.5), rng)
    else:
        returns = rosette_pattern(SIDE, rng.uniform(0.04, 0.2), rng)
    behind = cv2.dilate(sharp, np.ones((rng.choice([1, 3, 5]), 1), np.uint8))
    shines = (behind > 1.25 * sharp) & (rng.random(sharp.shape) < 0.5)
    depth = np.where(shines, behind, sharp) * rng.normal(
        1, log_uniform(5e-4, 5e-3, rng), sharp.shape
    )
    return np.where(returns, depth, np.nan).astype(np.float32)


def _with_dropouts(depth: Floats, color: Bytes, rng: np.random.Generator) -> Floats:
    """Dark things return little or nothing, the range ends, and holes hold strays."""
    measured, grey = depth.copy(), color.max(axis=2)
    if rng.random() < 0.25 and (depth > 0).any():
        depth[depth > np.nanquantile(depth, rng.uniform(0.55, 0.95))] = np.nan
    if rng.random() < 0.4:
        is_dark = grey < min(np.quantile(grey, rng.uniform(0.02, 0.25)), 70)
        depth[is_dark & (rng.random(depth.shape) < rng.choice([0.3, 0.9, 1, 1]))] = np.nan
    if rng.random() < 0.35:
        blobs = faults.smooth_noise(depth.shape, rng.uniform(0.7, 9), rng)
        depth[blobs > rng.uniform(1, 2.4)] = np.nan
    if rng.random() < 0.25:
        strays = rng.random(depth.shape) < np.where(depth > 0, 0.0005, 0.01)
        depth[strays] = measured[strays] * np.exp(rng.normal(0, 0.3, strays.sum()))
    return depth


def _guide(color: Bytes, kind: str, rng: np.random.Generator) -> Bytes:
    """Where the colour lies off, as on a moving rig, the depth's own outlines are right."""
    is_off = rng.random() < (0.6 if kind == "structured light" else 0.12)
    shift = np.column_stack([np.eye(2), rng.normal(0, 4 if is_off else 0.5, 2)])
    color = cv2.warpAffine(color, shift, color.shape[:2], borderMode=cv2.BORDER_REFLECT)
    return with_color_faults(through_lens(color, rng), rng, shifted=0)


def _unstepped(truth: Floats) -> Floats:
    """Measured truth comes in whole levels, whose terraces must not be learnt."""
    logs = np.log(np.nan_to_num(truth, nan=1e6))
    return np.where(truth > 0, np.exp(cv2.bilateralFilter(logs, 9, 0.01, 2.5)), truth)
