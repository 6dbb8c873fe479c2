"""Teaches the surface network which samples belong together."""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.methods.repair.stage import RepairStage, Sharpness
from edgesr_ros.core.methods.surfaces.features import describe_levels
from edgesr_ros.core.methods.surfaces.grid import (
    BLUE,
    RED,
    TRUST,
    W,
    X,
    Y,
    inner,
    sample_grid,
    with_rim,
)
from edgesr_ros.core.methods.surfaces.model import fit_surfaces
from edgesr_ros.core.methods.surfaces.network import RIGHT_WITHIN, SURFACE_MODEL, SURFACE_NETWORK
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.torch_network import TorchNetwork
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.simulation.scans import Scan
from edgesr_ros.lab.training.cameras import SIDE
from edgesr_ros.lab.training.pool import ExamplePool
from edgesr_ros.lab.training.surface_cameras import ONE_SURFACE, SurfaceSource

# An example is a grid with two more channels: the true w or 0, and each sample's weight.
TRUTH, WEIGHT = 7, 8
CROP, HELD_OUT_EXAMPLES = 128, 96
HOLE_WEIGHT, RELIEF_WEIGHT = 0.25, 4.0
WRONG_WEIGHT = 2.5  # in the confidence's loss: a robot acts on a wrong sample that is called sure
HOLE_WINDOW = 31  # holes with no sample in a square of this side teach only the confidence
KNEES = 0.002, 0.006  # the errors from which the loss flattens, for quiet and for noisy cameras


class SurfaceTask:
    model = SURFACE_MODEL
    weight_decay, cooling = 0.1, 0.8

    def __init__(
        self,
        training: list[Scene],
        validation: list[Scene],
        seed: int,
        scans: Sequence[Scan] = (),
        textures: Sequence[Bytes] = (),
    ) -> None:
        self.network: torch.nn.Module = TorchNetwork(SURFACE_NETWORK)
        kept = [scan for n, scan in enumerate(scans) if n % 10 != 3]
        examples = self.examples(training, kept, textures)
        held_out, vary = self.examples(validation, scans[3::10], textures), self.vary
        self.training = ExamplePool(examples, seed, batch_size=4, uses=14, window=1200, vary=vary)
        self.validation = ExamplePool(held_out, 0, batch_size=HELD_OUT_EXAMPLES, uses=1, vary=vary)

    def examples(
        self, scenes: list[Scene], scans: Sequence[Scan], textures: Sequence[Bytes]
    ) -> Callable[..., Floats]:
        return example_maker(scenes, scans, textures)

    def vary(self, example: Floats, rng: np.random.Generator) -> Floats:
        return varied(example, rng)

    def loss(self, batch: list[Floats], device: torch.device) -> Tensor:
        levels = zip(*(describe_levels(with_rim(x)) for x in batch), strict=True)
        examples, *features = (torch.from_numpy(np.stack(x)).to(device) for x in (batch, *levels))
        outputs = self.network(*features)
        knees = torch.tensor([np.clip(_deviation(x), *KNEES) for x in batch], device=device)
        with torch.autocast(device.type, enabled=False):
            return _loss(examples, outputs, knees.float().view(-1, 1, 1))


def _loss(examples: Tensor, outputs: list[Tensor], knee: Tensor) -> Tensor:
    """The logarithms make one surface a better answer than a mix of two."""
    w, confidence = fit_surfaces(examples, outputs)
    truth, weight = examples[:, TRUTH], examples[:, WEIGHT]
    error = ((w - truth) / truth.clamp(min=0.05)).clamp(-2, 2)
    total = (weight * (torch.log1p(error.abs() / knee) + 16 * error.abs().clamp(max=0.4))).mean()
    for e, v in (error, weight), (error.mT, weight.mT):  # the normals
        tilt = (e[..., 2:] - e[..., :-2]).abs()
        total += 0.12 * (v[..., 2:].minimum(v[..., :-2]) * torch.log1p(4 * tilt / knee)).mean()
    is_right = error.detach().abs() < RIGHT_WITHIN
    costs = (truth > 0) * torch.where(is_right, 1, WRONG_WEIGHT)
    return total + 0.35 * binary_cross_entropy_with_logits(confidence, is_right.float(), costs)


def example_maker(
    scenes: list[Scene], scans: Sequence[Scan], textures: Sequence[Bytes]
) -> Callable[..., Floats]:
    """Examples come through the shipped repair, as frames do."""
    repair = RepairStage("", Loader())
    return partial(_make_example, SurfaceSource(scenes, scans, list(textures)), repair)


def _make_example(
    source: SurfaceSource, repair: RepairStage, rng: np.random.Generator, kind: str = ""
) -> Floats:
    while True:
        color, samples, truth, own_truth, is_sparse = source.capture(rng, kind)
        if samples.z.shape != (SIDE, SIDE) or np.mean(samples.z > 0) < (0.02 if is_sparse else 0.3):
            continue
        trust = np.ones_like(samples.z)
        if not is_sparse:
            samples, trust, _ = repair.repair(color, samples, Sharpness())
        grid, median = sample_grid(color, samples, trust)
        grid = inner(grid)
        known = grid[W] > 0
        u, v = (grid[c] * samples.spacing + len(color) / 2 for c in (X, Y))
        w = median * truth_at(truth, u, v, grid[W] / median)
        if own_truth is not None:
            w = np.where(known & (w > 0), np.nan_to_num(median / own_truth), w)
        # Under parallax, nothing tells what a hole in the sensor would have shown.
        w *= known | (not any(samples.parallax))
        in_reach = cv2.dilate(known.view(np.uint8), np.ones((HOLE_WINDOW,) * 2, np.uint8))
        weight = (w > 0) * np.where(known, 1, in_reach * (1 if is_sparse else HOLE_WEIGHT))
        is_close = known & (np.abs(grid[W] - w) < 0.1 * w)
        if is_close.sum() > 0.5 * known.sum():
            # A matcher's bias is its own, and would teach the network to shift other cameras.
            w *= np.median(grid[W][is_close] / w[is_close])
            return np.concatenate([grid, [w, weight]], dtype=np.float32)


def truth_at(truth: Floats, u: Floats, v: Floats, near: Floats) -> Floats:
    """Inverse depth, or 0. Across a jump, that of the four pixels which is closest to `near`."""
    w = np.pad(np.nan_to_num(1 / truth), 1)
    x, y = (np.clip(at + 1, 0, n - 1.001) for at, n in zip((u, v), w.shape[::-1], strict=True))
    left, top = x.astype(int), y.astype(int)
    corners = np.stack([w[top + i, left + j] for i, j in np.ndindex(2, 2)])
    shares = np.stack(
        [np.abs(1 - i - (y - top)) * np.abs(1 - j - (x - left)) for i, j in np.ndindex(2, 2)]
    )
    costs = np.where(near > 0, np.abs(corners - near), 1 - shares) + 1e9 * (shares < 0.1)
    closest = np.take_along_axis(corners, costs.argmin(0)[None], 0)[0]
    is_smooth = np.ptp(corners, axis=0) < ONE_SURFACE * closest
    return np.where(is_smooth, (shares * corners).sum(0), closest * (corners.min(0) > 0)).astype(
        np.float32
    )


def cut_and_tinted(example: Floats, rng: np.random.Generator, turned: float = 0.3) -> Floats:
    """And mirrored. `turned` is the chance of its being upside down."""
    top, left = rng.integers(SIDE - CROP + 1, size=2)
    example = example[:, top : top + CROP, left : left + CROP]
    down, across = (rng.choice([1, -1], p=[1 - chance, chance]) for chance in (turned, 0.3))
    example = example[:, ::down, ::across]
    example = (example.transpose(0, 2, 1) if rng.random() < 0.1 else example).copy()
    gains = rng.uniform(0.85, 1.15, (3, 1, 1)) * rng.uniform(0.7, 1.25)
    tones = example[RED + rng.permutation(3)] ** np.float32(np.exp(rng.normal(0, 0.2)))
    example[RED : BLUE + 1] = (tones * gains.astype(np.float32)).clip(max=1)
    return example


def varied(example: Floats, rng: np.random.Generator) -> Floats:
    """Also flattened and embossed."""
    example = cut_and_tinted(example, rng)
    if rng.random() < 0.3:  # real cameras are quieter than the simulators
        share = np.float32(np.exp(rng.uniform(-1.6, 0)))
        for channel in example[W], example[TRUTH]:
            channel[:] = np.where(channel > 0, 1 + share * (channel - 1), 0)
    if rng.random() < 0.6:
        _emboss(example, rng)
    if rng.random() < 0.15:  # as a grid's padding
        example[[W, TRUST, TRUTH, WEIGHT], -rng.integers(1, 32) :] = 0
    return example


def _deviation(example: Floats) -> float:
    """Of the samples from the truth, as a share of it."""
    w, truth = example[W, ::3, ::3], example[TRUTH, ::3, ::3]
    both = w * truth > 0
    return 1.48 * float(np.median(np.abs(w[both] / truth[both] - 1))) if both.any() else 0.0


def _emboss(example: Floats, rng: np.random.Generator) -> None:
    """Adds low relief that the colour mostly does not show, and that smoothing would erase."""
    for _ in range(rng.integers(1, 4)):
        x, y = rng.integers(CROP, size=2)
        sizes = np.exp(rng.uniform(np.log(5), np.log(32), 2))
        if rng.random() < 0.3:  # a ridge, a rod or a wire
            sizes = np.array([np.exp(rng.uniform(0, 1.6)), rng.uniform(20, 120)])
        box = (
            (float(x), float(y)),
            tuple(map(float, sizes)),
            rng.choice([0, 90, rng.uniform(0, 180)]),
        )
        shape = np.zeros((CROP, CROP), np.float32)
        if rng.random() < 0.25 and min(sizes) > 4:
            cv2.ellipse(shape, box, 1, -1)
        else:
            cv2.fillConvexPoly(shape, np.rint(cv2.boxPoints(box)).astype(np.int32), 1)
        around = example[:, max(y - 16, 0) : y + 16, max(x - 16, 0) : x + 16]
        deviations = rng.uniform(4, 13) * (1 if min(sizes) > 4 else rng.uniform(1, 3))
        height = min(deviations * max(_deviation(around), 4e-4), 0.3) * rng.choice([1, 1, 1, -0.7])
        blur = rng.choice([0.1, 0.1, 0.5, 1, 1.5]) if min(sizes) > 4 else 0.1
        example[W] *= 1 + np.float32(height) * cv2.GaussianBlur(shape, (0, 0), blur)
        example[TRUTH] *= 1 + np.float32(height) * shape
        example[WEIGHT] = np.where(
            shape * example[W] * example[TRUTH] > 0, RELIEF_WEIGHT, example[WEIGHT]
        )
        if rng.random() < 0.2:
            example[RED : BLUE + 1] *= 1 - shape * rng.uniform(0, 0.5, (3, 1, 1)).astype(np.float32)
