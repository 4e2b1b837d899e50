"""Raw text, plain or in a column of JSON Lines or Parquet, which spaCy tags as it is read."""

import re
from collections.abc import Callable, Iterator

from typing_extensions import override

from polyspark.config.corpus import Corpus
from polyspark.config.settings import PartOfSpeech
from polyspark.corpus.formats.base import Source, Tool, UnreadableError
from polyspark.corpus.formats.converted import ConvertedFormat
from polyspark.corpus.formats.raw.passages import (
    is_parquet,
    layout_of,
    parquet_records,
    parquet_size,
    passages,
    stream_records,
)
from polyspark.corpus.formats.raw.tagger import find_tagger, tag_as_conllu

_BYTES_LOOKED_AT = 2000  # further on, raw text may quote anything


class Text(ConvertedFormat):
    """The format of text that has not been tagged."""

    suffixes = (".txt", ".text", ".jsonl", ".ndjson", ".parquet")
    settings = ("tagger", "text_column", "lines")
    longest_split = 256 << 10
    cost = 100  # less than the truth, so that tasks are not tiny
    is_slow_to_start = True
    scans_conllu = True

    @override
    def find_tool(self, corpus: Corpus, language: str) -> Tool:
        return find_tagger(corpus, language)

    @override
    def boundary_in(self, corpus: Corpus, name: str) -> re.Pattern[bytes] | None:
        return None if is_parquet(name) else layout_of(name, lines=corpus.lines).boundary

    @override
    def count_rows(self, location: str, name: str) -> tuple[int, int] | None:
        return parquet_size(location) if is_parquet(name) else None

    @override
    def check_start(self, corpus: Corpus, head: bytes, guess_format: Callable[[bytes], str | None]) -> None:
        if other := guess_format(head[:_BYTES_LOOKED_AT]):
            raise UnreadableError(f"not raw text; it looks like format: {other}")

    @override
    def conllu(self, source: Source) -> Iterator[str]:
        assert source.tool is not None
        corpus = source.corpus
        if is_parquet(source.name):
            records = parquet_records(source.location, corpus.text_column, source.start, source.end)
        else:
            layout = layout_of(source.name, lines=corpus.lines)
            records = stream_records(source.chunks, layout, corpus.text_column, source.location)
        return tag_as_conllu(source.tool, passages(records, lines=corpus.lines))

    @override
    def advice_on_tags(self, corpus: Corpus, pos: PartOfSpeech, target_tags: str) -> str:
        return "check language and tagger"


TEXT = Text()
