"""A small run to edit. Its verb `wend` has topics so unlike that even the tiny encoder tells them apart."""

import itertools
import shutil

from polyspark import edit_run, open_run

from corpora import conllu
from running import run

TOPICS = {
    "money": ("The bank", ["loans", "taxes", "shares", "debts", "funds", "bonds"], "for the company and its investors"),
    "food": ("My mother", ["onions", "carrots", "beans", "eggs", "apples", "potatoes"], "in a hot pan with butter"),
    "war": ("Enemy soldiers", ["tanks", "guns", "troops", "ships", "bombs", "rockets"], "against us during the battle"),
}
OTHERS = [f"{who} {verb} {what} ." for who in ("We", "They") for verb, what in [
    ("sang/sing", "a song"), ("sang/sing", "hymns"), ("ran/run", "home"), ("ran/run", "far"), ("ate/eat", "bread"),
]]  # fmt: skip


def sentences(topic, ending="."):
    who, things, where = TOPICS[topic]
    return [
        f"{who} wended/wend {some} {thing} {where} {ending}"
        for some, thing in itertools.product(("the", "some"), things)
    ]


class Project:
    """A folder with texts and their run."""

    def __init__(self, folder):
        self.texts, self.output = folder / "texts", folder / "run"

    @classmethod
    def start(cls, folder, *topics):
        project = cls(folder)
        project.texts.mkdir(parents=True)
        project.write("others", OTHERS)
        for topic in topics:
            project.write(topic, sentences(topic))
        return project

    def copy(self, folder):
        shutil.copytree(self.texts.parent, folder)
        return Project(folder)

    def write(self, name, lines):
        (self.texts / f"{name}.conllu").write_text(conllu(*lines))

    def remove(self, name):
        (self.texts / f"{name}.conllu").unlink()

    def update(self, **changes):
        return run(self.output, self.texts, **{"models": ["adaptive"], "classes": {"k": 3}} | changes, accept_loss=True)

    @property
    def run(self):
        return open_run(self.output)

    @property
    def editor(self):
        return edit_run(self.output)

    def senses(self):
        """The sense of each sampled sentence of `wend`."""
        stored = self.run
        pairs = stored.contexts("wend")["text"], stored.assignments(lemma="wend")["sense_id"]
        return dict(zip(*(column.to_pylist() for column in pairs), strict=True))

    def of(self, topic):
        """The senses that a topic's sentences are in."""
        return {sense for text, sense in self.senses().items() if text.startswith(TOPICS[topic][0])}

    def sense(self, topic):
        [sense] = self.of(topic)
        return sense

    def line(self, words):
        return next(row for row in self.run.contexts("wend").to_pylist() if words in row["text"])

    def labels(self):
        return {row["sense_id"]: row["label"] for row in self.run.senses().to_pylist()}

    def classes(self):
        return {row["sense_id"]: row["class_id"] for row in self.run.classes().to_pylist() if row["strongest"]}

    def states(self):
        return self.run.edits()["state"].to_pylist()

    def pick(self, text):
        start = text.index("wend")
        return self.run.disambiguate(text, start, text.index(" ", start), lemma="wend")

    def files(self):
        return {path: path.read_bytes() for path in self.output.rglob("*") if path.is_file() and path.name != ".lock"}
