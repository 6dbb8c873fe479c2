"""A tile of a network's layer in integers, as a Numba intrinsic.

One instruction does 64 products of bytes (AVX-512 VNNI), 32 (AVX-VNNI) or 16 (ARM's dot product),
and half as many or fewer of 16 bits. The sums are exact, so all processors give one result. They
must stay in registers, which Numba's own loops cannot promise.
"""

from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from edgesr_ros.core.runtime.lanes.arithmetic import FLOATS, INTEGERS, LANES, broadcast
from edgesr_ros.core.runtime.lanes.memory import holds

_TRIPLE, _PROCESSOR, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
_IS_X86 = _TRIPLE.startswith("x86")


class Operands(NamedTuple):
    """How this processor wants the numbers that it multiplies."""

    inputs: Any  # the dtype
    weights: Any
    group: int  # neighbouring inputs that go into a sum at once


def _has_arm_dot_product() -> bool:
    """LLVM does not list it among the features, but uses it if the processor has it."""
    squares = binding.parse_assembly("""
        declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
        define i32 @squares(<16 x i8> %bytes) {
            %wide = sext <16 x i8> %bytes to <16 x i32>
            %each = mul <16 x i32> %wide, %wide
            %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %each)
            ret i32 %sum
        }""")
    machine = binding.Target.from_triple(_TRIPLE).create_target_machine(_PROCESSOR, _FEATURES)
    return "sdot" in machine.emit_assembly(squares)


def _dot_product() -> tuple[str, int] | None:
    """LLVM's name for the instruction that multiplies bytes, and its lanes."""
    if not _IS_X86:
        return ("llvm.aarch64.neon.sdot.v4i32.v16i8", 4) if _has_arm_dot_product() else None
    if "+avx512vnni" in _FEATURES:
        return "llvm.x86.avx512.vpdpbusd.512", 16
    return ("llvm.x86.avx512.vpdpbusd.256", 8) if "+avxvnni" in _FEATURES else None


def _tile_shape() -> tuple[int, int]:
    """Nodes by vectors of channels: as many sums as leave registers for the factors."""
    if "+avx512bw" in _FEATURES:
        return 8, 2
    if "+avx2" in _FEATURES:
        return 6, 1
    return 2 if _IS_X86 else 4, 1  # SSE has 16 registers of four sums, and NEON 32


_DOT_PRODUCT = _dot_product()
SHORTS = Operands(np.int16, np.int16, 2 if _IS_X86 else 1)
# Without such an instruction, bytes are multiplied quickest as 16 bits.
BYTES = Operands(np.uint8 if _IS_X86 else np.int8, np.int8, 4) if _DOT_PRODUCT else SHORTS
TILE_ROWS, TILE_VECTORS = _tile_shape()


def _add_shorts(builder: Any, total: Any, weights: Any, inputs: Any) -> Any:
    """LLVM knows this pattern, on every processor."""
    group = SHORTS.group
    wide = ir.VectorType(ir.IntType(32), group * LANES)
    products = builder.mul(builder.sext(weights, wide), builder.sext(inputs, wide))
    members = (INTEGERS(list(range(first, group * LANES, group))) for first in range(group))
    more = reduce(builder.add, (builder.shuffle_vector(products, products, i) for i in members))
    return builder.add(total, more)


def _add_bytes(builder: Any, total: Any, weights: Any, inputs: Any) -> Any:
    assert _DOT_PRODUCT
    name, lanes = _DOT_PRODUCT
    sums = ir.VectorType(ir.IntType(32), lanes)
    factors = sums if _IS_X86 else ir.VectorType(ir.IntType(8), 4 * lanes)
    kind = ir.FunctionType(sums, [sums, factors, factors])
    function, parts = cgutils.get_or_insert_function(builder.module, kind, name), []
    for first in range(0, LANES, lanes):
        words = (builder.bitcast(x, INTEGERS) for x in (total, inputs, weights))
        cut = (builder.shuffle_vector(x, x, sums(list(range(first, first + lanes)))) for x in words)
        parts.append(builder.call(function, list(map(builder.bitcast, cut, kind.args))))
    while len(parts) > 1:
        count = 2 * parts[0].type.count
        order = ir.VectorType(ir.IntType(32), count)(list(range(count)))
        parts = [*parts[2:], builder.shuffle_vector(*parts[:2], order)]
    return parts[0]


def _tile(vectors: int) -> Any:
    def multiply(typing: Any, weights: Any, rows: Any, taps: Any, corner: Any, sums: Any) -> Any:
        """Fills `sums` from the node and the vector at `corner` on; the last node may repeat.

        A node's input is the `rows` that its row of `taps` names, side by side. `weights` are
        (vectors of channels, groups of inputs, 16, group), and `sums` (rows, vectors, 16) float32.
        """
        is_bytes = holds(weights, types.int8)
        group_size, add = (BYTES.group, _add_bytes) if is_bytes else (SHORTS.group, _add_shorts)
        factors = ir.VectorType(ir.IntType(weights.dtype.bitwidth), group_size * LANES)
        one_group = ir.IntType(weights.dtype.bitwidth * group_size)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            def at(array: Any, kind: Any, *index: Any) -> Any:
                shape = cgutils.unpack_tuple(builder, array.shape)
                index = (*index, *[number(0)] * (len(shape) - len(index)))
                pointer = cgutils.get_item_pointer2(
                    context, builder, array.data, shape, shape, "C", index
                )
                return builder.bitcast(pointer, kind.as_pointer())

            matrix, inputs, sources, results = (
                context.make_array(signature.args[n])(context, builder, values[n])
                for n in (0, 1, 2, 4)
            )
            (node, vector), number = cgutils.unpack_tuple(builder, values[3]), cgutils.intp_t
            count, tap_count = cgutils.unpack_tuple(builder, sources.shape)
            last = builder.sub(count, number(1))
            nodes = [builder.add(node, number(row)) for row in range(TILE_ROWS)]
            nodes = [builder.select(builder.icmp_signed("<", n, last), n, last) for n in nodes]
            places = list(product(range(TILE_ROWS), range(vectors)))
            totals = {place: cgutils.alloca_once_value(builder, INTEGERS(None)) for place in places}

            groups = builder.udiv(builder.extract_value(inputs.shape, 1), number(group_size))
            with cgutils.for_range(builder, tap_count) as tap:
                named = (builder.load(at(sources, INTEGERS.element, n, tap.index)) for n in nodes)
                starts = [at(inputs, one_group, builder.sext(row, number)) for row in named]
                skipped = builder.mul(tap.index, groups)
                columns = [
                    at(matrix, factors, builder.add(vector, number(n)), skipped)
                    for n in range(vectors)
                ]
                with cgutils.for_range(builder, groups) as group:
                    given, known = (
                        [builder.load(builder.gep(x, [group.index]), align=1) for x in pointers]
                        for pointers in (starts, columns)
                    )
                    for (i, j), total in totals.items():
                        spread = builder.bitcast(broadcast(builder, given[i]), factors)
                        builder.store(add(builder, builder.load(total), known[j], spread), total)
            for place, total in totals.items():
                result = builder.sitofp(builder.load(total), FLOATS)
                builder.store(result, at(results, FLOATS, *map(number, place)))

        operands = BYTES if is_bytes else SHORTS
        inputs_fit = holds(rows, getattr(types, np.dtype(operands.inputs).name))
        if inputs_fit and holds(weights, types.int8, types.int16) and holds(taps, types.int32):
            return types.none(weights, rows, taps, types.UniTuple(types.intp, 2), sums), emit
        return None

    return intrinsic(multiply)


multiply_tile, multiply_narrow_tile = _tile(TILE_VECTORS), _tile(1)
