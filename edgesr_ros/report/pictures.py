"""Pictures of a result, with close-ups where its edges are densest."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats
from edgesr_ros.core.result import Result

PANEL_WIDTH, GRID_WIDTH = 400, 440
CLOSE_UPS = 2
FULL_ERROR = 0.05  # the share of the true depth at which the error's colours end


def scene_picture(result: Result, given: Floats, truth: Floats | None = None) -> Bytes:
    """RGB. `given` is the input at the output's size. Without truth, an overlay ends each row."""
    color, limits = in_rgb(result.color), depth_limits(result.depth)
    output = depth_colors(result.depth, limits)
    edges = color // 2
    edges[result.edges > 0] = 80, 255, 80
    panels = {"colour": color, "input depth": depth_colors(given, limits), "edges": edges}
    panels["output"] = output
    if truth is None:
        panels["overlay"] = cv2.addWeighted(color, 0.6, output, 0.4, 0)
    else:
        error = np.abs(result.depth - truth) / np.where(truth > 0, truth, np.nan)
        panels[f"error, 0 to {FULL_ERROR:.0%}"] = colored(error / FULL_ERROR, cv2.COLORMAP_INFERNO)

    height, width = result.edges.shape
    size = PANEL_WIDTH, int(np.clip(PANEL_WIDTH * height / width, 40, 2 * PANEL_WIDTH))
    wholes = [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in panels.values()]
    rows = [[labelled(image, name) for name, image in zip(panels, wholes, strict=True)]]
    for left, top, right, bottom in busiest_boxes(result.edges, CLOSE_UPS):
        corners = np.reshape([left, top, right, bottom], (2, 2)) * size // (width, height)
        cv2.rectangle(rows[0][0], *map(tuple, corners.tolist()), (255, 255, 255))
        cuts = (image[top:bottom, left:right] for image in panels.values())
        rows.append([cv2.resize(cut, size, interpolation=cv2.INTER_NEAREST) for cut in cuts])
    return tiled(rows)


def tiled(rows: list[list[Bytes]]) -> Bytes:
    gutter = (0, 3), (0, 3), (0, 0)
    framed = [[np.pad(image, gutter, constant_values=255) for image in row] for row in rows]
    return np.vstack([np.hstack(row) for row in framed])[:-3, :-3]


def captioned_grid(images: dict[str, Bytes], columns: int = 3) -> Bytes:
    """Of images of one shape."""
    height, width = next(iter(images.values())).shape[:2]
    size = GRID_WIDTH, max(GRID_WIDTH * height // width, 1)
    panels = [
        labelled(cv2.resize(image, size, interpolation=cv2.INTER_AREA), name)
        for name, image in images.items()
    ]
    panels += [np.full_like(panels[0], 255)] * (-len(panels) % columns)
    return tiled([panels[n : n + columns] for n in range(0, len(panels), columns)])


def in_rgb(color: Bytes) -> Bytes:
    return color if color.ndim == 3 else np.dstack([color] * 3)


def busiest_boxes(edges: Bytes, count: int) -> list[tuple[int, int, int, int]]:
    high, wide = (max(side // 6, 1) for side in edges.shape)
    density = cv2.boxFilter(
        edges, cv2.CV_32F, (wide, high), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT
    )[: edges.shape[0] - high + 1, : edges.shape[1] - wide + 1]
    boxes = []
    for _ in range(count):
        top, left = map(int, np.unravel_index(density.argmax(), density.shape))
        density[max(top - high, 0) : top + high, max(left - wide, 0) : left + wide] = -1
        boxes.append((left, top, left + wide, top + high))
    return boxes


def depth_limits(depth: Floats) -> Array:
    """The inverse depths at which the colours end."""
    known = depth[depth > 0]
    return np.percentile(1 / known, [1, 99]) if known.size else np.array([0, 1])


def depth_colors(depth: Floats, limits: Array) -> Bytes:
    low, high = limits
    nearness = (1 / np.where(depth > 0, depth, np.nan) - low) / max(high - low, 0.01 * high)
    return colored(0.08 + 0.84 * nearness.clip(0, 1), cv2.COLORMAP_TURBO)


def colored(values: Array, color_map: int) -> Bytes:
    levels = (255 * np.nan_to_num(values).clip(0, 1)).astype(np.uint8)
    return cv2.applyColorMap(levels, color_map)[..., ::-1] * ~np.isnan(values)[..., None]


def labelled(image: Bytes, text: str, scale: float = 1) -> Bytes:
    image[: round(22 * scale)] //= 3
    place, font = (round(6 * scale), round(16 * scale)), cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(image, text, place, font, scale / 2, (255,) * 3, round(scale), cv2.LINE_AA)
