"""Teaches the paper's network the Canny edges of the true depth, with an L2 loss."""

from functools import partial

import numpy as np
import torch

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.methods.paper.network import PaperNetwork
from edgesr_ros.files.scenes import Scene
from edgesr_ros.lab.simulation.reduction import reduce_map
from edgesr_ros.lab.training.canny import canny_edges
from edgesr_ros.lab.training.crops import CropSource
from edgesr_ros.lab.training.pool import ExamplePool

Example = tuple[Array, ...]

PATCH = {2: 32, 4: 48, 8: 64, 16: 96}  # colour pixels a side
BATCH_PIXELS = 28_000


class PaperTask:
    weight_decay, cooling = 0.03, 1.0

    def __init__(
        self, factor: int, training: list[Scene], validation: list[Scene], seed: int
    ) -> None:
        self.model = f"paper_x{factor}"
        self.network: torch.nn.Module = PaperNetwork(factor)
        size = BATCH_PIXELS // PATCH[factor] ** 2
        examples = partial(_example, factor, CropSource(training, generated_share=0.3))
        held_out = partial(_example, factor, CropSource(validation, generated_share=0))
        self.training = ExamplePool(examples, seed, batch_size=size, uses=3)
        self.validation = ExamplePool(held_out, 0, batch_size=12 * size, uses=1)

    def loss(self, batch: list[Example], device: torch.device) -> torch.Tensor:
        parts = (np.stack(part) for part in zip(*batch, strict=True))
        color, levels, edges, known = (torch.from_numpy(part).to(device) for part in parts)
        return ((self.network(color, levels).float() - edges).square() * known).mean()


def _example(factor: int, source: CropSource, rng: np.random.Generator) -> Example:
    crop = source.draw(PATCH[factor], rng, scale=rng.uniform(1, 2))
    # Holes were filled from their background, so that their borders are not edges.
    truth = np.rint(crop.disparity)
    levels = reduce_map(truth, "point", factor) * np.float32(rng.uniform(1, 1.5))
    return crop.color, levels, canny_edges(truth).astype(np.float32), crop.known
