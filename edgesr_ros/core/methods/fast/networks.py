"""Loads the networks that a sensor needs onto a back end."""

from collections import defaultdict

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.methods.fast.backend import Backend, Held
from edgesr_ros.core.methods.fast.layers import REPAIR_MODEL, read_network, read_repair_network
from edgesr_ros.core.methods.fast.mirror import from_both_views
from edgesr_ros.core.methods.fast.survey import Evidence
from edgesr_ros.core.methods.sensors import Sensor
from edgesr_ros.core.methods.surfaces.layout import SURFACE_MODEL, read_surface_network
from edgesr_ros.core.methods.weight_files import read_arrays


class Networks:
    """A user's `weights` file takes the place of the one network that it was trained for."""

    def __init__(self, sensor: Sensor, weights: str, backend: Backend) -> None:
        self._backend = backend
        _, header = read_arrays(weights) if weights else ({}, {})
        edge_model = f"fast_{sensor.name}"
        is_for_samples = sensor.is_camera and header.get("model") in (REPAIR_MODEL, SURFACE_MODEL)
        paths = defaultdict(str, {header["model"] if is_for_samples else edge_model: weights})
        for_edges = read_network(edge_model, paths[edge_model])
        if sensor.is_camera:  # whose frames have no time for a second view
            self._edges = backend.load_network(for_edges)
            self._repair = backend.load_network(read_repair_network(paths[REPAIR_MODEL]))
            self.surfaces = backend.load_surfaces(read_surface_network(paths[SURFACE_MODEL]))
        else:
            self._edges = from_both_views(for_edges, backend.load_network)

    def weigh_traits(self, evidence: Evidence) -> Held:
        """Decides what each contested pixel looks for in a sample. Call it within a frame."""
        return self._backend.infer(self._edges, evidence.survey.features, evidence.cells.slots >= 0)

    def judge_samples(self, features: Array, present: Mask) -> Floats:
        with self._backend.frame():
            return self._backend.fetch(self._backend.infer(self._repair, features, present))
