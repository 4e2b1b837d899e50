"""Edits, updates, removals, kills and `gc` in any order lose no edit."""

import itertools
import os
from contextlib import contextmanager, suppress

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from polyspark import PolysparkError
from polyspark.store.edits import in_force, read_log
from polyspark.store.garbage import collect_garbage

from edited import TOPICS, sentences

FILES = {topic: sentences(topic) for topic in TOPICS} | {f"more-{t}": sentences(t, "today .")[:4] for t in TOPICS}
CHOICE = st.integers(0, 99)
WRITES_BEFORE_KILL = st.none() | st.integers(0, 9)


class Killed(BaseException):
    pass


@contextmanager
def killed_after(writes):
    """Every file appears by a rename, so a kill is the end of those."""
    count, replace = itertools.count(), os.replace

    def until_killed(*paths, **options):
        if writes is not None and next(count) >= writes:
            raise Killed
        replace(*paths, **options)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(os, "replace", until_killed)
        yield


class Life(RuleBasedStateMachine):
    def __init__(self, project):
        super().__init__()
        self.project, self.settings, self.names = project, {}, (f"name {n}" for n in itertools.count())
        self.logged = []  # the ids of the edits in force
        self.remember()

    def log(self):
        return in_force(read_log(self.project.run.folder, self.project.run.induction))

    def remember(self):
        """What the edits have given, which nothing but another edit may change."""
        self.senses, self.labels = self.project.senses(), self.project.run.inventory().labels
        self.known = {*self.project.labels(), *self.senses.values()}
        self.moved = {edit.line.text for edit in self.log() if edit.line}

    @rule(kind=st.sampled_from(["merge", "label", "move", "new", "split", "drop", "senses", "undo", "afresh"]),
          one=CHOICE, other=CHOICE, kill=WRITES_BEFORE_KILL)  # fmt: skip
    def edit(self, kind, one, other, kill):
        editor, stored = self.project.editor, self.project.run
        senses, lines = stored.senses(lemma="wend")["sense_id"].to_pylist(), stored.contexts("wend")["context_id"]
        a, b, line = senses[one % len(senses)], senses[other % len(senses)], lines[other % len(lines)].as_py()
        name, is_done = next(self.names), False
        edits = {
            "merge": lambda: editor.merge(a, b),
            "label": lambda: editor.label(a, name),
            "move": lambda: editor.move(line, a),
            "new": lambda: editor.move(line, "wend#new"),
            "split": lambda: editor.split(a),
            "drop": lambda: editor.drop(a),
            "senses": lambda: editor.senses("wend", 1 + one % 4),
            "undo": editor.undo,
            "afresh": lambda: editor.afresh("wend"),
        }
        with killed_after(kill), suppress(PolysparkError):
            is_done = bool(edits[kind]())
        now = [edit.id for edit in self.log()]
        has_changed = now == self.logged[:-1] if kind == "undo" else now[:-1] == self.logged
        assert has_changed or (now == self.logged and not is_done)
        if now != self.logged and not is_done:  # it was logged and not published, so the next run applies it
            self.project.update(**self.settings)
        if now != self.logged:
            sense_of_line = self.project.run.assignments(lemma="wend")["sense_id"][other % len(lines)].as_py()
            assert kind != "move" or sense_of_line == a
            assert kind != "label" or self.project.labels()[a] == name
            assert kind != "merge" or b not in self.project.labels()
            assert kind != "drop" or a not in self.project.labels()
            self.logged = now
            self.remember()

    @rule(name=st.sampled_from(sorted(FILES)), kill=WRITES_BEFORE_KILL, then_gc=st.booleans())
    def add_or_remove(self, name, kill, then_gc):
        present = {path.stem for path in self.project.texts.iterdir()} & FILES.keys()
        if name in present and len(present) > 1:
            self.project.remove(name)
        else:
            self.project.write(name, FILES[name])
        with killed_after(kill):
            self.project.update(**self.settings)
        if then_gc:
            self.gc()
        self.project.update(**self.settings)

    @rule()
    def gc(self):
        collect_garbage(self.project.run.folder)

    @rule()
    def change_settings(self):
        self.settings = {} if self.settings else {"seed": 1}
        self.project.update(**self.settings)
        assert len(self.project.states()) >= len(self.logged)
        self.remember()

    @invariant()
    def no_edit_is_lost(self):
        stored = self.project.run
        assert [edit.id for edit in self.log()] == stored.induction.edits == self.logged
        labels = self.project.labels()
        assert all(labels[sense] == label for sense, label in self.labels.items() if sense in labels)
        only_noise_is_left = "waiting, as the word has no other uses left" in self.project.states()
        for text, sense in self.project.senses().items():
            if text in self.senses and sense != self.senses[text] and not only_noise_is_left:
                # Only an update that opens a sense may move a context, and never one that the user has placed.
                was_noise_in_sight = sense is None and self.senses[text] not in labels
                assert was_noise_in_sight or (sense not in self.known and text not in self.moved)


def test_no_edit_is_lost(two_topics, tmp_path):
    folders = (tmp_path / str(number) for number in itertools.count())
    examples = int(os.environ.get("POLYSPARK_EXAMPLES", 6))
    limits = settings(
        max_examples=examples,
        stateful_step_count=14,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Life(two_topics.copy(next(folders))), settings=limits)
