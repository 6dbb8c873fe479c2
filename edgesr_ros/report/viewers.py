"""The parts of a report's page that the reader can move: a slider and a point cloud."""

import json
import math
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from html import escape
from itertools import product

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Bytes, Floats, Mask
from edgesr_ros.core.result import Result
from edgesr_ros.report.document import as_jpeg, image_tag, page_file
from edgesr_ros.report.pictures import depth_colors, depth_limits, in_rgb
from edgesr_ros.report.shading import MARK, shaded

MOST_POINTS = 130_000  # which take 1.4 MB of the page, and turn smoothly without a GPU
SLIDER_SIDE = 1920  # pixels; larger frames are reduced
LEAST_WIDTH, MOST_HEIGHT = 800, 760  # of the slider on the screen
_LARGEST_COUNT = 65535


def slider(result: Result, given: Floats, caption: str, erased: Mask | None = None) -> str:
    assert result.camera is not None
    height, width = given.shape
    scale = min(SLIDER_SIDE / max(height, width), 1)
    size = math.ceil(scale * width), math.ceil(scale * height)

    def layer(kind: str, image: Bytes, text: str) -> str:
        jpeg = as_jpeg(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
        return image_tag(jpeg, text, kind)

    views: dict[str, Callable[[Floats], Bytes]] = {
        "shaded": partial(shaded, camera=result.camera),
        "depth": partial(depth_colors, limits=depth_limits(result.depth)),
    }
    sides, layers = {"after": result.depth, "before": given}, []
    for (name, draw), (side, depth) in product(views.items(), sides.items()):
        image = draw(depth) if erased is None else np.where(erased[..., None], MARK, draw(depth))
        layers.append(layer(f"{side} {name}", image, f"{name}, {side}"))
    marked = "" if erased is None else " Magenta marks what the output lacks."
    shown_width = min(max(width, LEAST_WIDTH), MOST_HEIGHT * width // height)
    return f"""<h2>Before and after</h2><figure class="slider">
<figcaption>{escape(caption)} Drag across the picture. Black is empty.{marked}</figcaption>
<div class="stack" data-view="shaded" style="width: min(100%, {shown_width}px)">
{"".join(layers)}{layer("photo", in_rgb(result.color), "colour image")}
<span class="tag">input</span><span class="tag right">output</span></div>
<label>Split <input type="range" value="50" step="0.5"></label>
<label>Colour image <input type="range" value="15"></label>
<label>View <select><option value="shaded">Shaded surfaces</option>
<option value="depth">Depth: red is near</option></select></label>
</figure><script>{page_file("slider.js")}</script>"""


def cloud(result: Result, given: Floats) -> str:
    """Pixels are skipped and never averaged, so that no flying point is made or hidden."""
    assert result.camera is not None
    step = math.ceil(math.sqrt(given.size / MOST_POINTS))
    depths = np.nan_to_num(np.stack([given, result.depth])[:, ::step, ::step])
    if not depths.any():
        return ""
    pivot = float(np.median(depths[depths > 0]))
    unit = min(float(depths.max()), 30 * pivot) / _LARGEST_COUNT  # a stray cannot coarsen the rest
    counts = np.rint(depths / unit)
    counts = np.where(counts <= _LARGEST_COUNT, counts, 0).astype("<u2")
    (fx, _, cx), (_, fy, cy), _ = (result.camera.k / step).tolist()
    grid = {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "unit": unit, "pivot": pivot}
    grid |= {"rows": depths.shape[1], "columns": depths.shape[2]}
    colors = cv2.cvtColor(in_rgb(result.color)[::step, ::step], cv2.COLOR_RGB2RGBA)
    canvases = "".join(
        f'<div><canvas width="640" height="480" data-depth="{_encoded(values)}"></canvas>'
        f'<span class="tag">{name}</span></div>'
        for name, values in zip(("input", "output"), counts, strict=True)
    )
    return f"""<h2>As points</h2>
<figure class="cloud" data-grid="{escape(json.dumps(grid))}" data-colors="{_encoded(colors)}">
<figcaption>Drag, or press the arrow keys, to turn both. Pinch, scroll, + and - zoom; 0 resets.
Flying pixels are the curtains between an object and its background.</figcaption>
<div class="pair" tabindex="0" role="application" aria-label="point clouds">{canvases}</div>
</figure><script>{page_file("cloud.js")}</script>"""


def _encoded(values: Array) -> str:
    return b64encode(values.tobytes()).decode()
