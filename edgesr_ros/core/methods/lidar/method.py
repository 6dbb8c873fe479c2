"""The method for scattered points, a call per stage. docs/clouds.md describes it."""

import math

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.noise import LEAST_JUMP, white_noise
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.motion import moved_samples
from edgesr_ros.core.methods.align.silhouettes import Silhouettes
from edgesr_ros.core.methods.align.stage import POINTS, AlignmentMemory, align_samples
from edgesr_ros.core.methods.edges.stage import EdgeStage, Refined
from edgesr_ros.core.methods.lidar.nodes import (
    between_points,
    nearer_in_doubt,
    on_grid,
    visibility,
    within_range,
)
from edgesr_ros.core.methods.lidar.silhouettes import measured_silhouettes
from edgesr_ros.core.methods.memory import Memory, Output
from edgesr_ros.core.methods.sensors import CAMERA
from edgesr_ros.core.methods.surfaces.network import LIDAR_MODEL
from edgesr_ros.core.methods.surfaces.stage import Fitted, SurfaceStage
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.weight_files import path_for
from edgesr_ros.settings import AlgorithmSettings

RING_GAP = math.radians(1.5)  # what `max_gap` counts, unless the points lie farther apart
LEAST_CHANCE = 0.4  # of being on the right surface, for a node between points to get a depth
LOOK_PERIOD = 0.25  # seconds between two looks at a rig that needs no correction
REACH = 1.2  # nodes from a node to the last pixel that it gives a depth


class LidarMethod:
    def __init__(self, settings: AlgorithmSettings, loader: Loader) -> None:
        self._settings = settings
        self._surfaces = SurfaceStage(path_for(LIDAR_MODEL, settings.weights), loader, LIDAR_MODEL)
        self._edges = EdgeStage(CAMERA, path_for(CAMERA.model, settings.weights), loader)

    def step(self, color: Bytes, given: Samples, stamp: float | None, past: Memory) -> Output:
        alignment = past.alignment if self._settings.align else AlignmentMemory()
        if self._settings.align and _is_look_due(alignment, stamp):
            dense, silhouettes = self.unguided(given, POINTS)
            alignment = align_samples(color, dense, alignment, stamp, found=silhouettes)[1]
        aligned = moved_samples(given, alignment.applied)
        guide = alignment.guide(color)
        nodes = on_grid(aligned)
        refined = _without_shrinking(nodes, *self._completed(guide, nodes, aligned.spacing))
        result = self._edges.upsample(guide, refined, REACH)
        return Output(result, Memory(alignment=alignment), aligned, refined)

    def unguided(self, points: Samples, most: int) -> tuple[Samples, Silhouettes]:
        """Dense, for `align`: silhouettes that the colour had placed would prove nothing."""
        nodes = on_grid(points)
        black = np.zeros((*points.shape, 3), np.uint8)
        dense = nodes._replace(z=self._completed(black, nodes, points.spacing).z)
        return dense._replace(spacing=points.spacing), measured_silhouettes(dense, nodes, most)

    def _completed(self, color: Bytes, nodes: Samples, spacing: float) -> Fitted:
        z, confidence = self._surfaces.fit(color, nodes, visibility(nodes.z))
        gap = 2 * self._settings.max_gap * max(RING_GAP * nodes.lens.fx, spacing) / nodes.spacing
        is_filled = between_points(nodes.z > 0, gap) & within_range(z, nodes.z, gap)
        is_filled &= confidence > LEAST_CHANCE
        return Fitted(np.where(is_filled, z, np.float32(np.nan)), confidence)


def _without_shrinking(nodes: Samples, z: Floats, confidence: Floats) -> Refined:
    """A point may be hidden by a nearer surface, but a farther one never takes its place."""
    z = nearer_in_doubt(z, confidence)
    z = np.where(z > (1 + LEAST_JUMP) * nodes.z, nodes.z, z)
    return Refined(nodes._replace(z=z, noise=white_noise(z)), confidence, nodes.z > 0)


def _is_look_due(past: AlignmentMemory, stamp: float | None) -> bool:
    """A look doubles a frame's time."""
    if stamp is None or past.stamp is None or past.applied.any():
        return True
    return stamp - past.stamp >= LOOK_PERIOD
