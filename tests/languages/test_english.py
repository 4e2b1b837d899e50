import gzip
import json
import random
import re
from collections import Counter
from xml.sax.saxutils import escape

import pytest
from gensim.models import KeyedVectors

from polyspark import PolysparkError, find_senses
from polyspark.pipeline.tagging.stage import tag_corpus

from planted import SKIPGRAM
from running import agreement, cli, counts_of, run, sample

LEMMAS = {"gave": "give", "gives": "give", "ran": "run", "picked": "pick", "broken": "break", "gave_up": "give_up"}
C5 = {"VBD": "VVD", "VBN": "VVN", "RP": "AVP", "IN": "PRP", "PRP": "PNP", "DT": "AT0", ",": "PUN"}
C7 = {"VBD": "VVD", "VBN": "VVN", "IN": "II", "PRP": "PPH1", "DT": "AT"}
FORMATS = ["conllu", "vertical", "claws", "bnc", "spoken"]
WORDS = ["give", "give up", "pick", "pick up", "run", "run up"]


def tokens_of(sentence):
    """From `form/Penn tag[/head/relation]`. A form may be followed by `=lemma`."""
    for number, token in enumerate(sentence.split(), 1):
        word, tag, head, relation = [*token.split("/"), "_", "_"][:4]
        form, _, lemma = word.partition("=")
        yield number, form, lemma or LEMMAS.get(form, form), tag, head, relation


def written(format, sentence):
    lines = []
    for n, form, lemma, tag, head, relation in tokens_of(sentence):
        upos = {"V": "VERB", "N": "NOUN"}.get(tag[0], "X")
        lines.append(
            {
                "conllu": f"{n}\t{form}\t{lemma}\t{upos}\t{tag}\t_\t{head}\t{relation}\t_\t_\n",
                "vertical": f"{escape(form)}\t{tag}\t{lemma}\t{n}\t{head}\t{relation}\n",
                "claws": f"{escape(form)}\t{C5.get(tag, tag)}\t{lemma}\n",
                "bnc": f'<w c5="{C5.get(tag, tag)}" hw="{lemma}" pos="{upos}">{escape(form)} </w>',
                "spoken": f'<w pos="{C7.get(tag, tag)}" lemma="{lemma}" class="{upos}">{escape(form)}</w>',
            }[format]
        )
    return {"conllu": "{}\n", "spoken": "<u>{}</u>\n"}.get(format, "<s>\n{}</s>\n").format("".join(lines))


def write(path, format, sentences):
    """Write a corpus, and return the arguments with which it is run."""
    content = "".join(written(format, sentence) for sentence in sentences)
    path.write_text(f"<text>{content}</text>" if format in ("bnc", "spoken") else content)
    corpus = {"columns": ["word", "pos", "lemma", "index", "head", "deprel"]} if format == "vertical" else {}
    return path, {"claws": "vertical", "spoken": "bnc"}.get(format, format), corpus


def read(tmp_path, format, *sentences, **changes):
    corpus = write(tmp_path / "c", format, sentences)
    return sample(tmp_path / "run", *corpus, **{"targets": {"words": WORDS}, **changes})


def found(stored):
    return sorted(Counter(counts_of(stored)).elements())


def generate(seed, count=150):
    """Sentences, and each use as (text, start, verb, particle, the particle's start), known from how it was made."""
    draw, sentences, uses = random.Random(seed), [], []
    for number in range(count):
        tokens, verbs = [f"Zoë{seed}x{number}/NNP"], []

        def position(tokens=tokens):
            return sum(len(token.partition("/")[0]) + 1 for token in tokens)

        for _ in range(draw.randint(1, 3)):
            form, start = draw.choice(["gave", "ran", "picked"]), position()
            word, kind = draw.choice(["up", "Up", "out"]), draw.choice(["RP", "RP", "IN", None])
            noun = f"{draw.choice(['R&D', 'hope', 'hill', 'café', 'bill', 'box', 'job', 'key'])}/NN"
            tokens += [f"{form}/VBD", *draw.choice([[], ["it/PRP"], ["the/DT", noun]])]
            verbs.append((start, LEMMAS[form], *((word.lower(), position()) if kind == "RP" else (None, None))))
            tokens += [f"{word}/{kind}", "the/DT", noun] if kind else []
            tokens.append(draw.choice(["and/CC", ",/,"]))
        sentences.append(" ".join(tokens))
        uses += [(" ".join(token.partition("/")[0] for token in tokens), *verb) for verb in verbs]
    return sentences, uses


def expected(uses, targets):
    """(lemma, text, start, the particle's start) for each use of a target."""
    for text, start, verb, particle, particle_start in uses:
        if f"{verb} {particle}" in targets:
            yield f"{verb} {particle}", text, start, particle_start
        elif verb in targets:
            yield verb, text, start, None


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("sentence", "verbs"),
    [
        ("She/PRP gave/VBD up/RP", ["give up"]),
        ("She/PRP gave/VBD it/PRP UP/RP", ["give up"]),
        ("She/PRP gave/VBD out/RP", ["give"]),
        ("She/PRP ran/VBD up/IN the/DT hill/NN", ["run"]),
        ("ran/VBD and/CC picked/VBD it/PRP up/RP", ["pick up", "run"]),
        ("picked/VBD it/PRP up/RP and/CC gave/VBD up/RP", ["give up", "pick up"]),
        ("picked/VBD the/DT broken/VBN glass/NN up/RP", ["pick up"]),
        ("ran/VBD ,/, hands/NN up/RP", ["run"]),
        ("ran/VBD out/RP with/IN hands/NN up/RP", ["run"]),
        ("ran/VBD to/IN the/DT end/NN with/IN the/DT hood/NN up/RP", ["run"]),
        # As SemCor has them.
        ("gave_up/VBD", ["give up"]),
        ("gave_up=give/VBD", ["give up"]),
        ("gave=Give_Up/VBD it/PRP up/RP", ["give up"]),
    ],
)
def test_tags_join_particles(tmp_path, format, sentence, verbs):
    assert found(read(tmp_path, format, sentence)) == verbs


def test_of_an_ambiguity_tag_the_first_part_counts(tmp_path):
    assert found(read(tmp_path, "bnc", "gave/VBD up/AVP-PRP", "ran/VBD up/PRP-AVP hills/NN")) == ["give up", "run"]


def test_a_particle_stays_in_its_sentence(tmp_path):
    assert found(read(tmp_path, "conllu", "She/PRP gave/VBD", "up/RP")) == ["give"]


@pytest.mark.parametrize("format", ["conllu", "vertical"])
@pytest.mark.parametrize(
    ("sentence", "verbs"),
    [
        ("gave/VBD/0/root what/WP/3/obj ran/VBD/1/ccomp up/RB/1/compound:prt", ["give up", "run"]),
        ("gave/VBD/0/root up/RP/1/prt", ["give up"]),
        ("ran/VBD/0/root up/RP/3/case hills/NN/1/obl", ["run"]),
        ("gave/VBD/0/root up/RP/9/prt", ["give"]),
    ],
)
def test_dependencies_overrule_tags(tmp_path, format, sentence, verbs):
    assert found(read(tmp_path, format, sentence)) == verbs


@pytest.mark.parametrize("format", FORMATS)
def test_every_use_is_of_one_target_and_knows_its_particle(tmp_path, format):
    (sentences, uses), targets = generate(1), ["give", "give up", "give out", "pick up", "run"]
    stored = read(tmp_path, format, *sentences, targets={"words": targets}, sample={"per_target": 1000})
    rows, wanted = stored.contexts().to_pylist(), list(expected(uses, targets))
    assert Counter((r["lemma"], r["text"], r["start"], r["particle_start"]) for r in rows) == Counter(wanted)
    assert counts_of(stored) == Counter(lemma for lemma, *_ in wanted)
    for row in rows:
        verb, _, particle = row["lemma"].partition(" ")
        assert LEMMAS[row["text"][row["start"] : row["end"]]] == verb
        assert row["text"][row["particle_start"] or 0 : row["particle_end"] or 0].lower() == particle
    assert not stored.sample.skipped.root


@pytest.mark.parametrize("spelling", ["Give  Up", "give_up", "GIVE_UP", "give\tup"])
def test_all_spellings_are_one_target(tmp_path, spelling):
    sentences = ["gave/VBD up/RP", "gave_up/VBD", "gave/VBD"]
    stored = read(tmp_path, "conllu", *sentences, targets={"words": ["give", "give up", spelling]})
    assert counts_of(stored) == {"give": 1, "give up": 2}
    assert len(stored.contexts(spelling)) == 2


@pytest.mark.parametrize("content", ["give up\n", "Give_Up\n", "give  up\npick up\n", "give up, run up\n"])
def test_a_file_names_phrasal_verbs(tmp_path, content):
    (tmp_path / "targets").write_text(content)
    assert found(read(tmp_path, "conllu", "gave/VBD up/RP", targets={"file": str(tmp_path / "targets")})) == ["give up"]


def test_only_english_verbs_that_are_named_are_phrasal(tmp_path):
    sentences = ["gave/VBD up/RP", "gave_up/VBD", "take_place/VBD", "set_up/NN"]
    for changes, counts in [
        ({"targets": {"min_count": 1}}, {"give": 1, "give_up": 1, "take_place": 1}),
        ({"targets": {"words": ["give", "take_place"]}}, {"give": 1, "take_place": 1}),
        ({"targets": {"words": ["set_up"], "pos": "noun"}}, {"set_up": 1}),
        ({"targets": {"words": ["give", "give_up"]}, "language": "fr"}, {"give": 1, "give_up": 1}),
    ]:
        assert counts_of(read(tmp_path, "conllu", *sentences, **changes)) == counts


def test_a_phrasal_verb_below_min_count_is_dropped_with_its_uses(tmp_path):
    sentences = ["gave/VBD up/RP", "gave/VBD it/PRP", "gave/VBD"]
    assert counts_of(read(tmp_path, "conllu", *sentences, targets={"words": WORDS, "min_count": 2})) == {"give": 2}


@pytest.mark.parametrize("balance", [False, True])
def test_updates_equal_runs_from_scratch(tmp_path, balance):
    corpora = [{"name": name, "path": str(tmp_path / name), "format": "conllu"} for name in "ab"]
    for seed, name in enumerate("ab"):
        (tmp_path / name).mkdir()
        write(tmp_path / name / "first.conllu", "conllu", generate(seed, 400)[0])

    def update(step, *words):
        settings = {"corpora": corpora, "targets": {"words": words}, "sample": {"per_target": 9, "balance": balance}}
        updated, fresh = sample(tmp_path / "run", **settings), sample(tmp_path / f"fresh{step}", **settings)
        assert updated.counts().equals(fresh.counts())
        assert updated.contexts().equals(fresh.contexts())
        return updated.manifest.counters.files_scanned

    assert update(0, "give", "run") == 2
    assert update(1, "give", "give up", "run") == 2
    assert update(2, "give", "give_up", "run") == 0
    write(tmp_path / "a/second.conllu", "conllu", generate(2)[0])
    assert update(3, "give", "give up", "run") == 1
    update(4, "give", "give out", "give up")
    update(5, "give", "run")
    (tmp_path / "a/second.conllu").unlink()
    update(6, "give", "give up", "run", "pick")


@pytest.fixture(scope="module")
def phrasal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phrasal")
    corpus = write(folder / "c.conllu", "conllu", [*generate(1)[0], "She/PRP gives/VBD it/PRP"])
    settings = {"models": ["mpro", "sgns"], "mpro": {"k": 2}, "skipgram": SKIPGRAM, "sample": {"per_target": 500}}
    return run(folder / "run", *corpus, targets={"words": ["give", "give up", "give back", "pick up"]}, **settings)


@pytest.mark.parametrize(
    ("text", "end", "outcome"),
    [
        ("gave it to her", 4, "give#"),
        ("gave up hope", 7, "give up#"),
        ("picked it up", 6, "pick up#"),
        ("gave it up", 4, "several targets: give, give up;"),
        ("gives up", 5, "several targets: give, give up;"),  # a form that only the plain verb's sample has
        ("gave it back", 4, "several targets: give, give back;"),  # a target that never occurs
        ("picked apples", 6, "pick up only"),
    ],
)
def test_a_form_decides_only_where_it_can(phrasal, text, end, outcome):
    if outcome.endswith("#"):
        assert phrasal.disambiguate(text, 0, end).sense_id.startswith(outcome)
    else:
        with pytest.raises(PolysparkError, match=outcome):
            phrasal.disambiguate(text, 0, end)


def test_a_lemma_decides(phrasal):
    assert phrasal.disambiguate("gave it up", 0, 4, lemma="Give_up").sense_id in ("give up#1", "give up#2")
    assert agreement(phrasal, "mpro") >= 0.97


@pytest.mark.parametrize("format", ["conllu", "vertical", "bnc"])
def test_tagging(tmp_path, phrasal, format):
    sentences, uses = generate(5, 30)
    path, format, _ = write(tmp_path / "c", format, sentences)
    tag_corpus(phrasal, str(path), str(tmp_path / "out.conllu"), overrides=[f"corpus.format={format}"])
    tagged = re.findall(r"SenseId=(.*)#\d", (tmp_path / "out.conllu").read_text())
    assert tagged == [lemma for lemma, *_ in expected(uses, phrasal.sample.counts)]


def test_showing_and_exporting(tmp_path, phrasal):
    location = phrasal.folder.location
    shown = cli("show", location, "give up").stdout
    assert "give up#2" in shown
    assert "gave … up" in shown
    assert json.loads(cli("show", location, "give_up", "--json").stdout)["lemma"] == "give up"
    assert phrasal.similarity("give up#1", "give_up") == pytest.approx(1)
    assert cli("export", location, "--output", tmp_path).exit_code == 0
    assert "give%20up#1" in KeyedVectors.load_word2vec_format(tmp_path / "senses.txt")


def test_the_index_has_phrasal_verbs_as_words(phrasal):
    words = phrasal.words("sgns").to_pydict()
    counts = dict(zip(words["word"], words["count"], strict=True))
    for lemma in ("give", "give up", "pick up"):
        assert counts[f"{lemma}_VERB"] == counts_of(phrasal)[lemma]
    assert phrasal.senses("sgns", lemma="give up")["sense_id"].to_pylist() == ["give up#1"]


def test_gold_sets_name_phrasal_verbs(tmp_path):
    corpus = write(tmp_path / "c.conllu", "conllu", generate(1)[0])
    (tmp_path / "classes").write_text("1\tgive_up\trun\n2\tgive\tPick Up\n")
    (tmp_path / "pairs").write_text("give_up\trun\t1\ngive\tpick_up\t2\ngive\trun\t3\n")
    sentences = [f"Zoë{n}/NNP {verb}" for n in range(4) for verb in ("gave_up/VBD", "gave/VBD up/RP")]
    gold = re.sub(r"(?m)(\tVERB\t.*)_$", r"\1Sense=quit", "".join(written("conllu", each) for each in sentences))
    (tmp_path / "gold.conllu").write_text(gold)
    files = {"classes": "classes", "similarity": "pairs", "senses": "gold.conllu"}
    evaluate = {task: str(tmp_path / name) for task, name in files.items()}
    stored = run(tmp_path / "run", *corpus, targets={}, models=["random"], evaluate=evaluate)
    assert list(counts_of(stored)) == ["give", "give up", "pick up", "run"]
    assert set(stored.classes("random")["lemma"].to_pylist()) == set(counts_of(stored))
    coverages = {(row["task"], row["coverage"]) for row in stored.metrics().to_pylist()}
    assert coverages == {(task, 1) for task in files}


def test_raw_text(spacy_pipelines):
    sentences = ["She gave up smoking.", "They gave the plan up.", "He gave her a book.", "We ran up the hill."]
    stored = find_senses(sentences, ["give", "give up", "run"], models=["random"])
    assert counts_of(stored) == {"give": 1, "give up": 2, "run": 1}


def test_the_tag_rule_finds_the_treebanks_heads(tmp_path, real_data):
    gold, lines = set(), []
    text = gzip.decompress((real_data / "en/other/gum-open.conllu.gz").read_bytes()).decode()
    for sentence in text.strip().split("\n\n"):
        rows = [line.split("\t") for line in sentence.splitlines() if line.partition("\t")[0].isdigit()]
        gold |= {f"{rows[int(row[6]) - 1][2]} {row[1]}".lower() for row in rows if row[7] == "compound:prt"}
        lines += [*("\t".join(row[:6] + ["_"] * 4) for row in rows), ""]
    (tmp_path / "c").write_text("\n".join(lines))
    targets = {"words": sorted(gold)}
    parsed = Counter(counts_of(sample(tmp_path / "a", real_data / "en/other/gum-open.conllu.gz", targets=targets)))
    tagged = Counter(counts_of(sample(tmp_path / "b", tmp_path / "c", targets=targets)))
    assert (parsed & tagged).total() >= 0.95 * (parsed | tagged).total() > 200
