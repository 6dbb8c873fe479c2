"""Replays a module as a CUDA graph: its many small kernels take longer to launch than to run.

The rules are those of "CUDA Graphs" in torch's notes on CUDA semantics.
"""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import NamedTuple

import torch
from torch import Tensor

WARM_UP = 3  # calls in a row with the same shapes, after which a graph is worth its capture
MOST_GRAPHS = 3  # each keeps all of its memory

Forward = Callable[..., list[Tensor]]
_CAPTURING = Lock()  # a process may capture only one at a time


class Graph(NamedTuple):
    """It always reads and writes the same tensors."""

    inputs: list[Tensor]
    replay: Callable[[], None]
    outputs: list[Tensor]


def capture(forward: Forward, inputs: list[Tensor]) -> Graph:
    """Other threads may go on using the GPU meanwhile."""
    graph, stream = torch.cuda.CUDAGraph(), _capture_stream(inputs[0].device)
    with _CAPTURING:
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            forward(*inputs)  # the libraries keep some things for each stream
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = forward(*inputs)
    return Graph(inputs, graph.replay, outputs)


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """One that nothing else uses, as freeing a pinned buffer puts an event on the buffer's stream.

    torch hands streams out from a small pool for each priority, so it has another than the rest.
    """
    return torch.cuda.Stream(device, priority=-1)


class Replayed:
    """A call's outputs last until the next call."""

    def __init__(self, forward: Forward, capture: Callable[[Forward, list[Tensor]], Graph]) -> None:
        self._forward, self._capture = forward, capture
        self._graphs: dict[object, Graph] = {}
        self._recent: list[object] = []

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        shapes = tuple(x.shape for x in inputs)
        is_warm, self._recent = (
            self._recent == [shapes] * WARM_UP,
            [*self._recent, shapes][-WARM_UP:],
        )
        if shapes not in self._graphs:
            if not is_warm:
                return self._forward(*inputs)
            self._graphs[shapes] = self._capture(self._forward, [x.clone() for x in inputs])
            self._graphs = dict(list(self._graphs.items())[-MOST_GRAPHS:])
        graph = self._graphs[shapes]
        for kept, given in zip(graph.inputs, inputs, strict=True):
            kept.copy_(given)
        graph.replay()
        return graph.outputs
