"""Python once for each distinct string, not once for each token."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class Memo(dict[str, int]):
    def __init__(self, function: Callable[[str], int]) -> None:
        self._function = function

    def __missing__(self, key: str) -> int:
        self[key] = value = self._function(key)
        return value

    def over(self, strings: pa.StringArray) -> NDArray[np.int64]:
        encoded = strings.dictionary_encode()
        values = np.fromiter(map(self.__getitem__, encoded.dictionary.to_pylist()), np.int64)
        return np.take(values, encoded.indices.to_numpy())


def tag_memo(*patterns: str) -> Memo:
    """Gives the number, from 1, of the first pattern that matches the whole tag; 0 if none does."""
    return Memo(lambda tag: next((n for n, pattern in enumerate(patterns, 1) if re.fullmatch(pattern, tag)), 0))
