"""The fast method, a call per stage. docs/methods.md shows each on a real frame."""

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.core.geometry.leaks import without_leaks
from edgesr_ros.core.geometry.occlusion import visible_samples
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.stream import align_samples
from edgesr_ros.core.methods.fast.backend import Backend
from edgesr_ros.core.methods.fast.cells import contested_cells
from edgesr_ros.core.methods.fast.confidence import lower_confidence
from edgesr_ros.core.methods.fast.creases import clear_creases
from edgesr_ros.core.methods.fast.fill import fill_rules
from edgesr_ros.core.methods.fast.networks import Networks
from edgesr_ros.core.methods.fast.planes import fit_planes
from edgesr_ros.core.methods.fast.shadows import cast_shadows
from edgesr_ros.core.methods.fast.sides import side_rules
from edgesr_ros.core.methods.fast.survey import survey_cells
from edgesr_ros.core.methods.fast.thin_things import keep_small_obstacles
from edgesr_ros.core.methods.history.stage import fuse_with_history
from edgesr_ros.core.methods.memory import Memory
from edgesr_ros.core.methods.repair.method import Repaired, repair_samples
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.core.methods.surface import Surface
from edgesr_ros.settings import AlgorithmSettings


class FastMethod:
    def __init__(self, settings: AlgorithmSettings, backend: Backend) -> None:
        self._settings, self._sensor, self._backend = settings, SENSORS[settings.sensor], backend
        self._networks = Networks(self._sensor, settings.weights, backend)
        self.cautions = tuple(dict.fromkeys(backend.cautions))

    def step(
        self, color: Bytes, samples: Samples, stamp: float | None, memory: Memory
    ) -> tuple[Surface, Memory]:
        settings, sensor, backend = self._settings, self._sensor, self._backend

        if sensor.is_camera:
            (samples, trust, _), memory = self._mend(color, samples, stamp, memory)
        else:
            samples = _seen(samples)

        # Find where a pixel could lie on more than one surface.
        planes = fit_planes(samples, sensor)
        if sensor.is_camera:  # these two amend the planes
            clear_creases(planes, samples.z.shape[1])
            keep_small_obstacles(planes, memory.history)
        cells = contested_cells(planes, samples.shape, settings.max_gap)
        evidence = survey_cells(color, planes, cells)
        shadows = cast_shadows(samples, evidence)

        # Give each such pixel a side, and fill in without crossing the edges between sides.
        with backend.frame():
            outputs = self._networks.weigh_traits(evidence)
            sides = backend.choose_sides(outputs, evidence, side_rules(planes, sensor), shadows)
            edges = backend.trace_edges(evidence, sides)
            surface = backend.fill(
                evidence, sides, edges, fill_rules(planes, sensor, settings.max_gap)
            )
        if sensor.is_camera:
            lower_confidence(surface, planes, samples, trust)
        return surface, memory

    def _mend(
        self, color: Bytes, samples: Samples, stamp: float | None, memory: Memory
    ) -> tuple[Repaired, Memory]:
        """A real camera's samples are noisy, misplaced and fattened."""
        samples, history = fuse_with_history(samples, stamp, memory.history, self._settings.history)
        memory = memory._replace(history=history)
        if self._settings.align:
            samples, alignment = align_samples(color, samples, memory.alignment)
            memory = memory._replace(alignment=alignment, aligned=samples)
        network = self._networks.judge_samples
        repaired = repair_samples(color, _seen(samples), network, memory.sharp_frames)
        return repaired, memory._replace(sharp_frames=repaired.sharp_frames)


def _seen(samples: Samples) -> Samples:
    return without_leaks(visible_samples(samples))
