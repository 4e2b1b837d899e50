"""Senses and classes stay through updates, with no edit."""

import pytest

from polyspark.store.garbage import collect_garbage

from edited import Project, sentences


def test_a_new_meaning_opens_a_sense_and_all_else_stays(project):
    before, classes = project.senses(), project.classes()
    assert {project.sense("money"), project.sense("food")} == {"wend#1", "wend#2"}
    project.write("more", sentences("food", "today .")[:3])
    project.write("war", sentences("war")[:5])
    changes = project.update().changes().to_pylist()
    assert project.senses().items() >= before.items() and project.classes().items() >= classes.items()
    assert (len(project.of("food")), project.sense("war")) == (1, "wend#3")
    assert [row["sense_id"] for row in changes if row["change"] == "appeared"] == ["wend#3"]


def test_a_meaning_that_trickles_in_opens_once_it_has_enough_uses(project):
    counts = []
    for number, sentence in enumerate(sentences("war")[:3]):
        project.write(f"war{number}", [sentence])
        counts.append(len(project.update().senses(lemma="wend")))
    assert (counts, project.sense("war")) == ([2, 2, 3], "wend#3")


def test_a_restored_file_restores_its_sense_and_class_even_after_gc(project):
    before, classes = project.senses(), project.classes()
    project.remove("food")
    collect_garbage(project.update().folder)
    assert set(project.senses().values()) == {project.sense("money")}
    project.write("war", sentences("war"))
    collect_garbage(project.update().folder)
    project.write("food", sentences("food"))
    project.update()
    assert project.senses().items() >= before.items() and project.classes().items() >= classes.items()
    assert project.sense("war") == "wend#3"


@pytest.mark.parametrize("removed", [["food"], ["money"], ["food", "money"]], ids=" ".join)
def test_another_meaning_never_takes_the_id_of_a_sense_that_has_left(project, removed):
    for topic in removed:
        project.remove(topic)
    project.write("war", sentences("war"))
    project.update()
    assert project.of("war").isdisjoint({"wend#1", "wend#2"})


def test_afresh_gives_the_senses_of_a_run_from_scratch_and_can_be_undone(tmp_path):
    grown = Project.start(tmp_path / "grown", "money")
    grown.write("food", sentences("food")[:2])  # too few for a sense, and settled by the time that more come
    grown.update()
    grown.write("more", sentences("food")[2:])
    grown.update()
    kept = grown.senses()
    assert grown.of("food") == {"wend#1", "wend#2"}
    grown.editor.afresh("wend")
    assert (grown.sense("money"), grown.sense("food")) == ("wend#1", "wend#2")
    grown.editor.undo()
    assert grown.senses() == kept
    grown.editor.afresh()
    grown.update()
    assert grown.sense("food") == "wend#2"
