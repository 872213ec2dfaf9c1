"""Short float32 vectors that kernels hold in SIMD registers.

Numba does not vectorise a loop of 8 or 16 steps well, and nearly all of our inner loops are that
short: the folds of a solver, the hidden units of a network. Here one row of a matrix is a single
value, with `+ - * /` and a few functions. LLVM maps it to whatever the processor has.

Pass `as_lanes(matrix)` to a kernel. The row width is then part of the argument's type, so each
width compiles to its own straight-line code.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from aftertaste._core.arrays import Array, Floats
from aftertaste._core.jit import FAST_MATH

_CACHE_LINE = 64


def aligned_zeros(rows: int, width: int) -> Floats:
    """A float32 matrix that starts on a cache line, so that no row straddles two."""
    raw = np.zeros(rows * width + _CACHE_LINE, np.float32)
    skip = -raw.ctypes.data % _CACHE_LINE // raw.itemsize
    return raw[skip : skip + rows * width].reshape(rows, width)


def aligned_copy(matrix: Array) -> Floats:
    copy = aligned_zeros(*matrix.shape)
    copy[:] = matrix
    return copy


def as_lanes(matrix: Floats) -> Array:
    """View a C-ordered float32 matrix as one value a row, for `load` and `store`."""
    if matrix.dtype != np.float32:
        raise TypeError(f"lanes are float32, not {matrix.dtype}")
    return matrix.view(_row_dtype(matrix.shape[1]))[:, 0]


@functools.cache
def _row_dtype(width: int) -> np.dtype[Any]:
    return np.dtype([("lanes", np.float32, (width,))])


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Lanes{width}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.width))


def _row_type(block: Any) -> _Lanes:
    return _Lanes(block.dtype.size // 4)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    block_type, index_type = signature.args[:2]
    block = context.make_array(block_type)(context, builder, args[0])
    index = context.cast(builder, args[1], index_type, types.intp)
    pointer = cgutils.get_item_pointer(
        context, builder, block_type, block, [index], boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(pointer, context.get_value_type(_row_type(block_type)).as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, value_type: Any, lanes: _Lanes) -> Any:
    """`value` itself if it is a vector, or a vector with that number in every lane."""
    if isinstance(value_type, _Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), None)
    number = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), lanes.width), None)
    return builder.shuffle_vector(first, blank, lane_zero)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    full_name = f"llvm.{name}.v{args[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, args, fastmath=FAST_MATH)


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    operation: Callable[..., Any] = intrinsic(typer)
    return operation


@_operation
def load(_: Any, block: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _row_type(block)(block, row), generate


@_operation
def store(_: Any, block: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _broadcast(context, builder, args[2], value, _row_type(block))
        builder.store(vector, _address(context, builder, signature, args), align=4)

    return types.void(block, row, value), generate


@_operation
def prefetch(_: Any, block: Any, row: Any) -> Any:
    """Start bringing a row into the cache, for a `load` that is a few steps away."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        start = builder.bitcast(_address(context, builder, signature, args), byte)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, block.dtype.size, _CACHE_LINE):
            # For reading, into every level of the cache, as data.
            builder.call(function, [builder.gep(start, [word(offset)]), word(0), word(3), word(1)])

    return types.void(block, row), generate


@_operation
def zero(_: Any, block: Any) -> Any:
    """A vector of zeros as wide as the rows of `block`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return _row_type(block)(block), generate


@_operation
def total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), args[0])

    return types.float32(vector), generate


@_operation
def lane(_: Any, vector: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(args[0], context.cast(builder, args[1], index, types.intp))

    return types.float32(vector, index), generate


@_operation
def sqrt(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "sqrt", args[0].type, args[0])

    return vector(vector), generate


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """An operation on two vectors, or on a vector and a number."""

    def typer(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _Lanes) else right

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = _broadcast(context, builder, args[0], left, lanes)
            return build(builder, first, _broadcast(context, builder, args[1], right, lanes))

        return lanes(left, right), generate

    return _operation(typer)


maximum = _lanewise(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered(">", a, b), a, b))
minimum = _lanewise(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered("<", a, b), a, b))
greater = _lanewise(lambda ir_, a, b: ir_.uitofp(ir_.fcmp_ordered(">", a, b), a.type))
"""1 in the lanes where the first is greater, and 0 in the others."""


def _define_operator(instruction: str, *symbols: Any) -> None:
    operation = _lanewise(lambda ir_, a, b: getattr(ir_, instruction)(a, b, flags=FAST_MATH))

    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, _Lanes) or isinstance(right, _Lanes):
            return lambda left, right: operation(left, right)
        return None

    for symbol in symbols:
        overload(symbol, strict=False)(choose)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)
