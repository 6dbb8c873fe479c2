"""`model.fit_surfaces` on the CPU, sixteen nodes of a row at a time."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.attention import exp, softmax, squash
from edgesr_ros.core.methods.surfaces import grid as channel
from edgesr_ros.core.methods.surfaces.network import (
    ABSENT,
    CHILD_KNEE,
    CHILD_QUERY,
    CHILDREN,
    COARSE_KNEE,
    COLOR_KNEE,
    CONFIDENCE,
    FINE_KNEE,
    LEAST_W,
    OWN,
    OWN_GAIN,
    PARENT_QUERY,
    PARENTS,
    QUERY_GAIN,
    SIGNED_KNEE,
    WORTH,
    ridge,
)
from edgesr_ros.core.runtime.jit import inlined, single
from edgesr_ros.core.runtime.lanes import (
    LANE_NUMBERS,
    LANES,
    Lanes,
    evens,
    fma,
    interleaved,
    load,
    spread,
    stack_allocator,
    store,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

# A level's channels, within a rim of one node. The coarse-to-fine pass overwrites each node's
# centroid with its plane. Samples have no moments.
STATE, RED, GREEN, BLUE, X, Y, W, WEIGHT, XX, XY, YY, XW, YW = range(13)
ACROSS, DOWN, OFFSET = X, Y, W
OUTSIDE, HOLE, KNOWN = 0, 1, 2

_new_taps, _new_logits = stack_allocator(16, WEIGHT), stack_allocator(16)


class _Nodes(NamedTuple):
    nodes: Floats
    outputs: Array  # the network's
    columns: int
    is_finest: bool
    ridge: float


def fit_surfaces(grid: Floats, outputs: list[Array]) -> Floats:
    """`outputs` are (channels, nodes and a spare lane's worth), in fixed point."""
    rows, columns = grid.shape[1:]
    levels = [_level(n, rows >> n, columns >> n, x) for n, x in enumerate(outputs)]
    _start_row(rows, grid, levels[0])
    for n in range(1, len(levels)):
        _pool_row(rows >> n, levels[n - 1], levels[n])
    _fit_top_row(rows >> len(levels) - 1, levels[-1])
    result = np.empty((2, rows, columns), np.float32)
    for n in reversed(range(len(levels) - 1)):
        _blend_row(rows >> n, levels[n], levels[n + 1], result)
    return result


def _level(n: int, rows: int, columns: int, outputs: Array) -> _Nodes:
    # Whole pairs of lanes, and one more for the looks past them.
    shape = (YW if n else WEIGHT) + 1, rows + 2, columns + -columns % (2 * LANES) + LANES
    return _Nodes(np.zeros(shape, np.float32), outputs, columns, n == 0, single(ridge(n)))


@inlined
def _output(level: _Nodes, c: int, row: int, column: int) -> Lanes:
    if not level.is_finest:
        return load(level.outputs, (c, row * level.columns + column))
    first, cell = 4 * c + 2 * (row & 1), (row >> 1) * (level.columns >> 1) + (column >> 1)
    return interleaved(load(level.outputs, (first, cell)), load(level.outputs, (first + 1, cell)))


@inlined
def _get(level: _Nodes, c: int, row: int, column: int) -> Lanes:
    return load(level.nodes, (c, row + 1, column + 1))


@inlined
def _put(level: _Nodes, c: int, row: int, column: int, value: Lanes) -> None:
    is_inside = load(LANE_NUMBERS, (0,)) < level.columns - column
    store(level.nodes, (c, row + 1, column + 1), where(is_inside, value, 0))


@inlined
def _child(children: _Nodes, c: int, k: int, row: int, column: int) -> Lanes:
    """The kth of the 4x4 around each of sixteen parents."""
    i, j = 2 * row + (k >> 2), 2 * column + (k & 3)
    return evens(load(children.nodes, (c, i, j)), load(children.nodes, (c, i, j + LANES)))


@inlined
def _parent(parents: _Nodes, c: int, k: int, row: int, column: int) -> Lanes:
    """The kth of the 3x3 above each of sixteen children."""
    values = load(parents.nodes, (c, (row >> 1) + k // 3, (column >> 1) + k % 3))
    return interleaved(values, values)


@parallel
def _start_row(row: int, grid: Floats, level: _Nodes) -> None:
    for column in range(0, level.columns, LANES):
        w = load(grid, (channel.W, row, column))
        _put(level, STATE, row, column, where(w > 0, KNOWN, HOLE))
        _put(level, W, row, column, w)
        for c in range(Y + 1 - RED):
            _put(level, RED + c, row, column, load(grid, (channel.RED + c, row, column)))
        _put(level, WEIGHT, row, column, _output(level, WORTH, row, column))


@inlined
def _weigh_children(
    children: _Nodes, level: _Nodes, row: int, column: int, taps: Floats, weights: Floats
) -> Lanes:
    """Fills `taps` and `weights`. Returns the weights' sum."""
    total = count = spread(0)
    for k in range(16):
        for c in range(WEIGHT):
            store(taps, (k, c, 0), _child(children, c, k, row, column))
        is_known = load(taps, (k, STATE, 0)) > HOLE
        total += where(is_known, load(taps, (k, W, 0)), 0)
        count += where(is_known, 1, 0)
    mean = total / max(count, 1)
    scale = 1 / max(mean, LEAST_W)
    middle = _middle(taps, RED), _middle(taps, GREEN), _middle(taps, BLUE)
    for k in range(16):
        step, contrast = (load(taps, (k, W, 0)) - mean) * scale, spread(0)
        for c in range(3):
            contrast += abs(load(taps, (k, RED + c, 0)) - middle[c])
        match = _output(level, CHILD_QUERY, row, column) * squash(step, SIGNED_KNEE)
        match += _output(level, CHILD_QUERY + 1, row, column) * squash(abs(step), CHILD_KNEE)
        match += _output(level, CHILD_QUERY + 2, row, column) * squash(contrast, COLOR_KNEE)
        logit = _output(level, CHILDREN + k, row, column) + _child(children, WEIGHT, k, row, column)
        state = load(taps, (k, STATE, 0))
        logit = where(state > HOLE, fma(match, QUERY_GAIN, logit), ABSENT * (KNOWN - state))
        store(weights, (k, 0), logit)
    return softmax(weights, 16)[1]


@inlined
def _middle(taps: Floats, c: int) -> Lanes:
    upper = load(taps, (5, c, 0)) + load(taps, (6, c, 0))
    return (upper + load(taps, (9, c, 0)) + load(taps, (10, c, 0))) * 0.25


@parallel
def _pool_row(row: int, children: _Nodes, level: _Nodes) -> None:
    taps, weights = _new_taps(), _new_logits()
    for column in range(0, level.columns, LANES):
        scale = 1 / _weigh_children(children, level, row, column, taps, weights)
        for c in range(RED, W + 1):
            # About a middle child, as whole coordinates would round the moments away.
            origin, total = load(taps, (5, c, 0)), spread(0)
            for k in range(16):
                total = fma(load(weights, (k, 0)), load(taps, (k, c, 0)) - origin, total)
            _put(level, c, row, column, fma(total, scale, origin))
        state = xx = xy = yy = xw = yw = spread(0)
        for k in range(16):
            weight, state = load(weights, (k, 0)), max(state, load(taps, (k, STATE, 0)))
            x = load(taps, (k, X, 0)) - _get(level, X, row, column)
            y = load(taps, (k, Y, 0)) - _get(level, Y, row, column)
            w = load(taps, (k, W, 0)) - _get(level, W, row, column)
            xx, xy, yy = fma(weight * x, x, xx), fma(weight * x, y, xy), fma(weight * y, y, yy)
            xw, yw = fma(weight * x, w, xw), fma(weight * y, w, yw)
        for c, moment in enumerate((xx, xy, yy, xw, yw)):
            for k in range(0 if children.is_finest else 16):
                moment = fma(
                    load(weights, (k, 0)), _child(children, XX + c, k, row, column), moment
                )
            _put(level, XX + c, row, column, moment * scale)
        _put(level, STATE, row, column, state)
        _put(level, WEIGHT, row, column, _output(level, WORTH, row, column))


@inlined
def _fit(level: _Nodes, row: int, column: int, across: Lanes, down: Lanes) -> tuple[Lanes, ...]:
    """From the prior's slopes to the plane's three coefficients."""
    if not level.is_finest:
        xx = _get(level, XX, row, column) + level.ridge
        yy = _get(level, YY, row, column) + level.ridge
        xw = fma(across, level.ridge, _get(level, XW, row, column))
        yw, xy = fma(down, level.ridge, _get(level, YW, row, column)), _get(level, XY, row, column)
        scale = 1 / max(xx * yy - xy * xy, level.ridge * level.ridge)
        across, down = (yy * xw - xy * yw) * scale, (xx * yw - xy * xw) * scale
    rise = fma(across, _get(level, X, row, column), down * _get(level, Y, row, column))
    return across, down, _get(level, W, row, column) - rise


@parallel
def _fit_top_row(row: int, level: _Nodes) -> None:
    for column in range(0, level.columns, LANES):
        for c, coefficient in enumerate(_fit(level, row, column, spread(0), spread(0))):
            _put(level, ACROSS + c, row, column, coefficient)


@inlined
def _plane_at(parents: _Nodes, k: int, row: int, column: int, x: Lanes, y: Lanes) -> Lanes:
    rise = fma(_parent(parents, DOWN, k, row, column), y, _parent(parents, OFFSET, k, row, column))
    return fma(_parent(parents, ACROSS, k, row, column), x, rise)


@inlined
def _weigh_parents(
    level: _Nodes, parents: _Nodes, row: int, column: int, weights: Floats
) -> tuple[Lanes, Lanes, Lanes]:
    """Fills `weights`. Returns their sum, the node's share beside them, and its new state."""
    x, y = _get(level, X, row, column), _get(level, Y, row, column)
    is_known = _get(level, STATE, row, column) > HOLE
    w = where(is_known, _get(level, W, row, column), _plane_at(parents, 4, row, column, x, y))
    scale, best = 1 / max(abs(w), LEAST_W), spread(0)
    signed = _output(level, PARENT_QUERY, row, column)
    fine = _output(level, PARENT_QUERY + 1, row, column)
    coarse = _output(level, PARENT_QUERY + 2, row, column)
    colored = _output(level, PARENT_QUERY + 3, row, column)
    for k in range(9):
        step, contrast = (_plane_at(parents, k, row, column, x, y) - w) * scale, spread(0)
        for c in range(RED, BLUE + 1):
            contrast += abs(_parent(parents, c, k, row, column) - _get(level, c, row, column))
        match = fma(signed, squash(step, SIGNED_KNEE), fine * squash(abs(step), FINE_KNEE))
        match += fma(coarse, squash(abs(step), COARSE_KNEE), colored * squash(contrast, COLOR_KNEE))
        state = _parent(parents, STATE, k, row, column)
        logit = fma(match, QUERY_GAIN, _output(level, PARENTS + k, row, column))
        logit = where(state > HOLE, logit, ABSENT)
        store(weights, (k, 0), logit)
        best = max(best, state)
    (peak, total), own = softmax(weights, 9), OWN_GAIN * _output(level, OWN, row, column)
    mine, theirs = exp(min(own - peak, 0)), total * exp(min(peak - own, 0))
    return total, where(is_known, mine / (mine + theirs), 0), best


@inlined
def _mean_parent(parents: _Nodes, c: int, row: int, column: int, weights: Floats) -> Lanes:
    total = spread(0)
    for k in range(9):
        total = fma(load(weights, (k, 0)), _parent(parents, c, k, row, column), total)
    return total


@parallel
def _blend_row(row: int, level: _Nodes, parents: _Nodes, result: Floats) -> None:
    weights = _new_logits()
    for column in range(0, level.columns, LANES):
        total, share, state = _weigh_parents(level, parents, row, column, weights)
        across = _mean_parent(parents, ACROSS, row, column, weights) / total
        down = _mean_parent(parents, DOWN, row, column, weights) / total
        offset = _mean_parent(parents, OFFSET, row, column, weights) / total
        if level.is_finest:
            w = fma(
                across, _get(level, X, row, column), fma(down, _get(level, Y, row, column), offset)
            )
            w = fma(share, _get(level, W, row, column) - w, w)
            store(result, (0, row, column), where(state > HOLE, w, 0))
            store(result, (1, row, column), _output(level, CONFIDENCE, row, column))
            continue
        own = _fit(level, row, column, across, down)
        for c, prior in enumerate((across, down, offset)):
            _put(level, ACROSS + c, row, column, fma(share, own[c] - prior, prior))
        for c in range(RED, BLUE + 1):
            prior = _mean_parent(parents, c, row, column, weights) / total
            _put(level, c, row, column, fma(share, _get(level, c, row, column) - prior, prior))
        _put(level, STATE, row, column, state)
