"""The edge network: a small U-Net that convolves over the contested cells alone."""

from typing import Any

import torch
from torch import Tensor, nn

from edgesr_ros.core.fast.same import OUTPUTS
from edgesr_ros.core.fast.survey import FEATURES
from edgesr_ros.core.lanes import LANES

WIDTHS = (32, 48, 64)  # channels on cells of 4, 8 and 16 pixels; the last sees across ratio 16
HEAD_WIDTH = 96
BLOCK = 2048  # nodes


def _gather(x: Tensor, nodes: Tensor) -> Tensor:
    """(nodes, channels) and (n, k) indices to (n, k * channels)."""
    return x.index_select(0, nodes.flatten()).view(len(nodes), -1)


class _GatherNeighbours(torch.autograd.Function):
    """Being a neighbour is mutual, so the gradient is a gather too, and no slow scatter."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, neighbours: Tensor) -> Tensor:
        ctx.neighbours = neighbours
        return _gather(x, neighbours)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        opposite = ctx.neighbours * 9 + torch.arange(8, -1, -1, device=gradient.device)
        gradient[0] = 0  # the absent cell is a constant
        rows = gradient.view(opposite.numel(), -1)
        return _gather(rows, opposite).unflatten(1, (9, -1)).sum(1), None


class Convolution(nn.Linear):
    """A residual 3x3 convolution. With the ReLU after it, the coarse levels' units die."""

    def __init__(self, width: int) -> None:
        super().__init__(9 * width, width)

    def forward(self, x: Tensor, neighbours: Tensor) -> Tensor:  # type: ignore[override]
        if x.is_cuda or not torch.is_inference_mode_enabled():
            return super().forward(_GatherNeighbours.apply(x.relu(), neighbours)).add_(x)
        # In blocks, so that the ninefold copy stays in the processor's cache.
        active, total = x.relu(), x + self.bias
        for block, part in zip(neighbours.split(BLOCK), total.split(BLOCK), strict=True):
            part.addmm_(_gather(active, block), self.weight.T)
        return total


class Level(nn.Module):
    """A convolution, a visit to the coarser levels, and more convolutions."""

    def __init__(self, width: int, *coarser: int, depth: int = 1) -> None:
        super().__init__()
        self.before = Convolution(width)
        self.after = nn.ModuleList(Convolution(width) for _ in range(depth))
        if coarser:
            self.down = nn.Linear(4 * width, coarser[0])
            self.coarser = Level(*coarser)
            self.up = nn.Linear(coarser[0], 4 * width)

    def forward(self, x: Tensor, neighbours: Tensor, *coarser: Tensor) -> Tensor:
        x = self.before(x, neighbours)
        if coarser:
            children, places, *beyond = coarser
            context = self.up(self.coarser(self.down(_gather(x, children)), *beyond))
            x = x + _gather(context.view(-1, x.shape[1]), places)
        for convolution in self.after:
            x = convolution(x, neighbours)
        return x


class EdgeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Linear(FEATURES, WIDTHS[0])
        self.trunk = Level(*WIDTHS, depth=2)
        self.head = nn.Sequential(
            nn.Linear(WIDTHS[0] + FEATURES, HEAD_WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(HEAD_WIDTH, OUTPUTS * LANES),
        )

    def forward(self, features: Tensor, *links: Tensor) -> Tensor:
        """int8 (nodes, FEATURES) and the tables of `link_cells` to (nodes, OUTPUTS, 16)."""
        features = features.to(self.stem.weight.dtype).mul_(1 / 64)
        context = self.trunk(self.stem(features), *links)
        # The head sees the cell's features again: 32 channels cannot carry 16 pixels' detail.
        return self.head(torch.cat([context, features], dim=1)).view(-1, OUTPUTS, LANES)
