"""Opens a sense, in an update, for recent contexts that form a group which no published sense stands for."""

from collections import Counter

import numpy as np

from polyspark.clustering.kmeans import Labels
from polyspark.encoding.readers import Flags
from polyspark.models.adaptive.bursts import find_burst
from polyspark.models.adaptive.cutting import Limits
from polyspark.models.adaptive.draft import Draft

_GROWTH = 1.5  # a sample that has grown so much can show senses that were there all along
_FEW_SETTLED = 0.5  # of their share in the sample; a group with no more settled contexts is a new meaning
_RECENT_SHARE = 1 / 3  # of the sample; a context settles once so many have come after it


def open_senses(draft: Draft) -> None:
    """Give a sense to each new group of a fresh cut, and to a burst. Only recent contexts move; the others stay."""
    state, uses = draft.state, draft.uses
    state.recent += uses.ids[draft.arrivals].tolist()
    is_recent = np.isin(uses.ids, state.recent) & ~draft.is_taught()
    has_grown = len(uses.ids) >= _GROWTH * state.searched
    opened = _open(draft, is_recent, has_grown) if is_recent.sum() >= uses.least else []
    if has_grown:
        state.searched, state.recent = len(uses.ids), []
    else:
        still_recent = set(uses.ids[is_recent & ~np.isin(draft.part_of, opened)].tolist())
        most = max(round(_RECENT_SHARE * len(uses.ids)), uses.least)
        state.recent = [context for context in state.recent if context in still_recent][-most:]


def _open(draft: Draft, is_recent: Flags, has_grown: bool) -> list[int]:
    """Open the senses that are due, and return their parts."""
    uses, opened = draft.uses, []
    groups, _ = uses.fresh
    owners, is_shaped = _owners(draft, groups, is_recent), _is_shaped(draft)
    for group in range(groups.max() + 1):
        members = groups == group
        if group in owners:
            if has_grown and not is_shaped[members].any():  # the centres of a far smaller sample were rough
                draft.part_of[members & draft.arrivals] = owners[group]
            continue
        settled, movers = members & ~is_recent, np.flatnonzero(members & is_recent)
        is_new_meaning = settled.sum() / members.sum() <= _FEW_SETTLED * np.mean(~is_recent)
        was_hidden = has_grown and not is_shaped[settled].any()
        has_room = len(draft.senses()) < uses.config.senses.most
        if (is_new_meaning or was_hidden) and len(movers) >= uses.least and has_room:
            opened.append(draft.add_part(draft.new_sense(), movers, was_opened=True))
    if not has_grown and len(draft.senses()) < uses.config.senses.most:
        # A part that has only recent members stands for them already.
        may_leave = is_recent & np.isin(draft.part_of, draft.part_of[~is_recent])
        burst = find_burst(uses.points, may_leave, draft.part_of, Limits(uses.least, uses.spread))
        if burst is not None:
            opened.append(draft.add_part(draft.new_sense(), burst, was_opened=True))
    draft.recentre(draft.state.parts)
    return opened


def _owners(draft: Draft, groups: Labels, is_recent: Flags) -> dict[int, int]:
    """Map groups to the parts that stand for them. A part stands for the group with most of its settled members."""
    claims = Counter[tuple[int, int]]()
    for part in np.unique(draft.part_of).tolist():
        members = draft.part_of == part
        settled = members & ~is_recent
        sizes = np.bincount(groups[settled if settled.any() else members])
        claims[int(sizes.argmax()), part] = int(sizes.max())
    return dict(reversed([claim for claim, _ in claims.most_common()]))  # the largest claim on a group wins


def _is_shaped(draft: Draft) -> Flags:
    """Return for each row whether the user has set the extent of its sense, or taught its part."""
    state = draft.state
    in_their_sense = np.isin(draft.sense_of_rows(), [*state.shaped, *state.dropped])
    return in_their_sense | np.isin(draft.part_of, list(state.taught.values()))
