"""How this package's inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import extending

Function = TypeVar("Function", bound=Callable[..., Any])

# Its stub keeps the first argument, which callers do not give.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


def pointer_into(context: Any, builder: Any, array_type: Any, array: Any, at: Any, to: Any) -> Any:
    """For an intrinsic: the address of a contiguous array's entry, as that of a value of the LLVM type `to`."""
    start = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [at]), to.as_pointer())


def compiled(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL so that threads scale."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """For a helper called once a token, where a call would cost more than its body."""
    return cast(Function, numba.njit(cache=True, nogil=True, forceinline=True)(function))


def compiled_in_place(function: Function) -> Function:
    """For a loop that allocates nothing, and so can do without counting references to its arrays."""
    return cast(Function, numba.njit(cache=True, nogil=True, _nrt=False)(function))  # type: ignore[call-overload]


def compiled_sums(function: Function) -> Function:
    """For loops over vectors: sums may be reordered, which vectorises them. One machine still repeats itself."""
    return cast(
        Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    )
