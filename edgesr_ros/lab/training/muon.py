"""The Muon optimiser (Jordan and others, 2024): momentum, orthogonalised for each layer.

torch's own is recent and takes matrices only, not convolutions.
"""

import torch

from edgesr_ros.core.networks.torch_runner import has_fast_bfloat16

MOMENTUM = 0.92


class Muon:
    def __init__(self, network: torch.nn.Module, weight_decay: float) -> None:
        self._weight_decay = weight_decay
        self._parameters = dict(network.named_parameters())
        self.momenta = {name: torch.zeros_like(p) for name, p in self._parameters.items()}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for name, parameter in self._parameters.items():
            if parameter.grad is None:
                continue
            momentum = self.momenta[name].lerp_(parameter.grad, 1 - MOMENTUM)
            ahead = parameter.grad.lerp(momentum, MOMENTUM)
            update = _orthogonalised(ahead.flatten(1) if ahead.ndim > 1 else ahead[None])
            # Scaled so that a rate means what it does for AdamW.
            size = 0.2 * max(update.shape) ** 0.5
            parameter.mul_(1 - rate * self._weight_decay)
            parameter.sub_(update.reshape(parameter.shape), alpha=rate * size)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Drives every singular value to about 1, by a Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    # Products of tiny entries would be denormal, which slows a CPU tenfold.
    x = torch.nn.functional.hardshrink(matrix / (matrix.norm() + 1e-12), 1e-7)
    if has_fast_bfloat16(x.device):
        x = x.bfloat16()
    for _ in range(5 if len(x) > 1 else 0):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
