"""From samples to this package's layers of inverse depth, and back."""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.methods.history.tracks import Layout, index
from edgesr_ros.core.runtime.jit import single, unsigned
from edgesr_ros.core.runtime.parallel import parallel


class _Points(NamedTuple):
    u: Floats
    v: Floats
    z: Floats
    size: Floats


class _Slide(NamedTuple):
    measured: _Points
    last: _Points
    parallax: tuple[float, float]


def inverse_depth(layout: Layout, z: Floats) -> Floats:
    """0 for a hole."""
    w = layout.layers(1)[0]
    _invert_row(layout.rows, layout, z, w)
    return w


def placed(layout: Layout, w: Floats, measured: Samples, last: Samples) -> Samples:
    """Slides each sample along its ray to `w`. A bridged dropout takes its ray from `last`."""
    now, before = (_Points(s.u, s.v, s.z, s.size) for s in (measured, last))
    slide = _Slide(now, before, (single(measured.parallax[0]), single(measured.parallax[1])))
    slid = _Points(*np.empty((4, *measured.z.shape), np.float32))
    _place_row(layout.rows, layout, w, slide, slid)
    return measured._replace(**slid._asdict())


@parallel
def _invert_row(row: int, layout: Layout, z: Floats, w: Floats) -> None:
    depths, inverses = z[row], w[index(layout, row, 0) :]
    for column in range(layout.columns):
        inverses[column] = single(1) / depths[column] if depths[column] > 0 else single(0)
    inverses[layout.columns : layout.stride] = 0


@parallel
def _place_row(row: int, layout: Layout, fused: Floats, slide: _Slide, out: _Points) -> None:
    measured, last, (across, down) = slide
    ws, depths = fused[index(layout, row, 0) :], measured.z[row]
    for given, moved, parallax in (
        (measured.u[row], out.u[row], across),
        (measured.v[row], out.v[row], down),
    ):
        for n in range(layout.columns):
            moved[n] = given[n] + parallax * (ws[n] - single(1) / depths[n])
    z, size, sizes = out.z[row], out.size[row], measured.size[row]
    for n in range(layout.columns):
        depth = single(1) / ws[n] if ws[n] > 0 else single(math.nan)
        # Rounding must not change a sample that its past left alone.
        z[n], size[n] = depths[n] if ws[n] == single(1) / depths[n] else depth, sizes[n]
    for n in range(layout.columns):
        if not depths[n] > 0 and ws[n] > 0:
            at = unsigned(row), n
            nearer = ws[n] - single(1) / last.z[at]
            out.u[at], out.v[at] = last.u[at] + across * nearer, last.v[at] + down * nearer
            size[n] = last.size[at]
