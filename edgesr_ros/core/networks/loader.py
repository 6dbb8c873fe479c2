"""Chooses how each network runs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.networks.accuracy import output_errors
from edgesr_ros.core.networks.description import Network
from edgesr_ros.core.networks.integer import IntegerNetwork
from edgesr_ros.core.networks.weight_files import Weights

# From the features, and any links, to a function that waits for the outputs. A GPU works meanwhile.
Runtime = Callable[..., Callable[[], list[Array]]]

# Of an output: the RMS that 8 bits may give, and the most that 16 may. As logits, these tip only
# choices that were close.
USUAL_ERROR, LARGEST_ERROR = 0.15, 0.25


class Loader:
    def __init__(self, device: str = "cpu", precision: str = "auto") -> None:
        self.device, self._precision = device, precision
        self.cautions: tuple[str, ...] = ()
        self._torch_device: Any = None

    def load(self, network: Network, weights: Weights, *, is_precise: bool = False) -> Runtime:
        if integers := self.in_integers(network, weights, is_precise=is_precise):
            return integers
        # Imported late, since torch takes seconds and 180 MB to load.
        from edgesr_ros.core.networks.torch_network import TorchNetwork

        return self.in_torch(TorchNetwork(network, weights))

    def in_torch(self, module: Any, *, repeats: bool = False) -> Runtime:
        from edgesr_ros.core.networks.torch_runner import Device, Runner

        self._torch_device = self._torch_device or Device(self.device)
        precision = "float32" if self.cautions else self._precision
        return Runner(module, self._torch_device, precision, repeats=repeats)

    def in_integers(
        self, network: Network, weights: Weights, *, is_precise: bool = False
    ) -> IntegerNetwork | None:
        """In the fewest bits that suit the weights, and 16 if `is_precise`. None if none do."""
        if self.device != "cpu" or self._precision.startswith("float"):
            return None
        if self._precision == "auto" and not is_precise:
            integers = IntegerNetwork(network, weights, 8)
            if np.sqrt(np.mean(output_errors(integers, weights) ** 2)) < USUAL_ERROR:
                return integers
        integers = IntegerNetwork(network, weights, 16)
        if np.abs(output_errors(integers, weights)).max() < LARGEST_ERROR:
            return integers
        self.cautions = (
            "The network runs in torch's float32, at about half the speed, because these weights "
            "outgrow 16 bits. Set precision to float32 to accept that, or lower output_scale to "
            "gain time.",
        )
        return None
