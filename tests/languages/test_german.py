import gzip

import pytest

from running import counts_of, sample

LEMMAS = {"fängt": "fangen", "hört": "hören", "regnet": "regnen", "angefangen": "anfangen", "anzufangen": "anfangen"}


def tokens_of(sentence):
    """From `form/tag[/head/relation]`."""
    for number, token in enumerate(sentence.split(), 1):
        form, tag, head, relation = [*token.split("/"), "_", "_"][:4]
        yield number, form, LEMMAS.get(form, form), tag, head, relation


def read(tmp_path, format, *sentences, **changes):
    lines, corpus = [], {}
    for sentence in sentences:
        if format == "conllu":
            for n, form, lemma, tag, head, relation in tokens_of(sentence):
                lines.append(
                    f"{n}\t{form}\t{lemma}\t{'VERB' if tag[0] == 'V' else 'X'}\t{tag}\t_\t{head}\t{relation}\t_\t_"
                )
            lines.append("")
        else:
            rows = [
                f"{form}\t{tag}\t{lemma}\t{n}\t{head}\t{rel}" for n, form, lemma, tag, head, rel in tokens_of(sentence)
            ]
            lines += ["<s>", *rows, "</s>"]
            corpus = {"columns": ["word", "pos", "lemma", "index", "head", "deprel"]}
    (tmp_path / "c").write_text("\n".join(lines))
    return sample(tmp_path / "run", tmp_path / "c", format, corpus, **{"language": "de", **changes})


@pytest.mark.parametrize("format", ["conllu", "vertical"])
@pytest.mark.parametrize(
    ("sentence", "verbs"),
    [
        ("Er/PPER fängt/VVFIN heute/ADV an/PTKVZ ./$.", ["anfangen"]),
        ("Er/PPER fängt/VVFIN an/APPR Land/NN ./$.", ["fangen"]),
        ("Er/PPER fängt/VVFIN an/PTKVZ und/KON sie/PPER hört/VVFIN auf/PTKVZ", ["anfangen", "aufhören"]),
        ("Er/PPER hört/VVFIN ,/$, sie/PPER fängt/VVFIN an/PTKVZ", ["anfangen", "hören"]),
        ("Er/PPER fängt/VVFIN ,/$, wenn/KOUS es/PPER regnet/VVFIN ,/$, an/PTKVZ", ["anfangen", "regnen"]),
        (
            "Wenn/KOUS es/PPER regnet/VVFIN ,/$, hört/VVFIN er/PPER ,/$, leider/ADV ,/$, auf/PTKVZ",
            ["aufhören", "regnen"],
        ),
        ("Wir/PPER fangen/VVINF zu/PTKZU hören/VVINF an/PTKVZ", ["anfangen", "hören"]),
        ("Er/PPER zuckt/VVFIN zu/PTKVZ", ["zuzuckt"]),
        # Dependencies overrule the clause, and the tag.
        ("fängt/VVFIN/0/root hört/VVFIN/1/conj an/ADV/1/compound:prt", ["anfangen", "hören"]),
        ("fängt/VVFIN/0/root an/PTKVZ/3/case Land/NN/1/obl", ["fangen"]),
        ("fängt/VVFIN/0/root an/PTKVZ/9/svp", ["fangen"]),
    ],
)
def test_particles_join_their_verbs(tmp_path, format, sentence, verbs):
    assert counts_of(read(tmp_path, format, sentence)) == dict.fromkeys(verbs, 1)


def test_all_forms_are_one_verb_and_a_context_knows_its_particle(tmp_path):
    sentences = ["Öl/NN fängt/VVFIN früh/ADV AN/PTKVZ", "angefangen/VVPP", "anzufangen/VVIZU", "Auf/PTKVZ !/$."]
    stored = read(tmp_path, "vertical", *sentences)
    assert counts_of(stored) == {"anfangen": 3}
    spans = {
        r["text"][r["start"] : r["end"]]: (r["particle_start"], r["particle_end"])
        for r in stored.contexts().to_pylist()
    }
    assert spans == {"fängt": (14, 16), "angefangen": (None, None), "anzufangen": (None, None)}
    assert stored.sample.skipped.root["separated particles without a verb"].count == 1


def test_english_particles_are_left_alone(tmp_path):
    assert counts_of(read(tmp_path, "conllu", "give/VB/0/root up/RP/1/compound:prt", language="en")) == {"give": 1}


def test_complex_verbs_have_parts_and_a_threshold_of_their_own(tmp_path):
    sentences = ["stehen/VVINF verstehen/VVINF aufstehen/VVINF beten/VVINF", "hört/VVFIN zu/PTKVZ"] * 2
    rows = read(
        tmp_path, "conllu", *sentences, targets={"words": ["verstehen", "aufstehen", "zuhören", "beten"]}
    ).counts()
    assert {row["lemma"]: (row["affix"], row["affix_kind"], row["base"]) for row in rows.to_pylist()} == {
        "aufstehen": ("auf", "particle", "stehen"),
        "beten": (None, None, None),
        "verstehen": ("ver", "prefix", "stehen"),
        "zuhören": ("zu", "particle", "hören"),
    }
    stored = read(tmp_path, "conllu", *sentences, "aufstehen/VVINF", targets={"min_count": 2, "min_count_complex": 3})
    assert counts_of(stored) == {"aufstehen": 3, "beten": 2, "stehen": 2}


def test_the_clause_rule_finds_the_treebanks_heads(tmp_path, real_data):
    gold, lines = set(), []
    text = gzip.decompress((real_data / "de/ud/gsd-dev-test.conllu.gz").read_bytes()).decode()
    for number, sentence in enumerate(text.strip().split("\n\n")):
        rows = [line.split("\t") for line in sentence.splitlines() if line.partition("\t")[0].isdigit()]
        gold |= {(number, row[1], int(row[6]) - 1) for row in rows if (row[4], row[7]) == ("PTKVZ", "compound:prt")}
        lines += [f"# newdoc id = {number}", *("\t".join(row[:6] + ["_"] * 4) for row in rows), ""]
    (tmp_path / "c").write_text("\n".join(lines))
    stored = sample(tmp_path / "run", tmp_path / "c", language="de", sample={"per_target": 10**6})
    found = {
        (int(row["document"]), row["text"][row["particle_start"] : row["particle_end"]], row["token"])
        for row in stored.contexts().to_pylist()
    }
    assert len(gold & found) >= 0.95 * len(gold) > 100
