import math
from fractions import Fraction
from itertools import pairwise

import cv2
import numpy as np
import pytest
from analytic import Panel, ground_truth, make_rig, photograph
from hypothesis import given
from hypothesis import strategies as st

from edgesr_ros import Upsampler
from edgesr_ros.core.methods.paper.bicubic import bicubic
from edgesr_ros.core.methods.paper.filling import edge_mask, fill
from edgesr_ros.core.methods.paper.grid import RegularGrid
from edgesr_ros.lab.training.canny import canny_edges


def same(pixel, sample, edges):
    steps = max(abs(s - p) for p, s in zip(pixel, sample, strict=True))
    path = [
        tuple(
            math.floor(p + Fraction((s - p) * step, steps) + Fraction(1, 2))
            for p, s in zip(pixel, sample, strict=True)
        )
        for step in range(steps + 1)
    ]
    slips_between = any(
        y != next_y and x != next_x and edges[y, next_x] and edges[next_y, x]
        for (y, x), (next_y, next_x) in pairwise(path)
    )
    return not slips_between and not any(edges[point] for point in path)


def equation(pixel, color, grid, edges):
    """The paper's filling for one pixel, or None where the paper is silent."""
    first = grid.factor // 2 - 1
    samples = {
        (i * grid.factor + first, j * grid.factor + first): z
        for (i, j), z in np.ndenumerate(grid.z)
        if z > 0
    }
    if pixel in samples:
        return samples[pixel]
    nearest = sorted(samples, key=lambda sample: round(math.dist(sample, pixel) ** 2))[:4]
    nearest = [
        s for s in nearest if math.dist(s, pixel) <= 2.5 * grid.factor and same(pixel, s, edges)
    ]
    weights = [
        math.exp(-np.mean((color[pixel].astype(float) - color[s]) ** 2) / (2 * 3**2))
        for s in nearest
    ]
    return np.average([samples[s] for s in nearest], weights=weights) if nearest else None


@given(seed=st.integers(0, 10**6), factor=st.sampled_from([2, 4, 8]))
def test_filling_follows_the_equation(seed, factor):
    rng = np.random.default_rng(seed)
    color = rng.integers(100, 115, (24, 24, 3), np.uint8)
    z = rng.uniform(50, 90, (24 // factor,) * 2).astype(np.float32)
    z[rng.random(z.shape) < 0.1] = np.nan
    grid, edges = RegularGrid(z, factor, (24, 24)), rng.random((24, 24)) < rng.uniform(0.01, 0.2)
    depth, smooth, mask = (
        fill(color, grid, edges, edges.astype(np.float32)),
        grid.enlarged(),
        edge_mask(edges, factor),
    )
    for pixel in np.ndindex(24, 24):
        if not mask[pixel] and smooth[pixel] > 0:
            assert depth[pixel] == smooth[pixel]
        elif (expected := equation(pixel, color, grid, edges)) is not None:
            assert depth[pixel] == pytest.approx(expected, rel=1e-5)
        else:
            assert depth[pixel] in z or np.isnan(depth[pixel])


@pytest.mark.parametrize(
    ("edge_pixels", "blocked"),
    [
        ([(5, 5)], (0, 0)),
        ([(5, 6), (6, 5)], (0, 0)),
        ([(5, 8), (6, 9)], (0, 1)),
        ([(5, 6)], None),
    ],
    ids=["on the path", "falling diagonal", "rising diagonal", "only beside the path"],
)
def test_each_way_of_meeting_an_edge(edge_pixels, blocked):
    z = np.float32([[10, 20], [40, 80]])  # at rows and columns 3 and 11
    edges = np.zeros((16, 16), bool)
    edges[tuple(np.transpose(edge_pixels))] = True
    depth = fill(
        np.zeros((16, 16, 3), np.uint8),
        RegularGrid(z, 8, (16, 16)),
        edges,
        edges.astype(np.float32),
    )
    assert depth[7, 7] == pytest.approx((z.sum() - z[blocked]) / 3 if blocked else z.mean())


def test_bicubic_is_opencvs():
    grid = np.random.default_rng(0).random((6, 7), np.float32)
    ours = bicubic(grid, (np.arange(24) - 1.5) / 4, (np.arange(28) - 1.5) / 4)
    assert ours == pytest.approx(
        cv2.resize(grid, (28, 24), interpolation=cv2.INTER_CUBIC), abs=1e-5
    )


def test_canny_marks_the_upper_left_side_of_a_step():
    levels = np.zeros((8, 8), np.float32)
    levels[:, 4:] = 9
    assert np.array_equal(np.nonzero(canny_edges(levels))[1], [3] * 8)


@pytest.mark.parametrize("ratio", [1, 3, 8, 16])
def test_paper_method_works_on_a_rig(ratio):
    rig, scene = make_rig(ratio), [Panel(2.0), Panel(1.0, (200, 60, 50), x=(-0.2, 0.2))]
    color, depth = photograph(scene, rig)
    depth[::5, ::7] = 0
    result = Upsampler(method="paper")(color, depth, rig)
    truth, seen, _ = ground_truth(scene, rig, result.camera)
    assert (np.abs(result.depth - truth) < 0.02)[seen].mean() > 0.85
    assert np.nanmin(result.depth) > 0.8
