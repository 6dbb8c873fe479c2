"""Teaches the edge network which side of a depth edge each pixel lies on."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.methods.edges.cells import CELL, RADIUS, Cells, contested_cells
from edgesr_ros.core.methods.edges.features import Contested, describe_cells
from edgesr_ros.core.methods.edges.network import NARROW, WIDE
from edgesr_ros.core.methods.edges.planes import fit_planes
from edgesr_ros.core.methods.sensors import SENSORS, Sensor
from edgesr_ros.core.networks.graph import link_cells, node_features
from edgesr_ros.core.networks.torch_network import TorchNetwork
from edgesr_ros.core.runtime.lanes import LANES
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.training.observer import CROP, Observer
from edgesr_ros.lab.training.pool import ExamplePool
from edgesr_ros.lab.training.side_loss import side_loss


class EdgeExample(NamedTuple):
    contested: Contested
    truth: Floats  # (n, 16) for the contested cells; 0 where unknown


class FastTask:
    weight_decay, cooling = 0.07, 1.0

    def __init__(
        self, sensor: str, training: list[Scene], validation: list[Scene], seed: int
    ) -> None:
        self.model = SENSORS[sensor].model
        self._sensor = SENSORS[sensor]
        self.network: torch.nn.Module = TorchNetwork(NARROW if self._sensor.is_camera else WIDE)
        examples = partial(make_example, self._sensor, Observer(self._sensor, training, 0.45))
        held_out = partial(make_example, self._sensor, Observer(self._sensor, validation, 0))
        # Examples that serve ten times are learnt by heart, and fresh ones then fare worse.
        self.training = ExamplePool(examples, seed, batch_size=12, uses=1)
        self.validation = ExamplePool(held_out, 0, batch_size=96, uses=1)

    def loss(self, batch: list[EdgeExample], device: torch.device) -> torch.Tensor:
        # The crops are stacked into one tall image, too far apart to see each other.
        present = np.vstack([np.pad(e.contested.cells.slots >= 0, ((0, 4), (0, 0))) for e in batch])
        features = np.vstack([e.contested.described.features for e in batch])
        outputs = run_on_cells(self.network, features, present, device)
        losses, start = [], 1
        for contested, truth in batch:
            own = outputs[start : (start := start + len(truth))]
            # Dense samples leave small errors, which would otherwise count for little.
            weight = (4 / max(float(contested.planes.spacing), 2)) ** 0.5
            losses.append(
                weight * side_loss(own, contested, truth, is_camera=self._sensor.is_camera)
            )
        return torch.stack(losses).mean() / CROP**2


def run_on_cells(
    network: torch.nn.Module, features: Array, present: Mask, device: torch.device
) -> torch.Tensor:
    """(nodes, outputs, 16). The first cell is node 1."""
    links = link_cells(present)
    nodes = torch.from_numpy(node_features(features, links)).to(device)
    (outputs,) = network(nodes, **{n: torch.from_numpy(x).to(device) for n, x in links.items()})
    return outputs.float().view(len(nodes), -1, LANES)


def make_example(sensor: Sensor, observer: Observer, rng: np.random.Generator) -> EdgeExample:
    color, samples, truth, known = observer.observe(rng)
    planes = fit_planes(samples, sensor)
    cells = contested_cells(planes, samples.shape, RADIUS)
    truth = np.where(known, truth, np.float32(0))
    return EdgeExample(describe_cells(color, planes, cells), _tiles(truth, cells))


def _tiles(image: Array, cells: Cells) -> Array:
    by_cell = image.reshape(CROP // CELL, CELL, CROP // CELL, CELL)
    return by_cell[cells.places[:, 0], :, cells.places[:, 1]].reshape(-1, CELL * CELL)
