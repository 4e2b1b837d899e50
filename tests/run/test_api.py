import gc
import unicodedata
from pathlib import Path

import pytest
from sklearn.metrics.pairwise import cosine_similarity

from polyspark import PolysparkError, find_senses
from polyspark.store.shards import to_matrix

from corpora import conllu
from running import TINY, agreement, run


@pytest.mark.parametrize(("model", "layer"), [("mpro", 2), ("mpro", 1), ("aggr", None), ("random", None)])
def test_sampled_contexts_get_their_stored_sense(tiny_demo, model, layer):
    assert agreement(tiny_demo, model, layer) >= 0.97


def test_one_sentence_by_its_word_form(tiny_demo):
    context = tiny_demo.contexts("freeze").to_pylist()[0]
    sense = tiny_demo.disambiguate(context["text"], context["start"], context["end"])
    assert sense.sense_id == tiny_demo.assignments("mpro", lemma="freeze")["sense_id"][0].as_py()
    assert (
        dict(zip(sense._fields[:4], sense[:4], strict=True))
        in tiny_demo.senses("mpro").drop_columns("vector").to_pylist()
    )
    assert tiny_demo.disambiguate("It FROZE.", 3, 8).lemma == "freeze"
    assert tiny_demo.disambiguate([], [], []) == []


def test_forms_that_are_ambiguous_unknown_or_decomposed(tmp_path):
    (tmp_path / "c").write_text(conllu("I found/find it", "We found/found a firm", "Zoë sautéed/sauté it"))
    stored = run(tmp_path / "run", tmp_path / "c")
    with pytest.raises(PolysparkError, match="several targets: find, found"):
        stored.disambiguate("She found it", 4, 9)
    assert stored.disambiguate("She found it", 4, 9, lemma="Find").sense_id == "find#1"
    assert stored.disambiguate("She finds it", 4, 9, lemma="find").sense_id == "find#1"
    assert stored.disambiguate(unicodedata.normalize("NFD", "Zoë sautéed it"), 5, 13).lemma == "sauté"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("The pond froze", 4, 8), "'pond' is no form of a target"),
        (("The pond froze", 9, 99), "9:99 is no word of"),
        (("The pond froze", 3, 4), "3:4 is no word of"),
        (("The pond froze", 9, 14, "mpro", "freez"), "did you mean 'freeze'"),
        (("The pond froze", 9, 14, "hdp"), "has the models"),
        ((["It froze"] * 2, [3], [8]), "2 texts need as many"),
    ],
)
def test_bad_requests(tiny_demo, arguments, message):
    with pytest.raises(PolysparkError, match=message):
        tiny_demo.disambiguate(*arguments)


def test_similarity(tiny_demo):
    a, b = (tiny_demo.senses("mpro", lemma=lemma) for lemma in ("freeze", "grill"))
    cosines = cosine_similarity(to_matrix(a["vector"]), to_matrix(b["vector"]))
    assert tiny_demo.similarity("Freeze", "grill") == pytest.approx(cosines.max(), abs=1e-5)
    assert tiny_demo.similarity("freeze", "grill", method="average") == pytest.approx(cosines.mean(), abs=1e-5)
    assert tiny_demo.similarity("freeze#2", "grill") == pytest.approx(cosines[1].max(), abs=1e-5)
    assert tiny_demo.similarity("freeze", "grill", method="mean") == pytest.approx(
        tiny_demo.similarity("freeze", "grill", "aggr"), abs=1e-5
    )
    with pytest.raises(PolysparkError, match="has no sense 'freeze#99'"):
        tiny_demo.similarity("freeze#99", "grill")


def test_from_sentences_to_senses(spacy_pipelines):
    river = [f"We sat on a muddy bank beside the {water}." for water in ("river", "stream", "canal")]
    money = [f"Banks {act} interest rates on loans." for act in ("raise", "lower", "cut")]
    found = find_senses(
        [*river, *money], "bank", pos="noun", models=["mpro"], mpro={"k": 2}, encoder={"model": TINY, "layers": [2]}
    )
    senses = dict(
        zip(found.contexts()["text"].to_pylist(), found.assignments("mpro")["sense_id"].to_pylist(), strict=True)
    )
    assert sorted([{senses[text] for text in group} for group in (river, money)], key=min) == [{"bank#1"}, {"bank#2"}]
    folder = Path(found.folder.location)
    del found
    gc.collect()
    assert not folder.exists()
