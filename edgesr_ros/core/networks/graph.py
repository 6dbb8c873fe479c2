"""The tables by which a layer finds each node's neighbours, children and parent."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgesr_ros.core.arrays import Array, Mask
from edgesr_ros.core.runtime.jit import kernel, unsigned

# (nodes, taps) int32 by `Layer.table`. A `parent` tap is four times the parent, plus the quarter.
Links = dict[str, Array]
CELL_LEVELS = 3
SIZES_PER_OCTAVE = 8  # node counts are rounded up, as torch prepares its kernels for each size


def link_cells(present: Mask) -> Links:
    """For a sparse set of cells. Node 0 stands for all absent ones; the rest follow in order."""
    links = {}
    for level in range(CELL_LEVELS):
        nodes = _number(present)
        size = _rounded_up(int(nodes.max()) + 1)
        links[f"own{level}"] = np.arange(size, dtype=np.int32).reshape(-1, 1)
        links[f"neighbours{level}"] = _neighbours(nodes, size)
        if level + 1 < CELL_LEVELS:
            present = cv2.dilate(present.astype(np.uint8), np.ones((2, 2)), anchor=(0, 0))
            present = present[::2, ::2] > 0
            family = _family(nodes, size, _rounded_up(int(present.sum()) + 1))
            links[f"children{level + 1}"], links[f"parent{level}"] = family
    return links


def node_features(features: Array, links: Links) -> Array:
    """The present cells' features in their nodes' places."""
    return np.pad(features, ((1, len(links["own0"]) - len(features) - 1), (0, 0)))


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
    count = 0
    for i in range(present.shape[0]):
        for j in range(present.shape[1]):
            count += present[i, j]
            nodes[i + 1, j + 1] = count * present[i, j]
    return nodes


@kernel
def _neighbours(nodes: Array, size: int) -> Array:
    neighbours = np.zeros((size, 9), np.int32)
    for i in range(nodes.shape[0] - 2):
        for j in range(nodes.shape[1] - 2):
            node = unsigned(nodes[i + 1, j + 1])
            if node > 0:
                for k in range(9):
                    neighbours[node, k] = nodes[unsigned(i + k // 3), unsigned(j + k % 3)]
    return neighbours


@kernel
def _family(nodes: Array, size: int, coarser_size: int) -> tuple[Array, Array]:
    children, places = np.zeros((coarser_size, 4), np.int32), np.zeros(size, np.int32)
    parent = 0
    for i in range(1, nodes.shape[0] - 1, 2):
        for j in range(1, nodes.shape[1] - 1, 2):
            if nodes[i, j] | nodes[i, j + 1] | nodes[i + 1, j] | nodes[i + 1, j + 1]:
                parent += 1
                for k in range(4):
                    children[parent, k] = child = nodes[i + k // 2, j + k % 2]
                    places[child] = 4 * parent + k
    places[0] = 0
    return children, places.reshape(-1, 1)
