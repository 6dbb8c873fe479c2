"""Sixteen float32 values as one Numba value, so that a kernel works on a whole cell at a time.

LLVM does not vectorise loops this short by itself. Arithmetic, comparisons, `abs`, `min`, `max`
and `math.sqrt` work as on floats, and a plain number stands for itself in every lane. LLVM maps
the vectors onto whatever the processor has: AVX-512, AVX2 or NEON.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

LANES = 16
Lanes = Any  # for annotations; the type exists only inside compiled code


class _Vector(types.Type):
    def __init__(self, element: str) -> None:
        super().__init__(f"lanes({element})")


_floats, _flags = _Vector("float32"), _Vector("bool")
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        layout = _FLOATS if vector == _floats else ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, vector, layout)


@lower_cast(types.Number, _Vector)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    single = context.cast(builder, value, source, types.float32)
    first = builder.insert_element(_FLOATS(None), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _define(function: Any, arity: int, result: _Vector, emit: Callable[..., Any]) -> None:
    """Teaches Numba `function` for lanes, and for lanes mixed with numbers."""
    operand = _flags if function in (operator.and_, operator.or_) else _floats

    def infer(*given: Any) -> Any:
        fits = all(kind == operand or isinstance(kind, types.Number) for kind in given)
        return result if fits and operand in given else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values, signature.args, strict=True)
        return emit(builder, *(context.cast(builder, *value, operand) for value in given))

    typer = (lambda a: infer(a)) if arity == 1 else (lambda a, b: infer(a, b))
    type_callable(function)(lambda context: typer)
    mixes = [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]
    for kinds in [(_Vector,)] if arity == 1 else mixes:
        lower_builtin(function, *kinds)(lower)


def _instruction(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [a])

    return emit


for _name, _code in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), 2, _floats, _instruction(_code))
    _define(getattr(operator, f"i{_name}"), 2, _floats, _instruction(_code))
_define(operator.lt, 2, _flags, _comparison("<"))
_define(operator.gt, 2, _flags, _comparison(">"))
_define(operator.and_, 2, _flags, lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, 2, _flags, lambda builder, a, b: builder.or_(a, b))
_define(
    min, 2, _floats, lambda builder, a, b: builder.select(_comparison("<")(builder, a, b), a, b)
)
_define(
    max, 2, _floats, lambda builder, a, b: builder.select(_comparison(">")(builder, a, b), a, b)
)
_define(abs, 1, _floats, _llvm_function("fabs"))
_define(math.sqrt, 1, _floats, _llvm_function("sqrt"))


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """A number in every lane: the start of a sum."""
    return _floats(number), lambda context, builder, signature, values: context.cast(
        builder, values[0], signature.args[0], _floats
    )


@intrinsic
def where(typing: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(context.cast(builder, *v, _floats) for v in given))

    return _floats(flags, chosen, otherwise), emit


def _pointer(context: Any, builder: Any, signature: Any, values: Any, element: Any) -> Any:
    kind, index_kind = signature.args[:2]
    index = [
        context.cast(builder, part, part_kind, types.intp)
        for part, part_kind in zip(
            cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True
        )
    ]
    array = context.make_array(kind)(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, index, wraparound=False)
    return builder.bitcast(first, ir.VectorType(element, LANES).as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The 16 elements of a contiguous array that start at the tuple `index`.

    NumPy has no bfloat16, so int16 stands for it: the upper half of a float32.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_value_type(array.dtype)
        lanes = builder.load(_pointer(context, builder, signature, values, element), align=1)
        if array.dtype == types.int16:
            lanes = builder.shl(builder.zext(lanes, _INTEGERS), _INTEGERS([16] * LANES))
        return builder.bitcast(lanes, _FLOATS)

    if array.dtype in (types.float32, types.int16) and array.layout == "C":
        return _floats(array, index), emit
    return None


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of `load`; an int8 array takes the values rounded towards zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = context.cast(builder, values[2], signature.args[2], _floats)
        if array.dtype == types.int8:
            value = builder.fptosi(value, ir.VectorType(ir.IntType(8), LANES))
        builder.store(value, _pointer(context, builder, signature, values, value.type.element), 1)

    if array.dtype in (types.float32, types.int8) and array.layout == "C":
        return types.none(array, index, lanes), emit
    return None


@intrinsic
def store_square(typing: Any, image: Any, corner: Any, lanes: Any) -> Any:
    """Writes the lanes as 4x4 pixels of a contiguous float32 image."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = _pointer(context, builder, signature, values, ir.FloatType())
        shape = context.make_array(signature.args[0])(context, builder, values[0]).shape
        width = builder.extract_value(shape, 1)
        for row in range(4):
            places = ir.VectorType(ir.IntType(32), 4)(list(range(4 * row, 4 * row + 4)))
            part = builder.shuffle_vector(values[2], values[2], places)
            offset = builder.mul(width, width.type(4 * row))  # in bytes
            builder.store(
                part, cgutils.pointer_add(builder, first, offset, part.type.as_pointer()), 1
            )

    if image.dtype == types.float32 and image.layout == "C":
        return types.none(image, corner, lanes), emit
    return None


@intrinsic
def store_where(typing: Any, array: Any, index: Any, flags: Any, number: Any) -> Any:
    """Writes one whole number to the flagged ones of 16 elements of a contiguous int32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _pointer(context, builder, signature, values, ir.IntType(32))
        single = context.cast(builder, values[3], signature.args[3], types.int32)
        first = builder.insert_element(_INTEGERS(None), single, ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, _INTEGERS(None))
        builder.store(builder.select(values[2], spread, builder.load(pointer, align=1)), pointer, 1)

    if array.dtype == types.int32 and array.layout == "C":
        return types.none(array, index, flags, number), emit
    return None
