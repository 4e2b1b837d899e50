import random
import string
import sys
import unicodedata

import numpy as np
import pytest
import transformers
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, processors

from polyspark.encoding import word_memo
from polyspark.encoding.pieces import end_to_end, split_into_pieces
from polyspark.encoding.word_memo import WordMemo, splits_word_by_word

from running import TINY

CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]
PARTS = [
    ["the", "Run", "defenestrated", "naïve", "Straße", "İstanbul", "ΟΔΟΣ", "don't", "3.5%", "##ing", "x" * 99, "ǅ"],
    ["[CLS]", "[SEP]", "[MASK]", "[UNK]", "[PAD]", "[mask]", "[MA", "SK]", "[", "]", "<e-1>", "<e", "-1>"],
    [" "],
    [" ", "  ", *"\t\n\r\x0b\x0c\x1c\x85\xa0\u2003\u2028\u3000"],
    string.punctuation + "“”’—…¿·\u037e\u1fef≠≮",
    "\0\x07\x7f\xad\u200b\u200d\ufeff\ufffd\ue000",  # dropped
    "\u0301\u0323\u0338\u0344\u0345\u0f73\u05b0\u093c\u302e\U0001d165\U0001d16d",  # reordered, and some kept
    "中文\uf900\U00020000한글が🙂ﬁ\U0001d15f",
    [character for character in CHARACTERS[:0x20000] if unicodedata.category(character) not in ("Cn", "Co", "Lo")],
    CHARACTERS,
]


@pytest.fixture(scope="module")
def saved():
    return transformers.AutoTokenizer.from_pretrained(TINY).backend_tokenizer.to_str()


@pytest.fixture
def tokenizer(saved):
    return Tokenizer.from_str(saved)


def draw(seed, count):
    rng = random.Random(seed)
    texts = ["".join(rng.choice(rng.choice(PARTS)) for _ in range(rng.randrange(40))) for _ in range(count)]
    starts = [rng.randint(0, len(text)) for text in texts]
    return texts, [(start, start + rng.choice([0, 1, 2, 5, 60])) for start in starts]


def plain_pieces(tokenizer, text, span, limit):
    encoding = tokenizer.encode(text)
    target = [i for i, (left, right) in enumerate(encoding.offsets) if left < span[1] and right > span[0]]
    kept = list(range(len(encoding)))
    if windowed := bool(target) and len(kept) > limit:
        inner = [i for i in kept if encoding.sequence_ids[i] is not None]
        room = limit - (len(kept) - len(inner))
        target = target[:room]
        ideal = target[0] - (room - len(target)) // 2
        left = min(inner[: len(inner) - room + 1], key=lambda i: abs(i - ideal))
        kept = [i for i in kept if i not in inner or left <= i < left + room]
    return [encoding.ids[i] for i in kept], [kept.index(i) for i in target], windowed


def assert_agrees(splitter, tokenizer, texts, spans, limit=24, characters=5000):
    found = {}
    for chunk in split_into_pieces(splitter, texts, spans, limit, characters):
        found |= chunk
    for row, (text, span) in enumerate(zip(texts, spans, strict=True)):
        ids, _, target = end_to_end([found[row]])
        assert (ids.tolist(), target.tolist(), found[row].windowed) == plain_pieces(tokenizer, text, span, limit)


def assert_same_offsets(tokenizer, texts):
    found, expected = WordMemo(tokenizer).tokenise(texts), tokenizer.encode_batch(texts)
    assert found.lengths.tolist() == [len(encoding) for encoding in expected]
    assert np.array_equal(found.ids, [piece for encoding in expected for piece in encoding.ids])
    assert np.array_equal(np.c_[found.lefts, found.rights], [pair for each in expected for pair in each.offsets])


@pytest.mark.parametrize(
    ("seed", "options"),
    list(
        enumerate(
            [
                {},
                {"lowercase": False},
                {"strip_accents": False},
                {"lowercase": False, "strip_accents": True},
                {"clean_text": False, "handle_chinese_chars": False},
            ]
        )
    ),
)
def test_the_memo_gives_the_tokenizers_own_pieces(tokenizer, seed, options):
    tokenizer.normalizer = normalizers.BertNormalizer(**options)
    if seed % 2:
        tokenizer.add_special_tokens(["<e-1>"])
    assert splits_word_by_word(tokenizer)
    texts, spans = draw(seed, 1000)
    assert_same_offsets(tokenizer, texts)
    assert_agrees(WordMemo(tokenizer), tokenizer, texts, spans)


@pytest.mark.parametrize("template", ["$A", "$A [SEP]", "[CLS] [MASK] $A [SEP] [SEP]"])
@pytest.mark.parametrize("memo", [True, False])
def test_windows_keep_whatever_frames_a_text(tokenizer, template, memo):
    special = [(token, tokenizer.token_to_id(token)) for token in ("[CLS]", "[SEP]", "[MASK]")]
    tokenizer.post_processor = processors.TemplateProcessing(single=template, special_tokens=special)
    assert_agrees(WordMemo(tokenizer) if memo else tokenizer, tokenizer, *draw(5, 200))


@pytest.mark.parametrize("texts", [[], [""], ["", " ", "\u200b"]])
def test_texts_without_pieces(tokenizer, texts):
    for splitter in (tokenizer, WordMemo(tokenizer)):
        assert_agrees(splitter, tokenizer, texts, [(0, 1)] * len(texts))


def test_a_full_memo_starts_again(tokenizer, monkeypatch):
    monkeypatch.setattr(word_memo, "_MOST_CHARACTERS", 2000)
    memo = WordMemo(tokenizer)
    assert_agrees(memo, tokenizer, *draw(6, 300), characters=500)
    assert memo._characters < 3000


def test_a_word_is_tokenised_once_and_an_interruption_does_no_harm(tokenizer, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    memo = WordMemo(tokenizer)
    memo.tokenise(["we ran, they walked"])
    with monkeypatch.context() as patch:
        patch.setattr(word_memo._Columns, "extend", interrupt)
        memo.tokenise(["they ran", "walked, we"])
        with pytest.raises(KeyboardInterrupt):
            memo.tokenise(["we swam"])
    assert_agrees(memo, tokenizer, ["they swam far"], [(5, 9)])


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.add_special_tokens(["new york"]),
        lambda t: t.add_tokens(["中文"]),
        lambda t: t.add_special_tokens([AddedToken("<m>", lstrip=True)]),
        lambda t: t.add_special_tokens([AddedToken("<m>", rstrip=True)]),
        lambda t: t.add_special_tokens([AddedToken("<m>", single_word=True)]),
        lambda t: setattr(t, "normalizer", normalizers.NFKC()),
        lambda t: setattr(t, "pre_tokenizer", pre_tokenizers.ByteLevel()),
        lambda t: setattr(t, "model", models.BPE()),
        lambda t: setattr(t, "post_processor", processors.TemplateProcessing(single="$A $A")),
    ],
)
def test_other_tokenizers_get_no_memo(tokenizer, change):
    change(tokenizer)
    assert not splits_word_by_word(tokenizer)
