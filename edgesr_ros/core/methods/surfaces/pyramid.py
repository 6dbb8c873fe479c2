"""`model.fit_surfaces` on the CPU, sixteen nodes of a row at a time."""

from typing import NamedTuple

import numpy as np

from edgesr_ros.core.arrays import Array, Floats
from edgesr_ros.core.methods.attention import softmax, squash
from edgesr_ros.core.methods.surfaces.grid import BLUE, CHANNELS, GREEN, RED, RIM, TRUST, W, X, Y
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
    LEVELS,
    OWN,
    OWN_GAIN,
    PARENT_QUERY,
    PARENTS,
    QUERY_GAIN,
    SAMPLE_OUTPUTS,
    SIGNED_KNEE,
    WORTH,
    ridge,
)
from edgesr_ros.core.runtime.jit import inlined, kernel, single, unsigned
from edgesr_ros.core.runtime.lanes import (
    FIXED_STEP,
    LANES,
    Lanes,
    columns_from,
    evens,
    exp,
    fma,
    interleaved,
    load,
    rimmed,
    spread,
    stack_allocator,
    store,
    transpose,
    where,
)
from edgesr_ros.core.runtime.parallel import parallel

# A level has a grid's channels and these. Samples have no moments. The coarse-to-fine pass
# overwrites each node's centroid with its plane.
WEIGHT, XX, XY, YY, XW, YW = range(CHANNELS, CHANNELS + 6)
ACROSS, DOWN, OFFSET = _PLANE = X, Y, W
KNOWN = TRUST  # above 0 if the node holds a sample
_AROUND = np.argwhere(np.ones((3, 3))) - 1

_RIDGES = np.array([ridge(level) for level in range(LEVELS)], np.float32)

_new_taps, _new_logits = stack_allocator(16, CHANNELS), stack_allocator(16)
_new_outputs = stack_allocator(3, LANES)


class _Nodes(NamedTuple):
    nodes: Floats
    outputs: Array  # the network's, by node
    rows: int
    columns: int
    is_finest: bool
    ridge: float


@kernel
def fit_surfaces(grid: Floats, outputs: tuple[Array, ...]) -> Floats:
    """`outputs` are (nodes, channels) in fixed point; the samples' come four by four."""
    rows, columns = grid.shape[1] - 2 * RIM, grid.shape[2] - 2 * RIM
    levels = [_Nodes(grid, outputs[0].reshape(-1, SAMPLE_OUTPUTS), rows, columns, True, single(0))]
    _start_row(rows, levels[0])
    for n in range(1, len(outputs)):
        shape = rows >> n, columns >> n
        levels.append(
            _Nodes(
                rimmed(YW + 1, shape[0], shape[1], RIM),
                outputs[n],
                shape[0],
                shape[1],
                False,
                _RIDGES[n],
            )
        )
        _pool_row(rows >> n, levels[n - 1], levels[n])
    _fit_top_row(levels[-1].rows, levels[-1])
    result = np.empty((2, rows, columns), np.float32)
    for n in range(len(levels) - 2, -1, -1):
        _blend_row(rows >> n, levels[n], levels[n + 1], result)
    return result


@inlined
def _node(level: _Nodes, row: int, column: int) -> int:
    """Its row among the network's outputs."""
    if level.is_finest:
        return (row >> 1) * 2 * level.columns + 2 * (row & 1) + 4 * (column >> 1) + (column & 1)
    return row * level.columns + min(column, level.columns - 1)


@inlined
def _read_outputs(level: _Nodes, row: int, column: int, squares: int, outputs: Floats) -> None:
    """The first `squares` times 16 outputs of sixteen nodes, as lanes."""
    for square in range(squares):
        for n in range(LANES):
            values = load(level.outputs, (_node(level, row, column + n), square * LANES))
            store(outputs, (square, n, 0), values)
        transpose(outputs[square])


@inlined
def _output(outputs: Floats, c: int) -> Lanes:
    return load(outputs, (0, c, 0))


@inlined
def _get(level: _Nodes, c: int, row: int, column: int) -> Lanes:
    return load(level.nodes, (c, row + RIM, column + RIM))


@inlined
def _put(level: _Nodes, c: int, row: int, column: int, value: Lanes) -> None:
    is_inside = columns_from(column) < level.columns
    store(level.nodes, (c, row + RIM, column + RIM), where(is_inside, value, 0))


@inlined
def _child(children: _Nodes, c: int, k: int, row: int, column: int) -> Lanes:
    """The kth of the 4x4 around each of sixteen parents."""
    i, j = 2 * row + (k >> 2) - 1, 2 * column + (k & 3) - 1
    return evens(_get(children, c, i, j), _get(children, c, i, j + LANES))


@inlined
def _is_child_inside(children: _Nodes, k: int, row: int, column: int) -> Lanes:
    i, j = 2 * row + (k >> 2) - 1, 2 * columns_from(column) + ((k & 3) - 1)
    return (j >= 0) & (j < (children.columns if 0 <= i < children.rows else 0))


@inlined
def _parent(parents: _Nodes, c: int, k: int, row: int, column: int) -> Lanes:
    """The kth of the 3x3 above each of sixteen children."""
    values = _get(parents, c, (row >> 1) + _AROUND[k, 0], (column >> 1) + _AROUND[k, 1])
    return interleaved(values, values)


@parallel
def _start_row(row: int, level: _Nodes) -> None:
    for column in range(level.columns):
        worth = single(level.outputs[unsigned(_node(level, row, column)), WORTH]) * single(
            FIXED_STEP
        )
        level.nodes[WEIGHT, unsigned(row + RIM), unsigned(column + RIM)] = worth


@inlined
def _weigh_children(
    children: _Nodes, outputs: Floats, row: int, column: int, taps: Floats, weights: Floats
) -> Lanes:
    """Fills `taps` and `weights`. Returns the weights' sum."""
    total = count = spread(0)
    for k in range(16):
        for c in range(CHANNELS):
            store(taps, (k, c, 0), _child(children, c, k, row, column))
        is_known = load(taps, (k, KNOWN, 0)) > 0
        total += where(is_known, load(taps, (k, W, 0)), 0)
        count += where(is_known, 1, 0)
    mean = total / max(count, 1)
    scale = 1 / max(mean, LEAST_W)
    middle = _middle(taps, RED), _middle(taps, GREEN), _middle(taps, BLUE)
    for k in range(16):
        step, contrast = (load(taps, (k, W, 0)) - mean) * scale, spread(0)
        for c in range(3):
            contrast += abs(load(taps, (k, RED + c, 0)) - middle[c])
        match = _output(outputs, CHILD_QUERY) * squash(step, SIGNED_KNEE)
        match += _output(outputs, CHILD_QUERY + 1) * squash(abs(step), CHILD_KNEE)
        match += _output(outputs, CHILD_QUERY + 2) * squash(contrast, COLOR_KNEE)
        logit = _output(outputs, CHILDREN + k) + _child(children, WEIGHT, k, row, column)
        absent = where(_is_child_inside(children, k, row, column), ABSENT, 2 * ABSENT)
        logit = where(load(taps, (k, KNOWN, 0)) > 0, fma(match, QUERY_GAIN, logit), absent)
        store(weights, (k, 0), logit)
    return softmax(weights, 16)[1]


@inlined
def _middle(taps: Floats, c: int) -> Lanes:
    upper = load(taps, (5, c, 0)) + load(taps, (6, c, 0))
    return (upper + load(taps, (9, c, 0)) + load(taps, (10, c, 0))) * 0.25


@parallel
def _pool_row(row: int, children: _Nodes, level: _Nodes) -> None:
    taps, weights, outputs = _new_taps(), _new_logits(), _new_outputs()
    for column in range(0, level.columns, LANES):
        _read_outputs(level, row, column, 3, outputs)
        scale = 1 / _weigh_children(children, outputs, row, column, taps, weights)
        for c in W, RED, GREEN, BLUE, X, Y:
            # About a middle child, as whole coordinates would round the moments away.
            origin, total = load(taps, (5, c, 0)), spread(0)
            for k in range(16):
                total = fma(load(weights, (k, 0)), load(taps, (k, c, 0)) - origin, total)
            _put(level, c, row, column, fma(total, scale, origin))
        state = xx = xy = yy = xw = yw = spread(0)
        for k in range(16):
            weight, state = load(weights, (k, 0)), max(state, load(taps, (k, KNOWN, 0)))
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
        _put(level, KNOWN, row, column, state)
        _put(level, WEIGHT, row, column, _output(outputs, WORTH))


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
            _put(level, _PLANE[c], row, column, coefficient)


@inlined
def _plane_at(parents: _Nodes, k: int, row: int, column: int, x: Lanes, y: Lanes) -> Lanes:
    rise = fma(_parent(parents, DOWN, k, row, column), y, _parent(parents, OFFSET, k, row, column))
    return fma(_parent(parents, ACROSS, k, row, column), x, rise)


@inlined
def _weigh_parents(
    level: _Nodes, parents: _Nodes, row: int, column: int, outputs: Floats, weights: Floats
) -> tuple[Lanes, Lanes, Lanes]:
    """Fills `weights`. Returns their sum, the node's share beside them, and its new state."""
    x, y = _get(level, X, row, column), _get(level, Y, row, column)
    is_known = _get(level, KNOWN, row, column) > 0
    w = where(is_known, _get(level, W, row, column), _plane_at(parents, 4, row, column, x, y))
    scale, best = 1 / max(abs(w), LEAST_W), spread(0)
    signed = _output(outputs, PARENT_QUERY)
    fine = _output(outputs, PARENT_QUERY + 1)
    coarse = _output(outputs, PARENT_QUERY + 2)
    colored = _output(outputs, PARENT_QUERY + 3)
    for k in range(9):
        step, contrast = (_plane_at(parents, k, row, column, x, y) - w) * scale, spread(0)
        for c in range(RED, BLUE + 1):
            contrast += abs(_parent(parents, c, k, row, column) - _get(level, c, row, column))
        match = fma(signed, squash(step, SIGNED_KNEE), fine * squash(abs(step), FINE_KNEE))
        match += fma(coarse, squash(abs(step), COARSE_KNEE), colored * squash(contrast, COLOR_KNEE))
        state = _parent(parents, KNOWN, k, row, column)
        logit = fma(match, QUERY_GAIN, _output(outputs, PARENTS + k))
        logit = where(state > 0, logit, ABSENT)
        store(weights, (k, 0), logit)
        best = max(best, state)
    (peak, total), own = softmax(weights, 9), OWN_GAIN * _output(outputs, OWN)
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
    weights, outputs = _new_logits(), _new_outputs()
    for column in range(0, level.columns, LANES):
        _read_outputs(level, row, column, 1, outputs)
        total, share, state = _weigh_parents(level, parents, row, column, outputs, weights)
        across = _mean_parent(parents, ACROSS, row, column, weights) / total
        down = _mean_parent(parents, DOWN, row, column, weights) / total
        offset = _mean_parent(parents, OFFSET, row, column, weights) / total
        if level.is_finest:
            w = fma(
                across, _get(level, X, row, column), fma(down, _get(level, Y, row, column), offset)
            )
            w = fma(share, _get(level, W, row, column) - w, w)
            store(result, (0, row, column), where(state > 0, w, 0))
            store(result, (1, row, column), _output(outputs, CONFIDENCE))
            continue
        own = _fit(level, row, column, across, down)
        for c, prior in enumerate((across, down, offset)):
            _put(level, _PLANE[c], row, column, fma(share, own[c] - prior, prior))
        for c in range(RED, BLUE + 1):
            prior = _mean_parent(parents, c, row, column, weights) / total
            _put(level, c, row, column, fma(share, _get(level, c, row, column) - prior, prior))
        _put(level, KNOWN, row, column, state)
