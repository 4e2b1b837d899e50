import bz2
import gzip
import lzma
import unicodedata
from collections import Counter
from contextlib import nullcontext
from itertools import product

import numpy as np
import pytest
import smart_open
from lxml import etree

from polyspark import PolysparkError
from polyspark.config.file import build_config
from polyspark.corpus import reader
from polyspark.corpus.listing import list_files
from polyspark.corpus.splits import split_files
from polyspark.corpus.streams import OpenFile
from polyspark.store.skipped import Skipped

from corpora import WRITERS, conllu, conllu_line, generate, occurrences
from running import counts_of, marked, sample, settings_for, uses_of

ALL = {"per_target": 10**6}
FORMATS = list(WRITERS)


def read(tmp_path, content, format, name="corpus", **changes):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return sample(tmp_path / "run", path, format, sample=ALL, **changes)


def assert_holds(stored, corpus):
    expected = list(occurrences(corpus))
    assert counts_of(stored) == Counter(use[0] for use in expected)
    assert uses_of(stored) == sorted({use[:4] for use in expected})


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: f"\n\n{text}\n\n".replace("\n", " \n").encode(),
        lambda text: unicodedata.normalize("NFD", text).encode(),
    ],
    ids=["clean", "crlf", "cr", "bom", "no final newline", "blank rows and spaces", "decomposed"],
)
def test_finds_every_use_however_the_file_is_saved(tmp_path, format, save):
    corpus = generate(1)
    assert_holds(read(tmp_path, save(WRITERS[format](corpus)), format), corpus)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_compressed_files_are_read_and_named_when_cut_off(tmp_path, suffix):
    corpus, path = generate(2), tmp_path / f"my córpus{suffix}"
    with smart_open.open(path, "w", encoding="utf-8") as file:
        file.write(WRITERS["conllu"](corpus))
    assert_holds(sample(tmp_path / "run", path, sample=ALL), corpus)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(PolysparkError, match=f"córpus{suffix}: the file is cut off"):
        sample(tmp_path / "run", path)


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_members_of_an_archive_are_all_read_and_damage_is_named(tmp_path, suffix, module):
    content = module.compress(conllu("I ran/run").encode()) + module.compress(conllu("We ran/run").encode())
    assert counts_of(read(tmp_path, content, "conllu", f"c{suffix}")) == {"run": 2}
    with pytest.raises(PolysparkError, match=f"c{suffix}: "):
        read(tmp_path, content[:30] + bytes(8) + content[38:], "conllu", f"c{suffix}")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("block_bytes", "split_bytes", "suffix"), [(1, 10**9, ""), (61, 97, ""), (1000, 5003, ""), (61, 97, ".gz")]
)
def test_sentences_do_not_depend_on_blocks_or_splits(
    tmp_path, monkeypatch, format, newline, block_bytes, split_bytes, suffix
):
    monkeypatch.setattr("polyspark.corpus.decoding.FIRST_BYTES", 300)
    corpus, path = generate(3, documents=3), tmp_path / f"corpus{suffix}"
    content = unicodedata.normalize("NFD", WRITERS[format](corpus)).replace("\n", newline).encode()
    path.write_bytes(gzip.compress(content) if suffix else content)
    monkeypatch.setattr("polyspark.corpus.splits.SPLIT_BYTES", split_bytes)
    files, _ = list_files(build_config(settings_for(tmp_path / "run", path, format)))
    with OpenFile() as open_file:
        readers = [reader.SplitReader(split, open_file, Skipped(), block_bytes) for split in split_files(files)]
        texts = [
            text
            for blocks in readers
            for block in blocks
            for text in block.texts(np.arange(len(block.sentences) - 1)).to_pylist()
        ]
    assert texts == ["".join(t.form + " " * t.space for t in s).rstrip() for doc in corpus.values() for s in doc]


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_cut_inside_a_sentence_is_named(tmp_path, format):
    text = WRITERS[format](generate(4))
    with pytest.raises(PolysparkError, match="corpus: the file is cut off"):
        read(tmp_path, text[: text.index("hailed", len(text) // 2) + 3], format)


def test_a_cut_between_elements_or_lines_is_noticed(tmp_path):
    with pytest.raises(PolysparkError, match="cut off"):
        read(tmp_path, WRITERS["bnc"](generate(4)).removesuffix("</corpus>"), "bnc")
    with pytest.raises(PolysparkError, match="cut off"):
        read(tmp_path, conllu("I ran/run") + "# text = We ran home\n" + conllu("We ran/run")[:-1], "conllu")


@pytest.mark.parametrize(("actual", "claimed"), [(a, c) for a in FORMATS for c in FORMATS if a != c])
def test_the_wrong_format_is_refused_with_the_right_one(tmp_path, actual, claimed):
    with pytest.raises(PolysparkError, match=f"corpus: not format: {claimed}.*looks like format: {actual}"):
        read(tmp_path, WRITERS[actual](generate(5)), claimed)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["word", "lemma", "pos"], "tagged as a verb.*check columns"),
        (["word", "pos", "x", "y", "lemma"], "malformed.*columns"),
    ],
)
def test_wrong_columns_are_refused(tmp_path, columns, message):
    with pytest.raises(PolysparkError, match=message):
        read(tmp_path, WRITERS["vertical"](generate(5)), "vertical", corpus={"columns": columns})


def test_other_encodings_must_be_named(tmp_path):
    content = conllu("We sautéed/sauté it").encode("latin-1")
    with pytest.raises(PolysparkError, match=rf"corpus: byte {content.index(0xE9)} is not utf-8.*encoding"):
        read(tmp_path, content, "conllu")
    assert marked(read(tmp_path, content, "conllu", corpus={"encoding": "latin-1"})) == ["We [sautéed] it"]


def test_an_endless_sentence_is_refused(tmp_path):
    with pytest.raises(PolysparkError, match="no sentence ends within the limit of 16 MB"):
        read(tmp_path, gzip.compress(b"<s>\n" + b"a\tNN\ta\n" * 4_000_000, 1), "vertical", "c.gz")


@pytest.mark.parametrize(
    ("format", "good", "bad"),
    [
        ("conllu", conllu("ran/run"), conllu_line(1, "is", "be", "VERB") + "2\tbroken\n\n"),
        ("vertical", "<s>\nran\tVBD\trun\n</s>\n", "<s>\nis\tVBZ\tbe\nbroken\n</s>\n"),
        ("bnc", '<s><w hw="run" pos="VERB">ran</w></s>', '<s><w hw="be" pos="VERB">is<w>broken</w></s>'),
    ],
)
def test_a_few_malformed_sentences_are_counted_and_many_refused(tmp_path, format, good, bad):
    stored = read(tmp_path, good + bad + good, format)
    assert counts_of(stored) == {"run": 2}
    assert stored.sample.skipped.root["malformed sentences"].count == 1
    with pytest.raises(PolysparkError, match=r"corpus: 10 of \d+ sentences are malformed"):
        read(tmp_path, (good + bad + good) * 10, format)


def test_conllu_ranges_empty_nodes_and_auxiliaries(tmp_path):
    lines = [
        (1, "I", "I", "PRON"),
        ("2-3", "don't", "_", "_"),
        (2, "do", "do", "AUX"),
        (3, "n't", "not", "PART"),
        (4, "jump", "jump", "NOUN"),
        ("4.1", "ran", "run", "VERB"),
        ("5-6", "dámelo", "_", "_", "SpaceAfter=No"),
        (5, "da", "dar", "VERB"),
        (6, "me", "yo", "PRON"),
        (7, "!", "_", "VERB"),
    ]
    stored = read(tmp_path, "".join(conllu_line(*line) for line in lines), "conllu")
    assert marked(stored) == ["I [do]n't jump dámelo!", "I don't jump [dámelo]!"]
    assert stored.sample.tokens == 7
    assert stored.sample.skipped.root["verbs with an unknown lemma"].count == 1
    [context] = stored.contexts("do").to_pylist()
    assert (context["token"], context["lemmas"][:3], context["tags"][1]) == (1, ["I", "do", "not"], "AUX")


def test_conllu_text_line_gives_the_spacing_while_it_matches(tmp_path):
    text = "# text = Oh,  we ran.\n" + conllu("Oh , we ran/run .") + "# text = We: x\n" + conllu("We : then ran/run")
    assert marked(read(tmp_path, text, "conllu")) == ["Oh,  we [ran].", "We: then [ran]"]


@pytest.mark.parametrize(
    ("settings", "corpus", "verbs", "others"),
    [
        ({}, {}, "VB VBD VBZ MD VV VVN VHZ VHP VVB VM0 VDD VBB VVN-AJ0 VV0 VBDZ", "NN AJ0-VVN NN1-VVB VERB VVFIN"),
        ({"language": "de"}, {}, "VVFIN VAFIN VMINF VVIZU VVPP", "APPR VB NN"),
        ({"language": "de"}, {"tagset": "upos"}, "VERB AUX", "VVFIN"),
        ({"language": "fr"}, {"verb_tags": "VER:.*"}, "VER:pres", "NOM VB"),
    ],
)
def test_tag_sets(tmp_path, settings, corpus, verbs, others):
    lines = "".join(f"w\t{tag}\t{tag}\n" for tag in f"{verbs} {others}".split())
    stored = read(tmp_path, f"<s>\n{lines}</s>\n", "vertical", corpus=corpus, **settings)
    assert set(counts_of(stored)) == set(verbs.lower().split())


def test_vertical_markers_alternatives_and_sources(tmp_path):
    text = (
        'stray\tVB\tstray\n<s url="http://a.example/?x&amp;y" id="1">\n'
        "fell\tVBD\t|fall|fell|\n<\tSYM\t<\nlay\tVBD\tlie|lay\nxx\tVB\t(unknown)\nyy\tVB\t<unknown>\n</s>\n"
        "<s>\nfalls\tVBZ\tfall\n</s>\n"
    )
    stored = read(tmp_path, text, "vertical")
    assert counts_of(stored) == {"fall": 2, "lie": 1}
    assert {row["text"]: row["document"] for row in stored.contexts("fall").to_pylist()} == {
        "fell < lay xx yy": "http://a.example/?x&y",
        "falls": "corpus",
    }
    skipped = {what: tally.count for what, tally in stored.sample.skipped.root.items()}
    assert skipped == {"verbs with an unknown lemma": 2, "tokens outside any sentence": 1}


def assert_agrees_with_lxml(stored, path):
    expected, counts = set(), Counter()
    for sentence in etree.parse(path).iter("s"):
        tokens = list(sentence.iter("w", "c"))
        forms = [token.xpath("string()") for token in tokens]
        for i, token in enumerate(tokens):
            if token.get("pos") == "VERB" and token.get("hw") and forms[i]:
                start = len("".join(forms[:i]))
                expected.add((token.get("hw").lower(), "".join(forms).rstrip(), start, start + len(forms[i].rstrip())))
                counts[token.get("hw").lower()] += 1
    assert uses_of(stored) == sorted(expected)
    assert counts_of(stored) == counts


def test_bnc_agrees_with_lxml_on_awkward_markup(tmp_path):
    text = """<bncDoc xml:id="A1"><u who="a>b"><s n="1"/><s n="2"><gap desc="x"/></s>
    <s n="3"><w pos='VERB' c5="VM0" hw = "Can">Ca</w><w hw="not" pos="ADV">n&apos;t </w><w hw="be" pos="VERB"/>
    <mw><w pos="VERB">go </w><corr sic="a/b"><w hw="find" pos="VERB">fi<!-- <w> -->nd </w></corr></mw>
    <w hw="" pos="VERB">&#233;&#x20AC;&#x1F642; </w><?pi <s>?><w hw="see" pos="VERB"><![CDATA[s<e]]>e</w><c>.</c></s>
    </u></bncDoc>"""
    stored = read(tmp_path, text, "bnc")
    assert_agrees_with_lxml(stored, tmp_path / "corpus")
    assert set(counts_of(stored)) == {"can", "find", "see"}
    assert set(stored.contexts()["document"].to_pylist()) == {"A1"}


def test_spoken_bnc2014(tmp_path):
    text = '<text id="S2"><u n="1"><w pos="PPH1" lemma="it" class="PRON">it</w><w pos="VBZ" lemma="be" class="VERB">'
    assert marked(read(tmp_path, text + "is</w></u></text>", "bnc")) == ["it [is]"]


def test_real_bnc_agrees_with_lxml(tmp_path, real_data):
    path = real_data / "bnc" / "FX8.xml"
    assert_agrees_with_lxml(sample(tmp_path / "run", path, "bnc", sample=ALL), path)


@pytest.mark.parametrize("name", ["en/other/ewt.conllu.gz", "de/ud/gsd-dev-test.conllu.gz"])
def test_real_treebanks_agree_with_a_line_loop(tmp_path, real_data, name):
    counts, texts = Counter(), set()
    with gzip.open(real_data / name, "rt", encoding="utf-8") as lines:
        for line in lines:
            fields = line.split("\t")
            if line.startswith("# text = "):
                texts.add(line[9:].strip())
            elif fields[0].isdigit() and fields[3] in ("VERB", "AUX") and fields[2] != "_":
                counts[fields[2].lower().split("|")[0]] += 1
    stored = sample(tmp_path / "run", real_data / name)
    assert counts_of(stored) == counts
    assert set(stored.contexts()["text"].to_pylist()) <= texts


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["word", "pos", "lemma", "x", "y"], None),
        (["word", "pos", "x", "lemma"], "the lemma column holds no lemmas"),
        (["x", "pos", "lemma", "y", "word"], "the word column holds no words"),
        (["lemma", "pos", "word"], "more lemmas than forms"),
        (["word", "x", "lemma", "pos"], "tagged as a verb"),
    ],
)
def test_wrong_columns_are_caught_before_any_corpus_is_scanned(tmp_path, columns, message):
    stems = ["".join(letters) for letters in product("bdfg", "aeiou", "klmnp")]
    lines = "".join(f"{s}{e}\tVB\t{s}\tO\t{n}\n" for n, (s, e) in enumerate(product(stems, ["", "s", "ed"])))
    (tmp_path / "a").write_text(conllu("I ran/run"))
    (tmp_path / "b").write_text(f"<s>\n{lines}</s>\n" * 20)
    corpora = [
        {"path": str(tmp_path / "a"), "format": "conllu"},
        {"path": str(tmp_path / "b"), "format": "vertical", "columns": columns},
    ]
    with pytest.raises(PolysparkError, match=f"/b: .*{message}.*check columns") if message else nullcontext():
        assert len(counts_of(sample(tmp_path / "run", corpora=corpora))) == 101
    assert (tmp_path / "run/scans").exists() == (message is None)
