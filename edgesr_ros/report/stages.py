"""A close-up of each stage of the fast method, on one frame."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.body import Body
from edgesr_ros.core.geometry.camera import Camera
from edgesr_ros.core.geometry.noise import LEAST_JUMP
from edgesr_ros.core.geometry.samples import Pinhole, Samples
from edgesr_ros.core.methods.edges.cells import CELL, Cells
from edgesr_ros.core.methods.edges.features import Contested
from edgesr_ros.core.methods.edges.planes import Planes
from edgesr_ros.core.methods.edges.sides import Sides
from edgesr_ros.core.methods.edges.stage import EdgeStage
from edgesr_ros.core.methods.lidar.method import REACH
from edgesr_ros.core.methods.memory import Cleaning, Memory
from edgesr_ros.core.methods.sensors import CAMERA, SENSORS
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.weight_files import path_for
from edgesr_ros.core.pipeline import Pipeline, Shot
from edgesr_ros.core.result import Result
from edgesr_ros.errors import InputError
from edgesr_ros.files.mask import read_mask
from edgesr_ros.report.pictures import (
    GRID_WIDTH,
    busiest_boxes,
    captioned_grid,
    colored,
    depth_colors,
    depth_limits,
    in_rgb,
)
from edgesr_ros.report.shading import EMPTY, MARK, grid_normals, lit, shaded
from edgesr_ros.settings import AlgorithmSettings

PANEL = GRID_WIDTH, 330  # pixels across and down
SAMPLES_ACROSS = 110  # enough for a stereo camera's waves
FOOTPRINT = 0.9  # the radius that a sample is drawn with, in spacings
COLUMNS = 4
_NONE = np.array(False)
_SUBPIXEL_BITS = 4


class Trace(NamedTuple):
    """What a frame went through."""

    measured: Samples
    cleaning: Cleaning | None  # scattered points and clean maps have none
    refined: Samples
    contested: Contested
    sides: Sides
    result: Result


def trace_last(shots: Iterable[Shot], settings: AlgorithmSettings) -> Trace:
    """The earlier shots give the stream its memory."""
    pipeline, memory = Pipeline(settings), Memory()
    body = Body(read_mask(settings.mask)) if settings.mask else None
    for shot in shots:
        result, (_, memory, measured, refined, cleaning) = pipeline.step(shot, memory, body)
    assert result._observed is not None
    is_lidar = result._observed.sweep is not None
    sensor = CAMERA if is_lidar else SENSORS[settings.sensor]
    loader = Loader("cpu", settings.precision)
    edges = EdgeStage(sensor, path_for(sensor.model, settings.weights), loader)
    guide = memory.alignment.guide(in_rgb(result.color))
    chosen = edges.choose(guide, refined, REACH if is_lidar else settings.max_gap)
    return Trace(measured, cleaning, refined.samples, *chosen, result)


def stages_picture(trace: Trace, centre: tuple[int, int] | None = None) -> Bytes:
    """RGB. By default the close-up is where the edges are densest."""
    measured, cleaning, refined, (_, planes, cells, _), sides, result = trace
    view, color = _CloseUp(result, planes.spacing, centre), in_rgb(result.color)
    limits, dim, shape = depth_limits(view.of(result.depth)), color // 2, result.depth.shape
    lens = refined.lens

    def surface(u: Floats, v: Floats, z: Floats, normals: Array, marked: Mask = _NONE) -> Bytes:
        shades = np.where(marked[..., None], MARK, _tinted(lit(normals), z, limits))
        return view.dots(u.ravel(), v.ravel(), z.ravel(), shades.reshape(-1, 3))

    def samples(each: Samples, marked: Mask = _NONE) -> Bytes:
        return surface(each.u, each.v, each.z, _sample_normals(each), marked)

    steps = {
        "samples, as aligned": samples(measured),
        "as the edge network gets them": samples(refined),
    }
    if cleaning:
        is_restored = (refined.z > 0) & ~(np.abs(cleaning.fitted.z / refined.z - 1) < LEAST_JUMP)
        steps = {
            "samples, as measured": samples(cleaning.reduced),
            "1 history": samples(cleaning.fused),
            "2, 3 alignment and occlusion culling": samples(cleaning.visible),
            "4 repair": samples(cleaning.repaired),
            "5 surfaces": samples(cleaning.fitted),
            "6 guard: magenta is restored": samples(refined, is_restored),
        }
    contested = _per_pixel(np.ones_like(sides.w), cells, shape)[..., None] > 0
    chosen = _inverse(_per_pixel(sides.w * (sides.confidence > 0), cells, shape))
    chosen = np.where(contested, depth_colors(chosen, limits), dim)
    confidence = np.where(result.depth > 0, result.confidence, np.nan)
    camera = Camera(shape[1], shape[0], [lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1])
    panels = {
        "colour": view.of(color),
        **steps,
        "7 planes": surface(planes.u, planes.v, _inverse(planes.w), _plane_normals(planes, lens)),
        "8 contested cells": view.of(np.where(contested, dim + np.array([127, 80, 0], "u1"), dim)),
        "9 to 11 sides, and edges in white": view.of(
            np.where(result.edges[..., None], 255, chosen)
        ),
        "confidence: yellow is sure": view.of(colored(confidence, cv2.COLORMAP_VIRIDIS)),
        "12 fill": view.of(_tinted(shaded(result.depth, camera), result.depth, limits)),
    }
    return captioned_grid(panels, COLUMNS)


class _CloseUp:
    def __init__(self, result: Result, spacing: float, centre: tuple[int, int] | None) -> None:
        size = np.array(result.depth.shape[::-1])
        if centre and not all(0 <= at < side for at, side in zip(centre, size, strict=True)):
            raise InputError(f"{centre} is outside the {size[0]}x{size[1]} output; choose a pixel.")
        middle = centre or np.reshape(busiest_boxes(result.edges, 1), (2, 2)).mean(axis=0)
        self._zoom = max(round(PANEL[0] / (SAMPLES_ACROSS * spacing)), *np.ceil(PANEL / size))
        self._spacing, extent = spacing, np.ceil(np.divide(PANEL, self._zoom))
        self._corner = np.clip(middle - extent / 2, 0, size - extent).astype(int)

    def of(self, image: Array) -> Array:
        columns, rows = (
            start + np.arange(length) // int(self._zoom)
            for start, length in zip(self._corner, PANEL, strict=True)
        )
        return np.ascontiguousarray(image[np.ix_(rows, columns)])

    def dots(self, u: Floats, v: Floats, z: Floats, shades: Bytes) -> Bytes:
        """Near ones lie on top."""
        panel, fine = np.full((*PANEL[::-1], 3), EMPTY, np.uint8), 2**_SUBPIXEL_BITS
        places = (np.column_stack([u, v]) - self._corner + 0.5) * self._zoom - 0.5
        shown = np.flatnonzero(
            (z > 0) & (np.abs(places - np.divide(PANEL, 2)) < 0.6 * np.array(PANEL)).all(axis=1)
        )
        radius = round(fine * FOOTPRINT * self._spacing * self._zoom)
        for n in shown[np.argsort(-z[shown])]:
            at = np.rint(fine * places[n]).astype(int).tolist()
            cv2.circle(panel, at, radius, shades[n].tolist(), -1, cv2.LINE_8, _SUBPIXEL_BITS)
        return panel


def _inverse(w: Floats) -> Array:
    return 1 / np.where(w > 0, w, np.float32(np.nan))


def _per_pixel(values: Floats, cells: Cells, shape: tuple[int, ...]) -> Floats:
    """The contested cells' values in their places, and 0 elsewhere."""
    rows, columns = cells.slots.shape
    image = np.zeros((rows, columns, CELL, CELL), np.float32)
    image[tuple(cells.places.T)] = values.reshape(-1, CELL, CELL)
    return image.swapaxes(1, 2).reshape(rows * CELL, -1)[: shape[0], : shape[1]]


def _tinted(light: Bytes, depth: Floats, limits: Array) -> Bytes:
    """The depth's colours, as bright as the surface is lit."""
    colors = depth_colors(depth.reshape(-1, 1), limits).reshape(light.shape)
    brightness = (light.mean(axis=-1, keepdims=True) / 200) ** 1.5
    return np.asarray((0.75 * colors + 60) * brightness).clip(0, 255).astype(np.uint8)


def _sample_normals(samples: Samples) -> Array:
    """Beside a hole, and for scattered points, they face the camera."""
    (u, v, z, *_), lens = samples, samples.lens
    points = np.dstack([(u - lens.cx) / lens.fx * z, (v - lens.cy) / lens.fy * z, z])
    normals = grid_normals(points, 1)
    normals *= -np.sign(np.sum(normals * points, axis=2, keepdims=True))  # a grid may be mirrored
    return np.where(np.isfinite(normals), normals, -points)


def _plane_normals(planes: Planes, lens: Pinhole) -> Array:
    on_axis = (
        planes.w - planes.slope_u * (planes.u - lens.cx) - planes.slope_v * (planes.v - lens.cy)
    )
    return -np.stack([planes.slope_u * lens.fx, planes.slope_v * lens.fy, on_axis], axis=-1)
