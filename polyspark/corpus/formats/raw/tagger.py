"""Tags raw text with spaCy, and writes it as CoNLL-U for the usual reader."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from polyspark.config.corpus import Corpus
from polyspark.corpus.formats.base import Source, Tool
from polyspark.corpus.formats.raw.corrections import Corrector
from polyspark.corpus.formats.raw.prose import for_tagger
from polyspark.errors import PolysparkError
from polyspark.languages.table import language_of

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

_TEXTS_PER_BATCH = 64


def tag_as_conllu(source: Source, texts: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield CoNLL-U for each text, given with the name of its document. Texts have single spaces for white space."""
    tagger, current = source.tool, None
    assert tagger is not None
    corrector = _corrector(tagger, source.language, source.pos)
    prepared = ((for_tagger(text), (text, document)) for text, document in texts)
    for tagged, (text, document) in _load(tagger).pipe(prepared, as_tuples=True, batch_size=_TEXTS_PER_BATCH):
        if not (tagged.has_annotation("POS") and tagged.has_annotation("LEMMA")):
            raise PolysparkError(f"tagger: the pipeline {tagger.location} gives no parts of speech or no lemmas")
        heading = f"# newdoc id = {document}\n" if document != current else ""
        yield heading + _sentences(tagged, text, corrector)
        current = document


def find_tagger(corpus: Corpus, language: str) -> Tool:
    """Return the corpus's pipeline, a package or a folder, without importing spaCy, which takes seconds."""
    if find_spec("spacy") is None:
        raise PolysparkError(
            f"corpus {corpus.name}: raw text needs spaCy: install polyspark with its extra, as in pip install '.[text]'"
        )
    name = corpus.tagger or language_of(language).spacy_pipeline
    description = Path(name, "meta.json")
    if description.is_file():
        return Tool(str(Path(name).absolute()), str(description.stat().st_mtime_ns))
    try:
        return Tool(name, metadata.version(name))
    except metadata.PackageNotFoundError as error:
        raise PolysparkError(
            f"corpus {corpus.name}: the spaCy pipeline {name} is not installed; "
            f"get it with `python -m spacy download {name}`, or name another as the corpus's tagger"
        ) from error


@lru_cache(maxsize=1)
def _load(tagger: Tool) -> Language:
    import spacy

    try:
        nlp = spacy.load(tagger.location, exclude=["ner"])
    except (OSError, ValueError) as error:
        raise PolysparkError(f"tagger: cannot load {tagger.location}: {' '.join(str(error).split())}") from error
    # Where the parser would give only sentence ends, those come much cheaper from `senter`.
    if "senter" in nlp.disabled and "parser" in nlp.pipe_names and not language_of(str(nlp.lang)).needs_parser:
        nlp.disable_pipe("parser")
        nlp.enable_pipe("senter")
    elif not {"senter", "parser", "sentencizer"} & set(nlp.pipe_names):
        nlp.add_pipe("sentencizer")
    return nlp


@lru_cache(maxsize=1)
def _corrector(tagger: Tool, language: str, pos: str) -> Corrector:
    return Corrector(_load(tagger), language, pos)


def _spans_in(text: str, tagged: Doc) -> list[tuple[int, int]]:
    """Return where each token is in a text, of which the tagger saw a copy with more spaces."""
    spans, end = [], 0
    for token in tagged:
        start = end + text.startswith(" ", end)
        end = start + len(token.text.replace(" ", ""))
        end += text.count(" ", start, end)  # a few tokenizers keep two words together
        spans.append((start, end))
    return spans


def _sentences(tagged: Doc, text: str, corrector: Corrector) -> str:
    """Return a tagged text as CoNLL-U, with the forms and the spaces of the text itself."""
    lines, spans = [], _spans_in(text, tagged)
    for sentence in tagged.sents:
        lines.append(f"# text = {text[spans[sentence.start][0] : spans[sentence.end - 1][1]]}\n")
        for number, token in enumerate(sentence, 1):
            head = _head(token, sentence.start)
            start, end = spans[token.i]
            lemma, tag = corrector.lemma_and_tag(token, form := text[start:end])
            misc = "_" if text[end : end + 1] in ("", " ") else "SpaceAfter=No"
            lines.append(
                f"{number}\t{form}\t{lemma or '_'}\t{tag or 'X'}\t{token.tag_ or '_'}\t_"
                f"\t{head}\t{token.dep_ or '_'}\t_\t{misc}\n"
            )
        lines.append("\n")
    return "".join(lines)


def _head(token: Token, sentence_start: int) -> str:
    """Return a token's HEAD column: its head's number in the sentence, 0 for the root, `_` if it was not parsed."""
    if not token.dep_:
        return "_"
    return "0" if token.head == token else str(token.head.i - sentence_start + 1)
