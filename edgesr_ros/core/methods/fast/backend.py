"""What the fast method asks of a CPU or a GPU: to apply its rules to every pixel."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from edgesr_ros.core.arrays import Array, Mask
from edgesr_ros.core.methods.fast.fill import FillRules
from edgesr_ros.core.methods.fast.mirror import Runtime
from edgesr_ros.core.methods.fast.shadows import Shadows
from edgesr_ros.core.methods.fast.sides import SideRules, Sides
from edgesr_ros.core.methods.fast.survey import Evidence
from edgesr_ros.core.methods.surface import Surface
from edgesr_ros.core.methods.surfaces.stage import SurfaceModel
from edgesr_ros.core.methods.weight_files import Weights

Held = Any  # an array that stays where the back end computes


class Backend(Protocol):
    cautions: list[str]  # why it is slower than the user may expect

    def load_network(self, weights: Weights) -> Runtime: ...

    def load_surfaces(self, weights: Weights) -> SurfaceModel: ...

    def frame(self) -> AbstractContextManager[None]:
        """Encloses the calls below."""

    def infer(self, network: Runtime, features: Array, present: Mask) -> Held:
        """The network's outputs for the present cells, from their features."""

    def fetch(self, held: Held) -> Array:
        """As float32 in main memory."""

    def choose_sides(
        self, outputs: Held, evidence: Evidence, rules: SideRules, shadows: Shadows
    ) -> Sides:
        """By `sides.choose_in_cell`."""

    def trace_edges(self, evidence: Evidence, sides: Sides) -> Held:
        """By `edges.trace_pixel`."""

    def fill(self, evidence: Evidence, sides: Sides, edges: Held, rules: FillRules) -> Surface:
        """By the rules in `fill`."""
