"""The log of a user's edits: a line of JSON for each, which names senses by their sentences and not only by ids."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

import pyarrow as pa
from pydantic import AfterValidator, BaseModel, Field, PositiveInt, ValidationError, model_validator

from polyspark.errors import PolysparkError
from polyspark.store.fingerprint import fingerprint
from polyspark.store.folder import RunFolder
from polyspark.store.records import InductionRecord

LOG = "edits.jsonl"
_LONGEST_LABEL = 300

Kind = Literal[
    "merge", "label", "move", "split", "senses", "drop", "seed", "afresh",
    "merge-classes", "label-class", "afresh-classes",
]  # fmt: skip
_CLASS_KINDS = ("merge-classes", "label-class", "afresh-classes")
_REQUIRED = {
    "merge": ["lemma", "senses"],
    "label": ["lemma", "senses"],
    "move": ["lemma", "line"],
    "split": ["lemma", "senses"],
    "senses": ["lemma", "number"],
    "drop": ["lemma", "senses"],
    "seed": ["lemma", "senses"],
    "merge-classes": ["classes"],
    "label-class": ["classes"],
}


def checked_label(text: str) -> str:
    """Return a label on one line. Refuse one that is very long, or holds characters that are no text."""
    label = " ".join(text.split())
    if len(label) > _LONGEST_LABEL:
        raise PolysparkError(f"a label has at most {_LONGEST_LABEL} characters, and {label[:30]!r}… has {len(label):,}")
    if any(
        character < " " or "\x7f" <= character <= "\x9f" or "\ud800" <= character <= "\udfff" for character in label
    ):
        raise PolysparkError(f"the label {label!r} holds a control character or bytes that are not UTF-8")
    return label


Label = Annotated[str, AfterValidator(checked_label)]


def example_key(text: str, start: int) -> str:
    """Return a name for a use that, unlike a context's id, does not depend on the run's seed."""
    return fingerprint(text.encode(), start)


class Example(BaseModel):
    """A use of a target, in its sentence."""

    text: str
    start: int
    end: int
    context_id: str | None = None  # as text, since many programs would round so large a number

    @property
    def key(self) -> str:
        """What the use is known by in any run."""
        return example_key(self.text, self.start)

    @model_validator(mode="after")
    def _check_span(self) -> Self:
        if not 0 <= self.start < self.end <= len(self.text):
            raise ValueError(f"{self.start}:{self.end} is no word of {self.text[:80]!r}")
        return self


class NamedSense(BaseModel):
    """A sense as it was when an edit named it."""

    id: Annotated[str, Field(pattern=r"#\d+$")] | None = None  # None for a seed
    label: Label | None = None  # the user's own
    share: float | None = None  # of the sample
    examples: list[Example]


class NamedClass(BaseModel):
    """A class as it was when an edit named it."""

    id: int
    numbering: str  # that the id belongs to
    label: Label | None = None
    senses: list[NamedSense]


class Edit(BaseModel):
    """One correction. Its `kind` says which of the other fields it has."""

    kind: Kind
    lemma: str | None = None  # None for an edit of all verbs, or of classes
    text: Label | None = None  # a new label; an empty one takes the label away
    number: PositiveInt | None = None  # of senses
    line: Example | None = None  # that is moved; to a new sense if there are no `senses`
    senses: list[NamedSense] = []
    halves: list[NamedSense] = []  # what a split gave
    classes: list[NamedClass] = []
    id: str = ""
    made: str = ""
    undone: bool = False

    @classmethod
    def now(cls, kind: Kind, **fields: Any) -> Self:
        """Return a new edit, with an id of its own."""
        return cls(kind=kind, id=uuid.uuid4().hex[:12], made=datetime.now(UTC).isoformat(timespec="seconds"), **fields)

    @property
    def is_of_classes(self) -> bool:
        """Whether it is about classes, and leaves all senses as they are."""
        return self.kind in _CLASS_KINDS

    def examples(self) -> Iterator[Example]:
        """Yield all the uses of its verb that it names."""
        if self.line:
            yield self.line
        for sense in [*self.senses, *self.halves]:
            yield from sense.examples

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        for name in _REQUIRED.get(self.kind, []):
            if not getattr(self, name):
                raise ValueError(f"a {self.kind} needs `{name}`")
        return self


def in_force(log: Iterable[Edit]) -> list[Edit]:
    """Return the edits that have not been undone."""
    return [edit for edit in log if not edit.undone]


def edits_by_verb(edits: Iterable[Edit], lemmas: Iterable[str]) -> dict[str, list[Edit]]:
    """Return for each of the verbs the edits of its senses, in their order."""
    by_verb: dict[str, list[Edit]] = {lemma: [] for lemma in lemmas}
    for edit in edits:
        if edit.lemma in by_verb:
            by_verb[edit.lemma].append(edit)
        elif edit.lemma is None and not edit.is_of_classes:
            for of_verb in by_verb.values():
                of_verb.append(edit)
    return by_verb


def as_text(log: Iterable[Edit]) -> str:
    """Return edits as the lines of a log."""
    return "".join(f"{edit.model_dump_json(exclude_defaults=True)}\n" for edit in log)


def parse_log(content: bytes, location: str) -> list[Edit]:
    """Return the edits in a log. Refuse it whole if a line is no edit, so that none is lost unnoticed."""
    log: dict[str, Edit] = {}
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        if not line.strip():
            continue
        try:
            edit = Edit.model_validate_json(line)
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise PolysparkError(f"{location}: line {number} is no edit ({cause}); mend or remove it") from error
        if not edit.id:  # it was written by hand, and must be known again
            edit.id = fingerprint(line)[:12]
        log[edit.id] = edit
    return list(log.values())


def read_log(folder: RunFolder, published: InductionRecord | None) -> list[Edit]:
    """Return a run's edits, with those that were undone. If the log is lost or empty, its published copy stands in."""
    content = folder.read(LOG)
    if not content and published and published.edit_log:
        if folder.exists(published.edit_log):
            content = folder.read_table(published.edit_log)["log"][0].as_py().encode()
        elif content is None:
            advice = "put an exported log there, or an empty file to go on without the edits"
            raise PolysparkError(f"{folder.location}/{LOG}: the log of edits and its copy are lost; {advice}")
    return parse_log(content or b"", f"{folder.location}/{LOG}")


def write_log(folder: RunFolder, log: Sequence[Edit]) -> str | None:
    """Write the log and a copy of it, and return the copy's name. Without edits nothing is written."""
    if not log:
        return None
    text = as_text(log)
    folder.write(LOG, text.encode())
    return folder.write_by_content("edits", pa.table({"log": [text]}))
