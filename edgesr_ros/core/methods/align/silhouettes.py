"""Finds points on the silhouettes of near objects in the depth, to a fraction of a sample."""

import math
from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.geometry.noise import LEAST_JUMP
from edgesr_ros.core.geometry.samples import Samples
from edgesr_ros.core.runtime.jit import inlined, kernel, single, unsigned

LINES = 90  # about how many of the sensor's rows are scanned, and as many columns
STEP = 1 + LEAST_JUMP  # a smaller ratio of two neighbours' depths is noise or a slope
JUMP = 1.06  # the least ratio across a silhouette
RAMP = 4  # steps that a camera may smear a jump over; more are a steep surface
WIDEST_SHADOW = 0.07  # radians of holes between a silhouette and its background
ROUNDED = 0.5  # pixels of parallax between a silhouette's last two samples
NORMAL_PITCH = 2.5  # pixels between the samples that give a normal, at least; real rims are ragged
_RIM = 3  # of the disc of samples that give a normal
_STRAIGHT = 26  # the moment of the far half of that disc, for a straight silhouette
LEAST_STRAIGHTNESS = 0.6  # less is a corner, a thin object or a speck, which have no clear normal


class Silhouettes(NamedTuple):
    """Points in the output camera, at the depth of the near side."""

    x: Array  # on the plane z = 1
    y: Array
    w: Array  # inverse depth; 1 without a calibration, where its unit is unknown
    normal_x: Array  # a unit vector away from the near side
    normal_y: Array
    line: Array  # the sensor's column or row that it runs along, as one numbering

    @property
    def independent(self) -> float:
        """How many measurements they amount to: the points along one line share its rounding."""
        counts = np.bincount(self.line)
        return float(counts.sum() ** 2 / max((counts**2).sum(), 1))

    def thinned(self, most: int) -> "Silhouettes":
        kept = np.linspace(0, len(self.x) - 1, min(most, len(self.x))).astype(int)
        return Silhouettes(*(values[kept] for values in self))


class _Crossings(NamedTuple):
    """Where the rows of a depth image cross a silhouette."""

    row: Array  # of the last sample on the near side
    column: Array
    beyond: Array  # samples from there to the silhouette, signed
    parting: Array  # a depth between the two sides


def find_silhouettes(samples: Samples, most: int) -> Silhouettes:
    """About `most` points or fewer, spread evenly."""
    z = samples.z
    widest_gap = round(WIDEST_SHADOW * samples.lens.fx / samples.spacing) + 1
    skip = max(round(math.sqrt(z.size) / LINES), 1)
    along_rows = _scan(z[::skip].copy(), widest_gap)
    along_columns = _scan(z[:, ::skip].T.copy(), widest_gap)
    found = len(along_rows.row) + len(along_columns.row)
    room = Silhouettes._make([*np.empty((5, most + 2)), np.empty(most + 2, np.int64)])
    count, stride = 0, max(found / most, 1.0)
    for crossings, is_row in (along_rows, True), (along_columns, False):
        count = _place(crossings, _Pass(is_row, skip, stride), samples, room, count)
    return Silhouettes(*(values[:count] for values in room))


class _Pass(NamedTuple):
    is_row: bool  # else the crossings are those of the transposed image
    skip: int  # the sensor's lines from one scanned line to the next
    stride: float  # crossings from one that is used to the next


@kernel
def _place(
    crossings: _Crossings, scan: _Pass, samples: Samples, points: Silhouettes, count: int
) -> int:
    """Appends those in view with a clear normal to the first `count` silhouette points."""
    lens, (down, across), (height, width) = samples.lens, samples.pitch, samples.shape
    cos, sin = math.cos(samples.roll), math.sin(samples.roll)
    for pick in range(math.ceil(len(crossings.row) / scan.stride)):
        n = min(int(pick * scan.stride), len(crossings.row) - 1)
        line, place, beyond = crossings.row[n] * scan.skip, crossings.column[n], crossings.beyond[n]
        i, j, di, dj = (line, place, 0.0, beyond) if scan.is_row else (place, line, beyond, 0.0)
        is_in_view = 0 <= samples.u[i, j] < width and 0 <= samples.v[i, j] < height
        if not is_in_view or _is_rounded(samples, i, j, -int(np.sign(di)), -int(np.sign(dj))):
            continue
        to_i, to_j = _far_moment(samples, i, j, crossings.parting[n])
        length = math.hypot(to_i, to_j)
        # A line that grazes a silhouette places it poorly; the other direction has it too.
        is_grazed = to_i * di + to_j * dj <= 0.5 * length * abs(beyond)
        if is_grazed or length < LEAST_STRAIGHTNESS * _STRAIGHT:
            continue
        size = samples.size[i, j] if samples.size[i, j] > 0 else 1.0
        u = samples.u[i, j] + (cos * dj - sin * di) * across * size
        v = samples.v[i, j] + (sin * dj + cos * di) * down * size
        points.x[count], points.y[count] = (u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy
        points.w[count] = 1 / samples.z[i, j] if lens.is_calibrated else 1.0
        normal_x, normal_y = (cos * to_j - sin * to_i) / across, (sin * to_j + cos * to_i) / down
        length = math.hypot(normal_x, normal_y)
        points.normal_x[count], points.normal_y[count] = normal_x / length, normal_y / length
        points.line[count] = j if scan.is_row else samples.z.shape[1] + i
        count += 1
    return count


@kernel
def _scan(z: Floats, widest_gap: int) -> _Crossings:
    """Finds runs of steps that all lead nearer, or all farther."""
    room = z.size // 2 + 1
    rows, columns = np.empty(room, np.int64), np.empty(room, np.int64)
    beyond, parting, count = np.empty(room), np.empty(room), 0
    for i in range(len(z)):
        last, first, steps, sense = -widest_gap - 1, 0, 0, 0
        for j in range(z.shape[1]):
            if not z[i, j] > 0:
                continue
            trend = 0
            if j - last <= widest_gap:
                trend += z[i, j] > single(STEP) * z[i, last]
                trend -= z[i, last] > single(STEP) * z[i, j]
            if trend != sense:
                near, far = (first, last) if sense > 0 else (last, first)
                if sense and steps <= RAMP and z[i, far] > JUMP * z[i, near] and count < room:
                    rows[count], columns[count] = i, near
                    beyond[count] = sense * _covered(z, i, near, far)
                    parting[count], count = 2 / (1 / z[i, near] + 1 / z[i, far]), count + 1
                first, steps, sense = last, 0, trend
            last, steps = j, steps + 1
    return _Crossings(rows[:count], columns[:count], beyond[:count], parting[:count])


@inlined
def _covered(z: Floats, i: int, near: int, far: int) -> float:
    """How many samples the near side goes on for. A mixed value tells its own share."""
    covered, has_hole = 0.5, False
    for j in range(min(near, far) + 1, max(near, far)):
        if z[i, j] > 0:
            covered += (1 / z[i, j] - 1 / z[i, far]) / (1 / z[i, near] - 1 / z[i, far])
        else:
            has_hole = True
    # One dropped sample was a mixed one, half near. Any more are the shadow.
    return covered + 0.5 * has_hole


@inlined
def _is_rounded(samples: Samples, i: int, j: int, down: int, across: int) -> bool:
    """On a near, round object the two cameras see different silhouettes. The step leads inwards."""
    z = samples.z
    inner = z[min(max(i + down, 0), z.shape[0] - 1), min(max(j + across, 0), z.shape[1] - 1)]
    return math.hypot(*samples.parallax) * abs(1 / inner - 1 / z[i, j]) > ROUNDED


@inlined
def _far_moment(samples: Samples, row: int, column: int, parting: float) -> tuple[int, int]:
    """Down and across: the moment of what is not near, in a disc around a sample."""
    z, stride = samples.z, max(round(NORMAL_PITCH / samples.spacing), 1)
    down = across = 0
    for di in range(-_RIM, _RIM + 1):
        i = unsigned(min(max(row + di * stride, 0), z.shape[0] - 1))
        for dj in range(-_RIM, _RIM + 1):
            j = unsigned(min(max(column + dj * stride, 0), z.shape[1] - 1))
            is_far = (di * di + dj * dj <= _RIM * _RIM + 1) & (not z[i, j] < parting)
            down, across = down + is_far * di, across + is_far * dj
    return down, across
