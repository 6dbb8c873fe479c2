"""The paper's method, a call per step."""

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.occlusion import visible_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.depth_map import DepthMap
from edgesr_ros.core.methods.edges.stage import Refined
from edgesr_ros.core.methods.memory import Memory, Output
from edgesr_ros.core.methods.paper.filling import fill
from edgesr_ros.core.methods.paper.grid import register_grid
from edgesr_ros.core.methods.paper.nearest import nearest_samples
from edgesr_ros.core.methods.paper.network import FACTORS, PaperNetwork
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.torch_weights import load_weights, read_tensors
from edgesr_ros.errors import InputError
from edgesr_ros.settings import AlgorithmSettings

EDGE_THRESHOLD = 0.3
STRIP = 256  # rows at a time: a whole 1080p frame would take over a gigabyte


class PaperMethod:
    def __init__(self, settings: AlgorithmSettings, loader: Loader) -> None:
        self._settings = settings
        paths = {f"paper_x{factor}": "" for factor in FACTORS}
        if settings.weights:
            # A file serves one factor; the others keep the shipped weights.
            model = read_tensors(settings.weights)[1].get("model")
            if model not in paths:
                raise InputError(
                    f"{settings.weights} holds weights for {model}, not for the paper method; "
                    "set method to match."
                )
            paths[model] = settings.weights
        self._networks = {}
        for factor, (model, path) in zip(FACTORS, paths.items(), strict=True):
            network = PaperNetwork(factor)
            load_weights(network, model, path)
            self._networks[factor] = loader.in_torch(network)

    def step(self, color: Bytes, given: Samples, stamp: float | None, past: Memory) -> Output:
        samples = visible_samples(given)
        nearest, distance2 = nearest_samples(samples, self._settings.max_gap)
        grid = register_grid(samples, nearest, distance2)
        # The network knows disparity, so a camera's depth is inverted.
        levels = grid.levels(invert=SENSORS[self._settings.sensor].is_camera)
        strength = self._edge_strength(color, levels, grid.factor)
        edges = (strength > EDGE_THRESHOLD) & (nearest >= 0)
        depth = fill(color, grid, edges, strength)
        depth[nearest < 0] = np.nan
        confidence = np.where(depth > 0, 1 - strength / 2, np.float32(0))
        result = DepthMap(depth, edges * np.uint8(255), confidence)
        return Output(result, past, given, Refined(samples))

    def _edge_strength(self, color: Bytes, levels: Floats, factor: int) -> Floats:
        overlap, strips = 6 * factor + 16, []  # more than the network sees
        for top in range(0, len(color), STRIP):
            start, stop = max(top - overlap, 0), top + STRIP + overlap
            inputs = color[None, start:stop], levels[None, start // factor : stop // factor]
            strips.append((top - start, self._networks[factor](inputs)))
        return np.vstack([wait()[0][top:][:STRIP] for top, wait in strips]).clip(0, 1)
