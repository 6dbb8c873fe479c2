"""Which holes `fill_holes` means, and a filler for the methods that have no surface model."""

import cv2
import numpy as np

from edgesr_ros.core.arrays import Array, Mask
from edgesr_ros.core.methods.surface import Surface

FILLED_CONFIDENCE = 0.1  # nothing was measured there
ROUGHEST_RIM = 0.02  # the share of the depth by which a rim may leave the surface fitted to it
STIFFNESS = 1e-4  # keeps the surface through a narrow rim from curving


def narrow_holes(surface: Surface, spacing: float, widest: float, max_gap: float) -> Mask:
    """The pixels of the holes whose largest disc is at most `widest` spacings across."""
    is_empty = np.isnan(surface.depth)
    # The samples around a hole have already reached `max_gap` into it from either side.
    radius = ((widest + 1) / 2 - max_gap) * spacing + 1
    inland = cv2.distanceTransform(np.pad(is_empty, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    count, labels = cv2.connectedComponents(is_empty.view(np.uint8))
    is_narrow = np.ones(count, bool)
    is_narrow[labels[inland[1:-1, 1:-1] > radius]] = False
    return is_empty & is_narrow[labels]


def with_enclosed_holes_filled(
    surface: Surface, spacing: float, widest: float, max_gap: float
) -> Surface:
    """Each hole takes the quadric, in inverse depth, through its rim, if the whole rim is on it."""
    is_empty, is_narrow = np.isnan(surface.depth), narrow_holes(surface, spacing, widest, max_gap)
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(is_narrow.view(np.uint8))
    rows, columns = np.nonzero(is_narrow)
    holes, is_fillable = labels[rows, columns], np.ones(count, bool)
    is_fillable[np.concatenate([[0], labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = False
    rows, columns, holes = (x[is_fillable[holes]] for x in (rows, columns, holes))

    def terms(rows: Array, columns: Array, holes: Array) -> Array:
        sizes = boxes[holes, 2:4].max(axis=1) / 2 + 2 * spacing
        x, y = (columns - centres[holes, 0]) / sizes, (rows - centres[holes, 1]) / sizes
        return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])

    rim_rows, rim_columns, rims = _rims(is_empty, rows, columns, holes, round(spacing))
    rim_terms, rim_w = terms(rim_rows, rim_columns, rims), 1 / surface.depth[rim_rows, rim_columns]
    quadrics = _fitted(rim_terms, rim_w, rims, count)
    is_rough = np.abs((quadrics[rims].T * rim_terms).sum(0) / rim_w - 1) > ROUGHEST_RIM
    is_fillable[rims[is_rough]] = False

    w = (quadrics[holes].T * terms(rows, columns, holes)).sum(0)
    is_fillable[holes[w <= 0]] = False
    filled = is_fillable[holes]
    at = rows[filled], columns[filled]
    surface = Surface._make(image.copy() for image in surface)
    surface.depth[at], surface.confidence[at], surface.edges[at] = (
        1 / w[filled],
        FILLED_CONFIDENCE,
        0,
    )
    return surface


def _rims(is_empty: Mask, rows: Array, columns: Array, holes: Array, width: int) -> Array:
    """Rows, columns and holes of the pixels with depth next to a hole, and a little farther out."""
    found = []
    for down, across in (0, 1), (1, 0), (0, -1), (-1, 0):
        is_last = ~is_empty[rows + down, columns + across]
        for distance in 1, 2 + width:
            y = (rows[is_last] + distance * down).clip(0, is_empty.shape[0] - 1)
            x = (columns[is_last] + distance * across).clip(0, is_empty.shape[1] - 1)
            found.append(np.stack([y, x, holes[is_last]])[:, ~is_empty[y, x]])
    return np.hstack(found)


def _fitted(terms: Array, values: Array, groups: Array, count: int) -> Array:
    """Each group's least-squares coefficients."""
    normal = np.array([[np.bincount(groups, a * b, count) for b in terms] for a in terms], float).T
    sums = np.array([np.bincount(groups, a * values, count) for a in terms]).T
    damping = np.diag([1e-9] * 3 + [STIFFNESS] * 3) * (normal[:, :1, :1] + 1)
    return np.linalg.solve(normal + damping, sums[..., None])[..., 0]
