"""The pieces of an encoder's vocabulary that are whole words, and their lemmas."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib import metadata
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polyspark.errors import PolysparkError
from polyspark.languages.lemmas import normal_form
from polyspark.languages.table import language_of

if TYPE_CHECKING:
    from polyspark.encoding.checkpoint import Checkpoint


class Lemmas(NamedTuple):
    """The lemmas of an encoder's whole words, numbered in alphabetical order."""

    names: NDArray[np.str_]
    of_piece: NDArray[np.intp]  # the number of each word piece's lemma

    def numbers(self, lemmas: Sequence[str]) -> NDArray[np.intp]:
        """Return each lemma's number, or -1 for one that no piece has."""
        wanted = np.array(lemmas, np.str_)
        positions = np.minimum(np.searchsorted(self.names, wanted), len(self.names) - 1)
        return np.where(self.names[positions] == wanted, positions, -1)


@lru_cache(maxsize=1)
def whole_words(checkpoint: Checkpoint) -> dict[int, str]:
    """Return the text of each piece of the vocabulary that is a word by itself."""
    from polyspark.encoding.pretrained import load_tokenizer, load_with  # transformers is slow to import

    tokenizer = load_with(load_tokenizer, checkpoint.model, checkpoint.revision)
    # Each family of tokenizers marks a word's start in its own way, but all put a space there.
    [first, *_] = tokenizer.encode("a", add_special_tokens=False)
    pairs = tokenizer.backend_tokenizer.decode_batch([[first, piece] for piece in range(len(tokenizer))])
    words = {piece: text.strip().partition(" ")[2] for piece, text in enumerate(pairs)}
    return {piece: word for piece, word in words.items() if word.isalpha() and len(word) > 1}


@lru_cache(maxsize=1)
def lemmas_of(checkpoint: Checkpoint, language: str) -> Lemmas:
    """Return the lemmas of an encoder's whole words.

    They come from a dictionary and not from the corpora, so that new text changes only the senses of the verbs in it.
    """
    words = whole_words(checkpoint)
    names, numbers = np.unique([lemma_of(word, language) for word in words.values()], return_inverse=True)
    of_piece = np.zeros(max(words) + 1, np.intp)
    of_piece[list(words)] = numbers
    return Lemmas(names, of_piece)


def verbs_among(words: Mapping[int, str], language: str) -> list[int]:
    """Return the pieces that are forms of a verb, in a language that has a pattern for its infinitives."""
    import simplemma

    infinitive = language_of(language).infinitive
    assert infinitive is not None
    known = (piece for piece, word in words.items() if word.islower() and simplemma.is_known(word, language))
    return [piece for piece in known if re.fullmatch(infinitive, lemma_of(words[piece], language))]


def lemma_of(word: str, language: str) -> str:
    """Return a word's lemma by the dictionary, in the spelling that a run stores."""
    import simplemma

    return normal_form(simplemma.lemmatize(word, lang=language))


def check_language(language: str) -> None:
    """Refuse a language that the dictionary lacks."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    if language not in SUPPORTED_LANGUAGES:
        raise PolysparkError(f"`adaptive` has no lemmas for the language {language!r}; set models: [mpro]")


def dictionary_version() -> str:
    """Return the version of the dictionary, on which the senses depend."""
    return metadata.version("simplemma")
