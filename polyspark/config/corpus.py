"""The settings of one corpus."""

import codecs
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, field_validator, model_validator

from polyspark.config.section import AnyCase, Location, Pattern, Section
from polyspark.errors import without_credentials

Format = Literal["conllu", "bnc", "vertical", "text"]
TagSet = Literal["stts", "penn", "treetagger", "claws", "upos"]
_FORMAT_SETTINGS = {
    "vertical": ("columns", "tagset", "verb_tags", "noun_tags", "target_tags"),
    "text": ("tagger", "text_column", "lines"),
}


def _column_name(name: str) -> str:
    return {"id": "index", "relation": "deprel", "rel": "deprel", "dep": "deprel"}.get(name.lower(), name.lower())


class Corpus(Section):
    name: str
    path: Location
    format: Annotated[Format, AnyCase]
    encoding: str = "utf-8"
    columns: list[Annotated[str, AfterValidator(_column_name)]] = ["word", "pos", "lemma"]
    tagset: Annotated[TagSet | None, AnyCase] = None
    verb_tags: Pattern | None = None
    noun_tags: Pattern | None = None
    target_tags: Pattern | None = None
    tagger: str | None = None  # None: spaCy's small pipeline for the language
    text_column: str = "text"
    lines: bool = False  # whether every line break ends a sentence

    @model_validator(mode="before")
    @classmethod
    def _name_after_path(cls, data: Any) -> Any:
        if isinstance(data, dict) and "name" not in data:
            path = without_credentials(str(data.get("path")))
            parts = [part for part in re.split(r"[/\\]", path) if part and "*" not in part]
            return {**data, "name": parts[-1] if parts else "corpus"}
        return data

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            return codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(str(error)) from error

    @model_validator(mode="after")
    def _check_format_settings(self) -> Self:
        for format, keys in _FORMAT_SETTINGS.items():
            given = [key for key in keys if getattr(self, key) != Corpus.model_fields[key].default]
            if given and self.format != format:
                raise ValueError(f"{', '.join(given)} can be set only for format: {format}")
        for column in ("word", "pos", "lemma"):
            if self.columns.count(column) != 1:
                raise ValueError(f"columns must name {column!r} exactly once, but are {self.columns}")
        return self
