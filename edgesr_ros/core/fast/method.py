"""The fast method, a call per step."""

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.fast.cells import Cells, contested_cells
from edgesr_ros.core.fast.edges import trace_edges
from edgesr_ros.core.fast.fill import fill
from edgesr_ros.core.fast.graph import link_cells, node_features
from edgesr_ros.core.fast.network import EdgeNetwork
from edgesr_ros.core.fast.planes import Planes, fit_planes
from edgesr_ros.core.fast.shadows import shadow_geometry
from edgesr_ros.core.fast.sides import choice_rules, choose_sides
from edgesr_ros.core.fast.survey import Survey, survey_cells
from edgesr_ros.core.inference import Runner
from edgesr_ros.core.samples import Samples
from edgesr_ros.core.weights import load_weights
from edgesr_ros.settings import Settings

EXACT_STEP = 5 / 255  # of a clean map's largest value: smaller steps are its own quantisation


class FastMethod:
    def __init__(self, settings: Settings, device: str) -> None:
        self._sensor, self._max_gap = settings.sensor, settings.max_gap
        network = EdgeNetwork()
        load_weights(network, f"fast_{settings.sensor}", settings.weights)
        self._runner = Runner(network, device, settings.precision)

    def __call__(self, color: Bytes, samples: Samples) -> tuple[Floats, Bytes, Floats]:
        planes = fit_planes(samples, is_exact=self._sensor != "tof")
        cells = contested_cells(planes, samples.shape, self._max_gap)
        survey = survey_cells(color, planes, cells)
        return self._decide_and_fill(color, samples, planes, cells, survey)

    def _decide_and_fill(
        self, color: Bytes, samples: Samples, planes: Planes, cells: Cells, survey: Survey
    ) -> tuple[Floats, Bytes, Floats]:
        links = link_cells(cells.slots >= 0)
        preferences = self._runner.for_kernels(node_features(survey.features, links), *links)[1:]
        rules = choice_rules(planes, self._sensor), shadow_geometry(samples, planes)
        sides = choose_sides(preferences, color, planes, cells, survey, *rules)
        edges = trace_edges(planes, cells, sides, samples.shape, self._least_step(samples))
        depth, confidence = fill(planes, cells, sides, edges, self._max_gap)
        return depth, edges, confidence

    def _least_step(self, samples: Samples) -> float:
        if self._sensor == "tof":
            return 0.0
        return EXACT_STEP * float(np.fmax.reduce(samples.z, axis=None, initial=0))
