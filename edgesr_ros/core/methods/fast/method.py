"""The fast method, a call per stage. docs/methods.md shows each on a real frame."""

import numpy as np

from edgesr_ros.core.arrays import Bytes, Floats
from edgesr_ros.core.geometry.exactness import is_exact
from edgesr_ros.core.geometry.leaks import without_leaks
from edgesr_ros.core.geometry.occlusion import visible_samples
from edgesr_ros.core.geometry.reduction import detail_stride, reduced, reduced_gap
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.align.stream import AlignmentMemory, align_samples
from edgesr_ros.core.methods.enclosed_holes import narrow_holes, with_enclosed_holes_filled
from edgesr_ros.core.methods.fast.backend import Backend
from edgesr_ros.core.methods.fast.cells import RADIUS, contested_cells
from edgesr_ros.core.methods.fast.confidence import lower_confidence
from edgesr_ros.core.methods.fast.creases import clear_creases
from edgesr_ros.core.methods.fast.fill import fill_rules
from edgesr_ros.core.methods.fast.networks import Networks
from edgesr_ros.core.methods.fast.planes import Planes, estimate_noise, fit_planes
from edgesr_ros.core.methods.fast.shadows import cast_shadows
from edgesr_ros.core.methods.fast.sides import side_rules
from edgesr_ros.core.methods.fast.survey import survey_cells
from edgesr_ros.core.methods.fast.thin_things import keep_small_obstacles
from edgesr_ros.core.methods.guard.relief import with_relief, without_small_retreats
from edgesr_ros.core.methods.guard.samples import guard_samples
from edgesr_ros.core.methods.guard.unseen import empty_unseen_objects, mean_shift
from edgesr_ros.core.methods.history.outlines import MOVING_PACE
from edgesr_ros.core.methods.history.stage import History, fuse_with_history
from edgesr_ros.core.methods.memory import Memory
from edgesr_ros.core.methods.repair.method import Sharpness, repair_samples
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.core.methods.surface import Surface
from edgesr_ros.core.methods.surfaces.completion import completed_samples, patched
from edgesr_ros.core.methods.surfaces.stage import Fitted, fit_samples, is_too_coarse
from edgesr_ros.settings import AlgorithmSettings

# In a stream, the later stages' tolerances allow for this share of one frame's noise, as samples on
# outlines stay noisy. With all of it, mixed samples would join the surfaces beside them.
OUTLINE_NOISE = 0.6


class FastMethod:
    def __init__(self, settings: AlgorithmSettings, backend: Backend) -> None:
        self._settings, self._sensor, self._backend = settings, SENSORS[settings.sensor], backend
        self._networks = Networks(self._sensor, settings.weights, backend)
        self.cautions = tuple(dict.fromkeys(backend.cautions))

    def step(
        self, color: Bytes, samples: Samples, stamp: float | None, memory: Memory
    ) -> tuple[Surface, Memory]:
        settings = self._settings
        if not self._sensor.is_camera:
            return self._enlarge(color, _seen(samples), settings.max_gap)[0], memory

        memory = memory._replace(is_exact=is_exact(samples.z, memory.is_exact))
        stride = 1 if memory.is_exact else detail_stride(samples)
        fused, history = fuse_with_history(
            reduced(samples, stride), stamp, memory.history, settings.history
        )
        measured, alignment = fused, AlignmentMemory()
        if settings.align:
            seconds = 0.0 if stamp is None or memory.stamp is None else stamp - memory.stamp
            measured, alignment = align_samples(
                color,
                fused,
                memory.alignment,
                seconds,
                is_still=bool(history and history.is_still),
                is_moving=bool(history and history.is_moving),
            )
        if alignment.status and alignment.status.is_color_stuck:
            color = np.zeros_like(color)
        if history and history.frames == 1:  # after a cut, nothing is known of the camera either
            memory = memory._replace(sharpness=Sharpness(), fattening=None)
        memory = memory._replace(history=history, alignment=alignment, measured=measured)
        refined, confidence, memory = self.refine(color, _seen(measured), memory)
        surface, planes = self._enlarge(
            color, refined, reduced_gap(settings.max_gap, stride), history
        )
        lower_confidence(surface, planes, refined, confidence)
        empty_unseen_objects(surface, color, samples, mean_shift(fused, measured))
        return surface, memory

    def refine(
        self, color: Bytes, samples: Samples, memory: Memory
    ) -> tuple[Samples, Floats, Memory]:
        """A real camera's samples as the edge network gets them, and the confidence in each."""
        networks, roughness = self._networks, estimate_noise(samples.z)
        repaired, trust, sharpness = repair_samples(
            color, samples, networks.judge_samples, memory.sharpness
        )
        fitted = Fitted(repaired.z, trust)
        history = memory.history
        is_moving = bool(history and history.pace >= MOVING_PACE)
        if not (memory.is_exact or is_too_coarse(samples, is_moving=is_moving)):
            repaired = without_small_retreats(samples, repaired)
            fitted = fit_samples(color, repaired, trust, networks.surfaces)
            if not (history and history.has_waves):
                fitted = with_relief(repaired, fitted, roughness)
        guarded, confidence, fattening = guard_samples(
            color, samples, repaired, fitted, history, memory.fattening
        )
        refined = guarded._replace(
            noise=max(roughness, guarded.noise, OUTLINE_NOISE * samples.noise)
        )
        return refined, confidence, memory._replace(sharpness=sharpness, fattening=fattening)

    def complete(self, color: Bytes, samples: Samples, surface: Surface) -> Surface:
        """With the holes filled that `fill_holes` asks for."""
        settings, spacing = self._settings, max(samples.spacing, 1)
        if not self._sensor.is_camera:
            return with_enclosed_holes_filled(
                surface, spacing, settings.fill_holes, settings.max_gap
            )
        wanted = narrow_holes(surface, spacing, settings.fill_holes, settings.max_gap)
        if not wanted.any():
            return surface
        pitch = samples.spacing * detail_stride(samples)
        completed, confidence = completed_samples(color, surface, pitch, self._networks.surfaces)
        whole, planes = self._enlarge(color, completed, RADIUS)
        lower_confidence(whole, planes, completed, confidence)
        return patched(surface, whole, wanted)

    def _enlarge(
        self, color: Bytes, samples: Samples, max_gap: float, history: History | None = None
    ) -> tuple[Surface, Planes]:
        sensor, backend = self._sensor, self._backend

        # Find where a pixel could lie on more than one surface.
        planes = fit_planes(samples, sensor)
        if sensor.is_camera:  # these two amend the planes
            clear_creases(planes, samples.z.shape[1])
            keep_small_obstacles(planes, history)
        cells = contested_cells(planes, samples.shape, max_gap)
        evidence = survey_cells(color, planes, cells)
        shadows = cast_shadows(samples, evidence)

        # Give each such pixel a side, and fill in without crossing the edges between sides.
        with backend.frame():
            outputs = self._networks.weigh_traits(evidence)
            sides = backend.choose_sides(outputs, evidence, side_rules(planes, sensor), shadows)
            edges = backend.trace_edges(evidence, sides)
            return backend.fill(evidence, sides, edges, fill_rules(planes, sensor, max_gap)), planes


def _seen(samples: Samples) -> Samples:
    return without_leaks(visible_samples(samples))
