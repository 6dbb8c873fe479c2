"""Allocates each stage's result, and shares its cells among the threads."""

from contextlib import AbstractContextManager, nullcontext

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.backends.cpu import kernels
from edgesr_ros.core.backends.cpu.integer_network import IntegerNetwork
from edgesr_ros.core.backends.cpu.integer_surfaces import IntegerSurfaceNetwork
from edgesr_ros.core.backends.cpu.pyramid import fit_surfaces
from edgesr_ros.core.methods.fast.cells import BAND, in_whole_cells
from edgesr_ros.core.methods.fast.fill import FillRules
from edgesr_ros.core.methods.fast.graph import link_cells, node_features
from edgesr_ros.core.methods.fast.mirror import Runtime
from edgesr_ros.core.methods.fast.shadows import Shadows
from edgesr_ros.core.methods.fast.sides import SideRules, Sides
from edgesr_ros.core.methods.fast.survey import Evidence
from edgesr_ros.core.methods.surface import Surface
from edgesr_ros.core.methods.surfaces.stage import SurfaceModel
from edgesr_ros.core.methods.weight_files import Weights
from edgesr_ros.core.runtime.lanes import FIXED_STEP, LANES, aligned


class CpuBackend:
    """The network alone may run on another `network_device`."""

    def __init__(self, network_device: str, precision: str) -> None:
        self._network_device, self._precision = network_device, precision
        self.cautions: list[str] = []

    def load_network(self, weights: Weights) -> Runtime:
        if self._network_device == "cpu" and self._precision == "auto":
            if (network := IntegerNetwork(weights)).is_faithful():
                return network.forward
            self.cautions.append(
                "The network runs in torch's float32, at about half the speed, because these "
                "weights outgrow 16 bits. Set precision to float32 to accept that, or lower "
                "output_scale to gain time."
            )
        # Imported late, since torch takes seconds and 180 MB to load.
        from edgesr_ros.core.methods.fast.network import network_from
        from edgesr_ros.core.runtime.torch_runner import Runner

        precision = "float32" if self._network_device == "cpu" else self._precision
        return Runner(network_from(weights), self._network_device, precision)

    def load_surfaces(self, weights: Weights) -> SurfaceModel:
        if self._network_device == "cpu" and self._precision == "auto":
            network = IntegerSurfaceNetwork(weights)
            return lambda grid, *features: fit_surfaces(grid, network.forward(*features))
        from edgesr_ros.core.methods.surfaces.model import torch_runtime

        precision = "float32" if self._network_device == "cpu" else self._precision
        return torch_runtime(weights, self._network_device, precision)

    def frame(self) -> AbstractContextManager[None]:
        return nullcontext()

    def infer(self, network: Runtime, features: Array, present: Mask) -> Array:
        links = link_cells(present)
        return network(node_features(features, links), *links)[1 : len(features) + 1]

    def fetch(self, held: Array) -> Floats:
        return held * np.float32(FIXED_STEP) if held.dtype == np.int16 else held

    def choose_sides(
        self, outputs: Array, evidence: Evidence, rules: SideRules, shadows: Shadows
    ) -> Sides:
        sides = Sides(*aligned((2, len(outputs), LANES)))
        kernels.choose_sides(len(outputs), outputs, evidence, rules, shadows, sides)
        return sides

    def trace_edges(self, evidence: Evidence, sides: Sides) -> Bytes:
        edges = np.zeros(evidence.color.shape[:2], np.uint8)
        kernels.trace_edges(len(sides.w), evidence.planes, evidence.cells, sides, edges)
        return edges

    def fill(self, evidence: Evidence, sides: Sides, edges: Bytes, rules: FillRules) -> Surface:
        height, width = edges.shape
        near_edge = in_whole_cells(cv2.dilate(edges, np.ones((rules.edge_zone,) * 2, np.uint8)))
        depth, confidence = aligned(near_edge.shape), aligned(near_edge.shape)
        decided = kernels.Decided(evidence.planes, evidence.cells, sides, near_edge)
        kernels.fill_band(-(-len(evidence.cells.slots) // BAND), decided, rules, depth, confidence)
        depth, confidence = (np.ascontiguousarray(x[:height, :width]) for x in (depth, confidence))
        return Surface(depth, edges, confidence)
