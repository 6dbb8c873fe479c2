"""Teaches the surface network to fill the gaps between a LiDAR's points, and to leave the sky."""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.noise import LEAST_JUMP
from edgesr_ros.core.methods.lidar.nodes import between_points, on_nodes, visibility
from edgesr_ros.core.methods.surfaces.features import describe_sparse
from edgesr_ros.core.methods.surfaces.grid import W, X, Y, inner, sample_grid, with_rim
from edgesr_ros.core.methods.surfaces.model import fit_surfaces
from edgesr_ros.core.methods.surfaces.network import LIDAR_MODEL
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.simulation.scans import Scan
from edgesr_ros.lab.simulation.streets import SKY
from edgesr_ros.lab.training.cameras import SIDE
from edgesr_ros.lab.training.lidar_sweeps import SweepSource
from edgesr_ros.lab.training.surface_cameras import FINE
from edgesr_ros.lab.training.surfaces import (
    TRUTH,
    WEIGHT,
    SurfaceTask,
    cut_and_tinted,
    truth_at,
)

RIGHT_WITHIN = 0.1  # a share of the depth; far ground and foliage are never known much better
TOO_FAR_COST = 22.0  # so that a wrong, farther surface costs about twice a wrong, nearer one
SKY_COST = 2.5  # in the confidence's loss
KNEE = 0.005  # the error from which the loss flattens
WIDEST_GAP = 36  # nodes; wider ones teach nothing, as they are never filled
REACH = 12  # nodes from a point, beyond which only the confidence is taught


class LidarTask(SurfaceTask):
    model = LIDAR_MODEL

    def examples(
        self, scenes: list[Scene], scans: Sequence[Scan], textures: Sequence[Bytes]
    ) -> Callable[..., Floats]:
        return partial(_make_example, SweepSource(scenes, scans, list(textures)))

    def vary(self, example: Floats, rng: np.random.Generator) -> Floats:
        return cut_and_tinted(example, rng, turned=0.05)

    def loss(self, batch: list[Floats], device: torch.device) -> Tensor:
        levels = zip(*(describe_sparse(with_rim(x)) for x in batch), strict=True)
        examples, *features = (torch.from_numpy(np.stack(x)).to(device) for x in (batch, *levels))
        outputs = self.network(*features)
        with torch.autocast(device.type, enabled=False):
            return _loss(examples, outputs)


def _loss(examples: Tensor, outputs: list[Tensor]) -> Tensor:
    """The logarithm makes one surface a better answer than a mix of two."""
    w, confidence = fit_surfaces(examples, outputs)
    truth, is_scored = examples[:, TRUTH], examples[:, WEIGHT] > 0
    weight = examples[:, WEIGHT].floor() * (truth > 0) * truth.clamp(0.25, 2).rsqrt()
    error = (w - truth) / (w.abs() + truth + 1e-3) * 2
    total = (weight * (0.6 * torch.log1p(error.abs() / KNEE) + 14 * error.abs())).mean()
    # Where it cannot tell, an object should grow rather than shrink: a robot acts on free space.
    total += TOO_FAR_COST * (weight * (-error - LEAST_JUMP).relu()).mean()
    for e, v in (error, weight), (error.mT, weight.mT):  # the normals
        tilt = (e[..., 2:] - e[..., :-2]).abs()
        total += 0.08 * (v[..., 2:].minimum(v[..., :-2]) * torch.log1p(4 * tilt / KNEE)).mean()
    is_right = (error.detach().abs() < RIGHT_WITHIN) & (truth > 0)
    costs = is_scored * torch.where(truth > 0, 1, SKY_COST)
    return total + binary_cross_entropy_with_logits(confidence, is_right.float(), costs)


def _make_example(source: SweepSource, rng: np.random.Generator) -> Floats:
    """Its weight is 1 where the depth is taught, and a half where only the confidence is."""
    while True:
        color, points, truth = source.sweep(rng)
        nodes = on_nodes(points, FINE, (0, 0), (SIDE, SIDE))
        if (known := nodes.z > 0).mean() > 0.015:
            break
    grid, median = sample_grid(color, nodes, visibility(nodes.z))
    grid = inner(grid)
    u, v = (grid[c] * FINE + len(color) / 2 for c in (X, Y))
    w = median * truth_at(truth, u, v, grid[W] / median)
    w[w < 4 * median / SKY] = 0
    is_near = cv2.distanceTransform((~known).view(np.uint8), cv2.DIST_L2, 3) < REACH
    is_taught = between_points(known, WIDEST_GAP)
    return np.concatenate([grid, [w, is_taught * np.where(is_near, 1, 0.5)]], dtype=np.float32)
