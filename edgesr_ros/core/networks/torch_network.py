"""A described network as a torch module: for training, for a GPU, and for `precision=float32`."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import pixel_shuffle

from edgesr_ros.core.networks.description import Layer, Network
from edgesr_ros.core.networks.torch_weights import as_tensors
from edgesr_ros.core.networks.weight_files import Weights

CACHED_VALUES = 1 << 19  # gathered inputs of this many values stay in the processor's cache


class TorchNetwork(nn.Module):
    """Without `weights`, it starts from random ones."""

    def __init__(self, network: Network, weights: Weights | None = None) -> None:
        super().__init__()
        self.network = network
        for layer in network.layers:
            *path, name = layer.name.split(".")
            holder: nn.Module = self
            for part in path:
                if not hasattr(holder, part):
                    holder.add_module(part, nn.Module())
                holder = holder.get_submodule(part)
            holder.add_module(name, _module(layer, network.weight_shape(layer)))
        if weights is not None:
            self.load_state_dict(as_tensors(weights))

    def forward(self, *features: Tensor, **links: Tensor) -> list[Tensor]:
        """Of (batch, rows, columns, width) if it is dense, and else of (nodes, width) and links.

        Dense outputs are (batch, width, rows, columns).
        """
        dtype, network = next(self.parameters()).dtype, self.network
        inputs = [x.to(dtype) * f.unit for x, f in zip(features, network.features, strict=True)]
        if network.is_dense:
            inputs = [x.permute(0, 3, 1, 2) for x in inputs]
        return network.run(inputs, partial(self._run_layer, links))

    def _run_layer(
        self, links: dict[str, Tensor], layer: Layer, sources: list[Tensor], plus: Tensor | None
    ) -> Tensor:
        x = torch.cat(sources, 1) if len(sources) > 1 else sources[0]
        x, module = x.relu() if layer.relu else x, self.get_submodule(layer.name)
        if self.network.is_dense or layer.taps == "own":
            y = pixel_shuffle(module(x), 2) if layer.taps == "parent" else module(x)
        elif layer.taps == "parent":
            y = _gather(module(x).view(-1, layer.width), links[layer.table])
        else:
            taps, is_whole = links[layer.table], x.is_cuda or x.requires_grad
            parts = (
                [taps] if is_whole else taps.split(CACHED_VALUES // (taps.shape[1] * x.shape[1]))
            )
            y = torch.cat([module(_gather(x, part)) for part in parts])
        return y if plus is None else plus.add(y, alpha=layer.gain)


def _module(layer: Layer, shape: tuple[int, ...]) -> nn.Module:
    if len(shape) == 2:
        return nn.Linear(shape[1], shape[0])
    stride, padding = 2 if layer.taps == "children" else 1, int(layer.taps == "neighbours")
    return nn.Conv2d(shape[1], shape[0], shape[2], stride, padding)


def _gather(x: Tensor, taps: Tensor) -> Tensor:
    return x.index_select(0, taps.flatten()).view(len(taps), -1)
