"""Lanes from and to arrays whose rows are no whole number of lanes long."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from edgesr_ros.core.runtime.lanes.arithmetic import (
    FLAGS,
    FLOAT_LANES,
    FLOATS,
    INTEGERS,
    LANES,
    broadcast,
)
from edgesr_ros.core.runtime.lanes.memory import holds, lanes_at

_DTYPES = types.float32, types.boolean, types.int8, types.uint8
_BYTES = ir.VectorType(ir.IntType(8), LANES)


def _access(context: Any, builder: Any, kinds: Any, values: Any, whole: Any, single: Any) -> None:
    """`whole(pointer)` where a row has 16 elements left; else `single(pointer, lane)` for each."""
    element = context.get_data_type(kinds[0].dtype)
    first = lanes_at(context, builder, kinds, values, element)
    shape = context.make_array(kinds[0])(context, builder, values[0]).shape
    column = cgutils.unpack_tuple(builder, values[1])[-1]
    column = context.cast(builder, column, kinds[1][-1], types.intp)
    left = builder.sub(builder.extract_value(shape, kinds[0].ndim - 1), column)
    with builder.if_else(builder.icmp_signed(">=", left, left.type(LANES)), True) as (fits, ends):
        with fits:
            whole(first)
        with ends, cgutils.for_range(builder, left) as lane:
            pointer = builder.gep(builder.bitcast(first, element.as_pointer()), [lane.index])
            single(pointer, broadcast(builder, builder.trunc(lane.index, INTEGERS.element)))


def _emit_load(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    dtype = kinds[0].dtype
    lanes = cgutils.alloca_once_value(builder, (FLOATS if dtype == types.float32 else _BYTES)(None))

    def single(pointer: Any, lane: Any) -> None:
        is_own = builder.icmp_signed("==", lane, INTEGERS(list(range(LANES))))
        value = broadcast(builder, builder.load(pointer))
        builder.store(builder.select(is_own, value, builder.load(lanes)), lanes)

    def whole(pointer: Any) -> None:
        builder.store(builder.load(pointer, align=1), lanes)

    _access(context, builder, kinds, values, whole, single)
    found = builder.load(lanes)
    if dtype == types.boolean:
        return builder.icmp_unsigned("!=", found, _BYTES(None))
    if dtype == types.float32:
        return found
    return (builder.sitofp if dtype.signed else builder.uitofp)(found, FLOATS)


def _emit_store(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    if kinds[2] == FLAGS:
        lanes = builder.zext(values[2], _BYTES)
    else:
        lanes = context.cast(builder, values[2], kinds[2], FLOAT_LANES)
        if kinds[0].dtype != types.float32:
            lanes = builder.trunc(builder.fptosi(lanes, INTEGERS), _BYTES)

    def single(pointer: Any, lane: Any) -> None:
        index = builder.extract_element(lane, INTEGERS.element(0))
        builder.store(builder.extract_element(lanes, index), pointer)

    _access(context, builder, kinds, values, lambda at: builder.store(lanes, at, 1), single)


def _loaded(kind: Any) -> Any:
    if not isinstance(kind, types.Array):
        return kind
    return FLAGS if kind.dtype == types.boolean else FLOAT_LANES


@intrinsic
def load_row(typing: Any, array: Any, index: Any) -> Any:
    """As `load`, with 0 past the row's end. A mask gives flags."""
    if not holds(array, *_DTYPES):
        return None
    return _loaded(array)(array, index), lambda c, b, s, values: _emit_load(c, b, s.args, values)


@intrinsic
def store_row(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """As `store`, up to the row's end. A mask takes flags."""
    if not holds(array, *_DTYPES):
        return None
    return types.none(array, index, lanes), lambda c, b, s, v: _emit_store(c, b, s.args, v)


@intrinsic
def load_rows(typing: Any, given: Any, index: Any) -> Any:
    """The tuple, with `load_row` of each array in it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = [
            _emit_load(context, builder, (kind, index), (x, values[1]))
            if isinstance(kind, types.Array)
            else x
            for kind, x in zip(given, cgutils.unpack_tuple(builder, values[0]), strict=True)
        ]
        return context.make_tuple(builder, signature.return_type, loaded)

    if all(holds(kind, *_DTYPES) for kind in given if isinstance(kind, types.Array)):
        return types.Tuple([_loaded(kind) for kind in given])(given, index), emit
    return None


@intrinsic
def store_rows(typing: Any, arrays: Any, index: Any, lanes: Any) -> Any:
    """`store_row` for a tuple of arrays and one of lanes, or for one array's tuple and lanes."""
    is_tuple = isinstance(lanes, types.BaseTuple)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        targets = cgutils.unpack_tuple(builder, values[0])
        results = cgutils.unpack_tuple(builder, values[2]) if is_tuple else values[2:]
        for kind, array, lanes_kind, result in zip(
            arrays, targets, lanes if is_tuple else [lanes], results, strict=True
        ):
            _emit_store(context, builder, (kind, index, lanes_kind), (array, values[1], result))

    return types.none(arrays, index, lanes), emit
