"""What threads need to work together without Python: atomics, and functions by their address."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature as typing_signature
from numba.extending import intrinsic

_WORD = ir.IntType(64)
# From the arguments' address and a range of items, to whether one of them raised.
_TASK = ir.FunctionType(ir.IntType(1), [_WORD] * 3)

# Python's own locks are the one portable way to sleep until woken. These calls need no GIL.
acquire_lock = types.ExternalFunction("PyThread_acquire_lock", types.intc(types.intp, types.intc))
release_lock = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))
sleep_microseconds = types.ExternalFunction("usleep", types.intc(types.uintc))


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(first, [values[1]])


def _atomic(operation: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _element(context, builder, signature, values)
        return builder.atomic_rmw(operation, place, values[2], "seq_cst")

    return intrinsic(lambda typing, a, i, value: (types.int64(a, types.intp, types.int64), emit))


# Each takes an int64 array, an index and a value, and returns the element as it was before.
fetch_add, fetch_max, exchange = _atomic("add"), _atomic("max"), _atomic("xchg")


@intrinsic
def read(typing: Any, array: Any, index: Any) -> Any:
    """An element that other threads write."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_element(context, builder, signature, values), "seq_cst", 8)

    return types.int64(array, types.intp), emit


def shared_array(name: str, array: Any) -> Any:
    """Gives kernels a function that returns this int64 array, which must never be freed.

    They find it by its name, since a cached kernel cannot hold an address.
    """
    binding.add_symbol(name, array.ctypes.data)
    kind = types.Array(types.int64, array.ndim, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.module.globals.get(name) or ir.GlobalVariable(
            builder.module, ir.ArrayType(_WORD, array.size), name
        )
        shape, strides = (list(map(_WORD, numbers)) for numbers in (array.shape, array.strides))
        found = context.make_array(kind)(context, builder)
        data = builder.bitcast(first, _WORD.as_pointer())
        context.populate_array(
            found, data=data, shape=shape, strides=strides, itemsize=8, meminfo=None
        )
        return found._getvalue()

    return intrinsic(lambda typing: (typing_signature(kind), emit))


@intrinsic
def as_task(typing: Any, item: Any, arguments: Any) -> Any:
    """Two addresses, by which any thread can run `item(n, *arguments)` until this kernel ends."""
    kinds = typing.resolve_function_type(item, (types.intp, *arguments), {})
    compiled = item.dispatcher.get_compile_result(kinds)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = cgutils.alloca_once_value(builder, values[1])
        task = ir.Function(builder.module, _TASK, builder.module.get_unique_name("task"))
        task.linkage = "internal"
        inner, (address, start, stop) = ir.IRBuilder(task.append_basic_block()), task.args
        given = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(address, stored.type)))
        with cgutils.for_range(inner, stop, start) as loop:
            status, _ = context.call_internal_no_propagate(
                inner, compiled.fndesc, kinds, [loop.index, *given]
            )
            with cgutils.if_unlikely(inner, status.is_error):
                inner.ret(cgutils.true_bit)
        inner.ret(cgutils.false_bit)
        context.add_linking_libs([compiled.library])
        addresses = [builder.ptrtoint(pointer, _WORD) for pointer in (task, stored)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.int64, 2)(item, arguments), emit


@intrinsic
def run_task(typing: Any, function: Any, arguments: Any, start: Any, stop: Any) -> Any:
    """A range of the items of `as_task`. Returns whether one raised."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.inttoptr(values[0], _TASK.as_pointer()), values[1:])

    return types.boolean(types.int64, types.int64, types.int64, types.int64), emit
