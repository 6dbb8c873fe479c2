"""The fast method, a call per step."""

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.fast.cells import contested_cells
from edgesr_ros.core.fast.edges import trace_edges
from edgesr_ros.core.fast.fill import fill
from edgesr_ros.core.fast.graph import link_cells, node_features
from edgesr_ros.core.fast.network import EdgeNetwork
from edgesr_ros.core.fast.planes import fit_planes
from edgesr_ros.core.fast.sides import choose_sides
from edgesr_ros.core.fast.survey import survey_cells
from edgesr_ros.core.inference import Runner
from edgesr_ros.core.samples import Samples
from edgesr_ros.core.weights import load_weights
from edgesr_ros.settings import Settings


class FastMethod:
    def __init__(self, settings: Settings) -> None:
        self._sensor, self._max_gap = settings.sensor, settings.max_gap
        network = EdgeNetwork()
        load_weights(network, f"fast_{settings.sensor}", settings.weights)
        self._network = Runner(network, settings.device)

    def __call__(self, color: Bytes, samples: Samples) -> tuple[Floats, Bytes]:
        planes = fit_planes(samples, is_exact=self._sensor != "tof")
        cells = contested_cells(planes, samples.shape, self._max_gap)
        survey = survey_cells(color, planes, cells)
        links = link_cells(cells.slots >= 0)
        preferences = self._network(node_features(survey.features, links), *links)[1:]
        sides = choose_sides(preferences, color, planes, cells, survey, self._sensor)
        edges = trace_edges(planes, cells, sides, samples.shape, 0)
        depth, confidence = fill(planes, cells, sides, edges, self._max_gap)
        return depth, edges
