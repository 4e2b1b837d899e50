"""Concordance lines: a context, shortened to what stands near its verb and the verb's particle."""

from typing import NotRequired, TypedDict

import pyarrow as pa

LINE_COLUMNS = ["text", "start", "end", "particle_start", "particle_end", "corpus", "document"]
_SIDE = 70  # characters on each side of the verb, and between it and its particle


class Line(TypedDict):
    """A context, cut at its verb. A side is one piece of text, or three with a separated particle in the middle."""

    left: list[str]
    word: str
    right: list[str]
    corpus: str
    document: str
    context_id: NotRequired[str]  # as text, which JavaScript does not round


def lines_of(contexts: pa.RecordBatch | pa.Table) -> list[Line]:
    """Return a line for each of the contexts, which have the `LINE_COLUMNS`."""
    columns = [contexts[name].to_pylist() for name in LINE_COLUMNS]
    return list(map(_line, *columns))


def lines_with_ids(contexts: pa.RecordBatch | pa.Table) -> list[Line]:
    """Return the lines of some contexts, each with the id by which it can be moved."""
    ids = contexts["context_id"].to_pylist()
    return [{**line, "context_id": str(number)} for line, number in zip(lines_of(contexts), ids, strict=True)]


def _line(
    text: str, start: int, end: int, particle_start: int | None, particle_end: int, corpus: str, document: str
) -> Line:
    if particle_start is None:
        left = [_ending(text[:start])]
        right = [_beginning(text[end:])]
    elif particle_start < start:
        particle = text[particle_start:particle_end]
        left = [_ending(text[:particle_start]), particle, _both_ends(text[particle_end:start])]
        right = [_beginning(text[end:])]
    else:
        particle = text[particle_start:particle_end]
        left = [_ending(text[:start])]
        right = [_both_ends(text[end:particle_start]), particle, _beginning(text[particle_end:])]
    return {"left": left, "word": text[start:end], "right": right, "corpus": corpus, "document": document}


def _ending(text: str, most: int = _SIDE) -> str:
    """Return at most the last `most` characters of a text, cut at a space where there is one."""
    if len(text) <= most:
        return text
    space = text.find(" ", -most)
    return "…" + (text[space:] if space >= 0 else text[-most:])


def _beginning(text: str, most: int = _SIDE) -> str:
    """Return at most the first `most` characters of a text, cut at a space where there is one."""
    if len(text) <= most:
        return text
    space = text.rfind(" ", 1, most)
    return (text[: space + 1] if space >= 0 else text[:most]) + "…"


def _both_ends(text: str) -> str:
    """Return a text, without its middle if it is long."""
    if len(text) <= _SIDE:
        return text
    return _beginning(text, _SIDE // 2) + _ending(text, _SIDE // 2).removeprefix("…")
