"""Moves lanes from and to images. Nothing checks the bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from edgesr_ros.core.runtime.lanes.arithmetic import (
    FLOAT_LANES,
    FLOATS,
    INTEGERS,
    LANES,
    broadcast,
    limited,
)
from edgesr_ros.core.runtime.lanes.memory import holds, lanes_at, load_each, places_of


@intrinsic
def load_square(typing: Any, image: Any, corner: Any) -> Any:
    """4x4 pixels of a contiguous uint8 image: grey, or RGB with the channel as a third index."""
    channels = 3 if image.ndim == 3 else 1

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = lanes_at(context, builder, signature.args, values, ir.IntType(8))
        shape = context.make_array(image)(context, builder, values[0]).shape
        width, length = builder.extract_value(shape, 1), 3 * channels + 1
        kind = ir.VectorType(ir.IntType(8), length).as_pointer()
        offsets = [builder.mul(width, width.type(channels * row)) for row in range(4)]
        rows = [
            builder.load(cgutils.pointer_add(builder, first, n, kind), align=1) for n in offsets
        ]
        picks = [row * length + n * channels for row in range(2) for n in range(4)]
        order = ir.VectorType(ir.IntType(32), 8)(picks)
        halves = [builder.shuffle_vector(*rows[n : n + 2], order) for n in (0, 2)]
        return builder.uitofp(builder.shuffle_vector(*halves, INTEGERS(list(range(LANES)))), FLOATS)

    if holds(image, types.uint8):
        return FLOAT_LANES(image, corner), emit
    return None


@intrinsic
def store_square(typing: Any, image: Any, corner: Any, lanes: Any) -> Any:
    """Writes the lanes as 4x4 pixels of a contiguous float32 image."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = lanes_at(context, builder, signature.args, values, ir.FloatType())
        shape = context.make_array(signature.args[0])(context, builder, values[0]).shape
        width = builder.extract_value(shape, 1)
        for row in range(4):
            places = ir.VectorType(ir.IntType(32), 4)(list(range(4 * row, 4 * row + 4)))
            part = builder.shuffle_vector(values[2], values[2], places)
            offset = builder.mul(width, width.type(4 * row))  # in bytes
            builder.store(
                part, cgutils.pointer_add(builder, first, offset, part.type.as_pointer()), 1
            )

    if holds(image, types.float32) and lanes == FLOAT_LANES:
        return types.none(image, corner, lanes), emit
    return None


def _channels_at(builder: Any, image: Any, at: Any, count: int) -> list[Any]:
    """Lanes of the `count` bytes, up to six, from each place on. Past the image they are 0.

    Whole words are read, so an image of under eight bytes must lie in a block of at least that.
    """
    size, whole = builder.trunc(image.nitems, INTEGERS.element), ir.IntType(32 if count < 5 else 64)
    last = broadcast(builder, builder.sub(size, size.type(whole.width // 8)))
    start = limited(builder, builder.select(builder.icmp_signed("<", at, last), at, last), ">", 0)
    found = load_each(builder, image.data, start, whole)
    early = builder.shl(builder.sub(at, start), INTEGERS([3] * LANES))
    found = builder.lshr(found, builder.zext(early, found.type))
    parts = (builder.lshr(found, found.type([8 * n] * LANES)) for n in range(0, count, 4))
    loaded = [builder.trunc(part, INTEGERS) for part in parts]
    moved = (builder.lshr(loaded[n // 4], INTEGERS([n % 4 * 8] * LANES)) for n in range(count))
    return [builder.sitofp(builder.and_(x, INTEGERS([255] * LANES)), FLOATS) for x in moved]


def _picker(count: int) -> Any:
    def pick(typing: Any, image: Any, rows: Any, columns: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            at = builder.mul(places_of(context, builder, image, values), INTEGERS([3] * LANES))
            array = context.make_array(image)(context, builder, values[0])
            channels = _channels_at(builder, array, at, count)
            return context.make_tuple(builder, signature.return_type, channels)

        if holds(image, types.uint8) and image.ndim == 3:
            return types.UniTuple(FLOAT_LANES, count)(image, FLOAT_LANES, FLOAT_LANES), emit
        return None

    return intrinsic(pick)


# As `pick`, of an RGB image: three lanes; and three more, of the pixels to their right.
pick_color, pick_color_pairs = _picker(3), _picker(6)


@intrinsic
def store_pixels(typing: Any, image: Any, index: Any, rgb: Any) -> Any:
    """Writes three lanes, rounded down, as 16 RGB pixels of a uint8 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        words, byte = INTEGERS(None), ir.IntType(8)
        for n, channel in enumerate(cgutils.unpack_tuple(builder, values[2])):
            moved = builder.shl(builder.fptosi(channel, INTEGERS), INTEGERS([8 * n] * LANES))
            words = builder.or_(words, moved)
        padded = builder.bitcast(words, ir.VectorType(byte, 4 * LANES))
        order = ir.VectorType(ir.IntType(32), 3 * LANES)([n for n in range(4 * LANES) if n % 4 < 3])
        packed = builder.shuffle_vector(padded, padded, order)
        first = lanes_at(context, builder, signature.args, values, byte)
        builder.store(packed, builder.bitcast(first, packed.type.as_pointer()), align=1)

    if holds(image, types.uint8) and rgb == types.UniTuple(FLOAT_LANES, 3):
        return types.none(image, index, rgb), emit
    return None
