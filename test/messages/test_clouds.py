"""PointCloud2 and DisparityImage, as drivers fill them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import START, cloud, disparity

from edgesr_ros import InputError
from edgesr_ros.messages.clouds import point_times
from edgesr_ros.messages.images import decode_depth

POINTS = np.random.default_rng(0).uniform(1, 9, (4, 6, 3)).astype(np.float32)
SECONDS = np.linspace(0, 0.1, 24).reshape(4, 6)
XYZ = {axis: (4 * n, "<f4") for n, axis in enumerate("xyz")}


@given(
    st.permutations(["x", "y", "z", "ring"]),
    st.lists(st.integers(0, 5), min_size=5, max_size=5),
    st.sampled_from(["<f4", ">f4", "<f8"]),
    st.integers(0, 7),
)
def test_fields_may_lie_in_any_order_and_at_any_offset(names, gaps, kind, padding):
    offsets = np.cumsum(np.add(gaps, 8)) - 8
    fields = {name: (int(at), kind) for name, at in zip(names, offsets[:4], strict=True)}
    message = cloud(POINTS, step=int(offsets[-1]), fields=fields, padding=padding, ring=7)
    np.testing.assert_array_equal(decode_depth(message), POINTS)


@pytest.mark.parametrize("row_step", [0, 12, 10**6])
def test_a_wrong_row_step_does_no_harm_to_packed_points(row_step):
    np.testing.assert_array_equal(decode_depth(replace(cloud(POINTS), row_step=row_step)), POINTS)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (cloud(POINTS, fields={"x": (0, "<f4"), "y": (4, "<f4")}), "needs x, y and z"),
        (cloud(POINTS, fields=XYZ | {"z": (8, "<u2")}), "FLOAT32"),
        (replace(cloud(POINTS), data=np.zeros(287, np.uint8)), "287 bytes, but 6x4 points"),
        (replace(cloud(POINTS), point_step=10), "beyond its point_step"),
        (replace(cloud(POINTS), width=2**31), "the limit is"),
        (disparity(POINTS[..., 0], 500, 0), "f times t is 0"),
    ],
    ids=range(6),
)
def test_a_bad_message_is_refused(message, cause):
    with pytest.raises(InputError, match=cause):
        decode_depth(message)


@pytest.mark.parametrize(
    ("name", "kind", "values", "expected"),
    [
        ("t", "<u4", 1e9 * SECONDS, SECONDS),
        ("time", "<f4", SECONDS - 0.1, SECONDS - 0.1),
        ("timestamp", "<f8", START + 1e9 * SECONDS, SECONDS),
        ("timestamp", "<f8", START / 1e9 + SECONDS - 0.1, SECONDS - 0.1),
        ("timestamp", "<f8", 5000 + SECONDS, SECONDS),
    ],
    ids=["ouster", "velodyne", "livox", "robosense", "hesai on its own clock"],
)
def test_each_drivers_times(name, kind, values, expected):
    points, values = POINTS.copy(), values.copy()
    points[1, 1], values[1, 1] = 0, 0  # a slot without a return may keep no time
    times = point_times(cloud(points, fields=XYZ | {name: (13, kind)}, **{name: values}))
    assert times[points.any(2)] == pytest.approx(expected[points.any(2)], abs=1e-5)


@pytest.mark.parametrize("values", [0, np.nan, 3e10 * SECONDS])
def test_times_that_no_sweep_has_are_not_used(values):
    assert point_times(cloud(POINTS, fields=XYZ | {"time": (12, "<f4")}, time=values)) is None


@pytest.mark.parametrize(
    ("values", "t", "least"),
    [
        ([50, 25, -1, -1, 0], 0.1, 0),
        ([50, 25, 7, np.nan, np.inf], 0.1, 8),
        ([-50, -25, np.nan, -np.inf, np.inf], 0.1, 2),
        ([-50, -25, np.nan, -np.inf, np.inf], -0.1, -99),
    ],
    ids=["stereo_image_proc", "below the range", "zed 5.2", "zed 5.3"],
)
def test_disparity_becomes_depth(values, t, least):
    depth = decode_depth(disparity(np.array([values]), 500, t, least=least))
    np.testing.assert_allclose(depth, [[1, 2, np.nan, np.nan, np.nan]], rtol=1e-6)


def test_holes_alone_and_what_lies_outside_the_window_give_no_depth():
    assert np.isnan(decode_depth(disparity(np.full((3, 3), -1), 500, 0.1))).all()
    depth = decode_depth(disparity(np.full((3, 3), 9), 500, 0.1, window=(1, 0, 1, 2)))
    assert np.argwhere(depth > 0).tolist() == [[0, 1], [1, 1]]
