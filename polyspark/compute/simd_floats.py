"""Sixteen floats as one value in compiled code. LLVM fits them to the processor's registers.

Arrays are contiguous and addressed as if flat, and no bounds are checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel

from polyspark.compute.compiling import inlined, intrinsic, pointer_into, require_array

Lanes = Any
LANES = 16

_FLOATS, _INTEGERS, _BYTES = (ir.VectorType(each, LANES) for each in (ir.FloatType(), ir.IntType(32), ir.IntType(8)))
_FUSED = ("contract",)  # a product and a sum may become one instruction


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
extending.register_model(_LanesType)(lambda manager, kind: PrimitiveModel(manager, kind, _FLOATS))


def _shuffled(builder: Any, value: Any, sources: list[int]) -> Any:
    return builder.shuffle_vector(value, value, _INTEGERS(sources))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    return _shuffled(builder, builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0)), [0] * LANES)


def _step(build: Callable[..., Any], result: Any = _LANES) -> Callable[..., Any]:
    """For an intrinsic whose arguments are lanes, or numbers that are to fill all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(
            builder, *(_as_lanes(context, builder, *pair) for pair in zip(values, signature.args, strict=True))
        )

    return lambda *kinds: (result(*kinds), generate)


def _unary(build: Callable[..., Any], result: Any = _LANES) -> Any:
    return intrinsic(lambda _, a: _step(build, result)(a))


def _binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: _step(build)(a, b))


def _operator(function: Any, instruction: str) -> None:
    step = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSED))
    extending.overload(function)(lambda a, b: (lambda a, b: step(a, b)) if _LANES in (a, b) else None)


def _call(builder: Any, name: str, result: Any, value: Any) -> Any:
    return builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [_FLOATS]), name), [value]
    )


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _across(combine: Callable[..., Any]) -> Any:
    def build(builder: Any, value: Any) -> Any:
        for distance in (8, 4, 2, 1):
            value = combine(builder, value, _shuffled(builder, value, [lane ^ distance for lane in range(LANES)]))
        return builder.extract_element(value, ir.IntType(32)(0))

    return _unary(build, types.float32)


def _hadamard(builder: Any, value: Any) -> Any:
    for distance in (8, 4, 2, 1):
        signed = builder.fmul(value, _FLOATS([-1 if lane & distance else 1 for lane in range(LANES)]), flags=_FUSED)
        value = builder.fadd(
            signed, _shuffled(builder, value, [lane ^ distance for lane in range(LANES)]), flags=_FUSED
        )
    return value


def _power_of_two(builder: Any, whole: Any) -> Any:
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS(127))
    return builder.bitcast(builder.shl(exponent, _INTEGERS(23)), _FLOATS)


for _function, _instruction in [(operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")]:
    _operator(_function, _instruction)
_operator(operator.truediv, "fdiv")
spread = _unary(lambda builder, value: value)
absolute = _unary(lambda builder, value: _call(builder, "llvm.fabs.v16f32", _FLOATS, value))
rounded = _unary(lambda builder, value: _call(builder, "llvm.rint.v16f32", _FLOATS, value))
larger = _binary(_larger)
total, largest = _across(lambda builder, a, b: builder.fadd(a, b)), _across(_larger)
hadamard = _unary(_hadamard)  # orthogonal, but for making the lanes four times as long
power_of_two = _unary(_power_of_two)  # of whole numbers from -126 to 127


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """Read the sixteen floats from a position on."""
    require_array(array, types.float32)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(pointer_into(context, builder, array, values[0], values[1], _FLOATS), align=4)

    return _LANES(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Into floats or, if the lanes are whole numbers from 0 to 255, into bytes."""
    require_array(array, types.float32, types.uint8)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        content = (
            values[2] if array.dtype == types.float32 else builder.trunc(builder.fptosi(values[2], _INTEGERS), _BYTES)
        )
        builder.store(content, pointer_into(context, builder, array, values[0], values[1], content.type), align=1)

    return types.void(array, types.intp, _LANES), build


def fitted(function: Callable[[float], float], degree: int) -> tuple[float, ...]:
    """The coefficients, the highest first, of a polynomial that is close to the function from -1 to 1."""
    close = np.polynomial.Chebyshev.interpolate(np.vectorize(function), degree)
    return tuple(close.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


@inlined
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """Of odd degree. Odd and even powers are summed apart, so that neither sum waits for the other."""
    odd, even, square = spread(coefficients[0]), spread(coefficients[1]), x * x
    for at in range(2, len(coefficients), 2):
        odd, even = odd * square + coefficients[at], even * square + coefficients[at + 1]
    return odd * x + even
