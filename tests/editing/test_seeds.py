import pytest

from polyspark import PolysparkError
from polyspark.editing.seeds import read_seeds

from edited import sentences

COOK = "My mother wends the rice in a hot pan with butter, too."
CLEAN = f'lemma,label,example\nwend,cook,"{COOK}"\nwend,cook,Cooks [wended] what they wend\n'


def seeds_in(project, tmp_path, text):
    (tmp_path / "seeds.csv").write_text(text)
    return [(edit.lemma, edit.senses) for edit in read_seeds(str(tmp_path / "seeds.csv"), project.run.sample)]


def test_seeds_start_senses_and_other_uses_form_further_ones(project, tmp_path):
    money, food = project.sense("money"), project.sense("food")
    war = "Enemy soldiers wend their horses against us during the battle."
    (tmp_path / "seeds.tsv").write_text(f"lemma\tlabel\texample\nwend\tcook\t{COOK}\nwend\tfight\t{war}\n")
    project.editor.seed(tmp_path / "seeds.tsv")
    assert (project.sense("money"), project.sense("food"), project.labels()[food]) == (money, food, "cook")
    project.editor.seed(tmp_path / "seeds.tsv")
    assert project.states() == ["waiting, as no sampled use is in the sense 'fight'"]
    project.write("war", sentences("war")[:2])
    project.update()
    assert (project.labels()[project.sense("war")], project.states()) == ("fight", ["applied"])


@pytest.mark.parametrize(
    "text",
    [
        f"My seeds\n\nExample;Lemma;Sense\n{COOK};Wend;cook\n;;\nCooks [wended] what they wend ; WEND ; Cook\n",
        f"\ufeffheadword\tgloss\tnote\texample 1\texample 2\r\nwend\tcook\t\t{COOK}\tCooks [wended] what they wend\r\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_seeds(two_topics, tmp_path, text):
    [(lemma, [sense])] = clean = seeds_in(two_topics, tmp_path, CLEAN)
    assert (lemma, [each.text[each.start : each.end] for each in sense.examples]) == ("wend", ["wends", "wended"])
    assert seeds_in(two_topics, tmp_path, text) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wend,cook,We wend\n", "needs a header"),
        (CLEAN + "wend,,We wend\n", "has no label"),
        (CLEAN + "wend,go,We wend, and go\n", "more cells than the header"),
        (CLEAN + "wend,go,We go\n", "no known form of 'wend'"),
        (CLEAN + "wend,go,We wend and wend\n", "several forms"),
        (CLEAN + f'wend,go,"{COOK}"\n', "example of both 'cook' and 'go'"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(two_topics, tmp_path, text, message):
    with pytest.raises(PolysparkError, match=message):
        seeds_in(two_topics, tmp_path, text)
