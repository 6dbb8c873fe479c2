"""Teaches the fast network which side of a depth edge each pixel lies on."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.fast.cells import CELL, RADIUS, Cells, contested_cells
from edgesr_ros.core.methods.fast.graph import link_cells, node_features
from edgesr_ros.core.methods.fast.layers import NARROW, WIDE
from edgesr_ros.core.methods.fast.network import EdgeNetwork
from edgesr_ros.core.methods.fast.planes import fit_planes
from edgesr_ros.core.methods.fast.sides import side_rules
from edgesr_ros.core.methods.fast.survey import Evidence, survey_cells
from edgesr_ros.core.methods.sensors import SENSORS, Sensor
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.training.observer import CROP, Observer
from edgesr_ros.lab.training.pool import ExamplePool
from edgesr_ros.lab.training.side_loss import side_loss


class Example(NamedTuple):
    evidence: Evidence
    truth: Floats  # (n, 16) for the contested cells; 0 where unknown


class FastTask:
    weight_decay, cooling = 0.07, 1.0

    def __init__(
        self, sensor: str, training: list[Scene], validation: list[Scene], seed: int
    ) -> None:
        self.model = f"fast_{sensor}"
        self._sensor = SENSORS[sensor]
        self.network: torch.nn.Module = EdgeNetwork(NARROW if self._sensor.is_camera else WIDE)
        examples = partial(make_example, self._sensor, Observer(self._sensor, training, 0.45))
        held_out = partial(make_example, self._sensor, Observer(self._sensor, validation, 0))
        # Examples that serve ten times are learnt by heart, and fresh ones then fare worse.
        self.training = ExamplePool(examples, seed, batch_size=12, uses=1)
        self.validation = ExamplePool(held_out, 0, batch_size=96, uses=1)

    def loss(self, batch: list[Example], device: torch.device) -> torch.Tensor:
        # The crops are stacked into one tall image, too far apart to see each other.
        present = np.vstack([np.pad(e.evidence.cells.slots >= 0, ((0, 4), (0, 0))) for e in batch])
        links = link_cells(present)
        features = node_features(np.vstack([e.evidence.survey.features for e in batch]), links)
        outputs = self.network(*(torch.from_numpy(x).to(device) for x in (features, *links)))

        values = outputs.detach().float().cpu().numpy()
        gradient, loss, start = np.zeros_like(values), 0.0, 1
        for evidence, truth in batch:
            own = slice(start, start := start + len(truth))
            # Dense samples leave small errors, which would otherwise count for little.
            weight = (4 / max(evidence.planes.spacing, 2)) ** 0.5 / (len(batch) * CROP**2)
            rules = side_rules(evidence.planes, self._sensor)
            loss += weight * side_loss(values[own], evidence, rules, truth, gradient[own])
            gradient[own] *= weight
        # This has the loss as its value, and the given gradient.
        linear = (outputs * torch.from_numpy(gradient).to(device, outputs.dtype)).sum().float()
        return linear - linear.detach() + float(loss)


def make_example(sensor: Sensor, observer: Observer, rng: np.random.Generator) -> Example:
    color, samples, truth, known = observer.observe(rng)
    planes = fit_planes(samples, sensor)
    cells = contested_cells(planes, samples.shape, RADIUS)
    truth = np.where(known, truth, np.float32(0))
    return Example(survey_cells(color, planes, cells), _tiles(truth, cells))


def _tiles(image: Array, cells: Cells) -> Array:
    by_cell = image.reshape(CROP // CELL, CELL, CROP // CELL, CELL)
    return by_cell[cells.places[:, 0], :, cells.places[:, 1]].reshape(-1, CELL * CELL)
