import re
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
import transformers

from polyspark import PolysparkError
from polyspark.config.file import build_config
from polyspark.encoding.checkpoint import find_checkpoint
from polyspark.models.adaptive.head import Head
from polyspark.models.adaptive.pattern import masked, plain
from polyspark.models.adaptive.words import lemmas_of, verbs_among, whole_words
from polyspark.pipeline.stages import run_pipeline
from polyspark.pipeline.tagging.stage import tag_corpus

from corpora import conllu
from running import DEMO, TINY, agreement, cli, run, settings_for

ADAPTIVE = {"models": ["adaptive"]}


def test_it_is_the_default():
    assert build_config({key: value for key, value in settings_for("run").items() if key != "models"}).models == [
        "adaptive"
    ]


def test_grill_and_freeze_part_by_meaning_and_not_by_form(bert_demo):
    for lemma, meanings in [("grill", {"fry", "question"}), ("freeze", {"melt", "reduce"})]:
        senses = bert_demo.senses("adaptive", lemma=lemma).to_pylist()
        assert [sense["share"] for sense in senses] == [0.5, 0.5]
        assert sorted(word for sense in senses for word in meanings & set(sense["substitutes"])) == sorted(meanings)
        assert lemma not in {word for sense in senses for word in sense["substitutes"]}
    assert bert_demo.disambiguate("Detectives grilled the suspect.", 11, 18) != bert_demo.disambiguate(
        "I grilled a trout.", 2, 9
    )
    assert Counter(Counter(bert_demo.senses("adaptive")["lemma"].to_pylist()).values()).most_common(1)[0][0] == 1
    assert "question" in cli("show", bert_demo.folder.location, "grill").stdout
    assert len(set(bert_demo.classes("adaptive", lemma="grill")["class_id"].to_pylist())) > 1


@pytest.fixture(scope="module")
def fine(tmp_path_factory, bert_demo):
    """With a wide margin, as the demo's meanings are too far apart for a sense to lie between two classes."""
    output = shutil.copytree(bert_demo.folder.location, tmp_path_factory.mktemp("fine") / "run")
    settings = [f"output={output}", "classes.k=12", "models=[adaptive]", "evaluate.k_range=null"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("polyspark.classes.substitute_space._MARGIN", 0.5)
        return run_pipeline(bert_demo.config(settings))


def test_senses_keep_their_least_size_and_classes_are_graded(fine):
    sizes = Counter(fine.assignments("adaptive")["sense_id"].to_pylist())
    assert min(sizes.values()) >= 3 and len(sizes) > 30
    assert fine.assignments("adaptive")["context_id"].equals(fine.contexts()["context_id"])
    classes = fine.classes("adaptive")
    totals = classes.group_by("sense_id").aggregate([("membership", "sum"), ("strongest", "sum")])
    assert totals["membership_sum"].to_pylist() == pytest.approx([1] * len(sizes))
    assert set(totals["strongest_sum"].to_pylist()) == {1}
    assert len(classes) > len(sizes) and set(classes["class_id"].to_pylist()) == set(range(1, 13))


def test_disambiguate_tag_and_export_agree_with_the_run(tmp_path, fine):
    assert agreement(fine, "adaptive") >= 0.97
    tag_corpus(fine, "demo", str(tmp_path / "out.conllu"))
    tagged = Counter(re.findall("SenseId=(.*)", (tmp_path / "out.conllu").read_text()))
    assert (tagged & Counter(fine.assignments("adaptive")["sense_id"].to_pylist())).total() >= 0.97 * tagged.total()
    cli("export", fine.folder.location, "--output", tmp_path / "files")
    assert " ".join(fine.senses("adaptive")["substitutes"][0].as_py()) in (tmp_path / "files/senses.csv").read_text()


def test_new_text_and_new_targets_leave_the_other_verbs_alone(tmp_path):
    (tmp_path / "texts").mkdir()
    shutil.copy(DEMO / "corpus.conllu", tmp_path / "texts")

    def work(words, **changes):
        done = run(
            tmp_path / "run", tmp_path / "texts", targets={"words": words}, **ADAPTIVE | changes
        ).manifest.counters
        return done.contexts_encoded, done.verbs_clustered

    assert [work(["freeze"]), work(["freeze", "jump"])] == [(18, 1), (18, 1)]
    (tmp_path / "texts/new.conllu").write_text(conllu("It froze/freeze [MASK] .", "\u200b/jump"))
    assert work(["freeze", "jump"]) == (2, 2)
    assert work(["freeze", "jump"], adaptive={"distance": 0.3}) == (0, 2)


def test_the_head_gives_what_transformers_predicts_among_whole_words():
    checkpoint = find_checkpoint(build_config(settings_for("run")))
    tokenizer = transformers.AutoTokenizer.from_pretrained(TINY)
    with torch.inference_mode():
        inputs = tokenizer("we [MASK] home .", return_tensors="pt")
        output = transformers.AutoModelForMaskedLM.from_pretrained(TINY)(**inputs, output_hidden_states=True)
    ranked = tokenizer.convert_ids_to_tokens(output.logits[0, 2].argsort(descending=True).tolist())
    pieces, _ = Head(checkpoint, "cpu", whole_words(checkpoint)).best(output.hidden_states[-1][0, 2:3].numpy(), 20)
    assert tokenizer.convert_ids_to_tokens(pieces[0].tolist()) == [w for w in ranked if w.isalpha() and len(w) > 1][:20]
    lemmas = lemmas_of(checkpoint, "en")
    assert set(lemmas.names[lemmas.of_piece[tokenizer.convert_tokens_to_ids(["froze", "freeze"])]]) == {"freeze"}


def test_german_substitutes_are_verbs():
    words = ["ging", "der", "Wagen", "öffnen", "schl", "ganz", "verloren", "ein", "ändert"]
    assert [words[piece] for piece in verbs_among(dict(enumerate(words)), "de")] == [
        "ging",
        "öffnen",
        "verloren",
        "ändert",
    ]


def test_texts_keep_twelve_words_a_side_and_the_right_span():
    text = " ".join(map(str, range(40))).replace(" 20 ", ' "ran", ')
    start = text.index("ran")
    cut, (a, b) = plain(text, start, start + 3)
    assert (cut[a:b], cut.split()[0], cut.split()[-1]) == ("ran", "9", "31")
    asked, (a, b) = masked(text, start, start + 3, "or even", "<m>")
    assert asked[a:b] == "<m>" and 'ran ( or even <m> ) ",' in asked


def test_an_encoder_without_a_head_or_a_language_without_lemmas_is_refused(tmp_path):
    transformers.AutoModel.from_pretrained(TINY).save_pretrained(tmp_path / "bare")
    transformers.AutoTokenizer.from_pretrained(TINY).save_pretrained(tmp_path / "bare")
    with pytest.raises(PolysparkError, match="no masked-word head"):
        run(tmp_path / "run", **ADAPTIVE, encoder={"model": str(tmp_path / "bare")})
    with pytest.raises(PolysparkError, match="no lemmas for the language 'kl'"):
        run(tmp_path / "run", **ADAPTIVE, language="kl")


def test_the_number_of_classes_can_come_from_the_data(tmp_path, bert_demo):
    shutil.copytree(bert_demo.folder.location, tmp_path / "run")
    stored = run_pipeline(bert_demo.config([f"output={tmp_path / 'run'}", "classes.k=auto", "models=[adaptive]"]))
    assert stored.manifest.counters.contexts_encoded == 0
    assert np.max(stored.classes("adaptive")["class_id"]) in (5, 6, 7)  # the demo was written around six


def test_the_demos_models_beat_chance(bert_demo):
    bounded = {
        row["model"]: row["mean"] - row["chance"]
        for row in bert_demo.metrics().to_pylist()
        if (row["metric"], row["k_choice"]) == ("bounded_f1", "gold")
    }
    assert bounded["adaptive"] > bounded["mpro"] > 0.3 > 0.1 > bounded["random"]
