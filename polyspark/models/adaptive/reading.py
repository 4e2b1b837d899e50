"""What `adaptive` stores for a context. None of it depends on the targets or on any other context."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from typing_extensions import override

from polyspark.config.settings import Config
from polyspark.encoding.readers import Flags, Reader
from polyspark.languages.table import language_of
from polyspark.models.adaptive.pattern import masked, plain
from polyspark.models.adaptive.words import dictionary_version, verbs_among, whole_words
from polyspark.store.fingerprint import fingerprint
from polyspark.store.records import EncoderUse

if TYPE_CHECKING:
    from polyspark.encoding.checkpoint import Checkpoint
    from polyspark.encoding.encoder import Encoder
    from polyspark.models.adaptive.head import Head

_VERSION = 1
_SUBSTITUTES = 200
_LEAST_COSINE = 0.999  # only the order of the substitutes matters, so the last layer may be in int8 too


@dataclass(frozen=True)
class SubstituteReader(Reader):
    """Reads each context as it stands and beside a mask, and keeps the words that could stand in either place."""

    checkpoint: Checkpoint
    link: str
    language: str
    only_verbs: bool  # whether the substitutes are drawn from verbs alone
    device: str
    precision: str

    @classmethod
    def of(cls, config: Config, checkpoint: Checkpoint) -> SubstituteReader:
        """Return the reader for a run's settings."""
        language = language_of(config.language)
        link = language.or_even if config.adaptive.link is None else config.adaptive.link
        only_verbs = language.infinitive is not None and config.targets.pos == "verb"
        return cls(checkpoint, link, config.language, only_verbs, config.encoder.device, config.encoder.precision)

    @property
    @override
    def name(self) -> str:
        return "substitutes"

    @override
    def shelf(self, layer: int | None) -> str:
        return f"vectors/{self.name}-{fingerprint(self.identity(layer))}"

    @override
    def identity(self, layer: int | None) -> object:
        narrowed = [dictionary_version()] if self.only_verbs else []
        return _VERSION, self.checkpoint.identity, self.link, self.precision, *narrowed

    @override
    def use(self) -> EncoderUse:
        return _load(self)[0].use

    @override
    def read(self, contexts: pa.Table, layers: list[int], threads: int) -> tuple[Flags, dict[int, pa.Table]]:
        (encoder, head), depth = _load(self), self.checkpoint.depth
        texts, spans = zip(*(plain(*use) for use in _uses(contexts)), strict=True)
        # For BERT-base that is layer 8, which is best for similarity, layer 10 for classes, and the last.
        wanted = [round(depth * 2 / 3), round(depth * 5 / 6), depth]
        found = encoder.encode(texts, spans, sorted(set(wanted)), threads=threads)
        vector, class_vector, last = (found.layers[layer] for layer in wanted)
        columns: dict[str, NDArray[np.generic]] = {"vector": vector, "class_vector": class_vector.astype(np.float16)}
        columns["plain_pieces"], columns["plain_logits"] = head.best(last, _SUBSTITUTES)
        table = self.beside_mask(contexts.filter(found.encoded), threads)
        for name, values in columns.items():
            table = table.append_column(name, _column(values))
        return found.encoded, dict.fromkeys(layers, table)

    def beside_mask(self, contexts: pa.Table, threads: int) -> pa.Table:
        """Return each context's word form and the words for its mask, which is all that choosing a sense needs."""
        (encoder, head), depth, uses = _load(self), self.checkpoint.depth, _uses(contexts)
        asked = [masked(*use, self.link, head.mask) for use in uses]
        found = encoder.encode([text for text, _ in asked], [span for _, span in asked], [depth], threads=threads)
        pieces, logits = head.best(found.layers[depth], _SUBSTITUTES)
        forms = pa.array([text[start:end] for text, start, end in uses], pa.string())
        return pa.table({"form": forms, "masked_pieces": _column(pieces), "masked_logits": _column(logits)})


@lru_cache(maxsize=1)
def _load(reader: SubstituteReader) -> tuple[Encoder, Head]:
    from polyspark.encoding.encoder import Encoder
    from polyspark.models.adaptive.head import Head  # torch takes seconds to import

    checkpoint, device = reader.checkpoint, reader.device
    words = whole_words(checkpoint)
    head = Head(checkpoint, device, verbs_among(words, reader.language) if reader.only_verbs else words)
    encoder = Encoder(
        checkpoint.model,
        depth=checkpoint.depth,
        revision=checkpoint.revision,
        device=device,
        precision=reader.precision,
        least_cosine=_LEAST_COSINE,
    )
    return encoder, head


def _uses(contexts: pa.Table) -> list[tuple[str, int, int]]:
    return list(zip(*(contexts[name].to_pylist() for name in ("text", "start", "end")), strict=True))


def _column(rows: NDArray[np.generic]) -> pa.FixedSizeListArray:
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
