"""From samples to pixels, a call per step."""

from typing import NamedTuple

from edgesr_ros.core.arrays import Bytes, Floats, Mask
from edgesr_ros.core.geometry.occlusion import FOOTPRINT
from edgesr_ros.core.geometry.reduction import reduced_gap
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.depth_map import DepthMap
from edgesr_ros.core.methods.edges.cells import contested_cells, floor
from edgesr_ros.core.methods.edges.features import Contested, describe_cells
from edgesr_ros.core.methods.edges.fill import fill
from edgesr_ros.core.methods.edges.network import load_edge_network
from edgesr_ros.core.methods.edges.planes import fit_planes
from edgesr_ros.core.methods.edges.shadows import find_overhangs
from edgesr_ros.core.methods.edges.sides import Sides, choose_sides
from edgesr_ros.core.methods.edges.tracing import trace_edges
from edgesr_ros.core.methods.sensors import Sensor
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.runtime.jit import single, unsigned
from edgesr_ros.core.runtime.lanes import (
    LANES,
    any_lane,
    columns_from,
    first_lane,
    load_row,
    without_first,
)
from edgesr_ros.core.runtime.parallel import parallel

LEAST_CONFIDENCE = 0.01  # as 0 means that a pixel is empty
SURE = 0.95  # a more confident sample is not worth the time that a cap takes
_BANDS = 4  # of rows, so that no two threads cap one pixel; each reads every sample


class Refined(NamedTuple):
    """Samples, with what earlier stages know of each."""

    samples: Samples
    confidence: Floats | None = None  # caps that of the pixels under it
    is_confirmed: Mask | None = None  # by a neighbour or by earlier frames, so that it is no stray


class EdgeStage:
    def __init__(self, sensor: Sensor, weights: str, loader: Loader) -> None:
        self._sensor = sensor
        # Averaging with the reflected frame doubles the cost, which a live camera cannot afford.
        self._network = load_edge_network(
            sensor.model, weights, loader, mirror=not sensor.is_camera
        )

    def choose(self, color: Bytes, refined: Refined, max_gap: float) -> tuple[Contested, Sides]:
        """Finds the pixels that could lie on more than one surface, and gives each a side."""
        samples = refined.samples
        planes = fit_planes(samples, self._sensor, refined.is_confirmed)
        cells = contested_cells(planes, samples.shape, reduced_gap(max_gap, samples.stride))
        contested = describe_cells(color, planes, cells)
        queries = self._network(contested.described.features, cells.slots >= 0)
        overhangs = find_overhangs(samples, contested)
        sides = choose_sides(queries(), contested, overhangs, is_camera=self._sensor.is_camera)
        return contested, sides

    def upsample(self, color: Bytes, refined: Refined, max_gap: float) -> DepthMap:
        samples, confidence, _ = refined
        (_, planes, cells, _), sides = self.choose(color, refined, max_gap)
        edges = trace_edges(planes, cells, sides, samples.shape)
        result = fill(planes, cells, sides, edges, reduced_gap(max_gap, samples.stride))
        if confidence is not None:
            reach = single(FOOTPRINT * planes.spacing)
            _cap_band(_BANDS, samples.u, samples.v, confidence, reach, result.confidence)
        return result


@parallel
def _cap_band(band: int, u: Floats, v: Floats, caps: Floats, reach: float, image: Floats) -> None:
    height, width = image.shape
    start, stop = band * height // _BANDS, (band + 1) * height // _BANDS
    for i in range(len(caps)):
        for first in range(0, caps.shape[1], LANES):
            rows = load_row(v, (i, first))
            waiting = (load_row(caps, (i, first)) < SURE) & (columns_from(first) < caps.shape[1])
            waiting = waiting & (rows > start - reach - 1) & (rows < stop + reach)
            while any_lane(waiting):
                at, waiting = (
                    (unsigned(i), unsigned(first + first_lane(waiting))),
                    without_first(waiting),
                )
                most, x, y = max(caps[at], single(LEAST_CONFIDENCE)), u[at], v[at]
                left, right = max(-floor(reach - x), 0), min(floor(x + reach) + 1, width)
                for row in range(max(-floor(reach - y), start), min(floor(y + reach) + 1, stop)):
                    for column in range(left, right):
                        pixel = unsigned(row), unsigned(column)
                        image[pixel] = min(image[pixel], most)
