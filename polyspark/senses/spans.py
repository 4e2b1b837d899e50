"""Takes the texts and offsets that a program passes, in whatever types its tables hold them."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from polyspark.errors import PolysparkError


def plain_value(value: Any) -> Any:
    """Return a cell of an Arrow, pandas or Polars column as Python's own, with None for any kind of missing value."""
    value = value.as_py() if hasattr(value, "as_py") else value
    is_missing = type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, Real) and value != value)
    return None if is_missing else value


def plain_list(values: Any, what: str) -> list[Any]:
    """Return any column as a list of Python's own values. `what` names it in an error."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise PolysparkError(f"{what} must be a list or a column, not {values!r:.60}")
    return list(map(plain_value, values))


def checked_span(text: Any, start: Any, end: Any) -> tuple[str, int, int]:
    """Return a text with its offsets as integers. A whole float will do, as a column with gaps holds those."""
    if not isinstance(text, str):
        raise PolysparkError(f"a text must be a string, not {text!r:.60}")
    for offset in (start, end):
        if not isinstance(offset, Real) or not float(offset).is_integer():
            raise PolysparkError(f"an offset must be a whole number, not {offset!r:.60}, for {text[:80]!r}")
    return text, int(start), int(end)
