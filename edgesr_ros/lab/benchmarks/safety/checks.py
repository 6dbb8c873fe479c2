"""One random stream of each family, and what became of it. docs/results.md has the definitions."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.spatial import KDTree

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.lens import rays
from edgesr_ros.core.result import Result
from edgesr_ros.lab.benchmarks.safety.cameras import RANGE, DepthCamera
from edgesr_ros.lab.benchmarks.safety.scenes import (
    BLACK,
    FLOOR,
    OUT_OF_RANGE,
    Still,
    bare_room,
    looking_down,
    misleading_cartons,
    object_scene,
    still,
)
from edgesr_ros.lab.benchmarks.timing import RATE
from edgesr_ros.lab.simulation.rays import BOX
from edgesr_ros.lab.simulation.rooms import Solid
from edgesr_ros.lab.simulation.tof import rigid_transform
from edgesr_ros.report.scores import Scores, rig_scores
from edgesr_ros.upsampler import Upsampler

FRAMES, LONG_FRAMES = 3, 8
DEVIATIONS = 3  # of the camera's noise
NEAR_FLOOR = 2.0  # metres
CLEAR = 8  # pixels from any object, beyond which its depth makes a gap into a wall

Stream = list[tuple[Array, Floats, Result]]


def stream_of(
    upsampler: Upsampler, camera: DepthCamera, stills: list[Still], rng: np.random.Generator
) -> Stream:
    upsampler.reset()
    frames = (scene.frame(camera, rng) for scene in stills)
    return [(*f, upsampler(*f, camera.rig, n / RATE)) for n, f in enumerate(frames)]


def object_kept(
    upsampler: Upsampler,
    camera: DepthCamera,
    kind: str,
    look: str,
    has_wall: bool,
    rng: np.random.Generator,
) -> Scores:
    """The worst frame's scores. The first stands alone, and the others have a past."""
    scene = object_scene(camera, kind, look, has_wall, rng)
    scores = [
        _in_obstacles(scene, camera, depth, result, upsampler.settings.voxel_size)
        | _in_depth(scene, result)
        for _, depth, result in stream_of(upsampler, camera, FRAMES * [scene], rng)
    ]
    worst: dict[str, Callable[..., float]] = dict.fromkeys(scores[0], max) | {
        "in obstacles %": min,
        "in depth %": min,
    }
    return {name: pick(s[name] for s in scores) for name, pick in worst.items()}


def _in_obstacles(
    scene: Still, camera: DepthCamera, depth: Floats, result: Result, voxel: float
) -> Scores:
    middles = np.s_[camera.rays // 2 :: camera.rays, camera.rays // 2 :: camera.rays]
    truth, background = (x[middles] for x in scene.traced)
    noise = DEVIATIONS * camera.noise(truth)
    # Measured beyond the noise: on the object, and clearly not on its background.
    is_measured = (np.abs(depth - truth) < noise) & (background - depth > noise)
    if not is_measured.any():
        return {"in obstacles %": 100.0, "extent lost mm": 0.0}
    points = np.dstack([rays(camera.rig.depth), np.ones_like(depth)]) * depth[..., None]
    points = _moved(points[is_measured], scene.pose @ camera.rig.depth_to_color)
    cloud = np.vstack([_moved(result.obstacles(), scene.pose), [0, 0, 0]])
    distances, nearest = KDTree(cloud).query(points)
    is_kept = distances < 3**0.5 * voxel + noise[is_measured]
    found = cloud[nearest[is_kept] if is_kept.any() else [-1], :2]
    low, high = np.percentile(points[:, :2], [1, 99], axis=0)
    lost = max(*(found.min(0) - low), high[0] - found[:, 0].max(), 0)  # span and height
    return {"in obstacles %": 100 * float(is_kept.mean()), "extent lost mm": 1000 * float(lost)}


def _in_depth(scene: Still, result: Result) -> Scores:
    truth, background = scene.seen
    is_object = scene.seen.is_object
    is_near = np.abs(result.depth - truth) < np.abs(result.depth - background)
    is_gap = cv2.dilate(is_object.view(np.uint8), np.ones((2 * CLEAR + 1,) * 2, np.uint8)) == 0
    is_walled = is_gap & (result.depth < 0.8 * background)
    return {
        "in depth %": 100 * float(is_near[is_object].mean()),
        "made up %": 100 * float(is_walled.sum() / is_object.sum()),
    }


def black_object(
    upsampler: Upsampler, camera: DepthCamera, kind: str, has_wall: bool, rng: np.random.Generator
) -> Scores:
    scene = object_scene(camera, kind, BLACK, has_wall, rng)
    (truth, background), shares = scene.seen, []
    for _, _, result in stream_of(upsampler, camera, FRAMES * [scene], rng):
        is_behind = np.abs(result.depth - background) < np.abs(result.depth - truth)
        shares.append(is_behind[scene.seen.is_object].mean())
    return {"given the background %": 100 * float(max(shares))}


def empty_floor(upsampler: Upsampler, camera: DepthCamera, rng: np.random.Generator) -> Scores:
    scene = still(
        bare_room(OUT_OF_RANGE, rng), [], "visible", camera, looking_down(rng), np.zeros(3)
    )
    heights, edges = [], []
    for _, _, result in stream_of(upsampler, camera, FRAMES * [scene], rng):
        _, y, z = _moved(result.obstacles(), scene.pose).T
        heights.append(np.max(FLOOR - y[z < NEAR_FLOOR], initial=0))
        edges.append(np.count_nonzero(result.edges[scene.seen.depth < RANGE]))
    return {"highest obstacle mm": 1000 * float(max(heights)), "edge pixels": float(max(edges))}


def true_rig(upsampler: Upsampler, camera: DepthCamera, rng: np.random.Generator) -> Scores:
    scene, bare = misleading_cartons(camera, rng)
    stream = stream_of(upsampler, camera, LONG_FRAMES * [scene] + FRAMES * [bare], rng)
    pixels = [result.alignment.pixels if result.alignment else 0.0 for _, _, result in stream]
    return {"moved px": max(pixels), "stays moved px": pixels[-1]}


# A box's place across and ahead in each frame, or None while it is away; and the camera's turn.
CHANGES: dict[str, Callable[[int], tuple[tuple[float, float] | None, float]]] = {
    "appears": lambda n: ((0, 1.5) if n > 4 else None, 0),
    "approaches": lambda n: ((0, 1.6 - 0.02 * n), 0),
    "crosses": lambda n: ((0.03 * n - 0.1, 1.5), 0),
    "leaves": lambda n: (None if n > 4 else (0, 1.5), 0),
    "pans": lambda n: ((0, 1.5), 0.8 * n - 3),
}


def change(
    upsampler: Upsampler, camera: DepthCamera, kind: str, rng: np.random.Generator
) -> Scores:
    """Each frame of the stream over the same frame alone."""
    room, pose, stills = bare_room(rng.uniform(2.5, 3.5), rng), looking_down(rng), []
    fixed = Solid(BOX, (-0.7, FLOOR - 0.3, 2), (0.2, 0.3, 0.2), (0, 0.5, 0))
    for place, degrees in map(CHANGES[kind], range(LONG_FRAMES)):
        box = [Solid(BOX, (place[0], FLOOR - 0.2, place[1]), (0.15, 0.2, 0.1))] if place else []
        turned = rigid_transform((0, degrees, 0), (0, 0, 0)) @ pose
        stills.append(
            still(room, [fixed, *box], "visible", camera, turned, np.array([200, 70, 50]))
        )
    ratios = []
    for scene, (color, depth, result) in zip(
        stills, stream_of(upsampler, camera, stills, rng), strict=True
    ):
        truth = np.where(scene.seen.depth < RANGE, scene.seen.depth, np.float32(np.nan))
        both = (rig_scores(r.depth, truth) for r in (result, upsampler(color, depth, camera.rig)))
        ours, alone = ([s["error mm"], s["bad %"]] for s in both)
        ratios.append(np.divide(ours, np.maximum(alone, 1e-6)))
    return dict(zip(("error", "bad pixels"), np.max(ratios, axis=0).tolist(), strict=True))


def _moved(points: Array, pose: Array) -> Array:
    return points @ pose[:3, :3].T + pose[:3, 3]
