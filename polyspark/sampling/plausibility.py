"""Whether the start of a file looks like tagged text, so that wrong columns cost a block and not a whole scan."""

from collections import Counter

import numpy as np

from polyspark.corpus.block import FORM, LEMMA, TAG, Block
from polyspark.corpus.listing import CorpusFile
from polyspark.corpus.memo import tag_memo
from polyspark.errors import PolysparkError

_TOKENS_THAT_HOLD_A_VERB = 5000
_TOKENS_LOOKED_AT, _FEWEST_PAIRS = 10_000, 100


def check_first_block(block: Block, file: CorpusFile) -> None:
    if file.format.has_columns:
        _check_words(block, file)
    surely_there = len(block.tokens) >= _TOKENS_THAT_HOLD_A_VERB and file.pos in ("verb", "noun")
    if surely_there and not tag_memo(file.word_classes.target).over(block.spans(TAG)).any():
        raise no_verbs_error(file, len(block.tokens), common_tags(block))


def _check_words(block: Block, file: CorpusFile) -> None:
    """In any language a verb has a few forms, and a form is mostly of one verb."""
    tags = block.spans(TAG).take(np.arange(min(len(block.tokens), _TOKENS_LOOKED_AT)))
    verbs = np.flatnonzero(tag_memo(file.word_classes.verb).over(tags))
    written = (block.spans(field).strings(verbs).to_pylist() for field in (FORM, LEMMA))
    pairs = {(form.lower(), lemma) for form, lemma in zip(*written, strict=True)}
    if len(pairs) < _FEWEST_PAIRS:
        return
    forms, lemmas = {form for form, _ in pairs}, {lemma for _, lemma in pairs}
    words = {lemma for lemma in lemmas if any(map(str.isalpha, lemma))}
    if 10 * sum(any(map(str.isalpha, form)) for form in forms) < len(forms):
        cause = "the word column holds no words"
    elif 20 * len(words) < len(forms):
        cause = "the lemma column holds no lemmas"
    elif len(lemmas) > 0.97 * len(pairs) and len(forms) < 0.8 * len(pairs):
        cause = "the verbs have more lemmas than forms, as if the word column held lemmas or tags"
    else:
        return
    examples = ", ".join(f"{form!r} has the lemma {lemma!r}" for form, lemma in sorted(pairs)[:: len(pairs) // 2][:2])
    advice = file.format.advice_on_lemmas(file.corpus)
    raise PolysparkError(f"{file.location}: {cause} ({examples}); {advice}")


def common_tags(block: Block) -> list[str]:
    tags = Counter(block.spans(TAG).strings(np.arange(min(len(block.tokens), 500))).to_pylist())
    return [tag for tag, _ in tags.most_common(6)]


def no_verbs_error(file: CorpusFile, tokens: int, tags: list[str]) -> PolysparkError:
    advice = file.format.advice_on_tags(file.corpus, file.pos, file.word_classes.target)
    return PolysparkError(
        f"{file.location}: none of {tokens:,} tokens is tagged as a {file.pos} "
        f"(the commonest tags are {tags}); {advice}"
    )
