"""The fast method, a call per stage. docs/methods.md shows each on a real frame."""

from edgesr_ros.core.arrays import Bytes
from edgesr_ros.core.geometry.occlusion import visible_samples
from edgesr_ros.core.geometry.reduction import reduced
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.geometry.window import cropped, window_in_view
from edgesr_ros.core.methods.align.stage import AlignmentMemory, align_samples
from edgesr_ros.core.methods.edges.stage import EdgeStage, Refined
from edgesr_ros.core.methods.guard.black_objects import empty_black_objects, mean_shift
from edgesr_ros.core.methods.guard.stage import guard_samples
from edgesr_ros.core.methods.history.stage import fuse_with_history
from edgesr_ros.core.methods.memory import Cleaning, Memory, Output
from edgesr_ros.core.methods.repair.stage import REPAIR_MODEL, RepairStage
from edgesr_ros.core.methods.sensors import CAMERA, SENSORS
from edgesr_ros.core.methods.surfaces.network import COARSEST, LIDAR_MODEL, SURFACE_MODEL
from edgesr_ros.core.methods.surfaces.stage import SurfaceStage
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.weight_files import path_for
from edgesr_ros.settings import AlgorithmSettings


class FastMethod:
    """For any real camera. A user's `weights` replace the one network that they are for."""

    def __init__(self, settings: AlgorithmSettings, loader: Loader) -> None:
        self._settings, weights = settings, settings.weights
        repair, surfaces = (path_for(model, weights) for model in (REPAIR_MODEL, SURFACE_MODEL))
        self._repair, self._surfaces = RepairStage(repair, loader), SurfaceStage(surfaces, loader)
        is_taken = repair or surfaces or path_for(LIDAR_MODEL, weights)
        self._edges = EdgeStage(CAMERA, "" if is_taken else weights, loader)

    def step(self, color: Bytes, given: Samples, stamp: float | None, past: Memory) -> Output:
        settings = self._settings
        samples = reduced(given, past.is_exact)
        fused, history = fuse_with_history(samples, stamp, past.history, settings.history)
        aligned, alignment = fused, AlignmentMemory()
        if settings.align:
            aligned, alignment = align_samples(color, fused, past.alignment, stamp, history)
        if history and history.frames == 1:  # after a cut, sharpness and fattening are learnt anew
            past = Memory()
        guide, visible = alignment.guide(color), visible_samples(aligned)
        visible = cropped(visible, window := window_in_view(visible, COARSEST))
        repaired, trust, sharpness = self._repair.repair(guide, visible, past.sharpness)
        fitted = self._surfaces.denoise(guide, repaired, trust, history)
        refined, fattening = guard_samples(guide, visible, fitted, history, past.fattening, window)
        result = self._edges.upsample(guide, refined, settings.max_gap)
        empty_black_objects(result, guide, given, mean_shift(fused, aligned))
        memory = Memory(samples.is_exact, history, alignment, sharpness, fattening)
        cleaning = Cleaning(samples, fused, visible, repaired, repaired._replace(z=fitted.z))
        return Output(result, memory, aligned, refined, cleaning)


class FastMapMethod:
    """For the exact reductions of a clean map, `point` and `area`, which need no cleaning."""

    def __init__(self, settings: AlgorithmSettings, loader: Loader) -> None:
        self._max_gap = settings.max_gap
        self._edges = EdgeStage(SENSORS[settings.sensor], settings.weights, loader)

    def step(self, color: Bytes, given: Samples, stamp: float | None, past: Memory) -> Output:
        refined = Refined(visible_samples(given))
        return Output(self._edges.upsample(color, refined, self._max_gap), past, given, refined)
