"""The nearest point in each bin of a grid."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.runtime.jit import single, unsigned
from edgesr_ros.core.runtime.parallel import parallel

_BANDS = 2  # of rows, for as many threads; each reads every point, so more would gain little


class ZBuffer(NamedTuple):
    z: Floats  # infinite in an empty bin
    point: Array  # its index, or -1


def z_buffer(x: Array, y: Array, z: Array, shape: tuple[int, ...]) -> ZBuffer:
    """`x` and `y` count bins. Points outside the grid, and those with NaN, are left out."""
    buffer = ZBuffer(np.empty(shape, np.float32), np.empty(shape, np.int32))
    _draw_band(_BANDS, *(np.ascontiguousarray(a, np.float32) for a in (x, y, z)), buffer)
    return buffer


@parallel
def _draw_band(band: int, x: Floats, y: Floats, z: Floats, buffer: ZBuffer) -> None:
    rows, columns = buffer.z.shape
    top, bottom = band * rows // _BANDS, (band + 1) * rows // _BANDS
    for row in range(top, bottom):
        for column in range(columns):
            at = unsigned(row), unsigned(column)
            buffer.z[at], buffer.point[at] = np.inf, -1
    for n in range(len(z)):
        if single(top) <= y[n] < single(bottom) and 0 <= x[n] < single(columns):
            at = unsigned(y[n]), unsigned(x[n])
            if z[n] < buffer.z[at]:
                buffer.z[at], buffer.point[at] = z[n], n
