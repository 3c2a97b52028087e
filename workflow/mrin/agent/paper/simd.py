"""Vectors of 16 floats for Numba, which compile to whatever vector instructions the processor has.

Numba vectorises plain loops by itself, but not a loop that prefetches memory.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16  # one cache line
_VECTOR, _INT = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)


class _Vector(types.Type):
    pass


vector = _Vector("vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of an index into the flattened, contiguous array. Bounds are not checked."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return vector(array, types.intp), lambda c, builder, s, args: builder.load(_address(c, builder, s, args), align=4)


@intrinsic
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to read a cache line. An index past the array's end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), ir.IntType(8).as_pointer())
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))  # read, keep, data

    return types.void(array, types.intp), emit


@intrinsic
def broadcast(_: Any, number: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))

    return vector(types.float32), emit


@intrinsic
def sqrt(_: Any, values: Any) -> Any:
    return vector(vector), lambda _c, builder, _s, args: _call(builder, f"llvm.sqrt.v{LANES}f32", _VECTOR, *args)


@intrinsic
def total(_: Any, values: Any) -> Any:
    """The sum of the lanes, in order."""
    name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(0)
    return types.float32(vector), lambda _c, builder, _s, args: _call(builder, name, zero.type, zero, *args)


def _define(operation: Callable, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:  # "contract" joins a product and a sum into one instruction
        return vector(vector, vector), lambda _c, b, _s, args: getattr(b, instruction)(*args, flags=["contract"])

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == vector else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
