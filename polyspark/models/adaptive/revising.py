"""Brings a verb's published senses up to date with its sample and its edits, and gives new senses their numbers."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from polyspark.clustering.overlap import match_clusters
from polyspark.models.adaptive.applying import Applier
from polyspark.models.adaptive.draft import Draft
from polyspark.models.adaptive.finding import NotApplicableError
from polyspark.models.adaptive.memory import Memory, Part, State, Step
from polyspark.models.adaptive.opening import open_senses
from polyspark.models.adaptive.uses import Uses
from polyspark.models.base import Earlier, Verb
from polyspark.store.edits import Edit
from polyspark.store.senses import senses_by_members


def revise(verb: Verb, uses: Uses) -> tuple[Draft, Memory]:
    """Return a verb's senses, and what is to be stored for the next time."""
    draft, steps = _carried_over(verb.earlier, uses)
    # The steps from the first edit that has been undone are taken back, and the later edits are applied again.
    pairs = zip(steps, verb.edits, strict=False)
    standing = len(list(takewhile(lambda pair: pair[0].edit == pair[1].id, pairs)))
    taken_back = {step.edit for step in steps[standing:]}
    if taken_back:
        draft, steps = _rewound(draft, steps[standing].before), steps[:standing]
    for position, edit in enumerate(verb.edits[standing:], standing):
        steps.append(Step(edit=edit.id, before=draft.snapshot()))
        earlier_edits = verb.edits[:position]
        if edit.kind == "afresh":
            draft = _afresh(uses, earlier_edits)
            continue
        # Numbers of senses that are tried in a row all start from the same senses, and so are all nested.
        tried = len(list(takewhile(lambda each: each.kind == "senses", reversed(earlier_edits))))
        if edit.kind == "senses" and tried:
            draft = _rewound(draft, steps[position - tried].before)
        draft = _applied(draft, edit, may_divide=edit.id not in taken_back)

    draft.snapshot()
    memory = Memory(
        choices=uses.choices,
        metric=uses.metric,
        state=draft.state,
        steps=steps,
        points=uses.examples,
        serial=uses.serial,
    )
    numbers = _numbers_for_new_senses(draft, verb)
    for state in memory.states:
        _renumber(state, numbers)
    return draft, memory


def problems_of(draft: Draft, edits: Sequence[Edit]) -> list[tuple[str, str]]:
    """Return the id of each edit that has no effect at present, or not all of it, with the reason."""
    state, problems = draft.state, {}
    shown = draft.senses()
    waiting = {label for sense, label in state.labels.items() if sense not in shown and sense not in state.dropped}
    for edit in edits:
        labels = [seed.label for seed in edit.senses] if edit.kind == "seed" else [edit.text]
        if unseen := [repr(label) for label in labels if label in waiting]:
            problems[edit.id] = f"waiting, as no sampled use is in the sense {' or '.join(unseen)}"
        elif edit.kind == "drop" and shown[0] in state.dropped:
            problems[edit.id] = "waiting, as the word has no other uses left"
    return list((problems | {edit: f"not applied: {why}" for edit, why in state.problems.items()}).items())


def _carried_over(earlier: Earlier | None, uses: Uses) -> tuple[Draft, list[Step]]:
    """Return the published senses on the present sample, with the edits in them; or else fresh senses."""
    memory = uses.memory
    if memory and memory.choices == uses.choices:
        state, steps = memory.state, memory.steps
    elif earlier and earlier.goes_on and not memory:
        state, steps = _state_of_members(earlier, uses), []
    else:
        return Draft.fresh(uses), []
    draft = Draft.resume(state, uses)
    if draft.state.parts.keys().isdisjoint(state.parts):  # nothing was left to go on from
        return draft, []
    if draft.arrivals.any():
        open_senses(draft)
    return draft, steps


def _state_of_members(earlier: Earlier, uses: Uses) -> State:
    """Return senses of which only the members are known."""
    state = State()
    for number, members in zip(earlier.numbers, earlier.senses["context_ids"].to_pylist(), strict=True):
        serial = uses.next_serial()
        state.parts[serial] = Part(sense=number)
        state.members |= dict.fromkeys(members, serial)
    state.searched = len(state.members)
    return state


def _rewound(draft: Draft, before: State) -> Draft:
    """Return an earlier state, with what updates have brought since then."""
    now, state = draft.snapshot(), before.model_copy(deep=True)
    for context, serial in now.members.items():
        if context not in before.members and (serial in before.parts or now.parts[serial].was_opened):
            state.parts.setdefault(serial, now.parts[serial])
            state.members[context] = serial
    state.recent, state.searched = now.recent, now.searched
    return Draft.resume(state, draft.uses)


def _afresh(uses: Uses, edits: Sequence[Edit]) -> Draft:
    """Return the senses of a run from scratch, after some edits."""
    draft = Draft.fresh(uses)
    for edit, following in zip(edits, [*edits[1:], None], strict=False):
        is_superseded = edit.kind == "senses" and following is not None and following.kind == "senses"
        if edit.kind != "afresh" and not is_superseded:
            draft = _applied(draft, edit, may_divide=True)
    return draft


def _applied(draft: Draft, edit: Edit, *, may_divide: bool) -> Draft:
    """Return the draft after an edit or, if that does not apply, as it was but for a note of that."""
    before = draft.snapshot()
    try:
        Applier(draft, may_divide=may_divide).apply(edit)
    except NotApplicableError as problem:
        before.problems[edit.id] = str(problem)
        return Draft.resume(before, draft.uses)
    return draft


def _numbers_for_new_senses(draft: Draft, verb: Verb) -> dict[int, int]:
    """Map each sense without a number to that of the published sense which it takes over from, or to an unused one."""
    senses = draft.senses()
    matches: dict[int, int] = {}
    if verb.earlier and len(verb.earlier.numbers) == len(senses) == 1 and len(draft.state.parts) == 1:
        matches = {senses[0]: verb.earlier.numbers[0]}
    elif verb.earlier:
        rows = senses_by_members(verb.earlier.senses["context_ids"], draft.uses.ids)
        published = np.array(verb.earlier.numbers)[rows[rows >= 0]]
        matches = match_clusters(published.tolist(), draft.sense_of_rows()[rows >= 0].tolist())
    taken = {part.sense for part in draft.state.parts.values()}
    numbers = {sense: number for sense, number in matches.items() if sense < 0 and number not in taken}
    unmatched = [sense for sense in senses if sense < 0 and sense not in numbers]
    return numbers | {sense: number for number, sense in enumerate(unmatched, verb.issued + 1)}


def _renumber(state: State, numbers: dict[int, int]) -> None:
    def renumbered(sense: int) -> int:
        return numbers.get(sense, sense)

    for part in state.parts.values():
        part.sense = renumbered(part.sense)
    state.labels = {renumbered(sense): label for sense, label in state.labels.items()}
    state.labelled_as = {renumbered(sense): known_as for sense, known_as in state.labelled_as.items()}
    state.shaped = sorted(set(map(renumbered, state.shaped)))
    state.dropped = sorted(set(map(renumbered, state.dropped)))
