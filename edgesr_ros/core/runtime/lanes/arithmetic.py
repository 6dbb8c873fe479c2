"""The lanes' type, and what can be computed with it."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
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
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
Lanes = Any  # for annotations; the type exists only inside compiled code


class _Vector(types.Type):
    def __init__(self, element: str) -> None:
        super().__init__(f"lanes({element})")


FLOAT_LANES, FLAGS = _Vector("float32"), _Vector("bool")
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        layout = FLOATS if vector == FLOAT_LANES else ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, vector, layout)


def are_numbers(*kinds: Any) -> bool:
    """Whether each is lanes of floats, or a real number that can stand for them."""
    return all(k == FLOAT_LANES or isinstance(k, types.Integer | types.Float) for k in kinds)


def broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(
        ir.VectorType(scalar.type, LANES)(None), scalar, ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, first, INTEGERS(None))


def limited(builder: Any, value: Any, symbol: str, limit: int) -> Any:
    """Integer lanes, with `limit` where they are not on the `symbol` side of it."""
    bound = value.type([limit] * LANES)
    return builder.select(builder.icmp_signed(symbol, value, bound), value, bound)


@lower_cast(types.Number, _Vector)
def _cast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return broadcast(builder, context.cast(builder, value, source, types.float32))


def _define(function: Any, arity: int, result: _Vector, emit: Callable[..., Any]) -> None:
    """Teaches Numba `function` for lanes, and for lanes mixed with numbers."""
    operand = FLAGS if function in (operator.and_, operator.or_, operator.invert) else FLOAT_LANES

    def infer(*given: Any) -> Any:
        fits = set(given) == {FLAGS} if operand == FLAGS else are_numbers(*given)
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


def extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(FLOATS, [FLOATS] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, operands)

    return emit


for _name, _code in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), 2, FLOAT_LANES, _instruction(_code))
    _define(getattr(operator, f"i{_name}"), 2, FLOAT_LANES, _instruction(_code))
for _name, _code in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")):
    _define(getattr(operator, _name), 2, FLAGS, _comparison(_code))
_define(operator.ne, 2, FLAGS, lambda builder, a, b: builder.fcmp_unordered("!=", a, b))
_define(operator.and_, 2, FLAGS, _instruction("and_"))
_define(operator.or_, 2, FLAGS, _instruction("or_"))
_define(operator.invert, 1, FLAGS, lambda builder, a: builder.not_(a))
_define(operator.neg, 1, FLOAT_LANES, lambda builder, a: builder.fneg(a))
_define(min, 2, FLOAT_LANES, extreme("<"))
_define(max, 2, FLOAT_LANES, extreme(">"))
_define(abs, 1, FLOAT_LANES, llvm_function("fabs"))
_define(math.floor, 1, FLOAT_LANES, llvm_function("floor"))
_define(math.sqrt, 1, FLOAT_LANES, llvm_function("sqrt"))


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """A number in every lane: the start of a sum."""
    return FLOAT_LANES(number), lambda context, builder, signature, values: context.cast(
        builder, values[0], signature.args[0], FLOAT_LANES
    )


@intrinsic
def where(typing: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(context.cast(builder, *v, FLOAT_LANES) for v in given))

    fits = flags == FLAGS and are_numbers(chosen, otherwise)
    return (FLOAT_LANES(flags, chosen, otherwise), emit) if fits else None


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in one step. Left to fastmath, which sums are fused would vary between builds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values, signature.args, strict=True)
        return llvm_function("fmuladd")(
            builder, *(context.cast(builder, *v, FLOAT_LANES) for v in given)
        )

    return (FLOAT_LANES(a, b, c), emit) if are_numbers(a, b, c) else None


@intrinsic
def any_lane(typing: Any, flags: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], bits), bits(0))

    return (types.boolean(flags), emit) if flags == FLAGS else None


@intrinsic
def first_lane(typing: Any, flags: Any) -> Any:
    """The first flagged lane, or 16."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.cttz(builder.bitcast(values[0], ir.IntType(LANES)), cgutils.false_bit)
        return builder.zext(first, ir.IntType(32))

    return (types.int32(flags), emit) if flags == FLAGS else None


@intrinsic
def lane(typing: Any, lanes: Any, n: Any) -> Any:
    """The nth one's number."""
    kinds = types.float32(FLOAT_LANES, types.int32)
    return kinds, lambda context, builder, signature, values: builder.extract_element(*values)


@intrinsic
def binary_parts(typing: Any, lanes: Any) -> Any:
    """The mantissa, from 1 to 2, and the exponent of positive numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits, one = builder.bitcast(values[0], INTEGERS), INTEGERS([127 << 23] * LANES)
        mantissa = builder.or_(builder.and_(bits, INTEGERS([(1 << 23) - 1] * LANES)), one)
        exponent = builder.ashr(builder.sub(bits, one), INTEGERS([23] * LANES))
        parts = builder.bitcast(mantissa, FLOATS), builder.sitofp(exponent, FLOATS)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(FLOAT_LANES, 2)(FLOAT_LANES), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        for apart in 8, 4, 2, 1:
            order = INTEGERS([lane ^ apart for lane in range(LANES)])
            lanes = combine(builder, lanes, builder.shuffle_vector(lanes, lanes, order))
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return intrinsic(lambda typing, lanes: (types.float32(FLOAT_LANES), emit))


def _rearrangement(order: list[int]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.shuffle_vector(*values, INTEGERS(order))

    return intrinsic(lambda typing, a, b: (FLOAT_LANES(FLOAT_LANES, FLOAT_LANES), emit))


summed, greatest = _reduction(_instruction("fadd")), _reduction(extreme(">"))
# Each pixel's right or lower neighbour, given its 4x4 cell and the next cell that way.
lanes_beside = _rearrangement([n + 1 if n % 4 < 3 else n + 13 for n in range(LANES)])
lanes_below = _rearrangement([n + 4 for n in range(LANES)])
# Every second of 32 values; and the first halves of two lanes, by turns.
evens, odds = (_rearrangement(list(range(first, 2 * LANES, 2))) for first in (0, 1))
interleaved = _rearrangement([n // 2 + n % 2 * LANES for n in range(LANES)])
