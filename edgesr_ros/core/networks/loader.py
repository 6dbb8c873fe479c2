"""Chooses how each network runs."""

from collections.abc import Callable
from typing import Any

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.networks.description import Network
from edgesr_ros.core.networks.integer import IntegerNetwork
from edgesr_ros.core.networks.weight_files import Weights

Runtime = Callable[..., list[Array]]  # from the features, and links as keywords, to the outputs


class Loader:
    def __init__(self, device: str = "cpu", precision: str = "auto") -> None:
        self.device, self._precision = device, precision
        self.cautions: tuple[str, ...] = ()

    def load(self, network: Network, weights: Weights) -> Runtime:
        if integers := self.in_integers(network, weights):
            return integers
        # Imported late, since torch takes seconds and 180 MB to load.
        from edgesr_ros.core.networks.torch_network import TorchNetwork

        return self.in_torch(TorchNetwork(network, weights))

    def in_torch(self, module: Any) -> Runtime:
        from edgesr_ros.core.networks.torch_runner import Runner

        return Runner(module, self.device, "float32" if self.cautions else self._precision)

    def in_integers(self, network: Network, weights: Weights) -> IntegerNetwork | None:
        """None if it must run in torch."""
        if (self.device, self._precision) != ("cpu", "auto"):
            return None
        if (integers := IntegerNetwork(network, weights)).is_accurate():
            return integers
        self.cautions = (
            "The network runs in torch's float32, at about half the speed, because these weights "
            "outgrow 16 bits. Set precision to float32 to accept that, or lower output_scale to "
            "gain time.",
        )
        return None
