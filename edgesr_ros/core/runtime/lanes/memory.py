"""Moves lanes from and to arrays. Other dtypes and layouts do not compile; bounds go unchecked."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature as typing_signature
from numba.extending import intrinsic

from edgesr_ros.core.arrays import Floats
from edgesr_ros.core.runtime.jit import kernel, signed, unsigned
from edgesr_ros.core.runtime.lanes.arithmetic import (
    FLAGS,
    FLOAT_LANES,
    FLOATS,
    INTEGERS,
    LANES,
    are_numbers,
    broadcast,
    extreme,
    limited,
    llvm_function,
)

FIXED_STEP = 1 / 256  # int16 arrays hold fixed-point numbers: multiples of this, which saturate


@kernel
def aligned(shape: tuple[int, ...]) -> Floats:
    """An empty array that starts on a cache line; lanes that straddle two cost double."""
    size = 1
    for length in shape:
        size *= length
    memory = np.empty(size + LANES, np.float32)
    start = -signed(memory.ctypes.data // 4) % LANES
    return memory[start : start + size].reshape(shape)


@kernel
def rimmed(channels: int, rows: int, columns: int, rim: int) -> Floats:
    """An image in a rim of zeros, so that no window leaves it. Write its rows in whole lanes."""
    inner = columns + -columns % LANES
    image = aligned((channels, rows + 2 * rim, inner + 2 * rim))
    flat, stride = image.reshape(channels, -1), image.shape[2]
    for channel in flat:
        channel[: rim * stride + rim] = 0
        for end in range((rim + 1) * stride - rim, (rim + rows) * stride, stride):
            for n in range(end, end + 2 * rim):
                channel[unsigned(n)] = 0
        channel[(rim + rows) * stride :] = 0
    return image


def stack_allocator(*shape: int) -> Any:
    """Gives kernels a function that makes a scratch array of `shape` lanes, valid until they end.

    Its strides are constants and nothing else overlaps it, so LLVM addresses it cheaply.
    """
    kind = types.Array(types.float32, len(shape) + 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = cgutils.alloca_once(builder, ir.ArrayType(FLOATS, math.prod(shape)))
        array, model = (
            context.make_array(kind)(context, builder),
            np.empty((*shape, LANES), np.float32),
        )
        lengths, strides = ([cgutils.intp_t(n) for n in ns] for ns in (model.shape, model.strides))
        data = builder.bitcast(memory, array.data.type)
        context.populate_array(
            array, data=data, shape=lengths, strides=strides, itemsize=model.itemsize, meminfo=None
        )
        return array._getvalue()

    return intrinsic(lambda typing: (typing_signature(kind), emit))


def holds(array: Any, *dtypes: Any) -> bool:
    """Whether a Numba type is that of a contiguous array of one of the dtypes."""
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in dtypes


def lanes_at(context: Any, builder: Any, kinds: Any, values: Any, element: Any) -> Any:
    kind, index_kind = kinds[:2]
    index = [
        context.cast(builder, part, part_kind, types.intp)
        for part, part_kind in zip(
            cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True
        )
    ]
    array = context.make_array(kind)(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, index, wraparound=False)
    return builder.bitcast(first, ir.VectorType(element, LANES).as_pointer())


def load_each(builder: Any, first: Any, places: Any, element: Any) -> Any:
    """An element from each of 16 places after `first`; a negative place counts as 0."""
    lanes, places = ir.VectorType(element, LANES)(None), limited(builder, places, ">", 0)
    for lane in map(ir.IntType(32), range(LANES)):
        place = builder.zext(builder.extract_element(places, lane), cgutils.intp_t)
        pointer = builder.bitcast(builder.gep(first, [place]), element.as_pointer())
        lanes = builder.insert_element(lanes, builder.load(pointer, align=1), lane)
    return lanes


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The 16 elements of a contiguous array that start at the tuple `index`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_value_type(array.dtype)
        lanes = builder.load(lanes_at(context, builder, signature.args, values, element), align=1)
        if array.dtype == types.int16:
            return builder.fmul(builder.sitofp(lanes, FLOATS), FLOATS([FIXED_STEP] * LANES))
        return lanes

    if holds(array, types.float32, types.int16) and len(index) == array.ndim:
        return FLOAT_LANES(array, index), emit
    return None


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of `load`; an int8 array takes the values rounded towards zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = context.cast(builder, values[2], signature.args[2], FLOAT_LANES)
        if array.dtype == types.int8:
            value = builder.fptosi(value, ir.VectorType(ir.IntType(8), LANES))
        if array.dtype == types.int16:
            value = builder.fmul(value, FLOATS([1 / FIXED_STEP] * LANES))
            value = extreme("<")(builder, value, FLOATS([32767.0] * LANES))
            value = extreme(">")(builder, value, FLOATS([-32767.0] * LANES))
            value = llvm_function("rint")(builder, value)
            value = builder.fptosi(value, ir.VectorType(ir.IntType(16), LANES))
        builder.store(
            value, lanes_at(context, builder, signature.args, values, value.type.element), 1
        )

    fits = holds(array, types.float32, types.int8, types.int16) and are_numbers(lanes)
    if fits and len(index) == array.ndim:
        return types.none(array, index, lanes), emit
    return None


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Asks for an element ahead of its use. The tuple `index` may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = lanes_at(context, builder, signature.args, values, ir.IntType(8))
        # For reading, into every level of the cache, as data.
        given = builder.bitcast(first, cgutils.voidptr_t), *map(ir.IntType(32), (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [given[0].type], kind), given
        )

    return types.none(array, index), emit


@intrinsic
def gather(typing: Any, source: Any, places: Any, index: Any) -> Any:
    """`source` at the 16 `places` from the tuple `index` on, or 0 at a negative place."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = context.make_array(source)(context, builder, values[0]).data
        at = lanes_at(context, builder, signature.args[1:], values[1:], ir.IntType(32))
        at = builder.load(at, align=4)
        lanes = load_each(builder, first, at, ir.FloatType())
        return builder.select(builder.icmp_signed("<", at, INTEGERS(None)), FLOATS(None), lanes)

    if holds(source, types.float32) and holds(places, types.int32):
        return FLOAT_LANES(source, places, index), emit
    return None


def places_of(context: Any, builder: Any, kind: Any, values: Any) -> Any:
    """The flat index of the image's nearest pixel to each row and column, which round down."""
    shape, place = context.make_array(kind)(context, builder, values[0]).shape, INTEGERS(None)
    for axis in range(2):
        length = broadcast(
            builder, builder.trunc(builder.extract_value(shape, axis), ir.IntType(32))
        )
        last = builder.sitofp(builder.sub(length, INTEGERS([1] * LANES)), FLOATS)
        inside = extreme("<")(builder, extreme(">")(builder, values[1 + axis], FLOATS(None)), last)
        place = builder.add(builder.mul(place, length), builder.fptosi(inside, INTEGERS))
    return place


@intrinsic
def pick(typing: Any, image: Any, rows: Any, columns: Any) -> Any:
    """A float32 image at 16 places, rounded down; beyond it, or at NaN, its border."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = context.make_array(image)(context, builder, values[0]).data
        return load_each(builder, first, places_of(context, builder, image, values), ir.FloatType())

    return (
        (FLOAT_LANES(image, FLOAT_LANES, FLOAT_LANES), emit)
        if holds(image, types.float32)
        else None
    )


@intrinsic
def store_where(typing: Any, array: Any, index: Any, flags: Any, number: Any) -> Any:
    """Writes one whole number to the flagged ones of 16 elements of a contiguous int32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = lanes_at(context, builder, signature.args, values, ir.IntType(32))
        spread = broadcast(
            builder, context.cast(builder, values[3], signature.args[3], types.int32)
        )
        # Unless LLVM loses track of the pointer, it uses a masked store, which is slow on AMD's.
        same = builder.asm(
            ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0", [pointer], False
        )
        builder.store(builder.select(values[2], spread, builder.load(same, align=1)), pointer, 1)

    if holds(array, types.int32) and flags == FLAGS and isinstance(number, types.Integer):
        return types.none(array, index, flags, number), emit
    return None
