"""Opens a sense, in an update, for recent contexts that form a group which no published sense stands for."""

import numpy as np

from polyspark.clustering.kmeans import Labels
from polyspark.encoding.readers import Flags
from polyspark.models.adaptive.draft import Draft

_GROWTH = 1.5  # a sample that has grown so much can show senses that were there all along
_FEW_SETTLED = 1 / 3  # of their share in the sample; a group with no more settled contexts is a new meaning
_RECENT_SHARE = 1 / 3  # of the sample; a context settles once so many have come after it
_ROUNDS = 2  # of placing the new contexts again, after the centres have moved


def open_senses(draft: Draft) -> None:
    """Give each new group of a fresh cut a sense. Only recent contexts move into it; the others have settled."""
    state, uses = draft.state, draft.uses
    state.recent += uses.ids[draft.arrivals].tolist()
    is_recent = np.isin(uses.ids, state.recent) & ~draft.is_taught()
    has_grown = len(uses.ids) >= _GROWTH * state.searched
    if is_recent.sum() >= uses.least:
        groups, _ = uses.fresh
        for group in _unclaimed_groups(draft, groups, is_recent):
            members = groups == group
            movers = members & is_recent
            is_new = np.mean(~is_recent[members]) <= _FEW_SETTLED * np.mean(~is_recent)
            is_wanted = is_new or (has_grown and not _is_shaped(draft, members & ~is_recent))
            if is_wanted and movers.sum() >= uses.least and len(draft.senses()) < uses.config.senses.most:
                draft.add_part(draft.new_sense(), np.flatnonzero(movers), was_opened=True)
                is_recent &= ~movers
    if has_grown:
        state.searched = len(uses.ids)
        _place_again(draft, draft.arrivals & is_recent)
    still_recent = set(uses.ids[is_recent].tolist())
    most = max(round(_RECENT_SHARE * len(uses.ids)), uses.least)
    state.recent = [] if has_grown else [context for context in state.recent if context in still_recent][-most:]


def _unclaimed_groups(draft: Draft, groups: Labels, is_recent: Flags) -> list[int]:
    """Return the groups that are no part's own. A part's own is that with most of its settled members."""
    claimed = set()
    for part in np.unique(draft.part_of):
        members = draft.part_of == part
        settled = members & ~is_recent
        claimed.add(int(np.bincount(groups[settled if settled.any() else members]).argmax()))
    return [group for group in range(groups.max() + 1) if group not in claimed]


def _is_shaped(draft: Draft, rows: Flags) -> bool:
    """Return whether most of some rows are in senses whose extent the user has set."""
    return bool(np.isin(draft.sense_of_rows()[rows], [*draft.state.shaped, *draft.state.dropped]).mean() >= 0.5)


def _place_again(draft: Draft, rows: Flags) -> None:
    """Centres from a far smaller sample were rough, so the new contexts choose again among the present ones."""
    for _ in range(_ROUNDS):
        draft.part_of[rows] = draft.nearest_parts(draft.uses.points[rows])
        draft.recentre(draft.state.parts)
