"""Raw text, plain or in a column of a table, which spaCy tags as it is read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from typing_extensions import override

from polyspark.config.corpus import Corpus
from polyspark.config.settings import PartOfSpeech
from polyspark.corpus.formats.base import Format, Opening, Source, Tool
from polyspark.corpus.formats.converted import ConvertedFormat
from polyspark.corpus.formats.raw.layouts import Layout, find_layout, layout_by_name
from polyspark.corpus.formats.raw.passages import passages
from polyspark.corpus.formats.raw.records import boundary_of, parquet_size, read_records
from polyspark.corpus.formats.raw.tagger import find_tagger, tag_as_conllu


@dataclass(frozen=True)
class Text(ConvertedFormat):
    """The format of text that has not been tagged."""

    layout: Layout = Layout.PROSE
    boundary: re.Pattern[bytes] | None = None

    suffixes = (".txt", ".text", ".jsonl", ".ndjson", ".parquet")
    settings = ("tagger", "text_column", "lines")
    longest_split = 256 << 10
    cost = 100  # less than the truth, so that tasks are not tiny
    is_slow_to_start = True
    scans_conllu = True
    is_tagged_here = True

    @override
    def find_tool(self, corpus: Corpus, language: str) -> Tool:
        return find_tagger(corpus, language)

    @override
    def layout_of(self, opening: Opening) -> Format:
        layout = find_layout(opening)
        return replace(self, layout=layout, boundary=boundary_of(layout, lines=opening.corpus.lines))

    @override
    def count_rows(self, location: str, name: str) -> tuple[int, int] | None:
        return parquet_size(location) if layout_by_name(name) is Layout.PARQUET else None

    @override
    def conllu(self, source: Source) -> Iterator[str]:
        texts = passages(read_records(source, self.layout), lines=source.corpus.lines, language=source.language)
        return tag_as_conllu(source, texts)

    @override
    def advice_on_tags(self, corpus: Corpus, pos: PartOfSpeech, target_tags: str) -> str:
        return "check language and tagger"


TEXT = Text()
