"""Random scenes as random cameras of every kind see them, for the repair network to learn from."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.geometry.camera import Camera, Rig
from edgesr_ros.core.geometry.projection import grid_samples, project_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.simulation import faults
from edgesr_ros.lab.simulation.rooms import Room, random_room
from edgesr_ros.lab.simulation.stereo import (
    Matcher,
    Pair,
    grey,
    random_dots,
    structured_light,
    with_dots,
)
from edgesr_ros.lab.simulation.tof import TofSensor, rigid_transform
from edgesr_ros.lab.training.crops import CropSource
from edgesr_ros.lab.training.pairs import PairSource
from edgesr_ros.lab.training.realignment import realigned
from edgesr_ros.lab.training.rigs import centred_camera, random_rig, with_color_faults

SIDE = 160  # samples: enough outlines for alignment to work on
# Each kind's share of the examples.
KINDS = {"real pair": 0.47, "rendered pair": 0.14, "soft tof": 0.23, "sharp tof": 0.16}
LEAST_TOLERANCE = 0.016  # of the depth
MATCHING_ERROR = 0.6  # pixels of disparity that are noise, and no wrong surface


class Observation(NamedTuple):
    color: Bytes
    samples: Samples  # SIDE a side
    truth: Floats  # in the colour image; NaN where unknown
    tolerance: Floats  # per pixel: the share of the depth by which a right sample may be off
    is_sharp: bool  # whether the camera puts its outlines in the right place


class CameraSource:
    def __init__(self, scenes: list[Scene]) -> None:
        self._photographs = [scene.color for scene in scenes]
        self._crops, self._pairs = CropSource(scenes, generated_share=0.45), PairSource(scenes)

    def draw(self, rng: np.random.Generator, kind: str = "") -> Observation:
        kind = kind or str(rng.choice(list(KINDS), p=list(KINDS.values())))
        if kind.endswith("tof"):
            seen = self._tof(rng, is_sharp=kind == "sharp tof")
        elif kind == "real pair" and self._pairs:
            seen = self._real_pair(rng)
        else:
            seen = self._rendered_pair(rng)
        color = with_color_faults(seen.color, rng, shifted=0.05)
        samples = realigned(color, seen.samples, rng)
        return seen._replace(color=color, samples=samples)

    def _real_pair(self, rng: np.random.Generator) -> Observation:
        ratio, search = rng.choice([1, 1.5, 2, 2, 2, 3]), int(rng.choice([48, 64, 64, 80]))
        side, lead = round(SIDE * ratio), round(search * ratio)
        pair, known = self._pairs.draw(side, lead, min(ratio * rng.uniform(0.35, 0.95), 1.5), rng)
        small = pair.resized(search + SIDE, SIDE)
        matched = _triangulate(small, search, rng, rng.choice(3, p=[0.8, 0.15, 0.05]))
        # Views that were cropped apart hold only the last part of the disparity.
        offset = np.float32(rng.uniform(5, 20) if rng.random() < 0.3 else rng.uniform(20, 80))
        true = pair.disparity[:, lead:].clip(0) / np.float32(ratio) + offset
        samples = grid_samples(100 / (matched + offset), true.shape, true.shape, point=False)
        truth = np.where(known[:, lead:], 100 / true, np.float32(np.nan))
        return Observation(pair.left[:, lead:].copy(), samples, truth, _tolerance(true), False)

    def _rendered_pair(self, rng: np.random.Generator) -> Observation:
        room, pose, focal = self._room(rng)
        search, side = 48, round(SIDE * rng.choice([1, 1.5, 2]))
        camera = centred_camera(SIDE, focal, focal)
        wide = Camera(search + SIDE, SIDE, camera.k + np.outer([search, 0, 0], [0, 0, 1]))
        fine = wide.resized(wide.width * 3 // 2, SIDE * 3 // 2)
        left = room.render(fine, pose)
        baseline = min(rng.uniform(0.5, 0.93) * search * left.depth.min() / focal, 0.35)
        right = room.render(fine, pose @ rigid_transform((0, 0, 0), (baseline, 0, 0)))
        maps = (np.float32(fine.k[0, 0] * baseline) / view.depth for view in (left, right))
        pair = Pair(left.color, right.color, *maps).resized(wide.width, SIDE)
        matched = _triangulate(pair, search, rng, rng.choice(3, p=[0.25, 0.5, 0.25]))

        beside = baseline * rng.choice([0, 0.3, 0.3, -0.3, 0.5])
        rig = Rig(camera.resized(side, side), camera, rigid_transform((0, 0, 0), (beside, 0, 0)))
        color, truth = room.render(rig.color, pose @ np.linalg.inv(rig.depth_to_color))
        scale = np.float32(focal * baseline)
        samples = project_samples(scale / matched, rig)
        seen = Observation(
            through_lens(color, rng), samples, truth, _tolerance(scale / truth), False
        )
        return _registered(seen, rng) if rng.random() < 0.2 else seen

    def _tof(self, rng: np.random.Generator, *, is_sharp: bool) -> Observation:
        ratio = rng.choice([1, 1.5, 2, 2, 3])
        color, truth, known = self._scene(round(SIDE * ratio), ratio, rng)
        if rng.random() < (0.2 if is_sharp else 0.05):
            # True slopes, which no paint may turn into steps.
            truth = faults.smeared(truth, ratio * rng.uniform(7, 24), is_box=True, power=-1)
            color = color if rng.random() < 0.4 else self._scene(len(color), ratio, rng)[0]
        rig = random_rig(truth, ratio, rng)
        is_ideal = rng.random() < (0.35 if is_sharp else 0.15)
        noise = 0 if is_ideal else min(np.exp(rng.normal(np.log(0.003), 0.7)), 0.012)
        drops = (
            (0, 0) if is_ideal else (rng.choice([0, 0, 0.5, 1]), rng.choice([0, rng.random() / 2]))
        )
        noise_first = noise * (is_sharp or rng.random() < 0.5)
        sensor = TofSensor(noise_first, not is_ideal and rng.random() < 0.5, *drops)
        depth = sensor.capture(color, truth, rig, rng)
        if not is_sharp:
            depth = softened(depth, rng, is_ideal=is_ideal)
            depth *= 1 + (noise - noise_first) * rng.standard_normal(depth.shape, np.float32)
        if not is_ideal:
            depth = _with_holes_and_strays(depth, rng)
        samples = project_samples(depth, rig)
        middle = (slice((len(depth) - SIDE) // 2, (len(depth) + SIDE) // 2),) * 2
        samples = samples._replace(
            **{name: getattr(samples, name)[middle].copy() for name in ("u", "v", "z", "size")}
        )
        tolerance = np.full_like(truth, max(LEAST_TOLERANCE, 3.5 * noise))
        seen = Observation(color, samples, np.where(known, truth, np.nan), tolerance, is_sharp)
        return (
            _registered(seen, rng) if ratio > 1 and not is_sharp and rng.random() < 0.15 else seen
        )

    def _scene(
        self, side: int, ratio: float, rng: np.random.Generator
    ) -> tuple[Bytes, Floats, Array]:
        if rng.random() < 0.35:
            room, pose, focal = self._room(rng)
            color, truth = room.render(centred_camera(side, focal * ratio, focal * ratio), pose)
            return through_lens(color, rng), truth, np.ones_like(truth, bool)
        color, disparity, known = self._crops.draw(side, rng, scale=ratio * rng.uniform(0.6, 1.2))
        truth = (disparity.max() / disparity) ** np.float32(np.exp(rng.uniform(-0.4, 0.9)))
        return color, truth.clip(max=20), known

    def _room(self, rng: np.random.Generator) -> tuple[Room, Array, float]:
        """With a pose that looks at one of its things, and a focal length in samples."""
        room = random_room(self._photographs, rng)
        x, y, z = room.solids[int(rng.integers(2, len(room.solids)))].centre
        turn = np.degrees([-np.arctan2(y, z), np.arctan2(x, z), rng.normal(0, 0.1)])
        return room, rigid_transform(turn, (0, 0, 0)), np.exp(rng.uniform(np.log(130), np.log(420)))


def _tolerance(disparity: Floats) -> Floats:
    return np.maximum(LEAST_TOLERANCE, MATCHING_ERROR / disparity)


def through_lens(color: Bytes, rng: np.random.Generator) -> Bytes:
    return _noisy(cv2.GaussianBlur(color, (0, 0), rng.uniform(0.3, 0.8)), rng.uniform(0, 2.5), rng)


def _noisy(image: Bytes, levels: float, rng: np.random.Generator) -> Bytes:
    noise = np.float32(levels) * rng.standard_normal(image.shape, np.float32)
    return (image + noise + 0.5).clip(0, 255).astype(np.uint8)


def _triangulate(pair: Pair, search: int, rng: np.random.Generator, lighting: int) -> Floats:
    """The disparity past the first `search` columns. `lighting`: none, dots, structured light."""
    matcher = Matcher(
        block=int(rng.choice([3, 5, 5, 5, 7, 7, 9])),
        smoothness=0 if rng.random() < 0.08 else np.exp(rng.normal(0, 0.4)),
        uniqueness=int(rng.choice([0, 5, 10, 10, 15])),
        speckle=int(rng.choice([0, 30, 50, 100, 100])),
        cross_check=int(rng.choice([1, 1, 1, 2, 100])),
        gradient_cap=int(rng.choice([15, 15, 31, 63])),
        mode=int(
            rng.choice(
                [cv2.STEREO_SGBM_MODE_SGBM, cv2.STEREO_SGBM_MODE_HH, cv2.STEREO_SGBM_MODE_SGBM_3WAY]
            )
        ),
    )
    if lighting == 2:
        pair = structured_light(pair, random_dots(pair.left.shape, 0.11, rng))
        matcher = replace(matcher, block=int(rng.choice([7, 9, 11])), smoothness=0, speckle=50)
    elif lighting == 1:
        dots = random_dots(pair.left.shape, rng.uniform(0.01, 0.08), rng)
        pair = with_dots(pair, dots, rng.uniform(0.2, 0.7))
    elif rng.random() < 0.4:
        pair = pair._replace(left=grey(pair.left), right=grey(pair.right))
    levels = rng.choice([0, 0.7, 2]) + (lighting > 0)
    left, right = (_noisy(view, levels, rng) for view in pair[:2])
    disparity = matcher.match(left, right, search)[:, search:]
    if lighting == 2:
        return (np.rint(8 * disparity).clip(1) / 8).astype(np.float32)
    if rng.random() < (0.55 if lighting else 0.08):  # the camera's or the driver's own filter
        disparity = faults.smeared(disparity, np.exp(rng.uniform(np.log(1.5), np.log(20))))
    return disparity


def softened(depth: Floats, rng: np.random.Generator, *, is_ideal: bool) -> Floats:
    has_streaks = not is_ideal and rng.random() < 0.3
    if not is_ideal and rng.random() < 0.25:  # bright, near things bloom
        bloomed = cv2.erode(
            np.nan_to_num(depth, nan=np.inf), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        )
        depth = np.where(depth > 0, bloomed, depth)
    if not is_ideal and rng.random() < 0.25:
        depth = faults.frayed(depth, rng.uniform(0.3, 0.9), rng)
    if not has_streaks or rng.random() < 0.4:
        power = rng.choice([1, 1, -1, -2])
        depth = faults.smeared(depth, rng.uniform(1.8, 5.2), is_box=rng.random() < 0.4, power=power)
    if has_streaks:
        depth = faults.with_streaks(depth, rng.uniform(0.3, 0.9), rng)
    if not is_ideal and rng.random() < 0.4:
        depth = faults.with_waves(depth, rng.uniform(0.001, 0.005), rng.uniform(1, 4), rng)
    return depth


def _with_holes_and_strays(depth: Floats, rng: np.random.Generator) -> Floats:
    if rng.random() < 0.25:
        depth[faults.smooth_noise(depth.shape, rng.uniform(1, 4), rng) > rng.uniform(0.8, 2)] = (
            np.nan
        )
    if rng.random() < 0.2:
        stray = rng.random(depth.shape) < 0.003
        depth[stray] *= np.exp(rng.normal(0, 0.25, stray.sum()))
    return depth


def _registered(seen: Observation, rng: np.random.Generator) -> Observation:
    """A part of the view, with a sample at every pixel."""
    spacing = seen.samples.spacing
    side = (
        int(np.ceil(spacing)) + (rng.random() < 0.3) if rng.random() < 0.7 else max(int(spacing), 1)
    )
    start = (len(seen.color) - SIDE) // 2
    depth = faults.registered(seen.samples, side)
    images: list[Array] = [seen.color, depth, seen.truth, seen.tolerance]
    color, depth, truth, tolerance = (
        x[start : start + SIDE, start : start + SIDE].copy() for x in images
    )
    samples = grid_samples(depth, depth.shape, depth.shape, point=False)
    return Observation(color, samples, truth, tolerance, False)
