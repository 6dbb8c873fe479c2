"""The paper's edge network: a colour branch and a depth branch, joined at full resolution."""

import torch
from torch import Tensor, nn
from torch.nn import functional

FACTORS = (2, 4, 8, 16)
WIDTH = 32


def _convolution(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, WIDTH, 3, padding=1), nn.ReLU(inplace=True))


def _doubling() -> nn.Module:
    enlarge = nn.ConvTranspose2d(WIDTH, WIDTH, 3, stride=2, padding=1, output_padding=1)
    return nn.Sequential(enlarge, nn.ReLU(inplace=True))


class Skip(nn.Sequential):
    """Two convolutions with a residual skip around them."""

    def __init__(self) -> None:
        super().__init__(_convolution(WIDTH), _convolution(WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class PaperNetwork(nn.Module):
    def __init__(self, factor: int) -> None:
        super().__init__()
        levels = [layer for _ in range(factor.bit_length() - 1) for layer in (Skip(), _doubling())]
        self.depth = nn.Sequential(_convolution(2), *levels)
        self.color = nn.Sequential(_convolution(6), Skip())
        self.joined = nn.Sequential(_convolution(2 * WIDTH), Skip(), nn.Conv2d(WIDTH, 1, 3, 1, 1))

    def forward(self, color: Tensor, levels: Tensor) -> Tensor:
        """uint8 (batch, H, W, 3) and (batch, h, w) depth in 8-bit levels to (batch, H, W)."""
        dtype = next(self.parameters()).dtype
        color_steps = _steps(color.to(dtype), knee=12)
        depth_steps = _steps(levels[..., None], knee=6).to(dtype)
        depth = self.depth(depth_steps)[..., : color.shape[1], : color.shape[2]]
        return self.joined(torch.cat([self.color(color_steps), depth], dim=1))[:, 0]


def _steps(image: Tensor, knee: float) -> Tensor:
    """The input scaling: squashed steps to the right and lower neighbours, channels first."""
    across = functional.pad(image.diff(dim=2), (0, 0, 0, 1))
    down = functional.pad(image.diff(dim=1), (0, 0, 0, 0, 0, 1))
    steps = torch.cat([across, down], dim=3)
    return (2 * steps / (steps.abs() + knee)).permute(0, 3, 1, 2)
