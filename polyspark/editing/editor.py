"""What `edit_run` returns: a method for each kind of edit."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from polyspark.editing.naming import NEW, Namer
from polyspark.editing.publishing import publish
from polyspark.editing.revision import Revision
from polyspark.errors import PolysparkError
from polyspark.io.files import TABLE_BYTES, absolute, read_limited
from polyspark.io.whole_files import drafted
from polyspark.run import Run
from polyspark.store.edits import LOG, Edit, Kind, as_text, in_force, parse_log, read_log
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder
from polyspark.store.lock import Writer, sole_writer
from polyspark.store.senses import sense_id

Location = str | os.PathLike[str]

_REFUSED = "not applied: "


class StaleError(PolysparkError):
    """The run is no longer as the user saw it."""


def version_of(run: Run) -> str:
    """Return a name for a published result, which changes with every edit and update."""
    return fingerprint(run.manifest.stages)


class Editor:
    """Corrects the senses and classes of a run. Each method publishes its edit at once, and returns the edited run.

    With `expected`, a `version_of` the run, it refuses to edit any other result.
    """

    def __init__(self, location: str, expected: str | None = None) -> None:
        self._folder, self._expected = RunFolder.at(location), expected
        self._folder.check()

    def merge(self, sense: str, *others: str) -> Run:
        """Make several senses of a verb one, which has the id of the first."""
        if not others:
            raise PolysparkError("merging takes two senses or more")
        return self._edit_senses("merge", [sense, *others])

    def label(self, sense: str, text: str) -> Run:
        """Name a sense. An empty text gives it back the model's label."""
        return self._edit_senses("label", [sense], text=text)

    def split(self, sense: str) -> Run:
        """Cut a sense in two. The larger half keeps the id."""
        return self._edit_senses("split", [sense])

    def drop(self, sense: str) -> Run:
        """Declare a sense to be noise. Its uses, and new ones like them, then have no sense."""
        return self._edit_senses("drop", [sense])

    def move(self, context_id: int | str, sense: str) -> Run:
        """Give a line a sense, or with `LEMMA#new` a new one. Lines like it follow."""

        def edit(namer: Namer) -> Edit:
            lemma, number = namer.parts(sense)
            senses = [] if number == NEW else namer.senses([sense])[1]
            return Edit.now("move", lemma=lemma, line=namer.line(lemma, context_id), senses=senses)

        return self._add(edit)

    def senses(self, lemma: str, number: int) -> Run:
        """Give a verb so many senses, by splitting or by merging its present ones."""
        if not isinstance(number, int) or number < 1:
            raise PolysparkError(f"a word has 1 sense or more, not {number!r}")
        return self._add(lambda namer: Edit.now("senses", lemma=namer.lemma(lemma), number=number))

    def afresh(self, lemma: str | None = None) -> Run:
        """Induce a verb's senses, or all verbs', as a run from scratch would, and apply their edits again."""
        return self._add(lambda namer: Edit.now("afresh", lemma=None if lemma is None else namer.lemma(lemma)))

    def label_class(self, class_id: int, text: str) -> Run:
        """Name a class. An empty text takes its name away."""
        return self._add(lambda namer: Edit.now("label-class", classes=namer.classes([class_id]), text=text))

    def merge_classes(self, class_id: int, *others: int) -> Run:
        """Make several classes one, which has the id of the first."""
        if not others:
            raise PolysparkError("merging takes two classes or more")
        return self._add(lambda namer: Edit.now("merge-classes", classes=namer.classes([class_id, *others])))

    def afresh_classes(self) -> Run:
        """Have the next run form the classes as one from scratch would."""
        return self._add(lambda namer: Edit.now("afresh-classes"))

    def seed(self, table: Location) -> Run:
        """Start verbs' senses from a table of `lemma`, `label` and `example`."""
        from polyspark.editing.seeds import read_seeds  # other edits need no dictionary

        with self._opened() as (run, log, writer):
            seeds = read_seeds(absolute(os.fspath(table)), run.sample)
            known = [(edit.lemma, edit.senses) for edit in in_force(log) if edit.kind == "seed"]
            new = [edit for edit in seeds if (edit.lemma, edit.senses) not in known]
            return publish(Revision(run, [*log, *new], may_encode=True), writer) if new else run

    def undo(self, number: int | None = None) -> Run:
        """Take back the edit with this number in the log, by default the last that is in force."""
        with self._opened() as (run, log, writer):
            standing = [place for place, edit in enumerate(log, 1) if not edit.undone]
            if not standing or (number is not None and number not in standing):
                which = "" if number is None else f" {number}"
                raise PolysparkError(f"there is no edit{which} to undo; `polyspark edit RUN log` lists the edits")
            log[(number or standing[-1]) - 1].undone = True
            return publish(Revision(run, log), writer)

    def log(self) -> pa.Table:
        """Return the edits, with each one's `number` and `state`."""
        return Run(self._folder.location).edits()

    def review(self, lemma: str) -> pa.Table:
        """Return the lines whose senses would teach the most, the best first. `move` answers for a line."""
        run = Run(self._folder.location)
        published = [edit for edit in read_log(self._folder, run.induction) if edit.id in run.induction.edits]
        revision, lemma = Revision(run, published), Namer(run, published).lemma(lemma)
        contexts = run.contexts(lemma)
        rows = pc.index_in(pa.array(revision.lines_to_review(lemma), pa.int64()), contexts["context_id"])
        senses = run.assignments(revision.inventory.model, lemma=lemma)["sense_id"]
        return contexts.append_column("sense_id", senses).take(rows)

    def export_edits(self, file: Location, *, overwrite: bool = False) -> int:
        """Write the corrections that are in force to a file, for `import_edits`. Return their number."""
        path = Path(absolute(os.fspath(file)))
        if path == Path(self._folder.location, LOG) or (path.exists() and not overwrite):
            raise PolysparkError(f"{file}: the file exists; choose another, or replace it with --overwrite")
        edits = _corrections(read_log(self._folder, Run(self._folder.location).induction))
        with drafted(path) as stream:
            stream.write(as_text(edits).encode())
        return len(edits)

    def import_edits(self, file: Location) -> Run:
        """Apply the corrections in another run's log or export, except those that this run has had."""
        location = absolute(os.fspath(file))
        edits = _corrections(parse_log(read_limited(location, TABLE_BYTES), location))
        with self._opened() as (run, log, writer):
            known = {edit.id for edit in log}
            new = [edit for edit in edits if edit.id not in known]
            return publish(Revision(run, [*log, *new], may_encode=True), writer) if new else run

    def _edit_senses(self, kind: Kind, ids: Sequence[str], text: str | None = None) -> Run:
        def edit(namer: Namer) -> Edit:
            lemma, senses = namer.senses(ids)
            return Edit.now(kind, lemma=lemma, senses=senses, text=text)

        return self._add(edit)

    def _add(self, make: Callable[[Namer], Edit]) -> Run:
        """Publish one more edit, unless it does not apply."""
        with self._opened() as (run, log, writer):
            namer = Namer(run, log)
            edit = make(namer)
            revision = Revision(run, [*log, edit])
            if edit.lemma:
                senses = revision.try_out(edit.lemma)
                problem = dict(senses["problems"][0].as_py()).get(edit.id, "")
                if problem.startswith(_REFUSED):
                    raise PolysparkError(problem)
                if edit.kind == "split":
                    _note_halves(edit, senses, namer, revision)
            return publish(revision, writer)

    @contextmanager
    def _opened(self) -> Iterator[tuple[Run, list[Edit], Writer]]:
        """Be the run's only writer, and give its result with all the logged edits in it."""
        with sole_writer(self._folder) as writer:
            run = Run(self._folder.location)
            log = read_log(self._folder, run.induction)
            if [edit.id for edit in in_force(log)] != run.induction.edits:  # a kill came between logging and publishing
                run = publish(Revision(run, log, may_encode=True), writer)
            if self._expected not in (None, version_of(run)):
                raise StaleError("the run has changed since this page was loaded, so nothing was edited; reload it")
            yield run, log, writer


def _corrections(log: Sequence[Edit]) -> list[Edit]:
    """Return the edits that mean something in another run too."""
    return [edit for edit in in_force(log) if edit.kind not in ("afresh", "afresh-classes")]


def _note_halves(edit: Edit, senses: pa.Table, namer: Namer, revision: Revision) -> None:
    """Record what a split has given, so that it can be made again among other contexts."""
    assert edit.lemma is not None
    examples = namer.examples(edit.lemma)
    columns = senses.select(["number", "context_ids", "confidences", "given_label"])
    rows = {sense_id(edit.lemma, row["number"]): row for row in columns.to_pylist()}
    new = [sense for sense, row in rows.items() if row["number"] not in revision.inventory.numbers[edit.lemma]]
    edit.halves = [
        namer.sense(examples, rows[sense] | {"sense_id": sense}) for sense in (edit.senses[0].id, *new) if sense
    ]
