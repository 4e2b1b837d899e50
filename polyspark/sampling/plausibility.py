"""Checks that a file starts like tagged text, so that wrong columns cost a block and not a whole scan."""

from collections import Counter

import numpy as np

from polyspark.corpus.block import FORM, LEMMA, TAG, Block
from polyspark.corpus.listing import CorpusFile
from polyspark.corpus.memo import tag_memo
from polyspark.errors import PolysparkError
from polyspark.languages.tagsets import LIKE_A_VERB

_TOKENS_THAT_HOLD_A_VERB = 5000
_TOKENS_LOOKED_AT, _FEWEST_PAIRS = 10_000, 100
_STRAY_TAGS, _STRAY_SHARE = 2, 0.02  # of the verbs; more unknown tags than both mean another tag set


def check_first_block(block: Block, file: CorpusFile) -> None:
    """Raise an error if a file's columns seem mixed up, or if none of many tokens is a verb."""
    if file.format.has_columns:
        _check_words(block, file)
    if file.pos == "verb" and "verb_tags" in file.format.settings and not file.corpus.verb_tags:
        _check_tag_set(block, file)
    surely_there = len(block.tokens) >= _TOKENS_THAT_HOLD_A_VERB and file.pos in ("verb", "noun")
    if surely_there and not tag_memo(file.word_classes.target).over(block.spans(TAG)).any():
        raise no_verbs_error(file, len(block.tokens), common_tags(block))


def _check_tag_set(block: Block, file: CorpusFile) -> None:
    """Raise an error if only some of the tags that look like a verb's are known, so that many uses would be lost."""
    tags = block.spans(TAG).take(np.arange(min(len(block.tokens), _TOKENS_LOOKED_AT)))
    kinds = tag_memo(file.word_classes.verb, LIKE_A_VERB).over(tags)
    known, unknown = np.sum(kinds == 1), np.flatnonzero(kinds == 2)
    if known and (len(unknown) >= known or len(unknown) > max(_STRAY_TAGS, _STRAY_SHARE * known)):
        commonest = [tag for tag, _ in Counter(tags.strings(unknown).to_pylist()).most_common(6)]
        raise PolysparkError(
            f"{file.location}: its tag set is only half known: the tags {commonest} look like verbs', and would not "
            "be counted; name its tagset, or set verb_tags to a pattern for all the verbs' tags, such as 'V.*'"
        )


def _check_words(block: Block, file: CorpusFile) -> None:
    """Raise an error if the first verbs' forms and lemmas cannot be what they are said to be."""
    tags = block.spans(TAG).take(np.arange(min(len(block.tokens), _TOKENS_LOOKED_AT)))
    verbs = np.flatnonzero(tag_memo(file.word_classes.verb).over(tags))
    written = (block.spans(field).strings(verbs).to_pylist() for field in (FORM, LEMMA))
    pairs = {(form.lower(), lemma) for form, lemma in zip(*written, strict=True)}
    if len(pairs) < _FEWEST_PAIRS:
        return
    cause = _fault_of(pairs)
    if cause is None:
        return
    shown = sorted(pairs)[:: len(pairs) // 2][:2]
    examples = ", ".join(f"{form!r} has the lemma {lemma!r}" for form, lemma in shown)
    advice = file.format.advice_on_lemmas(file.corpus)
    raise PolysparkError(f"{file.location}: {cause} ({examples}); {advice}")


def _fault_of(pairs: set[tuple[str, str]]) -> str | None:
    """Return what is wrong with the verbs' distinct pairs of form and lemma, if anything is.

    In any language a verb has a few forms, and a form is mostly of one verb.
    """
    forms = {form for form, _ in pairs}
    lemmas = {lemma for _, lemma in pairs}
    if 10 * _count_words(forms) < len(forms):
        return "the word column holds no words"
    if 20 * _count_words(lemmas) < len(forms):
        return "the lemma column holds no lemmas"
    if len(lemmas) > 0.97 * len(pairs) and len(forms) < 0.8 * len(pairs):
        return "the verbs have more lemmas than forms, as if the word column held lemmas or tags"
    return None


def _count_words(strings: set[str]) -> int:
    """Return how many of the strings hold a letter."""
    return sum(any(map(str.isalpha, string)) for string in strings)


def common_tags(block: Block) -> list[str]:
    """Return the commonest tags at the start of a block, for an error to show."""
    tags = Counter(block.spans(TAG).strings(np.arange(min(len(block.tokens), 500))).to_pylist())
    return [tag for tag, _ in tags.most_common(6)]


def no_verbs_error(file: CorpusFile, tokens: int, tags: list[str]) -> PolysparkError:
    """Return the error for a file none of whose tokens has the targets' part of speech."""
    advice = file.format.advice_on_tags(file.corpus, file.pos, file.word_classes.target)
    return PolysparkError(
        f"{file.location}: none of {tokens:,} tokens is tagged as a {file.pos} "
        f"(the commonest tags are {tags}); {advice}"
    )
