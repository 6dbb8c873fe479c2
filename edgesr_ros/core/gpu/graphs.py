"""Replays a network as a CUDA graph: its many small kernels cost more to launch than to run."""

from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor

Layout = tuple[tuple[torch.Size, torch.dtype], ...]


class GraphedNetwork:
    """Call it on `stream`. The output is valid until the next call."""

    def __init__(self, network: Callable[..., Tensor], stream: torch.cuda.Stream) -> None:
        self._network, self._stream = network, stream
        self._graph_for = lru_cache(8)(self._capture)

    def __call__(self, *inputs: Tensor) -> Tensor:
        graph, slots, output = self._graph_for(tuple((x.shape, x.dtype) for x in inputs))
        for slot, value in zip(slots, inputs, strict=True):
            slot.copy_(value, non_blocking=True)
        graph.replay()
        return output

    def _capture(self, layout: Layout) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]:
        slots = [torch.zeros(s, dtype=dtype, device=self._stream.device) for s, dtype in layout]
        self._network(*slots)  # cuBLAS sets itself up on first use, which cannot be captured
        graph = torch.cuda.CUDAGraph()
        # Other threads of the process may go on using the GPU meanwhile.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            output = self._network(*slots)
        return graph, slots, output
