"""The vector library against NumPy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numba import TypingError, njit

from edgesr_ros.core.runtime import lanes
from edgesr_ros.core.runtime.lanes import load, store, where
from edgesr_ros.core.runtime.parallel import elementwise

ANY = arrays(np.float32, 16, elements=st.floats(width=32) | st.sampled_from([0, 1, 2]))
MODERATE = arrays(np.float32, 16, elements=st.floats(-1000, 1000, width=32))
SEEDS = st.integers(0, 999).map(np.random.default_rng)
FLOATS, PLACES, BYTES = np.zeros(64, np.float32), np.zeros(16, np.int32), np.zeros((4, 4), np.uint8)


def arithmetic(a, b):
    return a + b, a - b, a * b, a / b, -a, abs(a), 2 - a, a * 0.5


def comparisons(a, b):
    return (
        a < b,
        a <= b,
        a > b,
        a >= b,
        a == b,
        a != b,
        ~(a < 1),
        (a > 0) & (b > 0),
        (a > 0) | (b < 1),
    )


_arithmetic, _comparisons = (njit(f, forceinline=True) for f in (arithmetic, comparisons))


@njit
def compute(a, b):
    numbers, flags = np.empty((9, 16), np.float32), np.empty((9, 16), np.float32)
    x, y = load(a, (0,)), load(b, (0,))
    for n, value in enumerate(_arithmetic(x, y)):
        store(numbers, (n, 0), value)
    store(numbers, (8, 0), math.sqrt(x))
    for n, flag in enumerate(_comparisons(x, y)):
        store(flags, (n, 0), where(flag, 1, 0))
    return numbers, flags


@given(ANY, ANY)
def test_arithmetic_and_comparisons_are_exact(a, b):
    numbers, flags = compute(a, b)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(numbers, [*arithmetic(a, b), np.sqrt(a)])
    np.testing.assert_array_equal(flags, comparisons(a, b))


@njit
def combine(a, b):
    x, y, out = load(a, (0,)), load(b, (0,)), np.empty((6, 16), np.float32)
    each = (
        min(x, y),
        max(x, y),
        lanes.fma(x, y, 3),
        lanes.spread(7),
        lanes.lanes_beside(x, y),
        lanes.lanes_below(x, y),
    )
    for n, value in enumerate(each):
        store(out, (n, 0), value)
    return out, lanes.summed(x), lanes.greatest(x), lanes.any_lane(x > y), lanes.first_lane(x > y)


@given(MODERATE, MODERATE)
def test_extremes_neighbours_and_reductions(a, b):
    out, total, greatest, is_any, first = combine(a, b)
    cells = a.reshape(4, 4), b.reshape(4, 4)
    beside, below = np.hstack(cells)[:, 1:5].ravel(), np.vstack(cells)[1:5].ravel()
    expected = np.minimum(a, b), np.maximum(a, b), a * b + 3, np.full(16, 7), beside, below
    np.testing.assert_allclose(out, expected, rtol=1e-6, atol=1e-6)
    assert total == pytest.approx(a.sum(dtype=float), abs=2e-3)
    assert (greatest, is_any, first) == (a.max(), (a > b).any(), np.append(a > b, True).argmax())


@njit
def move(a, places):
    fixed, small, out = np.empty(16, np.int16), np.empty(16, np.int8), lanes.aligned((2, 16))
    x, marked = load(a, (0,)), places.copy()
    store(fixed, (0,), x)
    store(small, (0,), x / 8)
    store(out, (0, 0), load(fixed, (0,)))
    store(out, (1, 0), lanes.gather(a, places, (0,)))
    lanes.store_where(marked, (0,), x > 0, 99)
    return out, small, marked


@given(MODERATE, arrays(np.int32, 16, elements=st.integers(-2, 15)))
def test_loads_stores_and_gathers(a, places):
    out, small, marked = move(a, places)
    assert out.ctypes.data % 64 == 0
    np.testing.assert_array_equal(out[0], np.rint(a * 256).clip(-32767, 32767) / 256)
    np.testing.assert_array_equal(out[1], np.where(places < 0, 0, a[places]))
    np.testing.assert_array_equal(small, np.trunc(a / 8))
    np.testing.assert_array_equal(marked, np.where(a > 0, 99, places))


@njit
def move_pixels(image, plane, places):
    square, pixels = np.zeros((6, 7), np.float32), np.empty((3, 48), np.uint8)
    lanes.store_square(square, (1, 2), lanes.load_square(image, (2, 3, 1)))
    rows, columns, picked = load(places, (0, 0)), load(places, (1, 0)), np.empty(16, np.float32)
    pairs = lanes.pick_color_pairs(image, rows, columns)
    lanes.store_pixels(pixels, (0, 0), lanes.pick_color(image, rows, columns))
    lanes.store_pixels(pixels, (1, 0), pairs[:3])
    lanes.store_pixels(pixels, (2, 0), pairs[3:])
    store(picked, (0,), lanes.pick(plane, rows, columns))
    return square, pixels, picked


@given(SEEDS)
def test_squares_and_pixels(rng):
    image, places = rng.integers(0, 256, (6, 7, 3), np.uint8), rng.uniform(-2, 9, (2, 16))
    places[:, 0], places[:, 1] = np.nan, np.inf
    square, pixels, picked = move_pixels(image, image[..., 0].astype("f4"), places.astype("f4"))
    np.testing.assert_array_equal(square, np.pad(image[2:6, 3:7, 1], ((1, 1), (2, 1))))
    row, column = np.nan_to_num(places).clip(0, [[5], [6]]).astype(int)
    flat, at = np.pad(image.reshape(-1, 3), ((0, 1), (0, 0))), 7 * row + column
    np.testing.assert_array_equal(pixels.reshape(3, 16, 3), flat[[at, at, at + 1]])
    np.testing.assert_array_equal(picked, image[row, column, 0])


@njit
def apply_functions(square, image, stride):
    out = np.empty((3, 16), np.float32)
    store(out, (0, 0), lanes.exp(load(square, (0, 0))))
    store(out, (1, 0), lanes.log(load(square, (1, 0))))
    store(out, (2, 0), lanes.load_every(image, (0, 1), stride))
    lanes.transpose(square)
    return out


@given(SEEDS, st.integers(1, 5), st.integers(2, 90))
def test_functions_and_rearrangements(rng, stride, width):
    square, image = lanes.aligned((16, 16)), rng.random((2, width), np.float32)
    square[:] = rng.uniform(-4, 4, (16, 16))
    square[1] = 10 ** (3 * square[1])
    before = square.copy()
    exps, logs, every = apply_functions(square, image, stride)
    np.testing.assert_allclose(exps, np.exp(before[0]), rtol=1e-3)
    np.testing.assert_allclose(logs, np.log(before[1]), atol=2e-5)
    np.testing.assert_array_equal(every, np.pad(image[0], (0, 90))[1::stride][:16])
    np.testing.assert_array_equal(square, before.T)


@elementwise(np.float32, bool, np.int8)
def blend(x, larger, is_chosen, small, gain):
    return lanes.where(is_chosen, gain * x, larger), x > small, -small


@given(SEEDS, st.integers(1, 5), st.integers(1, 40))
def test_an_elementwise_function_takes_rows_of_any_length(rng, rows, columns):
    x, larger = (rng.standard_normal((rows + n, columns + n), np.float32) for n in (0, 3))
    is_chosen, small = rng.random(x.shape) < 0.5, rng.integers(-2, 3, x.shape, np.int8)
    expected = np.where(is_chosen, 2 * x, larger[:-3, :-3]), x > small, -small
    np.testing.assert_array_equal(blend(x, larger, is_chosen, small, 2), expected)


@given(st.integers(1, 3), st.integers(1, 9), st.integers(1, 40), st.integers(1, 20))
def test_a_rim_is_zero_whatever_the_memory_held(channels, rows, columns, rim):
    lanes.rimmed(channels, rows, columns, rim).fill(7)
    image = lanes.rimmed(channels, rows, columns, rim)
    image[:, rim:-rim, rim:-rim] = 0
    assert image.shape[1] == rows + 2 * rim and not image.any()


@pytest.mark.parametrize(
    ("use", "given_arrays"),
    [
        (lambda a: lanes.summed(load(a, (0,))), [FLOATS.astype(float)]),
        (lambda a: lanes.summed(load(a, (0,))), [FLOATS[::2]]),
        (lambda a: store(a, (0,), 1), [PLACES]),
        (lambda a, b: lanes.summed(lanes.gather(a, b, (0,))), [FLOATS.astype(float), PLACES]),
        (lambda a, b: lanes.summed(lanes.gather(a, b, (0,))), [FLOATS, PLACES.astype(np.int64)]),
        (lambda a: lanes.summed(lanes.pick_color(a, load(a, (0,)), load(a, (0,)))[0]), [FLOATS]),
        (lambda a: lanes.summed(lanes.load_row(a, (0,))), [FLOATS[::2]]),
        (
            lambda a: lanes.store_pixels(a, (0,), (load(a, (0,)), load(a, (0,)), load(a, (0,)))),
            [FLOATS],
        ),
        (lambda a: lanes.summed(lanes.load_square(a, (0, 0))), [BYTES.astype(np.uint16)]),
        (lambda a: lanes.any_lane(load(a, (0,))), [FLOATS]),
    ],
)
def test_what_would_be_misread_does_not_compile(use, given_arrays):
    with pytest.raises(TypingError):
        njit(use)(*given_arrays)
