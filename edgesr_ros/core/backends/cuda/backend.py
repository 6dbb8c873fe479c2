"""The fast method with the network and the fill on one stream: up once, and down once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numba import cuda
from torch import Tensor
from torch.nn import functional

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.backends.cuda import kernels
from edgesr_ros.core.backends.cuda.graphs import GraphedNetwork
from edgesr_ros.core.methods.fast.fill import Blend, FillRules
from edgesr_ros.core.methods.fast.graph import link_cells, node_features
from edgesr_ros.core.methods.fast.mirror import Runtime
from edgesr_ros.core.methods.fast.network import network_from
from edgesr_ros.core.methods.fast.shadows import Shadows
from edgesr_ros.core.methods.fast.sides import SideRules, Sides
from edgesr_ros.core.methods.fast.survey import Evidence
from edgesr_ros.core.methods.surface import Surface
from edgesr_ros.core.methods.surfaces.model import torch_runtime
from edgesr_ros.core.methods.surfaces.stage import SurfaceModel
from edgesr_ros.core.methods.weight_files import Weights
from edgesr_ros.core.runtime.lanes import LANES
from edgesr_ros.core.runtime.torch_runner import Device

_FEWEST_BLOCKS = 128  # Numba warns of each smaller grid; the spare threads end at once


class CudaBackend:
    """On the device "cpu" it runs in Numba's CUDA simulator, which is how it is tested anywhere."""

    def __init__(self, device: str, precision: str) -> None:
        self.cautions: list[str] = []
        self._device = Device(device, precision)
        self._place = device, precision
        stream = self._device.stream
        self._stream = cuda.external_stream(stream.cuda_stream) if stream else 0
        self._uploaded: dict[int, tuple[Array, Tensor]] = {}

    def load_network(self, weights: Weights) -> Runtime:
        network, stream = self._device.adopt(network_from(weights)), self._device.stream
        return GraphedNetwork(network, stream) if stream else network

    def load_surfaces(self, weights: Weights) -> SurfaceModel:
        return torch_runtime(weights, *self._place)

    @contextmanager
    def frame(self) -> Iterator[None]:
        with self._device.on_stream():
            try:
                yield
            finally:
                self._uploaded.clear()

    def infer(self, network: Runtime, features: Array, present: Mask) -> Tensor:
        # Few distinct sizes, since each needs a graph of its own.
        links = link_cells(present, sizes_per_octave=1)
        outputs = network(*self._device.upload(node_features(features, links), *links))
        return outputs[1 : len(features) + 1].float()

    def fetch(self, held: Tensor) -> Floats:
        return self._device.download(held)[0]

    def choose_sides(
        self, outputs: Tensor, evidence: Evidence, rules: SideRules, shadows: Shadows
    ) -> Sides:
        sides = Sides(*self._zeros(2, len(outputs) + 1, LANES))
        self._launch(kernels.choose_sides, len(outputs), outputs, evidence, rules, shadows, sides)
        return sides

    def trace_edges(self, evidence: Evidence, sides: Sides) -> Tensor:
        color, planes, cells, _ = evidence
        edges = self._zeros(*color.shape[:2], dtype=torch.uint8)
        self._launch(kernels.trace_edges, len(cells.places), planes, cells, sides, edges)
        return edges

    def fill(self, evidence: Evidence, sides: Sides, edges: Any, rules: FillRules) -> Surface:
        _, planes, cells, _ = evidence
        near_edge, sums = _dilated(edges, rules.edge_zone), Blend(*self._zeros(2, *edges.shape))
        result: Any = Surface(self._zeros(*edges.shape), edges, self._zeros(*edges.shape))
        self._launch(kernels.add_up, len(planes.w), planes, cells, sides, near_edge, rules, sums)
        self._launch(kernels.divide, cells.slots.size, cells, sides, near_edge, rules, sums, result)
        return Surface(*self._device.download(*result))

    def _zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Any:
        return torch.zeros(shape, dtype=dtype, device=self._device.place)

    def _launch(self, kernel: Any, items: int, *arguments: Any) -> None:
        if items:
            blocks = max(-(-items // kernels.BLOCK[1]), _FEWEST_BLOCKS if self._stream else 1)
            kernel[blocks, kernels.BLOCK, self._stream](*map(self._for_kernel, arguments))

    def _for_kernel(self, value: Any) -> Any:
        """The value with every array in it on the device. Each goes up once a frame."""
        if hasattr(value, "_fields"):
            return value._make(map(self._for_kernel, value))
        if isinstance(value, np.ndarray):
            if id(value) not in self._uploaded:
                self._uploaded[id(value)] = value, self._device.upload(value)[0]
            value = self._uploaded[id(value)][1]
        if not isinstance(value, Tensor):
            return value
        # Everything is on one stream, so Numba need not wait for the tensor.
        return cuda.as_cuda_array(value, sync=False) if value.is_cuda else value.numpy()


def _dilated(edges: Tensor, side: int) -> Tensor:
    across = functional.max_pool2d(edges[None].float(), (1, side), 1, (0, side // 2))
    return functional.max_pool2d(across, (side, 1), 1, (side // 2, 0))[0]
