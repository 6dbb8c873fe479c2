"""How close a result is to the truth. docs/results.md defines each score."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Floats, Mask
from edgesr_ros.core.geometry.holes import fill_from_nearest

Scores = dict[str, float]
BAD = 0.02  # share of the true depth
FLYING_RADIUS = 8  # pixels


def rig_scores(depth: Floats, truth: Floats) -> Scores:
    """Both in metres, NaN for holes. Empty pixels are judged by the nearest output."""
    known = truth > 0
    if not known.any():
        return dict.fromkeys(("coverage %", "error mm", "bad %", "flying %"), np.nan)
    filled = fill_from_nearest(depth)
    errors = np.abs(filled - truth)[known]
    bad = known & (np.abs(filled - truth) > BAD * truth)
    return {
        "coverage %": 100 * float(np.mean(depth[known] > 0)),
        "error mm": 1000 * float(errors.mean()),
        "bad %": 100 * float(bad.sum() / known.sum()),
        "flying %": 100 * _count_flying(filled, truth, bad) / int(known.sum()),
    }


def level_error(output: Floats, truth: Array) -> float:
    """The mean absolute difference in 8-bit levels; an empty pixel counts as 0."""
    levels = np.rint(np.nan_to_num(output)).clip(0, 255)
    return float(np.abs(levels - truth)[truth > 0].mean())


def true_edges(truth: Array) -> Mask:
    """Pixels more than 3 levels from their right or lower neighbour. Holes have no edges."""
    levels = np.where(truth > 0, truth, np.nan)
    across = np.diff(levels, axis=1, append=np.nan)
    down = np.diff(levels, axis=0, append=np.nan)
    return (np.abs(across) > 3) | (np.abs(down) > 3)


def edge_scores(edges: Array, truth: Array) -> Scores:
    """An edge pixel is matched by one at most a pixel away, diagonals included."""
    found, real = (edges > 0) & (truth > 0), true_edges(truth)

    def share_matched(these: Mask, those: Mask) -> float:
        near = cv2.dilate(those.astype(np.uint8), np.ones((3, 3), np.uint8))
        return float(near[these].mean()) if these.any() else float(not those.any())

    precision, recall = share_matched(found, real), share_matched(real, found)
    f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {"precision": precision, "recall": recall, "F1": f1}


def _count_flying(depth: Floats, truth: Floats, bad: Mask) -> int:
    padded = np.pad(truth, FLYING_RADIUS, constant_values=np.nan)
    rows, columns = np.nonzero(bad)
    values = depth[bad]
    for dy, dx in np.ndindex(2 * FLYING_RADIUS + 1, 2 * FLYING_RADIUS + 1):
        near = padded[rows + dy, columns + dx]
        unexplained = ~(np.abs(values - near) <= BAD * near)
        rows, columns, values = rows[unexplained], columns[unexplained], values[unexplained]
    return len(values)
