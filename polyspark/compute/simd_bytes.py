"""Searching, comparing and copying many bytes at once, for loops that numba compiles.

A search returns a mask with a bit for each byte, and `lowest_bit` finds the first match in it. The operations are numba
intrinsics, which `simd_floats` explains. LLVM fits them to the processor.

None checks its bounds, so every array that they touch needs SLACK bytes of room behind its end. Make such arrays with
`with_slack` or `room_for`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from polyspark.compute.compiling import intrinsic, pointer_into, require_array

Bytes = NDArray[np.uint8]

SLACK = 64  # the most bytes that one operation touches
SHORT = 16  # the bytes that the `short_` operations touch; most words fit


def with_slack(*parts: bytes | memoryview) -> Bytes:
    """Return the parts joined into one array. Newlines lie in the slack behind it, so that a search for one ends."""
    return np.frombuffer(b"".join([*parts, b"\n" * SLACK]), np.uint8)[:-SLACK]


def room_for(size: int) -> Bytes:
    """Return an uninitialised array with room for `size` bytes and the slack."""
    return np.empty(size + SLACK, np.uint8)


def _emit_load(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> Any:
    """Emit the reading of `count` bytes as one vector."""
    require_array(array_type, types.uint8)
    vector_type = ir.VectorType(ir.IntType(8), count)
    return builder.load(pointer_into(context, builder, array_type, array, at, vector_type), align=1)


def _emit_equal_bits(builder: Any, left: Any, right: Any) -> Any:
    """Emit the comparison of two vectors of bytes, as an integer whose bit i says whether their bytes i are equal."""
    bits = builder.bitcast(builder.icmp_unsigned("==", left, right), ir.IntType(left.type.count))
    return builder.zext(bits, ir.IntType(64))


def _byte_search(data_type: Any, count: int) -> Any:
    """Return the signature and the code generator of an intrinsic that looks for one byte among `count`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, at, byte = values
        found = _emit_load(context, builder, data_type, data, at, count)
        # LLVM's way to fill a vector: put the byte first, and shuffle with a mask of zeros.
        byte_first = builder.insert_element(found, byte, ir.IntType(32)(0))
        wanted = builder.shuffle_vector(byte_first, byte_first, ir.VectorType(ir.IntType(32), count)(None))
        return _emit_equal_bits(builder, found, wanted)

    return types.int64(data_type, types.intp, types.uint8), generate


@intrinsic
def matches(_: Any, data: Any, at: Any, byte: Any) -> Any:
    """Return a mask of 64 bits, of which bit i says whether `data[at + i]` is the byte."""
    return _byte_search(data, SLACK)


@intrinsic
def short_matches(_: Any, data: Any, at: Any, byte: Any) -> Any:
    """Return a mask of SHORT bits, of which bit i says whether `data[at + i]` is the byte."""
    return _byte_search(data, SHORT)


@intrinsic
def short_agreement(_: Any, left: Any, left_at: Any, right: Any, right_at: Any) -> Any:
    """Return a mask of SHORT bits, of which bit i says whether `left[left_at + i] == right[right_at + i]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left_bytes = _emit_load(context, builder, left, values[0], values[1], SHORT)
        right_bytes = _emit_load(context, builder, right, values[2], values[3], SHORT)
        return _emit_equal_bits(builder, left_bytes, right_bytes)

    return types.int64(left, types.intp, right, types.intp), generate


@intrinsic
def short_copy(_: Any, data: Any, start: Any, out: Any, at: Any) -> Any:
    """Copy SHORT bytes from `data[start:]` to `out[at:]`."""
    require_array(out, types.uint8)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        content = _emit_load(context, builder, data, values[0], values[1], SHORT)
        builder.store(content, pointer_into(context, builder, out, values[2], values[3], content.type), align=1)

    return types.void(data, types.intp, out, types.intp), generate


@intrinsic
def eight_bytes(_: Any, data: Any, at: Any) -> Any:
    """Return the eight bytes from a position on, as one unsigned integer in the processor's byte order."""
    require_array(data, types.uint8)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(pointer_into(context, builder, data, values[0], values[1], ir.IntType(64)), align=1)

    return types.uint64(data, types.intp), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Return the position of a mask's lowest set bit, which is that of the first match; 64 if none is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_zero_undefined = ir.IntType(1)(0)
        return builder.cttz(values[0], is_zero_undefined)

    return types.int64(types.int64), generate
