"""Runs a `SurfaceNetwork` on the CPU in fixed point."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgesr_ros.core.arrays import Array
from edgesr_ros.core.backends.cpu.integer_layers import (
    NOTHING,
    Layer,
    State,
    add_context,
    apply_layer,
    job_part,
    jobs_for,
    own_rows,
    packed_layer,
    run_layer,
)
from edgesr_ros.core.methods.surfaces import layout
from edgesr_ros.core.methods.weight_files import Weights
from edgesr_ros.core.runtime.jit import inlined, unsigned
from edgesr_ros.core.runtime.lanes import FIXED_STEP, LANES
from edgesr_ros.core.runtime.parallel import parallel, parallel_allocating


class _Links(NamedTuple):
    """One level's tables. Nodes are in reading order; one more, of zeros, is the padding."""

    own: Array
    neighbours: Array
    children: Array
    places: Array  # four times each node's parent, plus its quarter of that


class IntegerSurfaceNetwork:
    """`SurfaceNetwork.forward` step for step, for one frame."""

    def __init__(self, weights: Weights) -> None:
        names = (name.removesuffix(".bias") for name in weights if name.endswith(".bias"))
        self._layers = {n: _layer(n, weights[f"{n}.weight"], weights[f"{n}.bias"]) for n in names}

    def forward(self, *features: Array) -> list[Array]:
        """Each level's outputs as (channels, nodes and a spare lane's worth).

        Those of level 0 come by their parents: channel 4 c + k is output c of the kth child.
        """
        finest, *coarser = map(_by_node, features)
        tables = [_links(*level.shape[1:]) for level in features[1:]]
        layers, skips, outputs = self._layers, list[State](), list[Array]()
        for n, (level, links) in enumerate(zip(coarser, tables, strict=True)):
            state = _padded_state(len(level), layout.WIDTHS[n])
            finer, stem, down = (
                skips[-1].x if n else finest,
                layers[f"stems.{n}"],
                layers[f"downs.{n}"],
            )
            _run_entry(jobs_for(level), stem, down, level, finer, links, state)
            skips.append(self._convolve(f"encoders.{n}", layout.ENCODERS[n], state, links))
        for n, links in reversed(list(enumerate(tables))):
            if outputs:
                up, parents = layers[f"ups.{n}"], tables[n + 1].own
                context = State(np.empty((len(parents), up.width), np.int16), NOTHING)
                run_layer(jobs_for(parents), up, state.x, parents, NOTHING, context)
                add_context(context.x.reshape(-1, layout.WIDTHS[n]), links.places, skips[n])
            state = self._convolve(f"decoders.{n}", layout.DECODERS[n], skips[n], links)
            outputs.insert(0, _empty_outputs(layout.NODE_OUTPUTS, len(links.own)))
            _run_head(jobs_for(links.own), layers[f"heads.{n}"], state.active, links, outputs[0])
        outputs.insert(0, _empty_outputs(4 * layout.SAMPLE_OUTPUTS, len(links.own)))
        head = layers["detail"], layers["context"], layers["sample_head"]
        _run_sample_head(jobs_for(links.own), head, finest, state.active, links, outputs[0])
        return outputs

    def _convolve(self, block: str, depth: int, state: State, links: _Links) -> State:
        for k in range(depth):
            after = State(state.x, _padded_state(len(links.own), state.x.shape[1]).active)
            layer = self._layers[f"{block}.{k}"]
            run_layer(jobs_for(links.own), layer, state.active, links.neighbours, state.x, after)
            state = after
        return state


def _layer(name: str, weight: Array, bias: Array) -> Layer:
    weight = weight.transpose(0, 2, 3, 1).reshape(len(weight), -1)
    if name.startswith(("stems", "downs.0", "detail")):  # these read the features as they are
        weight = weight * (layout.FEATURE_UNIT / FIXED_STEP)
    if name.startswith(("encoders", "decoders")):
        weight, bias = weight * layout.RESIDUAL_GAIN, bias * layout.RESIDUAL_GAIN
    if name.startswith("ups"):  # a child's channels side by side
        order = np.arange(len(bias)).reshape(-1, 4).T.ravel()
        weight, bias = weight[order], bias[order]
    spare = -len(bias) % LANES
    return packed_layer(np.pad(weight, ((0, spare), (0, 0))), np.pad(bias, (0, spare)))


@lru_cache(maxsize=4 * layout.LEVELS)
def _links(rows: int, columns: int) -> _Links:
    nodes = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    around = sliding_window_view(np.pad(nodes, 1, constant_values=nodes.size), (3, 3))
    finer = np.arange(4 * nodes.size, dtype=np.int32).reshape(rows, 2, columns, 2)
    i, j = np.indices(nodes.shape, np.int32)
    places = 4 * (i // 2 * (columns // 2) + j // 2) + 2 * (i % 2) + j % 2
    tables = nodes.reshape(-1, 1), around.reshape(-1, 9), finer.swapaxes(1, 2).reshape(-1, 4)
    return _Links(*(np.array(table, order="C") for table in tables), places.ravel())  # type: ignore[call-arg]


def _padded_state(nodes: int, width: int) -> State:
    both = np.empty((2, nodes + 1, width), np.int16)
    both[:, nodes] = 0
    return State(*both)


def _empty_outputs(channels: int, nodes: int) -> Array:
    return np.empty((channels, nodes + LANES), np.int16)


def _by_node(features: Array) -> Array:
    _, rows, columns = features.shape
    nodes = np.empty((rows, columns, layout.FEATURES), np.int16)
    _transpose_row(rows, np.ascontiguousarray(features), nodes)
    return nodes.reshape(-1, layout.FEATURES)


@parallel
def _transpose_row(row: int, features: Array, nodes: Array) -> None:
    for column in range(nodes.shape[1]):
        for c in range(layout.FEATURES):
            nodes[unsigned(row), unsigned(column), c] = features[c, unsigned(row), unsigned(column)]


@inlined
def _by_channel(values: Array, first: int, outputs: Array) -> None:
    for c in range(len(outputs)):
        for node in range(len(values)):
            outputs[unsigned(c), unsigned(first + node)] = values[unsigned(node), unsigned(c)]


@parallel_allocating
def _run_entry(
    job: int, stem: Layer, down: Layer, features: Array, finer: Array, links: _Links, state: State
) -> None:
    part, nothing = job_part(job), np.empty((0, 0), np.int16)
    x = state.x[part]
    apply_layer(stem, features, links.own[part], nothing, x, nothing)
    apply_layer(down, finer, links.children[part], x, x, state.active[part])


@parallel_allocating
def _run_head(job: int, head: Layer, active: Array, links: _Links, outputs: Array) -> None:
    nodes, nothing = links.own[job_part(job)], np.empty((0, 0), np.int16)
    values = np.empty((len(nodes), head.width), np.int16)
    apply_layer(head, active, nodes, nothing, values, nothing)
    _by_channel(values, nodes[0, 0], outputs)


@parallel_allocating
def _run_sample_head(
    job: int,
    layers: tuple[Layer, ...],
    features: Array,
    active: Array,
    links: _Links,
    outputs: Array,
) -> None:
    """All three layers on a few nodes at a time, so that what lies between stays in the cache."""
    (detail, context, last), nothing = layers, np.empty((0, 0), np.int16)
    nodes, children = links.own[job_part(job)], links.children[job_part(job)]
    hidden = np.empty((len(nodes), detail.width), np.int16)
    values = np.empty((len(nodes), last.width), np.int16)
    apply_layer(detail, features, children, nothing, hidden, nothing)
    apply_layer(context, active, nodes, hidden, nothing, hidden)
    apply_layer(last, hidden, own_rows(len(nodes)), nothing, values, nothing)
    _by_channel(values, nodes[0, 0], outputs)
