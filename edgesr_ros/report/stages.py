"""A close-up of each stage of the fast method, on one frame."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.body import Body
from edgesr_ros.core.geometry.samples import Pinhole, Samples
from edgesr_ros.core.methods.edges.cells import CELL, Cells
from edgesr_ros.core.methods.edges.features import Contested
from edgesr_ros.core.methods.edges.planes import Planes
from edgesr_ros.core.methods.edges.sides import Sides
from edgesr_ros.core.methods.edges.stage import EdgeStage
from edgesr_ros.core.methods.memory import Memory
from edgesr_ros.core.methods.sensors import SENSORS
from edgesr_ros.core.networks.loader import Loader
from edgesr_ros.core.networks.weight_files import path_for
from edgesr_ros.core.pipeline import Pipeline, Shot
from edgesr_ros.core.registration import register
from edgesr_ros.core.result import Result
from edgesr_ros.errors import InputError
from edgesr_ros.files.mask import read_mask
from edgesr_ros.report.pictures import (
    busiest_boxes,
    colored,
    depth_colors,
    depth_limits,
    in_rgb,
    labelled,
    tiled,
)
from edgesr_ros.settings import AlgorithmSettings

PANEL = 440, 330  # pixels across and down
SAMPLES_ACROSS = 55  # a close-up, so that each can be told from the next
DOT, PATCH = 0.25, 0.6  # radii in spacings, of a sample and of its plane
_SUBPIXEL_BITS = 4


class Trace(NamedTuple):
    """What a frame went through."""

    projected: Samples
    contested: Contested
    sides: Sides
    result: Result


def trace_last(shots: Iterable[Shot], settings: AlgorithmSettings) -> Trace:
    """The earlier shots give the stream its memory."""
    pipeline, memory = Pipeline(settings), Memory()
    body = Body(read_mask(settings.mask)) if settings.mask else None
    for shot in shots:
        result, (_, memory, _, refined) = pipeline.step(shot, memory, body)
    assert shot.color is not None
    projected = register(shot.color, shot.depth, shot.rig, settings).samples
    sensor = SENSORS[settings.sensor]
    loader = Loader("cpu", settings.precision)
    edges = EdgeStage(sensor, path_for(sensor.model, settings.weights), loader)
    guide = memory.alignment.guide(in_rgb(result.color))
    return Trace(projected, *edges.choose(guide, refined, settings.max_gap), result)


def stages_picture(trace: Trace, centre: tuple[int, int] | None = None) -> Bytes:
    """RGB. By default the close-up is where the edges are densest."""
    projected, (_, planes, cells, _), sides, result = trace
    view, color = _CloseUp(result, planes.spacing, centre), in_rgb(result.color)
    limits, dim, shape = depth_limits(view.of(result.depth)), color // 2, result.depth.shape

    def samples(u: Floats, v: Floats, z: Floats) -> Bytes:
        shades = depth_colors(z.reshape(-1, 1), limits)[:, 0]
        return view.dots(dim, u.ravel(), v.ravel(), z.ravel(), shades, DOT)

    depths, normals = _inverse(planes.w), _normal_colors(planes, projected.lens)
    contested = _per_pixel(np.ones_like(sides.w), cells, shape)[..., None] > 0
    chosen = _inverse(_per_pixel(sides.w * (sides.confidence > 0), cells, shape))
    confidence = np.where(result.depth > 0, result.confidence, np.nan)
    panels = {
        "colour": view.of(color),
        "samples, as projected": samples(projected.u, projected.v, projected.z),
        "samples, aligned and cleaned": samples(planes.u, planes.v, depths),
        "planes, by their normals": view.dots(0 * dim, planes.u, planes.v, depths, normals, PATCH),
        "contested cells": view.of(np.where(contested, dim + np.array([127, 80, 0], "u1"), dim)),
        "chosen sides": view.of(np.where(contested, depth_colors(chosen, limits), dim)),
        "confidence, yellow is sure": view.of(colored(confidence, cv2.COLORMAP_VIRIDIS)),
        "edges": view.of(np.where(result.edges[..., None], np.array([80, 255, 80], "u1"), dim)),
        "filled depth": view.of(depth_colors(result.depth, limits)),
    }
    images = [labelled(image, f"{n} {name}") for n, (name, image) in enumerate(panels.items(), 1)]
    return tiled([images[:3], images[3:6], images[6:]])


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

    def dots(
        self, image: Bytes, u: Floats, v: Floats, z: Floats, shades: Bytes, spacings: float
    ) -> Bytes:
        """Near ones lie on top."""
        panel, fine = self.of(image), 2**_SUBPIXEL_BITS
        places = (np.column_stack([u, v]) - self._corner + 0.5) * self._zoom - 0.5
        shown = np.flatnonzero((z > 0) & ((places > 0) & (places < PANEL)).all(axis=1))
        radius = round(fine * spacings * self._spacing * self._zoom)
        for n in shown[np.argsort(-z[shown])]:
            at = np.rint(fine * places[n]).astype(int).tolist()
            cv2.circle(panel, at, radius, shades[n].tolist(), -1, cv2.LINE_AA, _SUBPIXEL_BITS)
        return panel


def _inverse(w: Floats) -> Array:
    return 1 / np.where(w > 0, w, np.float32(np.nan))


def _per_pixel(values: Floats, cells: Cells, shape: tuple[int, ...]) -> Floats:
    """The contested cells' values in their places, and 0 elsewhere."""
    rows, columns = cells.slots.shape
    image = np.zeros((rows, columns, CELL, CELL), np.float32)
    image[tuple(cells.places.T)] = values.reshape(-1, CELL, CELL)
    return image.swapaxes(1, 2).reshape(rows * CELL, -1)[: shape[0], : shape[1]]


def _normal_colors(planes: Planes, lens: Pinhole) -> Bytes:
    on_axis = (
        planes.w - planes.slope_u * (planes.u - lens.cx) - planes.slope_v * (planes.v - lens.cy)
    )
    normals = np.column_stack([-planes.slope_u * lens.fx, planes.slope_v * lens.fy, on_axis])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    return (127.5 * (np.nan_to_num(normals) + 1)).astype(np.uint8)
