"""The tables by which a layer finds each node's neighbours, children and parent."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgesr_ros.core.arrays import Array, Mask
from edgesr_ros.core.runtime.jit import kernel, unsigned
from edgesr_ros.core.runtime.parallel import parallel

# (nodes, taps) int32 by `Layer.table`. A `parent` tap is four times the parent, plus the quarter.
Links = dict[str, Array]
CELL_LEVELS = 3
SIZES_PER_OCTAVE = 8  # node counts are rounded up, as torch prepares its kernels for each size


def link_cells(present: Mask) -> Links:
    """For a sparse set of cells. Node 0 stands for all absent ones; the rest follow in order."""
    links, count = {}, int(np.count_nonzero(present))
    for level in range(CELL_LEVELS):
        size, nodes = _rounded_up(count + 1), _number(present)
        links[f"own{level}"] = np.arange(size, dtype=np.int32).reshape(-1, 1)
        links[f"neighbours{level}"] = np.empty((size, 9), np.int32)
        links[f"neighbours{level}"][0] = links[f"neighbours{level}"][count + 1 :] = 0
        _link_row(len(present), nodes, links[f"neighbours{level}"])
        if level + 1 < CELL_LEVELS:
            present = _parents_present(nodes)
            count = int(np.count_nonzero(present))
            family = _family(nodes, present, size, _rounded_up(count + 1))
            links[f"children{level + 1}"], links[f"parent{level}"] = family
    return links


def number_cells(present: Mask) -> Array:
    """Each cell's place among the present ones in reading order, or -1."""
    return _number(present)[1:-1, 1:-1] - 1


def node_features(features: Array, links: Links) -> Array:
    """The present cells' features in their nodes' places."""
    nodes = np.empty((len(links["own0"]), features.shape[1]), features.dtype)
    nodes[0], nodes[1 : len(features) + 1], nodes[len(features) + 1 :] = 0, features, 0
    return nodes


@lru_cache(maxsize=4)
def link_images(rows: int, columns: int) -> Links:
    """For a whole image and its halvings. The node past the last is padding."""
    links, level = {}, 0
    while not (rows % 2 or columns % 2):
        finer = np.arange(rows * columns).reshape(rows // 2, 2, columns // 2, 2).swapaxes(1, 2)
        rows, columns, level = rows // 2, columns // 2, level + 1
        nodes = np.arange(rows * columns).reshape(rows, columns)
        around = sliding_window_view(np.pad(nodes, 1, constant_values=nodes.size), (3, 3))
        links[f"own{level - 1}"] = np.arange(finer.size).reshape(-1, 1)
        links[f"parent{level - 1}"] = np.argsort(finer, None).reshape(-1, 1)
        links[f"children{level}"] = finer.reshape(-1, 4)
        links[f"own{level}"], links[f"neighbours{level}"] = (
            nodes.reshape(-1, 1),
            around.reshape(-1, 9),
        )
    return {name: np.array(table, np.int32, order="C") for name, table in links.items()}


def _rounded_up(count: int) -> int:
    step = max((1 << count.bit_length() - 1) // SIZES_PER_OCTAVE, 16)
    return -(-count // step) * step


@kernel
def _number(present: Mask) -> Array:
    """Each cell's node, with a border of absent cells."""
    nodes = np.zeros((present.shape[0] + 2, present.shape[1] + 2), np.int32)
    count = np.int32(0)
    for i in range(len(present)):
        flags, row = present[i], nodes[i + 1, 1:]
        for j in range(len(flags)):
            count = np.int32(count + flags[j])
            row[j] = count * flags[j]
    return nodes


@parallel
def _link_row(i: int, nodes: Array, neighbours: Array) -> None:
    rows = nodes[i], nodes[i + 1], nodes[i + 2]
    for j in range(nodes.shape[1] - 2):
        node = unsigned(rows[1][j + 1])
        if node > 0:
            for k in range(9):
                neighbours[node, k] = rows[k // 3][j + k % 3]


@kernel
def _parents_present(nodes: Array) -> Mask:
    present = np.empty(((nodes.shape[0] - 1) // 2, (nodes.shape[1] - 1) // 2), np.bool_)
    for i in range(len(present)):
        upper, lower = nodes[2 * i + 1, 1:], nodes[2 * i + 2, 1:]
        for j in range(present.shape[1]):
            left, right = np.uint64(2 * j), np.uint64(2 * j + 1)
            present[i, j] = upper[left] | upper[right] | lower[left] | lower[right] > 0
    return present


@kernel
def _family(nodes: Array, parents: Mask, size: int, coarser_size: int) -> tuple[Array, Array]:
    children, places = np.zeros((coarser_size, 4), np.int32), np.zeros(size, np.int32)
    parent = 0
    for i in range(len(parents)):
        for j in range(parents.shape[1]):
            if parents[i, j]:
                parent += 1
                for k in range(4):
                    child = nodes[unsigned(2 * i + 1 + k // 2), unsigned(2 * j + 1 + k % 2)]
                    children[unsigned(parent), k], places[unsigned(child)] = child, 4 * parent + k
    places[0] = 0
    return children, places.reshape(-1, 1)
