"""Steps over many bytes at once, for which numba has no words of its own. LLVM fits them to the processor.

None checks its bounds, so every array that they touch has SLACK bytes of room behind its end.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from polyspark.compute.compiling import intrinsic, pointer_into, require_array

Bytes = NDArray[np.uint8]

SLACK = 64
SHORT = 16  # most words fit


def with_slack(*parts: bytes | memoryview) -> Bytes:
    """The parts joined. Newlines lie behind them, so that a search for one ends."""
    return np.frombuffer(b"".join([*parts, b"\n" * SLACK]), np.uint8)[:-SLACK]


def room_for(size: int) -> Bytes:
    return np.empty(size + SLACK, np.uint8)


def _load(context: Any, builder: Any, array_type: Any, array: Any, at: Any, lanes: int) -> Any:
    require_array(array_type, types.uint8)
    return builder.load(
        pointer_into(context, builder, array_type, array, at, ir.VectorType(ir.IntType(8), lanes)), align=1
    )


def _equal_lanes(builder: Any, left: Any, right: Any) -> Any:
    bits = builder.bitcast(builder.icmp_unsigned("==", left, right), ir.IntType(left.type.count))
    return builder.zext(bits, ir.IntType(64))


def _matcher(lanes: int) -> Any:
    @intrinsic
    def matches(_: Any, data: Any, at: Any, byte: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            found = _load(context, builder, data, values[0], values[1], lanes)
            first = builder.insert_element(found, values[2], ir.IntType(32)(0))
            wanted = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))
            return _equal_lanes(builder, found, wanted)

        return types.int64(data, types.intp, types.uint8), build

    return matches


# (data, at, byte): bit i says whether data[at + i] is the byte.
matches, short_matches = _matcher(SLACK), _matcher(SHORT)


@intrinsic
def short_agreement(_: Any, left: Any, left_at: Any, right: Any, right_at: Any) -> Any:
    """Bit i says whether the two agree i bytes on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        ours = _load(context, builder, left, values[0], values[1], SHORT)
        return _equal_lanes(builder, ours, _load(context, builder, right, values[2], values[3], SHORT))

    return types.int64(left, types.intp, right, types.intp), build


@intrinsic
def short_copy(_: Any, data: Any, start: Any, out: Any, at: Any) -> Any:
    require_array(out, types.uint8)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        content = _load(context, builder, data, values[0], values[1], SHORT)
        builder.store(content, pointer_into(context, builder, out, values[2], values[3], content.type), align=1)

    return types.void(data, types.intp, out, types.intp), build


@intrinsic
def eight_bytes(_: Any, data: Any, at: Any) -> Any:
    require_array(data, types.uint8)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(pointer_into(context, builder, data, values[0], values[1], ir.IntType(64)), align=1)

    return types.uint64(data, types.intp), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Its position; 64 if none is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), build
